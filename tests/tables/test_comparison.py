import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from analysis import InputError, Results, compare, plan
from tests.tables.helpers import build_pair_from_counts


def test_a_published_table_where_the_textbook_methods_disagree():
    results = build_pair_from_counts(59, 6, 16, 80)
    c = compare(results, "a", "b")
    assert (c.a_only, c.b_only, round(c.p, 6)) == (6, 16, 0.052479)
    assert c.low < 0 < c.high and "No significant difference" in c.verdict
    assert c.alternatives == pytest.approx(
        {
            "mid_p": 0.03469,
            "asymptotic_p": 0.033006,
            "newcombe_low": -0.1186,
            "newcombe_high": -0.0046,
        },
        abs=5e-5,
    )
    unpaired = confint_proportions_2indep(65, 161, 75, 161, method="newcomb")
    assert (c.unpaired_low, c.unpaired_high) == pytest.approx(unpaired)
    pearson = stats.chi2_contingency([[65, 96], [75, 86]], correction=False).pvalue
    assert c.unpaired_p == pytest.approx(pearson, rel=0.02)
    assert c.correlation == pytest.approx(stats.pearsonr(*results.scores.astype(float))[0])


def test_a_model_named_by_a_number_may_be_given_as_one():
    results = Results([[1, 1, 0], [0, 1, 0]], models=[1000, 2000])
    assert compare(results, 1000, 2000).gap == pytest.approx(1 / 3)
    assert "1000 and 2000" in plan(gap=0.1, pilot=results, a=1000).assumptions


def test_fractional_scores_report_the_plain_t_test_by_name():
    scores = np.random.default_rng(0).random((2, 30))
    c = compare(Results(scores, "ab"), "a", "b")
    assert c.alternatives["paired_t_p"] == pytest.approx(stats.ttest_rel(*scores).pvalue)
    assert c.a_only == np.sum(scores[0] > scores[1]) == 30 - c.b_only


def test_a_verdict_leads_with_the_answer_in_three_sentences_and_short_names():
    scores = build_pair_from_counts(59, 6, 16, 80).scores
    verdict = compare(Results(scores, ["org/old", "org/new"]), "new", "old").verdict
    assert verdict.startswith("No significant difference between new and old. new leads")
    assert verdict.endswith("80% of the time.") and verdict.count(". ") == 2


def test_losing_28_ratings_and_winning_none_fails_the_gate():
    base = np.resize([8, 7, 9, 6], 80)
    assert compare(Results([base - (np.arange(80) < 28), base], "ab"), "a", "b").gate().failed


def test_a_tied_half_does_not_make_four_wins_significant():
    scores = np.array([[1] * 4 + [1, 0] * 47 + [0.5], [0] * 4 + [1, 0] * 47 + [0.5]])
    c = compare(Results(scores, "ab"), "a", "b")
    assert c.p >= stats.binomtest(4, 4).pvalue and c.low <= 0


def test_lower_is_better_turns_the_verdict_and_the_gate_but_not_the_gap():
    slow = np.random.default_rng(0).normal(9, 0.5, 40)
    c = compare(
        Results([slow, slow - np.linspace(1, 3, 40)], ["slow", "fast"], lower_is_better=True),
        "slow",
        "fast",
    )
    assert (c.gap, c.a_only, c.b_only) == (pytest.approx(2), 0, 40)
    assert "fast is significantly better than slow" in c.verdict and c.gate().failed
    assert not c.gate(4).failed and c.gate(4).conclusive


@pytest.mark.parametrize(
    ("counts", "equivalent", "no_worse"),
    [
        ((3000, 40, 40, 920), True, True),
        ((70, 4, 4, 22), False, False),
        ((700, 80, 20, 200), False, True),
    ],
)
def test_equivalence_and_the_gate_that_demands_proof(counts, equivalent, no_worse):
    c = compare(build_pair_from_counts(*counts), "a", "b", margin=0.01)
    assert c.equivalent == equivalent == ("are equivalent within 1.0 points" in c.verdict)
    assert c.gate(require_no_worse=True).failed != no_worse
    assert not c.gate().failed


@pytest.mark.parametrize(
    ("counts", "margin", "failed", "conclusive", "words"),
    [
        ((700, 20, 80, 200), 0, True, True, "Failed: a is significantly worse than b"),
        ((700, 20, 80, 200), 0.02, True, True, "by 6.0 points"),
        ((700, 20, 80, 200), 0.05, False, False, "may be within the margin"),
        ((700, 20, 80, 200), 0.10, False, True, "within the margin of 10.0 points"),
        ((700, 80, 20, 200), 0, False, True, "ahead"),
        ((20, 1, 5, 4), 0, False, False, "Passed, but inconclusive"),
    ],
)
def test_gate(counts, margin, failed, conclusive, words):
    gate = compare(build_pair_from_counts(*counts), "a", "b").gate(margin)
    assert (gate.failed, gate.conclusive) == (failed, conclusive) and words in gate.message


def test_bad_input():
    results = build_pair_from_counts(1, 1, 1, 1)
    with pytest.raises(InputError, match="two different"):
        compare(results, "a", "a")
    with pytest.raises(InputError, match="No model is named 'c'"):
        compare(results, "a", "c")
    for margin in (-0.01, 2, float("nan")):
        with pytest.raises(InputError, match="margin"):
            compare(results, "a", "b").gate(margin)
