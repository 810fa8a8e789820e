"""A user's book: for an average that excludes, weights, rescales and inverts; and with labels."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import Results, Suite, book, rank
from analysis.cli import app
from tests.publishing.pages import extract_prose, parse_page

# The first is the best, and lacks one benchmark. Only its directory tells it from the second.
DISPLAY_NAMES = {
    "north/llama": "north/llama",
    "south/llama": "south/llama",
    "runs/dpo/checkpoint-500": "dpo/checkpoint-500",
    "runs/sft/checkpoint-1000": "sft/checkpoint-1000",
}
CHAPTERS = ["report", "leaderboard", "paired", "where", "redraw", "planning"]


@pytest.fixture(scope="module")
def suite():
    rng = np.random.default_rng(0)
    models = list(DISPLAY_NAMES)
    accuracies = np.array([[0.95], [0.8], [0.5], [0.3]])
    losses = 10 * (rng.random((3, 200)) > accuracies[1:])
    benchmarks = {
        "quiz": Results(rng.random((4, 200)) < accuracies, models),
        "loss": Results(losses, models[1:], bounds=(0, 10), lower_is_better=True),
    }
    return Suite(benchmarks, {"quiz": 3}, rescale=True)


@pytest.fixture(scope="module")
def report(suite, tmp_path_factory):
    return book(suite, out=tmp_path_factory.mktemp("report")).parent


def test_report_opens_with_the_three_lines(report, suite):
    opening = parse_page(report / "book" / "report.html").select_one("article p")
    lines = opening.get_text().strip().split("\n")
    assert lines == rank(suite).summary
    assert "north/llama lacks results and could be better" in lines[0]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_chapter_states_how_the_average_was_made(report, chapter):
    text = extract_prose(report, chapter)
    assert "north/llama lacks loss, and is left out of the average" in text
    assert "weights in the average are quiz 3" in text
    assert "rescales" in text
    assert "Lower is better on loss" in text
    assert "better than every other model" not in text
    assert "runs/dpo" not in text


def test_figure_that_omits_a_model_names_it(report):
    checked_count = 0
    for chapter in CHAPTERS:
        for figure in parse_page(report / "book" / f"{chapter}.html").select("figure"):
            table = pd.read_csv(report / "_figures" / f"{figure['id'][len('figure-') :]}.csv")
            cells = set(table.astype(str).to_numpy().ravel())
            omitted = [name for model, name in DISPLAY_NAMES.items() if not {model, name} & cells]
            if 0 < len(omitted) < len(DISPLAY_NAMES):
                caption = figure.figcaption.get_text()
                assert all(name in caption.partition("Not shown")[2] for name in omitted)
                checked_count += 1
    assert checked_count >= 6


@pytest.mark.parametrize("name", ["front-leaderboard", "paired-and-unpaired", "reshuffle"])
def test_figure_labels_identify_one_model(report, name):
    drawing = (report / "_figures" / f"{name}-wide.svg").read_text()
    assert "south/llama<" in drawing
    assert "dpo/checkpoint-500<" in drawing


def test_report_offers_no_download_of_supplied_results(report):
    figure = parse_page(report / "book" / "leaderboard.html").select_one("#figure-leaderboard")
    assert figure.select_one(".wm-kind").get_text() == "supplied"
    archive_names = {path.stem for path in report.rglob("*.zip")}
    assert archive_names == {"explorer", "upset-sums", "questions-needed", "detectable-gap"}


def test_report_with_labels_and_costs_counts_only_labeled_questions(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"model": np.repeat(["big", "small"], 120), "question": [*range(120)] * 2})
    rows["score"] = (rng.random(240) < 0.6).astype(int)
    rows["human"] = rows["score"].where(rows["question"] < 40)
    rows["dollars"] = rng.uniform(1, 2, 240)
    rows["subject"] = rows["question"] % 3
    rows.to_csv(tmp_path / "scores.csv", index=False)
    site = tmp_path / "site"
    options = ["--labels", "human", "--cost", "dollars", "--out", str(site)]
    result = CliRunner().invoke(app, ["book", str(tmp_path / "scores.csv"), *options])
    assert result.exit_code == 0, result.output
    assert pd.read_csv(site / "_figures" / "disagreements.csv")["Labelled questions"].sum() == 40
    costs = pd.read_csv(site / "_figures" / "costs.csv", index_col="model")["cost"]
    assert dict(costs) == pytest.approx(dict(rows.groupby("model")["dollars"].mean()))
    assert not (site / "book" / "redraw.html").exists()
