"""Real models, behind any OpenAI-compatible endpoint."""
