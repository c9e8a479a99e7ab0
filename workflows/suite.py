"""Suite: hand the cases to the worker a slice at a time, then sum them up.

Progress is kept in Postgres, so this history grows with the slices and not with the cases.
"""

import asyncio
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from domain import steps
from domain.steps import Concluded
from domain.suite.plan import SLICE, Slice, SuiteEnd, SuiteRequest, SuiteStart
from workflows.calls import cancelled, end_as_cancelled_if, execution, parse, quick, slow, together

_SLICES_AT_ONCE = 2
# A suite keeps its worker busy, and a heartbeat that is only late would repeat the calls in flight.
_HEARTBEAT_TIMEOUT_S = 5


@workflow.defn(name="Suite")
class Suite:
    @workflow.run
    async def run(self, *given: object) -> Concluded:
        start = SuiteStart(execution=execution(), request=parse(SuiteRequest, given))
        opened = await quick(steps.OPEN_SUITE, start, "Store the run")
        firsts = iter(range(0, opened.units, SLICE))

        async def take_slices() -> None:
            # A slice that could not be done leaves the suite inconclusive, with the rest kept.
            with suppress(ActivityError, asyncio.CancelledError):
                while not cancelled() and (first := next(firsts, None)) is not None:
                    wanted, summary = Slice(run_id=opened.run_id, first=first), f"From {first + 1} of {opened.units}"
                    if (await slow(steps.RUN_SLICE, wanted, summary, _HEARTBEAT_TIMEOUT_S)).over_budget:
                        return

        await together(take_slices() for _ in range(_SLICES_AT_ONCE))

        end = SuiteEnd(run_id=opened.run_id, cancelled=cancelled())
        concluded = await slow(steps.CONCLUDE_SUITE, end, "Sum up, and store the result", heartbeat_timeout_s=60)
        end_as_cancelled_if(end.cancelled)
        return concluded
