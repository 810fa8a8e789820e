"""The tables, the chart and the method notes that costs add to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.reports.builders import shared
from analysis.reports.document import Chart, Column, Report, ReportTable
from analysis.reports.summary.cost import format_range
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.cost import CostRanking
from analysis.tables.cost_layout import CostLayout
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.side_values import IntervalEstimate
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard
from analysis.tables.wording import Bounds

MEAN_METHOD = "Mean costs have gamma intervals (Fay and Feuer 1997)."
RATIO_METHOD = (
    "A ratio of means has a t interval for its logarithm, from the delta method on paired "
    "questions, widened for skew and for one more question like the most extreme."
)
MARGIN_METHOD = (
    "A model is within the margin if it is non-inferior to every other model, with one-sided "
    "tests under Bonferroni's adjustment for the number of models."
)
ABSENT = "none"


@dataclass(frozen=True)
class CostChart:
    """Score against cost. The points are numbered, and `names` holds the name of each."""

    template: ClassVar[str] = "cost_chart.html"
    title: str
    layout: CostLayout
    names: Sequence[str]
    cost_label: str
    score_labels: Sequence[str]  # of the ticks
    caption: str


def add_ranking_costs(report: Report, result: Leaderboard | SuiteLeaderboard) -> Report:
    """Return `report` with the costs of the average, or else of each benchmark."""
    leaderboards: Mapping[str, Leaderboard] = {"": result.overall} if result.overall else {}
    if isinstance(result, SuiteLeaderboard):
        leaderboards = leaderboards or result.tasks
    rankings = {task: ranking for task, board in leaderboards.items() if (ranking := board.cost)}
    if not rankings:
        return report
    methods = [MEAN_METHOD, RATIO_METHOD]
    if any(ranking.margin is not None for ranking in rankings.values()):
        methods.append(MARGIN_METHOD)

    def list_charts() -> list[Chart]:
        drawable = (task for task, ranking in rankings.items() if ranking.has_any_cost)
        return [
            *(_build_chart(leaderboards[t], rankings[t], t) for t in drawable),
            *report.list_charts(),
        ]

    return replace(
        report,
        tables=[*report.tables, *(_build_ranking_table(r, task) for task, r in rankings.items())],
        list_method_notes=lambda: [*report.list_method_notes(), *build_methods_paragraph(*methods)],
        list_charts=list_charts,
    )


def _build_ranking_table(ranking: CostRanking, task: str) -> ReportTable:
    context = ranking.context
    model_costs = [ranking.model_costs[index] for index in context.order]
    columns = [
        Column("Model", [context.results.models[index] for index in context.order], is_text=True),
        *build_estimate_columns("Cost", [cost.cost for cost in model_costs], ranking.level),
    ]
    frontier = ["yes" if index in ranking.frontier_indices else "" for index in context.order]
    columns.append(Column("Pareto", frontier))
    legend = "Pareto: no other model has both a better score and a lower cost in these results."
    solved_costs = [cost.cost_per_solved for cost in model_costs]
    if any(solved_costs):
        solved_columns = build_estimate_columns("Per solved", solved_costs, ranking.level)
        columns += [replace(column, is_secondary=True) for column in solved_columns]
        legend += " Per solved: the cost of all questions over the number solved."
    location = f" on {task}" if task else ""
    return ReportTable(
        columns, caption=f"Cost per question{location} ({ranking.name}).", legend=legend
    )


def build_estimate_columns(
    heading: str, estimates: Sequence[IntervalEstimate | None], level: float
) -> list[Column]:
    """Return the column of `estimates`, and that of their intervals."""
    values = [wording.format_significant(e.value) if e else ABSENT for e in estimates]
    ranges = [format_range(estimate) if estimate else "" for estimate in estimates]
    return [Column(heading, values), Column(shared.format_interval_heading(level), ranges)]


def _build_chart(leaderboard: Leaderboard, ranking: CostRanking, task: str) -> CostChart:
    layout = CostLayout.from_columns(leaderboard.columns)
    display_names = leaderboard.source.get_display_names(leaderboard.columns["model"])
    sentences = [
        f"The bars are {wording.format_percent(ranking.level)} confidence intervals. The dashed "
        "line joins the Pareto frontier, whose models are blue.",
        shared.DIRECTION_LEGEND if leaderboard.lower_is_better else "",
        layout.describe_omissions(),
    ]
    return CostChart(
        title=f"Score against cost on {task}" if task else "Score against cost",
        layout=layout,
        names=[display_names[point.model] for point in layout.points],
        cost_label=layout.describe_cost_axis(ranking.name),
        score_labels=[_format_tick(tick, leaderboard.bounds) for tick in layout.score_axis.ticks],
        caption=" ".join(filter(None, sentences)),
    )


def _format_tick(score: float, bounds: Bounds) -> str:
    return wording.format_percent(score) if bounds == wording.UNIT_BOUNDS else f"{score:g}"


def list_parts(result: Comparison | SuiteComparison) -> dict[str, Comparison]:
    """Return the rows of a table: each benchmark and their average, or all the questions."""
    if isinstance(result, Comparison):
        return {"All": result}
    return result.tasks | ({"Average": result.overall} if result.overall else {})


def build_part_column(result: Comparison | SuiteComparison) -> Column:
    heading = "Questions" if isinstance(result, Comparison) else "Benchmark"
    return Column(heading, list(list_parts(result)), is_text=True)


def add_comparison_costs(report: Report, result: Comparison | SuiteComparison) -> Report:
    """Return `report` with the table of cost ratios, if the results have costs."""
    costs = [pair.cost for pair in list_parts(result).values() if pair.cost]
    if not costs:
        return report
    columns = [
        build_part_column(result),
        Column("A", [wording.format_significant(cost.costs[0]) for cost in costs]),
        Column("B", [wording.format_significant(cost.costs[1]) for cost in costs]),
        *build_estimate_columns("Ratio", [cost.ratio for cost in costs], result.level),
    ]
    candidate, baseline = result.display_names
    caption = f"Cost per question ({costs[0].name}) of {candidate} (A) and {baseline} (B)."
    return replace(
        report,
        tables=[*report.tables, ReportTable(columns, caption=caption)],
        list_method_notes=lambda: [
            *report.list_method_notes(),
            *build_methods_paragraph(RATIO_METHOD),
        ],
    )
