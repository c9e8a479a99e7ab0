"""Each step's name and types: all that a workflow knows of the activity behind it.

Every step is safe to repeat.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

from domain.base import Value
from domain.compare import CompareRequest, CompareStart
from domain.conversation import Outcome
from domain.crash.matrix import CrashEnd, CrashRun, Planned, TrialOrder
from domain.fallback import Classified, FailureClass, FallbackStart
from domain.jobs import JobStatus
from domain.review import Review
from domain.runs import RunEnding, RunStatus
from domain.sides import Side
from domain.tools import JobRef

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


class TurnToClassify(Value):
    turn: TurnRef
    on: tuple[FailureClass, ...]


class JobProgress(Value):
    status: JobStatus
    decided: bool


class JobComparison(Value):
    job_id: str
    run_id: str


class JobFailure(Value):
    job_id: str
    error: str


class Concluded(Value):
    run_id: str
    status: RunStatus


class Done(Value):
    pass


OPEN_COMPARE = Step("open_compare", CompareStart, Opened)
RUN_TURN = Step("run_turn", TurnRef, TurnEnded)
CANCEL_TURN = Step("cancel_turn", TurnRef, TurnEnded)
ABANDON_TURN = Step("abandon_turn", TurnRef, TurnEnded)
NORMALISE = Step("normalise", Opened, Measured)
REVIEW = Step("review", Measured, Review)
PERSIST = Step("persist", RunEnding, Done)

OPEN_FALLBACK = Step("open_fallback", FallbackStart, Opened)
CLASSIFY = Step("classify", TurnToClassify, Classified)
OPEN_SECOND = Step("open_second", FallbackStart, Opened)

SEARCH_QUESTION = Step("search_question", JobRef, JobProgress)
SEARCH_RELATED = Step("search_related", JobRef, JobProgress)
DRAFT_REPORT = Step("draft_report", JobRef, JobProgress)
READ_DECISION = Step("read_decision", JobRef, JobProgress)
RETURN_REPORT = Step("return_report", JobRef, JobProgress)
VALIDATE_DRAFT = Step("validate_draft", JobRef, JobProgress)
READ_COMPARE_REQUEST = Step("read_compare_request", JobRef, CompareRequest)
RETURN_COMPARISON = Step("return_comparison", JobComparison, JobProgress)
FAIL_JOB = Step("fail_job", JobFailure, JobProgress)

OPEN_CRASH = Step("open_crash", CrashRun, Planned)
RUN_TRIAL = Step("run_trial", TrialOrder, Done)
PLAN_SWEEP = Step("plan_sweep", CrashRun, Planned)
CONCLUDE_CRASH = Step("conclude_crash", CrashEnd, Concluded)
