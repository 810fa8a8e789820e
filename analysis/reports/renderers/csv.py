"""CSV that a spreadsheet opens without running anything."""

from __future__ import annotations

from typing import TYPE_CHECKING

from analysis.reports.renderers.text import escape_unprintable

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@")


def render_csv(frame: pd.DataFrame) -> str:
    """Return `frame` without its index. Text that would start a formula gains an apostrophe."""
    escaped = frame.rename(columns=escape_cell)
    for column in escaped.select_dtypes(exclude=["number", "bool"]):
        escaped[column] = escaped[column].map(escape_cell)
    # Twelve digits hide the last-bit differences between machines.
    return escaped.to_csv(index=False, lineterminator="\n", float_format="%.12g")


def escape_cell(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = escape_unprintable(cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
