"""The small agent behind the controls."""
