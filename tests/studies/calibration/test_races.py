import numpy as np
import pandas as pd
import pytest

from analysis.paths import DATA
from analysis.stats.betting import compute_score_interval
from analysis.stats.elimination import RaceRule, replay_race
from analysis.studies.calibration import races
from analysis.studies.known_answer import expand_patterns
from analysis.studies.race_replay import trace_lead

MAX_ANSWER_SHARES = {
    "Real answers, reordered": 0.32,
    "Real answers, reordered, margin": 0.22,
    "Real answers, reordered, margin and finite population": 0.15,
    "Their top two": 0.99,
    "Their top two, margin": 0.30,
    "Their top two, margin and finite population": 0.22,
}


@pytest.fixture(scope="module")
def committed():
    return pd.read_csv(DATA / "calibration/races.csv", index_col="case")


@pytest.fixture(scope="module")
def helm():
    return expand_patterns(pd.read_csv(DATA / "public/mmlu-helm/patterns.csv"))[1]


def test_committed_races_are_rarely_wrong_and_save_answers(committed):
    assert committed["wrong"].max() <= 0.05
    assert committed["survives"].min() >= 0.95
    assert (committed.loc[committed["finite_population"], "decided"] == 1).all()
    for case, max_share in MAX_ANSWER_SHARES.items():
        assert committed.at[case, "answers"] <= max_share


def test_a_small_rerun_agrees_with_the_committed_table(committed, helm):
    rerun = races.measure_races(helm, 32, seed=1).set_index("case")
    assert rerun.index.tolist() == committed.index.tolist()
    # A share of answers has a standard deviation of at most 0.35 in one race.
    z_scores = (rerun["answers"] - committed["answers"]) / 0.35 * np.sqrt(rerun["trials"])
    assert z_scores.abs().max() < 3


@pytest.mark.parametrize("name", ["Just over the margin apart, margin", "1 question apart"])
def test_error_rate_at_the_boundary_is_positive_and_under_alpha(name):
    case = next(case for case in races.generate_boundary_cases() if case.name.startswith(name))
    rule = RaceRule(2000, 0.7, case.rule.margin, case.rule.finite_population, has_long_rounds=True)
    assert 0 < races.measure_case(case._replace(rule=rule), 300)["wrong"] < 0.3


def test_score_intervals_hold_for_a_model_that_stopped_on_its_scores():
    rng, rule = np.random.default_rng(0), RaceRule(200, 0.8, margin=0.1)
    covered = []
    for _ in range(100):
        scores = (rng.random((2, 200)) < 0.6).astype(float)
        state = replay_race(scores, rule)
        winner_scores = scores[state.winner or 0, : state.question_count]
        low, high = compute_score_interval(winner_scores, 0.8, rule.bets)
        covered.append(low <= 0.6 <= high)
    assert 0.8 <= np.mean(covered) < 1


def test_the_traced_race_stops_where_its_bound_first_clears_the_margin(helm):
    table = trace_lead(helm, margin=0.01, seed=0)
    assert table["is_stop"].sum() == 1
    assert table["is_stop"].idxmax() == (table["low"] > -0.01).idxmax()
    assert table["lead"].iloc[-1] == pytest.approx((11_941 - 11_910) / 14_042)
