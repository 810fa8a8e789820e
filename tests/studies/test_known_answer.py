import numpy as np
import pandas as pd
from scipy import stats

from analysis import Results, rank
from analysis.paths import DATA
from analysis.studies.known_answer import count_patterns, expand_patterns, sample_correct_counts


def test_patterns_preserve_pair_tests_and_sample_hypergeometrically():
    results = Results(np.random.default_rng(0).random((3, 200)) < 0.6, "abc")
    patterns = count_patterns(results, results.questions[:50])
    sample, population = expand_patterns(patterns)
    assert len(patterns) == 8
    pd.testing.assert_frame_equal(rank(population).pairs, rank(results).pairs)
    assert sample.scores.sum(axis=1).tolist() == results.scores[:, :50].sum(axis=1).tolist()
    expected = stats.hypergeom(200, int(results.scores[0].sum()), 50)
    actual = sample_correct_counts(patterns, 20_000, 0)["a"]
    np.testing.assert_allclose(
        [actual.mean(), actual.std()], [expected.mean(), expected.std()], 0.02
    )


def test_committed_patterns_match_reference_scores():
    sample, population = expand_patterns(pd.read_csv(DATA / "public/mmlu-helm/patterns.csv"))
    assert (rank(sample).table["score"][:3] * 2000).round().tolist() == [1725, 1713, 1709]
    assert (rank(population).table["score"][:2] * 14_042).round().tolist() == [11_941, 11_910]
