"""The package as a user gets it: installed, and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from analysis.paths import ROOT

PACKAGED_DIRECTORIES = ["analysis", "book", "data", "scoring_notebooks"]
PACKAGED_FILES = ["_config.yml", "_toc.yml", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]
TABLE = "model,question,score\n" + "".join(
    f"{model},{index},{int(index < correct_count)}\n"
    for model, correct_count in [("a", 9), ("b", 2)]
    for index in range(10)
)


def run_command(*command, cwd=None):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted work is tested too."""
    directory = tmp_path_factory.mktemp("repository")
    for name in PACKAGED_DIRECTORIES:
        shutil.copytree(ROOT / name, directory / name)
    for name in PACKAGED_FILES:
        shutil.copy(ROOT / name, directory)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        run_command("git", *arguments, cwd=directory)
    return directory


def install_package(directory, *pip_arguments):
    venv.create(directory / "env")
    python = directory / "env" / "bin" / "python"
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run_command(
        sys.executable, "-m", "pip", "--python", python, "install", *options, *pip_arguments
    )
    (directory / "results.csv").write_text(TABLE)
    return python


def link_dependencies(python):
    """Add this environment's libraries to the path of `python`, instead of reinstalling them."""
    site_packages = run_command(
        python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"
    ).strip()
    Path(site_packages, "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run_command(python, "-I", "-c", "import analysis; print(analysis.__file__)").startswith(
        site_packages
    )


def assert_ranks(python, directory):
    stdout = run_command(
        python.with_name("whichmodel"), "rank", "results.csv", "--json", cwd=directory
    )
    assert [row["score"] for row in json.loads(stdout)["models"]] == [0.9, 0.2]


def read_offered_wheel(site):
    with ZipFile(*site.glob("_downloads/*/*.whl")) as wheel:
        return {entry.filename: entry.CRC for entry in wheel.infolist()}


def test_wheel_ranks_with_core_dependencies_and_builds_a_report(repository, tmp_path):
    run_command(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
    python = install_package(tmp_path, *tmp_path.glob("dist/*.whl"))
    installed = run_command(sys.executable, "-m", "pip", "--python", python, "freeze").lower()
    assert "numpy" in installed
    assert not any(name in installed for name in ("torch", "sphinx", "matplotlib"))
    assert_ranks(python, tmp_path)

    command = [python.with_name("whichmodel"), "book", "results.csv", "--out", "site"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, "`book` extra" in process.stderr) == (2, True)
    link_dependencies(python)
    run_command(*command, cwd=tmp_path)
    assert "a leads by 70.0 points" in (tmp_path / "site/book/report.html").read_text()


def test_git_install_ranks_and_builds_an_identical_book(repository, site, tmp_path):
    python = install_package(tmp_path, "--no-deps", f"git+{repository.as_uri()}")
    link_dependencies(python)
    assert_ranks(python, tmp_path)
    run_command(python.with_name("whichmodel"), "book", "--out", "site", cwd=tmp_path)
    actual = {path.name: path.read_bytes() for path in tmp_path.glob("site/_figures/*")}
    assert actual == {path.name: path.read_bytes() for path in site.glob("_figures/*")}
    assert read_offered_wheel(tmp_path / "site") == read_offered_wheel(site)


def test_wheel_offered_by_the_book_installs_and_ranks(site, tmp_path):
    python = install_package(tmp_path, "--no-deps", *site.glob("_downloads/*/*.whl"))
    link_dependencies(python)
    assert_ranks(python, tmp_path)
