"""The framework's own stream is cut in mid-turn, and resumed from its cursor."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import RECORD_DRAFT

SCENARIO = Scenario(
    name="stream-reconnect",
    tests="framework",
    traps=(Trap(at=Checkpoint(phase="before", call=RECORD_DRAFT.name), strike="cut-stream"),),
)
