"""`outlast runs`, `show`, `resume` and `cancel`."""

from deploy.settings import load_settings
from deploy.stack.lease import EVERY_PART
from domain.runs import Execution, Run
from domain.text import shorten
from outlast.exits import Exit
from outlast.session import open_session
from outlast.terminal import out, print_json, print_line, say, table
from outlast.views.runs import print_run, summary
from outlast.watching import watch

_STORE = ["postgres"]


async def list_runs(limit: int, as_json: bool) -> int:
    async with open_session(load_settings(), _STORE) as session:
        runs = await session.store.runs.newest(limit)
    if as_json:
        print_json({"runs": [summary(run) for run in runs]})
    elif not runs:
        print_line('There are no runs yet. Try: outlast compare "What is a lease?"')
    else:
        rows = [
            [
                run.id,
                f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
                run.kind,
                run.status,
                shorten(run.title, 60),
            ]
            for run in runs
        ]
        made = table(["Run", "Started", "Kind", "Status", "Title"], rows)
        for column in made.columns[:4]:
            column.no_wrap = True
        out.print(made)
    return Exit.PASSED


async def show(run_id: str, as_json: bool) -> int:
    async with open_session(load_settings(), _STORE) as session:
        print_run(await session.store.runs.get(run_id), as_json)
    return Exit.PASSED


async def resume(run_id: str | None, as_json: bool) -> int:
    async with open_session(load_settings(), _STORE) as session:
        runs = session.store.runs
        found = [await runs.get(run_id)] if run_id is not None else await runs.newest(1, unfinished=True)
        if not found:
            print_json({"run_id": None}) if as_json else print_line("No run is unfinished.")
            return Exit.PASSED
        if found[0].status == "unfinished":
            say("If Flue was stopped in mid-turn, it waits up to 45 s for its own lease before it goes on.")
        run, interrupted = await _finish(found[0], cancel=False)
        return print_run(run, as_json, interrupted=interrupted)


async def cancel(run_id: str, as_json: bool) -> int:
    async with open_session(load_settings(), _STORE) as session:
        run = await session.store.runs.get(run_id)
        if run.status == "unfinished":
            # Stored before the worker starts, or on a stopped stack it could finish the turns first.
            for thread in await session.store.threads.of_run(run.id):
                await session.store.turns.request_cancel_of_all(thread.id)
        run, _ = await _finish(run, cancel=True)
    said = "is cancelled" if run.status == "cancelled" else f"had already ended: {run.status}"
    print_json(summary(run)) if as_json else print_line(f"Run {run.id} {said}.")
    return Exit.PASSED


async def _finish(run: Run, *, cancel: bool) -> tuple[Run, bool]:
    if run.status != "unfinished":
        return run, False
    async with open_session(load_settings(), EVERY_PART) as session:
        temporal = await session.temporal()

        async def take_up() -> Execution:
            await temporal.revive(run.execution)
            if cancel:
                await temporal.cancel(run.execution)
            return run.execution

        return await watch(session, temporal, take_up())
