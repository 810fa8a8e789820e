"""Races between tiny models, on questions whose correct answers are those of one model."""

import json
import shutil
import weakref
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import analysis
from analysis import InputError
from analysis.cli import app
from analysis.scoring import checkpoints, loading
from analysis.scoring.engine.executor import Engine
from analysis.scoring.engine.memory import release_memory
from analysis.scoring.model_source import locate_model
from tests.scoring import tiny
from tests.scoring.test_notebooks import read_code_cells, run_cells

# Written by commit 9c81ded, for the first two models of `race_inputs`.
VERSION_1_DIRECTORY = Path(__file__).parents[1] / "racing" / "race_version_1"


@pytest.fixture(scope="module")
def race_inputs(tmp_path_factory):
    """Three models and a file of questions, all of which `champion` gets right."""
    directory, synthetic_benchmark = tmp_path_factory.mktemp("field"), tiny.build_benchmark(400)
    names = ["other", "champion", "third"]
    models = [str(tiny.save_model(directory / name, seed=seed)) for seed, name in enumerate(names)]
    options = {
        "file": tiny.write_questions(directory / "draft", synthetic_benchmark),
        "protocol": "text",
    }
    rows = pd.read_csv(analysis.score(models[1], directory / "key", **options).path)
    answers = dict(
        zip(rows["subject"] + "/" + rows["row"].astype(str), rows["answer"], strict=True)
    )
    questions = [
        replace(question, answer_index="ABCD".index(answers[question.id]))
        for question in synthetic_benchmark.questions
    ]
    file = tiny.write_questions(
        directory / "quiz", replace(synthetic_benchmark, questions=questions)
    )
    return models, options | {"file": str(file)}


@pytest.fixture
def request_counts(monkeypatch, small_batches):
    """How often each model has scored each request. No two models may be in memory at once."""
    counts = Counter()
    original_score_batch = Engine.score_batch
    original_load_model = loading.load_model
    model_references = []

    def score_batch(self, requests, batch):
        if counts.total() >= counts.limit:
            raise KeyboardInterrupt
        counts.update((self.model.name_or_path, requests[index]) for index in batch.request_indices)
        return original_score_batch(self, requests, batch)

    def load(*arguments):
        assert not any(model() for model in model_references)
        model_references.append(weakref.ref(model := original_load_model(*arguments)))
        return model

    counts.limit = float("inf")
    monkeypatch.setattr(Engine, "score_batch", score_batch)
    monkeypatch.setattr(loading, "load_model", load)
    monkeypatch.setattr(checkpoints, "SAVE_INTERVAL_SECONDS", 0)
    return counts


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.*") if path.is_file()}


def test_race_stops_early_and_matches_score(race_inputs, request_counts, tmp_path):
    models, options = race_inputs
    result = analysis.race(models, tmp_path / "race", **options)
    assert result.could_be_best == ["champion"]
    assert [row["beaten_by"] for row in result.models] == [None, "champion", "champion"]
    assert request_counts.total() == result.answers < 400
    assert analysis.race(models, tmp_path / "race", **options).to_dict() == result.to_dict()
    assert set(request_counts.values()) == {1}
    race_scores = pd.read_csv(tmp_path / "race" / "other.csv")
    summary = analysis.score(models[0], tmp_path / "alone", questions=len(race_scores), **options)
    pd.testing.assert_frame_equal(race_scores, pd.read_csv(summary.path), atol=1e-4)


def test_a_killed_race_resumes_to_the_same_files(race_inputs, request_counts, tmp_path):
    models, options = race_inputs
    uninterrupted = analysis.race(models, tmp_path / "whole", **options)
    request_counts.clear()
    for request_counts.limit in (10, 60, uninterrupted.answers - 20):
        with pytest.raises(KeyboardInterrupt):
            analysis.race(models, tmp_path / "out", **options)
        release_memory()
    request_counts.limit = float("inf")
    assert analysis.race(models, tmp_path / "out", **options).to_dict() == uninterrupted.to_dict()
    assert read_files(tmp_path / "out") == read_files(tmp_path / "whole")
    assert set(request_counts.values()) == {1}


def test_identical_models_use_every_question(race_inputs, tmp_path):
    models, options = race_inputs
    model_copy = shutil.copytree(models[1], tmp_path / "twin")
    result = analysis.race([models[1], str(model_copy)], tmp_path / "out", questions=60, **options)
    assert (result.could_be_best, result.saved) == (["champion", "twin"], 0)
    assert result.summary[0].startswith("No winner: after all 60 questions")


def test_race_command_output_allows_only_anytime_comparison(race_inputs, tmp_path):
    def run_cli(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    (tmp_path / "roster.txt").write_text("\n".join(race_inputs[0]))
    output_directory = tmp_path / "out"
    question_arguments = ["--file", race_inputs[1]["file"], "--protocol", "text"]
    model_arguments = ["--roster", tmp_path / "roster.txt", "--figure", tmp_path / "race.svg"]
    data = json.loads(
        run_cli(
            "race", *model_arguments, *question_arguments, "--out", output_directory, "--json"
        ).stdout
    )
    assert (data["could_be_best"], data["models"][0]["model"]) == (["champion"], "champion")
    assert "champion" in (tmp_path / "race.svg").read_text()
    assert (
        "beaten by champion"
        in run_cli("race", *model_arguments, *question_arguments, "--out", output_directory).stdout
    )
    compare_command = ["compare", output_directory, "--a", "other", "--b", "champion"]
    for invalid_command in (
        ["rank", output_directory],
        ["rank", output_directory, "--missing", "wrong"],
        ["redraw", output_directory],
        compare_command,
    ):
        result = run_cli(*invalid_command)
        assert (result.exit_code, "stopped on the data" in result.stderr) == (2, True)
    anytime_result = run_cli(*compare_command, "--anytime", "--fail-if-worse")
    assert (anytime_result.exit_code, "significantly worse" in anytime_result.stdout) == (
        1,
        True,
    )


def test_race_and_score_never_overwrite_each_other(race_inputs, tmp_path):
    models, options = race_inputs
    analysis.score(models[0], tmp_path / "plain", **options)
    analysis.race(models, tmp_path / "race", **options)
    before = read_files(tmp_path / "plain"), read_files(tmp_path / "race")
    with pytest.raises(InputError, match="not from a race"):
        analysis.race(models, tmp_path / "plain", **options)
    with pytest.raises(InputError, match="scores of a race"):
        analysis.score(models[0], tmp_path / "race", **options)
    with pytest.raises(InputError, match="different run"):
        analysis.race(models, tmp_path / "race", **options, seed=1)
    assert (read_files(tmp_path / "plain"), read_files(tmp_path / "race")) == before


def test_race_notebook_prints_verdict(race_inputs, tmp_path, capsys):
    run_cells(read_code_cells("race"), roster=race_inputs[0], out=str(tmp_path), **race_inputs[1])
    assert "champion is the best" in capsys.readouterr().out


def test_race_reports_truncated_prompts(model_directory, question_file, tmp_path):
    short_model = tiny.save_model(tmp_path / "short", "gpt2", n_positions=64)
    command = ["race", "--model", short_model, "--model", model_directory, "--file", question_file]
    command = [*map(str, command), "--out", str(tmp_path / "race")]
    markdown = CliRunner().invoke(app, [*command, "--markdown"]).stdout
    rows = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["models"]
    record = json.loads((tmp_path / "race" / "short.json").read_text())
    truncated_count = len(record["tokens_cut"])
    assert f"the context: {truncated_count} of {record['questions']} for short." in markdown
    actual = {row["model"]: row["truncated_count"] for row in rows}
    assert actual == {"short": truncated_count, "tiny-llama": 0}


@pytest.fixture
def version_1_race(race_inputs, tmp_path):
    """The arguments that resume a copy of the stored race. Saved models' hashes vary by library."""
    models, directory = race_inputs[0][:2], shutil.copytree(VERSION_1_DIRECTORY, tmp_path / "copy")
    (directory / "checkpoints").rename(directory / "out/.checkpoints")  # Git ignores that name
    revisions = {source.name: source.revision for source in map(locate_model, models)}
    for path in directory.rglob("*.json"):
        content = json.loads(path.read_text())
        identity = content.get("run", content)
        identity["revision"] = revisions[identity["model"]]
        path.write_text(json.dumps(content))
    return {"models": models, "out": directory / "out", "file": directory / "quiz"}


def test_a_finished_version_1_race_opens_with_its_verdict(version_1_race, request_counts):
    stored_scores = analysis.load(version_1_race["out"])
    assert analysis.compare(stored_scores, "champion", "other", anytime=True).a_only == 18
    result = analysis.race(**version_1_race, protocol="text")
    actual = [(row["model"], row["questions"], row["beaten_by"]) for row in result.models]
    assert actual == [("champion", 38, None), ("other", 38, "champion")]
    assert not request_counts
    for path in VERSION_1_DIRECTORY.glob("out/*.csv"):
        assert (version_1_race["out"] / path.name).read_bytes() == path.read_bytes()


def test_an_interrupted_version_1_race_resumes(version_1_race, request_counts):
    output_directory = version_1_race["out"]
    for path in [*output_directory.glob("*.csv"), *output_directory.glob("*.json")]:
        path.unlink()
    max(output_directory.glob(".checkpoints/other/*.json")).unlink()
    result = analysis.race(**version_1_race, protocol="text")
    assert (result.winner, result.evaluation_count) == ("champion", 76)
    assert request_counts.total() == 38 - 25


def test_race_command_gates_on_stored_scores(race_inputs, tmp_path):
    (other, champion, _), options = race_inputs
    for model in other, champion:
        analysis.score(model, tmp_path / "stored", **options, questions=100)

    def run_gate(candidate, baseline_model, *arguments):
        command = ["race", "--model", candidate, "--out", tmp_path / baseline_model, "--json"]
        command += ["--file", options["file"], "--baseline", tmp_path / "stored", "--fail-if-worse"]
        command += ["--baseline-model", baseline_model, "--questions", 100, *arguments]
        return CliRunner().invoke(app, list(map(str, command)))

    other_protocol = run_gate(other, "champion")
    assert (other_protocol.exit_code, "letter, 0-shot" in other_protocol.stderr) == (2, True)
    limited = run_gate(other, "champion", "--protocol", "text", "--max-evaluations", 3)
    assert (limited.exit_code, "--max-evaluations ended" in limited.stderr) == (2, True)
    for candidate, baseline_model, expected_status in (
        (other, "champion", 1),
        (champion, "other", 0),
    ):
        result = run_gate(candidate, baseline_model, "--protocol", "text")
        data = json.loads(result.stdout)
        assert (result.exit_code, data["gate"]["failed"]) == (expected_status, expected_status == 1)
        assert (data["winner"], data["evaluation_count"]) == ("champion", 25)
