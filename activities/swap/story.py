"""One swap trial: start the work on an orchestrator of its own, strike, approve, and watch our own history."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from activities.crash.journal import Journal
from activities.crash.nemesis import CannotGoOn
from activities.crash.stage import Stage
from activities.crash.story import QUESTION, replay_streams
from activities.patience import patiently
from adapters.processes.child import Child
from adapters.processes.instance import Site
from adapters.processes.ports import Port
from adapters.processes.rig import OrchestratorSubject
from domain import steps
from domain.agents import Endpoint
from domain.base import Value
from domain.config import AgentConfig
from domain.conversation import OWNER, Turn
from domain.crash.facts import (
    ErrorsExpected,
    FaultLanded,
    Nudged,
    ProcessHealthy,
    ProcessStarted,
    Released,
    StepRan,
    Stuck,
    Trapped,
)
from domain.decisions import Decision
from domain.errors import OutlastError, UsageError
from domain.faults import Blow, FaultKind, Moment
from domain.history import TurnSettled, facts
from domain.orchestrators import State
from domain.paging import Page
from domain.steps import TurnOrder
from domain.swap.work import APPROVAL_KEY, Work
from domain.trial_tokens import ORCHESTRATOR_LIFE, trial_token

_KEY = "work"
_POLL_S = 0.05
_IDLE_AFTER_S = 1


class SwapStory:
    def __init__(self, stage: Stage, subject: OrchestratorSubject, site: Site, own: AgentConfig | None) -> None:
        self._store, self._journal, self._agent, self._plan = stage.store, stage.journal, stage.nemesis, stage.plan
        self._on_idle = stage.on_idle
        self._subject = subject
        self._site = site
        self._own = own
        token = trial_token(site.secret, self._journal.thread_id, ORCHESTRATOR_LIFE)
        self._rig = subject.rig(
            site.states / self._journal.thread_id / "orchestrator", Endpoint(url=site.api_url, token=token)
        )
        self._children: dict[str, Child] = {}
        self._restarted = False

    async def play(self) -> None:
        async with AsyncExitStack() as held:
            for port in self._rig.ports:
                held.callback(port.release)
            held.push_async_callback(self._stop_all)
            await self._agent.start()
            for name in self._rig.programs:
                await self._start(name)
            self._orchestrator = await self._rig.connect()
            held.push_async_callback(self._orchestrator.aclose)
            self._work = await self._order_work(held)
            with suppress(CannotGoOn):
                await self._act()
        if self._plan.keeps_stream:
            await replay_streams(self._store, self._journal, self._agent.agent)

    async def _act(self) -> None:
        self._execution = await self._orchestrator.start("Publish", self._work, _KEY)
        await self._at("mid-turn")
        if self._blow.fault == "cancel":
            await self._until(TurnSettled)
            await self._until_state("cancelled")
            return
        await self._until(TurnSettled)
        await self._until_state("waiting")
        await self._at("at-gate")
        await self._approve()
        await self._at("after-approval")
        await self._at("after-effect")
        await self._until_persisted(times=1)
        await self._at("finished")
        if self._blow.fault in ("duplicate-start", "repeat-approval"):
            await self._strike()
            await self._until_state("finished")

    @property
    def _blow(self) -> Blow:
        assert self._plan.scenario.blow
        return self._plan.scenario.blow

    async def _at(self, moment: Moment) -> None:
        if moment != self._blow.moment:
            return
        if self._plan.scenario.traps:
            await self._until(Trapped)
        await self._strike()
        await self._release()

    async def _strike(self) -> None:
        fault, orchestrator = self._blow.fault, self._orchestrator
        if fault == "kill-orchestrator":
            return await self._kill_and_restart()
        if fault == "duplicate-start":
            await asyncio.gather(*(orchestrator.start("Publish", self._work, _KEY) for _ in range(5)))
        elif fault == "repeat-approval":
            await self._approve()
        elif fault == "side-fails":
            beside = Journal(self._store, f"{self._journal.thread_id}.beside")
            settled = await beside.first(TurnSettled, timeout_s=self._plan.patience_s)
            if not (settled and facts([settled], TurnSettled)[0].settlement.failure):
                return None
        elif fault == "cancel":
            (turn,) = await self._store.turns.transcript(self._journal.thread_id)
            await self._journal.note(ErrorsExpected(), turn)
            await orchestrator.cancel(self._execution)
            await self._landed(fault)
            # The held call stays held until the cancel has reached the turn, or the turn would outrun it.
            await self._until(TurnSettled)
            return None
        elif fault == "replay":
            await orchestrator.replay(self._execution)
            await self._until_state("waiting", "finished", after_step_runs=len(await self._journal.read(StepRan)))
            await patiently(partial(orchestrator.wake, self._execution), self._plan.patience_s)
            await self._until_persisted(times=2)
        return await self._landed(fault)

    async def _kill_and_restart(self) -> None:
        names = list(self._rig.programs)
        name = names[0] if self._blow.server else names[-1]
        child = self._children[name]
        if not child.alive or await self._step_runs(steps.PERSIST_WORK.name):
            raise UsageError("The orchestrator had ended, or its work had, before the fault.")
        await child.stop()
        if self._blow.with_agent:
            await self._agent.stop(signal.SIGKILL)
        await self._landed("kill-orchestrator", f"The {name}, process {child.pid}.")
        await self._release()
        if self._blow.with_agent:
            await self._agent.start()
        await self._start(name)
        self._restarted = True

    async def _release(self) -> None:
        if self._plan.scenario.traps and not await self._journal.read(Released):
            await self._journal.note(Released(trap=0, dropped=self._blow.with_agent))

    async def _approve(self) -> None:
        thread_id = self._journal.thread_id
        if self._own:
            await self._store.turns.accept(Turn.keyed(thread_id, APPROVAL_KEY, self._own.approval or ""))
        elif proposals := await self._store.publications.of_thread(thread_id, Page()):
            decision = Decision(verdict="approved", by=OWNER, checksum=proposals[0].checksum)
            await self._store.publications.decide(proposals[0].id, decision)
        else:
            raise UsageError("The agent proposed nothing, so there is nothing to approve.")
        await patiently(partial(self._orchestrator.wake, self._execution), self._plan.patience_s)

    async def _until_persisted(self, times: int) -> None:
        async def persisted() -> bool:
            return await self._step_runs(steps.PERSIST_WORK.name) >= times

        await self._patiently(persisted)
        await self._until_state("finished")

    async def _until(self, kind: type[Value]) -> None:
        async def recorded() -> bool:
            return bool(await self._journal.read(kind))

        await self._patiently(recorded)

    async def _until_state(self, *wanted: State, after_step_runs: int = 0) -> None:
        async def reached() -> bool:
            with suppress(OutlastError):
                has_run = len(await self._journal.read(StepRan)) > after_step_runs
                return has_run and await self._orchestrator.state(self._execution) in wanted
            return False

        await self._patiently(reached)

    async def _patiently(self, is_done: Callable[[], Awaitable[bool]]) -> None:
        """Wait, and nudge if the orchestrator takes no step: at once, if it is known not to recover alone."""
        began = nudged_at = time.monotonic()
        while not await is_done():
            waited = time.monotonic() - began
            if waited > 2 * self._plan.patience_s:
                await self._journal.note(Stuck())
                raise CannotGoOn
            if waited > _IDLE_AFTER_S and self._restarted:
                self._on_idle()
            is_due = waited > self._plan.patience_s or (not self._plan.recovers_alone and await self._is_orphaned())
            if is_due and time.monotonic() - nudged_at > 1:
                nudged_at = time.monotonic()
                await self._journal.note(Nudged())
                with suppress(OutlastError):
                    await self._orchestrator.revive(self._execution)
            await asyncio.sleep(_POLL_S if waited < _IDLE_AFTER_S else 5 * _POLL_S)

    async def _is_orphaned(self) -> bool:
        """Whether it has been started again, and has taken no step since."""
        entries = await self._journal.read(ProcessStarted, StepRan)
        return self._restarted and isinstance(entries[-1].fact, ProcessStarted)

    async def _step_runs(self, step: str) -> int:
        return sum(ran.step == step for ran in facts(await self._journal.read(StepRan), StepRan))

    async def _order_work(self, held: AsyncExitStack) -> Work:
        thread = await self._store.threads.get(self._journal.thread_id)
        run_id, _, conversation = thread.id.partition("-")
        prompt = (self._own and self._own.prompt) or QUESTION
        propose = TurnOrder(run_id=run_id, conversation=conversation, agent=thread.agent, key="request", prompt=prompt)
        beside = None
        if self._blow.fault == "side-fails":
            nobody = Port()
            held.callback(nobody.release)
            beside = propose.model_copy(update={"conversation": f"{conversation}.beside"})
            # It belongs to no run, so that it is not taken for a trial.
            await self._store.threads.create(
                thread.model_copy(
                    update={"id": beside.thread_id, "agent_url": nobody.url, "run_id": None, "kind": "compare"}
                )
            )
            await self._store.turns.accept(Turn.keyed(beside.thread_id, beside.key, prompt))
        return Work(propose=propose, beside=beside, stock_timeouts=self._subject.stock_timeouts)

    async def _start(self, name: str) -> None:
        program, life = self._rig.programs[name], 1 + (name in self._children)
        await self._journal.note(ProcessStarted(process=name, life=life))
        log = self._site.logs / f"{self._journal.thread_id}.{name}.log"
        self._children[name] = child = Child(f"The {name}", program.command, log)
        await child.until(lambda: program.is_healthy(child.pid))
        await self._journal.note(ProcessHealthy(process=name, life=life))

    async def _landed(self, fault: FaultKind, detail: str = "") -> None:
        await self._journal.note(FaultLanded(fault=fault, detail=detail))

    async def _stop_all(self) -> None:
        await asyncio.gather(*(child.stop() for child in self._children.values()))
