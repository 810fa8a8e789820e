"""Confidence intervals for one model's score."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from analysis.stats.arrays import VARIANCE_FLOOR, Bounds, Interval


def compute_critical_value(confidence_level: float, degrees_of_freedom: Any = np.inf) -> Any:
    """Return the half-width of a two-sided interval in standard errors: Student's t, or z.

    Args:
        confidence_level: The coverage probability.
        degrees_of_freedom: A number or an array; infinite for z.

    >>> round(compute_critical_value(0.95), 3), round(compute_critical_value(0.95, 14), 3)
    (1.96, 2.145)
    """
    tail_probability = (1 - confidence_level) / 2
    if np.ndim(degrees_of_freedom):
        return -stdtrit(degrees_of_freedom, tail_probability)
    if degrees_of_freedom == np.inf:
        return -float(ndtri(tail_probability))
    return -float(stdtrit(degrees_of_freedom, tail_probability))


def compute_normal_half_width(
    accuracy: ArrayLike, question_count: ArrayLike, confidence_level: float = 0.95
) -> NDArray:
    """Return the textbook z sqrt(p (1 - p) / n). It is for teaching: it vanishes at 0% and 100%.

    Args:
        accuracy: p.
        question_count: n.
        confidence_level: The nominal coverage probability.

    >>> float(compute_normal_half_width(0.70, 100).round(3))
    0.09
    """
    p = np.asarray(accuracy)
    standard_error = np.sqrt(p * (1 - p) / np.asarray(question_count))
    return compute_critical_value(confidence_level) * standard_error


def compute_wilson_interval(
    success_count: ArrayLike, question_count: ArrayLike, confidence_level: float = 0.95
) -> Interval:
    """Return the range of accuracies p with |x / n - p| <= z sqrt(p (1 - p) / n).

    Wilson (1927), JASA 22, 209-212; the example is from Newcombe (1998), Stat. Med. 17, 857-872.

    Args:
        success_count: x.
        question_count: n.
        confidence_level: The coverage probability.

    >>> [float(bound.round(4)) for bound in compute_wilson_interval(81, 263)]
    [0.2553, 0.3662]
    """
    n = np.asarray(question_count)
    score = np.asarray(success_count) / n
    k = compute_critical_value(confidence_level) ** 2 / n
    center = (score + k / 2) / (1 + k)
    half_width = np.sqrt(k * score * (1 - score) + k**2 / 4) / (1 + k)
    # Rounding error must not move a bound past 0, 1 or the score itself.
    return np.clip(center - half_width, 0, score), np.clip(center + half_width, score, 1)


def compute_korn_graubard_interval(
    score: NDArray, variance: NDArray, degrees_of_freedom: ArrayLike, confidence_level: float
) -> Interval:
    """Return an interval for any mean in [0, 1] with an estimated sampling variance.

    It is the Clopper-Pearson interval for the number of binary questions with that variance,
    score (1 - score) / variance, multiplied by (z / t)^2 because the variance is an estimate.
    Korn and Graubard (1998), Survey Methodology 24, 193-201.

    Args:
        score: The mean.
        variance: Its sampling variance.
        degrees_of_freedom: Those of `variance`.
        confidence_level: The coverage probability.

    >>> bounds = compute_korn_graubard_interval(np.array(0.5), np.array(0.0025), np.inf, 0.95)
    >>> [float(bound.round(4)) for bound in bounds]
    [0.3983, 0.6017]
    """
    z = compute_critical_value(confidence_level)
    t = compute_critical_value(confidence_level, degrees_of_freedom)
    # SciPy before 1.17 gives NaN from about 1e12 questions.
    sample_size = np.minimum(score * (1 - score) / np.maximum(variance, 1e-14), 1e10)
    sample_size *= (z / t) ** 2

    def compute_lower_bound(mean: NDArray) -> NDArray:
        success_count = np.maximum(sample_size * mean, 1e-9)
        failure_count = sample_size * (1 - mean)
        bound = betaincinv(success_count, failure_count + 1, (1 - confidence_level) / 2)
        return np.where(sample_size > 0, np.minimum(bound, mean), mean)

    return compute_lower_bound(score), np.maximum(1 - compute_lower_bound(1 - score), score)


def compute_gamma_interval(
    mean: NDArray,
    variance: NDArray,
    max_contribution: NDArray,
    degrees_of_freedom: float,
    confidence_level: float,
) -> Interval:
    """Return an interval for a mean of values from 0 up, with no upper bound, in any unit.

    Each bound is a quantile of the gamma distribution with a given mean and variance: m and V for
    the lower one, and m + w and V + w^2 for the upper one, as if the sample held one more question
    like its largest. Fay and Feuer (1997), Stat. Med. 16, 791-801. V is multiplied by (t / z)^2,
    as in `compute_korn_graubard_interval`.

    Args:
        mean: m.
        variance: V, its sampling variance.
        max_contribution: w, the most that one question adds to the mean.
        degrees_of_freedom: Those of `variance`.
        confidence_level: The coverage probability.

    For a Poisson count, it is the exact interval:

    >>> bounds = compute_gamma_interval(np.array(10), np.array(10), np.array(1), np.inf, 0.95)
    >>> [float(bound.round(3)) for bound in bounds]
    [4.795, 18.39]
    """
    z = compute_critical_value(confidence_level)
    t = compute_critical_value(confidence_level, degrees_of_freedom)
    variance = variance * (t / z) ** 2
    tail_probability = (1 - confidence_level) / 2

    def compute_quantile(mean: NDArray, variance: NDArray, probability: float) -> NDArray:
        squared_variation = variance / np.maximum(mean**2, VARIANCE_FLOOR)
        shape = 1 / np.maximum(squared_variation, 1e-10)
        return mean * gammaincinv(shape, probability) / shape

    lower_bound = compute_quantile(mean, variance, tail_probability)
    upper_bound = compute_quantile(
        mean + max_contribution, variance + max_contribution**2, 1 - tail_probability
    )
    return lower_bound, upper_bound


def compute_unobserved_mass_bound(sample_size: Any, probability: float) -> Any:
    """Return the largest proportion w of all questions that a sample misses with `probability`.

    It solves (1 - w)^n = probability, and is the Clopper-Pearson limit for 0 out of n. Those
    questions could hold any score, so no interval that is valid for every bounded distribution can
    ignore them, however alike the observed scores are.

    Args:
        sample_size: n; a number or an array.
        probability: That of the sample containing none of those questions.

    >>> float(compute_unobserved_mass_bound(30, 0.025).round(4))
    0.1157
    """
    return -np.expm1(np.log(probability) / sample_size)


def rescale_to_unit(scores: NDArray, bounds: Bounds) -> NDArray:
    """Return `scores` on a scale from 0 to 1.

    Args:
        scores: Values within `bounds`.
        bounds: The lowest and highest possible score.
    """
    return np.clip((scores - bounds[0]) / (bounds[1] - bounds[0]), 0, 1)
