"""Runs that look like independent retries, and the option that reads them as samples."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import cochrans_q

from analysis import InputError, Results, Runs, Suite, compare, load, rank
from analysis.stats.retries import are_consistent_with_retries
from analysis.tables.context import AnalysisContext


def simulate_frame(run_effect=0.0, run_names=("1", "2"), seed=0):
    """Return 80 questions on which `new` is 20 points behind `old`."""
    rng = np.random.default_rng(seed)
    difficulties = rng.uniform(-0.25, 0.25, 80)
    frames = []
    for model, accuracy in ("new", 0.4), ("old", 0.6):
        for run, shift in zip(run_names, (run_effect, -run_effect), strict=True):
            scores = rng.random(80) < accuracy + shift + difficulties
            columns = {"model": model, "question": range(80), "run": run, "score": scores * 1}
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(
    ("change", "option"),
    [
        (lambda frame: frame, "--columns sample=run"),
        (lambda frame: frame.rename(columns={"run": "seed"}), "--columns sample=seed"),
        (lambda frame: frame.assign(seed=frame.run), "--runs-as-samples"),
        (lambda frame: frame.assign(trial=1), "--runs-as-samples"),
    ],
)
def test_following_the_advice_gives_the_reported_result(change, option):
    frame = change(simulate_frame())
    comparison = compare(load(frame), "new", "old")
    retries = comparison.retries
    assert (comparison.different, retries.option) == (False, option)
    followed = compare(load(frame, **retries.advice.options), "new", "old")
    trials = load(simulate_frame().rename(columns={"run": "trial"}))
    for result in followed, compare(trials, "new", "old"):
        assert (result.different, result.retries) == (True, None)
        assert (result.low, result.high, result.p) == pytest.approx(
            (retries.low, retries.high, retries.p)
        )


def test_runs_in_separate_files_are_read_as_samples_by_the_flag(tmp_path):
    for (model, run), rows in simulate_frame().groupby(["model", "run"]):
        rows[["question", "score"]].to_csv(tmp_path / f"{model}-{run}.csv", index=False)
    pattern = str(tmp_path / "{model}-{run}.csv")
    retries = rank(load(pattern)).retries
    assert (retries.a, retries.b, retries.option) == ("old", "new", "--runs-as-samples")
    assert rank(load(pattern, **retries.advice.options)).could_be_best == ["old"]


def test_the_reference_case_is_significant_as_samples(shared_data):
    comparison = compare(load(shared_data / "cases/reports/two_trials_as_run.csv"), "a", "b")
    retries = comparison.to_dict()["retries"]
    assert (round(comparison.p, 2), round(retries["p"], 4)) == (0.14, 0.0005)
    assert retries["option"] == "--columns sample=run"


@pytest.mark.parametrize("options", [{"run_effect": 0.15}, {"run_names": ("short", "long")}])
def test_a_run_effect_or_named_templates_are_not_retries(options):
    results = load(simulate_frame(**options), columns={"run": "run"})
    assert not compare(results, "new", "old").different
    assert compare(results, "new", "old").retries is rank(results).retries is None


def test_a_suite_is_advised_only_if_every_benchmark_looks_like_retries():
    retried = load(simulate_frame())
    for run_effect, is_advised in (0, True), (0.2, False):
        suite = Suite({"x": retried, "y": load(simulate_frame(run_effect, seed=4))})
        assert (compare(suite, "new", "old").retries is not None) == is_advised


def test_a_gate_reports_a_decision_that_samples_would_reverse():
    frame = simulate_frame()
    gate = compare(load(frame), "new", "old").gate()
    assert gate and gate.retries.high < 0
    assert not compare(load(frame, **gate.retries.advice.options), "new", "old").gate()
    assert compare(load(frame), "old", "new").gate().retries is None


def test_a_gate_with_too_few_runs_advises_reading_them_as_samples():
    frame = simulate_frame()
    with pytest.raises(InputError, match="too few") as caught:
        compare(load(frame), "old", "new", level=0.999).gate()
    [advice] = caught.value.advice
    assert compare(load(frame, **advice.options), "old", "new", level=0.999).gate()


def test_the_test_for_a_run_effect_agrees_with_cochrans_q():
    rng = np.random.default_rng(0)
    decisions = []
    for _ in range(40):
        run_scores = rng.random((4, 400)) < 0.5 + rng.normal(0, 0.035, (4, 1))
        results = Results([run_scores.mean(axis=0)], runs=[Runs(tuple("1234"), run_scores)])
        pvalue = cochrans_q(run_scores.T * 1).pvalue
        if abs(pvalue - 0.05) > 0.005:  # its variance estimate includes the run effect
            actual = are_consistent_with_retries([AnalysisContext(results).evidence.runs])
            assert actual == (pvalue > 0.05)
            decisions.append(actual)
    assert 5 < sum(decisions) < len(decisions) - 5
