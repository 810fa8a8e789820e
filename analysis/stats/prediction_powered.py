"""The scores that people would give, from a judge's scores and labels on a random subset.

This is PPI++ by Angelopoulos, Duchi and Zrnic (2023), arXiv:2311.01453, with one slope for each
model, so that a difference depends on that pair alone and every difference agrees with the scores.

`labels` has the shape and the scale of `scores`, with NaN where there is no label. Below, a model
has judge's scores j on N questions, and labels h on n of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.stats.alternatives import compute_correlation
from analysis.stats.arrays import TIE_TOLERANCE, Bounds
from analysis.stats.differences import PairedDifferences
from analysis.stats.estimators import Benchmark, Estimate
from analysis.stats.shared_questions import compute_design_effect
from analysis.stats.variance import SamplingMoments, estimate_iid_variance

MIN_LABEL_COUNT = 10  # for each model on each benchmark
OPPOSED_Z = 2
PARAMETER_COUNT = 2  # an intercept and a slope


class PredictionPoweredEstimate(Estimate):
    """An `Estimate` whose `differences` hold each label, and elsewhere the judge's score."""

    @property
    def is_equally_weighted(self) -> bool:
        """False, so no exact test applies: a labeled question has more weight than another."""
        return False


@dataclass(frozen=True)
class LabelMoments(SamplingMoments):
    """`SamplingMoments` whose sample sizes differ by pair. The inherited ones are the smallest.

    Attributes:
        pair_degrees: The degrees of freedom of each entry of `variance`.
        pair_sample_sizes: The effective number of labels behind each entry.
    """

    pair_degrees: NDArray
    pair_sample_sizes: NDArray

    def select_pairs(self, a: NDArray, b: NDArray) -> SamplingMoments:
        """Return the moments of some pairs only, each with its own sample size.

        Args:
            a, b: The model indices of each pair.
        """
        matrices = self.variance, self.third_moment, self.pair_degrees, self.pair_sample_sizes
        return SamplingMoments(*(matrix[a, b] for matrix in matrices))


class LabelFit(NamedTuple):
    """The regression of each model's labels on the judge's scores, on one benchmark.

    Attributes:
        means: mean(h) + b (mean of j on all N - mean of j on the n), for each model.
        predictions: b j, with the shape of the scores.
        residuals: h - b j, centered; 0 where there is no label.
        label_counts: n, for each model.
    """

    means: NDArray
    predictions: NDArray
    residuals: NDArray
    label_counts: NDArray


def fit_labels(scores: NDArray, labels: NDArray) -> LabelFit:
    """Fit the least-squares slope b, clipped so that b j spans from 0 to the range of the scale.

    For binary scores, b is therefore from 0 to 1. A judge that predicts nothing gets a slope near
    0, which leaves the mean of the labels.

    Args:
        scores: The judge's, with shape (models, questions).
        labels: With NaN where there is none.

    >>> fit_labels(np.array([[1, 0, 1, 1]]), np.array([[1, 0, np.nan, np.nan]])).means.tolist()
    [0.75]
    """
    scores = scores.astype(float)
    label_mask = ~np.isnan(labels)

    def center_labeled(values: NDArray) -> NDArray:
        return np.where(label_mask, values - values.mean(1, where=label_mask, keepdims=True), 0)

    centered_scores = center_labeled(scores)
    centered_labels = center_labeled(labels)
    sums_of_squares = (centered_scores**2).sum(axis=1)
    sums_of_products = (centered_scores * centered_labels).sum(axis=1)
    score_ranges = np.ptp(scores, axis=1)
    scale_ranges = np.maximum(np.ptp(merge_labels(scores, labels), axis=1), score_ranges)
    varies_mask = sums_of_squares > TIE_TOLERANCE * (scores**2).max(axis=1)
    slopes = np.zeros(len(scores))
    slopes[varies_mask] = np.clip(
        sums_of_products[varies_mask] / sums_of_squares[varies_mask],
        0,
        scale_ranges[varies_mask] / score_ranges[varies_mask],
    )

    score_shifts = scores.mean(axis=1) - scores.mean(axis=1, where=label_mask)
    return LabelFit(
        means=labels.mean(axis=1, where=label_mask) + slopes * score_shifts,
        predictions=slopes[:, None] * scores,
        residuals=centered_labels - slopes[:, None] * centered_scores,
        label_counts=label_mask.sum(axis=1),
    )


def merge_labels(scores: NDArray, labels: NDArray) -> NDArray:
    """Return each label, and the judge's score where there is none.

    Args:
        scores: The judge's.
        labels: With NaN where there is none.
    """
    return np.where(np.isnan(labels), scores, labels)


def compute_residual_inflation(label_count: ArrayLike, question_count: float) -> NDArray:
    """Return n / (n - 2) (1 + (1 - n / N) / (n - 3)), the factor on a mean squared residual.

    The first term allows for fitting the line to the same labels, and the second for the error of
    its slope. Cochran (1977), Sampling Techniques, chapter 12.

    Args:
        label_count: n.
        question_count: N.
    """
    n = np.asarray(label_count)
    slope_error = (1 - n / question_count) / (n - PARAMETER_COUNT - 1)
    return n / (n - PARAMETER_COUNT) * (1 + slope_error)


def compute_unobserved_error_variance(
    score_range: ArrayLike, label_count: ArrayLike, question_count: float
) -> NDArray:
    """Guard for few labels. Return R^2 / (n - 2) (1 / n - 1 / N).

    A judge that happens to agree with every label has a residual variance of 0. This is the
    variance if one more residual spanned the range R of the scores. Our own.

    Args:
        score_range: R.
        label_count: n.
        question_count: N.
    """
    n = np.asarray(label_count)
    return np.asarray(score_range) ** 2 / (n - PARAMETER_COUNT) * (1 / n - 1 / question_count)


def compute_pseudo_scores(fit: LabelFit) -> NDArray:
    """Return b j + (N / n) (h - b j), whose mean has the sampling error of the estimate.

    The second term counts on labeled questions only, so two models' labels pair where they overlap.

    Args:
        fit: Of one benchmark.
    """
    question_count = fit.predictions.shape[1]
    inflation = compute_residual_inflation(fit.label_counts, question_count)
    residual_weights = question_count / fit.label_counts * np.sqrt(inflation)
    return fit.predictions + residual_weights[:, None] * fit.residuals


def estimate_label_moments(fit: LabelFit, score_ranges: NDArray) -> LabelMoments:
    """Return the moments of the mean of `compute_pseudo_scores`, with the guard for few labels.

    A pair's n is the smaller of its two, and it has n - 2 degrees of freedom.

    Args:
        fit: Of one benchmark.
        score_ranges: R for each pair, with shape (models, models).
    """
    question_count = fit.predictions.shape[1]
    moments = estimate_iid_variance(compute_pseudo_scores(fit))

    counts = np.append(fit.label_counts, question_count)  # `ZERO_MODEL` needs no label
    pair_counts = np.minimum.outer(counts, counts)
    ranges = np.pad(score_ranges, (0, 1))
    ranges[-1, :-1] = ranges[:-1, -1] = score_ranges.diagonal()
    np.fill_diagonal(ranges, 0)
    variance = moments.variance + compute_unobserved_error_variance(
        ranges, pair_counts, question_count
    )
    return _build_moments(
        variance, moments.third_moment, pair_counts - PARAMETER_COUNT, pair_counts
    )


def combine_label_moments(parts: Sequence[LabelMoments], weights: NDArray) -> LabelMoments:
    """Return the moments of a weighted mean of benchmarks, as `estimate_stratified_variance` does.

    Args:
        parts: Of each benchmark.
        weights: Of the benchmarks, summing to 1.
    """
    w = weights[:, None, None]
    unit_variances = w**2 / [part.pair_sample_sizes for part in parts]
    degrees = [part.pair_degrees for part in parts]
    return _build_moments(
        variance=np.sum(w**2 * [part.variance for part in parts], axis=0),
        third_moment=np.sum(w**3 * [part.third_moment for part in parts], axis=0),
        degrees=unit_variances.sum(axis=0) ** 2 / np.sum(unit_variances**2 / degrees, axis=0),
        sample_sizes=1 / unit_variances.sum(axis=0),
    )


def estimate_prediction_powered(
    scores: NDArray,
    labels: NDArray,
    bounds: Bounds = (0, 1),
    benchmarks: Sequence[Benchmark] = (Benchmark(slice(None)),),
) -> PredictionPoweredEstimate:
    """Estimate each model's mean label. The labeled questions must be a random sample.

    Args:
        scores: The judge's, with shape (models, questions).
        labels: With NaN where there is none; at least `MIN_LABEL_COUNT` per model and benchmark.
        bounds: The lowest and highest possible label, to which each mean is clipped.
        benchmarks: Each one's questions and weight. Each has its own slopes.
    """
    merged_scores = merge_labels(scores, labels)
    model_pairs = np.indices((len(scores),) * 2)
    benchmark_means = []
    benchmark_moments = []
    pseudo_scores = []
    for benchmark in benchmarks:
        fit = fit_labels(scores[:, benchmark.columns], labels[:, benchmark.columns])
        differences = PairedDifferences(merged_scores[:, benchmark.columns])
        score_ranges = differences.compute_score_range(*model_pairs)
        benchmark_means.append(np.clip(fit.means, *bounds))
        benchmark_moments.append(estimate_label_moments(fit, score_ranges))
        pseudo_scores.append(compute_pseudo_scores(fit))
    weights = np.array([benchmark.weight for benchmark in benchmarks])
    weights = weights / weights.sum()
    question_counts = [part.shape[1] for part in pseudo_scores]
    question_weights = list(map(np.full, question_counts, weights / question_counts))
    question_keys = [benchmark.question_keys for benchmark in benchmarks]
    design_effect = compute_design_effect(pseudo_scores, question_weights, question_keys)
    moments = combine_label_moments(benchmark_moments, weights)
    return PredictionPoweredEstimate(
        means=np.clip(weights @ benchmark_means, *bounds),
        question_moments=moments.apply_design_effect(design_effect),
        differences=PairedDifferences(merged_scores),
        benchmark_means=np.array(benchmark_means),
    )


def count_label_wins(labels: NDArray, a: NDArray, b: NDArray) -> tuple[NDArray, NDArray]:
    """Return the number of questions on which a has the higher label, and on which b does.

    Args:
        labels: With NaN where there is none.
        a, b: The model indices of each pair.
    """
    labels = labels[:, ~np.isnan(labels).all(axis=0)]
    win_counts = np.array([(row > labels).sum(axis=1) for row in labels])
    return win_counts[a, b], win_counts[b, a]


def compute_agreement(scores: NDArray, labels: NDArray, bounds: Bounds) -> float:
    """Return 1 - mean |h - j| / scale width: for binary scores, the proportion that are equal.

    Args:
        scores: The judge's, for the answers that were labeled.
        labels: With NaN where there is none.
        bounds: The lowest and highest possible score.

    >>> compute_agreement(np.array([1, 0, 1]), np.array([1, 1, np.nan]), (0, 1))
    0.5
    """
    return 1 - float(np.nanmean(np.abs(labels - scores))) / (bounds[1] - bounds[0])


def compute_label_correlation(scores: NDArray, labels: NDArray) -> float | None:
    """Return Pearson's correlation over all labeled answers; None if either is constant.

    Args:
        scores: The judge's, for the answers that were labeled.
        labels: With NaN where there is none.
    """
    label_mask = ~np.isnan(labels)
    return compute_correlation(np.array([scores[label_mask], labels[label_mask]]))


def is_opposed(scores: NDArray, labels: NDArray) -> bool:
    """Return whether the labels fall as the scores rise, by `OPPOSED_Z` standard errors.

    Args:
        scores: The judge's, for the answers that were labeled.
        labels: With NaN where there is none.
    """
    correlation = compute_label_correlation(scores, labels) or 0
    return bool(correlation * np.sqrt(np.isfinite(labels).sum()) < -OPPOSED_Z)


def _build_moments(
    variance: NDArray, third_moment: NDArray, degrees: NDArray, sample_sizes: NDArray
) -> LabelMoments:
    minima = float(degrees.min()), float(sample_sizes.min())
    return LabelMoments(variance, third_moment, *minima, degrees, sample_sizes)
