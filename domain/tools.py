"""The reference agent's tools: the one source of their names, descriptions and schemas.

No tool takes a URL, a path, a destination or an identity. Who is calling comes from the caller's credential.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field

from domain.base import Request, Value
from domain.corpus import Passage
from domain.publication import Draft, ProposalStatus
from domain.text import MAX_PROMPT_CHARS, Id

# Opens the message of an error that calling again cannot cure.
REFUSED = "Refused:"

In = TypeVar("In", bound=Request)
Out = TypeVar("Out", bound=Value)


@dataclass(frozen=True)
class Tool(Generic[In, Out]):
    name: str
    description: str
    input: type[In]
    output: type[Out]
    for_subagent: bool = False


class Plan(Request):
    steps: list[Annotated[str, Field(min_length=1, max_length=500)]] = Field(min_length=1, max_length=10)


class PlanRecorded(Value):
    steps_recorded: int


class Search(Request):
    query: str = Field(min_length=1, max_length=MAX_PROMPT_CHARS, description="A question, in plain words.")


class Found(Value):
    passages: list[Passage]


class DraftRef(Request):
    draft_id: Id


class ProposalState(Value):
    proposal_id: str
    status: ProposalStatus
    title: str
    checksum: str


RECORD_PLAN = Tool("record_plan", "Record a short plan before you start the research.", Plan, PlanRecorded)
SEARCH = Tool(
    "search_fixture_corpus",
    "Search the corpus. Returns the best passages first, and none if the corpus does not cover the question.",
    Search,
    Found,
    for_subagent=True,
)
RECORD_DRAFT = Tool("record_draft", "Store a structured draft. Returns its id.", Draft, DraftRef)
PROPOSE = Tool(
    "create_publication_proposal",
    "Ask a person to approve a draft for publication. A second call in one turn returns the first proposal.",
    DraftRef,
    ProposalState,
)

TOOLS: tuple[Tool[Any, Any], ...] = (RECORD_PLAN, SEARCH, RECORD_DRAFT, PROPOSE)


def manifest() -> list[dict[str, Any]]:
    """What each framework's app is built with."""
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "schema": tool.input.model_json_schema(),
            "forSubagent": tool.for_subagent,
        }
        for tool in TOOLS
    ]
