"""A loss or an exceeded limit is in the three lines, whatever else the verdict rests on."""

import pytest

from analysis import compare, load, rank
from tests.tables.test_hidden_loss import build_cost_rows, build_rows


def test_three_lines_name_both_the_scores_and_a_limit_that_failed():
    comparison = compare(load(build_cost_rows(3), cost="dollars"), "new", "old")
    score_gate = comparison.gate(0.001, require_no_worse=True)
    gate = comparison.gate_limits(max_cost_ratio=1.2, score_gate=score_gate)
    assert gate.summary[0] == score_gate.summary[0]
    assert gate.summary[1].startswith("The cost ratio is 3.00")
    assert "--margin" not in gate.verdict
    gate = comparison.gate_limits(max_cost_ratio=4, score_gate=comparison.gate(0.01))
    assert gate and "--max-cost-ratio" not in gate.verdict


@pytest.mark.parametrize("margin", [0.03, 0.1])
def test_tolerated_loss_on_the_average_is_in_the_first_line(margin):
    rows = build_rows(0, 40).assign(benchmark=lambda rows: rows.question % 10)
    expected = (
        "Passed with a warning: new is significantly worse than old on average, by 4.0 points."
    )
    assert compare(load(rows), "new", "old").gate(margin).summary[0] == expected


def test_cheapest_models_loss_on_a_subject_is_in_the_third_line():
    rows = build_cost_rows(0.5).assign(subject=lambda rows: "s" + (rows.question // 50).astype(str))
    rows.loc[:19, "score"] = 0
    leaderboard = rank(load(rows, cost="dollars"), margin=0.05)
    assert leaderboard.cheapest == "new"
    assert leaderboard.summary[2].endswith("its loss to old on s0, by 40.0 points.")
