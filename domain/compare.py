"""What a comparison takes and gives."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from domain.base import Request, Value
from domain.review import Review
from domain.runs import Execution, Run, RunEnding, RunStatus
from domain.sides import Side
from domain.text import Id, Prompt, check_one_of

DEFAULT_AGENTS = ("eve", "flue")
_MEASURES = (
    "first_token_ms",
    "total_ms",
    "model_calls",
    "tool_calls",
    "input_tokens",
    "output_tokens",
    "cost_usd",
)


def _two_different(agents: tuple[str, ...]) -> tuple[str, ...]:
    if len(agents) != 2 or agents[0] == agents[1]:
        raise ValueError("Name two different agents, such as eve and flue.")
    return agents


TwoAgents = Annotated[tuple[str, ...], AfterValidator(_two_different)]


class CompareRequest(Request):
    """Text, names and ids only: anyone on the machine can start a workflow."""

    prompt: Prompt
    agents: TwoAgents = DEFAULT_AGENTS
    conditions_id: Id | None = Field(default=None, description="Stored conditions. Left out: the stack's own.")
    job_id: Id | None = Field(default=None, description="The compare-backends job that this run does.")


def check_agents(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        check_one_of("agent", name, known)


class CompareStart(Value):
    execution: Execution
    request: CompareRequest


class Difference(Value):
    measure: str
    lower: str | None = Field(description="The agent with the lower value; null if they are equal.")
    ratio: float | None = Field(description="The higher value over the lower; null if the lower is 0.")


class Comparison(Value):
    run_id: str
    orchestrator: str
    prompt: str
    sides: tuple[Side, Side]
    review: Review
    operations: tuple[Difference, ...]

    @classmethod
    def of(cls, run: Run, sides: tuple[Side, Side], review: Review) -> "Comparison":
        return cls(
            run_id=run.id,
            orchestrator=run.execution.orchestrator,
            prompt=run.request["prompt"],
            sides=sides,
            review=review,
            operations=compare_operations(sides),
        )

    def ending(self) -> RunEnding:
        outcomes = {side.outcome for side in self.sides}
        status: RunStatus = (
            "failed" if "failed" in outcomes else "cancelled" if "cancelled" in outcomes else "completed"
        )
        return RunEnding(run_id=self.run_id, status=status, result=self.model_dump(mode="json"))


def compare_operations(sides: tuple[Side, Side]) -> tuple[Difference, ...]:
    """Unblinded, and only between undisturbed, finished turns: a side that failed early would look cheap."""
    if any(side.outcome != "completed" or side.interrupted for side in sides):
        return ()
    differences = []
    for measure in _MEASURES:
        values = [(getattr(side, measure), side.agent) for side in sides]
        if all(value is not None for value, _ in values):
            (low, agent), (high, _) = sorted(values)
            ratio = round(high / low, 2) if low else None
            differences.append(Difference(measure=measure, lower=agent if low < high else None, ratio=ratio))
    return tuple(differences)
