"""An ordinary deploy: told to stop while the publish tool, already committed, has yet to answer."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="sigterm-in-tool",
    tests="framework",
    story=("ask", "approve", "ask-for-receipt"),
    traps=(Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="sigterm"),),
)
