import numpy as np
import pytest
from scipy import stats

from analysis.stats import cost
from analysis.stats.arrays import FIRST, SECOND
from analysis.stats.drift import compute_kl_divergences, find_changed_answers
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.intervals import compute_gamma_interval
from analysis.stats.unbounded import compute_unbounded_interval


def estimate(rows):
    return PairedEstimates.from_estimate(estimate_mean(np.asarray(rows)))


def compute_ratio_interval(x, y):
    terms = estimate([x / x.mean(), y / y.mean()])
    return cost.compute_ratio_interval(x.mean() / y.mean(), terms, FIRST, SECOND, 0.95)


@pytest.mark.parametrize("count", [1, 7, 300])
def test_gamma_interval_matches_exact_poisson_interval(count):
    expected = stats.chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2]) / 2
    actual = compute_gamma_interval(np.array(count), np.array(count), np.array(1), np.inf, 0.95)
    assert actual == pytest.approx(expected)


def test_ratio_interval_matches_scipy_bootstrap_on_many_questions():
    rng = np.random.default_rng(0)
    difficulty = rng.lognormal(0, 0.5, 3000)
    x, y = difficulty * rng.lognormal([[-0.4], [0]], 0.4, (2, 3000))
    expected = stats.bootstrap(
        (x, y),
        lambda x, y, axis: x.mean(axis) / y.mean(axis),
        paired=True,
        n_resamples=1500,
        method="percentile",
        rng=rng,
    ).confidence_interval
    # The half-width is 0.017, and the bootstrap's quantiles have a standard error of 0.0006.
    assert compute_ratio_interval(x, y) == pytest.approx(tuple(expected), abs=0.002)


def test_ratio_interval_inverts_when_models_swap():
    x, y = np.random.default_rng(0).lognormal(0, 1, (2, 40))
    lower_bound, upper_bound = compute_ratio_interval(x, y)
    assert compute_ratio_interval(y, x) == pytest.approx((1 / upper_bound, 1 / lower_bound))


def test_ratio_of_constant_costs_is_uncertain_on_few_questions():
    lower_bound, upper_bound = compute_ratio_interval(np.full(3, 1.0), np.full(3, 1.5))
    assert lower_bound < 1 < upper_bound


def test_unbounded_interval_covers_skewed_mean():
    samples = np.random.default_rng(0).lognormal(0, 1.2, (1000, 30))
    lower_bounds, upper_bounds = compute_unbounded_interval(estimate_mean(samples), None, 0.95)
    true_mean = np.exp(1.2**2 / 2)
    assert np.mean((lower_bounds < true_mean) & (true_mean < upper_bounds)) > 0.93
    t_lower, t_upper = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    assert np.mean((t_lower < true_mean) & (true_mean < t_upper)) < 0.9


def test_pareto_frontier_retains_ties_and_drops_weakly_dominated_models():
    merits, costs = np.array([0.9, 0.9, 0.9, 0.5, 0.4]), np.array([2, 2, 3, 1, 1])
    assert cost.find_pareto_frontier(merits, costs).tolist() == [True, True, False, True, False]


@pytest.mark.parametrize("sign", [1, -1])
def test_shortfall_bound_matches_scipy_paired_t_at_bonferroni_level(sign):
    scores = np.random.default_rng(0).normal(np.linspace(0, 0.1, 6)[:, None], 1, (6, 4000))
    rival_bounds = [
        stats.ttest_rel(sign * rival, sign * scores[2], alternative="less")
        .confidence_interval(1 - 0.05 / 5)
        .high
        for rival in np.delete(scores, 2, axis=0)
    ]
    actual = cost.compute_shortfall_bound(estimate(scores), sign, 2, 0.95)
    assert actual == pytest.approx(max(rival_bounds), rel=0.01)  # the guard for skew


def test_selection_error_rate_is_at_most_alpha_when_cheap_models_are_just_outside_margin():
    rng = np.random.default_rng(0)
    true_means = np.append(np.full(11, -0.501), 0)
    choices = [
        cost.find_first_within_margin(
            estimate(rng.normal(true_means[:, None], 1, (12, 200))), 1, range(12), 0.5, 0.95
        )
        for _ in range(200)
    ]
    assert sum(choice not in (11, None) for choice in choices) / 200 <= 0.05
    assert choices.count(11) / 200 > 0.9


def test_kl_divergence_matches_scipy_entropy_with_unequal_option_counts():
    baseline, candidate = np.random.default_rng(0).normal(-700, 3, (2, 20, 5))
    baseline[:10, 3:] = candidate[:10, 3:] = np.nan
    probabilities = np.nan_to_num(np.exp([baseline + 700, candidate + 700]))
    expected = stats.entropy(*probabilities, axis=1)
    assert compute_kl_divergences(baseline, candidate) == pytest.approx(expected)
    expected_mask = np.diff(probabilities.argmax(axis=2), axis=0)[0] != 0
    assert (find_changed_answers(baseline, candidate) == expected_mask).all()
