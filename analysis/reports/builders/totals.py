"""The reports on published totals."""

import re
from collections.abc import Sequence
from dataclasses import replace

from analysis.reports.builders import shared
from analysis.reports.document import Column, Report, ReportTable
from analysis.tables import wording
from analysis.tables.totals import CardGaps, Gap

ASSUMPTION = "This takes each score as one right or wrong answer to each of the same questions."


def build_gap_report(gap: Gap) -> Report:
    unpaired_pvalue = wording.format_pvalue(gap.p_independent, gap.level)
    return Report(
        title="Two published scores",
        tables=[ReportTable(_build_columns([gap]))],
        summary=gap.full_summary,
        notes=[ASSUMPTION],
        list_method_notes=lambda: [f"On different questions, p would be {unpaired_pvalue}."],
    )


def build_card_report(card: CardGaps) -> Report:
    tasks = [task for task, _ in card.tasks + tuple(card.exclusions)]
    gaps = [gap for _, gap in card.tasks]
    for index, gap in enumerate(gaps):
        if gap.lower_is_better and not re.search("↓|lower is better", tasks[index], re.IGNORECASE):
            tasks[index] += " (lower is better)"
    *number_columns, outcome_column = _build_columns(gaps)
    reasons = [reason for _, reason in card.exclusions]
    columns = [
        Column("Benchmark", tasks, is_text=True),
        *(
            replace(column, cells=[*column.cells, *[""] * len(reasons)])
            for column in number_columns
        ),
        replace(outcome_column, cells=[*outcome_column.cells, *reasons]),
    ]
    return Report(
        title=f"{card.a} (A) against {card.b} (B), from published totals",
        tables=[ReportTable(columns)],
        summary=card.full_summary,
        notes=[f"{ASSUMPTION} Each benchmark is taken alone."],
    )


def _build_columns(gaps: Sequence[Gap]) -> list[Column]:
    def format_outcome(gap: Gap) -> str:
        if gap.shown is None:
            return f"if at most {gap.most_disagreements or 0:,} differ"
        return "yes" if gap.shown else "no"

    def format_pvalue_range(gap: Gap) -> str:
        pvalues = (wording.format_pvalue(pvalue, gap.level) for pvalue in (gap.p_low, gap.p_high))
        return " to ".join(dict.fromkeys(pvalues))

    return [
        shared.build_count_column("Questions", (gap.questions for gap in gaps)),
        Column("A", [wording.format_score(gap.score_a) for gap in gaps]),
        Column("B", [wording.format_score(gap.score_b) for gap in gaps]),
        Column("Gap", [wording.format_gap(gap.gap) for gap in gaps]),
        Column("Possible p", list(map(format_pvalue_range, gaps))),
        Column("Significant", list(map(format_outcome, gaps)), is_text=True),
    ]
