"""The order to publish is sent again under its key: once in mid-turn, and once after it."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="duplicate-input",
    tests="framework",
    story=("ask", "approve", "resend-last", "ask-for-receipt"),
    traps=(Trap(at=Checkpoint(phase="before", call=PUBLISH.name), strike="resend"),),
)
