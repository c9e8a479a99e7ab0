"""Many approvals of one proposal arrive at once."""

from domain.crash.scenario import Scenario

SCENARIO = Scenario(
    name="concurrent-approvals",
    tests="outlast",
    story=("ask", "approve-concurrently"),
)
