"""Killed after the effect, and again at the first model call of its recovery."""

from domain.crash.scenario import Scenario
from domain.faults import MODEL, Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="kill-during-recovery",
    tests="both",
    traps=(
        Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="kill"),
        Trap(at=Checkpoint(phase="before", call=MODEL), strike="kill"),
    ),
)
