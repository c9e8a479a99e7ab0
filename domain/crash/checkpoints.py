"""Which checkpoints a history passed, and which trap a request has reached."""

from collections import Counter
from collections.abc import Sequence

from domain.crash.facts import Trapped
from domain.faults import ANY_CALL, MODEL, SUBAGENT_MODEL, Checkpoint, Phase, Trap
from domain.history import Entry, ModelCalled, ToolAnswered, ToolCalled, TurnAccepted, facts, kinds

# All that `trap_reached` reads.
TRAP_KINDS = kinds(ModelCalled, ToolCalled, ToolAnswered, TurnAccepted, Trapped)


def _calls(entries: Sequence[Entry]) -> dict[str, tuple[str, int]]:
    """Each call's name and its number among the calls of that name, by its id."""
    seen: Counter[str] = Counter()
    calls = {}
    for fact in (entry.fact for entry in entries):
        if isinstance(fact, ModelCalled | ToolCalled):
            name = fact.name if isinstance(fact, ToolCalled) else SUBAGENT_MODEL if fact.subagent else MODEL
            seen[name] += 1
            calls[fact.call_id] = (name, seen[name])
    return calls


def passed(entries: Sequence[Entry]) -> list[Checkpoint]:
    phases: tuple[Phase, ...] = ("before", "after")
    return [Checkpoint(phase=phase, call=name, nth=nth) for name, nth in _calls(entries).values() for phase in phases]


def trap_reached(traps: Sequence[Trap], entries: Sequence[Entry], call_id: str, phase: Phase) -> Trapped | None:
    number = len(facts(entries, Trapped))
    if number >= len(traps):
        return None
    trap = traps[number]
    name, nth = _calls(entries)[call_id]
    is_set = len(facts(entries, TurnAccepted)) >= trap.from_turn and (
        trap.after_tool is None or any(answer.name == trap.after_tool for answer in facts(entries, ToolAnswered))
    )
    if is_set and trap.at.phase == phase and trap.at.call in (name, ANY_CALL) and trap.at.nth in (None, nth):
        return Trapped(trap=number, at=Checkpoint(phase=phase, call=name, nth=nth), call_id=call_id)
    return None
