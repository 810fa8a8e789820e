"""The judge's uncorrected figures beside a corrected report, and the report on a label plan."""

from typing import Any

from analysis.reports.builders import shared
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.summary.labels import describe_uncorrected
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.label_planning import LabelPlan
from analysis.tables.labels import LabelSummary, collect_label_summaries


def build_label_tables(result: object) -> list[ReportTable]:
    """Return the table of the average or the one benchmark; with no average, of each benchmark."""
    summaries = collect_label_summaries(result)
    if "" in summaries:
        return [_build_label_table(summaries[""], "Model")]
    return [_build_label_table(labels, f"Model, on {task}") for task, labels in summaries.items()]


def build_label_plan_report(plan: LabelPlan) -> Report:
    label_counts = plan.labels, plan.labels_without_judge
    columns = [
        Column("Design", ["Judge and labels", "Labels alone"], is_text=True),
        Column("Questions to label", [f"{n:,}" if n else "too many" for n in label_counts]),
        Column("True gap", [wording.format_points(plan.gap, plan.bounds)] * 2),
        Column("Power", [wording.format_probability(plan.power)] * 2),
    ]
    method = (
        "The plan uses the normal approximation for prediction-powered inference (Angelopoulos et "
        f"al. 2023). A question's gap has variance {plan.variance:.3g}, of which the judge leaves "
        f"{plan.residual_variance:.3g} unexplained."
    )
    return Report(
        title="The labels that a gap needs",
        tables=[ReportTable(columns)],
        summary=plan.full_summary,
        list_method_notes=lambda: build_methods_paragraph(method),
    )


def _build_label_table(labels: LabelSummary, heading: str) -> ReportTable:
    context, bounds = labels.context, labels.context.results.bounds
    order = range(2) if "gap" in labels.uncorrected else context.order
    rows: list[dict[str, Any]] = [labels.uncorrected["models"][index] for index in order]
    corrected_scores = (context.evidence.means[index] for index in order)
    intervals = [shared.format_score_range(row["low"], row["high"], bounds) for row in rows]
    columns = [
        Column(heading, [row["model"] for row in rows], is_text=True),
        Column("Corrected", [wording.format_score(score, bounds) for score in corrected_scores]),
        Column("Judge alone", [wording.format_score(row["score"], bounds) for row in rows]),
        Column(shared.format_interval_heading(labels.level), intervals, is_secondary=True),
        shared.build_count_column("Labels", (row["label_count"] for row in rows)),
        Column("Agreement", [wording.format_proportion(row["agreement"], 0) for row in rows]),
    ]
    return ReportTable(columns, legend=describe_uncorrected(labels))
