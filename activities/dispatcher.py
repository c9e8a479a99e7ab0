"""Runs direct conversations, one turn of a thread at a time, with no orchestrator.

The queue is in the store, so a dispatcher that starts anywhere picks up where another stopped.
"""

import asyncio
import logging

from activities.turns import Turns
from adapters.postgres.store import Store
from domain.conditions import Conditions
from domain.conversation import Thread

log = logging.getLogger(__name__)

_PAUSE_AFTER_ERROR_S = 1


class Dispatcher:
    def __init__(self, store: Store, turns: Turns, stack_conditions: Conditions) -> None:
        self._store = store
        self._turns = turns
        self._stack_conditions = stack_conditions
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()

    def wake(self, thread_id: str) -> None:
        """Call it after a turn was queued."""
        self._woken.add(thread_id)
        if thread_id not in self._draining:
            self._draining[thread_id] = asyncio.create_task(self._drain(thread_id))

    async def wake_all(self) -> None:
        for thread_id in await self._store.turns.busy_conversations():
            self.wake(thread_id)

    async def aclose(self) -> None:
        """Detaches from every turn, and stops none."""
        tasks = list(self._draining.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _drain(self, thread_id: str) -> None:
        while thread_id in self._woken:
            self._woken.discard(thread_id)
            try:
                while waiting := await self._store.turns.unsettled(thread_id, limit=1):
                    await self._turns.run(waiting[0].id, await self._thread(thread_id))
            except Exception:
                log.exception("Lost hold of thread %s, and will attach again", thread_id)
                self._woken.add(thread_id)
                await asyncio.sleep(_PAUSE_AFTER_ERROR_S)
        del self._draining[thread_id]

    async def _thread(self, thread_id: str) -> Thread:
        thread = await self._store.threads.get(thread_id)
        if thread.follows_stack and thread.conditions != self._stack_conditions:
            await self._store.threads.set_conditions(thread_id, self._stack_conditions)
            return await self._store.threads.get(thread_id)
        return thread
