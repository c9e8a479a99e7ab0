"""What the swap harness needs to know of an orchestrator in order to start it, kill it and start it again."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from adapters.processes.child import Command
from adapters.processes.ports import Port
from domain.agents import Endpoint
from domain.orchestrators import Orchestrator


@dataclass(frozen=True)
class Program:
    command: Command
    # Takes the process's id.
    is_healthy: Callable[[int], Awaitable[bool]]


@dataclass(frozen=True)
class Rig:
    """One trial's own orchestrator. The last of its programs is the one that runs the steps."""

    programs: Mapping[str, Program]
    ports: tuple[Port, ...]
    connect: Callable[[], Awaitable[Orchestrator]]


@dataclass(frozen=True)
class OrchestratorSubject:
    storage: str
    recovers_alone: bool
    # From its state folder, and how it calls Outlast back.
    rig: Callable[[Path, Endpoint], Rig]
    stock_timeouts: bool = False
    usual_wait_s: float = 0
