"""Temporal workflows, one to a file. Each reads as its plan, and does no I/O."""
