"""From a p-value and an interval to a decision: significant or not, equivalent or not."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.stats.arrays import FIRST, SECOND, Interval
from analysis.stats.evidence import PairedEstimates


class PairTest(NamedTuple):
    """The test of one difference, a minus b, with the interval that agrees with it."""

    mean_difference: float
    lower_bound: float
    upper_bound: float
    pvalue: float
    is_significant: bool


def compute_alpha(confidence_level: float) -> float:
    """Return 1 - confidence_level without its rounding error, so that 0.95 gives exactly 0.05.

    Args:
        confidence_level: The coverage probability.
    """
    return round(1 - confidence_level, 12)


def is_significant(pvalue: ArrayLike, confidence_level: float) -> NDArray:
    """Return whether p < alpha. Every verdict, tier and rank range rests on this.

    Args:
        pvalue: After any adjustment for multiple tests.
        confidence_level: 1 - alpha.
    """
    return np.asarray(pvalue) < compute_alpha(confidence_level)


def is_equivalent(lower_bound: float, upper_bound: float, margin: float) -> bool:
    """Return whether the interval lies within the margin: two one-sided tests, each at alpha / 2.

    Schuirmann (1987), J. Pharmacokinet. Biopharm. 15, 657-680.

    Args:
        lower_bound, upper_bound: The interval for the difference, at 1 - alpha.
        margin: The largest difference that does not matter.

    >>> is_equivalent(-0.004, 0.009, 0.01), is_equivalent(-0.004, 0.011, 0.01)
    (True, False)
    """
    return -margin < lower_bound and upper_bound < margin


def compute_consistent_interval(
    estimates: PairedEstimates,
    a: NDArray,
    b: NDArray,
    confidence_level: float,
    significant_mask: NDArray,
) -> Interval:
    """Guard for rounding error. Return the interval, excluding zero exactly where the test rejects.

    A bound that is zero up to numerical error moves to the side that the test chose. Our own.

    Args:
        estimates: Of every model.
        a, b: The model indices of each pair.
        confidence_level: The coverage probability.
        significant_mask: The decision on each pair at that level.
    """
    lower_bound, upper_bound = estimates.compute_difference_interval(a, b, confidence_level)
    mean_difference = estimates.means[a] - estimates.means[b]
    epsilon = 1e-12 * mean_difference
    positive_mask = significant_mask & (mean_difference > 0)
    negative_mask = significant_mask & (mean_difference < 0)
    return (
        np.where(positive_mask, np.maximum(lower_bound, epsilon), np.minimum(lower_bound, 0)),
        np.where(negative_mask, np.minimum(upper_bound, epsilon), np.maximum(upper_bound, 0)),
    )


def run_pair_test(
    estimates: PairedEstimates, confidence_level: float, a: NDArray = FIRST, b: NDArray = SECOND
) -> PairTest:
    """Test one pair that was chosen in advance.

    Args:
        estimates: Of every model.
        confidence_level: 1 - alpha.
        a, b: The model indices of the pair.
    """
    pvalue = estimates.compute_pvalue(a, b)
    significant = is_significant(pvalue, confidence_level)
    lower, upper = compute_consistent_interval(estimates, a, b, confidence_level, significant)
    mean_difference = float(estimates.means[a] - estimates.means[b])
    return PairTest(mean_difference, float(lower), float(upper), float(pvalue), bool(significant))
