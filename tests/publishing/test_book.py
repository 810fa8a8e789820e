"""The project's own book, as built from the committed scores."""

import ast
import hashlib
import json
import re
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

from analysis.paths import DATA, ROOT
from analysis.publishing.build import run_jupyter_book, stage_book
from analysis.publishing.settings import read_settings
from tests.publishing.pages import extract_prose, parse_page, read_figure_files

SCORES_DIRECTORY = DATA / "scores" / read_settings(ROOT)["study"] / "letter"


@pytest.fixture(scope="module")
def pages(site):
    return {path: parse_page(path) for path in sorted(site.glob("book/**/*.html"))}


@pytest.fixture(scope="module")
def figures(pages):
    return [(path, figure) for path, page in pages.items() for figure in page.select("figure")]


def test_leaderboard_equals_means_of_committed_scores(site):
    means = {
        path.stem.replace("__", "/"): pd.read_csv(path)["correct"].mean()
        for path in SCORES_DIRECTORY.glob("*.csv")
    }
    table = pd.read_csv(site / "_figures" / "leaderboard.csv")
    assert dict(zip(table["model"], table["score"], strict=True)) == pytest.approx(means)
    text = extract_prose(site, "leaderboard")
    # Adding 1e-9 rounds a half up.
    assert all(
        f"{model.partition('/')[2]} {mean + 1e-9:.1%}" in text for model, mean in means.items()
    )


@pytest.mark.parametrize(
    ("chapter", "protocol"),
    [
        *((name, "letter") for name in ["leaderboard", "paired", "where", "redraw", "protocols"]),
        ("protocols", "text"),
    ],
)
def test_chapters_state_truncated_prompt_counts(site, chapter, protocol):
    records = [
        json.loads(path.read_bytes()) for path in SCORES_DIRECTORY.parent.glob(f"{protocol}/*.json")
    ]
    counts = {record["model"].partition("/")[2]: len(record["tokens_cut"]) for record in records}
    phrases = re.findall(r"(\d+) of 2,000 for (.+?)[;.](?: |$)", extract_prose(site, chapter))
    reported = {(model, int(count)) for count, models in phrases for model in models.split(", ")}
    assert {(model, count) for model, count in counts.items() if count} <= reported


def test_audit_page_lists_every_figure(site, pages, figures):
    links = pages[site / "book" / "audit.html"].select("article td:first-child a")
    assert len(figures) > 20
    assert sorted(link["href"] for link in links) == sorted(
        f"{path.name}#{figure['id']}" for path, figure in figures
    )


def test_every_image_has_alt_text(pages):
    images = [image for page in pages.values() for image in page.select("article img")]
    assert images
    assert all(len(image["alt"]) > 30 for image in images)


def test_excerpts_have_source_line_numbers(figures):
    for _, figure in figures:
        for block in figure.select("pre"):
            file = block.find_previous("a").get_text().partition(",")[0]
            source = (ROOT / file).read_text(encoding="utf-8").split("\n")
            numbers = [number.get_text() for number in block.select(".linenos")]
            displayed_lines = block.get_text().removesuffix("\n").split("\n")
            assert displayed_lines == [number + source[int(number) - 1] for number in numbers]
        assert re.search(r"Figure\(|\.show|show_", figure.select("pre")[-1].get_text())


def test_method_links_point_at_their_functions(figures):
    assert all(len(figure.select("dd a[title]")) < 16 for _, figure in figures)
    links = {
        (link["href"], link["title"])
        for _, figure in figures
        for link in figure.select("dd a[title]")
    }
    expected_names = {
        "compute_wilson_interval",
        "compute_exact_pvalue",
        "adjust_holm",
        "compute_reversal_probability",
        "simulate_small_subject",
    }
    assert expected_names <= {name for _, name in links}
    for url, name in links:
        file, line = re.fullmatch(r"\.\./_code/(.*)\.html#L-(\d+)", url).groups()
        tree = ast.parse((ROOT / file).read_text(encoding="utf-8"))
        starts = {
            min(part.lineno for part in [node, *node.decorator_list])
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef) and node.name == name.split(".")[-1]
        }
        assert int(line) in starts, url


@pytest.mark.parametrize(
    ("name", "expected_methods"),
    [
        ("four-redraws", ["Bootstrap re-draws"]),
        ("reshuffle", ["Bootstrap re-draws"]),
        ("seeds", ["Wilson interval"]),
        (
            "swebench-verified",
            ["Wilson interval", "McNemar's exact test", "Holm's adjustment", "Rank ranges"],
        ),
    ],
)
def test_methods_are_those_of_the_figure_only(figures, name, expected_methods):
    (figure,) = (figure for _, figure in figures if figure["id"] == f"figure-{name}")
    assert [link.get_text() for link in figure.select("dd a[title]")] == expected_methods


@pytest.mark.parametrize(
    ("name", "verb"),
    [("leaderboard", "rank"), ("disagreements", "compare"), ("questions-needed", "plan")],
)
def test_figure_links_the_code_of_its_verb(site, figures, name, verb):
    (figure,) = (figure for _, figure in figures if figure["id"] == f"figure-{name}")
    file, anchor = figure.find("a", string=verb)["href"].split("#")
    assert f"def {verb}(" in parse_page(site / "book" / file).find(id=anchor).get_text()


def test_audit_page_links_every_module_of_tables_and_stats(site, pages):
    linked_files = {link.get_text() for link in pages[site / "book" / "audit.html"].select("li a")}
    paths = [*ROOT.glob("analysis/tables/*.py"), *ROOT.glob("analysis/stats/*.py")]
    assert {path.relative_to(ROOT).as_posix() for path in paths} <= linked_files


def test_known_answer_counts_the_score_intervals_that_miss(site):
    table = pd.read_csv(site / "_figures" / "reveal.csv")
    missed_count = (~table["whole"].between(table["sample_low"], table["sample_high"])).sum()
    assert f"outside its bar for {missed_count} of the 10" in extract_prose(site, "known-answer")


def test_every_input_is_published_or_pinned_with_its_checksum(site):
    entries = [
        term for path in site.glob("_figures/*.html") for term in parse_page(path).select("dt")
    ]
    reported = {term.a.get_text(): term.find_next("dd").get_text() for term in entries}
    local_inputs = {file: sha256 for file, sha256 in reported.items() if file.startswith("data/")}
    score_files = {path.relative_to(ROOT).as_posix() for path in SCORES_DIRECTORY.glob("*.*")}
    assert score_files <= set(local_inputs)
    for directory in (ROOT, site):
        assert local_inputs == {
            file: hashlib.sha256((directory / file).read_bytes()).hexdigest()
            for file in local_inputs
        }
    upstream = reported.keys() - local_inputs.keys()
    assert len(upstream) > 100
    assert all(re.match(r"https://[^/]+/[^/]+/[^/]+/[0-9a-f]{40}/", link) for link in upstream)


def test_every_figure_and_table_has_a_kind(pages, figures):
    kinds = {
        figure["id"].removeprefix("figure-"): [
            label.get_text() for label in figure.select("summary .wm-kind")
        ]
        for _, figure in figures
    }
    expected = {"leaderboard": "measured", "mmlu-helm": "third-party", "coverage": "computed"}
    expected |= {"quoted-scores": "quoted computed", "middle-pairs": "quoted inferred"}
    expected |= {"peeking": "simulated", "seeds": "third-party", "quoted-redraws": "quoted"}
    assert {name: " ".join(kinds[name]) for name in expected} == expected
    assert all(kinds.values())
    assert not any("supplied" in figure_kinds for figure_kinds in kinds.values())
    chapters = [page for path, page in pages.items() if path.parent.name == "book"]
    unaudited_tables = [
        table
        for page in chapters
        for table in page.select("article table")
        if not table.find_parent("figure")
    ]
    assert len(unaudited_tables) == 1  # the audit's own list


def test_computing_cell_is_displayed_and_listings_link_back(site, pages):
    figure = pages[site / "book" / "paired.html"].select_one("#figure-p-values")
    assert "rank(results" in figure.pre.get_text()
    assert "Holm's adjustment" in figure.get_text()
    assert "Paired t test" not in figure.get_text()
    back_links = parse_page(site / "_code/analysis/stats/multitest.py.html").select("nav a")
    assert any(link["href"].endswith("paired.html#figure-p-values") for link in back_links)


def test_every_local_link_resolves(pages):
    links = {
        ((path.parent / unquote(file)).resolve(), anchor)
        for path, page in pages.items()
        for link in page.select("article a[href]")
        for scheme, _, file, _, anchor in [urlsplit(link["href"])]
        if file and not scheme
    }
    assert len(links) > 100
    for target, anchor in links:
        assert target.is_file()
        assert not anchor or f'id="{anchor}"' in target.read_text(encoding="utf-8"), target


def test_site_contains_no_local_path_or_synthetic_roster(site):
    for path in [*site.rglob("*.html"), *site.glob("_figures/*")]:
        text = path.read_text(encoding="utf-8")
        assert str(ROOT) not in text, path
        assert "simulated-1" not in text, path


def test_rebuild_is_identical_until_one_score_changes(site, tmp_path):
    stage_book(tmp_path)
    chapters = ["leaderboard", "paired", "redraw", "planning", "explorer", "audit"]
    toc_entries = "".join(f"- file: book/{chapter}\n" for chapter in chapters[1:])
    toc = f"format: jb-book\nroot: book/{chapters[0]}\nchapters:\n{toc_entries}"
    (tmp_path / "_toc.yml").write_text(toc)
    initial_files = read_figure_files(run_jupyter_book(tmp_path))
    assert "redraw-curve-wide.svg" in initial_files
    assert initial_files.items() <= read_figure_files(site).items()

    leader = pd.read_csv(site / "_figures" / "leaderboard.csv").iloc[0]
    path = (
        tmp_path / SCORES_DIRECTORY.relative_to(ROOT) / f"{leader['model'].replace('/', '__')}.csv"
    )
    rows = pd.read_csv(path)
    rows.loc[rows["correct"].idxmin(), "correct"] = 1
    rows.to_csv(path, index=False)
    rebuilt = run_jupyter_book(tmp_path)  # in place, as `jupyter-book build .` would
    score = pd.read_csv(rebuilt / "_figures" / "leaderboard.csv")["score"][0]
    assert score == pytest.approx(leader["score"] + 1 / len(rows))
    assert (
        read_figure_files(rebuilt)["leaderboard-wide.svg"] != initial_files["leaderboard-wide.svg"]
    )
    charts = (
        parse_page(directory / "book/leaderboard.html").select_one("figure img")
        for directory in (site, rebuilt)
    )
    assert len({chart["src"] for chart in charts}) == 2  # or a browser would keep the old one
    assert extract_prose(rebuilt, "paired") != extract_prose(site, "paired")
