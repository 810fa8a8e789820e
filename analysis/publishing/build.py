"""Building a book in a temporary directory, so that a failure leaves the previous site intact."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from datetime import date
from html import escape
from pathlib import Path
from typing import Any

import yaml
from tqdm import tqdm

from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.errors import InputError
from analysis.kernel import install_isolated_kernel
from analysis.paths import DATA, ROOT
from analysis.publishing.dataset import load_study, save_report_dataset
from analysis.publishing.install import install_site, validate_output_directory
from analysis.publishing.settings import read_settings, write_settings
from analysis.publishing.templating import render_template
from analysis.tables import validation, wording
from analysis.tables.context import AnalysisContext

MAX_MODELS = 200
_MAIN = """
import gc, sys
gc.set_threshold(200_000)  # few of Sphinx's objects become garbage, so collections only cost time
sys.modules["rfc3987_syntax"] = None  # optional for jsonschema, unused here, and seconds to import
from jupyter_book.cli.main import main
main()
"""
_JUPYTER_BOOK_COMMAND = [sys.executable, "-u", "-c", _MAIN]
_STRICT_FLAGS = ["--warningiserror", "--nitpick", "--keep-going"]
_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
_PROGRESS_LINE = re.compile(rb"reading sources.*\[ *(\d+)%\]")
_MAX_LOG_LENGTH = 6000


def book(
    results: Results | Suite | None = None,
    *,
    out: str | Path = "_build/html",
    study: str | None = None,
    scores: str | Path | None = None,
    cluster: bool = False,
    average: str | None = None,
    title: str | None = None,
) -> Path:
    """Build a static site and return its front page.

    Args:
        results: Results to report on. Without them, this project's own book is built.
        out: A new or empty directory, or one that an earlier build wrote.
        study: For the project's book, the roster to show, instead of the one in `_config.yml`.
        scores: For the project's book, a directory laid out like `data/scores`.
        cluster: For a report, treat each cluster of questions as one draw.
        average: For a report, "questions", or "subjects" to weight every cluster equally. By
            default, as in `rank`.
        title: For a report, its name; by default, what was compared.
    """
    validate_output_directory(Path(out))
    if results is not None and (study or scores):
        raise InputError("`study` and `scores` are for the project's book; omit the results.")
    if results is None and (cluster or average not in (None, "questions") or title):
        raise InputError("`cluster`, `average` and `title` are for a report; pass the results.")
    with tempfile.TemporaryDirectory(prefix="whichmodel-") as temporary_directory:
        root = Path(temporary_directory).resolve()
        if results is None:
            stage_book(root, study, None if scores is None else Path(scores))
        else:
            stage_report(root, results, cluster, average, title)
        _validate_dataset(root)
        install_site(run_jupyter_book(root), Path(out))
    return Path(out, "index.html")


def stage_book(root: Path, study: str | None = None, scores: Path | None = None) -> None:
    """Copy the project's book and data into `root`. The other parameters are those of `book`."""
    _copy_sources(root, ROOT / "_toc.yml", {"study": study} if study else {})
    shutil.copytree(DATA, root / "data")
    if scores is None:
        return
    roster_directories = {path.parents[1] for path in scores.glob("*/*/*.csv")}
    if not roster_directories:
        raise InputError(f"{scores} holds no scores laid out as ROSTER/PROTOCOL/MODEL.csv.")
    # A roster's directory is replaced, not merged, so that files of two runs never mix.
    for roster_directory in roster_directories:
        target_directory = root / "data" / "scores" / roster_directory.name
        shutil.rmtree(target_directory, ignore_errors=True)
        shutil.copytree(roster_directory, target_directory)


def stage_report(
    root: Path,
    results: Results | Suite,
    cluster: bool = False,
    average: str | None = None,
    title: str | None = None,
) -> None:
    """Copy a report's chapters and `results` into `root`. The parameters are those of `book`."""
    title = title or _format_default_title(results)
    settings: dict[str, Any] = read_settings(ROOT) | {
        "title": title.replace("<", "‹"),  # the theme does not escape it
        "author": "",
        "copyright": "",
        "html": {"extra_footer": render_template("footer.html", date=date.today())},
    }
    settings["sphinx"]["config"]["html_theme_options"]["logo"] = {"text": escape(title)}
    _copy_sources(root, ROOT / "book" / "report_toc.yml", settings)
    save_report_dataset(root, results, cluster=cluster, average=average)
    suite = as_suite(results)
    if suite.is_single and not validation.validate_results(suite).clusters:
        _remove_chapter(root / "_toc.yml", "book/where")
    if any(benchmark.side.labels is not None for benchmark in suite.values()):
        _remove_chapter(root / "_toc.yml", "book/redraw")  # `redraw` cannot apply the correction


def run_jupyter_book(root: Path) -> Path:
    """Build the book in `root`, and return the site's directory. Any warning is an error."""
    command = [*_JUPYTER_BOOK_COMMAND, "build", str(root), *_STRICT_FLAGS]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log_file:
        with (
            install_isolated_kernel() as kernel_variables,
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=log_file,
                cwd=root,
                env=os.environ | kernel_variables,
            ) as process,
        ):
            try:
                _display_progress(process.stdout or ())
            except BaseException:
                process.kill()  # its kernel exits when its parent does
                raise
        if process.returncode:
            log_file.seek(0)
            log = _ANSI_COLOR.sub("", log_file.read()).replace(f"{root}/", "")
            raise InputError(
                f"The book did not build, and no site was changed.\n{log[-_MAX_LOG_LENGTH:]}"
            )
    return root / "_build" / "html"


def _display_progress(output_lines: Iterable[bytes]) -> None:
    with tqdm(total=100, desc="Running chapters", bar_format="{l_bar}{bar}| {elapsed}") as bar:
        for line in output_lines:
            if match := _PROGRESS_LINE.search(line):
                bar.update(int(match[1]) - bar.n)


def _format_default_title(results: Results | Suite) -> str:
    suite = as_suite(results)
    size = wording.format_count(len(suite), "benchmark")
    if suite.is_single:
        size = wording.format_count(len(validation.validate_results(suite).questions), "question")
    return f"{wording.format_count(len(results.models), 'model')} on {size}"


def _copy_sources(root: Path, toc_path: Path, setting_overrides: dict[str, Any]) -> None:
    shutil.copytree(ROOT / "book", root / "book")
    shutil.copyfile(toc_path, root / "_toc.yml")
    write_settings(root, read_settings(ROOT) | setting_overrides)


def _remove_chapter(toc_path: Path, file: str) -> None:
    toc = yaml.safe_load(toc_path.read_text(encoding="utf-8"))
    toc["chapters"] = [chapter for chapter in toc["chapters"] if chapter["file"] != file]
    toc_path.write_text(yaml.safe_dump(toc), encoding="utf-8")


def _validate_dataset(root: Path) -> None:
    """Raise one `InputError` now for what would otherwise fail inside a chapter."""
    study = load_study(root)
    model_count = len(study.results.models)
    if not 2 <= model_count <= MAX_MODELS:
        advice = (
            "Choose some with `models`." if model_count > 1 else "`whichmodel rank` scores one."
        )
        raise InputError(
            f"A book compares 2 to {MAX_MODELS} models, and these results have {model_count:,}. "
            f"{advice}"
        )
    AnalysisContext(study.results, study.cluster, study.average)  # validates the options
