import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from analysis.stats.arrays import FIRST, SECOND
from analysis.stats.decisions import run_pair_test
from analysis.stats.estimators import Benchmark
from analysis.stats.evidence import PairedEstimates
from analysis.stats.label_planning import LabelDesign
from analysis.stats.prediction_powered import estimate_prediction_powered


def simulate_grades(rng, accuracies, question_count, label_count, agreement=0.85):
    """Return a judge's scores, and the labels of the first `label_count` questions."""
    shape = len(accuracies), question_count
    labels = (rng.random(shape) < np.array(accuracies)[:, None]).astype(float)
    scores = np.where(rng.random(shape) < agreement, labels, 1 - labels)
    labels[:, label_count:] = np.nan
    return scores, labels


def run_test(scores, labels, bounds=(0, 1)):
    estimate = estimate_prediction_powered(scores, labels, bounds)
    return run_pair_test(PairedEstimates.from_estimate(estimate, bounds), 0.95)


def test_mean_matches_statsmodels_regression_at_the_judge_mean():
    scores, labels = simulate_grades(np.random.default_rng(0), [0.7, 0.5], 500, 60)
    expected = [
        sm.OLS(h[:60], sm.add_constant(j[:60])).fit().predict([1, j.mean()])[0]
        for j, h in zip(scores, labels, strict=True)
    ]
    assert estimate_prediction_powered(scores, labels).means == pytest.approx(expected)


@pytest.mark.parametrize("judge", [lambda h: 1 - h, np.ones_like, lambda h: np.full_like(h, 0.1)])
def test_opposed_or_constant_judge_leaves_the_mean_label(judge):
    _, complete_labels = simulate_grades(np.random.default_rng(1), [0.7, 0.5], 300, 300)
    labels = np.where(np.arange(300) < 40, complete_labels, np.nan)
    means = estimate_prediction_powered(judge(complete_labels), labels).means
    assert means == pytest.approx(np.nanmean(labels, axis=1))


def test_complete_labels_give_the_mean_and_standard_error_of_scipy():
    scores, labels = simulate_grades(np.random.default_rng(2), [0.7, 0.5], 400, 400)
    estimate = estimate_prediction_powered(scores, labels)
    assert estimate.means == pytest.approx(labels.mean(axis=1))
    # The residuals are inflated by n / (n - 2), which is 0.5% here.
    expected = stats.sem(labels[0] - labels[1])
    assert estimate.moments.variance[0, 1] ** 0.5 == pytest.approx(expected, rel=0.003)


def test_variance_matches_simulation_when_the_models_have_different_labeled_questions():
    rng = np.random.default_rng(3)
    gaps, variances = [], []
    for _ in range(600):
        scores, labels = simulate_grades(rng, [0.7, 0.5], 600, 300)
        labels[0, :100] = labels[1, 200:] = np.nan
        estimate = estimate_prediction_powered(scores, labels)
        gaps.append(estimate.means[0] - estimate.means[1])
        variances.append(estimate.moments.variance[0, 1])
    assert np.mean(gaps) == pytest.approx(0.2, abs=0.005)  # three standard errors
    assert np.mean(variances) == pytest.approx(np.var(gaps), rel=0.18)  # likewise


def test_pair_does_not_depend_on_a_third_model_with_fewer_labels():
    scores, labels = simulate_grades(np.random.default_rng(4), [0.7, 0.6, 0.5], 500, 150)
    labels[2, 10:] = np.nan
    assert run_test(scores, labels) == pytest.approx(run_test(scores[:2], labels[:2]))


def test_result_does_not_depend_on_the_unit():
    scores, labels = simulate_grades(np.random.default_rng(5), [0.7, 0.5], 500, 50)
    actual = run_test(7 * scores, 7 * labels, (0, 10))
    expected = run_test(scores, labels)
    assert actual[:4] == pytest.approx([*np.multiply(expected[:3], 7), expected.pvalue])


def test_rare_judge_bias_that_the_labels_miss_is_not_a_significant_difference():
    """The judge favors a on 8% of questions. Thirty labels hold none of them 8% of the time."""
    labels = np.tile(np.arange(10_000) % 2.0, (2, 1))
    scores = labels.copy()
    scores[0, -1600:] = 1
    labels[:, 30:] = np.nan
    test = run_test(scores, labels)
    assert test.mean_difference == pytest.approx(0.08)
    assert not test.is_significant


def test_suite_average_is_the_weighted_sum_of_independent_benchmarks():
    rng = np.random.default_rng(6)
    parts = [simulate_grades(rng, [0.7, 0.5], 200, 40), simulate_grades(rng, [0.3, 0.4], 500, 90)]
    first, second = (estimate_prediction_powered(*part) for part in parts)
    benchmarks = [Benchmark(slice(0, 200), 3), Benchmark(slice(200, 700), 1)]
    scores, labels = map(np.hstack, zip(*parts, strict=True))
    average = estimate_prediction_powered(scores, labels, benchmarks=benchmarks)
    assert average.means == pytest.approx(0.75 * first.means + 0.25 * second.means)
    expected_variance = 0.75**2 * first.moments.variance + 0.25**2 * second.moments.variance
    assert average.moments.variance == pytest.approx(expected_variance)


@pytest.mark.parametrize(("agreement", "question_count"), [(0.95, 1500), (0.7, 500)])
def test_planned_label_count_delivers_its_power(agreement, question_count):
    design = LabelDesign.from_agreement(agreement, 0.6, variance=0.6 * 0.4 + 0.72 * 0.28)
    label_count = design.find_label_count(question_count, 0.12, 0.95, 0.8)
    rng = np.random.default_rng(7)
    pvalues = []
    for _ in range(400):
        grades = simulate_grades(rng, [0.72, 0.6], question_count, label_count, agreement)
        estimates = PairedEstimates.from_estimate(estimate_prediction_powered(*grades))
        pvalues.append(estimates.compute_pvalue(FIRST, SECOND))
    assert np.mean(np.array(pvalues) < 0.05) == pytest.approx(0.8, abs=0.06)  # three errors
