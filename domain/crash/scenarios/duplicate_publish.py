"""The agent is asked to publish the same proposal again, and does."""

from domain.crash.scenario import Scenario

SCENARIO = Scenario(
    name="duplicate-publish",
    tests="outlast",
    story=("ask", "approve", "ask-to-publish-again"),
)
