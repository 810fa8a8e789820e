"""What a paper takes: the LaTeX table, the methods paragraph, the figure and the citation."""

import re
import tomllib

import matplotlib.pyplot as plt
import numpy as np
import pytest
import yaml

from analysis import InputError, Results, Suite, compare, gap, plan, rank, redraw, upset
from analysis.paths import ROOT
from analysis.reports.summary.methods import REFERENCES


def build_results(correct_counts, models="abc", **options):
    """Simulated: each model gets the first of 100 questions right."""
    return Results(np.arange(100) < np.array(correct_counts)[:, None], models, **options)


def build_suite(model_count=3, benchmark_count=2):
    rng = np.random.default_rng(0)
    models = [f"model-{index}" for index in range(model_count)]
    tasks = (f"task-{index:03}" for index in range(benchmark_count))
    return Suite({task: Results(rng.random((model_count, 40)) < 0.6, models) for task in tasks})


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_latex_takes_caption_label_and_digits():
    leaderboard = rank(build_results([90, 89, 10]))
    latex = leaderboard.to_latex(caption="Top 5% & more", label="tab:main", digits=2)
    assert r"\caption{Top 5\% \& more. Bold marks the best" in latex
    assert r"\label{tab:main}" in latex
    assert re.findall(r"\\textbf\{(.*?)\}", latex) == [r"90.00\%", r"89.00\%"]
    assert "*" not in latex
    assert "90.0%" in leaderboard.verdict


def test_latex_labels_are_distinct_and_a_star_means_significance():
    latex = compare(build_results([90, 89, 10]), "a", "c").to_latex(label="tab")
    assert re.findall(r"\\label\{(.*?)\}", latex) == ["tab", "tab-2"]
    assert r"+80.0\rlap{$^{*}$}" in latex
    assert "{*} marks a significant difference" in latex


@pytest.mark.parametrize("options", [{"label": "a}b"}, {"digits": -1}, {"digits": 1.5}])
def test_invalid_latex_options_raise(options):
    with pytest.raises(InputError, match=next(iter(options))):
        upset(100, 0.7, 0.73).to_latex(**options)


def test_methods_name_each_columns_own_method_with_its_reference():
    ratings = np.random.default_rng(0).random((3, 100))
    suite = Suite({"quiz": build_results([90, 70, 50]), "ratings": Results(ratings, "abc")})
    notes = rank(suite).to_report().list_method_notes()
    [paragraph] = [note for note in notes if note.startswith("Methods:")]
    quiz, fractional, average = re.split(r"For (?:quiz|ratings|the average), ", paragraph)[1:]
    assert "McNemar" in quiz
    assert "paired t" not in quiz
    assert all("paired t" in text and "McNemar" not in text for text in (fractional, average))
    citations = set(re.findall(r"\(([A-Z][\w -]+ \d{4})\)", paragraph))
    assert {"Holm 1979", "Wilson 1927", "Korn and Graubard 1998"} <= citations
    assert notes[-len(citations) :] == [REFERENCES[key] for key in REFERENCES if key in citations]


def test_every_result_draws_on_given_axes(tmp_path):
    results, suite = build_results([90, 70, 50], clusters=np.arange(100) // 50), build_suite()
    card = tmp_path / "card.csv"
    card.write_text("benchmark,a,b\nquiz,71.8%,70.0%\n")
    for result in (
        rank(results),
        rank(suite),
        compare(results, "a", "b"),
        compare(results, "a", "b").gate(),
        compare(results, "a", "b", anytime=True),
        compare(suite, "model-0", "model-1"),
        redraw(results, draws=10),
        upset(100, 0.7, 0.73),
        plan(gap=0.2),
        gap("71.8%", "70.0%", questions=2000),
        gap(card, questions=2000),
    ):
        figure, ax = plt.subplots()
        assert result.plot(ax=ax) is ax
        assert ax.has_data()
        figure.canvas.draw()


def test_plan_curve_reaches_the_power_at_the_planned_size():
    result = plan(gap=0.03, variance=1 / 9)
    assert result.power_curve.set_index("size")["power"][969] == pytest.approx(0.8, abs=1e-3)


def test_forest_draws_every_model_or_counts_the_others():
    ax = rank(build_suite(model_count=8)).plot()
    assert len(ax.figure.legends[0].get_texts()) == 8
    ax = rank(build_suite(model_count=12)).plot()
    drawn_count = len(ax.figure.legends[0].get_texts())
    assert f"{12 - drawn_count} are left out" in ax.texts[-1].get_text().replace("\n", " ")


def test_page_chart_of_many_benchmarks_has_the_worst_the_average_and_a_count():
    failing = build_results([30, 70], ["model-0", "model-1"])
    suite = Suite({**build_suite(model_count=2, benchmark_count=56), "zoology": failing})
    [chart] = compare(suite, "model-0", "model-1").to_report().list_charts()
    assert (chart.labels[0], chart.labels[-1]) == ("zoology", "Average")
    assert f"the other {57 - len(chart.labels[:-1])} " in chart.caption


def test_citation_has_the_packages_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (citation["title"], citation["version"]) == (project["name"], project["version"])
