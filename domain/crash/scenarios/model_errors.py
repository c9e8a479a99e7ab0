"""The model answers 429, 500 and 400. Those turns may fail, but the conversation must go on."""

from domain.crash.scenario import Scenario
from domain.faults import MODEL, Checkpoint, Trap

_NEXT_CALL = Checkpoint(phase="before", call=MODEL)

SCENARIO = Scenario(
    name="model-errors",
    tests="framework",
    story=("ask", "ask-through-errors", "approve"),
    traps=(
        Trap(at=_NEXT_CALL, from_turn=2, strike="model-error", status=429),
        Trap(at=_NEXT_CALL, from_turn=2, strike="model-error", status=500),
        # In a turn of its own: at the end of a run of retries, it would pass for just one more of them.
        Trap(at=_NEXT_CALL, from_turn=3, strike="model-error", status=400),
    ),
)
