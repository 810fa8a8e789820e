"""When a gate has too few labels to pass. Row 0 is the candidate, and row 1 the baseline."""

import numpy as np
from numpy.typing import NDArray

from analysis.stats.noninferiority import Outcome, RegressionTest

MIN_GATE_LABEL_COUNT = 30  # for each model on each benchmark


def count_gate_labels(labels: NDArray) -> int | None:
    """Return the smaller of the two models' label counts; None if every answer has a label.

    Args:
        labels: With NaN where there is none.
    """
    label_mask = ~np.isnan(labels)
    return None if label_mask.all() else int(label_mask.sum(axis=1).min())


def has_unrefuted_regression(
    corrected: RegressionTest, uncorrected: RegressionTest, confidence_level: float
) -> bool:
    """Guard for few labels. Return whether the judge finds a regression that they do not refute.

    Fewer labels widen the corrected interval, so without this guard a few would turn any failure
    into an inconclusive pass. They refute the judge if that interval excludes even half of its
    estimate's excess over the margin, since a judge may only exaggerate a real loss. Our own.

    Args:
        corrected: The test with labels.
        uncorrected: The same test on the judge's scores alone.
        confidence_level: 1 - alpha.
    """
    if uncorrected.classify(confidence_level) is not Outcome.SIGNIFICANT:
        return False
    (lower_bound, _), _ = corrected.select_interval(confidence_level)
    return bool(lower_bound <= (uncorrected.advantage - uncorrected.margin) / 2)
