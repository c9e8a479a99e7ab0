"""The Publish workflow's own steps. Its turns are the ordinary turn steps."""

from contextlib import suppress

from activities.turn_steps import Steps
from adapters.postgres.store import Store
from domain import steps
from domain.conversation import Turn
from domain.crash.facts import StepRan
from domain.errors import NotFound
from domain.history import Entry
from domain.paging import Page
from domain.steps import Done, Gate, ThreadRef
from domain.swap.work import APPROVAL_KEY


class WorkSteps:
    def __init__(self, store: Store) -> None:
        self._store = store

    def steps(self) -> Steps:
        return {steps.READ_APPROVAL: self.read_approval, steps.PERSIST_WORK: self.persist}

    async def read_approval(self, ref: ThreadRef) -> Gate:
        await self._record(ref, steps.READ_APPROVAL.name)
        with suppress(NotFound):
            await self._store.turns.get(Turn.keyed(ref.thread_id, APPROVAL_KEY, "").id)
            return Gate(notice_key=APPROVAL_KEY)
        proposals = await self._store.publications.of_thread(ref.thread_id, Page())
        return Gate(notice_key=next((proposal.id for proposal in proposals if proposal.decision), None))

    async def persist(self, ref: ThreadRef) -> Done:
        """The trial's history is where this work's result is kept."""
        await self._record(ref, steps.PERSIST_WORK.name)
        return Done()

    async def _record(self, ref: ThreadRef, step: str) -> None:
        await self._store.history.append(Entry(thread_id=ref.thread_id, fact=StepRan(step=step)))
