"""Starts, awaits and cancels runs on Temporal."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import ApplicationError, CancelledError
from temporalio.service import RPCError, RPCStatusCode

from domain.base import Value
from domain.errors import NotFound, Unavailable, Unfinished, UsageError
from domain.runs import TASK_QUEUE, Execution

# A task that was with a killed worker or server is lost for this long. The stock value is 10 s.
TASK_TIMEOUT = timedelta(seconds=5)


class Temporal:
    def __init__(self, client: Client) -> None:
        self.client = client

    @classmethod
    async def connect(cls, address: str) -> "Temporal":
        try:
            return cls(await asyncio.wait_for(Client.connect(address, data_converter=pydantic_data_converter), 10))
        except (RuntimeError, ValueError, TimeoutError) as error:
            raise Unavailable(f"Temporal does not answer at {address}.") from error

    async def start(self, workflow: str, request: Value, summary: str) -> Execution:
        with translating():
            handle = await self.client.start_workflow(
                workflow,
                request,
                id=f"{workflow.lower()}-{secrets.token_hex(6)}",
                task_queue=TASK_QUEUE,
                task_timeout=TASK_TIMEOUT,
                static_summary=summary,
            )
        return Execution(workflow_id=handle.id, first_run_id=handle.first_execution_run_id or "")

    async def wait(self, execution: Execution) -> None:
        """Wait until the run has stored its result, through resets and restarts of the server."""
        while True:
            try:
                with translating():
                    await (await self._current(execution)).result()
                return
            except Unavailable:
                await asyncio.sleep(0.2)
            except WorkflowFailureError as failure:
                if isinstance(failure.cause, CancelledError):
                    return
                if isinstance(failure.cause, ApplicationError) and failure.cause.type == UsageError.__name__:
                    raise UsageError(failure.cause.message) from failure
                if not await self._is_running(execution):
                    raise Unfinished(
                        f"The workflow stopped early: {_root_cause(failure)} "
                        f"`outlast resume {execution.run_id}` takes it up again."
                    ) from failure

    async def cancel(self, execution: Execution) -> None:
        with translating():
            await (await self._current(execution)).cancel()

    async def revive(self, execution: Execution) -> None:
        """Rerun a workflow that failed or was terminated. Its steps find what they had done, by their keys."""
        if await self._is_running(execution):
            return
        with translating():
            handle = await self._current(execution)
            async for event in handle.fetch_history_events():
                if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
                    await self.client.workflow_service.reset_workflow_execution(
                        ResetWorkflowExecutionRequest(
                            namespace=self.client.namespace,
                            workflow_execution=WorkflowExecution(workflow_id=handle.id, run_id=handle.run_id or ""),
                            reason="outlast resume",
                            workflow_task_finish_event_id=event.event_id,
                            request_id=secrets.token_hex(16),
                        )
                    )
                    return

    async def _is_running(self, execution: Execution) -> bool:
        with translating():
            return (await (await self._current(execution)).describe()).status == WorkflowExecutionStatus.RUNNING

    async def _current(self, execution: Execution) -> WorkflowHandle[Any, Any]:
        """The run's latest execution, which a reset replaces. The workflow id alone may name another run."""
        run_id = execution.first_run_id
        with suppress(RPCError):
            latest = await self.client.get_workflow_handle(execution.workflow_id).describe()
            if latest.raw_info.first_run_id == execution.first_run_id:
                run_id = latest.run_id
        return self.client.get_workflow_handle(execution.workflow_id, run_id=run_id)


def _root_cause(error: BaseException) -> str:
    return _root_cause(error.__cause__) if error.__cause__ else str(error).rstrip(".") + "."


@contextmanager
def translating() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            raise NotFound(f"Temporal does not know this run: {error.message}.") from error
        raise Unavailable(f"Temporal failed: {error.message}.") from error
