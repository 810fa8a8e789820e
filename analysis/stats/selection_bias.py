"""The winner's curse: how far the top score overstates its model, because it came first."""

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import ZERO_MODEL
from analysis.stats.evidence import PairedEstimates
from analysis.stats.intervals import compute_critical_value
from analysis.stats.multitest import compute_bonferroni_level
from analysis.stats.ranks import AllPairTests
from analysis.stats.variance import compute_covariance_factor, recover_covariance

BATCH_COUNT, BATCH_SIZE = 10, 2000
QUANTILE_SAMPLE_COUNT = 8000
MAX_CONTENDER_Z = 6  # a model this many standard errors behind the leader never comes first


def compute_leader_interval(tests: AllPairTests, sign: int) -> tuple[float, float]:
    """Return a confidence interval for the true score of whichever model came first.

    The leader's error is at most the largest error among the K models that could be best, and it
    is that error if they are tied. Let q be its 1 - alpha / 2 quantile, and s the leader's standard
    error. The usual interval allows for an error of z s, so its worse end moves out by q - z s, but
    no further than Bonferroni's interval at alpha / K. Selection does not understate a score, so
    the better end stays. With K = 1, this is the usual interval.

    It follows the locally simultaneous inference of Zrnic and Fithian (2024), Ann. Statist. 52,
    1227-1253, with no separate share of alpha for choosing the K models.

    Args:
        tests: Of every pair.
        sign: -1 if lower is better, and otherwise 1.
    """
    estimates, confidence_level = tests.estimates, tests.confidence_level
    candidates = tests.order[tests.could_be_best_mask]

    def compute_merit_interval(level: float) -> list[float]:
        bounds = estimates.compute_score_interval(level)
        return sorted(sign * float(bound[candidates[0]]) for bound in bounds)

    worse_end, better_end = compute_merit_interval(confidence_level)
    bonferroni_level = compute_bonferroni_level(confidence_level, len(candidates))
    bonferroni_end, _ = compute_merit_interval(bonferroni_level)

    covariance = _estimate_covariance(estimates, candidates)
    max_error = simulate_max_error_quantile(
        covariance, (1 + confidence_level) / 2, rng=np.random.default_rng(0)
    )
    usual_error = compute_critical_value(confidence_level) * np.sqrt(covariance[0, 0])
    shifted_end = max(worse_end - (max_error - usual_error), bonferroni_end)
    lower_bound, upper_bound = sorted([sign * min(shifted_end, worse_end), sign * better_end])
    return float(lower_bound), float(upper_bound)


def simulate_max_error_quantile(
    covariance: NDArray, probability: float, *, rng: np.random.Generator
) -> float:
    """Return a quantile of the largest entry of a normal vector with mean zero, from 8,000 of them.

    Args:
        covariance: Of the vector.
        probability: That of the quantile.
        rng: The source of the vectors.

    >>> round(simulate_max_error_quantile(np.eye(2), 0.25, rng=np.random.default_rng(0)) + 1, 1)
    1.0
    """
    factor = compute_covariance_factor(covariance)
    errors = rng.standard_normal((QUANTILE_SAMPLE_COUNT, len(factor))) @ factor
    return float(np.quantile(errors.max(axis=1), probability))


def estimate_leader_bias(tests: AllPairTests, sign: int) -> tuple[float, float, float]:
    """Return the leader's selection bias, that bias under a tie, and its corrected score.

    The first takes the observed means as true. The second takes all the models that could be best
    as tied, and is at least the first. The corrected score subtracts the first.

    Args:
        tests: Of every pair.
        sign: -1 if lower is better, and otherwise 1.
    """
    covariance = _estimate_covariance(tests.estimates, tests.order)
    means = tests.estimates.means[tests.order]
    bias = simulate_selection_bias(sign * means, covariance, rng=np.random.default_rng(0))

    candidates = np.flatnonzero(tests.could_be_best_mask)
    tied_bias = simulate_selection_bias(
        np.zeros(len(candidates)),
        covariance[np.ix_(candidates, candidates)],
        rng=np.random.default_rng(0),
    )
    return bias, max(bias, tied_bias), float(means[0]) - sign * bias


def simulate_selection_bias(
    means: NDArray, covariance: NDArray, *, rng: np.random.Generator
) -> float:
    """Return the mean error of whichever model comes first, over 20,000 normal error vectors.

    For two tied models whose difference has standard error s, it is s / sqrt(2 pi).

    Args:
        means: The true means; higher is better.
        covariance: Of their estimates.
        rng: The source of the errors.

    >>> round(simulate_selection_bias(np.zeros(2), np.eye(2) / 2, rng=np.random.default_rng(0)), 1)
    0.4
    """
    leader = int(means.argmax())
    variances = covariance.diagonal() + covariance[leader, leader] - 2 * covariance[leader]
    contender_mask = (means[leader] - means) ** 2 <= MAX_CONTENDER_Z**2 * np.maximum(variances, 0)
    contender_means = means[contender_mask]
    factor = compute_covariance_factor(covariance[np.ix_(contender_mask, contender_mask)])
    total = 0.0
    for _ in range(BATCH_COUNT):
        errors = rng.standard_normal((BATCH_SIZE, len(factor))) @ factor
        errors -= errors[:, [contender_means.argmax()]]  # a control variate, with mean zero
        winners = (contender_means + errors).argmax(axis=1)
        total += errors[np.arange(BATCH_SIZE), winners].mean()
    return float(total / BATCH_COUNT) if total > 1e-9 * np.abs(factor).max() else 0.0


def _estimate_covariance(estimates: PairedEstimates, model_indices: NDArray) -> NDArray:
    """Return the covariance of some models' means, over every random effect."""
    rows = np.append(model_indices, ZERO_MODEL)
    return recover_covariance(estimates.compute_variance(rows[:, None], rows))
