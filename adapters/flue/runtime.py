"""How Flue's app is built and started."""

from pathlib import Path

from adapters.provisioning.apps import Runtime
from domain.agents import Agent, Endpoint


def _connect(endpoint: Endpoint) -> Agent:
    from adapters.flue.agent import FlueAgent  # The supervisor starts Flue, and should not wait for httpx.

    return FlueAgent(endpoint)


FLUE = Runtime(
    name="flue",
    source=Path(__file__).with_name("app"),
    shared_files={
        "instructions.md": "src/agents/publisher.md",
        "SKILL.md": "src/skills/research-and-publish/SKILL.md",
        "researcher.md": "src/agents/researcher.md",
        "outlast.ts": "src/lib/outlast.ts",
        "shared.json": "src/lib/shared.json",
    },
    entry="serve.mjs",
    state_seeds=(),
    health_path="/health",
    preferred_port=3002,
    storage="SQLite",
    env={},
    connect=_connect,
    usual_wait_s=30,
)
