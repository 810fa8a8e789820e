import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis import InputError, Results, rank
from tests.tables.helpers import build_pair_from_counts


def build_nested_results(*right, n=100):
    """Each model gets the first so many questions right."""
    return Results(np.arange(n) < np.array(right)[:, None], [f"m{r}" for r in right])


def test_a_board_small_enough_to_check_by_eye():
    leaderboard = rank(build_nested_results(40, 90, 88, 10))
    table = leaderboard.table
    assert table.model.tolist() == ["m90", "m88", "m40", "m10"]
    assert table.rank_low.tolist() == [1, 1, 3, 4] and table.rank_high.tolist() == [2, 2, 3, 4]
    assert table.tier.tolist() == [1, 1, 2, 3] and leaderboard.could_be_best == ["m90", "m88"]
    raw = [stats.binomtest(0, lead).pvalue for lead in (2, 50, 80, 48, 78, 30)]
    np.testing.assert_allclose(leaderboard.pairs.p_holm, multipletests(raw, method="holm")[1])
    assert leaderboard.verdict.startswith(
        "No clear winner: m90 leads, but 2 of the 4 models could be the best. "
        "m90 leads m88 by 2.0 points on 100 questions, 90.0% to 88.0%"
    )
    assert leaderboard.summary[1].endswith("adjusted p = 0.50).")


def test_a_chain_of_close_neighbours_is_one_tier():
    table = rank(build_nested_results(60, 55, 50, 45)).table
    assert table.tier.tolist() == [1] * 4 and table.rank_low.tolist() == [1, 1, 2, 3]


def test_a_gap_that_fails_holm_is_not_significant_though_its_raw_p_is_small():
    leaderboard = rank(build_nested_results(56, 50, 49))
    assert leaderboard.pairs.p[0] < 0.05 < leaderboard.pairs.p_holm[0]
    assert (
        "No clear winner" in leaderboard.verdict
        and leaderboard.lead.low < 0 < leaderboard.pairs.low[0]
    )


def test_the_verdict_turns_to_third_place_when_only_second_is_beaten():
    first, second = build_nested_results(60, 52).scores
    leaderboard = rank(Results([first, second, np.arange(100) >= 50], ["a", "b", "c"]))
    assert leaderboard.lead.b == "c" and "a leads c by" in leaderboard.verdict


def test_level_scores_share_a_rank_whatever_the_rounding():
    table = rank(Results([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.0, 0.3, 0.3]], "cba")).table
    assert table.model.tolist() == ["a", "b", "c"] and table["rank"].tolist() == [1, 1, 1]


def test_identical_repeats_are_not_more_questions():
    once = build_pair_from_counts(100, 30, 20, 50)
    repeated = rank(Results(np.repeat(once.scores[..., None], 10, axis=2), once.models))
    assert repeated.questions == 200 and repeated.pairs.equals(rank(once).pairs)
    assert repeated.table.low.equals(rank(once).table.low)
    assert repeated.table.sampling_share.tolist() == [0, 0]


def test_the_variance_split_recovers_a_known_truth():
    rng = np.random.default_rng(0)
    samples = (rng.random((1, 20_000, 4)) < rng.random((20_000, 1))).astype(float)
    row = rank(Results(samples)).table.iloc[0]
    # Uniform difficulty: Var(p) = 1/12 and E[p (1 - p)] = 1/6, as in Miller's example.
    assert (row.question_variance, row.sample_variance) == pytest.approx((1 / 12, 1 / 6), rel=0.03)
    assert row.sampling_share == pytest.approx(1 / 3, rel=0.03)
    samples[0, ::2, 1:] = np.nan
    assert rank(Results(samples)).table.question_variance[0] == pytest.approx(1 / 12, rel=0.06)


@pytest.mark.parametrize(
    "scores", [build_pair_from_counts(9, 12, 2, 7).scores, np.eye(2, 30) * 0.5 + 0.25]
)
def test_other_units_only_rescale(scores):
    unit, scaled = rank(Results(scores)), rank(Results(scores * 9.0 + 1, bounds=(1, 10)))
    columns = ["score", "low", "high"]
    np.testing.assert_allclose(scaled.table[columns], unit.table[columns] * 9 + 1)
    np.testing.assert_allclose(scaled.pairs[["low", "p"]], unit.pairs[["low", "p"]] * [9, 1])
    assert "points" not in scaled.verdict


def test_a_lead_from_one_cluster_is_not_significant_across_clusters():
    results = build_pair_from_counts(50, 20, 0, 30, clusters=np.arange(100) // 10)
    plain, clustered = rank(results), rank(results, cluster=True)
    assert plain.lead.different and not clustered.lead.different
    assert clustered.table.low.equals(plain.table.cluster_low)
    assert (clustered.table.low < plain.table.low).all()


def test_json_for_many_models_keeps_the_leaders_pairs_and_the_neighbours(monkeypatch):
    monkeypatch.setattr("analysis.tables.leaderboard.MAX_ALL_PAIRS_MODEL_COUNT", 3)
    actual = rank(build_nested_results(1, 2, 3, 4)).to_dict()
    assert not actual["all_pairs"]
    assert [p["a"] + p["b"] for p in actual["pairs"]] == ["m4m3", "m4m2", "m4m1", "m3m2", "m2m1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "give 0.95"),
        ({"level": float("nan")}, "level"),
        ({"average": "macro"}, "'questions' or 'subjects'"),
        ({"average": "subjects"}, "no subjects"),
        ({"cluster": True}, "no clusters"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        rank(build_nested_results(1, 2), **options)


def test_bad_results():
    with pytest.raises(InputError, match="limit is 2,000"):
        rank(Results(np.ones((2001, 1))))
    with pytest.raises(InputError, match="load"):
        rank([[1, 0]])


def test_rank_imports_nothing_slow():
    code = (
        "import sys, analysis; analysis.rank(analysis.Results([[1], [0]])).to_dict();"
        "assert not {'scipy.stats', 'pandas', 'matplotlib', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
