"""How much of a gap comes from answers that were unparsed, truncated, timed out or errored."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from analysis.stats.intervals import compute_critical_value

MIN_EXPLAINED_PROPORTION = 0.5  # of a significant gap


class FailureImpact(StrEnum):
    NONE = "none"
    EXPLAINS_GAP = "explains_gap"
    EXPLAINS_MOST = "explains_most"
    HIDES_GAP = "hides_gap"


def compute_failure_contributions(
    scores: NDArray, failure_rates: NDArray, failed_scores: NDArray
) -> NDArray:
    """Return each question's part of first minus second from answers of which exactly one failed.

    Pair each of one model's samples of a question with each of the other's. The difference is the
    mean over those pairs, and this is the sum over the pairs in which one side failed. If
    both failed, neither is at a disadvantage. Our own.

    Args:
        scores: Of shape (2, questions): the mean over each question's samples.
        failure_rates: The proportion of those samples that failed.
        failed_scores: The mean score of the failed ones, or NaN if there are none.

    >>> scores, rates = np.array([[1, 1, 1, 0], [0, 0, 1, 0]]), np.array([[0] * 4, [1, 0, 0, 1]])
    >>> compute_failure_contributions(scores, rates, np.zeros((2, 4))).tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    first_rate, second_rate = failure_rates
    failed_parts = failure_rates * np.nan_to_num(failed_scores)
    first_failed, second_failed = failed_parts
    first_valid, second_valid = scores - failed_parts
    only_second_failed = second_rate * first_valid - (1 - first_rate) * second_failed
    only_first_failed = (1 - second_rate) * first_failed - first_rate * second_valid
    return only_second_failed + only_first_failed


def tie_failed_labels(labels: NDArray, failure_rates: NDArray) -> NDArray:
    """Return `labels` with the first model's moved to the second's, as far as exactly one failed.

    Args:
        labels: Of shape (2, questions), with NaN where there is none.
        failure_rates: The proportion of each question's samples that failed.

    >>> tie_failed_labels(np.array([[1, 1], [0, 0]]), np.array([[0, 0], [1, 0]])).tolist()
    [[0, 1], [0, 0]]
    """
    first_rate, second_rate = failure_rates
    one_failure_rate = first_rate * (1 - second_rate) + second_rate * (1 - first_rate)
    differences = np.nan_to_num(labels[0] - labels[1])
    return np.array([labels[0] - one_failure_rate * differences, labels[1]])


def remove_failure_variance(run_scores: NDArray, means: NDArray, failed_mask: NDArray) -> NDArray:
    """Return run scores around `means`, without the variance between runs that failures add.

    On a question with a failure, each run differs from the mean as it does on average on the other
    questions. Our own.

    Args:
        run_scores: Of one model, with shape (runs, questions) and NaN where a run lacks a question.
        means: The new score of each question.
        failed_mask: Whether any answer to each question failed.
    """
    deviations = run_scores - np.nanmean(run_scores, axis=0)
    present_mask = ~np.isnan(deviations)
    valid_mask = present_mask & ~failed_mask
    run_effects = deviations.sum(axis=1, where=valid_mask) / np.maximum(valid_mask.sum(axis=1), 1)
    return means + np.where(present_mask & failed_mask, run_effects[:, None], deviations)


def classify_failure_impact(
    gap: float,
    contribution: float,
    standard_error: float,
    is_significant: bool,
    confidence_level: float,
    *,
    must_close_gap: bool = False,
) -> FailureImpact:
    """Return whether failures could account for a significant gap, or hide one.

    They could account for it if their contribution is at least half of it. They could hide one if
    their contribution and the remainder of the gap each exceed the margin of error.

    Args:
        gap: The first model's score minus the second's.
        contribution: The weighted mean of `compute_failure_contributions`.
        standard_error: Of `gap`.
        is_significant: Whether `gap` is.
        confidence_level: For the margin of error.
        must_close_gap: Most of a gap counts only if its remainder is within the margin of error.

    >>> classify_failure_impact(0.10, 0.06, 0.02, True, 0.95).value
    'explains_most'
    >>> classify_failure_impact(0.01, 0.09, 0.02, False, 0.95).value
    'hides_gap'
    """
    margin_of_error = compute_critical_value(confidence_level) * standard_error
    remainder = abs(gap - contribution)
    if is_significant:
        proportion = contribution / gap if gap else 0
        if proportion > 1 or np.isclose(proportion, 1):
            return FailureImpact.EXPLAINS_GAP
        is_most = proportion >= MIN_EXPLAINED_PROPORTION
        is_enough = remainder <= margin_of_error or not must_close_gap
        return FailureImpact.EXPLAINS_MOST if is_most and is_enough else FailureImpact.NONE
    is_hidden = min(abs(contribution), remainder) > margin_of_error
    return FailureImpact.HIDES_GAP if is_hidden else FailureImpact.NONE
