"""Starts, reads and stops child jobs. The store is changed first, and the orchestrator is told after."""

import logging

from adapters.postgres.store import Store
from domain.conversation import Thread, Turn
from domain.errors import Unavailable
from domain.history import JobChanged, kinds
from domain.jobs import Job, JobOrchestrator, JobRequest

log = logging.getLogger(__name__)


class JobControl:
    def __init__(self, store: Store, orchestrator: JobOrchestrator) -> None:
        self._store = store
        self._orchestrator = orchestrator

    async def start(self, request: JobRequest, thread: Thread, turn: Turn) -> Job:
        if request.draft_id:
            await self._store.publications.draft(thread.id, request.draft_id)
        job = await self._store.jobs.create(Job.of(request, thread, turn, self._orchestrator.name), turn)
        return await self.tell(job)

    async def cancel(self, job_id: str) -> Job:
        return await self.tell(await self._store.jobs.cancel(job_id))

    async def wait(self, job: Job, timeout_s: float) -> Job:
        """The job once it is no longer running, or as it is when the time is up."""
        return await self._store.feed.wait_for(
            job.thread_id,
            kinds(JobChanged),
            lambda: self._store.jobs.get(job.id),
            lambda latest: latest.status != "running",
            timeout_s,
        )

    async def tell(self, job: Job) -> Job:
        """Bring the orchestrator up to date. If it is down, `tell_all` does so later."""
        try:
            await self._orchestrator.start(job)
            if job.status == "cancelled":
                await self._orchestrator.cancel(job)
            elif job.decision:
                await self._orchestrator.wake(job)
            await self._store.jobs.mark_told(job)
        except Unavailable as error:
            log.warning("Job %s must wait: %s", job.id, error)
        return job

    async def tell_all(self) -> None:
        for job in await self._store.jobs.untold():
            await self.tell(job)
