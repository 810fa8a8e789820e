"""The interval for a mean with no upper bound, such as a cost, a latency or a KL divergence.

It uses one model's values alone, and no scale, so it depends on neither the unit nor other models.
"""

import numpy as np

from analysis.stats.arrays import ZERO_MODEL, Interval, enclose_intervals
from analysis.stats.estimators import Estimate
from analysis.stats.intervals import compute_gamma_interval, compute_unobserved_mass_bound
from analysis.stats.paired_t import compute_skew_interval
from analysis.stats.variance_components import RunVarianceComponents


def compute_unbounded_interval(
    estimate: Estimate, runs: RunVarianceComponents | None, confidence_level: float
) -> Interval:
    """Return the gamma interval for each model's mean, widened by guards 1 and 2 of `paired_t.py`.

    For guard 2, the questions that the sample missed may have the value 0. Clusters and runs each
    add an interval, and the widest bounds count.

    Args:
        estimate: Of values from 0 up.
        runs: The variance over runs; None if each model has one run.
        confidence_level: The coverage probability.
    """
    means = estimate.means
    rows = np.arange(len(means))
    sample_size = estimate.question_moments.effective_sample_size
    max_contribution = estimate.differences.scores.max(axis=1) / sample_size
    unobserved_mass = compute_unobserved_mass_bound(sample_size, (1 - confidence_level) / 2)

    candidates = [(means - unobserved_mass * means, means)]
    for pair_moments in filter(None, [estimate.question_moments, estimate.cluster_moments]):
        moments = pair_moments.select_pairs(rows, ZERO_MODEL)
        gamma_interval = compute_gamma_interval(
            means, moments.variance, max_contribution, moments.degrees_of_freedom, confidence_level
        )
        candidates += [gamma_interval, compute_skew_interval(means, moments, confidence_level)]
    if runs:
        candidates += [runs.compute_interval(means, rows, ZERO_MODEL, confidence_level)]
    lower_bound, upper_bound = enclose_intervals(*candidates)
    return np.maximum(lower_bound, 0), upper_bound
