"""The reports that need no results: the probability of an upset, and the plan for a benchmark."""

from analysis.reports.builders import shared
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.tables import wording
from analysis.tables.planning import Plan, PlanOption
from analysis.tables.upsets import Upset

PLAN_TITLES = {
    "questions": "The questions that a gap needs",
    "gap": "The smallest gap that these questions detect",
    "power": "The power to detect this gap",
}


def build_upset_report(result: Upset) -> Report:
    rows = {"Independent": (result.independent_upset, result.independent_tie)}
    if result.correlation:
        rows = {f"Correlated {result.correlation:g}": (result.upset, result.tie)} | rows
    columns = [
        Column("Answers", list(rows), is_text=True),
        Column("Upset", [wording.format_probability(upset) for upset, _ in rows.values()]),
        Column("Tie alone", [wording.format_probability(tie) for _, tie in rows.values()]),
    ]
    weak, strong = wording.format_percent(result.weak), wording.format_percent(result.strong)
    size = wording.format_count(result.questions, "question")
    return Report(
        title=f"A true {weak} against a true {strong} on {size}",
        tables=[ReportTable(columns)],
        summary=result.full_summary,
        list_method_notes=lambda: build_methods_paragraph(
            "The probabilities are exact binomial sums."
        ),
    )


def build_plan_report(plan: Plan) -> Report:
    only_option = PlanOption(plan.samples, plan.questions, plan.margin or plan.gap, plan.power)
    options = plan.more_samples or [only_option]
    sizes = ["too many" if o.questions is None else f"{o.questions:,}" for o in options]
    gaps = ["none" if o.gap is None else wording.format_points(o.gap, plan.bounds) for o in options]
    powers = [wording.format_probability(o.power) if o.questions and o.gap else "" for o in options]
    repeat_heading = "Samples each" if plan.run_variance is None else "Runs each"
    columns = [
        Column("Questions", sizes),
        shared.build_count_column(repeat_heading, (option.samples for option in options)),
        Column("True gap" if plan.margin is None else "Margin", gaps),
        Column("Power", powers),
    ]
    is_equivalence = plan.margin is not None
    return Report(
        title="Showing that two models are equivalent"
        if is_equivalence
        else PLAN_TITLES[plan.solved_for],
        tables=[ReportTable(columns)],
        summary=plan.full_summary,
        notes=[plan.assumptions],
        list_method_notes=lambda: build_methods_paragraph(
            f"The plan uses the {plan.method} (Miller 2024 gives the textbook formula)."
        ),
    )
