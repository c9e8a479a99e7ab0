"""One copy of an agent, with a port and a state folder that last from one start of it to the next."""

import asyncio
import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from adapters.processes.child import Child, run_to_end
from adapters.processes.database import start_database
from adapters.processes.ports import Port
from adapters.processes.subject import Launch, Subject
from domain.agents import Agent, Endpoint
from domain.errors import UsageError
from domain.trial_tokens import trial_service_token, trial_token

SIGKILL_AFTER_S = 30
_FAULT_TIMEOUT_S = 300


@dataclass(frozen=True)
class Site:
    """Where instances run."""

    states: Path
    logs: Path
    api_url: str
    secret: str

    async def clear(self, instance_id: str) -> None:
        await asyncio.to_thread(shutil.rmtree, self.states / instance_id, ignore_errors=True)


class Instance:
    def __init__(self, instance_id: str, subject: Subject, site: Site) -> None:
        self.id = instance_id
        self._subject = subject
        self._site = site
        self._log = site.logs / f"{instance_id}.log"
        self._port = Port(subject.fixed_port)
        if subject.fixed_port not in (None, self._port.number):
            self._port.release()
            raise UsageError(
                f"Port {subject.fixed_port} is in use, perhaps by the real agent, and Outlast must reach only its "
                "own copy. Stop what listens there, or put {port} in `url` and listen on $PORT."
            )
        self.child: Child | None = None
        self.database: Child | None = None
        self.life = 0
        self._token = trial_service_token(site.secret, instance_id)
        self.agent: Agent = subject.connect(Endpoint(url=self._port.url, token=self._token))

    @property
    def url(self) -> str:
        return self._port.url

    @property
    def alive(self) -> bool:
        return self.child is not None and self.child.alive

    async def answers(self) -> bool:
        return self.alive and await self._port.accepts()

    async def start(self, *, upgraded: bool = False) -> None:
        """Each life calls back with its own token, so a late call from a dead process is not taken for a recovery."""
        subject, site = self._subject, self._site
        self.life += 1
        outlast = Endpoint(url=site.api_url, token=trial_token(site.secret, self.id, self.life))
        self._launch = Launch(site.states / self.id, self._port, self._token, outlast, upgraded)
        if subject.furnish:
            await asyncio.to_thread(subject.furnish, self._launch.state)
        await self.start_database()
        self.child = Child("The agent", subject.command(self._launch), self._log)
        try:
            await self.child.until(lambda: subject.is_healthy(self._port), subject.start_timeout_s, subject.start_hint)
        except UsageError:
            await self.child.stop()
            raise

    async def start_database(self) -> None:
        """If it has one. A database that is running stays so when its agent is killed."""
        if self._subject.database and not (self.database and self.database.alive):
            database = self._subject.database(self._site.states / self.id)
            self.database = await start_database(database, self._site.logs / f"{self.id}.{database.name}.log")

    async def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        """Returns once nothing answers in its place."""
        if self.child:
            await self.child.stop(how, grace_s=SIGKILL_AFTER_S)
            if await self._port.accepts():
                raise UsageError(
                    "Something still answers on the agent's port after the kill. `start` must run the agent "
                    "itself, and not hand it to a service such as Docker or systemd."
                )

    async def run_own_fault(self) -> None:
        assert self._subject.fault
        command = self._subject.fault(self._launch, self._listener())
        try:
            await asyncio.wait_for(run_to_end("The `fault` command", command, self._log), _FAULT_TIMEOUT_S)
        except TimeoutError:
            raise UsageError(f"The `fault` command did not end in {_FAULT_TIMEOUT_S} s.") from None

    def log_end(self) -> str:
        return self.child.log_end() if self.child else ""

    async def aclose(self) -> None:
        """Its state stays."""
        for child in filter(None, (self.child, self.database)):
            await child.stop()
        await self.agent.aclose()
        self._port.release()

    def _listener(self) -> int:
        assert self.child
        for process in reversed(psutil.Process(self.child.pid).children(recursive=True)):
            with suppress(psutil.Error):
                if any(used.laddr and used.laddr.port == self._port.number for used in process.net_connections()):
                    return process.pid
        raise UsageError("No process of the agent's listens on its port.")
