"""Resample the questions with replacement, at any size, and rank the models again.

This is the bootstrap of Efron (1979), Ann. Statist. 7, 1-26.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.stats import _kernels, rank_stability
from analysis.stats.arrays import compute_group_means
from analysis.stats.estimators import Benchmark


class Stratum(NamedTuple):
    """Units that are resampled together: questions, or clusters as their means.

    Attributes:
        scores: Shape (models, units).
        weight: Of this stratum's mean in a model's score.
        cluster_sizes: The question count of each unit, if clusters are weighted by size.
    """

    scores: NDArray
    weight: float = 1.0
    cluster_sizes: NDArray | None = None

    def count_sampled_units(self, fraction: float) -> int:
        """Return how many units a resample takes, which is at least one.

        Args:
            fraction: The size of the resample over the number of questions.
        """
        return max(1, round(fraction * self.scores.shape[1]))


def build_strata(
    scores: NDArray, question_ids: Sequence[str], benchmarks: Sequence[Benchmark], cluster: bool
) -> list[Stratum]:
    """Return one stratum for each benchmark, or for each subject of a macro average.

    Args:
        scores: Shape (models, questions).
        question_ids: Questions are sorted by these, so that their input order never matters.
        benchmarks: Each one's questions, weight and kind of average.
        cluster: Whether whole clusters are the units.
    """
    strata = []
    for columns, weight, cluster_indices, is_macro_averaged, *_ in benchmarks:
        ids = question_ids[columns]
        order = sorted(range(len(ids)), key=ids.__getitem__)
        sorted_scores = scores[:, columns].take(order, axis=1)
        if cluster_indices is None or not (cluster or is_macro_averaged):
            strata.append(Stratum(sorted_scores, weight))
            continue
        sorted_indices = cluster_indices[order]
        sizes = np.bincount(sorted_indices)
        if cluster:
            cluster_means = compute_group_means(sorted_scores, sorted_indices)
            strata.append(Stratum(cluster_means, weight, None if is_macro_averaged else sizes))
        else:
            strata += [
                Stratum(sorted_scores[:, sorted_indices == index], 1 / len(sizes) * weight)
                for index in range(len(sizes))
            ]
    return strata


def normalize_scores(
    scores: NDArray, run_factor: NDArray | None, sign: int
) -> tuple[NDArray, NDArray | None]:
    """Return the scores from 0 to 1 with higher better, and `run_factor` on the same scale.

    Args:
        scores: Shape (models, questions).
        run_factor: From `RunVarianceComponents.compute_covariance_factor`; None without runs.
        sign: -1 if lower is better, and otherwise 1.
    """
    lowest, highest = float(scores.min()), float(scores.max())
    if scores.dtype.kind == "f" and highest > lowest:
        scores = (scores - lowest) / (highest - lowest)
        run_factor = None if run_factor is None else run_factor / (highest - lowest)
    scores = scores.clip(0, 1)
    return 1 - scores if sign < 0 else scores, run_factor


def bootstrap_ranks(
    strata: Sequence[Stratum],
    fractions: Sequence[float],
    resample_count: int,
    run_factor: NDArray | None,
    original_ranks: NDArray,
    top_count: int,
    *,
    rng: np.random.Generator,
    report_progress: Callable[[int, int], object],
) -> tuple[NDArray, dict[str, NDArray]]:
    """Return rank probabilities of shape (sizes, models, ranks), and the stability curves by name.

    Each curve of `compute_stability_outcomes` has its Monte Carlo standard error in `<name>_se`.

    Args:
        strata: Of scores from `normalize_scores`, best model first.
        fractions: Increasing sizes of a resample, over the number of questions.
        resample_count: The number of resamples of each size.
        run_factor: Turns standard normal vectors into run effects; None without runs.
        original_ranks: Each model's zero-based rank on all the questions.
        top_count: How many of the first ranks to follow, besides the first three.
        rng: The source of randomness.
        report_progress: Called with the size index and the resample count of each batch.
    """
    model_count = len(original_ranks)
    rank_counts = np.zeros((len(fractions), model_count, model_count))
    moments: dict[str, NDArray] = {}
    for size_index, merits in _resample_merits(strata, fractions, resample_count, run_factor, rng):
        start, end = _kernels.compute_tie_ranges(merits)
        rank_counts[size_index] += rank_stability.count_ranks(start, end)
        outcomes = rank_stability.compute_stability_outcomes(start, end, original_ranks, top_count)
        for name, values in outcomes.items():
            sums = moments.setdefault(name, np.zeros((2, len(fractions))))
            sums[:, size_index] += values.sum(), values @ values
        report_progress(size_index, merits.shape[1])
    rank_counts /= resample_count

    curves = {}
    for name, (sums, sums_of_squares) in moments.items():
        mean = sums / resample_count
        variance = np.maximum(sums_of_squares / resample_count - mean**2, 0)
        curves[name] = mean
        curves[f"{name}_se"] = np.sqrt(variance / max(resample_count - 1, 1))
    return rank_counts, curves


def _resample_merits(
    strata: Sequence[Stratum],
    fractions: Sequence[float],
    resample_count: int,
    run_factor: NDArray | None,
    rng: np.random.Generator,
) -> Iterator[tuple[int, NDArray]]:
    """Yield batches of a size index, and the values of shape (models, resamples) to rank by."""
    streams, factors = [], []
    for stratum in strata:
        unit_counts = [stratum.count_sampled_units(fraction) for fraction in fractions]
        if stratum.cluster_sizes is None:
            values = _kernels.convert_to_integers(stratum.scores)
            sizes = np.ones(values.shape[1], values.dtype)
        else:
            sizes = stratum.cluster_sizes
            values = np.rint(stratum.scores * sizes * _kernels.FIXED_POINT_SCALE).astype(np.int64)
        if len(strata) == 1 and run_factor is None:  # totals rank the models as means do
            yield from _kernels.sum_resamples(values, unit_counts, resample_count, rng=rng)
            return
        # The last row totals the sampled questions, and the factor undoes the integer scaling.
        rows = np.vstack([values, sizes])
        streams.append(_kernels.sum_resamples(rows, unit_counts, resample_count, rng=rng))
        score_total = stratum.scores.sum(axis=0, dtype=float) @ sizes
        factors.append(stratum.weight * score_total / max(values.sum(dtype=float), 1))
    for batches in zip(*streams, strict=True):
        means = sum(
            factor * totals[:-1] / totals[-1]
            for factor, (_, totals) in zip(factors, batches, strict=True)
        )
        if run_factor is not None:
            means = means + run_factor @ rng.standard_normal(np.shape(means))
        yield batches[0][0], np.round(np.asarray(means), 8)
