import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.stats.multitest import multipletests

from analysis.stats import multitest, ranks
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.selection_bias import simulate_selection_bias

PVALUES = arrays(
    float, st.integers(1, 12), elements=st.floats(0, 1).map(lambda pvalues: pvalues**4)
)


def test_holm_matches_statsmodels():
    pvalues = (np.random.default_rng(0).random(200) ** 6).round(5)  # rounded, to make ties
    np.testing.assert_allclose(
        multitest.adjust_holm(pvalues), multipletests(pvalues, method="holm")[1]
    )


@given(PVALUES)
def test_holm_level_separates_the_rejected_p_values(pvalues):
    significant_mask = multitest.adjust_holm(pvalues) < 0.05
    assert (
        (pvalues < 1 - multitest.compute_holm_level(significant_mask, 0.95)) == significant_mask
    ).all()


@given(arrays(bool, (6, 6), elements=st.sampled_from([True] * 4 + [False]), fill=st.nothing()))
def test_a_tier_ends_exactly_where_all_earlier_models_dominate_all_later_ones(dominance_mask):
    dominance_mask = np.triu(dominance_mask, 1)
    assert np.diff(ranks.assign_tiers(dominance_mask)).tolist() == [
        dominance_mask[:k, k:].all() for k in range(1, 6)
    ]


def test_selection_bias_matches_closed_forms():
    rng = np.random.default_rng(0)
    # The largest of five standard normals; 0.03 is four Monte Carlo errors.
    assert simulate_selection_bias(np.zeros(5), np.eye(5), rng=rng) == pytest.approx(
        1.163, abs=0.03
    )
    # Two models: s phi(difference / s), here with s = 1.
    covariance = np.array([[1, 0.5], [0.5, 1]])
    bias = simulate_selection_bias(np.array([0, 1.0]), covariance, rng=rng)
    assert bias == pytest.approx(0.242, abs=0.02)
    assert simulate_selection_bias(np.zeros(3), np.ones((3, 3)), rng=rng) == 0


def test_selection_bias_uses_20000_samples_of_the_models_within_six_standard_errors():
    rng, reference_rng = np.random.default_rng(0), np.random.default_rng(0)
    simulate_selection_bias(np.array([0, -5.9, -6.1]), np.eye(3) / 2 + 1, rng=rng)
    reference_rng.standard_normal((20_000, 2))
    assert rng.random() == reference_rng.random()


def test_the_leaders_rival_is_the_best_model_that_is_not_significantly_worse():
    a, b = np.triu_indices(3, 1)
    pvalues = np.array([0.001, 0.5, 0.5])
    estimates = PairedEstimates.from_estimate(estimate_mean(np.tri(3, 9, 4, dtype=np.uint8)[::-1]))
    tests = ranks.AllPairTests(estimates, np.arange(3), 0.95, a, b, pvalues, pvalues)
    leader, rival, test = tests.run_lead_test()
    assert (leader, rival, test.is_significant) == (0, 2, False)
