"""The publication is committed, and the connection is cut before its reply. Nothing is killed."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="lost-reply",
    tests="both",
    traps=(Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="cut-reply"),),
)
