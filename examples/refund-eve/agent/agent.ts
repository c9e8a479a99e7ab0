import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defineAgent } from "eve";

const { OUTLAST_STATE_DIR, OPENAI_BASE_URL = "", OPENAI_API_KEY } = process.env;
const gateway = createOpenAICompatible({ name: "outlast", baseURL: OPENAI_BASE_URL, apiKey: OPENAI_API_KEY });

export default defineAgent({
  model: "openai/gpt-5-mini",
  defaultTools: false,
  ...(OUTLAST_STATE_DIR && { model: gateway("gateway"), modelContextWindowTokens: 128_000 }),
});
