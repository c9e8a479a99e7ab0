"""The orchestrator swap: the same work and the same faults, under each orchestrator."""
