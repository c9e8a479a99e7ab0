"""A stored run's result, as its own type."""

from domain.compare import Comparison
from domain.crash.matrix import Matrix
from domain.fallback import FallbackResult
from domain.runs import Run
from domain.suite.summary import SuiteResult

Result = Comparison | FallbackResult | Matrix | SuiteResult

RESULT_TYPES: dict[str, type[Result]] = {
    "compare": Comparison,
    "fallback": FallbackResult,
    "suite": SuiteResult,
    "crash": Matrix,
    "swap": Matrix,
}


def result_of(run: Run) -> Result | None:
    return RESULT_TYPES[run.kind].model_validate(run.result) if run.result else None
