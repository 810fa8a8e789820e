"""Output files never replace an input, and a failed write never looks like a verdict."""

import os
import resource
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.cli.writer import declare_output, write_output

COMMAND = f"exec '{sys.executable}' -m analysis.cli"
PASSING_GATE = "compare results --a new --b old --fail-if-worse"


@pytest.fixture(autouse=True)
def _create_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results").mkdir()
    for model, threshold in {"new": 90, "old": 50, "other": 10}.items():
        rows = "".join(f"q{index},{int(index < threshold)}\n" for index in range(100))
        Path(f"results/{model}.csv").write_text(f"question,score\n{rows}")
    Path("results/notes.md").write_text("Not results.")
    Path("card.csv").write_text("benchmark,questions,new,old\nsums,100,90%,50%\n")
    Path("link.svg").symlink_to("results/new.csv")
    Path("hard.html").hardlink_to("results/old.csv")


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run_in_shell(arguments, max_file_size=None, **options):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        f"{COMMAND} {arguments}",
        shell=True,
        env=environment,
        preexec_fn=limit_file_size if max_file_size else None,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "plan --gap 0.05 --pilot results --html results/new.csv",
        "gap card.csv --html ./card.csv",
        "compare results --a new --b old --flips results/other.csv",
        "compare results --a new --b old --exclude other.csv --flips results/other.csv",
        "compare results --a new --b old --policy card.csv --flips card.csv",
        "rank results --html results/notes.md",
        "rank results/{model}.csv --html results/other.csv",
        "rank results --figure link.svg",
        "redraw results --html hard.html",
        "race --model m --out results --html results/new.csv",
        "race --roster card.csv --out elsewhere --html card.csv",
    ],
)
def test_an_input_is_never_overwritten(run, arguments):
    before = read_files()
    assert "which is an input" in run(*arguments.split(), status=2).stderr
    assert read_files() == before


def test_the_target_of_a_linked_input_is_protected(run):
    Path("results/other.csv").rename("other.html")
    Path("results/other.csv").symlink_to("../other.html")
    assert "is an input" in run("rank", "results", "--html", "other.html", status=2).stderr


def test_redirected_standard_input_is_protected():
    before = read_files()
    assert run_in_shell("gap - --html card.csv < card.csv").returncode == 2
    assert read_files() == before


def test_a_path_given_twice_is_refused(run):
    Path("alias").symlink_to("out")
    result = run(*PASSING_GATE.split(), "--html", "out", "--flips", "alias", status=2)
    assert "both name" in result.stderr and not Path("out").exists()


def test_reports_in_the_results_directory_can_be_rewritten(run):
    for _ in range(2):
        run(*PASSING_GATE.split(), "--html", "results/page.html", "--figure", "results/gap.svg")


def test_a_link_and_permissions_survive(run):
    Path("page.html").touch(0o600)
    Path("latest.html").symlink_to("page.html")
    run("gap", "card.csv", "--html", "latest.html")
    assert Path("latest.html").is_symlink() and "sums" in Path("page.html").read_text()
    assert stat.S_IMODE(Path("page.html").stat().st_mode) == 0o600


def test_an_undeclared_output_cannot_be_written():
    with pytest.raises(RuntimeError, match=declare_output.__name__):
        write_output(Path("undeclared.html"), b"")


@pytest.mark.parametrize("redirection", ["", "> out"])
def test_standard_output_as_an_output_file(redirection):
    process = run_in_shell(f"gap card.csv --html /dev/stdout {redirection}")
    page, report = (Path("out").read_bytes() if redirection else process.stdout).split(b"</html>")
    assert page.lower().startswith(b"<!doctype") and b"significantly better" in report


def test_a_named_pipe_is_written_and_not_replaced(run):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    run(*PASSING_GATE.split(), "--flips", "pipe")
    assert b"q60" in os.read(reader, 2**16) and Path("pipe").is_fifo()
    os.close(reader)


@pytest.mark.parametrize("option", ["--html", "--flips"])
def test_a_failed_write_leaves_the_earlier_file(option):
    Path("out").write_text("earlier")
    before = read_files()
    process = run_in_shell(f"{PASSING_GATE} {option} out", max_file_size=100)
    assert process.returncode == 2 and b"Cannot write out" in process.stderr
    assert read_files() == before


def test_a_short_write_to_unbuffered_standard_output_is_an_error():
    process = run_in_shell("gap card.csv --json > out", max_file_size=100)
    assert process.returncode == 2 and b"Cannot write standard output" in process.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        (f"{PASSING_GATE} --json 2>/dev/full", 2),
        (f"{PASSING_GATE} --json 2>&-", 0),
        (f"{PASSING_GATE} >&-", 2),
        ("rank absent 2>&-", 2),
        ("rank absent 2>/dev/full", 2),
        ("rank --unknown 2>/dev/full", 2),
        ("--unknown 2>/dev/full", 2),
        ("--version >/dev/full", 2),
        ("--help >/dev/full", 3),
    ],
)
def test_status_with_an_unwritable_stream(arguments, expected_status):
    assert run_in_shell(arguments).returncode == expected_status


@pytest.mark.parametrize(
    ("arguments", "stream", "expected_status"),
    [("--help", "stdout", 141), ("rank absent", "stderr", 2), ("--unknown", "stderr", 2)],
)
def test_status_with_a_closed_pipe(arguments, stream, expected_status):
    reader, writer = os.pipe()
    os.close(reader)
    process = run_in_shell(arguments, **{stream: writer})
    os.close(writer)
    assert process.returncode == expected_status
