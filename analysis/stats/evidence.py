"""Chooses each test and interval. The formulas are in the modules that it imports.

| Scores                   | One score     | A difference                        |
|--------------------------|---------------|-------------------------------------|
| Binary, equally weighted | Wilson        | Exact McNemar, with melded interval |
| Any other                | Korn-Graubard | Paired t, with three guards         |
| With no upper bound      | Gamma         | Paired t, with three guards         |

A judge's scores that are corrected by labels, in `prediction_powered.py`, are of the second kind.

Each further random effect, of clusters or of runs, adds a t test. The largest p-value and the
widest interval count, so allowing for a source of variance never adds confidence.

An interval inverts its test: it excludes zero exactly when p < 1 - confidence_level. Both depend on
the scores of that pair alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.stats import intervals, paired_t
from analysis.stats.arrays import ZERO_MODEL, Bounds, Interval, ModelRuns, enclose_intervals
from analysis.stats.differences import DifferenceBounds, PairedDifferences
from analysis.stats.estimators import Estimate
from analysis.stats.mcnemar import compute_exact_pvalue
from analysis.stats.melded import compute_melded_interval
from analysis.stats.unbounded import compute_unbounded_interval
from analysis.stats.variance import SamplingMoments
from analysis.stats.variance_components import RunVarianceComponents, estimate_run_variance


@dataclass(frozen=True, eq=False)
class PairedEstimates:
    """Every model's mean and every pair's difference, in the units of the scores.

    Attributes:
        estimate: The means, with their sampling error over questions and clusters.
        bounds: The lowest and highest possible score. No test uses them.
        runs: The variance over runs; None if each model has one run.
    """

    estimate: Estimate
    bounds: Bounds
    runs: RunVarianceComponents | None

    @classmethod
    def from_estimate(
        cls, estimate: Estimate, bounds: Bounds = (0, 1), runs: Sequence[ModelRuns] | None = None
    ) -> PairedEstimates:
        """Return `estimate` with its runs as a random effect.

        Args:
            estimate: The result of an `Estimator`.
            bounds: The lowest and highest possible score.
            runs: For each model, the runs that its scores average.

        >>> from analysis.stats.estimators import estimate_mean
        >>> estimates = PairedEstimates.from_estimate(estimate_mean(np.array([[1] * 6, [0] * 6])))
        >>> float(estimates.compute_pvalue(np.array(0), np.array(1)))
        0.03125
        """
        if runs is None:
            return cls(estimate, bounds, None)
        components = estimate_run_variance(runs, estimate.question_weights, estimate.moments)
        return cls(estimate, bounds, components)

    @property
    def means(self) -> NDArray:
        return self.estimate.means

    @property
    def differences(self) -> PairedDifferences:
        return self.estimate.differences

    @property
    def question_count(self) -> int:
        return self.estimate.question_count

    def is_exact(self, a: NDArray, b: NDArray) -> NDArray:
        """Return whether each pair gets McNemar's exact test.

        Args:
            a, b: The model indices of each pair.
        """
        return self.differences.is_binary(a, b) & self.estimate.is_equally_weighted

    def compute_pvalue(self, a: NDArray, b: NDArray) -> NDArray:
        """Return each pair's two-sided p-value.

        Args:
            a, b: The model indices of each pair.
        """
        mean_difference = self.means[a] - self.means[b]
        exact_mask = self.is_exact(a, b)
        pvalue = np.empty(np.shape(a))
        if exact_mask.any():
            discordant_counts = self.differences.count_discordant(a[exact_mask], b[exact_mask])
            pvalue[exact_mask] = compute_exact_pvalue(*discordant_counts)
        if not exact_mask.all():
            inputs = self._get_t_test_inputs(a[~exact_mask], b[~exact_mask])
            pvalue[~exact_mask] = paired_t.compute_guarded_pvalue(*inputs)

        if cluster_moments := self.estimate.cluster_moments:
            moments = cluster_moments.select_pairs(a, b)
            pvalue = np.maximum(pvalue, paired_t.compute_skew_pvalue(mean_difference, moments))
        if self.runs:
            pvalue = np.maximum(pvalue, self.runs.compute_pvalue(mean_difference, a, b))
        return np.minimum(pvalue, 1)

    def compute_difference_interval(
        self, a: NDArray, b: NDArray, confidence_level: float
    ) -> Interval:
        """Return the confidence interval for each pair's difference.

        Args:
            a, b: The model indices of each pair.
            confidence_level: The coverage probability.
        """
        mean_difference = np.asarray(self.means[a] - self.means[b])
        score_range = np.array(self.differences.compute_score_range(a, b))
        exact_mask = self.is_exact(a, b)
        bounds = np.empty((2, *mean_difference.shape))
        if exact_mask.any():
            counts = self.differences.count_discordant(a[exact_mask], b[exact_mask])
            melded = compute_melded_interval(*counts, self.question_count, confidence_level)
            bounds[:, exact_mask] = np.multiply(melded, score_range[exact_mask])
        if not exact_mask.all():
            inputs = self._get_t_test_inputs(a[~exact_mask], b[~exact_mask])
            bounds[:, ~exact_mask] = paired_t.compute_guarded_interval(*inputs, confidence_level)
            score_range[~exact_mask] = inputs[-1].score_range

        candidates = [(mean_difference, mean_difference), (bounds[0], bounds[1])]
        if cluster_moments := self.estimate.cluster_moments:
            moments = cluster_moments.select_pairs(a, b)
            candidates += [
                paired_t.compute_skew_interval(mean_difference, moments, confidence_level)
            ]
        if self.runs:
            candidates += [self.runs.compute_interval(mean_difference, a, b, confidence_level)]
        lower_bound, upper_bound = enclose_intervals(*candidates)

        # No difference can exceed the range of the pair's scores.
        lower_bound = np.maximum(lower_bound, np.minimum(-score_range, mean_difference))
        upper_bound = np.minimum(upper_bound, np.maximum(score_range, mean_difference))
        return lower_bound, upper_bound

    def compute_score_interval(self, confidence_level: float) -> Interval:
        """Return the confidence interval for each model's mean.

        Args:
            confidence_level: The coverage probability.
        """
        scale_min, scale_max = self.bounds
        if scale_max == np.inf:
            return compute_unbounded_interval(self.estimate, self.runs, confidence_level)
        scale_width = scale_max - scale_min
        rows = np.arange(len(self.means))

        def compute_guarded_interval(moments: SamplingMoments) -> Interval:
            return paired_t.compute_guarded_score_interval(
                self.means, moments.select_pairs(rows, ZERO_MODEL), self.bounds, confidence_level
            )

        # These intervals are on a scale from 0 to 1.
        exact_mask = self.differences.is_binary_on(self.bounds) & self.estimate.is_equally_weighted
        bounds = np.zeros((2, len(rows)))
        if not exact_mask.all():
            bounds[:] = compute_guarded_interval(self.estimate.question_moments)
        if exact_mask.any():
            proportions = intervals.rescale_to_unit(self.means[exact_mask], self.bounds)
            bounds[:, exact_mask] = intervals.compute_wilson_interval(
                proportions * self.question_count, self.question_count, confidence_level
            )
        if cluster_moments := self.estimate.cluster_moments:
            cluster_interval = compute_guarded_interval(cluster_moments)
            bounds[:] = enclose_intervals((bounds[0], bounds[1]), cluster_interval)

        lower_bound, upper_bound = scale_min + scale_width * bounds
        candidates = [(self.means, self.means), (lower_bound, upper_bound)]
        if self.runs:
            candidates += [
                self.runs.compute_interval(self.means, rows, ZERO_MODEL, confidence_level)
            ]
        lower_bound, upper_bound = enclose_intervals(*candidates)
        return np.maximum(lower_bound, scale_min), np.minimum(upper_bound, scale_max)

    def compute_variance(self, a: NDArray, b: NDArray = ZERO_MODEL) -> NDArray:
        """Return the squared standard error of each difference, over every random effect.

        Args:
            a, b: The model indices of each pair. Without `b`, it is that of the mean of `a`.
        """
        variance = self.estimate.moments.variance[a, b]
        if self.runs is None:
            return variance
        return np.maximum(variance, self.runs.question_variance[a, b] + self.runs.variance[a, b])

    def compute_standard_error(self, a: NDArray, b: NDArray = ZERO_MODEL) -> NDArray:
        """Return the square root of `compute_variance`.

        Args:
            a, b: The model indices of each pair. Without `b`, it is that of the mean of `a`.
        """
        return np.sqrt(self.compute_variance(a, b))

    def _get_t_test_inputs(
        self, a: NDArray, b: NDArray
    ) -> tuple[NDArray, SamplingMoments, DifferenceBounds]:
        mean_difference = self.means[a] - self.means[b]
        moments = self.estimate.question_moments.select_pairs(a, b)
        return mean_difference, moments, self.estimate.bound_differences(a, b)
