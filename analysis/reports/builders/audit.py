"""The report of an audit."""

import re

from analysis.reports.builders import shared
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.summary.methods import build_methods_paragraph
from analysis.stats.audit import Flag
from analysis.stats.decisions import compute_alpha
from analysis.tables import wording
from analysis.tables.audit import Audit, SuspectQuestion

MAX_FLAG_ROW_COUNT = 10  # for each flag
MAX_GROUP_ROW_COUNT = 5
# Reports get published and logs can be private, so they show only option labels and short numbers.
PUBLIC_ANSWER = re.compile(r"\(?[a-z]\)?|yes|no|true|false|-?[\d.,/]{1,6}", re.I)
FLAG_LABELS: dict[str, str] = {
    Flag.SAME_WRONG_ANSWER: "same wrong answer",
    Flag.INVERTED: "weak beat strong",
    Flag.ALL_WRONG: "all wrong",
}


def build_audit_report(audit: Audit) -> Report:
    tables = [_build_flag_table(audit)]
    if audit.questions:
        tables.append(_build_question_table(audit))
    if audit.groups:
        tables.append(_build_group_table(audit))
    size = wording.format_count(audit.question_count, "question")
    return Report(
        title=f"An audit of {size}, from {audit.model_count:,} models",
        tables=tables,
        summary=audit.full_summary,
        notes=["A flag is not proof: a sound question can be too hard for every model."],
        list_method_notes=lambda: _list_method_notes(audit),
    )


def _build_flag_table(audit: Audit) -> ReportTable:
    counts = {flag: f"{count:,}" for flag, count in audit.flag_counts.items()}
    if not audit.has_answers:
        counts[Flag.SAME_WRONG_ANSWER] = "no answers"
    labels = Column("Flag", [FLAG_LABELS[flag] for flag in counts], is_text=True)
    return ReportTable([labels, Column("Questions", list(counts.values()))])


def _build_question_table(audit: Audit) -> ReportTable:
    suspects = []
    for flag in Flag:
        flagged = [suspect for suspect in audit.questions if suspect.flag == flag]
        suspects += flagged[:MAX_FLAG_ROW_COUNT]
    columns = [
        Column("Question", [_name_question(audit, suspect) for suspect in suspects], is_text=True),
        Column("Flag", [FLAG_LABELS[suspect.flag] for suspect in suspects], is_text=True),
        Column("Correct", [f"{s.correct_count:,} of {s.model_count:,}" for s in suspects]),
    ]
    for heading, texts in (
        ("Answer", [suspect.consensus_answer for suspect in suspects]),
        ("Key", [suspect.key for suspect in suspects]),
    ):
        if any(texts):
            columns.append(Column(heading, list(map(_format_answer, texts)), is_text=True))
    legend = ""
    if omitted_count := len(audit.questions) - len(suspects):
        legend = (
            f"Up to {MAX_FLAG_ROW_COUNT} are listed for each flag, and {omitted_count:,} are left "
            "out."
        )
    return ReportTable(columns, caption="The most suspect questions", legend=legend)


def _build_group_table(audit: Audit) -> ReportTable:
    names, flag_counts, sizes = zip(*audit.groups[:MAX_GROUP_ROW_COUNT], strict=True)
    proportions = (count / size for count, size in zip(flag_counts, sizes, strict=True))
    columns = [
        Column("Group", names, is_text=True),
        shared.build_count_column("Questions", sizes),
        Column("Suspect", list(map(wording.format_proportion, proportions))),
    ]
    legend = ""
    if omitted_count := len(audit.groups) - len(names):
        legend = f"It leaves out {wording.format_count(omitted_count, 'other group')} with flags."
    return ReportTable(columns, caption="Where flags are most frequent", legend=legend)


def _name_question(audit: Audit, suspect: SuspectQuestion) -> str:
    return suspect.question if audit.suite.is_single else f"{suspect.task}/{suspect.question}"


def _format_answer(text: str | None) -> str:
    if not text:
        return ""
    return text if PUBLIC_ANSWER.fullmatch(text) else "in --csv"


def _list_method_notes(audit: Audit) -> list[str]:
    rate = wording.format_percent(compute_alpha(audit.level))
    return build_methods_paragraph(
        "We flagged each question that every model missed, and each on which the models that were "
        "right ranked lower than chance allows, by a one-sided rank-sum test at a false discovery "
        f"rate of {rate} (Benjamini and Hochberg 1995). Flags depend on the scores, so the ranking "
        "without those questions is a sensitivity analysis, not a corrected result."
    )
