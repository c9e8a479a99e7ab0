"""One child process, with its output in a log file."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from domain.errors import UsageError

_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None)
_MAX_LOG_BYTES = 20_000_000
_START_TIMEOUT_S = 120


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str]
    inherit_fds: Sequence[int] = field(default=())


class Child:
    """Start it on the main thread: Linux ties the child's life to the thread that started it."""

    def __init__(self, name: str, command: Command, log: Path) -> None:
        self.name = name
        self.log = log
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command.argv,
                cwd=command.cwd,
                env=command.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=command.inherit_fds,
                # A group of its own can be killed whole, and does not get the terminal's Ctrl-C.
                start_new_session=True,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )
        self.pid = self._process.pid
        self._exited = asyncio.Event()
        threading.Thread(target=self._reap, args=[asyncio.get_running_loop()], daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._exited.is_set()

    async def wait(self) -> int:
        await self._exited.wait()
        return self._process.returncode

    async def until(self, ready: Callable[[], Awaitable[bool]]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_TIMEOUT_S):
                while self.alive:
                    if await ready():
                        return
                    await asyncio.sleep(0.025)
        raise self.failure("did not start")

    async def stop(self, how: signal.Signals = signal.SIGKILL, grace_s: float = 5) -> None:
        """Returns once the process is dead."""
        self._process.send_signal(how)
        try:
            await asyncio.wait_for(self.wait(), grace_s)
        except TimeoutError:
            self._process.kill()
            await self.wait()

    def failure(self, what: str) -> UsageError:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 2000))
            ending = "\n".join(log.read().decode(errors="replace").splitlines()[-15:])
        return UsageError(f"{self.name} {what}. Its log, {self.log}, ends:\n{ending}")

    def _reap(self, loop: asyncio.AbstractEventLoop) -> None:
        self._process.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        with suppress(RuntimeError):  # The loop may have closed first.
            loop.call_soon_threadsafe(self._exited.set)


async def run_to_end(name: str, command: Command, log: Path) -> None:
    child = Child(name, command, log)
    try:
        if await child.wait() != 0:
            raise child.failure("failed")
    finally:
        await child.stop()


def _die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
