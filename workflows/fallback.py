"""Fallback: try one agent, and the other only after a transient failure that left no effect behind."""

import asyncio

from temporalio import workflow

from domain import steps
from domain.fallback import FallbackRequest, FallbackResult, FallbackStart
from domain.steps import TurnToClassify
from workflows.calls import cancelled, execution, parse, quick, see_through


@workflow.defn(name="Fallback")
class Fallback:
    @workflow.run
    async def run(self, *given: object) -> FallbackResult:
        start = FallbackStart(execution=execution(), request=parse(FallbackRequest, given))
        opened = await quick(steps.OPEN_FALLBACK, start, "Store the run and the first agent's thread")
        await see_through(opened.turns[0])

        first = await quick(steps.CLASSIFY, TurnToClassify(turn=opened.turns[0], on=start.request.on), "Classify")
        if first.fall_back:
            opened = await quick(steps.OPEN_SECOND, start, "Store the second agent's thread")
            await see_through(opened.turns[1])

        sides = (await quick(steps.NORMALISE, opened, "Measure each attempt from the history")).sides
        result = FallbackResult(
            run_id=opened.run_id,
            orchestrator=start.execution.orchestrator,
            prompt=start.request.prompt,
            sides=sides,
            first=first,
            answered_by=sides[-1].agent if sides[-1].outcome == "completed" else None,
        )
        await quick(steps.PERSIST, result.ending(), "Store the result")
        if cancelled() and sides[-1].outcome == "cancelled":
            raise asyncio.CancelledError
        return result
