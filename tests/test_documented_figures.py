"""The figures in the prose of the README and the manual, against the data that they come from.

A figure is a percentage, or a number of points with decimals. `@source` names a passage by a
phrase in it, and its function returns that passage's figures in order, as fractions. Every
passage that has a figure with decimals needs a source. Command output is in tests/cli/test_manual.
"""

import math
import re
from functools import cache

import pandas as pd
import pytest

from analysis import Results, compare, upset
from analysis.paths import DATA, ROOT
from tests.documentation import PAGES, list_passages

FIGURE = re.compile(r"\d+(?:\.\d+)?(?=%)|\d+\.\d+(?= points)")
SOURCES = {}
NOT_STORED = None  # in place of a figure whose data is not in the repository

# Passages whose figures a script measures, on data that the repository does not hold.
BENCHMARK_SCRIPTS = {
    ("cost.md", "Pairs under 93%"): "cost_coverage.py",
    ("cost.md", "`cheapest` is wrong"): "cost_coverage.py",
    ("cost.md", "A model was named"): "cost_coverage.py",
    ("drift.md", "72 ordered pairs"): "cost_coverage.py",
    ("drift.md", "p against the original"): "quantization_drift.py",
    ("labels.md", "| Mean coverage |"): "labels.py",
}
DESIGNS = (
    "right or wrong",
    "fractional",
    "ratings",
    "mixed scoring",
    "repeats",
    "seeds",
    "templates",
    "unequal clusters",
    "fixed subjects",
    "small subject",
    "suite",
    "random subjects",
    "real questions",
    "real subjects",
)
COVERAGES = ["score_coverage", "gap_coverage"]


def source(page, phrase):
    def register(function):
        SOURCES[page, phrase] = function
        return function

    return register


@cache
def read_table(name):
    return pd.read_csv(DATA / "calibration" / f"{name}.csv")


def select_default_rows(name, measures):
    table = read_table(name)
    return table[table.default & table.measure.isin(measures)]


def select_real_values(measure, method="default"):
    table = read_table("real")
    rows = table[(table.measure == measure) & (table.method == method)]
    return rows.set_index("size").value


def get_race(case):
    return read_table("races").set_index("case").loc[case]


def list_extremes(values):
    """Return the figures of "A to B", or of "A" if the values are all equal."""
    return sorted({values.min(), values.max()})


def round_up(upper_bound):
    """Return a bound that is stated with "at most" or "within", to a tenth of a point."""
    return math.ceil(1000 * upper_bound) / 1000


@source("README.md", "A leaderboard prints")
def list_quoted_top_scores():
    return pd.read_csv(DATA / "quoted" / "scores.csv").score.nlargest(2)


@source("README.md", "upset explorer")
def list_upset_figures():
    return [0.70, 0.73, upset(questions=100, weak=0.70, strong=0.73).upset]


@source("README.md", "calibration study](")
def list_lowest_coverages():
    lowest_mean = select_default_rows("summary", COVERAGES).value.min()
    worst_cell = select_default_rows("by_accuracy", COVERAGES).nsmallest(1, "value").iloc[0]
    assert (worst_cell.design, worst_cell.n) == ("suite", 15)
    return [0.95, lowest_mean, worst_cell.value, worst_cell.accuracy]


@source("README.md", "On 30 benchmarks")
def list_suite_gate_figures():
    table = read_table("gate")
    return [*list_extremes(table.gate_power), table.gate_false_alarms.max()]


@source("README.md", "Replayed on")
def list_race_proportion():
    return [get_race("Real answers, reordered, margin").answers]


@source("ci.md", "one collapsed run")
def list_false_alarms_with_two_runs():
    return [select_real_values("gate_false_alarms").loc[2].max()]


@source("command-line.md", "Two totals do not say")
def list_impossible_score():
    return list_quoted_top_scores()[:1]


@source("command-line.md", "round a half away from zero")
def list_rounding_examples():
    return [873 / 2000, 0, 1]


@source("statistics.md", "| Runs of each |")
def list_gate_rates_on_real_seeds():
    for run_count in 2, 3, 5:
        for measure in "gate_false_alarms", "gate_power":
            for method in "default", "Welch alone":
                yield from list_extremes(select_real_values(measure, method).loc[run_count])


@source("statistics.md", "Retries read as runs.")
def list_retry_advice_rate():
    return [0.05, select_real_values("retry_advice").max()]


@source("statistics.md", "The smallest margin.")
def list_minimum_margin():
    results = Results([[1, 0] * 15] * 2)
    comparison = compare(results, *results.models)
    return [comparison.gate(margin=0.01, require_no_worse=True).minimum_margin]


@source("statistics.md", "The target is")
def list_calibration_targets():
    measures = [*COVERAGES, "false_differences", "any_false_difference"]
    largest_error = select_default_rows("summary", measures).mc_error.max()
    return [0.95, 0.05, round_up(largest_error), 0.94]


@source("statistics.md", "| Design |")
def list_figures_by_design():
    means = read_table("summary").query("default").groupby(["design", "measure"]).value
    worst_cells = select_default_rows("by_accuracy", COVERAGES).groupby("design").value.min()
    prices = read_table("price").query("n in (100, 2000)").sort_values("n")
    assert set(DESIGNS) == set(worst_cells.index)
    for design in DESIGNS:
        yield from means.min()[design][COVERAGES]
        yield worst_cells[design]
        yield from means.max()[design][["false_differences", "any_false_difference"]]
        yield from prices[prices.design == design].more_questions


@source("statistics.md", "In the worst single cell")
def list_worst_cells():
    false_differences = select_default_rows("by_accuracy", ["any_false_difference"]).value
    rank_coverages = select_default_rows("by_accuracy", ["rank_coverage"]).value
    low_cells = select_default_rows("by_accuracy", COVERAGES).query("value < 0.9")
    return [false_differences.max(), rank_coverages.min(), 0.9, *set(low_cells.accuracy), 0.03]


@source("statistics.md", "split two, three or five")
def list_figures_on_real_seeds_and_ratings():
    power_loss = select_real_values("power", "t") - select_real_values("power")
    yield from list_extremes(select_real_values("false_differences"))
    yield select_real_values("gap_coverage").min()
    yield round_up(power_loss.max())


@source("audit.md", "data/calibration/audit.csv")
def list_audit_figures():
    table = read_table("audit")
    worst = table.nlargest(1, "any_false_flag").iloc[0]
    rate = worst.any_false_flag
    power = table.query("design == 'spread models'").set_index("models").power
    return [rate, (rate * (1 - rate) / worst.trials) ** 0.5, *power[[100, 25, 10]]]


@source("diagnose.md", "flexible-extract")
def list_lead_with_another_filter():
    return [NOT_STORED]  # checked against the logs in tests/cli/test_manual.py


@source("race.md", "At a true gap")
def list_anytime_power():
    power = read_table("peeking").set_index("size").gap_anytime
    return [0.2, *power[[5000, 10_000]], 0.8]


@source("race.md", "replays of real results")
def list_wrong_picks_in_replays():
    races = read_table("races")
    replays = races[races.case.str.match("Real answers|Their top two")]
    assert replays.query("margin > 0").wrong.max() == 0
    return [replays.wrong.max()]


@source("race.md", "| Replay |")
def list_replay_proportions():
    for replay in "Real answers, reordered", "Their top two":
        for options in "", ", margin", ", finite population", ", margin and finite population":
            yield get_race(replay + options).answers
    yield from [NOT_STORED] * 4  # SWE-bench, from race_replays.py


@source("race.md", "| Decided |")
def list_race_errors():
    for case in (
        "2 tied models, margin",
        "Just over the margin apart, margin",
        "Just over the margin apart, margin and finite population",
        "4 models just over the margin behind, margin",
        "1 question apart, finite population",
        "Gate, tied candidate",
        "Gate, loss of exactly the margin",
        "Gate, loss just over the margin",
        "Gate, loss of 3 times the margin",
    ):
        yield from get_race(case)[["decided", "wrong", "answers"]]


@source("race.md", "tied models survived")
def list_survival_rates():
    return [get_race(f"{model_count} tied models").survives for model_count in (2, 10)]


def find_passage(page, phrase):
    passages = [passage for passage in list_passages(page) if phrase in passage]
    assert len(passages) == 1, f"{len(passages)} passages of {page} contain {phrase!r}"
    return passages[0]


def list_figures(passage):
    """Return the figures of a passage as they are printed, ignoring inline code."""
    return FIGURE.findall(re.sub(r"`[^`]*`", "", passage))


def list_mismatches(figures, values):
    """Return each figure that is not its value, rounded to the figure's own decimal places."""
    mismatches = []
    for figure, value in zip(figures, values, strict=True):
        tolerance = 0.5 * 10 ** -len(figure.partition(".")[2]) + 1e-9
        if value is not NOT_STORED and not abs(float(figure) - 100 * value) <= tolerance:
            mismatches.append(f"{figure} should be {100 * value:.3f}")
    return mismatches


@pytest.mark.parametrize(("page", "phrase"), SOURCES)
def test_figures_equal_their_source(page, phrase):
    figures = list_figures(find_passage(page, phrase))
    assert list_mismatches(figures, SOURCES[page, phrase]()) == []


@pytest.mark.parametrize("page", PAGES)
def test_every_figure_with_decimals_has_a_source(page):
    keys = [key for key in [*SOURCES, *BENCHMARK_SCRIPTS] if key[0] == page]
    passages = set(list_passages(page)) - {find_passage(*key) for key in keys}
    assert [passage for passage in passages if "." in "".join(list_figures(passage))] == []


def test_each_benchmark_script_exists_and_is_named_on_its_page():
    for (page, _), script in BENCHMARK_SCRIPTS.items():
        path = f"tests/benchmarks/{script}"
        assert (ROOT / path).is_file()
        assert path in PAGES[page].read_text(encoding="utf-8")


def test_a_figure_that_is_wrong_in_its_last_digit_is_a_mismatch():
    figures = list_figures("It covers 93.9%, 94.0% or 94%, within 2.1 points of `5%`.")
    mismatches = list_mismatches(figures, [0.94007, 0.94007, 0.94007, 0.02125])
    assert mismatches == ["93.9 should be 94.007"]
