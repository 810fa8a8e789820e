"""Costs in `rank` and `compare`. All but SWE-bench's are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import InputError, Results, compare, load, rank
from analysis.data.side_columns import SideColumns
from analysis.tables.context import AnalysisContext
from analysis.tables.cost import CostComparison
from tests.reports.sentences import MAX_WORD_COUNT, count_words
from tests.tables.helpers import generate_results

QUESTION_COUNT = 400
PRICES = {"large": 1.0, "medium": 0.3, "small": 0.05, "wasteful": 2.0}
SOLVED_COUNTS = {"large": 320, "medium": 316, "small": 200, "wasteful": 240}
COST_COLUMNS = ["cost", "cost_low", "cost_high"]
SOLVED_COLUMNS = ["cost_per_solved", "cost_per_solved_low", "cost_per_solved_high"]


def build_table(seed=0, **columns):
    rng = np.random.default_rng(seed)
    questions = np.arange(QUESTION_COUNT)
    tables = [
        pd.DataFrame(
            {
                "model": model,
                "question": [f"q{index}" for index in questions],
                "score": (questions < SOLVED_COUNTS[model]).astype(int),
                "cost": price * rng.lognormal(0, 0.5, QUESTION_COUNT),
                **columns,
            }
        )
        for model, price in PRICES.items()
    ]
    return pd.concat(tables, ignore_index=True)


def load_costs(table, **options):
    return load(table, cost="dollars", **options)


def rank_by_model(table, **options):
    return rank(load_costs(table), **options).table.set_index("model")


def change_costs(table, model, value, count=QUESTION_COUNT):
    table.loc[table.index[table["model"] == model][:count], "cost"] = value
    return table


def check_outputs(result):
    """Every format renders, the JSON is strict, and the three lines are short."""
    json.dumps(result.to_dict(), allow_nan=False)
    assert "nan" not in result.to_markdown().split()
    assert "<table" in result.to_html()
    assert count_words(result.summary, [*PRICES, *(f"m{i}" for i in range(7))]) <= MAX_WORD_COUNT


def test_costs_match_pandas_means():
    table = build_table()
    means = table.groupby("model")[["cost", "score"]].mean()
    actual = rank_by_model(table).loc[means.index]
    assert list(actual["cost"]) == pytest.approx(list(means["cost"]))
    assert list(actual["cost_per_solved"]) == pytest.approx(list(means["cost"] / means["score"]))
    assert list(actual.index[actual["pareto_optimal"]]) == ["large", "medium", "small"]


def test_cost_intervals_depend_on_neither_unit_nor_other_models():
    table = build_table()
    expected = rank_by_model(table).loc["small", COST_COLUMNS + SOLVED_COLUMNS] * 100
    cents = table.assign(cost=table["cost"] * 100).query("model == 'small'")
    assert list(rank_by_model(cents).loc["small", expected.index]) == pytest.approx(list(expected))


def test_cost_interval_equals_that_of_ranked_cost():
    table = build_table()
    expected = rank(load(table, metric="cost")).table.set_index("model").loc["small"]
    actual = rank_by_model(table).loc["small"]
    assert list(actual[COST_COLUMNS]) == pytest.approx(list(expected[["score", "low", "high"]]))


@pytest.mark.parametrize("margin, expected", [(0.05, "medium"), (0.02, "large"), (0.5, "small")])
def test_cheapest_needs_confidence_bound_within_margin(margin, expected):
    leaderboard = rank(load_costs(build_table()), margin=margin)
    assert leaderboard.cheapest == leaderboard.to_dict()["cheapest"] == expected
    assert leaderboard.summary[0].startswith(f"{expected} is the cheapest model confirmed within")
    assert ("medium is cheaper" in leaderboard.summary[2]) == (expected == "large")
    check_outputs(leaderboard)


def test_advised_margin_names_a_model():
    table = build_table()
    table.loc[(table["model"] == "medium") & table["question"].isin(["q398", "q399"]), "score"] = 1
    results = load_costs(table)
    leaderboard = rank(results, margin=0.001)
    assert leaderboard.cheapest is None
    advised_margin = float(leaderboard.summary[2].split("--margin ")[1].rstrip("."))
    assert rank(results, margin=advised_margin).cheapest == "large"
    check_outputs(leaderboard)


def test_lower_is_better_reverses_frontier_and_omits_cost_per_solved():
    table = build_table()
    results = load_costs(table.assign(score=1 - table["score"]), lower_is_better=True)
    leaderboard = rank(results, margin=0.05)
    assert leaderboard.cheapest == "medium"
    assert list(leaderboard.table["pareto_optimal"]) == [True, True, False, True]
    assert leaderboard.table["cost_per_solved"].isna().all()


@pytest.mark.parametrize("margin, match", [(5, "give 0.05"), (1, "less than the score range")])
def test_invalid_margin_raises(margin, match):
    with pytest.raises(InputError, match=match):
        rank(load_costs(build_table()), margin=margin)


def test_margin_without_costs_raises():
    with pytest.raises(InputError, match="needs `cost`"):
        rank(load(build_table(), metric="score"), margin=0.05)


@pytest.mark.parametrize("missing_count, cheapest", [(20, "medium"), (21, "large"), (400, "large")])
def test_missing_costs_are_never_zero(missing_count, cheapest):
    table = change_costs(build_table(), "medium", np.nan, missing_count)
    leaderboard = rank(load_costs(table), margin=0.05)
    row = leaderboard.to_dict()["models"][1]
    recorded = table.query("model == 'medium'")["cost"].dropna()
    assert row["cost"] == (pytest.approx(recorded.mean()) if len(recorded) else None)
    assert row["missing_cost_count"] == missing_count
    assert row["pareto_optimal"] is (True if cheapest == "medium" else None)
    assert leaderboard.cheapest == cheapest
    assert f"medium ({missing_count})" in " ".join(leaderboard.adjustments)
    check_outputs(leaderboard)


def test_free_model_and_model_that_solves_nothing():
    table = change_costs(build_table(), "small", 0)
    table.loc[table["model"] == "wasteful", "score"] = 0
    leaderboard = rank(load_costs(table))
    rows = leaderboard.table.set_index("model")
    assert list(rows.loc["small", COST_COLUMNS + SOLVED_COLUMNS]) == [0] * 6
    assert rows.loc["wasteful", SOLVED_COLUMNS].isna().all()
    assert "Every cost of small is 0" in " ".join(leaderboard.adjustments)
    check_outputs(leaderboard)
    comparison = compare(load_costs(table), "large", "small")
    assert comparison.to_dict()["cost_ratio"] is None
    check_outputs(comparison)


def test_clusters_widen_cost_intervals():
    clusters = np.arange(QUESTION_COUNT) % 10
    table = build_table(cluster=[f"repository {index}" for index in clusters])
    table.loc[table["model"] == "large", "cost"] *= 1 + clusters
    results = load_costs(table)
    plain, clustered = (compare(results, "large", "small", cluster=c).cost.ratio for c in (0, 1))
    assert clustered.value == plain.value
    assert clustered.high / clustered.low > (plain.high / plain.low) ** 2
    plain, clustered = (rank_by_model(table, cluster=c).loc["large"] for c in (False, True))
    assert clustered.cost_high - clustered.cost > 2 * (plain.cost_high - plain.cost)


def test_runs_that_shift_costs_widen_intervals_and_samples_do_not():
    tables = [build_table(seed, run=seed) for seed in range(3)]
    tables[0].loc[tables[0]["model"] == "large", "cost"] *= 2
    table = pd.concat(tables, ignore_index=True)
    as_runs, as_samples = (load_costs(t) for t in (table, table.rename(columns={"run": "sample"})))
    wide, narrow = (compare(r, "large", "small").cost.ratio for r in (as_runs, as_samples))
    assert wide.value == pytest.approx(narrow.value)
    assert wide.high / wide.low > 3 > 1.2 > narrow.high / narrow.low
    row = rank(as_runs).table.iloc[0]
    assert row.cost_high > 1.5 * row.cost
    assert row.cost_per_solved_high > 1.5 * row.cost_per_solved


def test_pass_at_k_has_no_cost_per_solved():
    table = pd.concat([build_table(seed, sample=seed) for seed in range(2)], ignore_index=True)
    assert rank(load_costs(table, metric="pass@2")).table["cost_per_solved"].isna().all()


@pytest.fixture
def suite_table():
    """`medium` costs 0.3 of `large` on chat, and twice as much on the cheap benchmark, code."""
    code = build_table(1, task="code").query("question.str.len() < 4").copy()
    code["cost"] *= np.where(code["model"] == "medium", 0.2 / 3, 0.01)
    return pd.concat([build_table(task="chat"), code], ignore_index=True)


def test_suite_costs_use_benchmark_weights(suite_table):
    means = suite_table.groupby(["model", "task"])["cost"].mean().unstack()
    expected = (means["chat"] + 3 * means["code"]) / 4
    results = load_costs(suite_table, weights={"code": 3})
    leaderboard = rank(results, margin=0.1)
    actual = leaderboard.table.set_index("model")["cost"]
    assert list(actual[expected.index]) == pytest.approx(list(expected))
    assert leaderboard.cheapest == "medium"
    comparison = compare(results, "medium", "large")
    ratios = [expected["medium"] / expected["large"], *means.loc["medium"] / means.loc["large"]]
    assert list(comparison.by_task["cost_ratio"]) == pytest.approx(ratios)
    check_outputs(leaderboard)
    check_outputs(comparison)


def test_suite_without_average_has_each_benchmarks_costs(suite_table):
    suite_table.loc[suite_table["task"] == "code", "score"] *= 7
    results = load_costs(suite_table)
    assert "Cost per question on code" in rank(results).to_markdown()
    with pytest.raises(InputError, match="different scales"):
        rank(results, margin=0.1)
    gate = compare(results, "medium", "large").gate_limits(max_cost_ratio=3)
    assert [(check.task, check.outcome) for check in gate.limits] == [
        ("code", "within"),
        ("chat", "within"),
    ]


def test_gate_fails_on_one_benchmark_that_the_average_hides(suite_table):
    comparison = compare(load_costs(suite_table), "medium", "large")
    gate = comparison.gate_limits(max_cost_ratio=1)
    assert [(c.task, c.outcome) for c in gate.limits] == [("code", "exceeded"), ("", "within")]
    assert gate.failed
    assert "on code" in gate.summary[0]
    check_outputs(gate)
    policy = {"benchmarks": {"code": {"blocking": False}}}
    comparison = compare(load_costs(suite_table), "medium", "large", policy=policy)
    assert comparison.gate_limits(max_cost_ratio=1)


def test_gate_passes_only_if_whole_interval_is_within_limit():
    comparison = compare(load_costs(build_table()), "medium", "large")
    value, low, high = comparison.cost.ratio
    gates = [comparison.gate_limits(max_cost_ratio=limit) for limit in (low * 0.99, value, high)]
    assert [(gate.failed, gate.conclusive) for gate in gates] == [
        (True, True),
        (True, False),
        (False, True),
    ]
    for gate in gates:
        assert gate.summary[0].startswith("Failed" if gate.failed else "Passed")
        check_outputs(gate)


def test_limit_gate_reports_score_loss_and_joins_score_gate():
    comparison = compare(load_costs(build_table()), "small", "large")
    alone = comparison.gate_limits(max_cost_ratio=1)
    assert alone
    assert "significant loss" in alone.summary[2]
    joint = comparison.gate_limits(max_cost_ratio=1, score_gate=comparison.gate())
    assert joint.failed
    assert "significantly worse" in joint.summary[0]


@pytest.mark.parametrize(
    "value, count, code", [(np.nan, 1, "missing_costs"), (0, QUESTION_COUNT, "zero_costs")]
)
def test_gate_stops_on_doubtful_costs_until_accepted(value, count, code):
    table = change_costs(build_table(), "medium", value, count)
    with pytest.raises(InputError, match=code):
        compare(load_costs(table), "medium", "large").gate_limits(max_cost_ratio=1)
    assert compare(load_costs(table, accept=code), "medium", "large").gate_limits(max_cost_ratio=1)


def test_gate_stops_if_one_sample_lacks_a_cost():
    table = pd.concat([build_table(seed, sample=seed) for seed in range(2)], ignore_index=True)
    comparison = compare(load_costs(change_costs(table, "medium", np.nan, 1)), "medium", "large")
    with pytest.raises(InputError, match="missing for 1 question"):
        comparison.gate_limits(max_cost_ratio=1)


@pytest.mark.parametrize(
    "value, match",
    [
        (0, "no cost ratio"),
        (np.nan, "No question has a cost for both"),
    ],
)
def test_gate_stops_without_baseline_cost(value, match):
    results = load_costs(change_costs(build_table(), "large", value))
    with pytest.raises(InputError, match=match):
        compare(results, "medium", "large").gate_limits(max_cost_ratio=1)


def test_gate_stops_on_inexact_name():
    results = load_costs(build_table().replace({"medium": "medium-v2"}))
    with pytest.raises(InputError, match="whole names"):
        compare(results, "medium", "large").gate_limits(max_cost_ratio=1)


@settings(max_examples=25)
@given(generate_results(), st.sampled_from([0, 0.04, 0.5]))
def test_cost_intervals_hold_their_estimates_for_any_design(case, missing_rate):
    results, options = case
    rng = np.random.default_rng(0)
    costs = rng.lognormal(0, 1, (*results.scores.shape, 3)).round()  # a quarter are 0
    costs[:, 2:][rng.random(costs[:, 2:].shape[:2]) < missing_rate] = np.nan
    run_costs = results.runs and tuple(model_costs.T for model_costs in costs)
    results = results.replace_side(costs=costs.mean(axis=2), cost_name="usd", run_costs=run_costs)
    leaderboard = rank(results, margin=0.3, **options)
    comparison = compare(results, "m0", "m1", **options)
    estimates = [comparison.cost.ratio]
    for model_cost in leaderboard.cost.model_costs:
        estimates += [model_cost.cost, model_cost.cost_per_solved]
    assert all(0 <= e.low <= e.value <= e.high < np.inf for e in filter(None, estimates))
    check_outputs(leaderboard)
    check_outputs(comparison)


def test_figure_draws_both_intervals_of_each_model():
    leaderboard = rank(load_costs(build_table()))
    ax = leaderboard.plot()
    segments = [collection.get_segments()[0].ravel() for collection in ax.collections]
    row = leaderboard.table.iloc[0]
    assert len(segments) == 2 * len(PRICES)
    assert list(segments[0]) == [row.cost_low, row.score, row.cost_high, row.score]
    assert list(segments[1]) == [row.cost, row.low, row.cost, row.high]
    assert ax.get_xscale() == "log"


def test_page_escapes_names_in_chart():
    table = build_table().replace({"small": "<b>&small"})
    page = rank(load_costs(table)).to_html()
    assert "<title>&lt;b&gt;&amp;small</title>" in page
    assert "<b>&small" not in page


@pytest.fixture
def swebench(shared_data, monkeypatch):
    monkeypatch.setenv("WHICHMODEL_PUBLIC", str(shared_data / "public"))
    return load("swebench-verified", cost="dollars")


def test_swebench_ratio_matches_reference(swebench):
    cost = compare(swebench, "Gemini 3 Pro", "Claude 4.5 Opus").cost
    assert cost.costs == pytest.approx((0.4600, 0.7212), abs=5e-5)
    # The reference is the plain t interval for the logarithm, which the guards widen slightly.
    assert cost.ratio == pytest.approx((0.6377, 0.5987, 0.6793), abs=0.0015)
    assert rank(swebench, margin=0.05).cheapest.startswith("Gemini 3 Pro")


def test_swebench_ratio_coverage_on_50_tasks(swebench):
    costs = swebench.side.costs
    true_ratios = np.divide.outer(costs.mean(axis=1), costs.mean(axis=1))
    rng = np.random.default_rng(0)
    covered_count = 0
    for _ in range(400):
        pair = rng.choice(len(costs), 2, replace=False)
        columns = rng.integers(500, size=50)
        side = SideColumns(costs=costs[pair][:, columns], cost_name="dollars")
        sample = Results(swebench.scores[pair][:, columns], ["a", "b"], side=side)
        _, low, high = CostComparison.from_context(AnalysisContext(sample), 0.95).ratio
        covered_count += low <= true_ratios[*pair] <= high
    assert covered_count / 400 >= 0.93
