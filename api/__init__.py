"""The HTTP API: for people, and for the agents that call back."""
