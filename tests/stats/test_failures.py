from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.stats.failures import classify_failure_impact, compute_failure_contributions


@given(seed=st.integers(0, 1000))
def test_contribution_equals_an_enumeration_of_pairs_of_samples(seed):
    rng = np.random.default_rng(seed)
    scores, failed_mask = rng.random((2, 5, 3)), rng.random((2, 5, 3)) < 0.4
    weights = rng.dirichlet(np.ones(5))
    expected = sum(
        weights[question] * (scores[0, question, i] - scores[1, question, j]) / 9
        for question, i, j in product(range(5), range(3), range(3))
        if failed_mask[0, question, i] != failed_mask[1, question, j]
    )
    failed_scores = np.ma.array(scores, mask=~failed_mask).mean(axis=2).filled(np.nan)
    rates = failed_mask.mean(axis=2)
    actual = compute_failure_contributions(scores.mean(axis=2), rates, failed_scores) @ weights
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gap", "contribution", "is_significant", "expected"),
    [
        (-0.3, -(0.7 - 0.4), True, "explains_gap"),  # equal but for rounding
        (-0.1, -0.05, True, "explains_most"),
        (-0.1, -0.049, True, "none"),
        (0.1, -0.2, True, "none"),  # the winner is the one that failed
        (0.0, -0.05, False, "hides_gap"),
        (0.035, -0.01, False, "none"),  # only tips a gap that is nearly significant
        (-0.03, -0.05, False, "none"),  # without them, the models are still tied
    ],
)
def test_impact(gap, contribution, is_significant, expected):
    assert classify_failure_impact(gap, contribution, 0.02, is_significant, 0.95) == expected
