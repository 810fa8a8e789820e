import numpy as np
import pytest
from scipy import integrate, stats

from analysis import InputError, Results, compare
from analysis.stats import sequential
from analysis.stats.elimination import RaceRule, RaceState


def integrate_e_value(wins, losses, start=0.0):
    def compute_integrand(proportion):
        return (
            stats.beta.pdf(proportion, 20, 20)
            * (2 * proportion) ** wins
            * (2 - 2 * proportion) ** losses
        )

    return integrate.quad(compute_integrand, start, 1)[0] / (1 - start)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (60, 30), (30, 61), (25, 0), (400, 310)])
def test_anytime_pvalue_is_the_reciprocal_of_the_integrated_likelihood_ratio(wins, losses):
    assert sequential.compute_anytime_pvalue(wins, losses) == pytest.approx(
        min(1, 1 / integrate_e_value(wins, losses))
    )


def test_exact_false_positive_probability_over_all_looks_is_under_alpha():
    undecided_pmf, rejection_probability = np.ones(1), 0.0
    for discordant_count in range(1, 3001):
        undecided_pmf, wins = (
            np.convolve(undecided_pmf, [0.5, 0.5]),
            np.arange(discordant_count + 1),
        )
        rejected_mask = sequential.compute_anytime_pvalue(wins, discordant_count - wins) < 0.05
        rejection_probability, undecided_pmf = (
            rejection_probability + undecided_pmf[rejected_mask].sum(),
            undecided_pmf * ~rejected_mask,
        )
    assert 0.03 < rejection_probability < 0.05


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (60, 30), (30, 61), (25, 0), (5200, 4800)])
def test_betting_pvalue_equals_the_closed_form_for_binary_scores(wins, losses):
    test = sequential.run_anytime_test(np.repeat([1, -1, 0], [wins, losses, 50]), 0.95)
    # The limit on the stake changes only bets over 0.9, which have almost no prior weight.
    assert test.pvalue == pytest.approx(sequential.compute_anytime_pvalue(wins, losses), rel=1e-6)


@pytest.mark.parametrize("model_count", [2, 10])
def test_long_rounds_eliminate_when_the_one_sided_beta_e_value_reaches_the_threshold(model_count):
    for wins in range(50, 80):
        pair = np.repeat([[0, 1], [1, 0]], [wins, 30], axis=1)
        state = RaceState(RaceRule(1000, has_long_rounds=True), model_count)
        state.add_round(pair[[0] + [1] * (model_count - 1)])
        is_eliminated = integrate_e_value(wins, 30, start=0.5) >= (model_count - 1) / 0.05
        assert state.eliminated_by[0] == (1 if is_eliminated else -1)


def test_anytime_interval_excludes_zero_exactly_when_the_test_is_significant():
    tests = [
        sequential.run_anytime_test(np.repeat([1, -1, 0.3], [wins, 40, 7]), 0.95)
        for wins in range(0, 90, 3)
    ]
    assert {test.is_significant for test in tests} == {True, False}
    for test in tests:
        assert test.lower_bound < test.mean_difference < test.upper_bound
        assert test.is_significant == (not test.lower_bound <= 0 <= test.upper_bound)


def test_anytime_interval_holds_the_mean_at_every_look_where_a_fixed_interval_does_not():
    rng, sizes = np.random.default_rng(0), 25 * 2 ** np.arange(7)
    anytime_misses, fixed_misses = [], []
    for _ in range(60):
        values = rng.choice([1, 0.5, 0, -1], sizes[-1], p=[0.25, 0.1, 0.45, 0.2])
        tests = [sequential.run_anytime_test(values[:size], 0.8) for size in sizes]
        anytime_misses.append(any(not t.lower_bound <= 0.1 <= t.upper_bound for t in tests))
        fixed_misses.append(any(stats.ttest_1samp(values[:n], 0.1).pvalue < 0.2 for n in sizes))
    assert 0 < np.mean(anytime_misses) < 0.2 < 0.4 < np.mean(fixed_misses)


def build_results(win_count, loss_count, tie_count, **options):
    scores = np.repeat([[1, 0, 1], [0, 1, 1]], [win_count, loss_count, tie_count], axis=1)
    return Results(scores, "ab", **options)


def test_anytime_comparison_reports_its_test_and_intervals():
    comparison = compare(build_results(30, 70, 100), "a", "b", anytime=True)
    assert (comparison.a_only, comparison.b_only, comparison.gap) == (30, 70, -0.2)
    assert comparison.p == pytest.approx(1 / integrate_e_value(30, 70))
    fixed = compare(build_results(30, 70, 100), "a", "b")
    assert comparison.low < fixed.low < fixed.high < comparison.high < 0
    assert comparison.low_a < 0.65 < comparison.high_a < comparison.high_b
    assert comparison.summary[0].startswith("b is significantly better than a")
    assert "20.0 points ahead (95% confidence interval: 4.3 to 35.2)" in comparison.summary[1]
    assert "random order" in comparison.summary[2]


@pytest.mark.parametrize(
    ("counts", "margin", "require_no_worse", "expected"),
    [
        ((30, 70, 100), None, False, (True, True, "Failed: a is significantly worse")),
        ((30, 70, 100), 0.1, False, (False, False, "Passed with a warning")),
        ((30, 70, 100), 0.4, False, (False, True, "Passed with a warning")),
        ((70, 30, 100), None, True, (False, True, "Passed: a is no worse")),
        ((50, 50, 100), 0.01, False, (False, False, "Passed, but inconclusive")),
        ((50, 50, 100), 0.01, True, (True, False, "Failed: a could be up to")),
    ],
)
@pytest.mark.parametrize("lower_is_better", [False, True])
def test_anytime_gate_reads_the_interval(
    counts, margin, require_no_worse, expected, lower_is_better
):
    results = build_results(*counts)
    if lower_is_better:
        results = Results(1 - results.scores, "ab", lower_is_better=True)
    comparison = compare(results, "a", "b", anytime=True, margin=margin)
    gate = comparison.gate(require_no_worse=require_no_worse)
    assert (gate.failed, gate.conclusive, gate.message[: len(expected[2])]) == expected


def test_anytime_comparison_takes_partial_credit_but_no_other_scale():
    scores = np.random.default_rng(0).uniform(0.2, 0.8, 300) + np.array([[0.1], [0]])
    comparison = compare(Results(scores, "ab"), "a", "b", anytime=True)
    assert 0 < comparison.low < 0.1 < comparison.high
    with pytest.raises(InputError, match="from 0 to 1"):
        compare(Results(10 * scores, "ab"), "a", "b", anytime=True)
