from functools import partial

import numpy as np
import pytest
from scipy import linalg, stats

from analysis import Results
from analysis.stats import estimators, variance
from analysis.stats._kernels import iterate_column_blocks
from analysis.stats.arrays import FIRST, SECOND, ZERO_MODEL, compute_group_means
from analysis.stats.differences import PairedDifferences
from analysis.stats.estimators import Benchmark, Estimate, estimate_macro_average, estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.repeats import split_variance

CLUSTER_INDICES = np.repeat(np.arange(5), [2, 3, 5, 10, 40])
SCORES = np.random.default_rng(0).beta(1, 3, (3, len(CLUSTER_INDICES)))


def compute_pvalue(estimate):
    return PairedEstimates.from_estimate(estimate).compute_pvalue(FIRST, SECOND)


def estimate_cluster_moments(differences):
    estimate = estimate_mean(np.array([differences, 0 * differences]))
    moments = estimators.add_cluster_variance(estimate, CLUSTER_INDICES).moments
    return moments.select_pairs(FIRST, SECOND)


def test_iid_moments_match_scipy():
    moments = variance.estimate_iid_variance(SCORES)
    differences = SCORES[0] - SCORES[1]
    np.testing.assert_allclose(moments.variance[:-1, ZERO_MODEL], stats.sem(SCORES, axis=1) ** 2)
    assert np.sqrt(moments.variance[0, 1]) == pytest.approx(stats.sem(differences))
    expected_slope = stats.moment(differences, 3) / differences.var() / np.sqrt(60 * 59)
    assert moments.variance_slope[0, 1] == pytest.approx(expected_slope)


def test_a_constant_difference_has_no_skew():
    scores = np.array([SCORES[0] / 2 + shift for shift in np.arange(9) / 21])
    assert not variance.estimate_iid_variance(scores).variance_slope[np.triu_indices(9, 1)].any()


def test_large_matrices_are_summed_in_blocks_to_the_same_result():
    scores = np.random.default_rng(1).integers(0, 2, (50, 90_000), dtype=np.uint8)
    assert len(list(iterate_column_blocks(scores.shape))) > 1
    integer_moments = estimate_mean(scores).moments
    float_moments = estimate_mean(scores * 1.0).moments
    for moments in integer_moments, float_moments:
        covariance = variance.recover_covariance(moments.variance)
        np.testing.assert_allclose(covariance, np.cov(scores) / 90_000, atol=1e-15)
    np.testing.assert_allclose(integer_moments.third_moment, float_moments.third_moment, atol=1e-20)


def test_cluster_variance_matches_cr2_in_matrix_form_with_an_outlying_large_cluster():
    n = len(CLUSTER_INDICES)
    y = SCORES[0] + (CLUSTER_INDICES == 4) * 2 + (CLUSTER_INDICES == 3) * -3
    residual_maker = np.eye(n) - 1 / n
    masks = [index == CLUSTER_INDICES for index in range(5)]
    adjusted_weights = [
        residual_maker[:, mask] @ linalg.inv(linalg.sqrtm(residual_maker[mask][:, mask])).sum(1)
        for mask in masks
    ]
    cr2 = np.sum((np.array(adjusted_weights) @ y / n) ** 2)
    sizes = np.bincount(CLUSTER_INDICES)
    clusters = [y[mask] for mask in masks]
    within = sum(((cluster - cluster.mean()) ** 2).sum() for cluster in clusters) / (n - 5)
    between = (stats.f_oneway(*clusters).statistic - 1) * within * 4 / (n - sizes @ sizes / n)
    modeled = between * (sizes @ sizes) / n**2 + within / n
    assert estimate_cluster_moments(y).variance == pytest.approx(max(cr2, modeled))
    assert estimate_cluster_moments(y).degrees_of_freedom == 4


def test_clusters_with_equal_means_get_the_variance_floor():
    y = SCORES[0] - compute_group_means(SCORES, CLUSTER_INDICES)[0, CLUSTER_INDICES]
    within = y @ y / 55
    weights = np.bincount(CLUSTER_INDICES) / 60
    expected = within * (0.03 * weights @ weights + 1 / 60)
    assert estimate_cluster_moments(y).variance == pytest.approx(expected)


def test_macro_average_matches_the_stratified_formula_and_the_t_test():
    subject_indices = np.repeat(np.arange(5), [20, 30, 50, 100, 400])
    scores = np.random.default_rng(2).beta(1, 3, (2, 600)) + subject_indices * [[0.3], [0]]
    subjects = [scores[0, index == subject_indices] for index in range(5)]
    subject_means = [subject.mean() for subject in subjects]
    fixed = estimate_macro_average(scores, subject_indices)
    assert fixed.means[0] == pytest.approx(np.mean(subject_means))
    expected_variance = sum(stats.sem(subject) ** 2 for subject in subjects) / 25
    assert fixed.standard_errors[0] ** 2 == pytest.approx(expected_variance)
    clustered = estimators.add_cluster_variance(fixed, subject_indices)
    assert clustered.standard_errors[0] ** 2 >= stats.sem(subject_means) ** 2 - 1e-12


def test_a_small_subject_with_no_discordant_question_gets_the_variance_floor():
    subject_indices = np.repeat([0, 1, 2], [1000, 1000, 10])
    weaker_scores = (np.arange(2010) % 20 > 0) | (subject_indices == 2)
    scores = np.array([np.ones(2010), weaker_scores], np.uint8)
    assert compute_pvalue(estimate_macro_average(scores, subject_indices)) > 0.05


def test_guarded_test_approaches_the_t_test_on_many_questions():
    scores = np.random.default_rng(0).beta(2, 2, (2, 2000)) * [[1], [0.97]]
    estimates = PairedEstimates.from_estimate(estimate_mean(scores))
    expected = stats.ttest_rel(*scores)
    assert estimates.compute_pvalue(FIRST, SECOND) == pytest.approx(expected.pvalue, rel=0.02)
    interval = estimates.compute_difference_interval(FIRST, SECOND, 0.95)
    assert interval == pytest.approx(expected.confidence_interval(), abs=5e-5)


def test_constant_scores_get_the_unobserved_mass_pvalue():
    # A model with 90% accuracy gets all of 15 questions right with probability 0.21.
    assert compute_pvalue(estimate_mean(np.array([[1.0] * 15, [0.9] * 15]))) > 0.9**15


@pytest.mark.parametrize(
    "estimator",
    [
        estimate_mean,
        partial(estimate_macro_average, subject_indices=np.arange(600) // 300),
        estimators.select_estimator([Benchmark(slice(0, 300)), Benchmark(slice(300, 600))]),
    ],
    ids=["mean", "macro average", "suite average"],
)
def test_every_estimator_agrees_with_scipy_on_balanced_strata(estimator):
    scores = np.random.default_rng(3).beta(2, 2, (2, 600))
    estimate = estimator(scores)
    np.testing.assert_allclose(estimate.means, scores.mean(axis=1))
    # Stratifying removes only the variance between two random halves.
    np.testing.assert_allclose(estimate.standard_errors, stats.sem(scores, axis=1), rtol=0.005)
    assert estimate.degrees_of_freedom == pytest.approx(599, abs=1.01)


def test_a_new_estimator_gets_an_interval_with_no_other_change():
    def estimate_log_mean(costs):
        means = costs.mean(axis=1, keepdims=True)
        terms = np.log(means) + costs / means - 1  # the delta method
        moments = variance.estimate_iid_variance(terms)
        return Estimate(terms.mean(axis=1), moments, PairedDifferences(terms))

    costs = np.random.default_rng(4).gamma(9, [[1.0], [1.5]], (2, 3000))
    estimates = PairedEstimates.from_estimate(estimate_log_mean(costs))
    actual = np.exp(estimates.compute_difference_interval(FIRST, SECOND, 0.95))
    expected = stats.bootstrap(
        tuple(costs),
        lambda a, b, axis: a.mean(axis) / b.mean(axis),
        paired=True,
        n_resamples=1000,
        method="percentile",
        rng=0,
    ).confidence_interval
    assert actual == pytest.approx(expected, abs=0.0015)  # 3 Monte Carlo standard errors


@pytest.mark.parametrize("difference_count", [5, 6])
def test_the_interval_contains_zero_until_the_sign_test_can_reject(difference_count):
    scores = np.array([[1.0, 1.01] * 3, [0.5] * 6])[:, :difference_count]
    estimates = PairedEstimates.from_estimate(estimate_mean(scores))
    lower_bound, _ = estimates.compute_difference_interval(FIRST, SECOND, 0.95)
    assert (lower_bound > 0) == (stats.binomtest(0, difference_count).pvalue < 0.05)


def test_variance_split_matches_the_one_way_analysis_of_variance():
    rng = np.random.default_rng(5)
    samples = rng.normal(0, 2, (2, 1)) + rng.normal(0, 0.1, (2, 4))
    split = split_variance(samples.mean(axis=1), np.full(2, 4), samples.var(axis=1, ddof=1))
    assert split.sampling_share == pytest.approx(1 / stats.f_oneway(*samples).statistic)


@pytest.mark.parametrize("third_model", [0, 0.5])
def test_identical_binary_models_have_one_suite_interval_in_any_unit(third_model):
    row = np.arange(80) % 3 > 0
    benchmarks = [Benchmark(slice(0, 30)), Benchmark(slice(30, 80))]
    upper_bounds = []
    for unit in 1, 100:
        scores = Results(unit * np.array([row, row, third_model * row])).scores
        estimates = PairedEstimates.from_estimate(
            estimators.estimate_suite_average(scores, benchmarks)
        )
        _, upper_bound = estimates.compute_difference_interval(np.array(0), np.array(1), 0.95)
        upper_bounds.append(upper_bound / unit)
    # Only the unobserved-mass guard is left, with Kish's sample size of 75.
    assert upper_bounds == pytest.approx([1 - 0.05 ** (1 / 75)] * 2)
