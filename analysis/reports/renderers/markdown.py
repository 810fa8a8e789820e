"""A report in GitHub's Markdown, for a pull request or a job summary."""

import re

from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.renderers.terminal import draw_intervals
from analysis.reports.renderers.text import escape_unprintable

INTERVAL_WIDTH = 21  # characters
MARKUP = re.compile(
    r"[\\`*\[\]<>|~$&]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is plain
    r"|^[-+#=]"
)
LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
# GitHub makes mentions, references, emoji and links even of escaped text; a word joiner stops it.
AUTOLINK_TRIGGER = re.compile(r"[@#:](?=[\w/+-])|\bwww(?=\.)", re.IGNORECASE)


def render_markdown(report: Report) -> str:
    """Return the report with its three lines first, since that is what a reviewer came for."""
    decision, *other_lines = map(escape_markdown, report.summary.lines)
    opening = [f"**{decision}**", *other_lines]
    tables = list(map(_render_table, report.tables))
    if report.adjustments:
        tables.append(escape_markdown(" ".join(report.adjustments)))
    diagnostics = [f"> Note: {escape_markdown(message)}" for message in report.diagnostics]
    facts = filter(None, [f"{report.title}.", report.source, *report.notes])
    fact_list = "\n".join(f"- {escape_markdown(fact)}" for fact in facts)
    if not report.is_collapsed:
        return "\n\n".join([*opening, *tables, *diagnostics, fact_list])
    summary = f"Details and {len(diagnostics)} notes" if len(diagnostics) > 1 else "Details"
    blocks = [
        *opening,
        f"{escape_markdown(report.title)}:",
        *tables,
        f"<details><summary>{summary}</summary>",
        *map(_render_table, report.detail_tables),
        *diagnostics,
        fact_list,
        "</details>",
    ]
    return "\n\n".join(blocks)


def escape_markdown(text: str) -> str:
    """Return Markdown that renders as `text`."""
    text = MARKUP.sub(r"\\\g<0>", escape_unprintable(text).strip())
    text = LIST_NUMBER.sub(r"\1\\\2", text)
    return AUTOLINK_TRIGGER.sub(r"\g<0>&NoBreak;", text)


def _render_table(table: ReportTable) -> str:
    table = table.insert_tier_column()
    headings = [column.heading for column in table.columns]
    body = zip(*map(_render_cells, table.columns), strict=True)
    rows = [list(map(escape_markdown, headings)), *map(list, body)]
    alignments = [":--" if column.is_text else "--:" for column in table.columns]
    if table.interval_column:
        drawings = draw_intervals(table.interval_column, INTERVAL_WIDTH, fill="·")
        for row, drawing in zip(rows, drawings, strict=True):
            row.append(f"`{drawing}`")
        alignments.append(":--")
    lines = "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], alignments, *rows[1:]])
    blocks = [escape_markdown(table.caption), lines, escape_markdown(table.format_legend())]
    return "\n\n".join(filter(None, blocks))


def _render_cells(column: Column) -> list[str]:
    return [
        f"**{escape_markdown(text)}**" if is_bold else escape_markdown(text + marker)
        for text, marker, is_bold in column.list_styled_cells()
    ]
