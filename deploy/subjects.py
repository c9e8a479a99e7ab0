"""Everything that a crash trial or a swap trial can be run on."""

import os
import secrets
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from adapters.controls.subject import control_subject
from adapters.processes.child import Command
from adapters.processes.ports import Port
from adapters.processes.rig import OrchestratorSubject, Program, Rig
from adapters.processes.subject import Launch, Subject
from adapters.provisioning.apps import Runtime
from adapters.provisioning.tools import Tools
from adapters.smithers.client import Smithers
from adapters.smithers.server import HEALTH_PATH, SmithersApp
from adapters.temporal.client import Temporal
from adapters.temporal.server import temporal_command
from deploy.runtimes import RUNTIMES
from deploy.settings import Settings
from deploy.stack.messages import Wiring
from deploy.stack.parts import WIRING_VARIABLE, is_ready_file_of, own_argv
from domain.agents import Endpoint
from domain.crash.controls import CONTROLS
from domain.orchestrators import Orchestrator


def agent_subjects(settings: Settings) -> dict[str, Callable[[], Subject]]:
    """Each is made when it is needed, as that reads its app's source."""
    tools = Tools(settings.outlast_cache)

    def subject(runtime: Runtime) -> Subject:
        return runtime.app(tools).subject()

    frameworks = {name: cache(partial(subject, runtime)) for name, runtime in RUNTIMES.items()}
    return {**frameworks, **{name: partial(control_subject, control.agent) for name, control in CONTROLS.items()}}


def orchestrator_subjects(settings: Settings, wiring: Wiring) -> dict[str, OrchestratorSubject]:
    temporal = partial(_temporal_rig, Tools(settings.outlast_cache), wiring)
    smithers = partial(_smithers_rig, SmithersApp(settings.outlast_cache))
    tuned = OrchestratorSubject("Temporal 1.31.0", True, partial(temporal, tuned=True))
    swept = OrchestratorSubject("Smithers 0.32.0", True, partial(smithers, resume_at_boot=True))
    return {
        "temporal": OrchestratorSubject(
            tuned.storage, True, partial(temporal, tuned=False), stock_timeouts=True, usual_wait_s=10
        ),
        "temporal+tuned": tuned,
        "smithers": OrchestratorSubject(swept.storage, False, partial(smithers, resume_at_boot=False), usual_wait_s=30),
        "smithers+sweep": swept,
        "control-temporal": tuned,
        "control-smithers": swept,
    }


def _temporal_rig(tools: Tools, wiring: Wiring, state: Path, _outlast: Endpoint, *, tuned: bool) -> Rig:
    port, ui_port = Port(), Port()
    env = {WIRING_VARIABLE: wiring.model_copy(update={"temporal_address": port.address}).model_dump_json()}
    worker = Command(own_argv("tuned-worker" if tuned else "stock-worker"), cwd=state, env={**os.environ, **env})
    programs = {
        "server": Program(temporal_command(tools, state, port, ui_port, tuned=tuned), lambda _: ui_port.accepts()),
        "worker": Program(worker, partial(is_ready_file_of, state / "ready")),
    }
    return Rig(programs, (port, ui_port), lambda: Temporal.connect(port.address, tuned=tuned))


def _smithers_rig(app: SmithersApp, state: Path, outlast: Endpoint, *, resume_at_boot: bool) -> Rig:
    port, token = Port(), secrets.token_urlsafe(32)

    async def connect() -> Orchestrator:
        return Smithers(Endpoint(url=port.url, token=token), outlast)

    command = app.command(Launch(state, port, token, outlast), resume_at_boot=resume_at_boot)
    return Rig({"gateway": Program(command, lambda _: port.serves(HEALTH_PATH))}, (port,), connect)
