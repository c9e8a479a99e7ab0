"""A crash run: what it is asked for, which trials that makes, and what they come to."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, model_validator

from domain.base import Request, Value
from domain.compare import DEFAULT_AGENTS
from domain.crash.controls import CONTROLS, EVERY_CONTROL, SWAP_CONTROLS
from domain.crash.scenario import CLEAN, Scenario
from domain.crash.scenarios import SCENARIOS, one_of, scenario_named
from domain.crash.summary import CellSummary, by_cell, summarise
from domain.crash.verdict import Trial
from domain.errors import UsageError
from domain.runs import Execution, RunStatus
from domain.swap.scenarios import SUBJECTS, SWAP_SCENARIOS, why_not
from domain.text import shorten

MAX_TRIALS = 4000
PATIENCE_S = 90
# The controls have no lease to wait out.
CONTROLS_PATIENCE_S = 5

Patience = Annotated[float, Field(gt=0, le=3600)]


class CrashRequest(Request):
    agents: tuple[str, ...] = Field(default=DEFAULT_AGENTS, min_length=1)
    orchestrators: tuple[str, ...] | None = Field(
        default=None, min_length=1, description="If given, this is a swap: these are struck, and the first agent works."
    )
    scenarios: tuple[str, ...] | None = Field(default=None, min_length=1, description="Left out: all of them.")
    trials: int = Field(default=1, ge=1, le=1000)
    concurrency: int = Field(default=16, ge=1, le=64)
    sweep: bool = False
    controls: bool = False
    without_unique_key: bool = False
    patience_s: Patience | None = None

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> "CrashRequest":
        if self.sweep + self.controls + (self.scenarios is not None) > 1:
            raise ValueError("--scenarios, --sweep and --controls each choose the trials. Give only one of them.")
        if self.controls and (self.without_unique_key or (self.agents != DEFAULT_AGENTS and not self.orchestrators)):
            raise ValueError("The controls bring their own agents and stores. Give --controls without those options.")
        if self.orchestrators and self.sweep:
            raise ValueError("A swap has no sweep.")
        return self

    @property
    def kind(self) -> str:
        return "swap" if self.orchestrators else "crash"

    @property
    def subjects(self) -> list[str]:
        controls = SWAP_CONTROLS if self.orchestrators else CONTROLS
        return list(controls if self.controls else dict.fromkeys(self.orchestrators or self.agents))

    @property
    def scenario_names(self) -> list[str]:
        return list(dict.fromkeys(self.scenarios or (SWAP_SCENARIOS if self.orchestrators else SCENARIOS)))

    def scenario(self, name: str) -> Scenario:
        return one_of(SWAP_SCENARIOS, name) if self.orchestrators else scenario_named(name)

    def not_applicable(self) -> list["NotApplicable"]:
        pairs = [(subject, name) for name in self.scenario_names for subject in self.subjects if self.orchestrators]
        return [NotApplicable(subject=s, scenario=name, reason=why) for s, name in pairs if (why := why_not(s, name))]

    @property
    def patience(self) -> float:
        return self.patience_s or (CONTROLS_PATIENCE_S if self.controls and not self.orchestrators else PATIENCE_S)

    def title(self) -> str:
        if self.controls:
            return "controls"
        return (
            f"{'sweep' if self.sweep else ', '.join(self.scenarios or ['all scenarios'])} on {', '.join(self.subjects)}"
        )

    def first_cells(self) -> list["Cell"]:
        """For a sweep, the clean runs that its trials are made from."""
        if self.sweep:
            return [Cell(subject=subject, scenario=CLEAN.name, repeat=1) for subject in self.subjects]
        if self.controls:
            return self.repeated((name, EVERY_CONTROL[name].scenario) for name in self.subjects)
        if unknown := set(self.orchestrators or ()) - set(SUBJECTS):
            raise UsageError(
                f"There is no subject named {shorten(min(unknown), 40)!r}. Choose from: {', '.join(SUBJECTS)}."
            )
        pairs = [(subject, self.scenario(name).name) for name in self.scenario_names for subject in self.subjects]
        return self.repeated(pair for pair in pairs if not (self.orchestrators and why_not(*pair)))

    def repeated(self, pairs: Iterable[tuple[str, str]]) -> list["Cell"]:
        cells = [Cell(subject=s, scenario=name, repeat=n + 1) for s, name in pairs for n in range(self.trials)]
        if len(cells) > MAX_TRIALS:
            raise UsageError(f"That is {len(cells):,} trials, and a run may have {MAX_TRIALS:,}. Lower --trials.")
        return cells


class Cell(Value):
    subject: str
    scenario: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.subject}: {self.scenario}" + (f" ({self.repeat})" if self.repeat > 1 else "")


class CrashRun(Value):
    execution: Execution
    request: CrashRequest


class Planned(Value):
    cells: tuple[Cell, ...]


class TrialOrder(Value):
    run: CrashRun
    cell: Cell


class CrashEnd(Value):
    run: CrashRun
    planned: int
    cancelled: bool


class NotApplicable(Value):
    subject: str
    scenario: str
    reason: str


class Matrix(Value):
    run_id: str
    request: CrashRequest
    patience_s: float
    planned: int
    trials: tuple[Trial, ...]
    summary: tuple[CellSummary, ...] = Field(description="One for each cell, when trials were repeated.")
    superseded: int = Field(description="Trials that the harness itself interrupted. They have no verdict.")
    not_applicable: tuple[NotApplicable, ...] = ()

    @classmethod
    def of(cls, run_id: str, request: CrashRequest, planned: int, judged: Iterable[Trial | None]) -> "Matrix":
        judged = list(judged)
        trials = [trial for trial in judged if trial]
        if request.sweep:
            # A clean run only maps the checkpoints. It is listed when it went wrong, as nothing was tested then.
            trials = [_untested(t) if t.scenario == CLEAN.name else t for t in trials if not _is_good_clean_run(t)]
        subjects, scenarios = request.subjects, request.scenario_names
        if request.controls:
            trials.sort(key=lambda trial: (subjects.index(trial.subject), trial.repeat))
        elif not request.sweep:
            trials.sort(
                key=lambda trial: (scenarios.index(trial.scenario), subjects.index(trial.subject), trial.repeat)
            )
        repeated = by_cell(trials).values() if request.trials > 1 else ()
        return cls(
            summary=tuple(map(summarise, repeated)),
            run_id=run_id,
            request=request,
            patience_s=request.patience,
            planned=planned,
            trials=tuple(trials),
            not_applicable=tuple(request.not_applicable()),
            superseded=judged.count(None),
        )

    def is_as_it_should_be(self, trial: Trial) -> bool:
        return EVERY_CONTROL[trial.subject].is_met_by(trial) if self.request.controls else trial.verdict == "pass"

    def status(self) -> RunStatus:
        """A failure outranks not knowing, which outranks a pass."""
        wrong = [trial for trial in self.trials if not self.is_as_it_should_be(trial)]
        if any(trial.verdict != "unknown" for trial in wrong):
            return "failed"
        return "inconclusive" if wrong or len(self.trials) < max(self.planned, 1) else "completed"

    def command_for(self, trial: Trial) -> str:
        """The command that repeats a trial."""
        if self.request.controls:
            return f"outlast {self.request.kind} --controls"
        chosen = f"swap --agent {self.request.agents[0]} --subjects" if self.request.orchestrators else "crash --agents"
        words = f"outlast {chosen} {trial.subject} --scenarios {trial.scenario}"
        words += " --without-unique-key" if self.request.without_unique_key else ""
        return words + (f" --patience {self.request.patience_s:g}" if self.request.patience_s else "")


def _is_good_clean_run(trial: Trial) -> bool:
    return trial.scenario == CLEAN.name and trial.verdict == "pass"


def _untested(clean_run: Trial) -> Trial:
    return clean_run.model_copy(update={"verdict": "unknown"})
