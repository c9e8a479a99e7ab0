"""Springs a thread's traps as its agent's calls pass. All their state is in the history."""

from contextlib import aclosing

from adapters.postgres.store import Store
from domain.conversation import Caller
from domain.crash.checkpoints import TRAP_KINDS, trap_reached
from domain.crash.facts import FaultLanded, Released, TrialEnded
from domain.faults import Phase
from domain.history import Entry, kinds


class Severed(Exception):
    """The caller must get no reply: its connection is to be cut, or it is dead."""


class InjectedError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"Outlast made this model call fail on purpose, with status {status}.")
        self.status = status


async def pass_checkpoint(store: Store, caller: Caller, call_id: str, phase: Phase) -> None:
    """Returns when the call may go on. Only a trial has traps; any other call passes at no cost."""
    traps = caller.thread.conditions.traps
    if not traps:
        return
    trapped = trap_reached(traps, await store.history.read(caller.thread.id, kinds=TRAP_KINDS), call_id, phase)
    if trapped is None:
        return
    trap = traps[trapped.trap]
    sprung = Entry.of(caller, trapped, key=f"trap {trapped.trap}")
    if trap.strike in ("cut-reply", "model-error"):
        landed = FaultLanded(fault=trap.strike, detail=str(trap))
        await store.history.append(sprung, Entry.of(caller, landed))
        raise InjectedError(trap.status) if trap.status else Severed

    await store.history.append(sprung)
    async with aclosing(store.feed.follow(caller.thread.id, kinds=kinds(Released, TrialEnded))) as pages:
        async for page in pages:
            for fact in (entry.fact for entry in page):
                if isinstance(fact, TrialEnded) or (isinstance(fact, Released) and fact.trap == trapped.trap):
                    if isinstance(fact, TrialEnded) or fact.dropped:
                        raise Severed
                    return
