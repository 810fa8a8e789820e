"""E-values and confidence sequences for the mean of values from -1 to 1, by betting.

Against the null hypothesis that the mean is at most m, the wealth prod_t (1 + b_t (x_t - m_t)) is
a nonnegative supermartingale, and so is its mean over several bets b. By Ville's inequality that
e-value ever reaches 1 / alpha with probability at most alpha.

Waudby-Smith and Ramdas (2024), J. R. Stat. Soc. B 86, 1-27.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_STAKE = 0.9  # the largest proportion of the wealth that one value can lose
BET_MULTIPLIERS = (4, 8, 16, 32, 64)
TYPICAL_VARIANCE = 0.2  # of a paired difference
SUM_TOLERANCE = 1e-9  # the rounding error of a sum of fractional scores
BISECTION_STEP_COUNT = 24
PRODUCT_LENGTH = 256  # each return is from 0.1 to 2.8, so this many cannot underflow or overflow


class Bets(NamedTuple):
    """A discrete prior on the bet. It affects power, and never validity."""

    sizes: NDArray
    weights: NDArray


def create_geometric_bets(question_count: int) -> Bets:
    """Return the bets 2^k / sqrt(0.2 N) for k = 2 to 6, with weights proportional to 2^-k.

    The smallest suits the smallest difference that N questions can detect. Small bets weigh most,
    because small differences take the most questions. Our own.

    Args:
        question_count: N, the number of questions available.
    """
    multipliers = np.array(BET_MULTIPLIERS, float)
    sizes = multipliers / np.sqrt(TYPICAL_VARIANCE * question_count)
    weights = 1 / multipliers
    return Bets(sizes, weights / weights.sum())


def compute_returns(
    values: NDArray,
    null_mean: ArrayLike,
    bets: Bets,
    population_size: int | None = None,
    previous_sum: ArrayLike = 0.0,
    previous_count: int = 0,
) -> NDArray:
    """Return 1 + b_t (x_t - m_t), with shape (bets, ..., values). Their product is the wealth.

    For independent values, m_t = m and f_t = 1. For values drawn without replacement from N, whose
    sum so far is S, m_t = (N m - S) / (N - t + 1) is the mean of those that remain, but at
    least -1, and f_t = N / (N - t + 1). The bet is b_t = min(b f_t, 0.9 / (1 + c_t)), where c_t is
    the largest of 0, m_t, and m_t at m = 0. So the wealth decreases in m, and a test agrees with
    its bound.

    Args:
        values: x_t, with shape (..., values), in the order in which they were drawn.
        null_mean: m; it broadcasts with shape (...).
        bets: The values of b.
        population_size: N, or None for independent values.
        previous_sum, previous_count: Of the values that were drawn before these.
    """
    null_means = np.asarray(null_mean, float)[..., None]
    limit_means = np.maximum(null_means, 0)
    scale = np.ones(1)
    if population_size is not None:
        remaining_counts = population_size - previous_count - np.arange(values.shape[-1])
        sums = np.asarray(previous_sum)[..., None] + values.cumsum(axis=-1) - values
        null_means = np.maximum((population_size * null_means - sums) / remaining_counts, -1)
        limit_means = np.maximum((population_size * limit_means - sums) / remaining_counts, 0)
        scale = population_size / remaining_counts
    excess = values - null_means
    sizes = bets.sizes.reshape(-1, *[1] * excess.ndim)
    limited_sizes = np.minimum(sizes * scale, MAX_STAKE / (1 + limit_means))
    return 1 + limited_sizes * excess


def compute_log_wealth(returns: NDArray) -> NDArray:
    """Return the sum of the logarithms over the last axis. Short products first make it faster.

    Args:
        returns: From `compute_returns`.
    """
    start_indices = np.arange(0, returns.shape[-1], PRODUCT_LENGTH)
    return np.log(np.multiply.reduceat(returns, start_indices, axis=-1)).sum(axis=-1)


def mix_log_wealth(log_wealth: NDArray, bets: Bets) -> NDArray:
    """Return the logarithm of the e-value, the weighted mean of the wealth over the bets.

    Args:
        log_wealth: With shape (bets, ...).
        bets: Their weights.
    """
    maximum = log_wealth.max(axis=0)
    return maximum + np.log(np.exp(log_wealth - maximum).T @ bets.weights).T


def compute_minimum_mean(total: ArrayLike, count: int, population_size: int) -> NDArray:
    """Return the mean of a finite population if every value that remains is -1.

    Args:
        total, count: Of the values drawn so far.
        population_size: The number of values in all.
    """
    return (np.asarray(total) - (population_size - count)) / population_size


def compute_lower_bound(
    values: NDArray, log_threshold: float, bets: Bets, population_size: int | None = None
) -> float:
    """Return the largest mean whose e-value reaches the threshold, or the smallest possible mean.

    Args:
        values: From -1 to 1, in the order in which they were drawn.
        log_threshold: log(1 / alpha), for a bound that ever fails with probability at most alpha.
        bets: The prior on the bet.
        population_size: N, or None for independent values.

    >>> round(compute_lower_bound(np.ones(100), np.log(20), create_geometric_bets(100)), 2)
    0.93
    """

    def is_rejected(null_mean: float) -> bool:
        log_wealth = compute_log_wealth(compute_returns(values, null_mean, bets, population_size))
        return bool(mix_log_wealth(log_wealth, bets) >= log_threshold)

    minimum_mean = -1.0
    if population_size is not None:
        minimum_mean = float(compute_minimum_mean(values.sum(), len(values), population_size))
    return find_rejection_boundary(is_rejected, minimum_mean, float(values.mean()))


def find_rejection_boundary(
    is_rejected: Callable[[float], bool], lower_mean: float, upper_mean: float
) -> float:
    """Return the largest rejected mean in a range, by bisection, or `lower_mean` if there is none.

    Args:
        is_rejected: True below the boundary, and false above it.
        lower_mean, upper_mean: The range.
    """
    for _ in range(BISECTION_STEP_COUNT):
        midpoint = (lower_mean + upper_mean) / 2
        if is_rejected(midpoint):
            lower_mean = midpoint
        else:
            upper_mean = midpoint
    return lower_mean


def compute_score_interval(
    scores: NDArray, confidence_level: float, bets: Bets, population_size: int | None = None
) -> tuple[float, float]:
    """Return a confidence sequence's current interval for a mean score; alpha / 2 on each side.

    Args:
        scores: From 0 to 1, in the order in which they were drawn.
        confidence_level: 1 - alpha, the probability that it holds the mean at all times.
        bets: The prior on the bet.
        population_size: N, or None for independent scores.
    """
    values = 2.0 * scores - 1
    log_threshold = np.log(2 / (1 - confidence_level))
    lower_bound = compute_lower_bound(values, log_threshold, bets, population_size)
    upper_bound = -compute_lower_bound(-values, log_threshold, bets, population_size)
    return (1 + lower_bound) / 2, (1 + upper_bound) / 2
