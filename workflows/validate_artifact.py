"""The validate-artifact job: check a draft's structure, and each quotation against the corpus."""

from temporalio import workflow

from domain import steps
from domain.steps import JobProgress
from domain.tools import JobRef
from workflows.calls import parse, quick
from workflows.jobs import recording_failure


@workflow.defn(name="ValidateArtifact")
class ValidateArtifact:
    @workflow.run
    async def run(self, *given: object) -> JobProgress:
        job = parse(JobRef, given)
        return await recording_failure(job, quick(steps.VALIDATE_DRAFT, job, "Check the draft"))
