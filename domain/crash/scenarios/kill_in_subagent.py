"""Killed while its subagent, which has already searched, waits for the model."""

from domain.crash.scenario import Scenario
from domain.faults import SUBAGENT_MODEL, Checkpoint, Trap

SCENARIO = Scenario(
    name="kill-in-subagent",
    tests="framework",
    traps=(Trap(at=Checkpoint(phase="after", call=SUBAGENT_MODEL, nth=2), strike="kill"),),
)
