"""Threads and their turns. Each change is first-write-wins, since two attempts at a turn can overlap."""

from sqlalchemy import and_, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from adapters.postgres.database import Database
from adapters.postgres.history import append_in
from adapters.postgres.tables import threads, turns
from domain.conversation import Receipt, Settlement, Thread, Turn
from domain.errors import Conflict, NotFound
from domain.history import CancelRequested, Entry, Fact, TurnAccepted, TurnSettled

_UNSETTLED = turns.c.settlement.is_(None)
_WITH_TURN_IN_PROGRESS = (
    select(threads, func.row_to_json(turns.table_valued(), type_=turns.c.receipt.type).label("turn"))
    .outerjoin(turns, and_(turns.c.thread_id == threads.c.id, turns.c.started, _UNSETTLED))
    .where(threads.c.id == bindparam("thread_id"))
)


def entry_of(turn: Turn, fact: Fact) -> Entry:
    """An entry of a kind that a turn has only one of."""
    return Entry(thread_id=turn.thread_id, turn_id=turn.id, key=f"{turn.id} {fact.kind}", fact=fact)


async def accept_in(transaction: AsyncConnection, turn: Turn) -> bool:
    """Queue a turn. False if its key had been used."""
    added = await transaction.execute(insert(turns).on_conflict_do_nothing().returning(turns.c.id), dict(turn))
    if created := added.first() is not None:
        await append_in(transaction, entry_of(turn, TurnAccepted(text=turn.text)))
    return created


class Threads:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, thread: Thread) -> None:
        await self._database.execute(insert(threads).on_conflict_do_nothing(), dict(thread))

    async def get(self, thread_id: str) -> Thread:
        return (await self.with_turn_in_progress(thread_id))[0]

    async def with_turn_in_progress(self, thread_id: str) -> tuple[Thread, Turn | None]:
        row = (await self._database.execute(_WITH_TURN_IN_PROGRESS, {"thread_id": thread_id})).mappings().first()
        if row is None:
            raise NotFound(f"There is no thread {thread_id}.")
        return Thread.model_validate(row), Turn.model_validate(row["turn"]) if row["turn"] else None

    async def of_run(self, run_id: str) -> list[Thread]:
        query = select(threads).where(threads.c.run_id == run_id).order_by(threads.c.created_at)
        return await self._database.all(Thread, query)

    async def bind(self, thread: Thread, conversation_id: str) -> Thread:
        """Returns the thread with the conversation that was bound to it first."""
        first = func.coalesce(threads.c.conversation_id, conversation_id)
        change = update(threads).where(threads.c.id == thread.id).values(conversation_id=first)
        return Thread.model_validate((await self._database.execute(change.returning(threads))).mappings().one())

    async def accept(self, turn: Turn) -> Turn:
        """Queue a turn, or return the one that its key already names."""
        async with self._database.transaction() as transaction:
            if await accept_in(transaction, turn):
                return turn
        first = await self.turn(turn.id)
        if first.text != turn.text:
            raise Conflict("That idempotency key was used for another message. Use a new key for each message.")
        return first

    async def turn(self, turn_id: str) -> Turn:
        if turn := await self._database.one(Turn, select(turns).where(turns.c.id == turn_id)):
            return turn
        raise NotFound(f"There is no turn {turn_id}.")

    async def start(self, turn_id: str) -> Turn:
        """A turn that was settled or cancelled before this stays as it is."""
        change = update(turns).where(turns.c.id == turn_id, _UNSETTLED, ~turns.c.cancel_requested).values(started=True)
        return await self._database.one(Turn, change.returning(turns)) or await self.turn(turn_id)

    async def record_receipt(self, turn: Turn, receipt: Receipt, sent: Entry) -> None:
        async with self._database.transaction() as transaction:
            await transaction.execute(
                update(turns).where(turns.c.id == turn.id, turns.c.receipt.is_(None)).values(receipt=receipt)
            )
            await append_in(transaction, sent)

    async def request_cancel(self, turn_id: str) -> None:
        change = update(turns).where(turns.c.id == turn_id, _UNSETTLED).values(cancel_requested=True)
        async with self._database.transaction() as transaction:
            if row := (await transaction.execute(change.returning(turns))).mappings().first():
                await append_in(transaction, entry_of(Turn.model_validate(row), CancelRequested()))

    async def request_cancel_of_run(self, run_id: str) -> None:
        query = select(turns.c.id).join(threads).where(threads.c.run_id == run_id, _UNSETTLED)
        for turn_id in (await self._database.execute(query)).scalars():
            await self.request_cancel(turn_id)

    async def settle(self, turn: Turn, settlement: Settlement, cursor: str | None = None) -> Settlement:
        """Returns the settlement that was stored first. From then on, the agent's calls are refused."""
        change = update(turns).where(turns.c.id == turn.id, _UNSETTLED).values(settlement=settlement)
        async with self._database.transaction() as transaction:
            if (await transaction.execute(change)).rowcount:
                if cursor:
                    await transaction.execute(
                        update(threads).where(threads.c.id == turn.thread_id).values(cursor=cursor)
                    )
                await append_in(transaction, entry_of(turn, TurnSettled(settlement=settlement)))
                return settlement
        return (await self.turn(turn.id)).settlement or settlement
