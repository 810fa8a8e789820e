import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis import InputError, Results, Runs, Suite, compare, load, plan, rank, redraw
from analysis.readers.pipeline import load_public
from tests.tables.helpers import build_pair_from_counts

LEVEL, LARGE = (
    build_pair_from_counts(9000, 700, 700, 3600),
    build_pair_from_counts(9000, 900, 500, 3600),
)
REGRESSED = build_pair_from_counts(110, 3, 25, 26)


@pytest.fixture(scope="module")
def shared_suite(shared_data):
    return load(shared_data / "structured/suite/scores.csv")


def test_the_real_suite_gives_the_reference_values(shared_suite, shared_data):
    leaderboard = rank(shared_suite)
    averages = leaderboard.table.set_index("model").score
    assert averages[["gpt-4o-2024-05-13", "claude-3-5-sonnet-20240620"]].tolist() == pytest.approx(
        [0.837784, 0.772223], abs=1e-6
    )
    published = pd.read_csv(shared_data / "structured/suite/published.csv").set_index(
        ["benchmark", "model"]
    )
    actual = leaderboard.by_task.set_index(["task", "model"]).score
    assert (100 * actual[published.index]).tolist() == pytest.approx(
        published.derived.tolist(), abs=0.006
    )
    c = compare(shared_suite, "flash", "70B")
    assert (c.gap, c.se) == pytest.approx((0.052797, 0.00796), abs=1e-5)
    gsm = c.tasks["gsm"]
    assert (gsm.a_only, gsm.b_only, gsm.p) == (44, 66, pytest.approx(0.044762, abs=1e-6))


def test_real_subjects_give_the_reference_values(shared_data):
    c = compare(load_public("mmlu-helm", directory=shared_data / "public"), "gpt-4o", "gpt-4-0613")
    rows = c.breakdown.query("different").set_index("cluster")
    expected = {"moral_scenarios": -0.060335, "anatomy": 0.111111, "high_school_physics": 0.139073}
    assert rows.gap.to_dict() == pytest.approx(expected, abs=1e-6)
    assert all(name in c.where for name in expected)
    assert c.flips.outcome.value_counts().to_dict() == {"won": 788, "lost": 673}


def test_real_trials_give_the_published_pass_rates(shared_data):
    expected = {"pass^1": 0.42, "pass^2": 0.273, "pass^4": 0.2, "pass@2": 0.567, "pass@4": 0.72}
    path = shared_data / "structured/agent/scores.csv"
    matches = {metric: load(path, metric=metric).scores.mean() for metric in expected}
    assert matches == pytest.approx(expected, abs=5e-4)


def test_pass_at_k_is_the_hypergeometric_chance():
    samples = (np.arange(5) < np.arange(6)[:, None])[None] * 1.0
    drawn = stats.hypergeom(5, np.arange(6), 2)
    assert load(samples, metric="pass@2").scores[0] == pytest.approx(drawn.sf(0))
    assert load(samples, metric="pass^2").scores[0] == pytest.approx(drawn.pmf(2))
    for bad, metric, cause in (
        (samples, "pass@6", "needs 6 samples"),
        (samples / 2, "pass@2", "right or wrong"),
    ):
        with pytest.raises(InputError, match=cause):
            load(bad, metric=metric)


def test_a_loss_on_a_small_benchmark_cannot_hide_behind_a_large_one():
    c = compare(Suite({"large": LARGE, "small": REGRESSED, "level": LEVEL}, {"large": 9}), "a", "b")
    assert c.gap == pytest.approx((9 * 400 / 14_000 - 22 / 164) / 11)
    assert c.gap > 0 and c.gate().failed and c.gate().worse == ("small",)
    raw = [stats.binomtest(*counts).pvalue for counts in ((900, 1400), (3, 28), (700, 1400))]
    assert [row["p_holm"] for row in c.rows] == pytest.approx(multipletests(raw, method="holm")[1])
    assert c.without == {"large": "b", "small": "a", "level": "a"}
    assert "The lead passes to b without large." in c.full_summary.overflow
    assert not c.gate(0.25).failed
    json.dumps(c.to_dict(), allow_nan=False)


def test_the_gate_allows_for_the_number_of_benchmarks_but_proof_need_not():
    borderline = build_pair_from_counts(500, 44, 66, 390)
    assert compare(borderline, "a", "b").gate().failed
    c = compare(Suite({f"t{n}": LEVEL for n in range(9)} | {"unlucky": borderline}), "a", "b")
    assert not c.gate().failed
    assert c.gate(0.02, require_no_worse=True).undecided == ("unlucky",)
    assert c.gate(0.02, require_no_worse=True).failed
    assert not c.gate(0.045, require_no_worse=True).failed


def test_a_model_that_lacks_a_benchmark_is_named_and_not_averaged():
    suite = Suite({"x": Results(np.eye(3, 9), "abc"), "y": Results(np.eye(2, 9), "ab")})
    leaderboard = rank(suite)
    assert leaderboard.table.model.tolist() == ["a", "b"] and "c lacks" in leaderboard.summary[0]
    c = compare(suite, "c", "a")
    assert (c.to_dict()["gap"], list(c.tasks)) == (None, ["x"])
    with pytest.raises(InputError, match="c lacks y"):
        c.gate()


def test_models_that_lack_the_same_benchmarks_are_named_together():
    sizes = {"x": "abcde", "y": "abe", "z": "ab"}
    suite = Suite(
        {
            task: Results(np.eye(len(model_scores), 9), model_scores)
            for task, model_scores in sizes.items()
        }
    )
    assert rank(suite).adjustments[:2] == [
        "c and d lack y and z, and are left out of the average.",
        "e lacks z, and is left out of the average.",
    ]


def test_a_plan_from_a_suite_says_that_it_is_for_the_average():
    verdict = plan(margin=0.01, pilot=Suite({"x": LEVEL, "y": LARGE})).verdict
    assert "only for the average" in verdict


def test_different_scales_are_averaged_only_on_request():
    binary_scores = Results([[1, 1, 0, 1], [1, 0, 0, 1]], "ab")
    delay = Results([[2, 4, 2, 4], [6, 8, 6, 8]], "ab", bounds=(0, 10), lower_is_better=True)
    leaderboard = rank(Suite({"quiz": binary_scores, "delay": delay}))
    assert leaderboard.overall is None and "--rescale" in leaderboard.verdict
    assert leaderboard.tasks["delay"].table.model.tolist() == ["a", "b"]
    rescaled = rank(Suite({"quiz": binary_scores, "delay": delay}, rescale=True))
    assert rescaled.table.score.tolist() == pytest.approx([(0.75 + 0.7) / 2, (0.5 + 0.3) / 2])
    assert rank(Suite({"quiz": binary_scores, "delay": delay}, {"delay": 0})).table.score[0] == 0.75


def test_a_seed_that_moves_every_benchmark_is_one_draw():
    rng, run_effects = np.random.default_rng(0), np.array([[0.1, 0, -0.05], [-0.1, 0.05, 0]])

    def benchmark():
        binary_scores = rng.random((2, 3, 3000)) < 0.6 + run_effects[..., None]
        return Results(
            binary_scores.mean(axis=1),
            "ab",
            runs=[Runs(tuple("123"), model_scores) for model_scores in binary_scores],
        )

    c = compare(Suite({f"t{n}": benchmark() for n in range(4)}), "a", "b")
    assert c.se == pytest.approx(np.hypot(*stats.sem(run_effects, axis=1)), rel=0.1)


@pytest.mark.parametrize("as_suite", [False, True])
def test_a_redraw_follows_the_average(as_suite):
    parts = build_pair_from_counts(500, 60, 20, 420), build_pair_from_counts(10, 0, 6, 4)
    pooled = Results(np.hstack([p.scores for p in parts]), "ab", clusters=["x"] * 1000 + ["y"] * 20)
    assert redraw(pooled).leader == "a"
    data, options = (
        (Suite(dict(zip("xy", parts, strict=True))), {})
        if as_suite
        else (pooled, {"average": "subjects"})
    )
    drawn = redraw(data, sizes=[510], draws=20_000, **options)
    rng = np.random.default_rng(0)
    gaps = sum(
        rng.choice(np.subtract(*p.scores, dtype=float), (20_000, len(p.questions) // 2)).mean(
            axis=1
        )
        for p in parts
    )
    assert drawn.leader == "b"
    assert drawn.curve["first"][0] == pytest.approx((gaps < 0).mean(), abs=0.008)


def test_one_suite_from_several_tools(tmp_path):
    (tmp_path / "quiz.csv").write_text("benchmark,id,org/new,old\nquiz,1,1,0\nquiz,2,1,1\n")
    (tmp_path / "judge.csv").write_text("task,model,id,stars\njudge,new,1,5\njudge,old,1,3\n")
    options = {"rename": {"org/new": "new"}, "metric": ["judge=stars"], "rescale": True}
    with pytest.raises(InputError, match="needs the scale of judge"):
        load(tmp_path, **options)
    suite = load(tmp_path, bounds=["judge=1,5"], weights="quiz=3", **options)
    assert rank(suite).table.score.tolist() == pytest.approx([1, 0.5])


def test_a_short_marked_benchmark_with_no_disagreement_still_widens_a_finely_scored_suite():
    fine = 0.4 + np.random.default_rng(0).normal([[0.01], [0]], 0.01, (2, 2000))
    suite = Suite({"fine": Results(fine, "ab"), "short": Results([[1, 0] * 10] * 2, "ab")})
    # One loss in ten on `short` outweighs the gain, and 20 questions miss that 12% of the time.
    assert not compare(suite, "a", "b").different


def test_a_suite_result_has_every_field_of_its_average():
    suite = Suite(
        {"x": build_pair_from_counts(30, 12, 3, 5), "y": build_pair_from_counts(20, 4, 6, 9)}
    )
    comparison, leaderboard = compare(suite, "a", "b"), rank(suite)
    for name in comparison.overall.to_dict().keys() - {"verdict"}:
        assert getattr(comparison, name) == getattr(comparison.overall, name), name
    for name in leaderboard.overall.to_dict().keys() - {"verdict", "models", "all_pairs"}:
        assert str(getattr(leaderboard, name)) == str(getattr(leaderboard.overall, name)), name
    assert not hasattr(comparison, "misspelled")


def test_advised_scale_of_an_unbounded_metric_is_that_of_its_scores():
    rows = pd.DataFrame(
        [(task, model, n, n / 10) for task in ("quiz", "harm") for model in "ab" for n in range(9)],
        columns=["benchmark", "model", "question", "score"],
    )
    with pytest.raises(InputError, match="needs the scale of harm") as error:
        load(rows, direction={"harm": "lower"}, rescale=True)
    assert error.value.advice[0].options == {"bounds": {"harm": (0, 1)}}
