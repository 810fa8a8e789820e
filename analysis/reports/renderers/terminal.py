"""A report in plain columns, with drawn error bars. No name is ever truncated."""

import sys
import textwrap
from dataclasses import replace

from rich.cells import cell_len
from typer import style

from analysis.reports.document import BEST_MARKER, Column, IntervalColumn, Report, ReportTable
from analysis.reports.renderers.text import escape_unprintable

GUTTER = "  "
MIN_INTERVAL_WIDTH, MAX_INTERVAL_WIDTH = 13, 41  # characters
MIN_FITTING_PROPORTION = 0.75  # of the names; below it, every name takes a line of its own


def render_terminal(report: Report, width: int = 80, *, wraps_summary: bool = True) -> str:
    """Return text with bold and dim codes, which `typer.echo` drops when the output is piped.

    Args:
        report: What to write.
        width: In columns.
        wraps_summary: If False, the summary is exactly the first three lines, as a script needs.
    """

    def wrap_paragraph(text: str, indent: str = "", line_width: int = width, **styles: bool) -> str:
        lines = textwrap.wrap(
            escape_unprintable(text),
            line_width,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join(style(line, **styles) if styles else line for line in lines)

    summary_width = width if wraps_summary else sys.maxsize
    decision, *other_lines = report.summary.lines
    blocks = [[wrap_paragraph(decision, GUTTER, summary_width, bold=True)]]
    blocks[0] += [wrap_paragraph(line, GUTTER, summary_width) for line in other_lines]
    blocks.append(
        [wrap_paragraph(report.title, bold=True), wrap_paragraph(report.source, dim=True)]
    )
    for table in report.tables:
        caption = wrap_paragraph(table.caption)
        legend = wrap_paragraph(table.format_legend(BEST_MARKER), dim=True)
        body = "\n\n".join(render_table(part, width) for part in _split_table(table, width))
        blocks.append([caption, body, legend])
    blocks.append([wrap_paragraph(" ".join(report.adjustments))])
    blocks.append([wrap_paragraph(note, GUTTER, dim=True) for note in report.notes])
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks if any(block))


def draw_intervals(column: IntervalColumn, width: int, fill: str = " ") -> list[str]:
    """Return the axis labels, and then each interval, in `width` characters."""

    def compute_index(value: float) -> int:
        return round(column.compute_position(value) * (width - 1))

    start_label, end_label = column.axis_labels
    end_width = max(width - len(start_label), len(end_label) + 1)
    lines = [start_label + end_label.rjust(end_width, fill)]
    for lower_bound, estimate, upper_bound in column.intervals:
        start, end = compute_index(lower_bound), compute_index(upper_bound)
        glyphs = dict.fromkeys(range(start, end), "─") | {start: "├", end: "┤"}
        if column.has_zero_line:
            glyphs[compute_index(0)] = "┼" if lower_bound <= 0 <= upper_bound else "│"
        glyphs[compute_index(estimate)] = "●"
        lines.append("".join(glyphs.get(index, fill) for index in range(width)))
    return lines


def _split_table(table: ReportTable, width: int) -> list[ReportTable]:
    """Return one table, or several if moving the secondary columns makes room for the names."""
    secondary_columns = [column for column in table.columns if column.is_secondary]
    name_width = _measure_column(table.columns[0])
    if not secondary_columns or _measure_name_room(table, width) >= name_width:
        return [table]
    primary_columns = [column for column in table.columns if not column.is_secondary]
    parts = [replace(table, columns=primary_columns)]
    for column in secondary_columns:
        extended = replace(parts[-1], columns=[*parts[-1].columns, column])
        has_room = _measure_name_room(extended, width) >= min(name_width, width // 2)
        if has_room and not extended.interval_column:
            parts[-1] = extended
        else:
            parts.append(ReportTable([table.columns[0], column]))
    return parts


def render_table(table: ReportTable, width: int) -> str:
    """Return the heading and the rows. A name that does not fit takes a line of its own."""
    rows = [[column.heading for column in table.columns]]
    rows += [list(map(escape_unprintable, row)) for row in table.rows]
    widths = list(map(_measure_column, table.columns))
    name_room = _measure_name_room(table, width)
    if table.columns[0].is_text and widths[0] > name_room:
        widths[0] = _choose_name_width(rows, name_room)
    drawings = [""] * len(rows)
    if table.interval_column:
        spare_width = max(0, name_room - widths[0])
        interval_width = min(MAX_INTERVAL_WIDTH, MIN_INTERVAL_WIDTH + spare_width)
        drawings = draw_intervals(table.interval_column, interval_width)

    tier_by_first_row = {table.tiers.index(tier) + 1: tier for tier in set(table.tiers)}
    lines = []
    for row_index, (row, drawing) in enumerate(zip(rows, drawings, strict=True)):
        if row_index in tier_by_first_row:
            lines.append(style(f"-- tier {tier_by_first_row[row_index]}", dim=True))
        if cell_len(row[0]) > widths[0]:
            if row_index > 0:
                lines.append(row[0])
            row[0] = ""
        cells = map(_pad_cell, row, widths, table.columns)
        lines.append(GUTTER.join([*cells, drawing]).rstrip())
    return "\n".join([style(lines[0], dim=True), *lines[1:]])


def _choose_name_width(rows: list[list[str]], name_room: int) -> int:
    heading, *names = (row[0] for row in rows)
    fitting_widths = [width for width in map(cell_len, names) if width <= name_room]
    if len(fitting_widths) > MIN_FITTING_PROPORTION * len(names):
        return max(len(heading), *fitting_widths)
    return 0


def _pad_cell(cell: str, width: int, column: Column) -> str:
    padding = " " * (width - cell_len(cell))
    return cell + padding if column.is_text else padding + cell


def _measure_column(column: Column) -> int:
    texts = {column.heading, *column.marked_cells}
    return max(cell_len(escape_unprintable(text)) for text in texts)


def _measure_name_room(table: ReportTable, width: int) -> int:
    other_widths = list(map(_measure_column, table.columns[1:]))
    if table.interval_column:
        other_widths.append(MIN_INTERVAL_WIDTH)
    return width - sum(other_widths) - len(GUTTER) * len(other_widths)
