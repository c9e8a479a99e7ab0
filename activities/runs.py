"""The steps of a run that asks agents a question."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from activities.turns import Turns
from adapters.postgres.store import Store
from domain import steps
from domain.compare import CompareStart, check_agents
from domain.conditions import Conditions
from domain.conversation import OWNER
from domain.review import Review, cited_sources, judge_by_rules, review_blind
from domain.runs import Run, RunEnding
from domain.sides import measure
from domain.steps import Done, Measured, Opened, Step, TurnEnded, TurnRef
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
            steps.RUN_TURN: self.run_turn,
            steps.CANCEL_TURN: self.cancel_turn,
            steps.ABANDON_TURN: self.abandon_turn,
            steps.NORMALISE: self.normalise,
            steps.REVIEW: self.review,
            steps.PERSIST: self.persist,
        }

    async def open_compare(self, start: CompareStart) -> Opened:
        request = start.request
        check_agents(request.agents, self._turns.agents)
        conditions = self._default_conditions
        if request.conditions_id:
            conditions = await self._store.runs.conditions(request.conditions_id)
        run = await self._store.runs.create(
            Run(
                id=start.execution.run_id,
                kind="compare",
                owner=OWNER,
                title=shorten(request.prompt, 200),
                execution=start.execution,
                conditions=conditions,
            )
        )
        turns = []
        for agent in request.agents:
            thread, turn = run.side(agent, request.prompt)
            await self._store.threads.create(thread)
            await self._store.threads.accept(turn)
            turns.append(TurnRef(agent=agent, thread_id=thread.id, turn_id=turn.id))
        return Opened(run_id=run.id, turns=tuple(turns))

    async def run_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.run(ref.turn_id)).outcome)

    async def cancel_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.cancel(ref.turn_id)).outcome)

    async def abandon_turn(self, ref: TurnRef) -> TurnEnded:
        return TurnEnded(outcome=(await self._turns.abandon(ref.turn_id)).outcome)

    async def normalise(self, opened: Opened) -> Measured:
        sides = [
            measure(await self._store.threads.get(ref.thread_id), await self._store.history.read(ref.thread_id))
            for ref in opened.turns
        ]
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
