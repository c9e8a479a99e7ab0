"""The agent's database is killed and started again, while the committed publish has yet to answer."""

from domain.crash.scenario import Scenario
from domain.faults import Checkpoint, Trap
from domain.tools import PUBLISH

SCENARIO = Scenario(
    name="kill-database",
    tests="framework",
    story=("ask", "approve", "ask-for-receipt"),
    traps=(Trap(at=Checkpoint(phase="after", call=PUBLISH.name), strike="kill-database"),),
)
