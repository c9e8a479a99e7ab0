"""Faults, and the exact places at which they strike."""

import re
from typing import Literal

from pydantic import Field

from domain.base import Value

Phase = Literal["before", "during", "after"]
MODEL, SUBAGENT_MODEL, ANY_CALL = "model", "subagent-model", "any-call"
# A request to the recording endpoint that no effect's `match` takes.
UNMATCHED = "other-request"
RESERVED_CALLS = (MODEL, SUBAGENT_MODEL, ANY_CALL, UNMATCHED)


class Checkpoint(Value):
    """A place in the gateway or a tool endpoint where a request can be held.

    `before`: nothing is done yet. `after`: it is done and committed, and its reply is not sent.
    `during`: half of a model's reply is sent.
    """

    phase: Phase
    call: str = Field(description="`model`, `subagent-model`, `any-call`, or a tool's or an effect's name.")
    nth: int | None = Field(default=None, description="Which such call of the thread. Null matches any.")

    def __str__(self) -> str:
        return f"{self.phase}-{self.call}" + (f"-{self.nth}" if self.nth else "")

    @classmethod
    def named(cls, name: str) -> "Checkpoint | None":
        found = re.fullmatch(r"(?P<phase>before|after)-(?P<call>[\w-]{1,64})-(?P<nth>[1-9]\d{0,3})", name, re.ASCII)
        return cls.model_validate(found.groupdict()) if found else None


Strike = Literal["kill", "sigterm", "cut-reply", "cut-stream", "resend", "model-error", "custom", "kill-database"]
OrchestratorFault = Literal["kill-orchestrator", "duplicate-start", "repeat-approval", "side-fails", "cancel", "replay"]
FaultKind = Literal[Strike, OrchestratorFault, "concurrent-approvals", "repeat-publish"]
KILLS: tuple[FaultKind, ...] = ("kill", "sigterm", "custom", "kill-database", "kill-orchestrator")
Moment = Literal["mid-turn", "at-gate", "after-approval", "after-effect", "finished"]


class Blow(Value):
    """A fault that strikes an orchestrator."""

    fault: OrchestratorFault
    moment: Moment
    server: bool = Field(default=False, description="Kill Temporal's server, and not its worker.")
    with_agent: bool = False

    def __str__(self) -> str:
        return f"{self.fault}{' (the server)' * self.server}{' and the agent' * self.with_agent}, {self.moment}"


class Trap(Value):
    """A thread's traps spring in order, each once."""

    at: Checkpoint
    strike: Strike | Literal["hold"]
    status: int | None = Field(default=None, description="Of a model error.")
    after_tool: str | None = Field(default=None, description="It is set only once this tool has answered.")
    from_turn: int = 1

    def __str__(self) -> str:
        when = f" that follows {self.after_tool}" if self.after_tool else ""
        return f"{self.strike}{f' {self.status}' if self.status else ''} at {self.at}{when}"
