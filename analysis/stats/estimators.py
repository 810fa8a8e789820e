"""Estimators: scores in; estimates, standard errors and degrees of freedom out.

A new quantity, such as a cost ratio, is one function from scores to an `Estimate`. The tests and
intervals of `evidence.py`, and all that rests on them, then apply to it unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from analysis.stats import variance
from analysis.stats.arrays import (
    ZERO_MODEL,
    ProgressTracker,
    compute_group_means,
    list_group_columns,
)
from analysis.stats.differences import DifferenceBounds, PairedDifferences
from analysis.stats.shared_questions import compute_design_effect
from analysis.stats.variance import SamplingMoments


@dataclass(frozen=True, eq=False)
class Estimate:
    """Each model's estimate, with the sampling error of it and of every difference.

    Attributes:
        means: One estimate for each model.
        question_moments: The sampling error if the questions are independent.
        differences: The per-question values behind the estimates.
        unequal_weights: Each question's weight, summing to 1; None if they are equal.
        cluster_moments: The sampling error if whole clusters are sampled; None if they are not.
        benchmark_means: For a suite's average, shape (benchmarks, models).
    """

    means: NDArray
    question_moments: SamplingMoments
    differences: PairedDifferences
    unequal_weights: NDArray | None = None
    cluster_moments: SamplingMoments | None = None
    benchmark_means: NDArray | None = None

    @property
    def moments(self) -> SamplingMoments:
        """The sampling error over the largest unit that is sampled."""
        return self.cluster_moments or self.question_moments

    @property
    def standard_errors(self) -> NDArray:
        """One for each of `means`."""
        return np.sqrt(self.moments.variance[:-1, ZERO_MODEL])

    @property
    def degrees_of_freedom(self) -> float:
        return self.moments.degrees_of_freedom

    @property
    def question_count(self) -> int:
        return self.differences.scores.shape[1]

    @property
    def is_equally_weighted(self) -> bool:
        return self.unequal_weights is None

    @property
    def question_weights(self) -> NDArray:
        if self.unequal_weights is None:
            return np.full(self.question_count, 1 / self.question_count)
        return self.unequal_weights

    def bound_differences(self, a: NDArray, b: NDArray) -> DifferenceBounds:
        """Return the inputs of the guards. With unequal weights, no pair counts as dense.

        Args:
            a, b: The model indices of each pair.
        """
        sum_of_squares = _sum_squared_differences(self, a, b) * self.is_equally_weighted
        return self.differences.bound_differences(a, b, sum_of_squares)


class Estimator(Protocol):
    """A function of scores with shape (models, questions). Bind other arguments with `partial`."""

    def __call__(self, scores: NDArray, /) -> Estimate: ...


class Benchmark(NamedTuple):
    """One benchmark's questions within the scores, and how they are averaged.

    Attributes:
        columns: Its questions.
        weight: Its weight in a suite's average.
        cluster_indices: Each question's cluster, numbered from 0; None without two clusters.
        is_macro_averaged: Whether its clusters are subjects of equal weight.
        question_keys: Each question's id, numbered over the suite; None if no id is in two of its
            benchmarks.
        cluster_keys: Likewise each question's cluster name, or its id if it has no cluster.
    """

    columns: slice
    weight: float = 1.0
    cluster_indices: NDArray | None = None
    is_macro_averaged: bool = False
    question_keys: NDArray | None = None
    cluster_keys: NDArray | None = None


def select_estimator(
    benchmarks: Sequence[Benchmark], cluster: bool = False, track: ProgressTracker = iter
) -> Estimator:
    """Return the estimator for one benchmark, or for the average of several.

    Args:
        benchmarks: The benchmarks that the scores hold.
        cluster: Whether clusters are a random sample.
        track: Wraps long loops, to show progress.
    """
    if len(benchmarks) > 1:
        return partial(estimate_suite_average, benchmarks=benchmarks, cluster=cluster, track=track)
    cluster_indices = benchmarks[0].cluster_indices
    estimator: Estimator = partial(estimate_mean, track=track)
    if cluster_indices is None:
        return estimator
    if benchmarks[0].is_macro_averaged:
        estimator = partial(estimate_macro_average, subject_indices=cluster_indices, track=track)
    if cluster:
        return lambda scores: add_cluster_variance(estimator(scores), cluster_indices)
    return estimator


def estimate_mean(scores: NDArray, track: ProgressTracker = iter) -> Estimate:
    """Estimate the mean over independent questions of equal weight.

    Args:
        scores: Shape (models, questions). Integer scores must be 0 or 1.
        track: Wraps long loops, to show progress.

    >>> estimate = estimate_mean(np.array([[1, 0, 0, 0]]))
    >>> estimate.means.tolist(), estimate.standard_errors.tolist(), estimate.degrees_of_freedom
    ([0.25], [0.25], 3.0)
    """
    differences = PairedDifferences(scores, track)
    if scores.dtype.kind == "f" or differences.joint_success_counts is None:
        means = _merge_rounding_ties(scores.mean(axis=1))
        return Estimate(means, variance.estimate_iid_variance(scores, track), differences)
    joint_counts = differences.joint_success_counts
    question_count = scores.shape[1]
    means = joint_counts.diagonal() / question_count
    moments = variance.estimate_binary_variance(joint_counts, question_count)
    return Estimate(means, moments, differences)


def estimate_macro_average(
    scores: NDArray, subject_indices: NDArray, track: ProgressTracker = iter
) -> Estimate:
    """Estimate the mean of the subjects' means, with the subjects as fixed strata.

    Args:
        scores: Shape (models, questions).
        subject_indices: Each question's subject, numbered from 0.
        track: Wraps long loops, to show progress.
    """
    sizes = np.bincount(subject_indices)
    weights = np.full(len(sizes), 1 / len(sizes))
    means = compute_group_means(scores, subject_indices) @ weights

    pooled = estimate_mean(scores, track)
    pooled_variance, typical_square = _compute_pooled_statistics(pooled)
    columns = list_group_columns(subject_indices)
    strata = (
        (variance.estimate_iid_variance(scores[:, columns[index]]), typical_square)
        for index in track(range(len(sizes)))
    )
    moments = variance.estimate_stratified_variance(strata, sizes, weights, pooled_variance)
    question_weights = (weights / sizes)[subject_indices]
    return Estimate(_merge_rounding_ties(means), moments, pooled.differences, question_weights)


def estimate_suite_average(
    scores: NDArray,
    benchmarks: Sequence[Benchmark],
    cluster: bool = False,
    track: ProgressTracker = iter,
) -> Estimate:
    """Estimate the weighted mean of the benchmarks' estimates, with them as fixed strata.

    Args:
        scores: Shape (models, questions), with the benchmarks' questions side by side.
        benchmarks: Each one's questions, weight and kind of average.
        cluster: Whether the clusters within a benchmark are a random sample.
        track: Wraps long loops, to show progress.
    """
    parts = [
        select_estimator([benchmark], cluster, track)(scores[:, benchmark.columns])
        for benchmark in benchmarks
    ]
    weights = np.array([benchmark.weight for benchmark in benchmarks])
    weights = weights / weights.sum()
    benchmark_means = np.array([part.means for part in parts])

    pooled = estimate_mean(scores)
    pooled_variance, typical_square = _compute_pooled_statistics(pooled)
    all_pairs = np.indices((len(scores),) * 2)
    fractional_pairs = np.nonzero(~pooled.differences.is_binary(*all_pairs))
    sizes = np.array([part.question_moments.effective_sample_size for part in parts])

    def combine_moments(moments: Sequence[SamplingMoments]) -> SamplingMoments:
        squares = (
            _floor_typical_square(typical_square, part.differences, fractional_pairs)
            for part in parts
        )
        strata = zip(moments, squares, strict=True)
        return variance.estimate_stratified_variance(strata, sizes, weights, pooled_variance)

    benchmark_scores = [part.differences.scores for part in parts]
    question_weights = [w * part.question_weights for w, part in zip(weights, parts, strict=True)]
    compute_effect = partial(compute_design_effect, benchmark_scores, question_weights)
    question_effect = compute_effect([benchmark.question_keys for benchmark in benchmarks])
    question_moments = combine_moments([part.question_moments for part in parts])
    cluster_moments = None
    if any(part.cluster_moments for part in parts):
        cluster_effect = compute_effect([benchmark.cluster_keys for benchmark in benchmarks])
        cluster_moments = combine_moments([part.moments for part in parts])
        cluster_moments = cluster_moments.apply_design_effect(
            np.maximum(cluster_effect, question_effect)
        )
    return Estimate(
        means=_merge_rounding_ties(weights @ benchmark_means),
        question_moments=question_moments.apply_design_effect(question_effect),
        differences=pooled.differences,
        unequal_weights=np.concatenate(question_weights),
        cluster_moments=cluster_moments,
        benchmark_means=benchmark_means,
    )


def add_cluster_variance(estimate: Estimate, cluster_indices: NDArray) -> Estimate:
    """Return the same means, with the clusters as a random sample too.

    Args:
        estimate: Of a mean, or of a macro average over these clusters.
        cluster_indices: Each question's cluster, numbered from 0.
    """
    cluster_moments = variance.estimate_cluster_variance(
        estimate.differences.scores,
        cluster_indices,
        estimate.question_moments,
        is_macro_averaged=not estimate.is_equally_weighted,
    )
    return replace(estimate, cluster_moments=cluster_moments)


def _sum_squared_differences(estimate: Estimate, a: NDArray, b: NDArray) -> NDArray:
    """Return n (n - 1) V + n d^2: the sum of squared differences, if weights are equal."""
    n = estimate.question_count
    mean_difference = estimate.means[a] - estimate.means[b]
    return estimate.question_moments.variance[a, b] * n * (n - 1) + n * mean_difference**2


def _compute_pooled_statistics(pooled: Estimate) -> tuple[NDArray, NDArray]:
    """Return each difference's variance on one question, and its mean square where it is not 0.

    For a single score, its variance takes the place of that mean square.
    """
    pooled_variance = pooled.question_moments.variance * pooled.question_count
    a, b = np.indices((len(pooled.means),) * 2)
    a_only, b_only = pooled.differences.count_discordant(a, b)
    typical_square = _sum_squared_differences(pooled, a, b) / np.maximum(a_only + b_only, 1)
    typical_square = np.pad(typical_square, (0, 1))
    typical_square[:, ZERO_MODEL] = typical_square[ZERO_MODEL] = pooled_variance[ZERO_MODEL]
    return pooled_variance, typical_square


def _floor_typical_square(
    typical_square: NDArray, benchmark: PairedDifferences, fractional_pairs: tuple[NDArray, ...]
) -> NDArray:
    """Return `typical_square`, raised to R^2 for each pair that is binary on this benchmark.

    Fractional benchmarks lower the pooled value, but a binary difference is always R. So the floor
    applies to `fractional_pairs`, those that are not binary over the whole suite. Our own.
    """
    a, b = fractional_pairs
    floor = benchmark.is_binary(a, b) * benchmark.compute_score_range(a, b) ** 2
    floored_square = typical_square.copy()
    floored_square[a, b] = np.maximum(typical_square[a, b], floor)
    return floored_square


def _merge_rounding_ties(means: NDArray) -> NDArray:
    """Make means that differ only by rounding equal, so that question order cannot break a tie."""
    order = np.argsort(means)
    start_mask = np.diff(means[order], prepend=-np.inf) > 1e-13 * np.abs(means).max()
    merged = np.empty_like(means)
    merged[order] = means[order][start_mask][np.cumsum(start_mask) - 1]
    return merged
