"""The table and the method note that drift adds to a report."""

from dataclasses import replace

from analysis.reports.builders import shared
from analysis.reports.builders.cost import build_estimate_columns, build_part_column, list_parts
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.summary.drift import format_rate_range
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.comparison import Comparison
from analysis.tables.suites import SuiteComparison

LEGEND = (
    "Changed: the most probable option differs. KL: the mean divergence from the baseline's "
    "probabilities over the options, in nats. Drift is a distance, not a measure of quality."
)
METHOD = (
    "The rate of changed answers has the interval of a score, and the mean KL divergence has a "
    "gamma interval (Fay and Feuer 1997)."
)


def add_drift(report: Report, result: Comparison | SuiteComparison) -> Report:
    """Return `report` with the table of drift, if it was requested."""
    drifts = [pair.drift for pair in list_parts(result).values() if pair.drift]
    if not drifts:
        return report
    rates = [drift.changed_rate for drift in drifts]
    columns = [
        build_part_column(result),
        shared.build_count_column("Changed", (drift.changed_count for drift in drifts)),
        Column("Rate", [wording.format_proportion(rate.value) for rate in rates]),
        Column(shared.format_interval_heading(result.level), list(map(format_rate_range, rates))),
        *build_estimate_columns("KL", [drift.kl_divergence for drift in drifts], result.level),
    ]
    caption = "Drift of {} from {}.".format(*result.display_names)
    return replace(
        report,
        tables=[*report.tables, ReportTable(columns, caption=caption, legend=LEGEND)],
        list_method_notes=lambda: [*report.list_method_notes(), *build_methods_paragraph(METHOD)],
    )
