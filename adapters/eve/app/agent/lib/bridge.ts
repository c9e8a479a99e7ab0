// Outlast's model gateway and tools, as Eve definitions.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defineDynamic } from "eve";
import { defineTool } from "eve/tools";
import { agentApi, type Caller, callerHeaders, callTool, token, tools } from "./outlast";

interface Session {
  auth: { initiator?: { attributes: Readonly<Record<string, unknown>> } | null };
  parent?: unknown;
}

function callerOf(session: Session): Caller {
  return { thread: String(session.auth.initiator?.attributes.thread), subagent: Boolean(session.parent) };
}

export function gatewayModel(session: Session) {
  const headers = callerHeaders(callerOf(session));
  const gateway = createOpenAICompatible({ name: "outlast", baseURL: agentApi(), apiKey: token(), includeUsage: true, headers });
  return { model: gateway("gateway"), modelContextWindowTokens: 128_000 };
}

export function outlastTools(chosen: typeof tools) {
  const defined = Object.fromEntries(
    chosen.map(({ name, description, schema }) => [
      name,
      defineTool({
        description,
        inputSchema: schema as any,
        execute: (input, ctx) => callTool(name, input, callerOf(ctx.session), ctx.abortSignal),
      }),
    ]),
  );
  return defineDynamic(() => defined);
}
