"""The crash matrix of docs/findings.md, as Markdown: `uv run python -m bench.findings [TRIALS]`."""

import statistics
import sys

from bench.harness import fresh_home, outlast
from deploy.runtimes import RUNTIMES
from domain.crash.matrix import Matrix
from domain.crash.summary import by_cell
from domain.crash.verdict import Trial
from domain.wording import worst


def _cell(repeats: list[Trial]) -> str:
    """The median recovery of a cell that passed, and the findings of one that did not."""
    if (trial := worst(repeats)).verdict != "pass":
        count = sum(repeat.verdict == trial.verdict for repeat in repeats)
        return f"**{trial.verdict}** {count}/{len(repeats)}: {trial.effect}, {trial.recovery}"
    times = [repeat.recovery_s for repeat in repeats if repeat.recovery_s is not None]
    return f"{statistics.median(times):.1f} s" if times else "pass"


def main(trials: str = "1") -> None:
    with fresh_home():
        arguments = ("--agents", ",".join(RUNTIMES), "--trials", trials, "--concurrency", "40", "--json")
        matrix = Matrix.model_validate_json(outlast("crash", *arguments, statuses=(0, 1, 3)))
    cells = by_cell(matrix.trials)
    print("| Scenario |", " | ".join(f"`{name}`" for name in RUNTIMES), "|")
    print("|---" * (1 + len(RUNTIMES)) + "|")
    for scenario in dict.fromkeys(scenario for _, scenario in cells):
        row = (_cell(cells[name, scenario]) if (name, scenario) in cells else "" for name in RUNTIMES)
        print(f"| `{scenario}` |", " | ".join(row), "|")
    landed = sum(trial.fault_landed for trial in matrix.trials)
    print(f"\nThe fault landed in {landed} of {len(matrix.planned)} trials.")
    for trial in matrix.trials:
        if trial.verdict != "pass":
            print(f"{trial.subject}, {trial.scenario}: {trial.problems[0].seen}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
