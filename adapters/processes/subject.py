"""What the crash harness needs to know of an agent in order to start it, kill it and start it again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from adapters.processes.child import Command
from adapters.processes.ports import LOOPBACK, Port
from domain.agents import Agent, Endpoint


@dataclass(frozen=True)
class Subject:
    storage: str
    recovers_alone: bool
    keeps_stream: bool
    # From its state folder, its port, the token that it is to ask of callers, and how it calls Outlast back.
    command: Callable[[Path, Port, str, Endpoint], Command]
    is_healthy: Callable[[Port], Awaitable[bool]]
    connect: Callable[[Endpoint], Agent]
    # How long it is known to sit idle after a kill. Trials that will wait are started first; no verdict uses it.
    usual_wait_s: float = 0


def agent_env(port: Port, token: str, outlast: Endpoint) -> dict[str, str]:
    return {
        "HOST": LOOPBACK,
        "PORT": str(port.number),
        "OUTLAST_SERVICE_TOKEN": token,
        "OUTLAST_URL": outlast.url,
        "OUTLAST_AGENT_TOKEN": outlast.token,
    }
