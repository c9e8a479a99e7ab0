"""Killed while it waits for the model, with the draft stored and the answer already paid for."""

from domain.crash.scenario import Scenario
from domain.faults import MODEL, Checkpoint, Trap
from domain.tools import RECORD_DRAFT

SCENARIO = Scenario(
    name="kill-during-model",
    tests="framework",
    traps=(Trap(at=Checkpoint(phase="after", call=MODEL), after_tool=RECORD_DRAFT.name, strike="kill"),),
)
