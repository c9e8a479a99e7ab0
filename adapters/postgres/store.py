"""Everything that is stored, behind one pool."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.postgres.claims import Claims
from adapters.postgres.corpora import Corpora
from adapters.postgres.database import Database
from adapters.postgres.effects import Effects
from adapters.postgres.feed import Feed
from adapters.postgres.history import History
from adapters.postgres.jobs import Jobs
from adapters.postgres.meters import Meters
from adapters.postgres.moves import Moves
from adapters.postgres.publications import Publications
from adapters.postgres.runs import Runs
from adapters.postgres.schema import migrate
from adapters.postgres.sessions import Sessions
from adapters.postgres.suites import Suites
from adapters.postgres.threads import Threads
from adapters.postgres.turns import TurnQueue
from adapters.postgres.users import Users


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.history = History(database)
        self.feed = Feed(database, self.history)
        self.threads = Threads(database)
        self.turns = TurnQueue(database, self.history)
        self.runs = Runs(database)
        self.corpora = Corpora(database)
        self.publications = Publications(database)
        self.moves = Moves(database)
        self.effects = Effects(database)
        self.jobs = Jobs(database)
        self.claims = Claims(database)
        self.meters = Meters(database)
        self.users = Users(database)
        self.suites = Suites(database)
        self.sessions = Sessions(database)


@asynccontextmanager
async def open_store(url: str) -> AsyncIterator[Store]:
    store = Store(Database(url))
    try:
        await migrate(store.database)
        yield store
    finally:
        store.claims.close()
        await store.feed.close()
        await store.database.drop_connections()
