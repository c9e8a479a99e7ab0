"""An exported run: JSON Lines, with a head and then one line for each thread."""

from typing import Literal

from domain.base import Value
from domain.conversation import Thread
from domain.history import Entry
from domain.runs import Run
from domain.suite.plan import CaseResult, SuitePlan


class ExportHead(Value):
    outlast_export: Literal[1]
    run: Run
    # So that a file that was cut short cannot pass by leaving out a failure.
    threads: int
    plan: SuitePlan | None = None
    results: list[CaseResult] = []


class ExportedThread(Value):
    thread: Thread
    entries: list[Entry]
