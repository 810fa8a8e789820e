"""The sampling variance of mean scores and their differences, over questions, clusters and strata.

Miller (2024), "Adding Error Bars to Evals", arXiv:2411.00640, sets out the cases.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analysis.stats._kernels import iterate_column_blocks
from analysis.stats.arrays import VARIANCE_FLOOR, ProgressTracker, compute_group_means

PSEUDO_COUNT = 3  # a sample with no difference could plausibly have held this many
MIN_STRATUM_SIZE = 10  # the pseudo-count is spread over at least this many questions
MIN_CLUSTER_VARIANCE_RATIO = 0.03  # between clusters over within; an assumption, chosen on MMLU


@dataclass(frozen=True)
class SamplingMoments:
    """The sampling error of every difference. Entry [a, b] is for the mean of a minus that of b.

    Attributes:
        variance: V, the sum of the squared contributions of the sampled units to the error.
        third_moment: The sum of the cubes of the same contributions.
        degrees_of_freedom: Those of `variance`.
        effective_sample_size: The number of equally weighted questions that is as precise.
    """

    variance: NDArray
    third_moment: NDArray
    degrees_of_freedom: float
    effective_sample_size: float

    @property
    def variance_slope(self) -> NDArray:
        """g, the third moment over the variance: how fast the variance grows with the mean."""
        return self.third_moment / np.maximum(self.variance, VARIANCE_FLOOR)

    def apply_design_effect(self, design_effect: NDArray) -> Self:
        """Return the moments as if each sampled unit had been counted this many times.

        Args:
            design_effect: The factor on each entry of `variance`.
        """
        return replace(
            self,
            variance=self.variance * design_effect,
            third_moment=self.third_moment * design_effect**2,
        )

    def select_pairs(self, a: NDArray, b: NDArray) -> SamplingMoments:
        """Return the moments of some pairs only, with the shape of `a`.

        Args:
            a, b: The model indices of each pair.
        """
        return SamplingMoments(
            self.variance[a, b],
            self.third_moment[a, b],
            self.degrees_of_freedom,
            self.effective_sample_size,
        )


def estimate_iid_variance(scores: NDArray, track: ProgressTracker = iter) -> SamplingMoments:
    """Return the moments for n independent questions: V = s^2 / n, on n - 1 degrees of freedom.

    Args:
        scores: Shape (models, questions).
        track: Wraps the loop, to show progress.

    >>> float(estimate_iid_variance(np.array([[1, 0, 1, 0]])).variance[0, -1].round(4))
    0.0833
    """
    question_count = scores.shape[1]
    degrees_of_freedom = max(question_count - 1, 1)
    means = scores.mean(axis=1, keepdims=True)
    contributions = (
        (scores[:, columns] - means) / np.sqrt(question_count * degrees_of_freedom)
        for columns in iterate_column_blocks(scores.shape, track)
    )
    return _sum_contributions(contributions, degrees_of_freedom, question_count)


def estimate_binary_variance(joint_success_counts: NDArray, question_count: int) -> SamplingMoments:
    """Return `estimate_iid_variance` in closed form, for scores of 0 or 1.

    Args:
        joint_success_counts: For each pair, the number of questions on which both score 1.
        question_count: The number of questions.
    """
    degrees_of_freedom = max(question_count - 1, 1)
    means = joint_success_counts.diagonal()[:, None] / question_count
    covariance = (joint_success_counts / question_count - means * means.T) / degrees_of_freedom
    coskewness = (1 - 2 * means) * covariance / np.sqrt(question_count * degrees_of_freedom)
    return _compute_difference_moments(covariance, coskewness, degrees_of_freedom, question_count)


def estimate_cluster_variance(
    scores: NDArray,
    cluster_indices: NDArray,
    question_moments: SamplingMoments,
    is_macro_averaged: bool = False,
) -> SamplingMoments:
    """Return the moments for G clusters sampled whole, on G - 1 degrees of freedom.

    With h the clusters' weights, the variance is the largest of three:

    - CR2, the sum of h^2 (cluster mean - mean)^2 / (1 - h), by Bell and McCaffrey (2002),
      Survey Methodology 28, 169-181;
    - that of `question_moments`;
    - that of `compute_random_effects_variance`.

    Args:
        scores: Shape (models, questions).
        cluster_indices: Each question's cluster, numbered from 0.
        question_moments: The moments of the same estimate if questions are independent.
        is_macro_averaged: Whether clusters have equal weight, rather than weight by size.
    """
    sizes = np.bincount(cluster_indices)
    cluster_count = len(sizes)
    cluster_means = compute_group_means(scores, cluster_indices)
    if is_macro_averaged:
        weights = np.full(cluster_count, 1 / cluster_count)
        iid_variance = estimate_iid_variance(scores).variance
    else:
        weights = sizes / len(cluster_indices)
        iid_variance = question_moments.variance

    residuals = cluster_means - (cluster_means @ weights)[:, None]
    contributions = residuals * weights / np.sqrt(1 - weights)
    sample_size = question_moments.effective_sample_size
    cr2 = _sum_contributions([contributions], cluster_count - 1, sample_size)
    modeled_variance = compute_random_effects_variance(cluster_means, sizes, weights, iid_variance)
    variance = np.maximum(np.maximum(cr2.variance, question_moments.variance), modeled_variance)
    return replace(cr2, variance=variance)


def compute_random_effects_variance(
    cluster_means: NDArray, sizes: NDArray, weights: NDArray, iid_variance: NDArray
) -> NDArray:
    """Guard for unequal clusters. Return the sum of h^2 (max(tau^2, 0.03 s^2) + s^2 / size).

    CR2 is too small whenever the few large clusters happen to agree. s^2 and tau^2 are the
    variances within and between clusters, by one-way analysis of variance. The floor,
    `MIN_CLUSTER_VARIANCE_RATIO`, is our own.

    Args:
        cluster_means: Shape (models, clusters).
        sizes: The number of questions in each cluster.
        weights: h, each cluster's weight in the mean.
        iid_variance: The pairwise variance from `estimate_iid_variance`.
    """
    cluster_count = len(sizes)
    n = int(sizes.sum())
    centered_means = cluster_means - (cluster_means @ sizes / n)[:, None]
    between_squares = compute_difference_variance((centered_means * sizes) @ centered_means.T)
    total_squares = iid_variance * n * (n - 1)
    within_variance = np.maximum(total_squares - between_squares, 0) / max(n - cluster_count, 1)
    excess_squares = between_squares - (cluster_count - 1) * within_variance
    between_variance = excess_squares / (n - sizes @ sizes / n)
    between_variance = np.maximum(between_variance, MIN_CLUSTER_VARIANCE_RATIO * within_variance)
    return between_variance * (weights @ weights) + within_variance * (weights**2 / sizes).sum()


def estimate_stratified_variance(
    strata: Iterable[tuple[SamplingMoments, NDArray]],
    sizes: NDArray,
    weights: NDArray,
    pooled_variance: NDArray,
) -> SamplingMoments:
    """Return the moments of a weighted mean of fixed strata: V = sum of w^2 V(stratum).

    The one stratum that falls furthest short of `compute_stratum_variance_floor`, after weighting,
    is raised to it. The degrees of freedom are Satterthwaite's for equal variances per question,
    and the effective sample size is Kish's.

    Args:
        strata: Each one's moments, and the typical square of a nonzero difference in it.
        sizes: Each stratum's effective sample size.
        weights: w, summing to 1.
        pooled_variance: Of one question over all strata, for a stratum with a single question.
    """
    variance = np.zeros_like(pooled_variance)
    third_moment = np.zeros_like(pooled_variance)
    shortfall = np.zeros_like(pooled_variance)
    stratum_degrees = []
    for (moments, typical_square), size, weight in zip(strata, sizes, weights, strict=True):
        stratum_variance = moments.variance if size > 1 else pooled_variance
        stratum_degrees.append(moments.degrees_of_freedom if size > 1 else sizes.sum())
        variance += weight**2 * stratum_variance
        third_moment += weight**3 * moments.third_moment
        floor = compute_stratum_variance_floor(typical_square, size)
        shortfall = np.maximum(shortfall, weight**2 * (floor - stratum_variance))
    unit_variances = weights**2 / sizes
    degrees_of_freedom = unit_variances.sum() ** 2 / np.sum(unit_variances**2 / stratum_degrees)
    sample_size = 1 / unit_variances.sum()
    return SamplingMoments(variance + shortfall, third_moment, degrees_of_freedom, sample_size)


def compute_stratum_variance_floor(typical_square: NDArray, size: float) -> NDArray:
    """Guard for small strata. Return 3 q / (n max(n, 10)).

    A small stratum that happens to hold no difference has an estimated variance of zero. This is
    the variance of its mean if `PSEUDO_COUNT` of its questions held a typical difference. Our own.

    Args:
        typical_square: q, the mean square of the nonzero differences.
        size: n, the stratum's effective sample size.
    """
    return PSEUDO_COUNT * typical_square / (size * max(size, MIN_STRATUM_SIZE))


def compute_difference_variance(covariance: NDArray) -> NDArray:
    """Return Var(A - B) = Var(A) + Var(B) - 2 Cov(A, B) for every pair, with `ZERO_MODEL` last.

    Args:
        covariance: Shape (models, models).

    >>> compute_difference_variance(np.array([[4.0, 1.0], [1.0, 2.0]])).tolist()
    [[0.0, 4.0, 4.0], [4.0, 0.0, 2.0], [4.0, 2.0, 0.0]]
    """
    padded = _append_zero_model(covariance)
    unpaired_variance = padded.diagonal()[:, None] + padded.diagonal()
    variance = unpaired_variance - 2 * padded
    return variance * (variance > 1e-11 * unpaired_variance)  # anything less is rounding error


def recover_covariance(variance: NDArray) -> NDArray:
    """Return the inverse of `compute_difference_variance`.

    Args:
        variance: Of every difference, with `ZERO_MODEL` last.
    """
    return (variance[:-1, -1:] + variance[-1:, :-1] - variance[:-1, :-1]) / 2


def compute_covariance_factor(covariance: NDArray) -> NDArray:
    """Return the symmetric square root, which gives standard normal vectors this covariance.

    Args:
        covariance: A symmetric matrix. Its negative eigenvalues count as 0.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    eigenvalues = np.where(eigenvalues > 1e-12 * np.abs(eigenvalues).max(), eigenvalues, 0)
    return (eigenvectors * np.sqrt(eigenvalues)) @ eigenvectors.T


def _sum_contributions(
    blocks: Iterable[NDArray], degrees_of_freedom: float, sample_size: float
) -> SamplingMoments:
    """Sum over blocks of shape (models, units): each unit's contribution to each mean's error."""
    covariance, coskewness = np.zeros(()), np.zeros(())
    for contributions in blocks:
        covariance = covariance + contributions @ contributions.T
        coskewness = coskewness + contributions**2 @ contributions.T
    return _compute_difference_moments(covariance, coskewness, degrees_of_freedom, sample_size)


def _compute_difference_moments(
    covariance: NDArray, coskewness: NDArray, degrees_of_freedom: float, sample_size: float
) -> SamplingMoments:
    """Expand (A - B)^2 and (A - B)^3, given the sums of A B and of A^2 B."""
    variance = compute_difference_variance(covariance)
    padded = _append_zero_model(coskewness)
    third_moment = padded.diagonal()[:, None] - padded.diagonal() - 3 * (padded - padded.T)
    third_moment = third_moment * (variance > 0)
    return SamplingMoments(variance, third_moment, float(degrees_of_freedom), float(sample_size))


def _append_zero_model(matrix: NDArray) -> NDArray:
    padded = np.zeros(np.add(matrix.shape, 1))  # `np.pad` is slow on small matrices
    padded[:-1, :-1] = matrix
    return padded
