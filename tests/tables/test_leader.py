"""The leader's selection-adjusted interval, and the models that could be best."""

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from analysis import Results, Suite, rank
from analysis.stats.selection_bias import simulate_max_error_quantile
from tests.tables.helpers import generate_results, shuffle_results
from tests.tables.test_real_leaderboards import humaneval


@given(generate_results())
def test_a_model_could_be_best_exactly_if_its_rank_range_starts_at_1(case):
    results, options = case
    leaderboard = rank(results, **options)
    table = leaderboard.table
    assert leaderboard.could_be_best == table.model[table.rank_low == 1].tolist()
    assert table.could_be_best.tolist() == (table.rank_low == 1).tolist()


def test_humaneval_has_as_many_candidates_as_rank_ranges_from_1(shared_data):
    leaderboard = rank(humaneval(shared_data / "public"))
    assert len(leaderboard.could_be_best) == (leaderboard.table.rank_low == 1).sum() == 21


@given(generate_results())
def test_leader_interval_extends_only_the_lower_end_whatever_the_order_of_models(case):
    results, options = case
    leaderboard = rank(results, **options)
    leader, row = leaderboard.leader, leaderboard.table.iloc[0]
    assert (leader.model, leader.score, leader.high) == (row.model, row.score, row.high)
    assert results.bounds[0] <= leader.low <= row.low
    assert len(leaderboard.could_be_best) > 1 or leader.low == row.low
    shuffled = rank(shuffle_results(results, questions=False), **options).leader
    assert shuffled.low == pytest.approx(leader.low, abs=1e-6)


def test_max_error_quantile_matches_the_closed_form_for_independent_errors():
    actual = simulate_max_error_quantile(4 * np.eye(24), 0.975, rng=np.random.default_rng(0))
    # Three Monte Carlo standard errors.
    assert actual == pytest.approx(2 * stats.norm.ppf(0.975 ** (1 / 24)), abs=0.13)


def test_leader_interval_follows_the_direction_and_the_unit():
    scores = np.random.default_rng(0).random((12, 200)) < 0.7
    leader = rank(Results(scores)).leader
    assert leader.low < rank(Results(scores)).table.low[0] - 0.02
    errors = rank(Results(100 * ~scores, lower_is_better=True)).leader
    assert (errors.low, errors.high) == pytest.approx(
        (100 - 100 * leader.high, 100 - 100 * leader.low)
    )


def test_copies_of_one_model_cost_almost_no_width():
    leaderboard = rank(Results([np.arange(500) < 350] * 24))
    # The simulated quantile has a standard error of 0.03 of the score's, which is 0.02.
    assert leaderboard.leader.low == pytest.approx(leaderboard.table.low[0], abs=0.002)


def test_a_suites_leader_is_that_of_its_average():
    rng = np.random.default_rng(0)
    leaderboard = rank(Suite({task: Results(rng.random((8, 60)) < 0.6) for task in "xy"}))
    data = leaderboard.to_dict()
    assert data["leader"]["model"] == data["models"][0]["model"]
    assert data["leader"]["low"] == leaderboard.overall.leader.low < data["models"][0]["low"]
