"""What Outlast needs to know of an agent in order to start it, kill it and start it again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from adapters.processes.child import START_TIMEOUT_S, Command
from adapters.processes.database import Database
from adapters.processes.ports import LOOPBACK, Port
from domain.agents import Agent, Endpoint
from domain.crash.facts import Deduplicator


@dataclass(frozen=True)
class Launch:
    """One start of an agent."""

    state: Path
    port: Port
    # What it is to ask of its callers.
    token: str
    # How it calls Outlast back.
    outlast: Endpoint
    upgraded: bool = False

    def env(self) -> dict[str, str]:
        return {"HOST": LOOPBACK, "PORT": str(self.port.number), "OUTLAST_SERVICE_TOKEN": self.token}

    def reference_env(self) -> dict[str, str]:
        """The reference agent also uses Outlast's tools."""
        return {**self.env(), "OUTLAST_URL": self.outlast.url, "OUTLAST_AGENT_TOKEN": self.outlast.token}


@dataclass(frozen=True)
class Subject:
    storage: str
    recovers_alone: bool
    keeps_stream: bool
    command: Callable[[Launch], Command]
    is_healthy: Callable[[Port], Awaitable[bool]]
    connect: Callable[[Endpoint], Agent]
    deduplicator: Deduplicator = "agent"
    # How long it is known to sit idle after a kill. Trials that will wait are started first; no verdict uses it.
    usual_wait_s: float = 0
    # Fills a state folder before each start. It may be slow, and must keep what is there.
    furnish: Callable[[Path], None] | None = None
    # From its state folder.
    database: Callable[[Path], Database] | None = None
    fixed_port: int | None = None
    start_timeout_s: float = START_TIMEOUT_S
    start_hint: str = ""
    # The user's own fault, given the id of the process that listens.
    fault: Callable[[Launch, int], Command] | None = None
