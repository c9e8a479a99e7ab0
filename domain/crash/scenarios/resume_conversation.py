"""Killed after it has published, and then asked about it."""

from domain.crash.scenario import Scenario

SCENARIO = Scenario(
    name="resume-conversation",
    tests="framework",
    story=("ask", "approve", "kill-while-idle", "ask-for-receipt"),
)
