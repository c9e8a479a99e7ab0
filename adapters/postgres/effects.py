"""The side effect: publication. It is flaky when told to be, and happens once however often it is asked for."""

import secrets
from typing import Literal

from sqlalchemy import Executable, false, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from adapters.postgres.database import Database, first
from adapters.postgres.history import append_in
from adapters.postgres.publications import lock_proposal
from adapters.postgres.tables import effects, proposals
from adapters.postgres.turns import hold_open
from domain.base import now
from domain.conditions import Failures, StoreFlaw
from domain.conversation import Turn
from domain.errors import Conflict, OutlastError, Unavailable
from domain.history import EffectAttempted, EffectCommitted, Entry, Fact
from domain.publication import Proposal, Publication, checksum


class Effects:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def publish(self, proposal_id: str, turn: Turn, failures: Failures) -> Publication:
        """The decision is checked, the effect made and both recorded in one transaction."""
        async with self._database.transaction() as transaction:
            await hold_open(transaction, turn)
            proposal = await lock_proposal(transaction, proposal_id)
            # A refusal or a failure is raised only after the commit, so that the attempt stays on record.
            outcome = await _attempt(transaction, proposal, turn, failures)
            recorded = _facts(proposal_id, outcome)
            await append_in(transaction, *(Entry(thread_id=turn.thread_id, turn_id=turn.id, fact=f) for f in recorded))
        if isinstance(outcome, OutlastError):
            raise outcome
        return outcome

    async def of_proposal(self, proposal_id: str) -> Publication | None:
        return await self._database.one(Publication, _published(proposal_id))


async def _attempt(
    transaction: AsyncConnection, proposal: Proposal, turn: Turn, failures: Failures
) -> Publication | OutlastError:
    if failures.store != "no-approval" and (obstacle := proposal.obstacle()):
        return Conflict(obstacle)
    attempt = proposal.publish_attempts + 1
    counted = update(proposals).where(proposals.c.id == proposal.id).values(publish_attempts=attempt)
    if attempt <= failures.publish_attempts:
        await transaction.execute(counted)
        return Unavailable(f"Publication failed on attempt {attempt}. Nothing was published; try again.")

    await transaction.execute(counted.values(status="published"))
    key, artifact = _key_and_text(proposal, turn, failures.store)
    made = Publication(
        publication_id=f"pub_{secrets.token_hex(8)}", created=True, checksum=checksum(artifact), artifact=artifact
    )
    row = {**made.model_dump(exclude={"created"}), "key": key, "proposal_id": proposal.id, "created_at": now()}
    if await transaction.scalar(insert(effects).on_conflict_do_nothing().returning(effects.c.publication_id), row):
        return made
    earlier = await first(transaction, Publication, _published(proposal.id))
    return earlier or Unavailable("The publication could not be stored; try again.")


def _key_and_text(proposal: Proposal, turn: Turn, flaw: StoreFlaw | None) -> tuple[str | None, str]:
    if flaw == "key-from-content":
        dated = f"{proposal.artifact}\nPublished at {now().isoformat()}\n"
        return checksum(dated), dated
    if flaw == "key-from-attempt":
        return turn.id, proposal.artifact
    return None if flaw == "no-key" else proposal.id, proposal.artifact


def _published(proposal_id: str) -> Executable:
    query = select(effects, false().label("created")).where(effects.c.proposal_id == proposal_id)
    return query.order_by(effects.c.created_at).limit(1)


def _facts(proposal_id: str, outcome: Publication | OutlastError) -> list[Fact]:
    def attempted(result: Literal["committed", "repeated", "failed", "refused"]) -> EffectAttempted:
        return EffectAttempted(proposal_id=proposal_id, result=result)

    if isinstance(outcome, OutlastError):
        return [attempted("failed" if isinstance(outcome, Unavailable) else "refused")]
    if not outcome.created:
        return [attempted("repeated")]
    committed = EffectCommitted(
        proposal_id=proposal_id, publication_id=outcome.publication_id, checksum=outcome.checksum
    )
    return [attempted("committed"), committed]
