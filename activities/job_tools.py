"""What the agent's child-job tools do."""

from activities.job_control import JobControl
from activities.tools import Handler
from adapters.postgres.store import Store
from domain import tools
from domain.conversation import Thread, Turn
from domain.errors import NotFound
from domain.jobs import Job, JobRequest
from domain.tools import JobRef, JobState, Relayed

# Spares a model call for each poll, and stays well under any framework's limit for a tool.
_WAIT_S = 20


class JobTools:
    def __init__(self, store: Store, control: JobControl) -> None:
        self._store = store
        self._control = control

    def handlers(self) -> dict[str, Handler]:
        return {
            tools.START_JOB.name: self.start,
            tools.GET_JOB.name: self.get,
            tools.RELAY_APPROVAL.name: self.relay_approval,
            tools.CANCEL_JOB.name: self.cancel,
        }

    async def start(self, thread: Thread, turn: Turn, request: JobRequest) -> JobState:
        return _state(await self._control.start(request, thread, turn))

    async def get(self, thread: Thread, _turn: Turn, ref: JobRef) -> JobState:
        return _state(await self._control.wait(await self._own(thread, ref), _WAIT_S))

    async def relay_approval(self, thread: Thread, _turn: Turn, ref: JobRef) -> Relayed:
        job = await self._control.tell(await self._own(thread, ref))
        return Relayed(decision=job.decision.verdict if job.decision else "awaiting_user")

    async def cancel(self, thread: Thread, _turn: Turn, ref: JobRef) -> JobState:
        return _state(await self._control.cancel((await self._own(thread, ref)).id))

    async def _own(self, thread: Thread, ref: JobRef) -> Job:
        job = await self._store.jobs.get(ref.job_id)
        if job.thread_id != thread.id:
            raise NotFound(f"There is no job {ref.job_id}.")
        return job


def _state(job: Job) -> JobState:
    return JobState(job_id=job.id, name=job.request.name, status=job.status, output=job.output, error=job.error)
