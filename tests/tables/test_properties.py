import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings

from analysis import InputError, Results, compare, plan, rank, redraw
from analysis.tables import wording
from tests.tables.helpers import generate_results, shuffle_results

pytestmark = pytest.mark.filterwarnings("error")


@settings(max_examples=150)
@given(generate_results())
def test_comparison_verdict_p_value_interval_and_gate_agree(case):
    results, options = case
    c = compare(results, "m0", "m1", **options)
    json.dumps(c.to_dict(), allow_nan=False)
    alpha = round(1 - c.level, 12)
    assert c.different == (c.p < alpha) == (c.low > 0 or c.high < 0)
    assert c.different != c.verdict.startswith("No significant difference")
    assert c.low <= c.gap <= c.high and c.low < c.high
    assert (c.unpaired_p < alpha) == (c.unpaired_low > 0 or c.unpaired_high < 0)
    try:
        failed = c.gate().failed
    except InputError as error:
        assert error.code == "too_few_questions"
        assert not c.different
    else:
        # With runs, the gate also tests the candidate against the baseline's own variance.
        assert failed == (c.different and c.gap < 0) or (failed and c.runs and c.gap < 0)
    assert results.bounds[0] - results.bounds[1] <= c.low and c.high <= np.ptp(results.bounds)
    assert "equal" not in c.verdict
    if not c.different:
        assert c.questions_needed is None or c.questions_needed > c.questions


@settings(max_examples=150)
@given(generate_results())
def test_leaderboard_verdict_ranks_tiers_and_pairs_agree(case):
    results, options = case
    leaderboard = rank(results, **options)
    json.dumps(leaderboard.to_dict(), allow_nan=False)
    table, pairs, alpha = (
        leaderboard.table.set_index("model"),
        leaderboard.pairs,
        round(1 - leaderboard.level, 12),
    )
    low, high = results.bounds
    assert ((low <= table.low) & (table.low <= table.score) & (table.low < table.high)).all()
    assert ((table.score <= table.high) & (table.high <= high)).all()
    assert ((pairs.p < alpha) == (pairs.low > 0)).all()
    assert ((pairs.p_holm < alpha) == pairs.different).all()
    assert ((pairs.holm_low > 0) == pairs.different).all()
    for model, row in table.iterrows():
        assert row.rank_low == 1 + pairs.different[pairs.b == model].sum() <= row["rank"]
        assert row.rank_high == len(table) - pairs.different[pairs.a == model].sum() >= row["rank"]
    assert pairs.different[table.tier[pairs.a].values != table.tier[pairs.b].values].all()

    lead = pairs.set_index(["a", "b"]).loc[leaderboard.lead.a, leaderboard.lead.b]
    actual = leaderboard.lead.p, leaderboard.lead.low, leaderboard.lead.high
    assert actual == pytest.approx((lead.p_holm, lead.holm_low, lead.holm_high))
    assert wording.format_pvalue_clause(lead.p_holm, leaderboard.level) in leaderboard.verdict
    assert (
        ("is significantly better" in leaderboard.verdict)
        == (table.rank_high.iloc[0] == 1)
        == lead.different
    )


@settings(max_examples=100)
@given(generate_results())
def test_intervals_invert_the_test_without_help_from_the_final_rounding_guard(case):
    results, options = case
    evidence, a, b = rank(results, **options).context.evidence, np.array(0), np.array(1)
    if 1e-9 < (p := float(evidence.compute_pvalue(a, b))) < 0.5:
        for alpha, excluded in ((p * 1.001, True), (p * 0.999, False)):
            low, high = evidence.compute_difference_interval(a, b, 1 - alpha)
            assert (low > 0 or high < 0) == excluded


@given(generate_results())
def test_reordering_models_and_questions_changes_nothing(case):
    results, options = case
    before, after = rank(results, **options), rank(shuffle_results(results), **options)
    pd.testing.assert_frame_equal(before.table, after.table, atol=1e-7)
    pd.testing.assert_frame_equal(before.pairs, after.pairs, atol=1e-7)
    assert before.luck.estimate == pytest.approx(after.luck.estimate, abs=1e-6)
    assert before.lead.b == after.lead.b


@given(generate_results())
def test_reordering_moves_a_redraw_only_by_monte_carlo_error(case):
    results, options = case
    options = {"sizes": [10], "cluster": options.get("cluster", False)}
    before = redraw(results, **options)
    assert (
        redraw(shuffle_results(results, questions=False), **options).to_dict() == before.to_dict()
    )
    after = redraw(shuffle_results(results), **options)
    assert after.models == before.models
    for name in ("first", "first_outright", "top3_order", "top3_set"):
        error = np.hypot(before.curve[f"{name}_se"], after.curve[f"{name}_se"])
        assert (abs(before.curve[name] - after.curve[name]) <= 4.5 * error + 1e-9).all()


@given(generate_results())
def test_swapping_a_pair_flips_the_gap_and_matches_the_leaderboard(case):
    results, options = case
    pair = rank(results, **options).pairs.iloc[0]
    ab, ba = (
        compare(results, pair.a, pair.b, **options),
        compare(results, pair.b, pair.a, **options),
    )
    expected = pytest.approx((pair.gap, pair.low, pair.high, pair.p, pair.a_only, pair.b_only))
    assert (ab.gap, ab.low, ab.high, ab.p, ab.a_only, ab.b_only) == expected
    assert (-ba.gap, -ba.high, -ba.low, ba.p, ba.b_only, ba.a_only) == expected


@given(generate_results())
def test_a_pair_depends_on_its_own_scores_in_any_unit(case):
    results, options = case
    pair = results.scores[:2].astype(float)
    assume(pair.any(axis=1).all() and not results.runs)  # a model that scored only 0 has no unit
    before = compare(results, "m0", "m1", **options)
    third = np.random.default_rng(0).random(pair.shape[1]) * 1e4
    for unit in (100, 7, 1e-4):
        other = Results([*pair * unit, third], ["m0", "m1", "other"], clusters=results.clusters)
        after = compare(other, "m0", "m1", **options)
        assert after.p == pytest.approx(before.p, rel=1e-6)
        assert [after.low / unit, after.high / unit] == pytest.approx(
            [before.low, before.high], abs=1e-9
        )
        leaderboard_row = rank(other, **options).pairs.query(
            "'other' not in a and 'other' not in b"
        )
        assert leaderboard_row.p.iloc[0] == pytest.approx(before.p, rel=1e-6)


@given(generate_results())
def test_any_pilot_gives_a_plan_or_a_clear_message(case):
    results, options = case
    for target in ({"gap": 0.05}, {"questions": 100}):
        try:
            json.dumps(plan(pilot=results, **target, **options).to_dict(), allow_nan=False)
        except InputError as error:
            assert "pilot" in str(error)


@pytest.mark.parametrize(
    "scores",
    [
        [[1]],
        [[0.5]],
        [[1, 0, 1]],
        [[1], [0]],
        [[0.5], [0.2]],
        [[1, 0, 1]] * 3,
        [[0.1, 0.7, 0.3]] * 3,
        np.ones((3, 30)),
        np.zeros((3, 30)),
        np.full((2, 30), 0.5),
        np.ones((2, 5, 3)),
        [[[1, np.nan], [0, np.nan]], [[1, 0], [0, 0]]],
    ],
)
@pytest.mark.parametrize("average", ["questions", "subjects"])
def test_edge_cases_never_give_nan_or_a_difference(scores, average):
    results = Results(scores, clusters=["only"] * len(scores[0]))
    leaderboard = rank(results, average=average)
    tables = [leaderboard, redraw(results)]
    if len(results.models) > 1:
        tables.append(compare(results, *results.models[:2], average=average))
    for table in tables:
        json.dumps(table.to_dict(), allow_nan=False)
        assert "nan" not in table.verdict
    assert (
        leaderboard.table.could_be_best.all()
        and (leaderboard.table.low < leaderboard.table.high).all()
    )
    for verb in (rank, redraw):
        with pytest.raises(InputError, match="one cluster"):
            verb(results, cluster=True)
