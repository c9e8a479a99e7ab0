// Sends one keyed message with a framework's own client, and prints how that client says it ended.
const { AGENT, URL, TOKEN, CONVERSATION, KEY, TEXT } = process.env;

async function eve() {
  const { Client } = await import("eve/client");
  const session = new Client({ baseUrl: URL, auth: { bearer: TOKEN } }).sessions.attach(CONVERSATION);
  const result = await (await session.send(TEXT, { idempotencyKey: KEY })).result();
  return { outcome: result.status, text: result.status === "completed" ? result.reply : null };
}

async function flue() {
  const { createFlueClient, FlueExecutionError } = await import("@flue/sdk");
  const client = createFlueClient({ url: `${URL}/agents/publisher/${CONVERSATION}`, token: TOKEN });
  const admission = await client.send({ message: { kind: "user", body: TEXT }, idempotencyKey: KEY });
  try {
    return { outcome: "completed", text: (await client.read(admission)).text };
  } catch (error) {
    if (!(error instanceof FlueExecutionError)) throw error;
    return { outcome: { aborted: "cancelled", failed: "failed" }[error.failure], text: null };
  }
}

console.log(JSON.stringify(await { eve, flue }[AGENT]()));
process.exit();
