"""Compare: the same request to two agents at once, a blind review, and the measures side by side."""

import asyncio

from temporalio import workflow

from domain import steps
from domain.compare import CompareRequest, CompareStart, Comparison, compare_operations
from workflows.calls import cancelled, execution, parse, quick, see_through, together


@workflow.defn(name="Compare")
class Compare:
    @workflow.run
    async def run(self, *given: object) -> Comparison:
        start = CompareStart(execution=execution(), request=parse(CompareRequest, given))
        opened = await quick(steps.OPEN_COMPARE, start, "Store the run and a thread for each agent")
        workflow.set_current_details(f"Run `{opened.run_id}`: {' and '.join(start.request.agents)}")

        await together(map(see_through, opened.turns))

        measured = await quick(steps.NORMALISE, opened, "Measure both sides from the history")
        review = await quick(steps.REVIEW, measured, "Review the answers blind")
        first, second = measured.sides
        comparison = Comparison(
            run_id=opened.run_id,
            orchestrator=start.execution.orchestrator,
            prompt=start.request.prompt,
            sides=(first, second),
            review=review,
            operations=compare_operations((first, second)),
        )
        await quick(steps.PERSIST, comparison.ending(), "Store the result")
        if cancelled() and any(side.outcome == "cancelled" for side in comparison.sides):
            raise asyncio.CancelledError
        return comparison
