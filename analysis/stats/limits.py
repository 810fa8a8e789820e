"""The gate's rule for a limit on a quantity beside the score: a cost ratio, or a drift."""

from collections.abc import Callable, Mapping

from analysis.stats.multitest import compute_bonferroni_level
from analysis.stats.noninferiority import Outcome

# From a confidence level to an estimate, its lower bound and its upper bound.
IntervalFunction = Callable[[float], tuple[float, float, float]]


def classify_limit(lower_bound: float, upper_bound: float, limit: float) -> Outcome:
    """Return SIGNIFICANT if the interval is above `limit`, and RULED_OUT if none of it is.

    Only RULED_OUT passes, so a quantity above its limit passes with probability at most alpha / 2.

    Args:
        lower_bound, upper_bound: The interval for the quantity.
        limit: Its largest acceptable value.

    >>> [classify_limit(lower, lower + 0.2, 1.1).name for lower in (1.2, 1, 0.8)]
    ['SIGNIFICANT', 'INCONCLUSIVE', 'RULED_OUT']
    """
    if lower_bound > limit:
        return Outcome.SIGNIFICANT
    return Outcome.RULED_OUT if upper_bound <= limit else Outcome.INCONCLUSIVE


def list_benchmarks_above_limit(
    benchmarks: Mapping[str, IntervalFunction], limit: float, confidence_level: float
) -> list[str]:
    """Guard for an average. Return those of B benchmarks that are above `limit` at alpha / B.

    An average can be within the limit while one benchmark is far above it.

    Args:
        benchmarks: Each one's interval, by name.
        limit: The largest acceptable value.
        confidence_level: 1 - alpha.
    """
    adjusted_level = compute_bonferroni_level(confidence_level, len(benchmarks))
    return [
        name
        for name, estimate in benchmarks.items()
        if classify_limit(*estimate(adjusted_level)[1:], limit) is Outcome.SIGNIFICANT
    ]
