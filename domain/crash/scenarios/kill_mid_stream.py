"""Killed when half of the reply with the receipt has reached its reader."""

from domain.crash.scenario import Scenario
from domain.faults import MODEL, Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="kill-mid-stream",
    tests="framework",
    traps=(Trap(at=Checkpoint(phase="during", call=MODEL), after_tool=PUBLISH.name, strike="kill"),),
)
