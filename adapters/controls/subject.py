"""How the controls' agent is started."""

import sys
from functools import partial
from pathlib import Path

from adapters.plain_http.agent import PlainAgent
from adapters.processes.child import Command
from adapters.processes.ports import Port
from adapters.processes.subject import Launch, Subject
from domain.crash.controls import AgentFlaw


def control_subject(flaw: AgentFlaw) -> Subject:
    def command(launch: Launch) -> Command:
        launch.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        argv = [sys.executable, "-I", str(Path(__file__).with_name("agent.py")), flaw]
        return Command(argv, cwd=launch.state, env=launch.reference_env())

    return Subject(
        storage="a JSON file",
        recovers_alone=False,
        keeps_stream=False,
        command=command,
        is_healthy=Port.accepts,
        connect=partial(PlainAgent, "The control agent"),
    )
