import json
import os
import subprocess
import sys

import pytest
import typer

import analysis

OLD_AGAINST_NEW = ["--a", "old", "--b", "new", "--fail-if-worse"]
COMMAND = [sys.executable, "-m", "analysis.cli"]


def normalize_whitespace(text):
    return " ".join(text.split())


@pytest.mark.parametrize("form", [[], ["--json"], ["--markdown"], ["--csv"]])
def test_a_real_regression_exits_1_and_says_so_in_every_format(run, scores, form):
    result = run("compare", scores, *OLD_AGAINST_NEW, *form, status=1)
    assert "Failed: old is significantly worse than new" in normalize_whitespace(result.stdout)


def test_the_gate_passes_an_improvement_and_is_off_unless_asked(run, scores):
    result = run("compare", scores, "--a", "new", "--b", "old", "--fail-if-worse", "--json")
    gate = json.loads(result.stdout)["gate"]
    assert (gate["failed"], gate["conclusive"]) == (False, True)
    assert "Failed" not in run("compare", scores, "--a", "old", "--b", "new").output


def test_the_margin_is_set_against_the_end_of_the_interval(run, scores):
    high = analysis.compare(analysis.load(scores), "old", "new").high
    run("compare", scores, *OLD_AGAINST_NEW, "--margin", -high - 0.001, status=1)
    run("compare", scores, *OLD_AGAINST_NEW, "--margin", -high + 0.001, status=0)


def test_the_gate_says_when_there_are_too_few_questions(run, save):
    path = save({"old": [0, 0, 0], "new": [1, 1, 1]})
    assert "too few questions" in run("compare", path, *OLD_AGAINST_NEW, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rank nowhere.csv", "no such file"),
        ("rank scores.csv --json --csv", "Choose one of"),
        ("rank scores.csv --level 95", "--level must be"),
        ("rank scores.csv --figure a.gif", ".svg, .png or .pdf"),
        ("rank scores.csv --figure nowhere/a.svg", "no directory nowhere"),
        ("rank scores.csv --figure folder.svg", "Cannot write folder.svg"),
        ("compare scores.csv --a new --b odl", "Nearest: old"),
        ("compare scores.csv", "hold new, old and tiny"),
        ("compare scores.csv --models new,old --fail-if-worse", "Name the candidate"),
        ("compare scores.csv --a new --b old --by model", "can only be 'cluster'"),
        ("compare scores.csv --a new --b old --fail-if-worse --margin 1", "give 0.01"),
        ("redraw scores.csv --sizes 14,042", "whole numbers"),
        ("redraw scores.csv --sizes thirty", "whole numbers"),
        ("upset --questions 9 --weak 0.7 --strong 0.73 --correlation 0.99", "possible range"),
        ("plan", "Give --gap"),
        ("plan --gap 0.1 scores.csv", "--pilot"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, scores, monkeypatch, arguments, message):
    monkeypatch.chdir(scores.parent)
    (scores.parent / "folder.svg").mkdir()
    result = run(*arguments.split(), status=2)
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ") and result.stderr.count("\n") == 1
    assert message in result.stderr


def test_a_column_is_not_renamed_as_an_option(run, save):
    assert "`cluster`" in run("rank", save({"x": [1, 0]}), "--cluster", status=2).stderr


def test_a_usage_error_is_status_2(run):
    assert "No such option" in run("rank", "--colour", status=2).stderr


@pytest.mark.parametrize(
    "fault",
    [ZeroDivisionError, EOFError, MemoryError, OSError, typer.Abort, SystemExit, BaseException],
)
def test_a_crash_is_never_taken_for_a_failed_gate(run, scores, monkeypatch, fault):
    def crash(*arguments, **options):
        raise fault

    monkeypatch.setattr("analysis.tables.verbs.compare", crash)
    assert fault.__name__ in run("compare", scores, *OLD_AGAINST_NEW, status=3).stderr


def test_a_closed_pipe_is_quiet_and_not_a_failed_gate(scores):
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run([*COMMAND, "rank", scores], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    # An encoding that lacks the error bars' characters, as a pipe has on Windows.
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = subprocess.run(command, capture_output=True, check=True, env=environment)
    return {line.rpartition("|")[2].strip() for line in process.stderr.decode().splitlines()}


def test_help_and_rank_import_nothing_heavy(scores):
    assert list_imported_modules("--help") & {"typer", "numpy", "rich"} == {"typer"}
    heavy = {"pandas", "scipy.stats", "matplotlib", "sphinx", "torch"}
    assert list_imported_modules("rank", scores) & {"numpy", *heavy} == {"numpy"}
