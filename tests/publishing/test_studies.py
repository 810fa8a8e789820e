"""The book for three rosters: the committed one, eight simulated models, and two real ones."""

import re
import shutil
from itertools import combinations
from typing import NamedTuple

import pandas as pd
import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from analysis.paths import DATA, ROOT
from analysis.publishing.build import run_jupyter_book, stage_book
from analysis.publishing.settings import read_settings
from tests.publishing.pages import (
    extract_prose,
    parse_page,
    read_figure_files,
    run_download,
    write_simulated_roster,
)

STUDY_CHAPTERS = ["index", "setup", "leaderboard", "paired", "where", "redraw", "planning"]
LAPTOP_DIRECTORY = DATA / "scores" / "laptop"
LAPTOP_NAME = re.compile(r"SmolLM2|flan-t5|gpt2")


class Book(NamedTuple):
    site: object
    scores: pd.DataFrame  # a column for each model, by its short name, best first


def read_book(site, scores_directory):
    paths = sorted(scores_directory.glob("*.csv"))
    scores = pd.DataFrame({p.stem.split("__")[-1]: pd.read_csv(p)["correct"] for p in paths})
    return Book(site, scores[scores.mean().sort_values(ascending=False, kind="stable").index])


@pytest.fixture(scope="module")
def committed_book(site):
    return read_book(site, DATA / "scores" / read_settings(ROOT)["study"] / "letter")


@pytest.fixture(scope="module")
def simulated_book(tmp_path_factory):
    """Eight simulated models in place of the quoted eight, and a ninth that has no scores."""
    directory = tmp_path_factory.mktemp("simulated")
    scores_directory = directory / "run" / "t4" / "letter"
    accuracies = [0.72, 0.70, 0.65, 0.60, 0.59, 0.59, 0.55, 0.50]
    template_path = min(LAPTOP_DIRECTORY.glob("letter/*.csv"))
    names = write_simulated_roster(scores_directory, template_path, accuracies)
    root = directory / "root"
    stage_book(root, study="t4", scores=directory / "run")
    # Simulated data never bears a real model's name, so the staged lists take the synthetic ones.
    (root / "data" / "rosters" / "t4.txt").write_text("\n".join([*names, "simulated-9"]))
    quoted_path = root / "data" / "quoted" / "scores.csv"
    pd.read_csv(quoted_path).assign(model=names).to_csv(quoted_path, index=False)
    return read_book(run_jupyter_book(root), scores_directory)


@pytest.fixture(scope="module")
def pair_book(tmp_path_factory):
    """Two real models with a significant gap. Pages that read no roster are left blank."""
    directory = tmp_path_factory.mktemp("pair")
    ignore = shutil.ignore_patterns("Hugging*", "*gpt2*", "*small*")
    shutil.copytree(LAPTOP_DIRECTORY, directory / "run" / "pair", ignore=ignore)
    root = directory / "root"
    stage_book(root, study="pair", scores=directory / "run")
    for path in root.glob("book/**/*.md"):
        if "load_study" not in path.read_text() and path.name != "audit.md":
            path.write_text("# Blank\n")
    return read_book(run_jupyter_book(root), directory / "run" / "pair" / "letter")


@pytest.fixture(params=["committed_book", "simulated_book", "pair_book"])
def book(request):
    return request.getfixturevalue(request.param)


def compute_holm_pvalues(scores):
    pairs = list(combinations(scores, 2))
    differences = [scores[a] - scores[b] for a, b in pairs]
    pvalues = [binomtest((d > 0).sum(), (d != 0).sum()).pvalue for d in differences]
    return dict(zip(pairs, multipletests(pvalues, method="holm")[1], strict=True))


def test_front_page_states_the_top_gap_of_the_study(book):
    first, second = book.scores.columns[:2]
    pattern = rf"{first} leads {second} by ([\d.]+) points\. That gap is (not )?statistically"
    points, negation = re.search(pattern, extract_prose(book.site, "index")).groups()
    expected_gap = (book.scores[first] - book.scores[second]).mean()
    assert float(points) == pytest.approx(100 * expected_gap, abs=0.051)  # one decimal
    assert bool(negation) == (compute_holm_pvalues(book.scores)[first, second] >= 0.05)


def test_front_page_figures_hold_the_study(book):
    table = pd.read_csv(book.site / "_figures" / "front-leaderboard.csv")
    assert list(table.iloc[:, 1]) == pytest.approx(list(book.scores.mean()))
    gaps = pd.read_csv(book.site / "_figures" / "front-gaps.csv")
    adjacent_gaps = -book.scores.mean().diff().dropna()
    assert list(gaps["gap"]) == pytest.approx(
        [adjacent_gaps.iloc[0], *sorted(adjacent_gaps[1:])[:3]]
    )


def test_front_page_and_redraw_chapter_have_one_curve(book):
    front_curve, chapter_curve = (
        pd.read_csv(book.site / "_figures" / f"{name}.csv", index_col="size")["first"]
        for name in ("front-redraws", "redraw-curve")
    )
    pd.testing.assert_series_equal(front_curve, chapter_curve)


def test_study_chapters_state_the_model_count(book):
    for chapter in set(STUDY_CHAPTERS) - {"where"}:
        assert f"the {book.scores.shape[1]} " in extract_prose(book.site, chapter), chapter


def test_another_roster_appears_only_where_it_is_announced(simulated_book):
    chapters = [path.stem for path in simulated_book.site.glob("book/*.html")]
    texts = {chapter: extract_prose(simulated_book.site, chapter) for chapter in chapters}
    assert [chapter for chapter, text in texts.items() if LAPTOP_NAME.search(text)] == ["protocols"]
    assert "This page shows another study, the laptop roster" in texts["protocols"][:100]
    drawings = simulated_book.site.glob("_figures/*-wide.svg")
    figure_names = {path.stem for path in drawings if LAPTOP_NAME.search(path.read_text())}
    assert figure_names == {"two-protocols-wide", "letter-bias-wide", "letter-probability-wide"}


def test_roster_with_both_protocols_shows_only_its_models(pair_book):
    for chapter in [*STUDY_CHAPTERS, "protocols", "published-study"]:
        text = extract_prose(pair_book.site, chapter)
        assert not re.search("SmolLM2|gpt2|another study|laptop", text), chapter
    assert "no scores of our own" in extract_prose(pair_book.site, "published-study")


def test_simulated_models_are_never_called_measured(simulated_book):
    for chapter in [*STUDY_CHAPTERS, "published-study"]:
        page = parse_page(simulated_book.site / "book" / f"{chapter}.html")
        assert "measured" not in [badge.get_text() for badge in page.select(".wm-kind")], chapter
        text = extract_prose(simulated_book.site, chapter)
        assert "simulated" in text
        assert not re.search("we scored|We ran them", text), chapter


def test_scores_of_the_eight_stand_beside_the_quoted_ones(simulated_book, tmp_path):
    site, scores = simulated_book
    for name in ("front-leaderboard", "quoted-and-measured"):
        table = pd.read_csv(site / "_figures" / f"{name}.csv", index_col="model")
        actual = list(table.loc["simulated-1", ["measured", "quoted"]])
        assert actual == pytest.approx([scores["simulated-1"].mean(), 0.718])
    curve = pd.read_csv(site / "_figures" / "front-redraws.csv", index_col="size")
    assert curve["quoted_first"][2000] == 0.96
    pair = pd.read_csv(site / "_figures" / "quoted-and-measured-pairs.csv").iloc[1]
    differences = scores["simulated-4"] - scores["simulated-5"]
    expected_pvalue = binomtest((differences > 0).sum(), (differences != 0).sum()).pvalue
    assert float(pair["Quoted p"]) == 0.49
    assert float(pair["Our p"]) == pytest.approx(expected_pvalue, abs=0.005)  # two decimals
    badges = parse_page(site / "book/index.html").select("#figure-front-leaderboard .wm-kind")
    assert [badge.get_text() for badge in badges] == ["quoted", "simulated"]
    assert "is written to score" not in extract_prose(site, "published-study")
    for chapter in ["index", "setup", "leaderboard", "published-study"]:
        assert "No scores yet for simulated-9." in extract_prose(site, chapter)
    for path in site.glob("_downloads/figures/quoted-and-measured*.zip"):
        run_download(path, tmp_path)


def test_study_setting_changes_no_figure_of_another_chapter(site, simulated_book):
    names = tuple(
        figure["id"].removeprefix("figure-") + suffix
        for path in site.glob("book/*.html")
        if path.stem not in [*STUDY_CHAPTERS, "published-study"]
        for figure in parse_page(path).select("figure")
        for suffix in (".csv", "-wide.svg")
    )
    expected = {name: file for name, file in read_figure_files(site).items() if name in names}
    assert len(expected) > 40
    assert expected.items() <= read_figure_files(simulated_book.site).items()
