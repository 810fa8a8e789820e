"""Each figure's download, and the trail from its inputs to their upstream sources."""

import re
import subprocess
import sys
from zipfile import ZipFile

import pandas as pd
import pytest

from analysis.paths import DATA, ROOT
from analysis.publishing.slicing import slice_cells
from analysis.publishing.sources import find_sources
from analysis.readers.public import UPSTREAM
from tests.publishing.pages import parse_page, run_download

DATA_FILES = [
    path.relative_to(ROOT).as_posix()
    for path in DATA.rglob("*")
    if path.is_file() and path.name != "sources.toml"
]


def test_every_figure_has_a_script_that_recomputes_its_table(site, tmp_path):
    figures = [
        figure for path in site.glob("book/*.html") for figure in parse_page(path).select("figure")
    ]
    assert len(figures) > 40
    for figure in figures:
        name = figure["id"].removeprefix("figure-")
        archive_path = site / "book" / figure.select_one("a[href$='.zip']")["href"]
        run_download(archive_path, tmp_path)
        published_table = (site / "_figures" / f"{name}.csv").read_bytes()
        assert (tmp_path / name / f"{name}.csv").read_bytes() == published_table


def test_script_exits_1_after_one_answer_changes(site, tmp_path):
    with ZipFile(site / "_downloads" / "figures" / "leaderboard.zip") as archive:
        archive.extractall(tmp_path)
    path = min(tmp_path.glob("leaderboard/data/scores/*/letter/*.csv"))
    rows = pd.read_csv(path)
    rows.loc[rows["correct"].idxmin(), "correct"] = 1
    rows.to_csv(path, index=False)
    command = [sys.executable, "leaderboard/recompute.py"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1
    assert "differs from leaderboard.csv" in process.stderr


@pytest.mark.parametrize(
    ("statements", "expected_indices"),
    [
        (["x = 1", "x = 2", "show(x)"], [1, 2]),
        (["x = 1", "if flag:\n    x = 2", "show(x)"], [0, 1, 2]),
        (["x = 1", "x += 2", "show(x)"], [0, 1, 2]),
        (["x = {}", "x['a'] = 1", "y = {}", "y['a'] = 1", "show(x)"], [0, 1, 4]),
        (["x = []", "for i in range(2):\n    x.append(i)", "show(x)"], [0, 1, 2]),
        (["row = 1", "x = [row for row in range(2)]", "show(x)"], [1, 2]),
        (["n = 1", "t = 2", "def f(t):\n    return t + n", "show(f(0))"], [0, 2, 3]),
        (["n = 1", "show(table.query('size == @n'))"], [0, 1]),
        (["with a() as f:\n    x = f", "with b() as f:\n    x = f", "f.show(x)"], [1, 2]),
    ],
)
def test_slice_retains_only_the_dependencies(statements, expected_indices):
    expected = "\n".join(statements[index] for index in expected_indices)
    assert slice_cells(statements, line_number=1) == expected


def test_every_third_party_file_has_a_pinned_upstream_and_a_command():
    public_files = [file for file in DATA_FILES if file.startswith("data/public/")]
    for source in find_sources(public_files, ROOT):
        assert source.upstream and source.commands, source.pattern
        assert all(re.match(r"https://.+/tree/[0-9a-f]{40}/", url) for url in source.upstream)


def test_sources_agree_with_the_pinned_urls_and_the_notebooks():
    sources = find_sources(DATA_FILES, ROOT)
    urls = {url.replace("/tree/", "/") for source in sources for url in source.upstream}
    assert {f"https://github.com/{path}" for path in UPSTREAM.values()} <= urls
    commands = [command for source in sources for command in source.commands]
    assert all((ROOT / path).is_file() for path in re.findall(r"\w+/\w+\.ipynb", str(commands)))
    notebook = (ROOT / "scoring_notebooks" / "public_runs.ipynb").read_text()
    run_sources = [source for source in sources if "public_runs" in str(source.commands)]
    commits = set(re.findall(r"[0-9a-f]{40}", str(run_sources)))
    assert commits == set(re.findall(r"[0-9a-f]{40}", notebook))


def test_file_without_a_source_raises():
    with pytest.raises(LookupError, match=r"data/public/new/scores\.csv"):
        find_sources(["data/public/new/scores.csv"], ROOT)


def test_seeds_figure_links_its_upstream_commit_and_command(site):
    figure = parse_page(site / "book" / "runs.html").select_one("#figure-seeds")
    assert figure.select_one("a[href*='InstabilityAnalysis/tree/7b8dae32']")
    assert figure.select_one("a[href*='data/public/seeds/hans.csv']")
    assert "public_runs.ipynb" in figure.select_one(".wm-source").get_text()
