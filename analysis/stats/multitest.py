"""Adjustments for multiple tests, which keep the probability of any false positive under alpha."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.stats.binomial import compute_binomial_tail


def adjust_holm(pvalues: NDArray) -> NDArray:
    """Return Holm's adjusted p-values, which are valid under any dependence.

    The i-th smallest of m is multiplied by m - i + 1, and raised to the one before it if that is
    larger. Holm (1979), Scand. J. Statist. 6, 65-70.

    Args:
        pvalues: One for each test.

    >>> adjust_holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1)


def compute_bonferroni_level(confidence_level: float, test_count: int) -> float:
    """Return 1 - alpha / m, the confidence level for each of m tests.

    Args:
        confidence_level: 1 - alpha, for all of them together.
        test_count: m.
    """
    return 1 - (1 - confidence_level) / test_count


def compute_holm_level(significant_mask: NDArray, confidence_level: float) -> float:
    """Return the level at which intervals exclude zero for exactly the tests that Holm rejects.

    Holm's procedure stops at the threshold alpha / (tests not rejected). Every rejected p-value is
    under it, and no other is.

    Args:
        significant_mask: Holm's decision on each test.
        confidence_level: 1 - alpha.

    >>> round(compute_holm_level(np.array([True, False, False]), 0.95), 3)
    0.975
    """
    return compute_bonferroni_level(confidence_level, max(1, int(np.sum(~significant_mask))))


def classify_with_holm(
    classifiers: Sequence[Callable[[float], int]], confidence_level: float
) -> list[int]:
    """Return each test's outcome under Holm's procedure, for tests that give no p-value.

    The m undecided tests are repeated at 1 - alpha / m until a pass decides none of them.

    Args:
        classifiers: Each maps a confidence level to an outcome, which is 0 if undecided.
        confidence_level: 1 - alpha.
    """
    outcomes = [0] * len(classifiers)
    while undecided_indices := [index for index, outcome in enumerate(outcomes) if not outcome]:
        adjusted_level = compute_bonferroni_level(confidence_level, len(undecided_indices))
        for index in undecided_indices:
            outcomes[index] = classifiers[index](adjusted_level)
        if outcomes.count(0) == len(undecided_indices):
            break
    return outcomes


def select_significant_sign_tests(
    loss_counts: NDArray, discordant_counts: NDArray, weights: NDArray, threshold: float
) -> NDArray:
    """Return a mask of the one-sided sign tests that a discrete, weighted Bonferroni test rejects.

    With few discordant questions, a test can attain only a few p-values, so it uses less than its
    `threshold`. The unused probability is redistributed. Test k gets the threshold
    t_k = max(threshold, c w_k), and its exact size is a_k, the largest attainable p-value that is
    at most t_k. The factor c is as large as keeps the sum of the a_k under that of the original
    thresholds. This is a union bound given the discordant counts, so it needs no independence.

    Westfall and Wolfinger (1997), Amer. Statist. 51, 3-8. The weights and the floor are our own.

    Args:
        loss_counts: For each test, the discordant questions that were lost.
        discordant_counts: For each test, the questions that were lost or won.
        weights: w. They may depend on `discordant_counts`, but not on `loss_counts`.
        threshold: Bonferroni's, for one side of one test.

    >>> counts = np.array([6, 3, 4])  # 1/64 is over the threshold, but no other test can reach it
    >>> select_significant_sign_tests(counts, counts, np.ones(3), 0.01).tolist()
    [True, False, False]
    """
    pvalues = compute_binomial_tail(loss_counts, discordant_counts, 0.5)
    # For each test, the smallest factor c that rejects it, with a tolerance for rounding error.
    factors = (1 + 1e-9) * pvalues / np.maximum(weights, 1e-100)
    total_sizes = np.zeros(len(pvalues))
    for discordant_count, weight in zip(discordant_counts, weights, strict=True):
        thresholds = np.maximum(threshold, factors * weight)
        total_sizes += _compute_sign_test_size(int(discordant_count), thresholds)
    is_within_budget = np.maximum(total_sizes, pvalues) < threshold * len(pvalues)
    return is_within_budget | (pvalues < threshold)


def _compute_sign_test_size(discordant_count: int, thresholds: NDArray) -> NDArray:
    """Return the largest one-sided p-value that is attainable and at most each threshold, or 0."""
    median_count = discordant_count // 2
    # By Hoeffding's inequality, the p-value of any larger count is under 1e-21.
    max_count = median_count + 5 * int(np.sqrt(discordant_count) + 1)
    loss_counts = np.arange(max_count, median_count - 1, -1)
    attainable_pvalues = compute_binomial_tail(loss_counts, discordant_count, 0.5)
    return attainable_pvalues[np.searchsorted(attainable_pvalues, thresholds, side="right") - 1]
