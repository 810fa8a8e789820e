from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis import Runs
from analysis.stats import gate
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.melded import compute_melded_interval
from analysis.stats.multitest import select_significant_sign_tests
from analysis.stats.noninferiority import Outcome, RegressionTest


def build_test(win_count, loss_count, question_count, margin=0.0):
    counts = [win_count, loss_count, question_count - win_count - loss_count]
    scores = np.repeat([[1, 0, 1], [0, 1, 1]], counts, axis=1)
    return RegressionTest(PairedEstimates.from_estimate(estimate_mean(scores)), margin=margin)


def test_benchmarks_are_tested_at_holms_successive_thresholds():
    # With no wins, L losses give p = 2^(1 - L): 0.0078, 0.0156, 0.031 and 1. Any margin is Holm's.
    loss_counts = {"a": 8, "b": 7, "c": 6, "d": 0}
    tests = {name: build_test(0, count, 100, 1e-6) for name, count in loss_counts.items()}
    outcomes = gate.classify_benchmarks(tests, 0.95)
    assert list(outcomes.values()) == [Outcome.SIGNIFICANT] * 2 + [Outcome.INCONCLUSIVE] * 2
    assert tests["c"].classify(0.95) is Outcome.SIGNIFICANT


@pytest.mark.parametrize(
    ("other_counts", "expected"), [((2, 2), Outcome.SIGNIFICANT), ((40, 40), Outcome.INCONCLUSIVE)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_benchmark_gets_the_alpha_that_the_others_cannot_use(other_counts, expected, sign):
    # Seven losses give a one-sided p of 0.0078, and Holm's threshold among 30 is 0.00083.
    tests = {f"other {index}": build_test(*other_counts, 100) for index in range(29)}
    tests["regressed"] = replace(build_test(*(0, 7)[::sign], 100), sign=sign)
    *other_outcomes, outcome = gate.classify_benchmarks(tests, 0.95).values()
    assert (outcome, set(other_outcomes)) == (expected, {Outcome.INCONCLUSIVE})


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(11, 40)), min_size=3, max_size=3))
def test_discrete_sign_tests_keep_the_union_bound_by_enumeration(sizes):
    discordant_counts, question_counts = np.transpose(sizes)
    weights, threshold = discordant_counts / question_counts, 0.025 / 3
    total_size = 0
    for index, discordant_count in enumerate(discordant_counts):
        for loss_count in range(discordant_count + 1):
            loss_counts = np.where(np.arange(3) == index, loss_count, 0)
            mask = select_significant_sign_tests(loss_counts, discordant_counts, weights, threshold)
            total_size += mask[index] * stats.binom.pmf(loss_count, discordant_count, 0.5)
            assert mask[index] or stats.binom.sf(loss_count - 1, discordant_count, 0.5) >= threshold
            assert mask.sum() == mask[index]
    assert total_size <= 0.025


def test_a_regression_is_ruled_out_with_no_adjustment():
    _, half_width = compute_melded_interval(5, 5, 200)
    tests = {name: build_test(5, 5, 200, margin=1.01 * half_width) for name in "abc"}
    assert set(gate.classify_benchmarks(tests, 0.95).values()) == {Outcome.RULED_OUT}


def test_the_detectable_regression_has_its_power_by_enumeration():
    regression = build_test(4, 6, 80, margin=0.05).find_detectable_regression(0.95, 0.8)
    wins, losses = np.indices((16, 50)).reshape(2, -1)
    rates = [0.05, 0.05 + regression, 0.9 - regression]
    pmf = stats.multinomial.pmf(np.c_[wins, losses, 80 - wins - losses], 80, rates)
    likely_mask = pmf > 1e-5
    _, upper_bound = compute_melded_interval(wins[likely_mask], losses[likely_mask], 80)
    # The critical loss counts are interpolated between nine win counts.
    assert pmf[likely_mask] @ (upper_bound < -0.05) == pytest.approx(0.8, abs=0.015)


def test_a_benchmark_is_underpowered_if_losing_every_question_misses_holms_first_threshold():
    # Seven losses give p = 0.0156, which is under 0.05 / 3 and over 0.05 / 4.
    for names, expected in ("abc", []), ("abcd", list("abcd")):
        tests = {name: build_test(0, 0, 7) for name in names}
        outcomes = gate.classify_benchmarks(tests, 0.95)
        regressions = gate.find_detectable_regressions(tests, outcomes, 0.95, 0.8)
        assert [name for name in regressions if regressions[name] is None] == expected


@pytest.mark.parametrize(("benchmark_count", "expected"), [(1, (0, 1)), (2, None)])
def test_each_unmatched_run_is_tested_at_alpha_over_runs_and_benchmarks(benchmark_count, expected):
    # The second run's seven losses give p = 0.0156: under 0.05 / 2, and over 0.05 / 4.
    run_scores = [np.array([np.ones(30), np.arange(30) >= 7]), np.ones((1, 30))]
    runs = [Runs(tuple("12"[: len(scores)]), scores) for scores in run_scores]
    estimate = estimate_mean(np.array([scores.mean(axis=0) for scores in run_scores]))
    test = RegressionTest(PairedEstimates.from_estimate(estimate, runs=runs))
    assert gate.find_failing_run(test, run_scores, 0.95, benchmark_count) == expected


def test_a_regression_is_detectable_up_to_losing_every_concordant_question():
    # A win rate of 0.25 leaves room for a regression of at most 0.5.
    assert 0.4 < build_test(50, 50, 200, margin=0.25).find_detectable_regression(0.95, 0.8) < 0.5
    assert build_test(50, 50, 200, margin=0.4).find_detectable_regression(0.95, 0.8) is None
