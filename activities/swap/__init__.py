"""Runs swap trials, in which the orchestrator is the subject."""
