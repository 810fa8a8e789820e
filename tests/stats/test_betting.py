from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.stats import betting

BETS = betting.create_geometric_bets(500)
VALUES = st.lists(st.sampled_from([-1, -0.5, 0, 0.25, 1]), min_size=1, max_size=40).map(np.array)


def compute_e_values(values, null_mean, population_size=None):
    returns = betting.compute_returns(values, null_mean, BETS, population_size)
    return np.exp(betting.mix_log_wealth(betting.compute_log_wealth(returns), BETS))


@pytest.mark.parametrize("probabilities", [(0.3, 0.4, 0.3), (0.7, 0.2, 0.1), (0.05, 0.05, 0.9)])
def test_enumerated_expectation_of_the_e_value_is_one_for_independent_values(probabilities):
    support = np.array([-1, 0.2, 1])
    indices = np.array(list(product(range(3), repeat=6)))
    e_values = compute_e_values(support[indices], support @ probabilities)
    assert np.take(probabilities, indices).prod(axis=1) @ e_values == pytest.approx(1)
    assert e_values.max() > 1.2


@pytest.mark.parametrize("population", [(1, 1, 0, -1, 0.5, 1), (-1, -1, 0, 1, -0.5, 0)])
@pytest.mark.parametrize("drawn_count", [1, 4, 6])
def test_enumerated_expectation_of_the_e_value_is_one_without_replacement(population, drawn_count):
    orders = np.array(list(permutations(population, drawn_count)))
    assert compute_e_values(orders, np.mean(population), 6).mean() == pytest.approx(1)


@given(VALUES, st.sampled_from([None, 40, 1000]))
def test_e_value_is_finite_and_decreases_in_the_null_mean(values, population_size):
    e_values = np.array(
        [compute_e_values(values, mean, population_size) for mean in np.linspace(-1, 1, 41)]
    )
    assert (np.isfinite(e_values) & (e_values > 0)).all()
    assert (np.diff(np.log(e_values)) <= 1e-9).all()


@given(VALUES, st.integers(0, 40), st.sampled_from([None, 40]))
def test_returns_do_not_depend_on_where_a_round_ends(values, split_index, population_size):
    head, tail = values[:split_index], values[split_index:]
    expected = betting.compute_returns(values, 0.1, BETS, population_size)[:, len(head) :]
    actual = betting.compute_returns(tail, 0.1, BETS, population_size, head.sum(), len(head))
    np.testing.assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("extreme_return", [0.1, 2.8])
def test_log_wealth_neither_underflows_nor_overflows(extreme_return):
    actual = betting.compute_log_wealth(np.full(5000, extreme_return))
    assert actual == pytest.approx(5000 * np.log(extreme_return))


def test_lower_bound_is_where_the_e_value_reaches_the_threshold():
    values = np.random.default_rng(0).choice([-1, 0, 1], 400, p=[0.1, 0.6, 0.3])
    lower_bound = betting.compute_lower_bound(values, np.log(20), BETS)
    assert compute_e_values(values, lower_bound) == pytest.approx(20, rel=1e-4)


def test_score_interval_of_a_whole_population_is_its_mean():
    scores = np.random.default_rng(0).random(50)
    interval = betting.compute_score_interval(scores, 0.95, BETS, population_size=50)
    assert interval == pytest.approx((scores.mean(), scores.mean()))
