"""Run a design many times, and measure each method's coverage, false positives and power."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.stats.multitest import adjust_holm
from analysis.stats.ranks import compute_rank_ranges
from analysis.studies.calibration.designs import (
    Design,
    LeaderboardBatch,
    approximate_variance_factor,
)
from analysis.studies.calibration.textbook import bootstrap_rank_ranges

CONFIDENCE_LEVEL, ALPHA = 0.95, 0.05

Observation = tuple[str, str, NDArray]  # method, measure, and its value on each leaderboard


def measure_design(
    design: Design,
    question_count: int,
    accuracy: float,
    model_count: int,
    trial_count: int,
    rng: Generator,
) -> Iterator[tuple[str, str, float, float]]:
    """Yield each method and measure, with its mean and Monte Carlo standard error.

    There are at least `trial_count` leaderboards of tied models, and as many of nearly tied ones.
    """
    variance_factor = approximate_variance_factor(design, question_count)
    close_accuracies = _space_accuracies(accuracy, model_count, variance_factor)
    max_batch_size = int(np.clip(10_000 // question_count, 4, 50))
    observations: dict[tuple[str, str], list[float]] = defaultdict(list)
    completed_count = 0
    while completed_count < trial_count:
        batch_size = min(trial_count - completed_count, max_batch_size)
        tied_batch = design(rng, np.full((batch_size, model_count), accuracy), question_count)
        close_batch = design(rng, np.tile(close_accuracies, (batch_size, 1)), question_count)
        for method, measure, batch_values in (
            *_observe_false_differences(tied_batch, model_count),
            *_observe_intervals(close_batch, model_count),
            *_observe_ranks(close_batch, model_count, rng),
        ):
            observations[method, measure].extend(batch_values)
        completed_count += len(tied_batch.true_means) // model_count
    for (method, measure), values in observations.items():
        standard_error = np.std(values) / np.sqrt(len(values) - 1)
        yield method, measure, float(np.mean(values)), float(standard_error)


def _space_accuracies(accuracy: float, model_count: int, variance_factor: float) -> NDArray:
    """Return true accuracies in steps of half a point at 50%, and less towards 0 and 1.

    The last model is about three standard errors below the first, for measuring power.
    """
    accuracies = accuracy - 0.02 * accuracy * (1 - accuracy) * np.arange(model_count)
    standard_error = np.sqrt(accuracy * (1 - accuracy) * variance_factor)
    accuracies[-1] = accuracy - min(0.75 * accuracy, 3 * standard_error)
    return accuracies


def _list_pairs(batch: LeaderboardBatch, model_count: int) -> tuple[NDArray, NDArray]:
    """Return the row indices of each pair, with shape (leaderboards, pairs)."""
    first_rows = np.arange(0, len(batch.true_means), model_count)[:, None]
    a, b = np.triu_indices(model_count, 1)
    return first_rows + a, first_rows + b


def _observe_false_differences(batch: LeaderboardBatch, model_count: int) -> Iterator[Observation]:
    """All the models are truly tied, so every significant difference is false."""
    for method, estimates in batch.methods.items():
        pvalues = estimates.compute_pvalue(*_list_pairs(batch, model_count))
        adjusted_minima = np.array([adjust_holm(row).min() for row in pvalues])
        yield method, "false_differences", (pvalues < ALPHA).mean(axis=1)
        yield method, "any_false_difference", adjusted_minima < ALPHA
        if method == "default":
            yield "no Holm adjustment", "any_false_difference", pvalues.min(axis=1) < ALPHA


def _observe_intervals(batch: LeaderboardBatch, model_count: int) -> Iterator[Observation]:
    true_means = batch.true_means
    rows = np.arange(len(true_means)).reshape(-1, model_count)
    a = rows[:, : model_count // 2]
    b = rows[:, ::-1][:, : model_count // 2]  # so that no model is in two pairs
    true_difference = true_means[a] - true_means[b]
    for method, estimates in batch.methods.items():
        lower_bound, upper_bound = estimates.compute_score_interval(CONFIDENCE_LEVEL)
        covered_mask = (lower_bound <= true_means) & (true_means <= upper_bound)
        yield method, "score_coverage", covered_mask[rows].mean(axis=1)
        yield method, "score_width", (upper_bound - lower_bound)[rows].mean(axis=1)

        lower_bound, upper_bound = estimates.compute_difference_interval(a, b, CONFIDENCE_LEVEL)
        covered_mask = (lower_bound <= true_difference) & (true_difference <= upper_bound)
        detected_mask = np.where(true_difference > 0, lower_bound > 0, upper_bound < 0)
        yield method, "gap_coverage", covered_mask.mean(axis=1)
        yield method, "gap_width", (upper_bound - lower_bound).mean(axis=1)
        yield method, "power", detected_mask[:, 0]
        if method == "default":
            errors = estimates.means[a] - estimates.means[b] - true_difference
            yield "known error", "squared_error", (errors**2).mean(axis=1)


def _observe_ranks(
    batch: LeaderboardBatch, model_count: int, rng: Generator
) -> Iterator[Observation]:
    true_means = batch.true_means.reshape(-1, model_count)
    a, b = _list_pairs(batch, model_count)
    for method, estimates in batch.methods.items():
        rank_ranges = []
        all_means = estimates.means.reshape(-1, model_count)
        for means, pvalues in zip(all_means, estimates.compute_pvalue(a, b), strict=True):
            dominance_mask = _orient_pvalues(adjust_holm(pvalues), means) < ALPHA
            rank_ranges.append(compute_rank_ranges(dominance_mask))
        yield method, "rank_coverage", _cover_true_ranks(np.array(rank_ranges), true_means)
    if "normal" in batch.methods:
        leaderboards = batch.scores.reshape(len(true_means), model_count, -1)
        ranges = [bootstrap_rank_ranges(scores, rng.spawn(1)[0]) for scores in leaderboards]
        yield "bootstrap ranks", "rank_coverage", _cover_true_ranks(np.array(ranges), true_means)


def _orient_pvalues(pvalues: NDArray, means: NDArray) -> NDArray:
    """Return a matrix with each pair's p-value at [higher mean, lower mean], and 1 elsewhere."""
    matrix = np.zeros((len(means), len(means)))
    matrix[~np.tri(len(means), dtype=bool)] = pvalues
    return np.where(means[:, None] > means, matrix + matrix.T, 1)


def _cover_true_ranks(rank_ranges: NDArray, true_means: NDArray) -> NDArray:
    """Return, for each leaderboard, whether all its ranges contain their true ranks."""
    true_ranks = 1 + (-true_means).argsort(axis=1).argsort(axis=1)
    covered_mask = (rank_ranges[:, 0] <= true_ranks) & (true_ranks <= rank_ranges[:, 1])
    return np.asarray(covered_mask.all(axis=1))
