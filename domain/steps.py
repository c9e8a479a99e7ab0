"""Each step's name and types: all that a workflow knows of the activity behind it.

Every step is safe to repeat.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

from domain.base import Value
from domain.compare import CompareStart
from domain.conversation import Outcome
from domain.review import Review
from domain.runs import RunEnding
from domain.sides import Side

In = TypeVar("In", bound=Value)
Out = TypeVar("Out", bound=Value)


@dataclass(frozen=True)
class Step(Generic[In, Out]):
    name: str
    input: type[In]
    output: type[Out]


class TurnRef(Value):
    agent: str
    thread_id: str
    turn_id: str


class TurnEnded(Value):
    outcome: Outcome


class Opened(Value):
    run_id: str
    turns: tuple[TurnRef, ...]


class Measured(Value):
    run_id: str
    sides: tuple[Side, ...]


class Done(Value):
    pass


OPEN_COMPARE = Step("open_compare", CompareStart, Opened)
RUN_TURN = Step("run_turn", TurnRef, TurnEnded)
CANCEL_TURN = Step("cancel_turn", TurnRef, TurnEnded)
ABANDON_TURN = Step("abandon_turn", TurnRef, TurnEnded)
NORMALISE = Step("normalise", Opened, Measured)
REVIEW = Step("review", Measured, Review)
PERSIST = Step("persist", RunEnding, Done)
