"""The variance that a suite's average gains when its benchmarks share questions.

Translations of one benchmark, or two graders of the same answers, have correlated errors. Equal ids
do not prove that two questions are one, because most tools number every benchmark from 0. So the
covariance between equal ids counts only for a pair of models whose scores show it.
"""

from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import TIE_TOLERANCE, VARIANCE_FLOOR, ZERO_MODEL
from analysis.stats.variance import compute_difference_variance

SHARED_Z = 3  # standard errors by which the covariance must exceed 0
ROUNDING_TOLERANCE = 1e-9  # if only one benchmark varies, the standard error is 0


def encode_shared_names(names: Sequence[Sequence[Hashable]]) -> list[NDArray | None]:
    """Return each benchmark's keys, equal for equal names; all None if no two share a name.

    Args:
        names: For each benchmark, the name of each question's sampled unit.

    >>> [keys.tolist() for keys in encode_shared_names([["a", "b"], ["b", "c"]])]
    [[0, 1], [1, 2]]
    """
    key_by_name = {name: key for key, name in enumerate(dict.fromkeys(chain(*names)))}
    if len(key_by_name) == sum(len(set(benchmark_names)) for benchmark_names in names):
        return [None] * len(names)
    return [np.array([key_by_name[name] for name in benchmark_names]) for benchmark_names in names]


def compute_design_effect(
    scores: Sequence[NDArray], weights: Sequence[NDArray], keys: Sequence[NDArray | None]
) -> NDArray:
    """Return the factor on the variance of every difference, with `ZERO_MODEL` last.

    Let V_h be the sum of the squared contributions of benchmark h's n_h units to the error, and V
    their total. Let W be the same sum after the contributions with one key are added together. The
    factor is max(W / V, 1): the design effect of a sample in which each key is a cluster.

    Between independent benchmarks, W - V has a mean of 0, and a variance of at most
    2 ((sum of V_h / sqrt(n_h))^2 - sum of V_h^2 / n_h). The factor is 1 unless W - V exceeds
    `SHARED_Z` standard errors for the difference, or for either model's score. Our own.

    Args:
        scores: For each benchmark, shape (models, questions).
        weights: For each benchmark, its questions' weights in the average.
        keys: For each benchmark, from `encode_shared_names`.

    >>> copy = np.tile([[0, 1]], 20), np.full(40, 1 / 80), np.arange(40)
    >>> float(compute_design_effect(*zip(copy, copy))[0, ZERO_MODEL].round(9))
    2.0
    """
    present_keys = [benchmark_keys for benchmark_keys in keys if benchmark_keys is not None]
    if not present_keys:
        return np.ones(())
    key_totals = np.zeros((1 + max(map(np.max, present_keys)), len(scores[0])))
    variance, scaled_sum, scaled_squares = np.zeros((3, 1))
    for benchmark in zip(scores, weights, present_keys, strict=True):
        unit_keys, contributions = _compute_unit_contributions(*benchmark)
        key_totals[unit_keys] += contributions.T
        benchmark_variance = compute_difference_variance(contributions @ contributions.T)
        variance = variance + benchmark_variance
        scaled_sum = scaled_sum + benchmark_variance / np.sqrt(len(unit_keys))
        scaled_squares = scaled_squares + benchmark_variance**2 / len(unit_keys)
    excess_variance = compute_difference_variance(key_totals.T @ key_totals) - variance
    null_standard_error = np.sqrt(2 * np.maximum(scaled_sum**2 - scaled_squares, 0))

    shared_mask = excess_variance > SHARED_Z * null_standard_error + ROUNDING_TOLERANCE * variance
    score_mask = shared_mask[ZERO_MODEL]
    shared_mask = shared_mask | score_mask | score_mask[:, None]
    return 1 + shared_mask * np.maximum(excess_variance, 0) / np.maximum(variance, VARIANCE_FLOOR)


def _compute_unit_contributions(
    scores: NDArray, weights: NDArray, keys: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the distinct keys, and for each model and key the sum of weight * (score - mean)."""
    means = scores @ weights / weights.sum()
    unit_keys, unit_indices = np.unique(keys, return_inverse=True)
    terms = (scores - means[:, None]) * weights
    contributions = np.array([np.bincount(unit_indices, row) for row in terms])
    # The rounding errors of constant scores would be perfectly correlated.
    rounding_errors = TIE_TOLERANCE * np.abs(means) * weights.min()
    return unit_keys, contributions * (np.abs(contributions) > rounding_errors[:, None])
