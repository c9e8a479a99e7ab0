"""A crash run's matrix."""

from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from domain.crash.controls import EVERY_CONTROL
from domain.crash.matrix import Matrix
from domain.crash.summary import by_cell, summarise
from domain.crash.verdict import Trial
from outlast.terminal import out, plain, print_line, table
from outlast.views import swap

_STYLES = {"pass": "green", "fail": "bold red", "unknown": "bold yellow"}


def print_matrix(matrix: Matrix) -> None:
    if matrix.request.controls:
        _print_controls(matrix)
    else:
        swap.print_trials(matrix) if matrix.request.orchestrators else _print_cells(matrix)
    print_line()
    for repeats in by_cell(trial for trial in matrix.trials if not matrix.is_as_it_should_be(trial)).values():
        print_line(f"{repeats[0].subject}, {repeats[0].scenario}: {repeats[0].verdict}", _STYLES[repeats[0].verdict])
        print_line("\n".join(f"  {line}" for line in explanation(matrix, repeats[0])) + "\n")
    counts = Counter(trial.verdict for trial in matrix.trials)
    if matrix.request.controls:
        met = sum(map(matrix.is_as_it_should_be, matrix.trials))
        print_line(f"{met} of {matrix.planned} controls got the finding that they must get.")
    else:
        print_line(f"{counts['pass']} passed, {counts['fail']} failed, {counts['unknown']} unknown.")
    if (missing := matrix.planned - len(matrix.trials)) > 0:
        print_line(f"{missing} trials did not finish.")
    if matrix.superseded:
        print_line(f"Outlast itself was interrupted in {matrix.superseded} trials. Those have no verdict.")
    if matrix.request.without_unique_key:
        print_line("The effect store ran without its unique key.")
    print_line(f"The model was scripted. A subject was nudged after {matrix.patience_s:g} s without progress.")
    if matrix.request.orchestrators and not matrix.request.controls:
        print_line(swap.answer(matrix), "bold")


def explanation(matrix: Matrix, trial: Trial) -> list[str]:
    cause = [f"Likely cause: {trial.likely_cause}"] if trial.likely_cause else []
    seen = [f"Seen: {problem.seen}" for problem in trial.problems]
    return [f"Fault: {'; '.join(trial.schedule) or 'none'}", *seen, *cause, f"Repeat it: {matrix.command_for(trial)}"]


def _print_cells(matrix: Matrix) -> None:
    cells = by_cell(matrix.trials)
    subjects = {subject: repeats[0] for (subject, _), repeats in cells.items()}
    headers = [f"{name} {trial.version or ''}\n{trial.storage}" for name, trial in subjects.items()]
    rows = [
        [scenario, *(_cell(cells[name, scenario]) if (name, scenario) in cells else None for name in subjects)]
        for scenario in dict.fromkeys(trial.scenario for trial in matrix.trials)
    ]
    made = table(["Scenario", *headers], rows)
    made.columns[0].no_wrap = True
    out.print(made)
    print_line()
    print_line("A cell: the verdict; the effect, with commits/attempts; the recovery; what was paid for twice.", "dim")
    if matrix.summary:
        print_line("A rate is Wilson's 95% interval for the share of trials that fail.", "dim")


def _cell(repeats: list[Trial]) -> Text:
    verdicts = {trial.verdict for trial in repeats}
    worst = next(verdict for verdict in ("fail", "unknown", "pass") if verdict in verdicts)
    lines = [": " + _distinct(f"{t.effect} {t.effect_commits}/{t.effect_attempts}" for t in repeats)]
    took = "" if repeats[0].recovery_s is None else f" in {repeats[0].recovery_s:.1f} s"
    if len(repeats) > 1:
        summary = summarise(repeats)
        p50, p95 = summary.recovery_p50_s, summary.recovery_p95_s
        took = "" if p50 is None else f", p50 {p50:.1f} s, p95 {p95:.1f} s"
        if rate := summary.failure_rate:
            bounds = f"{rate[0]:.0%} to {rate[1]:.0%}" if summary.failed else f"below {rate[1]:.0%}"
            lines.append(f"{summary.failed} of {summary.failed + summary.passed} failed: rate {bounds}")
    if recoveries := _distinct(trial.recovery for trial in repeats if trial.recovery != "none"):
        lines.append(recoveries + took)
    calls, tokens = max((trial.model_calls_paid_twice, trial.tokens_paid_twice) for trial in repeats)
    if calls:
        lines.append(f"+{calls} call{'s' * (calls > 1)}, {tokens:,} tokens")
    return Text.assemble((worst, _STYLES[worst]), plain("\n".join(lines)))


def _distinct(values: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(values))


def _print_controls(matrix: Matrix) -> None:
    rows = [
        [
            *(trial.subject, EVERY_CONTROL[trial.subject].expected[1]),
            *(trial.effect, trial.recovery, trial.verdict, "yes" if matrix.is_as_it_should_be(trial) else "NO"),
        ]
        for trial in matrix.trials
    ]
    out.print(table(["Control", "Must be", "Effect", "Recovery", "Verdict", "Met"], rows))
