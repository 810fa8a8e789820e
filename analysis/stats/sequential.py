"""The anytime-valid test of one pair of models, on questions in random order.

For binary scores, the e-value is a likelihood ratio of the discordant questions, mixed over a beta
prior as in Robbins (1970), Ann. Math. Statist. 41, 1397-1409. That is a mixture of bets, and as
such `betting` extends it to partial credit, and to the other null means that an interval needs.
The prior does not depend on the number of questions, so it is the same at every look.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaln

from analysis.stats import betting
from analysis.stats.decisions import PairTest, is_significant

PRIOR_SHAPE = 20  # Beta(20, 20) suits a model that wins 50% to 65% of the discordant questions
QUADRATURE_NODE_COUNT = 64
VALUE_RESOLUTION = 2**-12


def compute_anytime_pvalue(wins: ArrayLike, losses: ArrayLike) -> NDArray:
    """Return min(1, 1 / e), for the two-sided e = 2^(W + L) B(20 + W, 20 + L) / B(20, 20).

    This is the p-value of `run_anytime_test` for binary scores, in closed form.

    Args:
        wins, losses: W and L, the two discordant counts.

    >>> float(compute_anytime_pvalue(60, 30).round(3))
    0.054
    """
    log_posterior_beta = betaln(np.add(PRIOR_SHAPE, wins), np.add(PRIOR_SHAPE, losses))
    log_prior_beta = betaln(PRIOR_SHAPE, PRIOR_SHAPE)
    log_e_value = np.log(2) * np.add(wins, losses) + log_posterior_beta - log_prior_beta
    return np.exp(-np.maximum(log_e_value, 0))


@cache
def create_beta_bets() -> betting.Bets:
    """Return the positive half of the beta prior, as bets at Gauss-Legendre nodes.

    Against a model that wins a proportion q of the discordant questions the best bet is
    b = 2 q - 1, whose density is proportional to (1 - b^2)^19.
    """
    nodes, node_weights = np.polynomial.legendre.leggauss(QUADRATURE_NODE_COUNT)
    sizes = (nodes + 1) / 2
    weights = node_weights * (1 - sizes**2) ** (PRIOR_SHAPE - 1)
    return betting.Bets(sizes, weights / weights.sum())


def run_anytime_test(values: NDArray, confidence_level: float) -> PairTest:
    """Test whether a mean is 0, and return the interval of the means that are not rejected.

    The e-value is the mean of those for a larger and for a smaller mean. The p-value and the
    interval may be read after every question.

    Args:
        values: From -1 to 1, such as paired differences.
        confidence_level: 1 - alpha.

    >>> test = run_anytime_test(np.repeat([1, -1, 0], [70, 30, 100]), 0.95)
    >>> round(test.pvalue, 4), round(test.lower_bound, 3), round(test.upper_bound, 3)
    (0.0055, 0.043, 0.352)
    """
    test_larger = _create_one_sided_test(values)
    test_smaller = _create_one_sided_test(-values)

    def compute_pvalue(null_mean: float) -> float:
        log_e_value = np.logaddexp(test_larger(null_mean), test_smaller(-null_mean)) - np.log(2)
        return float(np.exp(-max(log_e_value, 0)))

    def is_rejected(null_mean: float) -> bool:
        return bool(is_significant(compute_pvalue(null_mean), confidence_level))

    mean = float(values.mean())
    lower_bound = betting.find_rejection_boundary(is_rejected, -1, mean)
    upper_bound = -betting.find_rejection_boundary(lambda null: is_rejected(-null), -1, -mean)
    return PairTest(mean, lower_bound, upper_bound, compute_pvalue(0), is_rejected(0))


def _create_one_sided_test(values: NDArray) -> Callable[[float], float]:
    """Return the function from a null mean to the log e-value that the mean is larger.

    Values are rounded down, which only lowers the e-value, so that few of them are distinct.
    """
    bets = create_beta_bets()
    rounded_values = np.floor(values / VALUE_RESOLUTION) * VALUE_RESOLUTION
    distinct_values, counts = np.unique(rounded_values, return_counts=True)

    def compute_log_e_value(null_mean: float) -> float:
        log_wealth = np.log(betting.compute_returns(distinct_values, null_mean, bets)) @ counts
        return float(betting.mix_log_wealth(log_wealth, bets))

    return compute_log_e_value


def compute_anytime_score_interval(scores: NDArray, confidence_level: float) -> tuple[float, float]:
    """Return the interval of `run_anytime_test` for a mean score.

    Args:
        scores: From 0 to 1.
        confidence_level: 1 - alpha.
    """
    test = run_anytime_test(2.0 * scores - 1, confidence_level)
    return (1 + test.lower_bound) / 2, (1 + test.upper_bound) / 2


def can_detect_regression(question_count: int, confidence_level: float, margin: float) -> bool:
    """Return whether losing every question would be a significant regression.

    Args:
        question_count: The number of questions so far.
        confidence_level: 1 - alpha.
        margin: The largest regression that does not matter.
    """
    return run_anytime_test(-np.ones(question_count), confidence_level).upper_bound < -margin
