"""Cost beside the score: ratios of means, the Pareto frontier, and the cheapest adequate model.

The interval for one model's mean cost is in `unbounded.py`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import ZERO_MODEL, Interval, enclose_intervals
from analysis.stats.evidence import PairedEstimates
from analysis.stats.paired_t import compute_skew_interval

MAX_LOG_HALF_WIDTH = 100  # keeps a bound finite, however few the questions


def compute_ratio_interval(
    ratio: NDArray, terms: PairedEstimates, a: NDArray, b: NDArray, confidence_level: float
) -> Interval:
    """Return the interval for a ratio of two means on the same questions, mean(x) / mean(y).

    By the delta method, its logarithm has the sampling error of the mean of the terms
    z = x / mean(x) - y / mean(y). That mean gets the t interval with the guard for skew, and its
    variance gains (D / n)^2, as if the sample held one more question like its most extreme:
    D = max(|z|, 1), where 1 is the term of a question on which x or y is 0. Our own, after Fay and
    Feuer (1997). Clusters and runs each add an interval, and the widest bounds count.

    Args:
        ratio: mean(x) / mean(y), for each pair.
        terms: Estimates in which row a minus row b is z.
        a, b: The row indices of each pair; b is `ZERO_MODEL` if row a is z itself.
        confidence_level: The coverage probability.
    """
    estimate = terms.estimate
    values = estimate.differences.scores.astype(float)
    subtrahends = np.where((b == ZERO_MODEL)[..., None], 0, values[b])
    max_term = np.maximum(np.abs(values[a] - subtrahends).max(axis=-1), 1)
    extra_variance = (max_term / estimate.question_moments.effective_sample_size) ** 2

    center = np.zeros(np.shape(a))
    candidates = []
    for pair_moments in filter(None, [estimate.question_moments, estimate.cluster_moments]):
        moments = pair_moments.select_pairs(a, b)
        variance = moments.variance + extra_variance
        moments = replace(
            moments, variance=variance, third_moment=moments.variance_slope * variance
        )
        candidates += [compute_skew_interval(center, moments, confidence_level)]
    if terms.runs:
        candidates += [terms.runs.compute_interval(center, a, b, confidence_level)]
    log_bounds = np.clip(enclose_intervals(*candidates), -MAX_LOG_HALF_WIDTH, MAX_LOG_HALF_WIDTH)
    return ratio * np.exp(log_bounds[0]), ratio * np.exp(log_bounds[1])


def find_pareto_frontier(merits: NDArray, costs: NDArray) -> NDArray:
    """Return a mask of the models that no other matches on one measure and beats on the other.

    It describes the estimates, and is not a test.

    Args:
        merits: Each model's mean score, negated if lower is better.
        costs: Each model's mean cost.

    >>> find_pareto_frontier(np.array([0.9, 0.8, 0.7]), np.array([3, 4, 1])).tolist()
    [True, False, True]
    """
    no_worse_mask = (merits[:, None] >= merits) & (costs[:, None] <= costs)
    dominance_mask = no_worse_mask & ~no_worse_mask.T
    return ~dominance_mask.any(axis=0)


def compute_shortfall_bound(
    estimates: PairedEstimates, sign: int, model_index: int, confidence_level: float
) -> float:
    """Return an upper confidence bound on how far a model is behind the truly best of M.

    The best is unknown, so this is the largest of the bounds against every rival; a maximum needs
    no adjustment (Berger 1982, Technometrics 24, 295-300). Any of the M - 1 other models than the
    best could be named wrongly, so each bound is one-sided at alpha / (M - 1), or at alpha / 2 if
    that is less. All the models' bounds then hold at once with probability 1 - alpha.

    Args:
        estimates: Of every model's score.
        sign: -1 if lower is better, and otherwise 1.
        model_index: The model.
        confidence_level: 1 - alpha.
    """
    rivals = np.delete(np.arange(len(estimates.means)), model_index)
    return _bound_lead(estimates, sign, rivals, model_index, confidence_level)


def find_first_within_margin(
    estimates: PairedEstimates,
    sign: int,
    candidate_indices: Iterable[int],
    margin: float,
    confidence_level: float,
) -> int | None:
    """Return the first candidate whose `compute_shortfall_bound` is under `margin`, if any.

    In whatever order the candidates come, the probability of returning one that is truly further
    behind the best is at most alpha.

    Args:
        estimates: Of every model's score.
        sign: -1 if lower is better, and otherwise 1.
        candidate_indices: Model indices, cheapest first.
        margin: The largest shortfall that does not matter.
        confidence_level: 1 - alpha.
    """
    merits = sign * estimates.means
    leader = merits.argmax(keepdims=True)
    for index in candidate_indices:
        # Each test is at least as strict as the one before it, and slower.
        if (
            merits.max() - merits[index] < margin
            and _bound_lead(estimates, sign, leader[leader != index], index, confidence_level)
            < margin
            and compute_shortfall_bound(estimates, sign, index, confidence_level) < margin
        ):
            return index
    return None


def _bound_lead(
    estimates: PairedEstimates,
    sign: int,
    rivals: NDArray,
    model_index: int,
    confidence_level: float,
) -> float:
    """Return the largest upper bound on the lead of any of `rivals` over one model, or 0."""
    if not len(rivals):
        return 0.0
    other_model_count = len(estimates.means) - 1
    two_sided_level = 1 - (1 - confidence_level) * min(2 / other_model_count, 1)
    model_indices = np.full_like(rivals, model_index)
    interval = estimates.compute_difference_interval(rivals, model_indices, two_sided_level)
    return float(np.max(np.multiply(sign, interval), initial=0))
