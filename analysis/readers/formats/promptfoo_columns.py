"""Which columns of promptfoo's CSV are variables, and which describe each output."""

import re
from collections import Counter
from typing import NamedTuple

from analysis.errors import InputError

OUTPUT_HEADER = re.compile(r"\[([^\]\n]+)\] (.*)", re.DOTALL)  # [provider] prompt
# The lower-case titles of the columns that promptfoo writes after each output.
DETAIL_HEADER = re.compile(
    r"status|score|named scores|metric: .*|grader reason|comment|latency \(ms\)"
)
# Of those that it writes after the last output of a red-team eval, or that have no title.
IGNORED_HEADER = re.compile(r"messages|redteam(tree)?history|(plugin|strategy|session)ids?|")


class CsvLayout(NamedTuple):
    """Column indices: of each variable by title; and of each output, with its details by title."""

    variables: dict[str, int]
    outputs: dict[int, dict[str, int]]


def find_layout(location: object, header: list[str]) -> CsvLayout:
    """Return the layout of a header whose titles are in lower case, except those of outputs.

    Every output's details have the same titles, so only their position tells whose they are. They
    must all follow their output, as promptfoo writes them, or all precede it.
    """
    outputs = [column for column, title in enumerate(header) if OUTPUT_HEADER.fullmatch(title)]
    if not outputs:
        raise InputError(f"{location}: no column is titled like `[provider] prompt`.")
    columns = list(range(len(header)))
    for order in (columns, columns[::-1]):
        layout = _group_columns(header, order, set(outputs))
        if layout and _is_consistent(layout):
            return layout
    if len(outputs) == 1:  # whatever the order, the details are its own
        others = [column for column in columns if column != outputs[0]]
        if layout := _group_columns(header, [*outputs, *others], set(outputs)):
            return layout
    raise InputError(
        f"{location}: cannot tell which output each Status and Score column belongs to. Keep them "
        "next to their output, as promptfoo writes them, or export the eval as JSON.",
        "ambiguous_column",
    )


def _group_columns(header: list[str], order: list[int], outputs: set[int]) -> CsvLayout | None:
    """Give each detail to the output before it in `order`. Return None on a repeated title."""
    layout = CsvLayout({}, {})
    title_counts = Counter(header)
    details = None
    for column in order:
        title = header[column]
        if column in outputs:
            details = layout.outputs[column] = {}
        elif details is None:
            layout.variables[title] = column
        elif IGNORED_HEADER.fullmatch(title):
            continue
        elif not (DETAIL_HEADER.fullmatch(title) or title_counts[title] > 1):
            layout.variables[title] = column
        elif details.setdefault(title, column) != column:
            return None
    layout.variables.pop("", None)
    return layout


def _is_consistent(layout: CsvLayout) -> bool:
    """Whether all outputs have the same details, apart from metrics, and none was left out.

    Up to version 0.120 there is no status column, and a variable may have any title.
    """
    title_sets = {
        frozenset(title for title in details if not title.startswith("metric: "))
        for details in layout.outputs.values()
    }
    titles = next(iter(title_sets))
    has_status_column = "status" in titles or "named scores" in {*titles, *layout.variables}
    omitted = [t for t in layout.variables.keys() - titles if DETAIL_HEADER.fullmatch(t)]
    return len(title_sets) == 1 and not (has_status_column and omitted)
