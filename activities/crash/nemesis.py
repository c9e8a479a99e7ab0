"""Starts, stops and restarts one trial's process, and records that it did."""

import asyncio
import signal
from contextlib import suppress

from activities.crash.journal import Journal
from adapters.processes.instance import Instance
from domain.crash.facts import FaultLanded, ProcessHealthy, ProcessStarted, RestartFailed
from domain.errors import UsageError

# How long a process is given to die of what the user's own fault command did to it.
_DYING_S = 0.5


class CannotGoOn(Exception):
    """The subject did not do its part. The history says how."""


class Nemesis:
    def __init__(self, instance: Instance, journal: Journal, *, upgrades: bool = False) -> None:
        self.instance = instance
        self.agent = instance.agent
        self._journal = journal
        self._upgrades = upgrades
        self._database_life = 1

    async def start(self) -> None:
        """A first start that fails is the set-up's fault. A later one is the agent's."""
        life = self.instance.life + 1
        await self._journal.note(ProcessStarted(life=life))
        try:
            await self.instance.start(upgraded=self._upgrades and life > 1)
        except UsageError as error:
            if life == 1:
                raise
            await self._journal.note(RestartFailed(reason=str(error).partition(". ")[0].replace("The", "the", 1) + "."))
            raise CannotGoOn from error
        await self._journal.note(ProcessHealthy(life=life))

    async def stop(self, how: signal.Signals) -> None:
        """The fault counts only if it hit a live process, and nothing answers in its place."""
        child = self.instance.child
        if child is None or not child.alive:
            raise UsageError("The agent's process had ended before the fault.")
        await self.instance.stop(how)
        detail = f"Process {child.pid} ended with status {await child.wait()}."
        await self._journal.note(FaultLanded(fault="kill" if how == signal.SIGKILL else "sigterm", detail=detail))

    async def kill_and_restart_database(self) -> None:
        """The agent is left running."""
        child = self.instance.database
        if child is None or not child.alive:
            raise UsageError("The database's process had ended before the fault.")
        await child.stop(signal.SIGKILL)
        detail = f"Process {child.pid} ended with status {await child.wait()}."
        await self._journal.note(FaultLanded(fault="kill-database", detail=detail))
        self._database_life += 1
        await self._journal.note(ProcessStarted(process="database", life=self._database_life))
        await self.instance.start_database()
        await self._journal.note(ProcessHealthy(process="database", life=self._database_life))

    async def run_own_fault(self) -> bool:
        """Returns whether it left the agent down."""
        await self.instance.run_own_fault()
        with suppress(TimeoutError):
            assert self.instance.child
            await asyncio.wait_for(self.instance.child.wait(), _DYING_S)
        if is_down := not await self.instance.answers():
            await self.instance.stop()
        detail = f"The command left the agent {'down' if is_down else 'running'}."
        await self._journal.note(FaultLanded(fault="custom", detail=detail))
        return is_down
