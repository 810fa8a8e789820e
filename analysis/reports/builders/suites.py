"""The reports on a suite: one table, with each benchmark and their average."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.reports.builders import charts, shared
from analysis.reports.builders.clusters import (
    build_cluster_tables,
    describe_cluster_method,
    list_cluster_rows,
)
from analysis.reports.builders.failures import build_failure_tables
from analysis.reports.builders.leaderboard import (
    describe_ranking_method,
    format_rank_ranges,
    list_leader_notes,
)
from analysis.reports.document import Chart, Column, Report, ReportTable, Status
from analysis.reports.summary.methods import build_methods_paragraph, describe_columns
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.context import AnalysisContext
from analysis.tables.gate_result import AVERAGE_NAME, GateCheck
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard

AVERAGE_LABEL = "Average"
MAX_CHART_COUNT = 8  # of single benchmarks, where there is no average
GATE_LEGEND = (
    "Only a regression fails the gate; worse and better are other significant differences. No "
    "worse rules out a loss beyond the margin, and unclear does not. Outcomes are adjusted for "
    "the number of benchmarks; the intervals are not."
)
GATE_METHOD = (
    "The gate's own tests are one-sided, and adjusted for the number of blocking benchmarks as "
    "whichmodel's manual defines, so it can find a regression that Holm's two-sided test does not."
)


def build_suite_leaderboard_report(result: SuiteLeaderboard) -> Report:
    overall = result.overall
    averaged_models = overall.columns["model"] if overall else []
    other_models = sorted({*result.suite.models} - {*averaged_models})
    models = [*averaged_models, *other_models]
    columns = [Column("Model", models, is_text=True)]
    if overall:
        columns.append(Column("Rank", format_rank_ranges(overall) + [""] * len(other_models)))
        columns.append(_build_score_column(AVERAGE_LABEL, overall, models))
    has_several_metrics = (
        len({leaderboard.source.metric for leaderboard in result.tasks.values()}) > 1
    )
    for task, leaderboard in result.tasks.items():
        name = f"{task} ({leaderboard.source.metric})" if has_several_metrics else task
        heading = _mark_direction(name, leaderboard.lower_is_better)
        columns.append(
            replace(_build_score_column(heading, leaderboard, models), is_secondary=True)
        )
    level = next(iter(result.tasks.values())).level
    legend = f"± is the longer arm of the {wording.format_percent(level)} confidence interval."

    def list_method_notes() -> list[str]:
        methods = build_methods_paragraph(
            describe_columns(_collect_contexts(result), level),
            describe_ranking_method("In each column, all"),
        )
        return [*(list_leader_notes(overall) if overall else []), *methods]

    size = wording.format_count(len(result.tasks), "benchmark")
    return Report(
        title=f"{wording.format_count(len(models), 'model')} on {size}",
        tables=[ReportTable(columns, legend=legend), *build_failure_tables(result.suite)],
        summary=result.full_summary,
        list_method_notes=list_method_notes,
        list_charts=lambda: _list_score_charts(result),
        is_collapsed=True,
    )


def _list_score_charts(result: SuiteLeaderboard) -> list[Chart]:
    """Return the average's chart, or else those of the first benchmarks."""
    if result.overall:
        size = wording.format_count(len(result.overall.context.benchmarks), "benchmark")
        return [charts.build_score_chart(result.overall, f"Average over {size}")]
    tasks = list(result.tasks)[:MAX_CHART_COUNT]
    *others, last = (charts.build_score_chart(result.tasks[task], task) for task in tasks)
    if omitted_count := len(result.tasks) - len(tasks):
        omission = f"The other {wording.format_count(omitted_count, 'benchmark')}: see the table."
        last = replace(last, caption=f"{last.caption} {omission}")
    return [*others, last]


def _collect_contexts(result: SuiteLeaderboard | SuiteComparison) -> dict[str, AnalysisContext]:
    contexts = {task: task_result.context for task, task_result in result.tasks.items()}
    return contexts | ({AVERAGE_NAME: result.overall.context} if result.overall else {})


def _mark_direction(name: str, lower_is_better: bool) -> str:
    return f"{name} ↓" if lower_is_better else name


def _build_score_column(heading: str, leaderboard: Leaderboard, models: list[str]) -> Column:
    values, bounds = leaderboard.columns, leaderboard.bounds
    cells = {}
    for index, model in enumerate(values["model"]):
        score = values["score"][index]
        half_width = max(score - values["low"][index], values["high"][index] - score)
        error = wording.format_gap(half_width, bounds, signed=False)
        cells[model] = f"{wording.format_score(score, bounds)} ±{error}"
    contenders = set(leaderboard.could_be_best)
    best_mask = [model in contenders for model in models]
    return Column(heading, [cells.get(model, "none") for model in models], best_mask=best_mask)


def build_suite_comparison_report(result: SuiteComparison) -> Report:
    rows = _list_rows(result, checks=())
    count_columns = [
        Column("Benchmark", [row.name for row in rows], is_text=True),
        shared.build_count_column("Questions", (row.comparison.questions for row in rows)),
        shared.build_count_column("A won", (row.comparison.a_only for row in rows)),
        shared.build_count_column("B won", (row.comparison.b_only for row in rows)),
    ]
    candidate, baseline = result.display_names
    size = wording.format_count(len(result.tasks), "benchmark")
    return Report(
        title=f"{candidate} (A) against {baseline} (B) on {size}",
        tables=[
            _build_benchmark_table(result, rows, is_gated=False),
            *build_failure_tables(result.suite),
            *build_cluster_tables(result),
        ],
        summary=result.full_summary,
        detail_tables=[ReportTable(count_columns)],
        list_method_notes=lambda: build_methods_paragraph(
            describe_columns(_collect_contexts(result), result.level),
            "The benchmarks' p-values are adjusted for their number (Holm 1979); the intervals and "
            "the average's p-value are not.",
            describe_cluster_method(result),
        ),
        list_charts=lambda: [_build_gap_chart(result, rows)],
        is_collapsed=True,
    )


def add_gate_outcomes(
    report: Report, result: SuiteComparison, checks: Sequence[GateCheck]
) -> Report:
    """Return `report` with the gate's outcomes first, since its test is not the p-values'."""
    rows = _list_rows(result, checks)
    pvalue_table, *other_tables = report.tables
    return replace(
        report,
        tables=[_build_benchmark_table(result, rows, is_gated=True), *other_tables],
        detail_tables=[*report.detail_tables, pvalue_table],
        list_method_notes=lambda: [GATE_METHOD, *report.list_method_notes()],
        list_charts=lambda: [_build_gap_chart(result, rows), *report.list_charts()[1:]],
    )


def _build_gap_chart(result: SuiteComparison, rows: Sequence["_Row"]) -> Chart:
    gap_rows = [charts.GapRow(row.comparison.to_difference(row.name), row.status) for row in rows]
    overall = gap_rows.pop() if result.overall else None
    parts = [*gap_rows, *list_cluster_rows(result)]
    return charts.build_gap_chart(result.display_names, parts, overall, result.level)


class _Row(NamedTuple):
    """A benchmark or the average. `check` is the gate's, if there is one."""

    name: str
    comparison: Comparison
    pvalue: float
    is_significant: bool
    check: GateCheck | None

    @property
    def outcome(self) -> str:
        if self.check and self.check.outcome == "regression":
            return "regression" if self.check.blocking else "worse"
        if self.is_significant:
            return "worse" if self.comparison.advantage < 0 else "better"
        if self.check is None:
            return ""
        return "no worse" if self.check.outcome == "ruled_out" else "unclear"

    @property
    def status(self) -> Status:
        statuses = {"regression": Status.FAILED, "worse": Status.FAILED, "better": Status.PASSED}
        return statuses.get(self.outcome, Status.NEUTRAL)


def _list_rows(result: SuiteComparison, checks: Sequence[GateCheck]) -> list[_Row]:
    """Return the benchmarks, the worst significant loss first, and then the average."""
    task_checks = {check.task: check for check in checks if not check.is_average}
    rows = [
        _Row(task, comparison, row["p_holm"], row["different"], task_checks.get(task))
        for (task, comparison), row in zip(result.tasks.items(), result.rows, strict=True)
    ]
    rows.sort(
        key=lambda row: (
            row.status is not Status.FAILED,
            row.comparison.to_difference(row.name).relative_advantage,
        )
    )
    if overall := result.overall:
        # With a nonblocking benchmark, the gate's average is not this one.
        is_gates_average = all(check.blocking for check in checks)
        check = next((c for c in checks if c.is_average and is_gates_average), None)
        rows.append(_Row(AVERAGE_LABEL, overall, overall.p, overall.different, check))
    return rows


def _build_benchmark_table(
    result: SuiteComparison, rows: list[_Row], is_gated: bool
) -> ReportTable:
    comparisons = [row.comparison for row in rows]
    names = [_mark_direction(row.name, row.comparison.lower_is_better) for row in rows]
    bounds = [comparison.bounds for comparison in comparisons]
    intervals = [(comparison.low, comparison.gap, comparison.high) for comparison in comparisons]
    markers = [] if is_gated else [row.is_significant for row in rows]
    columns = [
        Column("Benchmark", names, is_text=True),
        Column("A", [wording.format_score(pair.score_a, pair.bounds) for pair in comparisons]),
        Column("B", [wording.format_score(pair.score_b, pair.bounds) for pair in comparisons]),
        *shared.build_gap_columns(intervals, bounds, result.level, markers),
    ]
    if is_gated:
        columns.append(Column("Outcome", [row.outcome for row in rows], is_text=True))
        legend = GATE_LEGEND
    else:
        pvalues = (row.pvalue for row in rows)
        columns.append(shared.build_pvalue_column("Holm p", pvalues, result.level))
        legend = shared.format_holm_legend("benchmarks")
    metrics = ["" if pair is result.overall else pair.source.metric for pair in comparisons]
    if len(set(metrics) - {""}) > 1:
        columns.append(Column("Metric", metrics, is_text=True, is_secondary=True))
    drawings = shared.build_gap_drawings(intervals, bounds[0]) if len(set(bounds)) == 1 else None
    return ReportTable(columns, drawings, legend=f"Gap is A minus B. {legend}")
