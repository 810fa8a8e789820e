import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.stats import elimination
from analysis.stats.elimination import RaceRule, compute_lead_bounds, replay_race

SEEDS = st.integers(0, 10_000)


def simulate_scores(seed, accuracies, question_count):
    uniform = np.random.default_rng(seed).random((len(accuracies), question_count))
    return (uniform < np.array(accuracies)[:, None]).astype(float)


@given(SEEDS, st.sampled_from([0, 0.1]), st.booleans())
def test_lead_bounds_agree_with_the_decision(seed, margin, finite_population):
    scores = simulate_scores(seed, [0.6, 0.53], 200)
    rule = RaceRule(200, margin=margin, finite_population=finite_population)
    state = replay_race(scores, rule)
    differences = (scores[0] - scores[1])[: state.question_count]
    low, high = compute_lead_bounds(differences, rule, 2)
    assert state.eliminated_by.tolist() == [1 if high < 0 else -1, 0 if low > 0 else -1]
    if state.winner is None:
        assert low <= -margin and margin <= high
    else:
        assert (low, -high)[state.winner] >= -margin


@given(SEEDS, st.sampled_from([0, 0.1]), st.booleans())
def test_gate_bounds_agree_with_the_decision(seed, margin, finite_population):
    scores = simulate_scores(seed, [0.5, 0.5 + seed % 4 / 10], 200)
    rule = RaceRule(200, margin=margin, finite_population=finite_population, is_gate=True)
    state = replay_race(scores, rule)
    low, high = compute_lead_bounds((scores[0] - scores[1])[: state.question_count], rule, 2)
    assert state.winner == (1 if high < -margin else 0 if low >= -margin else None)


@given(SEEDS, st.integers(1, 60), st.integers(2, 5))
def test_a_finite_population_always_has_a_winner(seed, question_count, model_count):
    scores = np.random.default_rng(seed).integers(0, 11, (model_count, question_count)) / 10
    state = replay_race(scores, RaceRule(question_count, 0.9999, finite_population=True))
    totals = scores.sum(axis=1).round(6)
    assert state.survivors.tolist() == np.flatnonzero(totals == totals.max()).tolist()
    assert state.winner in state.survivors


def test_a_finite_population_stops_once_the_rest_cannot_change_the_order():
    scores = np.array([[1] * 6 + [0] * 9, [0] * 15])
    state = replay_race(scores, RaceRule(15, 0.9999, finite_population=True))
    assert (state.winner, state.question_count) == (0, 10)


def test_identical_models_stop_early_only_with_a_margin():
    scores = simulate_scores(0, [0.5], 3000).repeat(2, axis=0)
    assert replay_race(scores, RaceRule(3000)).winner is None
    state = replay_race(scores, RaceRule(3000, margin=0.02))
    assert (state.winner, len(state.survivors)) == (0, 2)
    # With the largest bet, the wealth grows by 0.9 * 0.02 for each question.
    assert np.log(20) / np.log1p(0.9 * 0.02) < state.question_count < 500


@given(SEEDS, st.booleans())
def test_result_depends_on_neither_model_order_nor_block_size(seed, finite_population):
    scores = simulate_scores(seed, [0.7, 0.65, 0.5, 0.3], 150)
    rule = RaceRule(150, margin=0.05, finite_population=finite_population)
    expected = replay_race(scores, rule)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(elimination, "BLOCK_ELEMENT_COUNT", 50)
        actual = replay_race(scores[::-1], rule)
    assert actual.question_counts[::-1].tolist() == expected.question_counts.tolist()


@pytest.mark.parametrize(
    ("question_count", "expected"), [(10, 10), (100, 25), (800, 100), (9000, 250)]
)
def test_the_first_long_round_is_an_eighth_of_the_questions_from_25_to_250(
    question_count, expected
):
    assert RaceRule(question_count, has_long_rounds=True).round_sizes[0] == expected
