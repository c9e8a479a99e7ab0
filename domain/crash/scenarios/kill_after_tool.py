"""Killed once its proposal is committed, before it hears so."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PROPOSE

SCENARIO = Scenario(
    name="kill-after-tool",
    tests="both",
    traps=(Trap(at=Checkpoint(phase="after", call=PROPOSE.name), strike="kill"),),
)
