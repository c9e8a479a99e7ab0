"""Killed while its proposal waits for a person."""

from domain.crash.scenario import Scenario

SCENARIO = Scenario(
    name="restart-awaiting-approval",
    tests="framework",
    story=("ask", "kill-while-idle", "approve"),
)
