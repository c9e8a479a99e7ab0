import { defineAgent } from "eve";
import { gatewayModel } from "../../lib/bridge";
import { researcher } from "../../lib/outlast";

export default defineAgent({
  description: researcher.description,
  model: gatewayModel(),
  defaultTools: false,
});
