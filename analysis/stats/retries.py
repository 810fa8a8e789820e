"""Whether runs vary no more than independent retries of each question would.

Retries that are read as runs lose power, since the variance of K runs has K - 1 degrees of freedom.
No rule here changes a verdict: real seeds can look like retries by chance.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtrc

from analysis.stats.arrays import VARIANCE_FLOOR, ZERO_MODEL
from analysis.stats.variance_components import RunVarianceComponents

RUN_EFFECT_ALPHA = 0.05


def are_consistent_with_retries(benchmarks: Iterable[RunVarianceComponents]) -> bool:
    """Return whether no runs are paired by name, and a run effect is not significant.

    For one model with K retries, the variance over runs U estimates only its residual part E, and
    (K - 1) U / E is about chi-squared on K - 1 degrees of freedom. For binary scores this is
    Cochran's Q (1950), Biometrika 37, 256-266. The statistics of all models and benchmarks are
    added, and so are their degrees of freedom.

    Args:
        benchmarks: The components of each benchmark that has runs.
    """
    statistic = degrees_of_freedom = 0.0
    for components in benchmarks:
        if np.triu(components.paired_mask, 1).any():
            return False
        run_variance = components.variance[:-1, ZERO_MODEL]
        residual_variance = components.residual_variance[:-1, ZERO_MODEL]
        varying_mask = (run_variance > 0) | (residual_variance > 0)
        degrees = components.degrees_of_freedom[:-1, ZERO_MODEL] * varying_mask
        statistic += degrees @ (run_variance / np.maximum(residual_variance, VARIANCE_FLOOR))
        degrees_of_freedom += degrees.sum()
    if not degrees_of_freedom:
        return False
    return bool(chdtrc(degrees_of_freedom, statistic) >= RUN_EFFECT_ALPHA)
