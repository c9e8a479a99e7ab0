"""What the API and the worker both stand on."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from activities.hosts import Hosts
from activities.job_steps import JobSteps
from activities.patience import patiently
from activities.reviewer import Reviewer
from activities.runs import RunSteps
from activities.search import Library
from activities.swap.work import WorkSteps
from activities.turn_steps import Steps, TurnSteps
from activities.turns import Turns
from adapters.corpus.folder import read_corpus
from adapters.models.provider import Providers
from adapters.postgres.store import Store, open_store
from adapters.temporal.client import Temporal
from deploy.settings import BUILT_IN_CORPUS, Settings
from deploy.stack.messages import Wiring
from deploy.turns import open_turns
from domain.conditions import Conditions

# Every part starts at once, so Postgres and Temporal may be a moment behind.
_START_PATIENCE_S = 60


@dataclass(frozen=True)
class Core:
    store: Store
    turns: Turns
    hosts: Hosts
    search: Library
    providers: Providers
    temporal: Temporal
    conditions: Conditions

    @property
    def reviewer(self) -> Reviewer:
        return Reviewer(self.store.corpora, self.providers)

    def steps(self) -> Steps:
        """The steps that either orchestrator may call."""
        return {
            **TurnSteps(self.store, self.turns).steps(),
            **RunSteps(self.store, self.turns, self.reviewer, self.conditions).steps(),
            **JobSteps(self.store, self.search).steps(),
            **WorkSteps(self.store).steps(),
        }


@asynccontextmanager
async def open_core(settings: Settings, wiring: Wiring) -> AsyncIterator[Core]:
    async with AsyncExitStack() as opened:
        store = await patiently(lambda: opened.enter_async_context(open_store(wiring.database_url)), _START_PATIENCE_S)
        turns, hosts = await opened.enter_async_context(open_turns(store, settings, wiring))
        corpus_id = await store.corpora.save(read_corpus(BUILT_IN_CORPUS))
        temporal = await patiently(lambda: Temporal.connect(wiring.temporal_address), _START_PATIENCE_S)
        providers = await opened.enter_async_context(aclosing(Providers(os.environ)))
        yield Core(store, turns, hosts, Library(store.corpora), providers, temporal, settings.conditions(corpus_id))
