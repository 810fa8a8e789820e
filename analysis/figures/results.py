"""The main figure of each verb's result, for `.plot()` and `--figure`.

A footnote states what the result excluded, weighted or inverted, and any rows that do not fit.
"""

from functools import singledispatch

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.data.results import Source
from analysis.figures.audit import plot_suspect_rates
from analysis.figures.cost import plot_costs
from analysis.figures.curves import plot_curves
from analysis.figures.forest import plot_forest
from analysis.figures.gaps import plot_gaps, plot_p_values
from analysis.figures.leaderboard import plot_leaderboard
from analysis.figures.model_labels import use_display_names
from analysis.figures.race import plot_race
from analysis.figures.redraws import plot_rank_distribution, plot_redraws
from analysis.figures.style import add_footnote, describe_omission
from analysis.figures.totals import plot_pvalue_ranges
from analysis.figures.upsets import plot_score_distributions
from analysis.tables import wording
from analysis.tables.audit import Audit
from analysis.tables.base import AnalysisResult
from analysis.tables.comparison import Comparison
from analysis.tables.gate_result import Gate
from analysis.tables.label_planning import LabelPlan
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.planning import Plan
from analysis.tables.redraws import Redraws
from analysis.tables.sequential import Anytime, Race
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard
from analysis.tables.totals import CardGaps, Gap
from analysis.tables.upsets import Upset

MAX_ROW_COUNT = 100
MAX_FOREST_BENCHMARK_COUNT = 30  # each has a row for every model


def plot_result(result: AnalysisResult, ax: Axes | None = None) -> Axes:
    source = getattr(result, "source", None) or Source()
    with use_display_names(source.get_display_names(source.all_models)):
        ax = draw_result(result, ax)
    add_footnote(ax, *result.adjustments)
    return ax


@singledispatch
def draw_result(result: object, ax: Axes | None) -> Axes:
    raise TypeError(f"There is no figure for {type(result).__name__}.")


@draw_result.register
def _draw_gate(gate: Gate, ax: Axes | None) -> Axes:
    return draw_result(gate.comparison, ax)


@draw_result.register
def _draw_leaderboard(leaderboard: Leaderboard, ax: Axes | None) -> Axes:
    table = leaderboard.table
    if leaderboard.cost:
        ax = plot_costs(table, cost_name=leaderboard.cost.name, bounds=leaderboard.bounds, ax=ax)
        add_footnote(ax, f"The bars are {wording.format_percent(leaderboard.level)} intervals.")
        return ax
    ax = plot_leaderboard(table[:MAX_ROW_COUNT], bounds=leaderboard.bounds, ax=ax)
    label = f"Score and {wording.format_percent(leaderboard.level)} interval"
    if "cluster_low" in table and not leaderboard.cluster:
        label += " (thin line: by cluster)"
    ax.set_xlabel(label)
    add_footnote(ax, describe_omission(MAX_ROW_COUNT, len(table), "top", "models"))
    return ax


def plot_pair_tests(leaderboard: Leaderboard) -> Axes:
    """Plot the adjusted p-value of each pair among the top models."""
    if not leaderboard.pair_count:
        return plot_result(leaderboard)
    all_models = leaderboard.columns["model"]
    models = all_models[:MAX_ROW_COUNT]
    ax = plot_p_values(leaderboard.pairs[leaderboard.pairs["b"].isin(models)], models)
    omission = describe_omission(MAX_ROW_COUNT, len(all_models), "top", "models")
    add_footnote(ax, omission, *leaderboard.adjustments)
    return ax


@draw_result.register
def _draw_suite_leaderboard(result: SuiteLeaderboard, ax: Axes | None) -> Axes:
    if result.overall and result.overall.cost:
        return draw_result(result.overall, ax)
    table, scales = result.by_task, _collect_scales(result)
    tasks = list(result.tasks)
    table = table[table["task"].isin(["", *tasks[:MAX_FOREST_BENCHMARK_COUNT]])]
    bounds = _rescale_if_mixed(table, scales, ["score", "low", "high"], is_difference=False)
    ax = plot_forest(table, bounds=bounds, ax=ax)
    omission = describe_omission(MAX_FOREST_BENCHMARK_COUNT, len(tasks), "first", "benchmarks")
    add_footnote(ax, omission, _describe_scales(scales))
    return ax


@draw_result.register
def _draw_comparison(comparison: Comparison, ax: Axes | None) -> Axes:
    clusters = comparison.locations.clusters
    rows = [
        {"label": d.name, "gap": d.gap, "low": d.low, "high": d.high}
        for d in clusters[:MAX_ROW_COUNT]
    ]
    names = ("gap", "low", "high", "unpaired_low", "unpaired_high")
    overall = {name: getattr(comparison, name) for name in names}
    rows.append(overall | {"label": "\nvs ".join(comparison.display_names)})
    ax = plot_gaps(pd.DataFrame(rows), bounds=comparison.bounds, ax=ax)
    if clusters:
        count = wording.format_count(comparison.locations.cluster_count, "cluster")
        add_footnote(ax, f"Of the {count}, only those with a significant gap are drawn.")
    add_footnote(ax, describe_omission(MAX_ROW_COUNT, len(clusters), "worst", "of those"))
    return ax


@draw_result.register
def _draw_suite_comparison(result: SuiteComparison, ax: Axes | None) -> Axes:
    scales = _collect_scales(result)
    differences = [comparison.to_difference(task) for task, comparison in result.tasks.items()]
    differences += result.locations.clusters
    differences.sort(key=lambda difference: difference.relative_advantage)
    drawn = differences[:MAX_ROW_COUNT]
    scales |= {difference.name: difference.results.bounds for difference in drawn}
    if result.overall:
        drawn.append(result.overall.to_difference(""))
    table = pd.DataFrame(
        [(d.name, d.gap, d.low, d.high) for d in drawn], columns=["task", "gap", "low", "high"]
    )
    bounds = _rescale_if_mixed(table, scales, ["gap", "low", "high"], is_difference=True)
    ax = plot_forest(table, bounds=bounds, ax=ax)
    add_footnote(
        ax,
        f"Each gap is {' minus '.join(result.display_names)}, the worst loss first.",
        describe_omission(MAX_ROW_COUNT, len(differences), "worst", "rows"),
        _describe_scales(scales),
    )
    return ax


def _collect_scales(result: SuiteLeaderboard | SuiteComparison) -> dict[str, wording.Bounds]:
    parts = {"": result.overall, **result.tasks}
    return {task: part.bounds for task, part in parts.items() if part}


def _rescale_if_mixed(
    table: pd.DataFrame, scales: dict[str, wording.Bounds], names: list[str], is_difference: bool
) -> wording.Bounds:
    """Return the bounds of one axis, after putting the columns `names` on 0 to 1 if need be."""
    if len(set(scales.values())) == 1:
        return next(iter(scales.values()))
    scale_min, scale_max = np.array([scales[task] for task in table["task"]]).T
    origin = 0 if is_difference else scale_min
    table[names] = table[names].sub(origin, axis=0).div(scale_max - scale_min, axis=0)
    return wording.UNIT_BOUNDS


def _describe_scales(scales: dict[str, wording.Bounds]) -> str:
    is_mixed = len(set(scales.values())) > 1
    return "Each benchmark is drawn as a percentage of its own scale." if is_mixed else ""


@draw_result.register
def _draw_redraws(redraws: Redraws, ax: Axes | None) -> Axes:
    lines = {"first": "#1 stays #1"}
    if len(redraws.models) > 2:
        top_count = min(redraws.top, len(redraws.models))
        lines[f"top{redraws.top}_order"] = f"Top {top_count} keep their order"
    return plot_redraws(redraws.curve, lines=lines, ax=ax)


def plot_redrawn_ranks(redraws: Redraws) -> Axes:
    """Plot how often each of the top models takes each rank, at the first size."""
    size, model_count = redraws.sizes[0], len(redraws.models)
    table = redraws.rank_table[redraws.rank_table["size"] == size]
    ax = plot_rank_distribution(table[: MAX_ROW_COUNT * model_count])
    ax.set_xlabel(f"Rank in a re-draw of {size:,} questions")
    omission = describe_omission(MAX_ROW_COUNT, model_count, "top", "models")
    add_footnote(ax, omission, *redraws.adjustments)
    return ax


@draw_result.register
def _draw_audit(audit: Audit, ax: Axes | None) -> Axes:
    overall = "All questions", len(audit.questions), audit.question_count
    return plot_suspect_rates(audit.groups or [overall], ax=ax)


@draw_result.register
def _draw_race(race: Race, ax: Axes | None) -> Axes:
    return plot_race(race.rounds, ax=ax)


@draw_result.register
def _draw_anytime(result: Anytime, ax: Axes | None) -> Axes:
    label = "\nvs ".join(result.source.get_display_names([result.a, result.b]).values())
    row = {"label": label, "gap": result.gap, "low": result.low, "high": result.high}
    return plot_gaps(pd.DataFrame([row]).astype({"low": float, "high": float}), ax=ax)


@draw_result.register
def _draw_gap(gap: Gap, ax: Axes | None) -> Axes:
    return plot_pvalue_ranges({f"{gap.a} vs {gap.b}": (gap.p_low, gap.p_high)}, gap.level, ax=ax)


@draw_result.register
def _draw_card(card: CardGaps, ax: Axes | None) -> Axes:
    ranges = {task: (gap.p_low, gap.p_high) for task, gap in card.tasks}
    return plot_pvalue_ranges(ranges, card.tasks[0][1].level, ax=ax)


@draw_result.register
def _draw_upset(upset: Upset, ax: Axes | None) -> Axes:
    return plot_score_distributions(
        upset.score_distributions, weak_accuracy=upset.weak, strong_accuracy=upset.strong, ax=ax
    )


@draw_result.register
def _draw_plan(plan: Plan | LabelPlan, ax: Axes | None) -> Axes:
    return plot_curves(
        plan.power_curve, {"power": "Power"}, y_label="Power", threshold=plan.power, ax=ax
    )
