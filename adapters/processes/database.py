"""A database server that holds one agent's state, in a process of its own."""

from pathlib import Path
from typing import Protocol

from adapters.processes.child import Child, Command


class Database(Protocol):
    name: str

    async def prepare(self) -> None:
        """Makes its data folder, unless it is there."""

    def command(self) -> Command: ...

    async def is_ready(self, pid: int) -> bool: ...


async def start_database(database: Database, log: Path) -> Child:
    await database.prepare()
    child = Child(database.name, database.command(), log)
    try:
        await child.until(lambda: database.is_ready(child.pid))
    except BaseException:
        await child.stop()
        raise
    return child
