"""Builds and runs the Temporal worker."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.crash.nemesis import Site
from activities.crash.steps import CrashSteps
from activities.job_steps import JobSteps
from activities.runs import RunSteps
from adapters.temporal.activities import as_activity
from deploy.core import Core, open_core
from deploy.settings import Settings
from deploy.stack.messages import Wiring
from deploy.subjects import subjects
from domain.runs import TASK_QUEUE
from workflows.compare import Compare
from workflows.compare_backends import CompareBackends
from workflows.crash import Crash
from workflows.fallback import Fallback
from workflows.research_report import ResearchReport
from workflows.validate_artifact import ValidateArtifact

WORKFLOWS = [Compare, Fallback, ResearchReport, ValidateArtifact, CompareBackends, Crash]
# The domain is pure, and importing it again for each run would take longer than the run.
RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("domain"))


def build_worker(core: Core, settings: Settings, wiring: Wiring) -> Worker:
    home = settings.outlast_home
    site = Site(
        states=home / "trials", logs=home / "logs" / "trials", api_url=wiring.api_url, secret=wiring.owner_token
    )
    steps = {
        **RunSteps(core.store, core.turns, core.conditions).steps(),
        **JobSteps(core.store, core.library).steps(),
        **CrashSteps(core.store, subjects(settings), site, core.conditions).steps(),
    }
    return Worker(
        core.temporal.client,
        task_queue=TASK_QUEUE,
        workflows=WORKFLOWS,
        workflow_runner=RUNNER,
        activities=[as_activity(step, function) for step, function in steps.items()],
        # With the stock 10 s, a run waits that long for a dead worker before another may take it.
        sticky_queue_schedule_to_start_timeout=timedelta(milliseconds=500),
        max_heartbeat_throttle_interval=timedelta(milliseconds=500),
        # A kill of the server can leave an eager activity marked as started with nobody running it.
        disable_eager_activity_execution=True,
    )


async def work(settings: Settings, wiring: Wiring, on_ready: Callable[[], object]) -> None:
    async with open_core(settings, wiring) as core, build_worker(core, settings, wiring):
        on_ready()
        await asyncio.Future()
