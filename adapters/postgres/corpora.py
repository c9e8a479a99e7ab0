"""Corpora, stored under a digest of their contents. A run's corpus is never read from a path again."""

from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from adapters.postgres.database import Database
from adapters.postgres.tables import corpora, documents
from domain.base import digest
from domain.corpus import Document


class Corpora:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, corpus: Sequence[Document]) -> str:
        corpus_id = digest(*(digest(document.name, document.text) for document in corpus))
        async with self._database.transaction() as transaction:
            claim = insert(corpora).values(id=corpus_id).on_conflict_do_nothing().returning(corpora.c.id)
            if await transaction.scalar(claim):
                await transaction.execute(insert(documents), [{"corpus_id": corpus_id, **dict(d)} for d in corpus])
        return corpus_id

    async def documents(self, corpus_id: str, names: Collection[str] | None = None) -> list[Document]:
        query = select(documents).where(documents.c.corpus_id == corpus_id)
        if names is not None:
            query = query.where(documents.c.name.in_(names))
        return await self._database.all(Document, query.order_by(documents.c.name))
