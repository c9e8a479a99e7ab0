"""The model answers 429, 500 and 400. That turn may fail, but the conversation must go on."""

from domain.crash.scenario import Scenario
from domain.faults import MODEL, Checkpoint, Trap

SCENARIO = Scenario(
    name="model-errors",
    tests="framework",
    story=("ask", "ask-through-errors", "approve"),
    traps=tuple(
        Trap(at=Checkpoint(phase="before", call=MODEL), from_turn=2, strike="model-error", status=status)
        for status in (429, 500, 400)
    ),
)
