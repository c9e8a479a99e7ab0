"""One turn of a trial: sent, struck wherever a trap springs, and watched for progress until it settles."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from activities.crash.journal import Journal
from activities.crash.nemesis import Nemesis
from activities.turns import Attachment
from adapters.postgres.store import Store
from domain.conversation import Settlement, Thread, Turn
from domain.crash.facts import FaultLanded, Nudged, Released, Resent, Stuck, Trapped, TrialBegan
from domain.errors import OutlastError
from domain.history import AgentEvent, Entry, ModelAnswered, ModelCalled, ToolCalled, TurnSettled, facts

RELEASE_AFTER_SIGTERM_S = 5
_NUDGE_EVERY_S = 1
# A subject that has not stirred by then is waiting for something, and others may have its share of the CPU.
_IDLE_AFTER_S = 1


class IsStuck(Exception):
    pass


class WatchedTurn:
    def __init__(
        self,
        store: Store,
        journal: Journal,
        nemesis: Nemesis,
        plan: TrialBegan,
        turn: Turn,
        on_idle: Callable[[], None],
    ) -> None:
        self._store = store
        self._journal = journal
        self._nemesis = nemesis
        self._plan = plan
        self._turn = turn
        self._on_idle = on_idle
        self._reading: asyncio.Task[Settlement] | None = None
        self._seen = 0

    async def run(self) -> Settlement:
        self._turn = await self._store.turns.start(self._turn.id)
        self._attachment = Attachment(self._store, self._nemesis.agent, await self._thread(), self._turn)
        self._attach()
        try:
            while True:
                entry = await self._progress(self._plan.patience_s) or await self._nudge()
                if isinstance(entry.fact, TurnSettled):
                    return entry.fact.settlement
                if isinstance(entry.fact, Trapped):
                    await self._strike(entry.fact)
                elif self._reading is None:
                    self._attach()
        finally:
            await self._detach()

    async def _progress(self, timeout_s: float) -> Entry | None:
        """The next sign of life from the process that runs now, as our own history shows it."""

        def counts(entry: Entry) -> bool:
            life = entry.fact.life if isinstance(entry.fact, ModelCalled | ToolCalled) else self._nemesis.life
            return entry.turn_id == self._turn.id and life == self._nemesis.life

        signs = (ModelCalled, ToolCalled, Trapped, TurnSettled)
        for wait_s in (min(_IDLE_AFTER_S, timeout_s), timeout_s - _IDLE_AFTER_S):
            if entry := await self._journal.first(*signs, where=counts, after=self._seen, timeout_s=max(wait_s, 0)):
                self._seen = entry.id or self._seen
                return entry
            if self._reading and self._reading.done():
                self._reading.result()  # If the harness broke, the subject must not be called stuck.
            if self._nemesis.life > 1 or wait_s > _IDLE_AFTER_S:
                self._on_idle()
        return None

    async def _nudge(self) -> Entry:
        await self._journal.note(Nudged(), self._turn)
        if self._reading is None:
            self._attach()
        deadline = time.monotonic() + self._plan.patience_s
        while time.monotonic() < deadline:
            with suppress(OutlastError, TimeoutError):
                await asyncio.wait_for(self._nemesis.agent.send(await self._thread(), self._turn), _NUDGE_EVERY_S)
            if entry := await self._progress(_NUDGE_EVERY_S):
                return entry
        await self._journal.note(Stuck(), self._turn)
        raise IsStuck

    async def _strike(self, trapped: Trapped) -> None:
        strike = self._plan.scenario.traps[trapped.trap].strike
        if strike == "kill":
            if trapped.at.phase == "during" and not await self._has_read("text"):
                await self._release(trapped)
                return
            await self._nemesis.stop(signal.SIGKILL)
            await self._release(trapped, dropped=True)
            await self._restart(owes_a_call=True)
        elif strike == "sigterm":
            stopping = asyncio.create_task(self._nemesis.stop(signal.SIGTERM))
            self._on_idle()
            died_first, _ = await asyncio.wait([stopping], timeout=RELEASE_AFTER_SIGTERM_S)
            await self._release(trapped, dropped=bool(died_first))
            await stopping
            await self._restart(owes_a_call=not await self._model_has_replied())
        elif strike == "cut-stream":
            if await self._has_read("call"):
                await self._detach()
                await self._journal.note(FaultLanded(fault="cut-stream"), self._turn)
            # The agent's next call attaches again, so some events are written while nobody reads.
            await self._release(trapped)
        elif strike == "resend":
            await resend(self._store, self._journal, self._nemesis, self._turn)
            await self._release(trapped)

    async def _restart(self, *, owes_a_call: bool) -> None:
        """A read can wake a subject, so there is none until it has stirred by itself."""
        await self._detach()
        await self._nemesis.start()
        if not self._plan.recovers_alone:
            await self._journal.note(Nudged(), self._turn)
        # A turn that finished as it drained has no more calls to make. Only a read can show its end.
        if not (self._plan.recovers_alone and owes_a_call):
            self._attach()

    async def _model_has_replied(self) -> bool:
        answers = facts(
            [e for e in await self._journal.read(ModelAnswered) if e.turn_id == self._turn.id], ModelAnswered
        )
        return bool(answers) and not answers[-1].tool_names

    async def _has_read(self, event_type: str) -> bool:
        def is_such(entry: Entry) -> bool:
            return (
                entry.turn_id == self._turn.id and isinstance(entry.fact, AgentEvent) and entry.fact.type == event_type
            )

        return bool(await self._journal.first(AgentEvent, where=is_such, timeout_s=self._plan.patience_s))

    async def _release(self, trapped: Trapped, *, dropped: bool = False) -> None:
        await self._journal.note(Released(trap=trapped.trap, dropped=dropped), self._turn)

    def _attach(self) -> None:
        async def read_to_the_end() -> Settlement:
            return await self._attachment.settle(await self._attachment.send_and_follow())

        self._reading = asyncio.create_task(read_to_the_end())

    async def _detach(self) -> None:
        if reading := self._reading:
            self._reading = None
            reading.cancel()
            await asyncio.wait([reading])

    async def _thread(self) -> Thread:
        return await self._store.threads.get(self._journal.thread_id)


async def resend(store: Store, journal: Journal, nemesis: Nemesis, turn: Turn) -> None:
    """Straight to the framework's own endpoint, so that it is the framework that must notice."""
    receipt = await nemesis.agent.send(await store.threads.get(turn.thread_id), turn)
    await journal.note(Resent(receipt_id=receipt.id), turn)
    await journal.note(FaultLanded(fault="resend"), turn)
