"""Users' own agents, and the protocols that they may speak."""

import os
from pathlib import Path

from adapters.projects.project import Project
from adapters.projects.protocol import Protocol
from deploy.runtimes import RUNTIMES
from domain.agents import Agent, Endpoint
from domain.config import AgentConfig


def _plain(name: str, endpoint: Endpoint, config: AgentConfig) -> Agent:
    from adapters.plain_http.agent import ChatAgent, PlainAgent  # A command need not wait for httpx.

    return (ChatAgent if config.protocol == "openai" else PlainAgent)(name, endpoint, config)


# A variant, or another host for a framework, speaks its framework's protocol.
PROTOCOLS = {
    **{name: runtime.protocol for name, runtime in RUNTIMES.items() if name.isalpha()},
    "http": Protocol(_plain),
    "openai": Protocol(_plain),
}


def project(home: Path, name: str, config: AgentConfig) -> Project:
    return Project(name, config, PROTOCOLS[config.protocol], home / "projects", os.environ)
