"""The steps. Each is written once, knows no orchestrator, and is safe to repeat."""
