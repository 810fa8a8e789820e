import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import InputError, Results, Runs, compare, load, plan, rank, redraw


def build_run_results(a, b, names=None, n=4000):
    """Each run gets exactly its share of the questions right, in an order of its own."""
    rng = np.random.default_rng(0)
    binary_scores = [
        np.array([rng.permutation(n) < round(n * p) for p in model_scores])
        for model_scores in (a, b)
    ]
    runs = [
        Runs(tuple(names or map(str, range(len(model_scores)))), model_scores)
        for model_scores in binary_scores
    ]
    return Results([model_scores.mean(axis=0) for model_scores in binary_scores], "ab", runs=runs)


A, B = [0.70, 0.62, 0.75], [0.66, 0.59, 0.70]


def test_seeds_that_vary_widely_are_welchs_test():
    c = compare(build_run_results(A, B), "a", "b")
    assert c.p == pytest.approx(stats.ttest_ind(A, B, equal_var=False).pvalue, rel=0.01)
    assert (c.runs.a_won, c.runs.b_won, c.runs.match_ups, c.runs.more_helps) == (6, 2, 9, "runs")
    assert c.run_scores_a == pytest.approx(A) and "add runs" in c.verdict
    assert c.source.runs == "3 of each model"


def test_shared_templates_are_a_paired_test():
    a = [0.80, 0.62, 0.75]
    c = compare(build_run_results(a, B, "xyz"), "a", "b")
    assert c.p == pytest.approx(stats.ttest_rel(a, B).pvalue, rel=0.02)
    assert "a wins 3 and loses 0 of the 3 runs." in c.full_summary.overflow


def test_runs_that_agree_leave_the_questions_to_decide():
    binary_scores = np.random.default_rng(0).random((2, 1, 100)) < 0.6
    runs = [Runs(("1", "2", "3"), model_scores.repeat(3, axis=0)) for model_scores in binary_scores]
    c = compare(Results(binary_scores[:, 0], "ab", runs=runs), "a", "b")
    assert c.p == pytest.approx(compare(Results(binary_scores[:, 0], "ab"), "a", "b").p)
    assert c.runs.more_helps == "questions"


def test_a_single_run_is_taken_to_vary_like_the_others():
    c = compare(build_run_results(A, [0.6]), "a", "b")
    assert c.p == pytest.approx(stats.ttest_ind(A, [0.6]).pvalue, rel=0.02)


def test_one_run_is_stated():
    assert rank(Results([[1], [0]])).source.runs == "one of each model"


def test_the_leaderboard_redraws_and_plans_allow_for_runs():
    results = build_run_results(A, B)
    first = rank(results).table.iloc[0]
    assert (first.runs, first.run_low, first.run_high) == (
        3,
        pytest.approx(0.62),
        pytest.approx(0.75),
    )
    assert (first.low, first.high) == pytest.approx(
        stats.ttest_1samp(A, 0).confidence_interval(), abs=0.003
    )
    expected = stats.norm.cdf(stats.ttest_ind(A, B).statistic)
    assert redraw(results, sizes=[4000]).curve["first"][0] == pytest.approx(expected, abs=0.03)
    assert plan(pilot=results, gap=0.04).questions is None
    assert plan(pilot=results, gap=0.04, runs=60).questions < 4000
    with pytest.raises(InputError, match="several runs"):
        plan(gap=0.04, runs=3)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_real_seeds_of_one_recipe_seldom_give_a_winner(shared_data, count):
    seeds = pd.read_csv(shared_data / "structured/seeds/stress-antonymy.csv").filter(like="seed_")
    rng, winners = np.random.default_rng(0), 0
    for _ in range(300):
        sides = np.split(seeds.to_numpy().T[rng.permutation(10)[: 2 * count]], 2)
        runs = [Runs(tuple(map(str, range(count))), side) for side in sides]
        winners += compare(Results(np.mean(sides, axis=1), "ab", runs=runs), "a", "b").different
    assert winners / 300 <= 0.075


def test_real_templates_are_read_as_runs(shared_data):
    results = load(shared_data / "structured/templates/scores.csv", columns="run=*,sample=order")
    assert (results.scores.shape, results.runs[0].scores.shape) == ((6, 419), (10, 419))
    assert compare(results, *results.models[:2]).runs.paired


def test_a_run_with_only_empty_scores_equals_an_absent_run():
    index = pd.MultiIndex.from_product(
        [["a", "b"], list("wxyz"), range(200)], names=["model", "template", "question"]
    )
    rng = np.random.default_rng(0)
    frame = index.to_frame(index=False).assign(cost=rng.random(len(index)))
    frame["score"] = (rng.random(len(frame)) < 0.5 + 0.1 * (frame.model == "a")) * 1.0
    empty_mask = (frame.model == "b") & (frame.template == "x")
    frame.loc[empty_mask, ["score", "cost"]] = np.nan
    expected, actual = (
        compare(load(rows, cost="dollars", missing="shared"), "a", "b").to_dict()
        for rows in (frame[~empty_mask], frame)
    )
    assert len(actual["run_scores_b"]) == 3
    for key in ("p", "low", "high", "runs", "cost_ratio_low"):
        assert actual[key] == pytest.approx(expected[key])
