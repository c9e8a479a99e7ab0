"""A swap run: each fault on each orchestrator, and the plain answer."""

from collections import Counter
from itertools import groupby

from domain.crash.matrix import Matrix
from domain.crash.verdict import Trial
from outlast.terminal import out, plain, print_line, table


def print_trials(matrix: Matrix) -> None:
    rows: list[list[object]] = []
    for scenario, trials in groupby(matrix.trials, lambda trial: trial.scenario):
        rows.append([plain(scenario, "bold"), "", "", "", ""])
        rows += [
            [
                f"  {trial.subject}: {trial.verdict}",
                trial.turns,
                f"{trial.effect} {trial.effect_commits}/{trial.effect_attempts}",
                trial.recovery + ("" if trial.recovery_s is None else f" {trial.recovery_s:.1f} s"),
                _repeats(trial),
            ]
            for trial in trials
        ]
    made = table(["Fault and subject", "Turns", "Effect", "Recovery", "Repeated"], rows)
    for column in made.columns[:4]:
        column.no_wrap = True
    out.print(made)
    print_line()
    print_line("Turns: those that the framework ran. Effect: with commits/attempts.", "dim")
    for setting in dict.fromkeys(trial.storage for trial in matrix.trials):
        print_line(setting, "dim")
    for reason in dict.fromkeys(skipped.reason for skipped in matrix.not_applicable):
        print_line(f"Not applicable: {reason}", "dim")


def answer(matrix: Matrix) -> str:
    question = "Does exactly-once survive the swap?"
    if broke := [trial for trial in matrix.trials if trial.effect not in ("once", "none")]:
        return f"{question} No: it broke under {', '.join(dict.fromkeys(trial.subject for trial in broke))}."
    if matrix.status() != "completed":
        return f"{question} This run cannot say, as not every trial passed."
    if len({trial.subject.partition("+")[0] for trial in matrix.trials}) < 2:
        return f"{question} This run cannot say, as it tried one orchestrator only."
    return f"{question} Yes, in these {len(matrix.trials)} trials: no extra turn, and no effect repeated or lost."


def _repeats(trial: Trial) -> str:
    steps = [f"orchestrator: {', '.join(dict.fromkeys(trial.steps_repeated))}"] if trial.steps_repeated else []
    return "; ".join([*steps, *(f"{who}: publish" for who in Counter(trial.repeated_by))])
