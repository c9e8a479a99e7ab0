"""One agent's part in a run, measured from the history in the same way for every framework."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from domain.base import Value
from domain.conversation import Failure, Outcome, Thread
from domain.history import (
    AgentEvent,
    Entry,
    Interrupted,
    ModelAnswered,
    ModelCalled,
    ProposalMade,
    ToolCalled,
    TurnSent,
    TurnSettled,
    facts,
    timed,
)
from domain.tools import TOOLS

_APPLICATION_TOOLS = {tool.name for tool in TOOLS}


class Side(Value):
    """A value that was not measured is null, never 0."""

    agent: str
    thread_id: str
    version: str | None
    model: str | None
    outcome: Outcome
    text: str | None
    failure: Failure | None
    model_calls: int | None
    subagent_model_calls: int | None
    tool_calls: int | None = Field(description="Calls of the application's tools, the subagent's included.")
    framework_tool_calls: int | None = Field(description="Loading a skill, delegating, waiting.")
    tool_trace: tuple[str, ...]
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None = None
    interrupted: bool = Field(default=False, description="If so, its times would count an outage, and are null.")
    first_token_ms: int | None
    total_ms: int | None
    proposal_checksum: str | None


def measure(thread: Thread, entries: Sequence[Entry]) -> Side:
    """Measure a thread whose one turn has settled."""
    settled_at, settled = timed(entries, TurnSettled)[-1]
    sent_at, sent = next(iter(timed(entries, TurnSent)), (None, None))
    calls, answers = facts(entries, ModelCalled), facts(entries, ModelAnswered)
    tools = facts(entries, ToolCalled)
    asked_for = [name for answer in answers for name in answer.tool_names]
    events = timed(entries, AgentEvent)
    ended_at = next((at for at, event in events if event.type == "settled"), settled_at)
    interrupted = bool(facts(entries, Interrupted))

    def counted(count: int) -> int | None:
        return count if calls else None

    return Side(
        agent=thread.agent,
        thread_id=thread.id,
        version=sent.version if sent else None,
        model=calls[0].applied.id if calls else None,
        outcome=settled.settlement.outcome,
        text=settled.settlement.text,
        failure=settled.settlement.failure,
        model_calls=counted(len(calls)),
        subagent_model_calls=counted(sum(call.subagent for call in calls)),
        tool_calls=counted(len(tools)),
        framework_tool_calls=counted(sum(name not in _APPLICATION_TOOLS for name in asked_for)),
        tool_trace=tuple(f"subagent: {tool.name}" if tool.subagent else tool.name for tool in tools),
        input_tokens=_total([answer.input_tokens for answer in answers]),
        output_tokens=_total([answer.output_tokens for answer in answers]),
        interrupted=interrupted,
        first_token_ms=None if interrupted else _ms(sent_at, _reply_began(events)),
        total_ms=None if interrupted else _ms(sent_at, ended_at),
        proposal_checksum=next((proposal.checksum for proposal in facts(entries, ProposalMade)), None),
    )


def _reply_began(events: list[tuple[datetime, AgentEvent]]) -> datetime | None:
    began = None
    for at, event in events:
        if event.type == "step":
            began = None
        elif event.type == "text":
            began = began or at
    return began


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known and len(known) == len(counts) else None


def _ms(start: datetime | None, end: datetime | None) -> int | None:
    return round((end - start).total_seconds() * 1000) if start and end else None
