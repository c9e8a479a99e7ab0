"""Starts a run or re-attaches to one, and stays with it until it has ended."""

import asyncio
import itertools
import secrets
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from rich.live import Live

from adapters.corpus.folder import read_corpus
from deploy.settings import BUILT_IN_CORPUS
from domain.base import Value
from domain.conversation import Thread
from domain.corpus import Document
from domain.crash.facts import FaultLanded, TrialEnded
from domain.history import Fact, ToolCalled, TurnSent, TurnSettled, kinds
from domain.orchestrators import Orchestrator
from domain.runs import Execution, Run
from outlast.session import Session
from outlast.terminal import err, plain, say


def chosen_corpus(folder: Path | None) -> list[Document]:
    return read_corpus(folder or BUILT_IN_CORPUS)


async def save_conditions(session: Session, corpus: Sequence[Document]) -> str:
    """This command's settings go with the run, so a stack that was started with others obeys them too."""
    corpus_id = await session.store.corpora.save(corpus)
    return await session.store.runs.save_conditions(session.settings.conditions(corpus_id))


async def start(session: Session, workflow: str, request: Value, title: str, on: str = "temporal") -> tuple[Run, bool]:
    async with session.orchestrator(on) as orchestrator:
        key = f"{workflow.lower()}-{secrets.token_hex(8)}"
        return await watch(session, orchestrator, orchestrator.start(workflow, request, key, title))


async def watch(session: Session, orchestrator: Orchestrator, starting: Awaitable[Execution]) -> tuple[Run, bool]:
    """Returns the ended run, and whether Ctrl-C cancelled it."""
    started = asyncio.ensure_future(starting)

    async def ended() -> Run:
        execution = await asyncio.shield(started)
        hint = f"`outlast resume {execution.run_id}` finishes the run."
        await session.while_up(orchestrator.wait(execution), hint)
        return await session.store.runs.get(execution.run_id)

    try:
        execution = await asyncio.shield(started)
        _announce(session, execution)
        async with _progress(session, execution.run_id):
            return await ended(), False
    except asyncio.CancelledError:
        say("Cancelling the run. Press Ctrl-C again to leave without waiting for that.")
        await orchestrator.cancel(await started)
        run = await ended()
        return run, run.status == "cancelled"


def _announce(session: Session, execution: Execution) -> None:
    say(f"Run {execution.run_id}")
    if execution.orchestrator == "smithers":
        say(f"In Smithers: run {execution.workflow_id}")
    elif ui := session.wiring.temporal_ui_url:
        link = f"{ui}/namespaces/default/workflows/{quote(execution.workflow_id, safe='')}"
        say(f"In the Temporal UI, while `outlast up` runs: {link}")
    else:
        say(f"In the Temporal UI: workflow {execution.workflow_id}")


@asynccontextmanager
async def _progress(session: Session, run_id: str) -> AsyncIterator[None]:
    """On a terminal, a line for each thread that changes in place; elsewhere, a line for each change."""
    latest: dict[str, str] = {}
    ended = itertools.count(1)

    async def follow(thread: Thread) -> None:
        shown = kinds(FaultLanded, TrialEnded) if thread.kind == "trial" else kinds(TurnSent, ToolCalled, TurnSettled)
        async with aclosing(session.store.feed.follow(thread.id, kinds=shown)) as pages:
            async for page in pages:
                for entry in page:
                    latest[thread.id] = f"  {thread.id.removeprefix(run_id + '-')}: {_describe(entry.fact)}"
                    if not err.is_terminal:
                        say(latest[thread.id])
                    if isinstance(entry.fact, TrialEnded):
                        del latest[thread.id]
                        latest[run_id] = f"  Trials ended: {next(ended)}"
                    live.update(plain("\n".join(latest.values()), "dim"), refresh=True)
                    if isinstance(entry.fact, TrialEnded):
                        return

    async def follow_all() -> None:
        followed: set[str] = set()
        async with asyncio.TaskGroup() as group:
            while True:
                for thread in await session.store.threads.of_run(run_id, besides=followed):
                    followed.add(thread.id)
                    group.create_task(follow(thread))
                await asyncio.sleep(0.2)

    with Live(console=err, transient=True, auto_refresh=False) as live:
        following = asyncio.create_task(follow_all())
        try:
            yield
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)


def _describe(fact: Fact) -> str:
    if isinstance(fact, ToolCalled):
        return f"{fact.name} (subagent)" if fact.subagent else fact.name
    if isinstance(fact, FaultLanded):
        return f"{fact.fault} landed"
    if isinstance(fact, TrialEnded):
        return "superseded" if fact.superseded else "ended"
    return fact.settlement.outcome if isinstance(fact, TurnSettled) else "sent"
