"""The proposal is approved again after it was published."""

from domain.crash.scenario import Scenario

SCENARIO = Scenario(
    name="duplicate-approval",
    tests="outlast",
    story=("ask", "approve", "approve-again"),
)
