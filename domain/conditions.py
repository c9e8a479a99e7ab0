"""What every side of a run is held to. Conditions are stored with the run, so any worker obeys them."""

from domain.base import Value, digest

SCRIPTED = "scripted"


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


class Conditions(Value):
    corpus_id: str
    model: ModelSettings = ModelSettings()
    timeout_ms: int = 300_000
    failures: Failures = Failures()

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())
