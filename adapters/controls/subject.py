"""How the controls' agent is started."""

import sys
from functools import partial
from pathlib import Path

from adapters.plain_http.agent import PlainAgent
from adapters.processes.child import Command
from adapters.processes.ports import Port
from adapters.processes.subject import Subject, agent_env
from domain.agents import Endpoint
from domain.crash.controls import AgentFlaw


def control_subject(flaw: AgentFlaw) -> Subject:
    def command(state: Path, port: Port, token: str, outlast: Endpoint) -> Command:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        env = agent_env(port, token, outlast)
        return Command([sys.executable, "-I", str(Path(__file__).with_name("agent.py")), flaw], cwd=state, env=env)

    return Subject(
        storage="a JSON file",
        recovers_alone=False,
        keeps_stream=False,
        command=command,
        is_healthy=Port.accepts,
        connect=partial(PlainAgent, "The control agent"),
    )
