"""A report's tables for LaTeX, with the booktabs package."""

import re

from analysis.errors import InputError
from analysis.reports.document import Column, Report, ReportTable
from analysis.reports.renderers.text import escape_unprintable

PREAMBLE_NOTE = r"% Needs \usepackage{booktabs}. With graphicx too, a wide table is scaled to fit."
MARKER = r"\rlap{$^{*}$}"
LABEL = re.compile(r"[\w:./+-]+", re.ASCII)
ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`'"},  # or they join what comes before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
    "…": r"\dots{}",
}


def render_latex(
    report: Report,
    caption: str | None = None,
    label: str | None = None,
    *,
    include_methods: bool = False,
) -> str:
    """Return a `table` environment for each table. `to_latex` documents the arguments."""
    if label is not None and not LABEL.fullmatch(label):
        raise InputError(f"A LaTeX label takes letters, digits and any of :._/+-, not {label!r}.")
    notes = [f"% Note: {escape_unprintable(message)}" for message in report.diagnostics]
    blocks = ["\n".join([PREAMBLE_NOTE, *notes])]
    for index, table in enumerate(report.tables):
        title = table.caption or report.title
        sentences = [title if index or caption is None else caption, table.format_legend()]
        if index == 0:
            sentences += report.adjustments
        table_label = f"{label}-{index + 1}" if label and index else label
        blocks.append(_render_table(table, _join_sentences(sentences), table_label))
    if include_methods:
        blocks += map(escape_latex, report.list_method_notes())
    return "\n\n".join(blocks)


def _join_sentences(sentences: list[str]) -> str:
    stripped = filter(None, map(str.strip, sentences))
    return " ".join(text if text[-1] in ".?!" else f"{text}." for text in stripped)


def escape_latex(text: str) -> str:
    """Return LaTeX that typesets as `text`."""
    escaped = escape_unprintable(text).translate(str.maketrans(ESCAPES))
    return re.sub("-(?=-)", "-{}", escaped)


def _render_table(table: ReportTable, caption: str, label: str | None) -> str:
    table = table.insert_tier_column()
    columns = map(_render_column, table.columns)
    header, *body = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    alignments = "".join("l" if column.is_text else "r" for column in table.columns)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape_latex(caption)}}}",
        *([rf"\label{{{label}}}"] if label else []),
        r"\providecommand{\resizebox}[3]{#3}",  # so that graphicx is not required
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _render_column(column: Column) -> list[str]:
    cells = []
    for text, marker, is_bold in column.list_styled_cells():
        cell = escape_latex(text)
        if not column.is_text:
            cell = re.sub(r"(?<!\d)-", "$-$", cell)  # minus signs, not ranges
        if marker:
            cell += MARKER
        cells.append(rf"\textbf{{{cell}}}" if is_bold else cell)
    return [escape_latex(column.heading), *cells]
