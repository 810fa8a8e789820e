"""The average of benchmarks that share questions. The oracle is one benchmark of their means."""

import numpy as np
import pytest
from scipy import stats

from analysis import Results, Suite, compare, rank

QUESTION_COUNT = 400


def simulate_translations(rng, benchmark_count, copy_probability=0.7):
    """Return shape (benchmarks, 2, questions): each score is the original's or a new draw."""
    original = rng.random((2, QUESTION_COUNT)) < 0.6
    redrawn = rng.random((benchmark_count, 2, QUESTION_COUNT)) < 0.6
    copy_mask = rng.random((benchmark_count, 1, QUESTION_COUNT)) < copy_probability
    return np.where(copy_mask, original, redrawn).astype(int)


def build_suite(scores, has_equal_ids=True, **options):
    def list_ids(index):
        return [f"{'' if has_equal_ids else index}q{column}" for column in range(QUESTION_COUNT)]

    return Suite(
        {
            f"task{index}": Results(part, "abc"[: len(part)], list_ids(index), **options)
            for index, part in enumerate(scores)
        }
    )


def measure_width(results, **options):
    comparison = compare(results, "a", "b", **options)
    return comparison.high - comparison.low


def test_translations_match_scipy_paired_t_test_of_question_means():
    scores = simulate_translations(np.random.default_rng(0), 8)
    expected = stats.ttest_rel(*scores.mean(axis=0)).confidence_interval()
    comparison = compare(build_suite(scores), "a", "b")
    # The guard for skew and the degrees of freedom each move a bound by under 1% of the width.
    assert (comparison.low, comparison.high) == pytest.approx(expected, abs=0.001)
    assert measure_width(build_suite(scores, has_equal_ids=False)) < 0.5 * np.ptp(expected)


def test_score_intervals_of_copies_match_one_copy():
    scores = simulate_translations(np.random.default_rng(1), 5, copy_probability=1)
    expected = rank(Results(scores[0], "ab")).table[["low", "high"]].to_numpy()
    actual = rank(build_suite(scores)).table[["low", "high"]].to_numpy()
    np.testing.assert_allclose(actual, expected, atol=0.002)  # Korn-Graubard against Wilson


@pytest.mark.parametrize("seed", range(5))
def test_equal_ids_of_independent_questions_change_nothing(seed):
    scores = simulate_translations(np.random.default_rng(seed), 4, copy_probability=0)
    expected = measure_width(build_suite(scores, has_equal_ids=False))
    assert measure_width(build_suite(scores)) == pytest.approx(expected, rel=1e-12)


def test_question_order_and_other_models_change_nothing():
    rng = np.random.default_rng(2)
    scores = simulate_translations(rng, 3)
    expected = measure_width(build_suite(scores))
    benchmarks = {}
    for index, part in enumerate(scores):
        order = rng.permutation(QUESTION_COUNT)
        part = np.vstack([part, rng.random(QUESTION_COUNT)])
        benchmarks[f"task{index}"] = Results(part[:, order], "abc", [f"q{i}" for i in order])
    pair = rank(Suite(benchmarks)).pairs.query("a != 'c' and b != 'c'").iloc[0]
    assert pair.high - pair.low == pytest.approx(expected, rel=1e-9)


def test_shared_cluster_effects_widen_the_clustered_interval():
    rng = np.random.default_rng(3)
    cluster_indices = np.arange(QUESTION_COUNT) % 40
    probabilities = rng.uniform(0.1, 0.9, (2, 40))[:, cluster_indices]
    scores = (rng.random((6, 2, QUESTION_COUNT)) < probabilities).astype(int)
    clusters = list(map(str, cluster_indices))
    expected = measure_width(Results(scores.mean(axis=0), "ab", clusters=clusters), cluster=True)
    suite = build_suite(scores, has_equal_ids=False, clusters=clusters)
    # The suite keeps the degrees of freedom of 240 clusters, for a quantile that is 3% smaller.
    assert measure_width(suite, cluster=True) == pytest.approx(expected, rel=0.06)


def test_labeled_copies_match_one_copy():
    rng = np.random.default_rng(4)
    scores = simulate_translations(rng, 4, copy_probability=1)
    labels = np.where(rng.random(scores[0].shape) < 0.8, scores[0], 1 - scores[0]).astype(float)
    labels[:, 150:] = np.nan
    suite = build_suite(scores).map_results(lambda results: results.replace_side(labels=labels))
    assert measure_width(suite) == pytest.approx(measure_width(suite["task0"]), rel=0.03)
