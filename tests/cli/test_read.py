"""`whichmodel read`, and the long table that it writes."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import analysis
from tests.readers.helpers import build_lm_eval_row, write_file, write_lm_eval_run

QUESTION_COUNT = 30


def test_read_lists_what_was_loaded_and_skipped(run, scores):
    write_file(
        scores.parent / "other.json", {f"field_{letter}": "x" for letter in "abcdefghij" * 1}
    )
    write_file(scores.parent / "plot.png", "")
    inventory = json.loads(run("read", scores.parent, "--json").stdout)
    assert inventory == analysis.read(scores.parent).to_dict()
    keys = "model", "task", "metric", "lower_is_better", "questions", "score"
    assert [inventory["loaded"][0][key] for key in keys] == ["new", "", "score", False, 100, 0.72]
    skipped = {entry["file"].rpartition("/")[2]: entry for entry in inventory["skipped"]}
    assert "suffix" in skipped["plot.png"]["reason"]
    assert len(skipped["other.json"]["fields"]) == 10
    assert "A gate would stop on:\n- Skipped" in run("read", scores.parent).stdout


def test_read_shows_every_field_of_a_file_that_stops_the_reading(run, tmp_path):
    rows = [{"id": n, "extra": {f"f{k}": "x" for k in range(80)}} for n in range(3)]
    result = run("read", write_file(tmp_path / "t.json", rows), status=2)
    assert "extra.f79" in result.stdout
    assert "no score column" in result.stderr


def test_read_counts_the_questions_of_models_that_cannot_be_paired(run, save):
    path = save({"a": [1, 0, 1], "b": [1]})
    inventory = json.loads(run("read", path, "--json", status=2).stdout)
    assert [(row["questions"], row["score"]) for row in inventory["loaded"]] == [
        (3, None),
        (1, None),
    ]
    assert inventory["error"]["code"] == "missing_scores"
    assert run("read", path, "--csv", status=2).stdout == ""


def simulate_table(**levels):
    """Return a long table with a row for each combination of `levels`."""
    levels = {"model": ["=new", "old"], **levels, "question": range(QUESTION_COUNT)}
    frame = pd.MultiIndex.from_product(levels.values(), names=[*levels]).to_frame(index=False)
    return frame.assign(score=(np.random.default_rng(0).random(len(frame)) < 0.6) * 1)


def drop_rows(frame):
    return frame.drop([0, 1, 2, 40]).assign(score=lambda rows: rows.score.mask(rows.index == 5))


ROUND_TRIPS = {
    "binary": (simulate_table(), ()),
    "suite of runs": (simulate_table(benchmark=["x", "y"], seed=[1, 2]), ()),
    "templates": (simulate_table(template=[1, 2, 3]), ()),
    "pooled tasks": (simulate_table(benchmark=["x", "y"]), ("--task", "x,y", "--trust-ids")),
    "clusters": (simulate_table().assign(subject=lambda rows: rows.question % 4), ()),
    "pass@k": (simulate_table(sample=range(4)), ("--metric", "pass@2")),
    "percent": (simulate_table().assign(score=lambda rows: rows.score * 100 / 3), ("--percent",)),
    "bounds": (simulate_table().assign(score=lambda rows: rows.score + 2), ("--bounds", "1,7")),
    "direction": (simulate_table(), ("--lower-is-better",)),
    "shared": (drop_rows(simulate_table()), ("--missing", "shared")),
    "wrong": (drop_rows(simulate_table()), ("--missing", "wrong")),
    "wrong samples": (drop_rows(simulate_table(sample=range(3))), ("--missing", "wrong")),
    "wrong runs": (drop_rows(simulate_table(seed=range(3))), ("--missing", "wrong")),
    "awkward ids": (
        simulate_table().assign(question=lambda rows: "'-a,\n\"" + rows.question.astype(str)),
        (),
    ),
}


def get_verdict(run, *arguments):
    result = json.loads(run("compare", *arguments, "--json").stdout)
    keys = "a", "b", "questions", "gap", "low", "high", "p", "cluster_p", "bounds", "verdict"
    return [{key: entry.get(key) for key in keys} for entry in [result, *result.get("tasks", [])]]


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_the_long_table_reads_back_to_the_same_verdict(run, tmp_path, name):
    frame, options = ROUND_TRIPS[name]
    path = write_file(tmp_path / "source.csv", frame.to_csv(index=False))
    exported = write_file(tmp_path / "exported.csv", run("read", path, *options, "--csv").stdout)
    assert get_verdict(run, exported) == get_verdict(run, path, *options)
    assert not pd.read_csv(exported).model.str.startswith("=").any()


def test_the_long_table_keeps_its_direction_under_a_retyped_header(run, tmp_path):
    path = write_file(tmp_path / "source.csv", simulate_table().to_csv(index=False))
    header, rows = run("read", path, "--lower-is-better", "--csv").stdout.split("\n", 1)
    retyped = write_file(tmp_path / "retyped.csv", f"{header.title().replace('_', ' ')}\n{rows}")
    assert analysis.load(retyped).lower_is_better


def test_question_texts_do_not_make_a_table_the_long_table(tmp_path):
    frame = simulate_table()
    texts = {0: "What is an aggregation?", 1: "Does this question hash well?"}
    frame["prompt"] = [texts.get(question, f"Is {question} odd?") for question in frame.question]
    path = write_file(tmp_path / "scores.csv", frame.to_csv(index=False))
    assert len(analysis.load(path).questions) == QUESTION_COUNT


def test_an_unknown_direction_stays_unknown(run, tmp_path):
    path = write_file(tmp_path / "t.csv", simulate_table().rename(columns={"score": "x"}).to_csv())
    exported = write_file(
        tmp_path / "exported.csv", run("read", path, "--metric", "x", "--csv").stdout
    )
    assert (
        "Nothing says" in run("compare", exported, "--b", "old", "--fail-if-worse", status=2).stderr
    )


def test_a_committed_baseline_gates_a_new_log(run, tmp_path):
    def write_log(model, correct_count, prefix=""):
        tasks = {
            task: [
                build_lm_eval_row(n, question=f"{prefix}{task} {n}?", acc=int(n < correct_count))
                for n in range(QUESTION_COUNT)
            ]
            for task in ("law", "art")
        }
        return write_lm_eval_run(tmp_path / model, model, tasks, group_subtasks={"quiz": [*tasks]})

    baseline = write_file(
        tmp_path / "baseline.csv", run("read", write_log("old", 25), "--csv").stdout
    )
    assert "law 1?" not in baseline.read_text()
    gate = "--b", "old", "--fail-if-worse"
    run("compare", baseline, write_log("equal", 25), *gate)
    run("compare", baseline, write_log("worse", 15), *gate, status=1)
    changed = run("compare", baseline, write_log("changed", 25, "New "), *gate, status=2)
    assert "different content" in changed.stderr


@pytest.mark.parametrize("missing", ["shared", "wrong"])
def test_the_long_table_keeps_costs_and_failures(run, tmp_path, missing):
    frame = simulate_table(benchmark=["x", "y"], seed=[1, 2])
    rng = np.random.default_rng(1)
    frame["cost"] = rng.random(len(frame))
    frame["finish_reason"] = rng.choice(["stop", "length"], len(frame))
    path = write_file(tmp_path / "source.csv", drop_rows(frame).to_csv(index=False))
    table = run("read", path, "--csv", "--cost", "dollars", "--missing", missing).stdout
    exported = write_file(tmp_path / "exported.csv", table)
    expected = analysis.load(path, cost="dollars", missing=missing)
    for task, actual in analysis.load(exported, cost="dollars").items():
        assert actual.side.recorded_failures == ("truncated",)
        for name in ("costs", "failure_counts", "failure_rates"):
            np.testing.assert_allclose(actual.side.arrays[name], expected[task].side.arrays[name])
    assert "--cost dollars" in run("rank", exported, "--cost", "tokens", status=2).stderr


def test_a_committed_baseline_keeps_the_failures_that_stop_a_gate(run, tmp_path):
    """The baseline's 30 truncated answers hide the candidate's loss on 30 other questions."""
    questions = np.arange(200)
    baseline = pd.DataFrame({"model": "old", "question": questions, "score": questions >= 30})
    baseline["finish_reason"] = np.where(baseline.score, "stop", "length")
    candidate = baseline.assign(model="new", score=questions < 170, finish_reason="stop")
    path = write_file(tmp_path / "both.csv", pd.concat([baseline, candidate]).to_csv(index=False))
    exported = write_file(tmp_path / "exported.csv", run("read", path, "--csv").stdout)
    message = run("compare", exported, "--b", "old", "--fail-if-worse", status=2).stderr
    assert "--accept failed_answers" in message


def test_a_suite_gates_csv_has_its_outcomes(run, tmp_path):
    frame = simulate_table(benchmark=["x", "y"]).replace("=new", "new")
    frame.loc[(frame.model == "new") & (frame.benchmark == "y"), "score"] = 0
    frame.loc[frame.benchmark == "x", "score"] = (frame.model == "new") * 1
    path = write_file(tmp_path / "scores.csv", frame.to_csv(index=False))
    output = run("compare", path, "--b", "old", "--fail-if-worse", "--csv", status=1).stdout
    table = pd.read_csv(io.StringIO(output), keep_default_na=False, index_col="task")
    expected = {"": "ruled_out", "x": "ruled_out", "y": "regression"}
    assert table["gate.outcome"].to_dict() == expected
    assert table["gate.failed"].all()
