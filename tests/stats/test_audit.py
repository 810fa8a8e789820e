from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis.stats import audit
from analysis.studies.calibration.audits import simulate_scores


def get_pvalues(scores):
    tests = audit.run_inversion_tests(scores)
    return {
        i: p for test in tests for i, p in zip(test.question_indices, test.pvalues, strict=True)
    }


def test_inversion_pvalues_match_an_enumeration_of_subsets_with_tied_ranks():
    scores = np.random.default_rng(0).random((8, 30)) < 0.5
    ranks = stats.rankdata(scores.sum(axis=1))
    assert len(set(ranks)) < 8
    expected = {}
    for index, correct_mask in enumerate(scores.T):
        sums = np.array([sum(subset) for subset in combinations(ranks, correct_mask.sum())])
        if (observed := ranks[correct_mask].sum()) < sums.mean():
            expected[index] = (sums <= observed).sum() / (sums < sums.mean()).sum()
    assert get_pvalues(scores) == pytest.approx(expected)


def test_inversion_pvalues_of_many_models_match_scipys_mann_whitney_test():
    scores = np.random.default_rng(0).random((audit.MAX_EXACT_MODEL_COUNT + 1, 200)) < 0.5
    totals, pvalues = scores.sum(axis=1), get_pvalues(scores)
    assert len(pvalues) > 5
    for index, pvalue in pvalues.items():
        samples = totals[scores[:, index]], totals[~scores[:, index]]
        assert pvalue == pytest.approx(2 * stats.mannwhitneyu(*samples, alternative="less").pvalue)


def test_discovery_threshold_of_continuous_tests_matches_benjamini_hochberg():
    pvalues = np.random.default_rng(0).random(200) ** 4
    tests = [audit.InversionTests(np.arange(100), half, None) for half in pvalues.reshape(2, -1)]
    expected_mask = multipletests(pvalues, 0.05, "fdr_bh")[0]
    assert 0 < expected_mask.sum() < 200
    assert ((pvalues <= audit.find_discovery_threshold(tests, 0.05)) == expected_mask).all()


def test_tests_that_cannot_reach_the_threshold_do_not_count_against_it():
    significant = audit.InversionTests(np.arange(1), np.array([0.01]), np.array([0, 0.01, 1]))
    for smallest_pvalue, expected in (0.2, 0.01), (0.01, 0):
        others = audit.InversionTests(np.arange(50), np.ones(50), np.array([0, smallest_pvalue, 1]))
        assert audit.find_discovery_threshold([significant, others], 0.05) == expected


def test_guessed_questions_are_rarely_flagged_and_inverted_ones_are_found():
    rng = np.random.default_rng(0)
    false_flags = [
        audit.select_inverted([simulate_scores(rng, 25, 4, 0.3)], 0.05) for _ in range(200)
    ]
    # 5%, and two standard errors.
    assert np.mean([bool(flags) for [flags] in false_flags]) <= 0.08
    scores = simulate_scores(rng, 12, 4, 0)
    scores[:, :5] = (np.arange(12) < 6)[:, None]
    assert set(audit.select_inverted([scores], 0.05)[0]) == set(range(5))
