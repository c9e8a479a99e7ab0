"""Starts, stops and restarts one trial's process."""

import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

from activities.crash.journal import Journal
from adapters.processes.child import Child
from adapters.processes.ports import Port
from adapters.processes.subject import Subject
from domain.agents import Agent, Endpoint
from domain.crash.facts import FaultLanded, ProcessHealthy, ProcessStarted
from domain.errors import UsageError
from domain.trial_tokens import trial_service_token, trial_token

SIGKILL_AFTER_S = 30


@dataclass(frozen=True)
class Site:
    """Where trials run."""

    states: Path
    logs: Path
    api_url: str
    secret: str

    def clear(self, trial_id: str) -> None:
        shutil.rmtree(self.states / trial_id, ignore_errors=True)


class Nemesis:
    def __init__(self, subject: Subject, site: Site, journal: Journal) -> None:
        self._subject = subject
        self._site = site
        self._journal = journal
        self._port = Port()
        self._child: Child | None = None
        self.life = 0
        token = trial_service_token(site.secret, journal.thread_id)
        self.agent: Agent = subject.connect(Endpoint(url=self._port.url, token=token))

    async def start(self) -> None:
        """Each life calls back with its own token, so a late call from a dead process is not taken for a recovery."""
        trial_id = self._journal.thread_id
        self.life += 1
        outlast = Endpoint(url=self._site.api_url, token=trial_token(self._site.secret, trial_id, self.life))
        command = self._subject.command(self._site.states / trial_id, self._port, self.agent.endpoint.token, outlast)
        await self._journal.note(ProcessStarted(life=self.life))
        self._child = Child("The agent", command, self._site.logs / f"{trial_id}.log")
        await self._child.until(lambda: self._subject.is_healthy(self._port))
        await self._journal.note(ProcessHealthy(life=self.life))

    async def stop(self, how: signal.Signals) -> None:
        """The fault counts only if it hit a live process, and nothing answers in its place."""
        child = self._child
        if child is None or not child.alive:
            raise UsageError("The agent's process had ended before the fault.")
        await child.stop(how, grace_s=SIGKILL_AFTER_S)
        if await self._port.accepts():
            raise UsageError("Something still answers on the agent's port after the kill.")
        detail = f"Process {child.pid} ended with status {await child.wait()}."
        await self._journal.note(FaultLanded(fault="kill" if how == signal.SIGKILL else "sigterm", detail=detail))

    async def aclose(self) -> None:
        if self._child:
            await self._child.stop()
        await self.agent.aclose()
        self._port.release()
        self._site.clear(self._journal.thread_id)
