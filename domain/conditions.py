"""What every side of a run is held to. Conditions are stored with the run, so any worker obeys them."""

from typing import Literal

from domain.base import Value, digest
from domain.faults import Trap

SCRIPTED = "scripted"

# Ways to break the effect store, so that a check can be seen to fail. It has no unique key; or it dates
# the text and takes its key from the result; or it does not ask for an approval; or both a turn's key and
# its effect's hold the orchestrator's attempt number.
StoreFlaw = Literal["no-key", "key-from-content", "no-approval", "key-from-attempt"]


class ModelSettings(Value):
    """What the gateway applies to every model call, whatever the framework asked for."""

    id: str = SCRIPTED
    temperature: float = 0.0
    max_output_tokens: int = 4096


class Failures(Value):
    """Failures that are made on purpose."""

    publish_attempts: int = 0
    crash_after_effect: bool = False
    subagent: bool = False
    store: StoreFlaw | None = None


class Conditions(Value):
    corpus_id: str
    model: ModelSettings = ModelSettings()
    timeout_ms: int = 300_000
    job_orchestrator: Literal["temporal", "smithers"] = "temporal"
    failures: Failures = Failures()
    traps: tuple[Trap, ...] = ()

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())
