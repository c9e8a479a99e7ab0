"""A run: one start of a workflow, whatever retries and resets follow."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from domain.base import Value, digest, now
from domain.conditions import Conditions
from domain.conversation import Thread, ThreadKind

TASK_QUEUE = "outlast"

RunStatus = Literal["unfinished", "completed", "failed", "inconclusive", "cancelled"]


class Execution(Value):
    """The orchestrator's own names for a run."""

    orchestrator: str = "temporal"
    workflow_id: str
    first_run_id: str

    @property
    def run_id(self) -> str:
        """New for each start, even under a reused workflow id, and the same after a retry or a reset."""
        return digest(self.first_run_id)


class Run(Value):
    id: str
    kind: str
    owner: str
    title: str
    execution: Execution
    conditions: Conditions
    status: RunStatus = "unfinished"
    result: dict[str, JsonValue] | None = None
    created_at: datetime = Field(default_factory=now)

    def thread(self, name: str, agent: str, kind: ThreadKind, depth: int = 0) -> Thread:
        """A thread of this run, with an id that is fixed before any model runs."""
        return Thread(
            id=f"{self.id}-{name}",
            owner=self.owner,
            agent=agent,
            conditions=self.conditions,
            kind=kind,
            depth=depth,
            run_id=self.id,
        )


class RunEnding(Value):
    run_id: str
    status: RunStatus
    result: dict[str, JsonValue]
