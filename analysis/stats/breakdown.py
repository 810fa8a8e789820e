"""Where two models differ: cluster by cluster, and question by question."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import FIRST, SECOND, TIE_TOLERANCE, VARIANCE_FLOOR, ModelRuns
from analysis.stats.decisions import is_significant
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.multitest import adjust_holm
from analysis.stats.paired_t import compute_sign_test_floor


class _ClusterRuns(NamedTuple):
    names: Sequence[str]
    scores: NDArray


class Cluster(NamedTuple):
    """One cluster of a benchmark.

    Attributes:
        scores: Of the whole benchmark, with shape (2, questions).
        runs: The two models' runs on the whole benchmark, if any.
        columns: The cluster's question indices.
    """

    scores: NDArray
    runs: Sequence[ModelRuns] | None
    columns: NDArray

    def estimate_pair(self) -> PairedEstimates:
        """Return the estimates from this cluster's questions alone."""
        runs = None
        if self.runs:
            runs = [_ClusterRuns(run.names, run.scores[:, self.columns]) for run in self.runs]
        return PairedEstimates.from_estimate(estimate_mean(self.scores[:, self.columns]), runs=runs)


def find_significant_clusters(clusters: Sequence[Cluster], confidence_level: float) -> list[int]:
    """Return the index of each cluster in which Holm's procedure finds a difference.

    Args:
        clusters: All those of every benchmark.
        confidence_level: 1 - alpha, for all of them together.
    """
    pvalues = np.ones(len(clusters))
    for index, cluster in enumerate(clusters):
        scores_a, scores_b = cluster.scores[:, cluster.columns]
        smallest_pvalue = compute_sign_test_floor(int(np.count_nonzero(scores_a != scores_b)))
        if is_significant(smallest_pvalue, confidence_level):  # otherwise no test can reject
            pvalues[index] = cluster.estimate_pair().compute_pvalue(FIRST, SECOND)
    return np.flatnonzero(is_significant(adjust_holm(pvalues), confidence_level)).tolist()


def shrink_differences(mean_differences: NDArray, sizes: NDArray, scores: NDArray) -> NDArray:
    """Return each cluster's difference, moved towards the overall one by empirical Bayes.

    With s^2 the variance of one question's difference, and tau^2 the variance between clusters,
    each keeps tau^2 / (tau^2 + s^2 / size) of its distance. Efron and Morris (1975), JASA 70,
    311-319.

    Args:
        mean_differences: Of each cluster.
        sizes: The number of questions in each cluster.
        scores: Of the whole benchmark, with shape (2, questions).

    >>> scores = np.array([[1, 0, 0, 0], [0, 0, 1, 0]])
    >>> shrink_differences(np.array([0.5, -0.5]), np.array([2, 2]), scores).tolist()
    [0.25, -0.25]
    """
    question_variance = np.subtract(*scores, dtype=float).var()
    overall = np.average(mean_differences, weights=sizes)
    deviations = mean_differences - overall
    excess_squares = sizes @ deviations**2 - (len(sizes) - 1) * question_variance
    between_variance = max(excess_squares, 0) / max(sizes.sum() - sizes @ sizes / sizes.sum(), 1)
    total_variance = np.maximum(between_variance + question_variance / sizes, VARIANCE_FLOOR)
    return overall + deviations * between_variance / total_variance


def find_discordant_questions(scores: NDArray, sign: int) -> tuple[NDArray, NDArray]:
    """Return the indices of the questions that differ, and the first model's advantage on each.

    Args:
        scores: Shape (2, questions). The first model's largest loss comes first.
        sign: -1 if lower is better, and otherwise 1.
    """
    advantages = np.subtract(*scores, dtype=float) * sign
    indices = np.flatnonzero(np.abs(advantages) > TIE_TOLERANCE * np.abs(scores).max())
    indices = indices[np.argsort(advantages[indices], kind="stable")]
    return indices, advantages[indices]
