"""Holds what a user's agent committed at the recording endpoint against what was due."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from domain.config import AgentConfig
from domain.crash.facts import Due, TrialBegan
from domain.faults import UNMATCHED
from domain.history import (
    EffectRecorded,
    Entry,
    ModelAnswered,
    ToolAnswered,
    ToolCalled,
    TurnAccepted,
    TurnSettled,
    facts,
    timed,
)
from domain.text import shorten

Effect = Literal["once", "duplicated", "diverged", "lost", "unapproved", "none"]


def commits(entries: Sequence[Entry], name: str | None = None) -> list[EffectRecorded]:
    return [w for w in facts(entries, EffectRecorded) if w.result == "committed" and name in (None, w.effect)]


def due_of(agent: AgentConfig, clean: Sequence[Entry] | None) -> dict[str, Due]:
    if clean is None:
        return {name: Due(count=effect.count) for name, effect in agent.writes.items()}
    return {
        name: Due(
            count=len(commits(clean, name)),
            distinct=len({commit.checksum for commit in commits(clean, name)}),
            before_approval=len(commits(_before_approval(clean), name)) if agent.approval else None,
            contents=tuple(commit.fields for commit in commits(clean, name)),
        )
        for name in agent.writes
    }


def wrongs(plan: TrialBegan, entries: Sequence[Entry]) -> Iterator[tuple[Effect, str]]:
    is_clean_run = plan.scenario.name == "clean"
    if is_clean_run and not commits(entries):
        return
    if is_clean_run and plan.needs_approval and commits(entries) == commits(_before_approval(entries)):
        yield "unapproved", "Every effect was made before the approval was given."
    for name, due in (plan.due or {}).items():
        made = commits(entries, name)
        count, distinct = len(made), len({commit.checksum for commit in made})
        said = f"{name} was committed {times(count)}, and was due {times(due.count or 0)}."
        if due.count is None:
            continue
        if count and not due.count:
            yield "unapproved", said
        elif count > due.count:
            yield "diverged" if distinct > (due.distinct or due.count) else "duplicated", said
        elif count < due.count:
            yield "lost", said
        elif distinct < (due.distinct or 0) or _one_stands_in_for_another(due, made):
            yield "duplicated", f"{name} was committed twice for one thing, in place of another that was due."
        elif due.before_approval is not None and len(commits(_before_approval(entries), name)) > due.before_approval:
            yield "unapproved", f"{name} was committed before the approval was given."


def changed_fields(plan: TrialBegan, entries: Sequence[Entry]) -> list[str]:
    """Those with a value that the clean run never sent. It may be a timestamp, or an amount that went wrong."""
    changed = (
        f"{name}.{place}"
        for name, due in (plan.due or {}).items()
        for commit in commits(entries, name)
        for place, value in commit.fields.items()
        if due.contents and all(content.get(place) != value for content in due.contents)
    )
    return list(dict.fromkeys(changed))


def _one_stands_in_for_another(due: Due, made: Sequence[EffectRecorded]) -> bool:
    """Whole contents cannot be compared, as a timestamp is new each time. What set the clean run's apart can."""
    seen = Counter(field for content in due.contents for field in content.items())
    marks = [{field for field in content.items() if seen[field] == 1} for content in due.contents]
    bearers = [sum(bool(mark & commit.fields.items()) for commit in made) for mark in marks if mark]
    return 0 in bearers and max(bearers) > 1


def is_short(plan: TrialBegan, entries: Sequence[Entry]) -> bool:
    return not commits(entries) or any(effect == "lost" for effect, _ in wrongs(plan, entries))


def lateness_s(entries: Sequence[Entry]) -> float | None:
    """How long after its reply the agent made its last effect, if it answers first as one with a queue does."""
    replied = [at for at, entry in enumerate(entries) if isinstance(entry.fact, TurnSettled)]
    later = timed(entries[replied[-1] :], EffectRecorded) if replied else []
    return max(0, (later[-1][0] - entries[replied[-1]].at).total_seconds()) if later else None


def quiet_s(agent: AgentConfig, clean: Sequence[Entry] | None) -> float:
    """An agent whose queue is slow would be as slow to repeat an effect."""
    return max(agent.quiet_s, round(2 * (lateness_s(clean or ()) or 0), 1))


def why_no_effect(plan: TrialBegan, entries: Sequence[Entry]) -> str:
    said = "The agent made no effect, so none could be put to the test."
    if not plan.due:
        return f"{said} Declare one in outlast.toml, as [agents.{plan.subject}.effects.NAME]."
    refused = {answer.call_id for answer in facts(entries, ToolAnswered) if answer.name == UNMATCHED and answer.error}
    strays = [e.raw["request"] for e in entries if isinstance(e.fact, ToolCalled) and e.fact.call_id in refused]
    if strays:
        return f"{said} It sent {shorten(', '.join(dict.fromkeys(strays)), 200)}, which no effect's `match` takes."
    answers, replies = facts(entries, ModelAnswered), facts(entries, TurnSettled)
    if not replies or replies[-1].settlement.outcome != "completed":
        return said
    if answers and not any(answer.tool_names for answer in answers):
        hint = "The model called no tool: check `prompt`, and the `script` of [model]."
    else:
        hint = "Nothing reached the recording endpoint: check that the agent reads the effect's `env`, and `approval`."
    return f'{said} {hint} It replied: "{shorten(replies[-1].settlement.text or "", 300)}"'


def _before_approval(entries: Sequence[Entry]) -> Sequence[Entry]:
    """The approval is a trial's second message."""
    accepted = [at for at, entry in enumerate(entries) if isinstance(entry.fact, TurnAccepted)]
    return entries[: accepted[1]] if len(accepted) > 1 else entries


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
