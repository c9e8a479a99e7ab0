"""The steps of a crash run."""

import asyncio
import itertools
import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import cache

from activities.crash.journal import Journal
from activities.crash.nemesis import Nemesis, Site
from activities.crash.story import Story
from activities.swap.story import SwapStory
from activities.turn_steps import Steps
from adapters.postgres.store import Store
from adapters.processes.rig import OrchestratorSubject
from adapters.processes.subject import Subject
from domain import steps
from domain.compare import check_agents
from domain.conditions import Conditions, Failures
from domain.conversation import OWNER, Thread
from domain.crash.checkpoints import passed
from domain.crash.controls import CONTROLS, EVERY_CONTROL
from domain.crash.facts import TrialBegan, TrialEnded
from domain.crash.matrix import Cell, CrashEnd, CrashRequest, CrashRun, Matrix, Planned, TrialOrder
from domain.crash.verdict import judge
from domain.errors import Unavailable
from domain.faults import KILLS
from domain.runs import Run, RunEnding
from domain.steps import Concluded, Done
from domain.text import shorten

log = logging.getLogger(__name__)


class CrashSteps:
    def __init__(
        self,
        store: Store,
        subjects: Mapping[str, Subject],
        orchestrators: Mapping[str, OrchestratorSubject],
        site: Site,
        conditions: Conditions,
    ) -> None:
        self._store = store
        self._subjects = subjects
        self._orchestrators = orchestrators
        self._site = site
        self._conditions = conditions
        # Trials overlap while they wait. More of them at work than there are cores would stretch the very
        # times that they measure.
        self._cores = asyncio.Semaphore(os.cpu_count() or 1)

    def steps(self) -> Steps:
        return {
            steps.OPEN_CRASH: self.open,
            steps.RUN_TRIAL: self.run_trial,
            steps.PLAN_SWEEP: self.plan_sweep,
            steps.CONCLUDE_CRASH: self.conclude,
        }

    async def open(self, crash: CrashRun) -> Planned:
        check_agents(crash.request.agents, [name for name in self._subjects if name not in CONTROLS])
        cells = crash.request.first_cells()
        run = Run(
            id=crash.execution.run_id,
            kind=crash.request.kind,
            request=crash.request.model_dump(mode="json"),
            owner=OWNER,
            title=shorten(crash.request.title(), 200),
            execution=crash.execution,
            conditions=self._conditions,
        )
        await self._store.runs.create(run)
        return self._longest_first(crash.request, cells)

    async def run_trial(self, order: TrialOrder) -> Done:
        """A trial cannot be taken up in the middle. A repeat of this step runs a new one, on fresh state."""
        run = await self._store.runs.get(order.run.execution.run_id)
        for attempt in itertools.count(1):
            journal = Journal(self._store, _trial_id(run.id, order.cell, attempt))
            if not await journal.read(TrialBegan):
                break
            await journal.end(TrialEnded(superseded=True))
            if (ending := await journal.ending()) and not ending.superseded:
                return Done()
            self._site.clear(journal.thread_id)
        async with self._core() as give_up_core:
            await self._play(run, order, journal, give_up_core)
        return Done()

    async def plan_sweep(self, crash: CrashRun) -> Planned:
        pairs = []
        for thread in await self._store.threads.of_run(crash.execution.run_id):
            if "clean" in thread.id.split("."):
                entries = await self._store.history.read(thread.id, raw=True)
                if (clean_run := judge(entries)) and clean_run.verdict == "pass":
                    pairs += [(clean_run.subject, str(checkpoint)) for checkpoint in passed(entries)]
        return self._longest_first(crash.request, crash.request.repeated(pairs))

    async def conclude(self, end: CrashEnd) -> Concluded:
        run_id = end.run.execution.run_id
        threads = await self._store.threads.of_run(run_id)
        judged = [judge(await self._store.history.read(thread.id, raw=True)) for thread in threads]
        matrix = Matrix.of(run_id, end.run.request, end.planned, judged)
        status = "cancelled" if end.cancelled else matrix.status()
        await self._store.runs.finish(RunEnding(run_id=run_id, status=status, result=matrix.model_dump(mode="json")))
        return Concluded(run_id=run_id, status=status)

    async def _play(self, run: Run, order: TrialOrder, journal: Journal, on_idle: Callable[[], None]) -> None:
        cell, request = order.cell, order.run.request
        orchestrator = self._orchestrators[cell.subject] if request.orchestrators else None
        agent = request.agents[0] if orchestrator else cell.subject
        subject, scenario = self._subjects[agent], request.scenario(cell.scenario)
        flaw = (
            EVERY_CONTROL[cell.subject].store if request.controls else "no-key" if request.without_unique_key else None
        )
        plan = TrialBegan(
            subject=cell.subject,
            scenario=scenario,
            repeat=cell.repeat,
            storage=f"{orchestrator.storage} on SQLite, with {agent} as its worker"
            if orchestrator
            else subject.storage,
            recovers_alone=(orchestrator or subject).recovers_alone,
            keeps_stream=subject.keeps_stream,
            patience_s=request.patience,
        )
        error = None
        async with aclosing(Nemesis(subject, self._site, journal)) as nemesis:
            thread = Thread(
                id=journal.thread_id,
                owner=OWNER,
                agent=agent,
                agent_url=nemesis.agent.endpoint.url,
                # The DEMO_* failures are left out: a trial's only faults are those of its schedule.
                conditions=run.conditions.model_copy(
                    update={"traps": scenario.traps, "failures": Failures(store=flaw)}
                ),
                kind="trial",
                run_id=run.id,
            )
            await self._store.threads.create(thread)
            await journal.note(plan)
            cast = (self._store, journal, nemesis, plan, on_idle)
            try:
                await (SwapStory(*cast, orchestrator, self._site) if orchestrator else Story(*cast)).play()
            except Unavailable:
                raise
            except Exception as broke:
                log.exception("The harness broke in trial %s", journal.thread_id)
                error = str(broke).replace("\0", "") or type(broke).__name__
        await journal.end(TrialEnded(harness_error=error))

    @asynccontextmanager
    async def _core(self) -> AsyncIterator[Callable[[], None]]:
        await self._cores.acquire()
        release_once = cache(self._cores.release)
        try:
            yield release_once
        finally:
            release_once()

    def _longest_first(self, request: CrashRequest, cells: list[Cell]) -> Planned:
        def waiting_s(cell: Cell) -> float:
            faults = request.scenario(cell.scenario).faults().elements()
            subject = (self._orchestrators if request.orchestrators else self._subjects)[cell.subject]
            return subject.usual_wait_s * sum(3 if fault == "sigterm" else fault in KILLS for fault in faults)

        return Planned(cells=tuple(sorted(cells, key=waiting_s, reverse=True)))


def _trial_id(run_id: str, cell: Cell, attempt: int) -> str:
    return f"{run_id}-{cell.subject}.{cell.scenario}.{cell.repeat}.{attempt}"
