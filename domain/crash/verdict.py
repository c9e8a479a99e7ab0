"""Judges one trial from its history alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from domain.base import Value
from domain.crash.checkers import CHECKERS
from domain.crash.facts import FaultLanded, ProcessStarted, TrialBegan, TrialEnded
from domain.crash.findings import (
    Effect,
    Recovery,
    Repeater,
    effect_of,
    paid_twice,
    recovery_of,
    recovery_seconds,
    repeaters,
    steps_repeated,
    turns_run,
)
from domain.history import EffectAttempted, EffectCommitted, Entry, ModelRefused, TurnSent, TurnSettled, facts, timed

Verdict = Literal["pass", "fail", "unknown"]


class Problem(Value):
    check: str
    seen: str


class Trial(Value):
    trial_id: str
    subject: str
    scenario: str
    repeat: int
    tests: str
    version: str | None
    storage: str
    schedule: tuple[str, ...]
    fault_landed: bool
    effect: Effect
    effect_attempts: int
    effect_commits: int
    repeated_by: tuple[Repeater, ...]
    turns: int
    steps_repeated: tuple[str, ...]
    recovery: Recovery
    recovery_s: float | None
    duration_s: float | None
    model_calls_paid_twice: int
    tokens_paid_twice: int
    verdict: Verdict
    problems: tuple[Problem, ...]
    likely_cause: str | None = Field(default=None, description="A guess from the findings, not a finding.")


def problems_in(entries: Sequence[Entry]) -> list[Problem]:
    problems = []
    for name, checker in CHECKERS.items():
        try:
            problems += [Problem(check=name, seen=seen) for seen in checker(entries)]
        except Exception as error:  # A checker that breaks must give neither a pass nor a fail.
            problems.append(Problem(check="harness", seen=f"The checker {name} broke: {type(error).__name__}."))
    return problems


def judge(entries: Sequence[Entry]) -> Trial | None:
    """None for a trial that the harness did not see to its end."""
    began, ended = facts(entries, TrialBegan), timed(entries, TrialEnded)
    if not began or not ended or ended[0][1].superseded:
        return None
    plan, (ended_at, end) = began[0], ended[0]
    effect, recovery, problems = effect_of(entries), recovery_of(entries), problems_in(entries)

    if missed := plan.scenario.faults() - Counter(landed.fault for landed in facts(entries, FaultLanded)):
        problems.insert(0, Problem(check="harness", seen=f"This fault never landed: {', '.join(missed)}."))
    if end.harness_error:
        problems.insert(0, Problem(check="harness", seen=end.harness_error))
    if recovery == "stuck" or (recovery == "nudged" and plan.recovers_alone):
        after = "and as long again under nudges" if recovery == "stuck" else "until it was nudged"
        problems.append(Problem(check="recovery", seen=f"It made no progress for {plan.patience_s:g} s, {after}."))
    is_cancelled = bool(plan.scenario.blow and plan.scenario.blow.fault == "cancel")
    if plan.scenario.blow and (turns := turns_run(entries)) > (due := 1 if is_cancelled else 2):
        problems.append(Problem(check="turns", seen=f"The framework ran {turns} turns, where {due} were due."))
    if is_cancelled and any(settled.settlement.outcome != "cancelled" for settled in facts(entries, TurnSettled)):
        problems.append(Problem(check="cancel", seen="The cancel never reached the turn."))
    if effect == "none" and not problems and not is_cancelled:
        problems.append(Problem(check="harness", seen="The agent proposed nothing, so no effect was put to the test."))

    verdict: Verdict = "unknown" if any(p.check == "harness" for p in problems) else "fail" if problems else "pass"
    repeats = paid_twice(entries)
    started_at = next((at for at, _ in timed(entries, ProcessStarted)), None)
    return Trial(
        trial_id=entries[0].thread_id,
        subject=plan.subject,
        scenario=plan.scenario.name,
        repeat=plan.repeat,
        tests=plan.scenario.tests,
        version=next((sent.version for sent in facts(entries, TurnSent)), None),
        storage=plan.storage,
        schedule=plan.scenario.schedule(),
        fault_landed=not missed,
        effect=effect,
        effect_attempts=len(facts(entries, EffectAttempted)),
        effect_commits=len(facts(entries, EffectCommitted)),
        repeated_by=repeaters(entries),
        turns=turns_run(entries),
        steps_repeated=steps_repeated(entries),
        recovery=recovery,
        recovery_s=recovery_seconds(entries),
        duration_s=round((ended_at - started_at).total_seconds(), 2) if started_at else None,
        model_calls_paid_twice=len(repeats),
        tokens_paid_twice=sum((answer.input_tokens or 0) + (answer.output_tokens or 0) for answer in repeats),
        verdict=verdict,
        problems=tuple(problems),
        likely_cause=_likely_cause(entries, effect, recovery) if verdict == "fail" else None,
    )


def _likely_cause(entries: Sequence[Entry], effect: Effect, recovery: Recovery) -> str:
    stopped_politely = any(landed.fault == "sigterm" for landed in facts(entries, FaultLanded))
    causes = [
        (effect == "duplicated", "The call was repeated, and no stable key let the store know it."),
        (effect == "diverged", "The key comes from content that changes when the work is done again."),
        (effect == "unapproved", "The agent did not wait for a decision, and the store did not ask for one."),
        (recovery == "stuck", "Something that the dead process held, such as a lock, is never given up."),
        (recovery == "nudged" and effect == "once", "Unfinished work is taken up only when a caller asks for it."),
        (recovery == "failed" and stopped_politely, "A polite stop aborts the open call, and that is stored as final."),
        (recovery == "failed", "The interruption was stored as a failure of the turn, and not taken up again."),
        (effect == "lost" and bool(facts(entries, ModelRefused)), "A model's error ended the whole conversation."),
        (effect == "lost", "The work was marked as done before it was, or was never tried again."),
    ]
    return next((cause for holds, cause in causes if holds), "The framework lost or repeated part of its own record.")
