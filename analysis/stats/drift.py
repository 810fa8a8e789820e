"""Drift: how far a candidate's answers to multiple-choice questions are from a baseline's.

Both measures are one value for each question, so their means get the usual estimators. Arrays of
log-probabilities have shape (questions, options), with NaN after a question's last option.
"""

import numpy as np
from numpy.typing import NDArray


def normalize_log_probabilities(log_probabilities: NDArray) -> NDArray:
    """Return the log-softmax over each question's options, with -inf where there is no option.

    Args:
        log_probabilities: Of each option, over the whole vocabulary.
    """
    padded = np.where(np.isnan(log_probabilities), -np.inf, log_probabilities)
    shifted = padded - padded.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def compute_kl_divergences(baseline: NDArray, candidate: NDArray) -> NDArray:
    """Return KL(baseline || candidate), the sum of p log(p / q), in nats for each question.

    Kullback and Leibler (1951), Ann. Math. Statist. 22, 79-86. It is infinite where the candidate
    gives probability 0 to an option and the baseline does not.

    Args:
        baseline, candidate: Log-probabilities, which are normalized over the options to p and q.

    >>> compute_kl_divergences(np.log([[0.5, 0.5]]), np.log([[0.09, 0.01]])).round(4).tolist()
    [0.5108]
    """
    log_p = normalize_log_probabilities(baseline)
    log_q = normalize_log_probabilities(candidate)
    p = np.exp(log_p)
    log_ratio = np.subtract(log_p, log_q, out=np.zeros_like(p), where=p > 0)
    return np.maximum((p * log_ratio).sum(axis=-1), 0)  # anything less is rounding error


def find_changed_answers(baseline: NDArray, candidate: NDArray) -> NDArray:
    """Return a mask of the questions whose most probable option differs; the first of any tie.

    Args:
        baseline, candidate: Log-probabilities.

    >>> find_changed_answers(np.array([[-1, -2], [-1, -2]]), np.array([[-3, -4], [-2, -1]]))
    array([False,  True])
    """
    return np.nanargmax(baseline, axis=-1) != np.nanargmax(candidate, axis=-1)
