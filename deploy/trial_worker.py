"""The worker of a swap trial's own Temporal: the process that the trial kills."""

import asyncio
from collections.abc import Callable

from activities.swap.work import WorkSteps
from activities.turn_steps import TurnSteps
from adapters.postgres.store import open_store
from adapters.temporal.client import Temporal
from adapters.temporal.worker import temporal_worker
from deploy.settings import Settings
from deploy.stack.messages import Wiring
from deploy.turns import open_turns
from workflows.publish import Publish


async def work(settings: Settings, wiring: Wiring, on_ready: Callable[[], object], *, tuned: bool) -> None:
    async with open_store(wiring.database_url) as store, open_turns(store, settings, wiring) as (turns, _):
        steps = TurnSteps(store, turns).steps() | WorkSteps(store).steps()
        async with temporal_worker(await Temporal.connect(wiring.temporal_address), [Publish], steps, tuned=tuned):
            on_ready()
            await asyncio.Future()
