"""A framework's app, with the files that all the apps share."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import fixtures
from adapters.processes.child import Command
from adapters.processes.subject import Launch, Subject
from adapters.projects.protocol import Protocol
from adapters.provisioning.bundle import Bundle, read_folder
from adapters.provisioning.tools import Tools
from domain.agents import Agent, Endpoint
from domain.tools import manifest


@dataclass(frozen=True)
class Runtime:
    """All that Outlast needs to know to build, start and talk to one framework."""

    name: str
    source: Path
    # Where each shared file belongs in the framework's own layout.
    shared_files: Mapping[str, str]
    entry: str
    # Folders of the build that the server looks for under its working directory.
    state_seeds: tuple[str, ...]
    health_path: str
    preferred_port: int
    storage: str
    connect: Callable[[Endpoint], Agent]
    # For a user's own agent on this framework.
    protocol: Protocol


class App(Bundle):
    def __init__(self, runtime: Runtime, tools: Tools) -> None:
        self.runtime = runtime
        shared = _shared_files()
        added = {place: shared[name] for name, place in runtime.shared_files.items()}
        super().__init__(
            runtime.name,
            runtime.source,
            tools,
            build=("npm", "run", "build"),
            added_files=added,
            env=runtime.protocol.env,
        )

    def command(self, launch: Launch) -> Command:
        """Runs the built server itself, with no launcher between that a kill would stop short at."""
        state = launch.state
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        for seed in self.runtime.state_seeds:
            shutil.copytree(self.build / seed, state / seed, dirs_exist_ok=True)
        env = {
            **self.tools.bare_env(),
            **self.runtime.protocol.env,
            "HOME": str(state),
            **launch.reference_env(),
            "NODE_ENV": "production",
        }
        return Command([self.tools.program("node"), self.build / self.runtime.entry], cwd=state, env=env)

    def subject(self) -> Subject:
        return Subject(
            storage=self.runtime.storage,
            recovers_alone=True,
            keeps_stream=True,
            command=self.command,
            is_healthy=lambda port: port.serves(self.runtime.health_path),
            connect=self.runtime.connect,
            usual_wait_s=self.runtime.protocol.usual_wait_s,
        )


def _shared_files() -> dict[str, str]:
    files = read_folder(Path(fixtures.__file__).with_name("agent"))
    researcher = {"description": files["researcher-description.md"].strip()}
    files["shared.json"] = json.dumps({"tools": manifest(), "researcher": researcher})
    files["outlast.ts"] = Path(__file__).with_name("outlast.ts").read_text(encoding="utf-8")
    return files
