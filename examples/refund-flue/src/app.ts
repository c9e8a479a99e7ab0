import { createProvider, envApiKeyAuth } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { setProvider } from "@flue/runtime";
import { createAgentRouter } from "@flue/runtime/routing";
import { Hono } from "hono";
import { Refunds } from "./agents/refunds.ts";

if (process.env.OUTLAST_STATE_DIR) {
  const [provider, id] = ["anthropic", "claude-haiku-4-5"];
  setProvider(createProvider({
    id: provider,
    auth: { apiKey: envApiKeyAuth("Outlast", ["OPENAI_API_KEY"]) },
    api: openAICompletionsApi(),
    models: [{
      id, name: id, provider, api: "openai-completions", baseUrl: process.env.OPENAI_BASE_URL!,
      reasoning: false, input: ["text"], contextWindow: 128_000, maxTokens: 8192,
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    }],
  }));
}

const app = new Hono();
app.route("/agents/refunds", createAgentRouter(Refunds));

export default app;
