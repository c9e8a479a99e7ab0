"""Everything that a crash trial can be run on."""

from adapters.controls.subject import control_subject
from adapters.processes.subject import Subject
from adapters.provisioning.apps import App
from adapters.provisioning.tools import Tools
from deploy.runtimes import RUNTIMES
from deploy.settings import Settings
from domain.crash.controls import CONTROLS


def subjects(settings: Settings) -> dict[str, Subject]:
    tools = Tools(settings.outlast_cache)
    frameworks = {name: App(runtime, tools).subject() for name, runtime in RUNTIMES.items()}
    return frameworks | {name: control_subject(control.agent) for name, control in CONTROLS.items()}
