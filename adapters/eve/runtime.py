"""How Eve's app is built and started."""

from pathlib import Path

from adapters.provisioning.apps import Runtime
from domain.agents import Agent, Endpoint


def _connect(endpoint: Endpoint) -> Agent:
    from adapters.eve.agent import EveAgent  # The supervisor starts Eve, and should not wait for httpx.

    return EveAgent(endpoint)


EVE = Runtime(
    name="eve",
    source=Path(__file__).with_name("app"),
    shared_files={
        "instructions.md": "agent/instructions.md",
        "SKILL.md": "agent/skills/research-and-publish/SKILL.md",
        "researcher.md": "agent/subagents/researcher/instructions.md",
        "outlast.ts": "agent/lib/outlast.ts",
        "shared.json": "agent/lib/shared.json",
    },
    entry=".output/server/index.mjs",
    state_seeds=(".eve/sandbox-cache",),
    health_path="/eve/v1/health",
    preferred_port=3001,
    storage="local world (SQLite)",
    env={"EVE_TELEMETRY_DISABLED": "1"},
    connect=_connect,
)
