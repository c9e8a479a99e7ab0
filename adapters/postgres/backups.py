"""Outlast's schema to a file and back, with Postgres's own programs."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sqlalchemy import exists, or_, select, text

from adapters.postgres.database import Database
from adapters.postgres.tables import SCHEMA, effects, runs, threads, users
from adapters.processes.child import Command, run_to_end
from adapters.provisioning.tools import Tools
from domain.errors import UsageError


async def back_up(tools: Tools, url: str, file: Path, log: Path) -> None:
    """An earlier backup of that name stays until the new one is whole."""
    unfinished = file.with_name(f"{file.name}.unfinished")
    unfinished.touch(mode=0o600)
    try:
        await _run(tools, url, log, "pg_dump", "--format=custom", f"--schema={SCHEMA}", f"--file={unfinished}")
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)


async def restore(tools: Tools, database: Database, url: str, file: Path, log: Path) -> None:
    """Only into an empty store: what it replaced would be effects whose keys were then forgotten."""
    holds_data = or_(*(exists().select_from(table) for table in (runs, threads, users, effects)))
    if (await database.execute(select(holds_data))).scalar():
        raise UsageError("This database is in use. Restore into a new one: set another OUTLAST_HOME or DATABASE_URL.")
    await database.execute(text(f"DROP SCHEMA {SCHEMA} CASCADE"))
    await _run(tools, url, log, "pg_restore", "--single-transaction", "--no-owner", "--no-acl", str(file))


async def _run(tools: Tools, url: str, log: Path, program: str, *arguments: str) -> None:
    env = {**os.environ, **tools.bare_env()}
    # Anyone on the machine can read a command line.
    if password := urlsplit(url).password:
        url, env["PGPASSWORD"] = url.replace(f":{password}@", "@", 1), unquote(password)
    log.unlink(missing_ok=True)
    await run_to_end(program, Command([tools.program(program), f"--dbname={url}", *arguments], Path.cwd(), env), log)
