"""Killed once the publication is committed, before it hears so."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="kill-after-effect",
    tests="both",
    traps=(Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="kill"),),
)
