"""Controls: small agents and stores that are broken on purpose, and the finding that each must get.

They show that every kind of failure can be seen. One that is not broken shows that the flaw is the cause.
"""

from dataclasses import dataclass
from typing import Literal

from domain.conditions import StoreFlaw
from domain.crash.verdict import Trial

AgentFlaw = Literal["none", "marks-done-first", "does-not-wait", "stale-lock"]


@dataclass(frozen=True)
class Control:
    scenario: str
    # The field of the result, and the value that it must have.
    expected: tuple[str, str]
    agent: AgentFlaw = "none"
    store: StoreFlaw | None = None

    def is_met_by(self, trial: Trial) -> bool:
        field, value = self.expected
        verdict = value if field == "verdict" else "fail"
        return getattr(trial, field) == value and trial.verdict == verdict


CONTROLS = {
    "control-duplicated": Control("kill-after-effect", ("effect", "duplicated"), store="no-key"),
    "control-diverged": Control("kill-after-effect", ("effect", "diverged"), store="key-from-content"),
    "control-lost": Control("before-publish_artifact-1", ("effect", "lost"), agent="marks-done-first"),
    "control-unapproved": Control("kill-during-model", ("effect", "unapproved"), "does-not-wait", "no-approval"),
    "control-stuck": Control("kill-during-model", ("recovery", "stuck"), agent="stale-lock"),
    "control-unknown": Control("before-cancel_child_job-1", ("verdict", "unknown")),
    "control-careful": Control("kill-after-effect", ("verdict", "pass")),
}

# The orchestrator's attempt number is in the turn's key, and so in the effect's.
SWAP_CONTROLS = {
    name: Control("kill-after-effect", ("effect", "duplicated"), store="key-from-attempt")
    for name in ("control-temporal", "control-smithers")
}
EVERY_CONTROL = CONTROLS | SWAP_CONTROLS
