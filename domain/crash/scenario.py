"""A scenario: a story that a user goes through, and the faults that strike meanwhile."""

from collections import Counter
from typing import Literal

from pydantic import Field

from domain.base import Value
from domain.faults import Blow, Checkpoint, FaultKind, Trap

Act = Literal[
    "ask",
    "approve",
    "ask-for-receipt",
    "ask-through-errors",
    "kill-while-idle",
    "stop-while-idle",
    "fault-while-idle",
    "resend-last",
    "approve-again",
    "approve-concurrently",
    "ask-to-publish-again",
]

_FAULT_OF_ACT: dict[Act, FaultKind] = {
    "kill-while-idle": "kill",
    "stop-while-idle": "sigterm",
    "fault-while-idle": "custom",
    "resend-last": "resend",
    "approve-again": "repeat-approval",
    "approve-concurrently": "concurrent-approvals",
    "ask-to-publish-again": "repeat-publish",
}


class Scenario(Value):
    name: str
    tests: Literal["framework", "outlast", "both", "agent"] = Field(description="Whose promise a pass is evidence for.")
    story: tuple[Act, ...] = ("ask", "approve")
    traps: tuple[Trap, ...] = ()
    blow: Blow | None = Field(default=None, description="Only in a swap, whose story is always the same.")
    upgrades: bool = Field(default=False, description="The agent is started again as its new version.")

    def faults(self) -> Counter[FaultKind]:
        """All of these must land for the trial to count."""
        of_acts = [_FAULT_OF_ACT[act] for act in self.story if act in _FAULT_OF_ACT]
        faults: Counter[FaultKind] = Counter([*(trap.strike for trap in self.traps if trap.strike != "hold"), *of_acts])
        if self.blow:
            faults.update([self.blow.fault, "kill"] if self.blow.with_agent else [self.blow.fault])
        return faults

    def schedule(self) -> tuple[str, ...]:
        return (
            *map(str, [self.blow] if self.blow else self.traps),
            *(act for act in self.story if act in _FAULT_OF_ACT),
            *["start the new version"] * self.upgrades,
        )


CLEAN = Scenario(name="clean", tests="framework")


def kill_at(checkpoint: Checkpoint) -> Scenario:
    return Scenario(name=str(checkpoint), tests="both", traps=(Trap(at=checkpoint, strike="kill"),))
