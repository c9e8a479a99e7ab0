import { defineAgent } from "eve";
import { gatewayModel } from "./lib/bridge";

export default defineAgent({
  model: gatewayModel(),
  defaultTools: false,
  tool: false,
  // By default Eve deletes a session's stream when the session fails, and with it the reason.
  experimental: { workflow: { retention: "default" } },
});
