"""`--html`: what the page records, and what a run that stops leaves at its path."""

import hashlib
import html
import json
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import pytest

GATE = ("--a", "new", "--b", "old", "--fail-if-worse")


def test_every_format_opens_with_the_same_three_lines(run, scores, tmp_path):
    page = tmp_path / "page.html"
    data = json.loads(run("compare", scores, *GATE, "--json", "--html", page).stdout)
    lines = data["summary"]
    assert lines[0].startswith("Passed")
    assert data["verdict"] == data["gate"]["message"] == " ".join(lines)
    assert run("compare", scores, *GATE).stdout.splitlines()[:3] == lines
    markdown = run("compare", scores, *GATE, "--markdown").stdout
    assert markdown.split("\n\n")[:3] == [f"**{lines[0]}**", *lines[1:]]
    body = html.unescape(page.read_text()).partition("</style>")[2]
    positions = [body.index(text) for text in (*lines, "<figure", "<table")]
    assert positions == sorted(positions)


def test_page_records_its_origin_without_directories(run, save, tmp_path):
    directory = tmp_path / "Jo Private" / "logs"
    directory.mkdir(parents=True)
    new, old = (f"/home/jo/runs/{name}/checkpoint-5" for name in ("dpo", "sft"))
    path = save({new: [1] * 40, old: [1, 0] * 20}, directory / "scores.csv", benchmark="quiz")
    (directory / "README.csv").touch()
    policy, page = tmp_path / "policy.toml", tmp_path / "page.html"
    policy.write_text("[benchmarks.quiz]")
    names = ["--a", new, "--b", old, "--exclude", directory / "README.csv"]
    days = {f"{datetime.now(UTC):%Y-%m-%d}"}
    run("compare", directory, *names, f"--policy={policy}", "--html", page)
    days.add(f"{datetime.now(UTC):%Y-%m-%d}")
    text = html.unescape(page.read_text())
    assert any(day in text for day in days)
    assert f"whichmodel {version('whichmodel')}" in text
    assert "whichmodel compare '…/logs' --a" in text
    for file in (path, policy):
        assert f"{file.name}<br><code>{hashlib.sha256(file.read_bytes()).hexdigest()}" in text
    assert "dpo/checkpoint-5" in text
    assert not any(part in text for part in (tmp_path.name, "Private", "/home", "jo/"))


def test_page_omits_a_key_in_the_command(run, save, tmp_path):
    path = save({"new": [1] * 40, "old": [0] * 40}, note="public")
    run("rank", path, "--where", "note!=m,api_key=abc123456789", "--html", tmp_path / "page.html")
    command = (tmp_path / "page.html").read_text().partition("whichmodel rank")[2]
    assert "api_key" in command
    assert "abc123456789" not in command


@pytest.mark.parametrize(
    "arguments", [("--a", "absent", "--b", "old"), ("--level", "high"), ("--no-such-option",)]
)
def test_stopped_run_leaves_no_earlier_verdict(run, scores, tmp_path, arguments):
    page = tmp_path / "page.html"
    run("compare", scores, *GATE, "--html", page)
    run("compare", "--help", "--html", page)
    assert "Passed" in page.read_text()
    run("compare", scores, *arguments, f"--html={page}", status=2)
    assert "Passed" not in page.read_text()
    assert "No verdict" in page.read_text()


def test_stopped_run_keeps_a_file_that_is_not_its_page(run, scores, tmp_path):
    page = tmp_path / "index.html"
    page.write_text("<!doctype html><p>My own page")
    run("compare", scores, "--a", "absent", "--b", "old", "--html", page, status=2)
    assert page.read_text() == "<!doctype html><p>My own page"


def test_page_of_pairs_grows_with_its_rows(run, save, tmp_path):
    sizes = {}
    for model_count in (10, 40):
        answers = np.random.default_rng(0).integers(0, 2, (model_count, 100))
        path = save({f"org/model-{index}": row for index, row in enumerate(answers)})
        run("rank", path, "--pairs", "--html", tmp_path / "page.html")
        sizes[model_count] = (tmp_path / "page.html").stat().st_size
    assert sizes[10] < 300_000
    assert (sizes[40] - sizes[10]) / (780 - 45) < 250  # bytes for each further pair
