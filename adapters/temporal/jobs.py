"""Child jobs on Temporal."""

from collections.abc import Awaitable
from contextlib import suppress
from datetime import timedelta

from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from adapters.temporal.client import TASK_TIMEOUT, Temporal, translating
from domain.errors import NotFound
from domain.jobs import Job
from domain.runs import TASK_QUEUE
from domain.tools import JobRef

_WORKFLOWS = {
    "research-report": "ResearchReport",
    "validate-artifact": "ValidateArtifact",
    "compare-backends": "CompareBackends",
}
_RPC_TIMEOUT = timedelta(seconds=5)


class TemporalJobs:
    name = "temporal"

    def __init__(self, temporal: Temporal) -> None:
        self._client = temporal.client

    async def start(self, job: Job) -> None:
        with translating(), suppress(WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                _WORKFLOWS[job.request.name],
                JobRef(job_id=job.id),
                id=job.id,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_queue=TASK_QUEUE,
                task_timeout=TASK_TIMEOUT,
                static_summary=job.request.name,
                rpc_timeout=_RPC_TIMEOUT,
            )

    async def wake(self, job: Job) -> None:
        await _unless_ended(self._client.get_workflow_handle(job.id).signal("wake", rpc_timeout=_RPC_TIMEOUT))

    async def cancel(self, job: Job) -> None:
        await _unless_ended(self._client.get_workflow_handle(job.id).cancel(rpc_timeout=_RPC_TIMEOUT))


async def _unless_ended(call: Awaitable[None]) -> None:
    with suppress(NotFound), translating():
        await call
