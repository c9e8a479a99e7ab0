"""Product state and the history, in a schema of their own."""
