"""Drafts, and proposals to publish them."""

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import Field

from domain.base import Request, Value, digest, now
from domain.conversation import Turn


class Citation(Request):
    source: str = Field(min_length=1, max_length=1000, description="A document's name, as the search gave it.")
    quote: str = Field(min_length=1, max_length=4000, description="Words copied exactly from that document.")


class Draft(Request):
    title: str = Field(min_length=1, max_length=200)
    summary: str = Field(min_length=1, max_length=8000)
    citations: list[Citation] = Field(min_length=1, max_length=20)

    def artifact(self) -> str:
        """The exact Markdown that a person approves and that is then published."""
        quotations = (f"{block_quote(cited.quote)}\n\nSource: {cited.source}" for cited in self.citations)
        return "\n\n".join([f"# {self.title}", self.summary, *quotations]) + "\n"


def block_quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.split("\n"))


def checksum(artifact: str) -> str:
    return hashlib.sha256(artifact.encode()).hexdigest()


ProposalStatus = Literal["pending", "approved", "denied", "published"]


class Proposal(Value):
    id: str
    thread_id: str
    turn_id: str
    title: str
    artifact: str
    checksum: str
    status: ProposalStatus = "pending"
    created_at: datetime = Field(default_factory=now)

    @classmethod
    def of(cls, draft: Draft, turn: Turn) -> "Proposal":
        """The id comes from the turn alone, so a turn has one proposal however its model rewords it."""
        artifact = draft.artifact()
        return cls(
            id=f"prop_{digest(turn.id)}",
            thread_id=turn.thread_id,
            turn_id=turn.id,
            title=draft.title,
            artifact=artifact,
            checksum=checksum(artifact),
        )
