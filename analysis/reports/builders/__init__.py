"""The report for each result: one module for each verb."""

from dataclasses import replace
from functools import singledispatch

from analysis.reports.builders import (
    audit,
    comparison,
    cost,
    drift,
    gate,
    labels,
    leaderboard,
    planning,
    redraws,
    sequential,
    shared,
    suites,
    totals,
)
from analysis.reports.document import Report
from analysis.tables.base import AnalysisResult
from analysis.tables.comparison import Comparison
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.suites import SuiteComparison, SuiteLeaderboard


def build_report(result: AnalysisResult) -> Report:
    """Return the report for any verb's result, with what every report states of its source."""
    report = replace(_build_layout(result), adjustments=result.adjustments)
    if isinstance(result, Leaderboard | SuiteLeaderboard):
        report = cost.add_ranking_costs(report, result)
    elif isinstance(result, Comparison | SuiteComparison):
        report = drift.add_drift(cost.add_comparison_costs(report, result), result)
    source = getattr(result, "source", None)
    if source is None:
        return report
    return replace(
        report,
        tables=[*report.tables, *labels.build_label_tables(result)],
        source=shared.format_source(source),
        diagnostics=[note for note in source.notes if note not in report.adjustments],
        display_names=source.get_display_names(source.all_models),
        files=source.files,
    )


@singledispatch
def _build_layout(result: object) -> Report:
    raise TypeError(f"There is no report for {type(result).__name__}.")


_build_layout.register(audit.build_audit_report)
_build_layout.register(comparison.build_comparison_report)
_build_layout.register(gate.build_gate_report)
_build_layout.register(labels.build_label_plan_report)
_build_layout.register(leaderboard.build_leaderboard_report)
_build_layout.register(planning.build_plan_report)
_build_layout.register(planning.build_upset_report)
_build_layout.register(redraws.build_redraw_report)
_build_layout.register(sequential.build_anytime_report)
_build_layout.register(sequential.build_race_report)
_build_layout.register(suites.build_suite_comparison_report)
_build_layout.register(suites.build_suite_leaderboard_report)
_build_layout.register(totals.build_card_report)
_build_layout.register(totals.build_gap_report)
