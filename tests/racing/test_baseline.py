"""Races and gates against stored results, on simulated scores."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, Runs, Suite, compare, load, race
from analysis.racing.evaluator import RaceTask


def save_scores(path, scores_by_model):
    tables = [
        pd.DataFrame({"model": name, "question": range(len(scores)), "score": scores})
        for name, scores in scores_by_model.items()
    ]
    path.parent.mkdir(exist_ok=True)
    pd.concat(tables).to_csv(path, index=False)
    return path


def run_candidate(models, tmp_path, baseline=None, **options):
    baseline = baseline or save_scores(tmp_path / "old.csv", {"old": models.scores["old"]})
    functions = {"new": models.functions["new"]}
    return race(
        functions, tmp_path / "out", questions=models.questions, baseline=baseline, **options
    )


def test_stored_models_cost_nothing_and_race_like_functions(create_models, tmp_path):
    models = create_models({"new": 0.6, "old": 0.75, "tiny": 0.2}, 1000)
    stored = {name: models.scores[name] for name in ("old", "tiny")}
    actual = run_candidate(models, tmp_path, save_scores(tmp_path / "stored.csv", stored))
    assert actual.evaluation_count == models.request_counts.total() == actual.lead.questions
    expected = race(models.functions, tmp_path / "functions", questions=models.questions)
    columns = ["model", "questions", "score", "low", "high", "beaten_by"]
    pd.testing.assert_frame_equal(actual.table[columns], expected.table[columns])
    assert (actual.winner, actual.gate) == ("old", None)


@pytest.mark.parametrize(
    ("accuracy", "margin", "expected"),
    [
        (0.5, 0, "Failed: new is significantly worse than old."),
        (0.5, 0.05, "Failed: new is significantly worse than old, by more than 5.0 points."),
        (0.9, 0, "Passed: new is no worse than old."),
        (0.7, 0.1, "Passed: new is no worse than old, within the margin of 10.0 points."),
    ],
)
def test_gate_stops_as_soon_as_it_is_decided(create_models, tmp_path, accuracy, margin, expected):
    models = create_models({"new": accuracy, "old": 0.7}, 3000)
    result = run_candidate(models, tmp_path, fail_if_worse=True, margin=margin)
    assert result.summary[0] == expected
    assert (bool(result.gate), result.gate.conclusive) == (expected.startswith("Passed"), True)
    assert bool(result) == bool(result.gate)
    assert result.to_dict()["gate"]["message"] == result.verdict
    assert models.request_counts.total() < 800


@pytest.mark.parametrize("require_no_worse", [False, True])
@pytest.mark.parametrize(("win_count", "loss_count"), [(30, 30), (28, 48), (48, 28)])
def test_an_undecided_gate_equals_the_ordinary_gate_on_all_the_questions(
    create_models, tmp_path, win_count, loss_count, require_no_worse
):
    models = create_models({"new": 1, "old": 1}, 400)
    models.scores["old"][:win_count] = 0
    models.scores["new"][-loss_count:] = 0
    result = run_candidate(
        models, tmp_path, fail_if_worse=True, require_no_worse=require_no_worse, seed=1
    )
    comparison = compare(Results(list(models.scores.values()), models.scores), "new", "old")
    expected = comparison.gate(require_no_worse=require_no_worse)
    assert (result.winner, result.evaluation_count) == (None, 400)
    assert (result.gate.failed, result.gate.conclusive) == (expected.failed, expected.conclusive)
    assert expected.conclusive == (win_count != loss_count)
    assert (result.lead.low, result.lead.high) == (comparison.low, comparison.high)


@pytest.mark.parametrize(("loss_count", "expected"), [(5, True), (6, False)])
def test_finite_gate_tolerates_exactly_the_margin(create_models, tmp_path, loss_count, expected):
    models = create_models({"new": 1, "old": 1}, 100)
    models.scores["new"][:loss_count] = 0
    options = {"fail_if_worse": True, "margin": 0.05, "finite_population": True}
    result = run_candidate(models, tmp_path, **options)
    assert (bool(result.gate), result.gate.conclusive) == (expected, True)
    assert "exactly these 100 questions" in result.summary[0]


@pytest.mark.parametrize(("error_rate", "question_count"), [(0.6, 500), (0.1, 500), (0.35, 100)])
def test_gate_on_a_lower_is_better_metric_mirrors_the_usual_one(
    create_models, tmp_path, monkeypatch, error_rate, question_count
):
    models = create_models({"new": 1 - error_rate, "old": 0.7}, question_count)
    expected = run_candidate(models, tmp_path / "accuracy", fail_if_worse=True)
    models.scores = {name: 1 - scores for name, scores in models.scores.items()}
    lower_is_better_task = partial(RaceTask, lower_is_better=True)
    monkeypatch.setattr("analysis.racing.functions.RaceTask", lower_is_better_task)
    baseline = Results([models.scores["old"]], ["old"], lower_is_better=True)
    actual = run_candidate(models, tmp_path / "errors", baseline, fail_if_worse=True)
    assert (actual.summary, actual.adjustments) == (expected.summary, ["Lower is better."])
    assert actual.models[0]["score"] == pytest.approx(1 - expected.models[0]["score"])


def test_gate_never_passes_undecided_at_max_evaluations(create_models, tmp_path):
    models = create_models({"new": 0.65, "old": 0.7}, 3000)
    with pytest.raises(InputError, match="ended the race undecided, after 50 of 3,000"):
        run_candidate(models, tmp_path, fail_if_worse=True, max_evaluations=50)
    assert run_candidate(models, tmp_path, require_no_worse=True, max_evaluations=50).gate.failed
    assert models.request_counts.total() == 50


def test_gate_stops_if_no_regression_could_be_caught(create_models, tmp_path):
    with pytest.raises(InputError, match="too few questions"):
        run_candidate(create_models({"new": 0, "old": 1}, 4), tmp_path, fail_if_worse=True)


def test_a_baseline_with_the_candidates_name_is_renamed(create_models, tmp_path):
    models = create_models({"new": 0.1, "old": 0.9}, 200)
    baseline = load(save_scores(tmp_path / "main.csv", {"new": models.scores["old"]}))
    result = run_candidate(models, tmp_path, baseline, fail_if_worse=True)
    assert (result.winner, result.gate.failed) == ("new (baseline)", True)


def test_missing_shared_races_on_the_baselines_questions(create_models, tmp_path):
    models = create_models({"new": 0.7, "old": 0.7}, 200)
    baseline = save_scores(tmp_path / "old.csv", {"old": models.scores["old"][:150]})
    with pytest.raises(InputError, match="lacks 50 of the race's 200 questions"):
        run_candidate(models, tmp_path, baseline)
    result = run_candidate(models, tmp_path, baseline, missing="shared")
    assert {item for _, item in models.request_counts} == set(range(150))
    assert "Left out 50 questions" in result.to_markdown()


def save_with_unreadable_file(directory, scores):
    save_scores(directory / "logs/old.csv", {"old": scores})
    (directory / "logs/old-rerun.csv").write_text("")
    return directory / "logs"


def save_stopped_race(directory, scores):
    functions = {"old": lambda items: scores[items], "zero": lambda items: [0] * len(items)}
    race(functions, directory / "race", questions=range(len(scores)))
    return directory / "race/old.csv"


@pytest.mark.parametrize(
    ("save_baseline", "options", "message"),
    [
        (lambda d, s: save_scores(d / "b.csv", {"x": s, "y": s}), {}, "`baseline_model`"),
        (
            lambda d, s: save_scores(d / "b.csv", {"old-v2": s}),
            {"baseline_model": "old"},
            "whole name",
        ),
        (lambda d, s: save_scores(d / "b.csv", {"old": 1 + 9 * s}), {}, "from 0 to 10"),
        (lambda d, s: Results([s], ["old"], lower_is_better=True), {}, "lower is better"),
        (lambda d, s: Results([s], ["old"], range(500, 700)), {}, "Its ids are like '500'"),
        (lambda d, s: Suite(dict.fromkeys("xy", Results([s], ["old"]))), {}, "one benchmark"),
        (save_with_unreadable_file, {}, "The gate stopped.*old-rerun.csv.*whichmodel read"),
        (save_stopped_race, {"missing": "shared"}, "stopped on the data"),
    ],
)
def test_gate_refuses_a_doubtful_baseline_before_any_request(
    create_models, tmp_path, save_baseline, options, message
):
    models = create_models({"new": 0.9, "old": 0.7}, 200)
    baseline = save_baseline(tmp_path, models.scores["old"])
    with pytest.raises(InputError, match=message):
        run_candidate(models, tmp_path, baseline, fail_if_worse=True, **options)
    assert not models.request_counts


def score_constant(value, items):
    return [value] * len(items)


def test_gate_refuses_a_baseline_with_several_runs(tmp_path):
    runs = [Runs(("1", "2", "3"), np.repeat([[1], [1], [0]], 400, axis=1))]
    baseline = Results(runs[0].scores.mean(axis=0)[None], ["old"], runs=runs)
    functions = {"new": partial(score_constant, 0.84)}
    with pytest.raises(InputError, match="3 runs"):
        race(functions, tmp_path, questions=range(400), baseline=baseline, require_no_worse=True)


def test_baseline_from_other_items_with_the_same_ids_is_refused(tmp_path):
    hard_items, easy_items = ([f"{kind} {n}" for n in range(100)] for kind in ("hard", "easy"))
    tied = dict.fromkeys(["old", "twin"], partial(score_constant, 0.5))
    race(tied, tmp_path / "old", questions=hard_items)
    options = {"baseline": tmp_path / "old", "baseline_model": "old", "fail_if_worse": True}
    functions = {"new": partial(score_constant, 1)}
    with pytest.raises(InputError, match="differs from the race's"):
        race(functions, tmp_path / "easy", questions=easy_items, **options)
    loaded_options = options | {"baseline": load(tmp_path / "old")}
    with pytest.raises(InputError, match="differs from the race's"):
        race(functions, tmp_path / "easy", questions=easy_items, **loaded_options)
    assert race(functions, tmp_path / "hard", questions=hard_items, **options).gate


def test_gate_does_not_pass_on_a_finished_races_scores_alone(tmp_path):
    baseline = save_scores(tmp_path / "old.csv", {"old": [1, 0] * 100})
    run_gate = partial(
        race, out=tmp_path / "out", questions=range(200), baseline=baseline, fail_if_worse=True
    )
    assert run_gate({"new": partial(score_constant, 1)}).gate
    with pytest.raises(InputError, match="not judged the model as it is now") as error:
        run_gate({"new": partial(score_constant, 0)})
    assert run_gate({"new": partial(score_constant, 1)}, **error.value.advice[0].options).gate


def test_subset_of_the_baselines_questions_needs_their_ids(create_models, tmp_path):
    models = create_models({"new": 0.7, "old": 0.9}, 1000)
    models.scores["old"][:500] = 0
    models.questions = range(500, 1000)
    with pytest.raises(InputError, match="Give `questions` as a mapping"):
        run_candidate(models, tmp_path, fail_if_worse=True)
    models.questions = pd.Series(range(1000))[500:]
    assert run_candidate(models, tmp_path, fail_if_worse=True).gate.failed


def test_empty_baseline_scores_are_never_advised_to_count_as_wrong(create_models, tmp_path):
    models = create_models({"new": 0.6, "old": 0.9}, 400)
    models.scores["old"][::2] = np.nan
    with pytest.raises(InputError, match="Score the baseline again") as error:
        run_candidate(models, tmp_path, fail_if_worse=True)
    (advice,) = error.value.advice
    assert run_candidate(models, tmp_path, fail_if_worse=True, **advice.options).gate.failed


def test_loss_within_the_margin_does_not_beat_the_baseline(create_models, tmp_path):
    models = create_models({"new": 1, "old": 1}, 3000)
    models.scores["new"][::10] = 0
    result = run_candidate(models, tmp_path, fail_if_worse=True, margin=0.14)
    assert result.gate and result.lead.high < 0
    assert result.could_be_best == ["old"]
    assert result.table.set_index("model").beaten_by.dropna().to_dict() == {"new": "old"}
