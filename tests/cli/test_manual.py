"""The examples of the README and the manual, run as written, and their links."""

import os
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
import yaml

import analysis
from analysis.cli import app
from analysis.paths import DATA, ROOT
from tests.documentation import PAGES, list_code_blocks, read_prose

# The examples of the other pages need models, or files that the reader supplies.
RUNNABLE_PAGES = [
    "README.md",
    "index.md",
    "ci.md",
    "pick.md",
    "paper.md",
    "command-line.md",
    "audit.md",
    "diagnose.md",
    "drift.md",
]
PYTHON_PAGES = ["index.md", "ci.md", "paper.md", "suites.md", "audit.md"]
SHELL_LANGUAGES = ("bash", "sh")


def list_commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("whichmodel ")]


def list_inline_commands(page):
    """Return the commands in a page's prose that read `logs/` and have no placeholder."""
    commands = re.findall(r"`(whichmodel [^`]*logs/[^`]*)`", read_prose(PAGES[page]))
    return [command for command in commands if "NAME" not in command]


def run_command(run, command):
    """Return what a command prints. It may end in `> FILE`, or in `# exit status N`."""
    status = re.search(r"# exit status (\d)", command)
    invocation, _, output_path = command.partition(" > ")
    _, *arguments = shlex.split(invocation, comments=True)
    stdout = run(*arguments, status=int(status[1]) if status else 0).stdout
    if output_path:
        Path(output_path.split()[0]).write_text(stdout, encoding="utf-8")
    return stdout


def run_page(run, page):
    """Run a page's commands. A text block directly after a command is its abridged output."""
    outputs = [run_command(run, command) for command in list_inline_commands(page)]
    follows_command = False
    for language, content in list_code_blocks(page):
        if language == "text" and follows_command:
            for excerpt in content.split("...\n"):
                assert excerpt in outputs[-1]
        commands = list_commands(content) if language in SHELL_LANGUAGES else []
        outputs += [run_command(run, command) for command in commands]
        follows_command = bool(commands)
    assert outputs


def list_anchors(path):
    headings = re.findall(r"^#{1,3} (.+)", read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A working directory with the project's `data/`, and a simulated suite in `logs/`."""
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [["new", "old"], ["quiz", "exam"], range(200)], names=["model", "benchmark", "question"]
    )
    table = index.to_frame(index=False)
    table["subject"] = "subject " + (table.question % 4).astype(str)
    table["score"] = rng.binomial(1, table.model.map({"new": 0.8, "old": 0.6}))
    table["cost"] = rng.uniform(0.01, 0.02, len(table))
    (tmp_path / "logs").mkdir()
    table.to_csv(tmp_path / "logs" / "scores.csv", index=False)
    (tmp_path / "data").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", RUNNABLE_PAGES)
def test_commands_run_and_print_what_the_page_shows(run, workspace, page):
    run_page(run, page)


@pytest.mark.parametrize("page", ["suites.md", "cost.md"])
def test_commands_on_third_party_results(run, workspace, shared_data, monkeypatch, page):
    monkeypatch.setenv("WHICHMODEL_PUBLIC", str(shared_data / "public"))
    (workspace / "scores.csv").symlink_to(shared_data / "structured" / "suite" / "scores.csv")
    run_page(run, page)


def test_the_example_of_unparsed_answers_is_real_output(run, shared_data):
    logs = shared_data / "harness_logs" / "lm_eval" / "gsm8k_replay_0.4.13"
    arguments = ["compare", logs, "--a", "Mixtral", "--b", "gpt-4", "--filter"]
    expected_lines = dict(list_code_blocks("diagnose.md"))["text"]
    assert expected_lines in run(*arguments, "strict-match").stdout
    lead = re.search(r"\S+ leads by [\d.]+ points", run(*arguments, "flexible-extract").stdout)
    assert lead[0] in read_prose(PAGES["diagnose.md"])


@pytest.mark.parametrize("page", PYTHON_PAGES)
def test_python_examples_run(workspace, page):
    scripts = [text for language, text in list_code_blocks(page) if language == "python"]
    assert scripts
    exec("\n".join(scripts), {"analysis": analysis})


@pytest.mark.parametrize("page", PAGES)
def test_every_command_has_valid_options(page):
    commands = typer.main.get_command(app).commands
    scripts = [text for language, text in list_code_blocks(page) if language in SHELL_LANGUAGES]
    for command in list_commands("\n".join(scripts)):
        _, name, *arguments = shlex.split(command.partition(" > ")[0], comments=True)
        commands[name].make_context(name, arguments)


def test_every_option_is_documented():
    text = "\n".join(path.read_text(encoding="utf-8") for path in PAGES.values())
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for param in command.params for name in param.opts}
    documented_options = set(re.findall(r"--[a-z-]+", text))
    assert {name for name in options if name.startswith("--")} - documented_options == set()


def test_a_subject_that_is_read_as_a_benchmark_can_fail_the_gate(run, save):
    subjects = ["law"] * 20 + ["art"] * 80
    path = save({"new": [0] * 20 + [1] * 80, "old": [1] * 60 + [0] * 40}, subject=subjects)
    arguments = ["compare", path, "--a", "new", "--b", "old", "--fail-if-worse"]
    assert run(*arguments).stdout.startswith("Passed with a warning")
    assert run(*arguments, "--columns", "task=subject", status=1).stdout.startswith("Failed")


def test_the_actions_step_fails_on_a_regression_and_writes_its_summary(save, tmp_path):
    (tmp_path / "logs").mkdir()
    save({"candidate": [0] * 30, "baseline": [1] * 30}, "logs/scores.csv")
    (step,) = yaml.safe_load(dict(list_code_blocks("ci.md"))["yaml"])
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    process = subprocess.run(
        [step["shell"], "-eo", "pipefail", "-c", step["run"]],  # as Actions starts `shell: bash`
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"},
    )
    assert process.returncode == 1
    assert (tmp_path / "summary.md").read_text(encoding="utf-8").startswith("**Failed: candidate")


@pytest.mark.parametrize("path", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_every_link_reaches_a_file_and_a_heading(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(path)):
        target_path = path.parent / (target or path.name)
        assert target_path.is_file()
        assert not anchor or anchor in list_anchors(target_path), f"{target}#{anchor}"


def test_the_table_of_contents_lists_each_page_once():
    contents = (ROOT / "_toc.yml").read_text(encoding="utf-8")
    listed_pages = [f"{name}.md" for name in re.findall(r"book/manual/([\w-]+)", contents)]
    assert sorted(listed_pages) == sorted(set(PAGES) - {"README.md"})
