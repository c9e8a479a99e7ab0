"""How far a count of trials can be trusted."""

from collections.abc import Sequence


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a rate."""
    from scipy.stats import binomtest  # It takes longer to import than most commands take to run.

    interval = binomtest(hits, trials).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def p50_and_p95(values: Sequence[float]) -> tuple[float, float]:
    from numpy import percentile

    return float(percentile(values, 50)), float(percentile(values, 95))
