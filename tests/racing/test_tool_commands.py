"""`whichmodel race --lm-eval` and `--inspect` end to end, against a server that is unreliable."""

import json
import os
import subprocess
import sys
from unittest.mock import patch

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from typer.testing import CliRunner

from analysis.cli import app
from analysis.kernel import install_isolated_kernel
from analysis.paths import ROOT
from tests.racing.mock_server import API_KEY, NO_RESPONSE
from tests.racing.tools import Inspect, LmEval, list_files_with_key, run_server  # noqa: F401

pytestmark = pytest.mark.slow

QUESTION_COUNT = 200


@pytest.fixture(params=[LmEval, Inspect])
def tool(request, tmp_path, server):
    return request.param(tmp_path, server)


def build_arguments(tool, output_directory, **model_options):
    arguments = ["race", tool.flag, str(tool.write_task(QUESTION_COUNT)), "--json"]
    for model in ("weak", "strong"):
        arguments += ["--model", tool.format_model(model, **model_options)]
    arguments += ["--tool-option", tool.system_option]
    return [*arguments, "--out", output_directory]


def run_command(*arguments, status=0):
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == status, result.output
    assert API_KEY not in result.output
    return result


def test_race_sends_concurrent_requests_from_a_notebook(tool):
    """A kernel runs its cells in an event loop, where `asyncio.run` fails."""
    models = [tool.format_model(model, concurrency=3) for model in ("weak", "strong")]
    keywords = {tool.flag[2:].replace("-", "_"): str(tool.write_task(QUESTION_COUNT))}
    keywords["tool_options"] = tool.options
    source = f"import analysis; analysis.race({models!r}, 'out', **{keywords!r}).winner"
    notebook = new_notebook(cells=[new_code_cell(source)])
    with install_isolated_kernel() as variables, patch.dict(os.environ, variables):
        NotebookClient(notebook, kernel_name="python3").execute()
    assert notebook.cells[0].outputs[-1].data["text/plain"] == "'strong'"
    assert set(tool.server.answer_counts.values()) == {1}


def test_race_survives_rate_limits_errors_and_timeouts(tool):
    faults = {("weak", 2): 429, ("strong", 3): 500, ("strong", 6): NO_RESPONSE, ("weak", 8): 429}
    tool.server.select_fault = lambda *request: faults.get(request)
    arguments = build_arguments(tool, "out", attempt_count=4, concurrency=4, timeout=5)
    output = run_command(*arguments).stdout
    verdict = json.loads(output)
    assert verdict["winner"] == "strong"
    assert {messages[0]["content"] for messages in tool.server.messages.values()} == {"Be brief."}
    assert [tool.server.fault_counts[fault] for fault in (429, 500, NO_RESPONSE)] == [2, 1, 1]
    assert set(tool.server.answer_counts.values()) == {1}
    assert verdict["evaluation_count"] == len(tool.server.answer_counts) < QUESTION_COUNT / 2

    request_count = tool.server.request_counts.total()
    assert run_command(*arguments).stdout == output
    assert tool.server.request_counts.total() == request_count

    for source in ("out", "out/race-logs"):
        assert "stopped" in run_command("rank", source, status=2).stderr
        run_command("compare", source, "--anytime")


def test_killed_and_failed_race_resumes_to_the_same_result(tool, monkeypatch):
    expected = run_command(*build_arguments(tool, "uninterrupted", concurrency=4)).stdout
    expected_counts = tool.server.answer_counts.copy()
    tool.server.answer_counts.clear()
    tool.server.request_counts.clear()

    # Three failures in a row pass the retries of Inspect's client, and so reach its trace file.
    faults = {("weak", 2): 429, ("weak", 3): 500, ("weak", 4): 500, ("weak", 9): NO_RESPONSE}
    faults["strong", 5] = 401
    tool.server.select_fault = lambda *request: faults.get(request)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-m", "analysis.cli", *build_arguments(tool, "out", attempt_count=4)]
    with (
        (tool.directory / "console.txt").open("w") as console,
        subprocess.Popen(command, stdout=console, stderr=console) as process,
    ):
        while process.poll() is None and not tool.server.has_stalled.wait(0.1):
            pass
        process.kill()
    assert tool.server.has_stalled.is_set(), (tool.directory / "console.txt").read_text()
    assert tool.server.count_answers("weak") == 5

    message = run_command(*build_arguments(tool, "out"), status=2).stderr
    assert "401" in message and "run it again to resume" in message and "Traceback" not in message
    assert run_command(*build_arguments(tool, "out", concurrency=4)).stdout == expected
    assert tool.server.answer_counts == expected_counts
    assert not list_files_with_key(tool.directory)
