"""The steps of a run that asks agents a question."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from activities.turns import Turns
from adapters.postgres.store import Store
from domain import steps
from domain.compare import CompareRequest, CompareStart, check_agents
from domain.conditions import Conditions
from domain.conversation import OWNER, Thread, ThreadKind, Turn
from domain.errors import UsageError
from domain.fallback import Classified, FallbackStart, classify
from domain.jobs import comparison_id
from domain.review import Review, cited_sources, judge_by_rules, review_blind
from domain.runs import Execution, Run, RunEnding
from domain.sides import measure
from domain.steps import Done, Measured, Opened, Step, TurnEnded, TurnRef, TurnToClassify
from domain.text import shorten

Steps = dict[Step[Any, Any], Callable[[Any], Awaitable[Any]]]


class RunSteps:
    def __init__(self, store: Store, turns: Turns, default_conditions: Conditions) -> None:
        self._store = store
        self._turns = turns
        self._default_conditions = default_conditions

    def steps(self) -> Steps:
        return {
            steps.OPEN_COMPARE: self.open_compare,
            steps.OPEN_FALLBACK: self.open_fallback,
            steps.OPEN_SECOND: self.open_second,
            steps.CLASSIFY: self.classify,
            steps.RUN_TURN: self.run_turn,
            steps.CANCEL_TURN: self.cancel_turn,
            steps.ABANDON_TURN: self.abandon_turn,
            steps.NORMALISE: self.normalise,
            steps.REVIEW: self.review,
            steps.PERSIST: self.persist,
        }

    async def open_compare(self, start: CompareStart) -> Opened:
        return await self._open("compare", start.execution, start.request, start.request.agents)

    async def open_fallback(self, start: FallbackStart) -> Opened:
        return await self._open("fallback", start.execution, start.request, start.request.agents[:1])

    async def open_second(self, start: FallbackStart) -> Opened:
        return await self._open("fallback", start.execution, start.request, start.request.agents)

    async def classify(self, given: TurnToClassify) -> Classified:
        return classify(await self._store.history.read(given.turn.thread_id), given.on)

    async def run_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.run(ref.turn_id)).outcome)

    async def cancel_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.cancel(ref.turn_id)).outcome)

    async def abandon_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.abandon(ref.turn_id)).outcome)

    async def normalise(self, opened: Opened) -> Measured:
        sides = []
        for ref in opened.turns:
            # A person may have carried a fallback's thread on by now.
            entries = [e for e in await self._store.history.read(ref.thread_id) if e.turn_id == ref.turn_id]
            sides.append(measure(await self._store.threads.get(ref.thread_id), entries))
        return Measured(run_id=opened.run_id, sides=tuple(sides))

    async def review(self, measured: Measured) -> Review:
        first, second = measured.sides
        run = await self._store.runs.get(measured.run_id)
        sources = cited_sources(first.text or "") | cited_sources(second.text or "")
        documents = {d.name: d.text for d in await self._store.corpora.documents(run.conditions.corpus_id, sources)}
        return review_blind(run.id, (first, second), partial(judge_by_rules, documents))

    async def persist(self, ending: RunEnding) -> Done:
        await self._store.runs.finish(ending)
        return Done()

    async def _open(
        self, kind: ThreadKind, execution: Execution, request: CompareRequest, agents: Sequence[str]
    ) -> Opened:
        check_agents(request.agents, self._turns.agents)
        owner, conditions, depth = OWNER, self._default_conditions, 0
        if request.job_id:
            parent = await self._parent_thread(request.job_id, execution)
            owner, conditions, depth = parent.owner, parent.conditions, parent.depth + 1
        elif request.conditions_id:
            conditions = await self._store.runs.conditions(request.conditions_id)
        title = shorten(request.prompt, 200)
        run = await self._store.runs.create(
            Run(id=execution.run_id, kind=kind, owner=owner, title=title, execution=execution, conditions=conditions)
        )
        turns = []
        for agent in agents:
            thread = run.thread(agent, agent, kind, depth)
            await self._store.threads.create(thread)
            turn = await self._store.turns.accept(Turn.keyed(thread.id, "request", request.prompt))
            turns.append(TurnRef(agent=agent, thread_id=thread.id, turn_id=turn.id))
        return Opened(run_id=run.id, turns=tuple(turns))

    async def _parent_thread(self, job_id: str, execution: Execution) -> Thread:
        if execution.workflow_id != comparison_id(job_id):
            raise UsageError("Only a compare-backends job may give a job_id. Leave it out.")
        return await self._store.threads.get((await self._store.jobs.get(job_id)).thread_id)
