import { defineTool } from "eve/tools";

export default defineTool({
  description: "Refund an order.",
  inputSchema: { type: "object", properties: { order: { type: "integer" } }, required: ["order"] },
  async execute({ order }, ctx) {
    const key = ctx.callId; // The fix: const key = `refund-${order}`;
    const response = await fetch(`${process.env.PAYMENTS_URL}/refunds`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": key },
      body: JSON.stringify({ order }),
    });
    if (!response.ok) throw new Error(`The refund failed with status ${response.status}.`);
    return response.json();
  },
});
