"""A framework's Node app: installed from its lockfile, given the files that all apps share, and built."""

import json
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import fixtures
from adapters.processes.child import Command, run_to_end
from adapters.processes.ports import Port
from adapters.processes.subject import Subject, agent_env
from adapters.provisioning.once import fill_once, is_complete
from adapters.provisioning.tools import Tools
from domain.agents import Agent, Endpoint
from domain.base import digest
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
    env: Mapping[str, str]
    connect: Callable[[Endpoint], Agent]
    usual_wait_s: float = 0


class App:
    def __init__(self, runtime: Runtime, tools: Tools) -> None:
        self.runtime = runtime
        self._tools = tools
        self._files = _read_folder(runtime.source)
        shared = _shared_files()
        self._files.update({place: shared[name] for name, place in runtime.shared_files.items()})
        # Packages are kept apart from builds, so that an edit to the agent costs no new install.
        self._packages = tools.cache / f"{runtime.name}-{digest(self._files['package-lock.json'])}"
        self.build = self._packages / f"build-{digest(json.dumps(self._files, sort_keys=True))}"

    @property
    def installed(self) -> bool:
        return is_complete(self.build)

    def progress(self) -> float:
        return (is_complete(self._packages) + self.installed) / 2

    async def install(self) -> None:
        await fill_once(self._packages, self._install_packages)
        await fill_once(self.build, self._build)

    def command(self, state: Path, port: Port, token: str, outlast: Endpoint) -> Command:
        """Runs the built server itself, with no launcher between that a kill would stop short at."""
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        for seed in self.runtime.state_seeds:
            shutil.copytree(self.build / seed, state / seed, dirs_exist_ok=True)
        env = {
            **self._tools.bare_env(),
            **self.runtime.env,
            "HOME": str(state),
            **agent_env(port, token, outlast),
            "NODE_ENV": "production",
        }
        return Command([self._tools.program("node"), self.build / self.runtime.entry], cwd=state, env=env)

    def subject(self) -> Subject:
        return Subject(
            storage=self.runtime.storage,
            recovers_alone=True,
            keeps_stream=True,
            command=self.command,
            is_healthy=lambda port: port.serves(self.runtime.health_path),
            connect=self.runtime.connect,
            usual_wait_s=self.runtime.usual_wait_s,
        )

    async def _install_packages(self, lock: int) -> None:
        for name in ("package.json", "package-lock.json"):
            shutil.copyfile(self.runtime.source / name, self._packages / name)
        await self._npm(self._packages, lock, "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund")

    async def _build(self, lock: int) -> None:
        for name, text in self._files.items():
            (self.build / name).parent.mkdir(parents=True, exist_ok=True)
            (self.build / name).write_text(text, encoding="utf-8")
        (self.build / "node_modules").symlink_to(self._packages / "node_modules")
        await self._npm(self.build, lock, "run", "build")

    async def _npm(self, folder: Path, lock: int, *arguments: str) -> None:
        # The user's own variables are kept here, for their proxy and registry settings.
        env = {
            **os.environ,
            **self._tools.bare_env(),
            **self.runtime.env,
            "npm_config_update_notifier": "false",
        }
        command = Command([self._tools.program("npm"), *arguments], cwd=folder, env=env, inherit_fds=[lock])
        log = self._tools.cache / "logs" / f"{self.runtime.name}.log"
        await run_to_end(f"`npm {arguments[0]}` for {self.runtime.name}", command, log)


def _shared_files() -> dict[str, str]:
    files = _read_folder(Path(fixtures.__file__).with_name("agent"))
    researcher = {"description": files["researcher-description.md"].strip()}
    files["shared.json"] = json.dumps({"tools": manifest(), "researcher": researcher})
    files["outlast.ts"] = Path(__file__).with_name("outlast.ts").read_text(encoding="utf-8")
    return files


def _read_folder(folder: Path) -> dict[str, str]:
    files = {}
    for parent, folders, names in os.walk(folder):
        # What a developer's editor or own build left here is not part of the app.
        folders[:] = [name for name in folders if name not in ("node_modules", "dist") and name[0] != "."]
        for path in (Path(parent, name) for name in names if name[0] != "."):
            files[path.relative_to(folder).as_posix()] = path.read_text(encoding="utf-8")
    return files
