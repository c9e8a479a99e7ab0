"""What the API and the worker both stand on."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from activities.patience import patiently
from activities.search import Library
from activities.turns import Turns
from adapters.corpus.folder import read_corpus
from adapters.postgres.store import Store, open_store
from adapters.temporal.client import Temporal
from deploy.runtimes import RUNTIMES
from deploy.settings import BUILT_IN_CORPUS, Settings
from deploy.stack.messages import Wiring
from domain.conditions import Conditions

# Every part starts at once, so Postgres and Temporal may be a moment behind.
START_PATIENCE_S = 60


@dataclass(frozen=True)
class Core:
    store: Store
    turns: Turns
    library: Library
    temporal: Temporal
    conditions: Conditions


@asynccontextmanager
async def open_core(settings: Settings, wiring: Wiring) -> AsyncIterator[Core]:
    async with AsyncExitStack() as opened:
        store = await patiently(lambda: opened.enter_async_context(open_store(wiring.database_url)), START_PATIENCE_S)
        agents = {name: RUNTIMES[name].connect(endpoint) for name, endpoint in wiring.agents.items()}
        for agent in agents.values():
            opened.push_async_callback(agent.aclose)
        corpus_id = await store.corpora.save(read_corpus(BUILT_IN_CORPUS))
        temporal = await patiently(lambda: Temporal.connect(wiring.temporal_address), START_PATIENCE_S)
        yield Core(store, Turns(store, agents), Library(store.corpora), temporal, settings.conditions(corpus_id))
