"""What a report is made of, whatever its output format. All text here is unescaped."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

Interval = tuple[float, float, float]  # lower bound, estimate and upper bound
SIGNIFICANCE_MARKER = "*"
BEST_MARKER = "†"  # in a format that has no bold type


class Status(StrEnum):
    """The outcome of a gate or of one row, which a page shows in color as well as in words."""

    NEUTRAL = "neutral"
    PASSED = "passed"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Summary:
    """The three lines that open a report: at most 60 words, not counting names.

    Attributes:
        decision: The first line, of at most 20 words.
        reason: The second, with the size of the effect; at most 23.
        actions: What to do next, the most urgent first; at most 17 each. The first is the third
            line, and the others join `remarks`.
        remarks: Further findings, which follow the tables. Empty ones are dropped.
        status: Of a gate.
    """

    decision: str
    reason: str
    actions: Sequence[str]
    remarks: Sequence[str] = ()
    status: Status = Status.NEUTRAL

    @property
    def lines(self) -> list[str]:
        return [self.decision, self.reason, self.actions[0]]

    @property
    def overflow(self) -> list[str]:
        return list(filter(None, [*self.actions[1:], *self.remarks]))


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    is_text: bool = False  # text is aligned left, and numbers right
    is_secondary: bool = False  # may move to a second table where the first is too wide
    markers: Sequence[bool] = ()  # which cells are significant
    best_mask: Sequence[bool] = ()  # which cells are the best, or statistically tied with it

    @cached_property
    def marked_cells(self) -> Sequence[str]:
        """The cells with their markers, padded to stay aligned in a fixed-width font."""
        for mask, marker in ((self.markers, SIGNIFICANCE_MARKER), (self.best_mask, BEST_MARKER)):
            if any(mask):
                suffixes = (marker if is_marked else " " for is_marked in mask)
                return [cell + suffix for cell, suffix in zip(self.cells, suffixes, strict=True)]
        return self.cells

    def list_styled_cells(self) -> list[tuple[str, str, bool]]:
        """Return each cell with its significance marker, if any, and whether it is bold."""
        unmarked = [False] * len(self.cells)
        markers = (SIGNIFICANCE_MARKER if flag else "" for flag in self.markers or unmarked)
        return list(zip(self.cells, markers, self.best_mask or unmarked, strict=True))


@dataclass(frozen=True)
class IntervalColumn:
    """A column of drawn intervals on one axis."""

    intervals: Sequence[Interval]
    axis: tuple[float, float]
    axis_labels: tuple[str, str]
    has_zero_line: bool = False

    def compute_position(self, value: float) -> float:
        """Return how far along the axis `value` lies, from 0 to 1."""
        start, end = self.axis
        return (value - start) / (end - start) if end > start else 0.5


@dataclass(frozen=True)
class ReportTable:
    columns: Sequence[Column]
    interval_column: IntervalColumn | None = None  # drawn after the last column
    caption: str = ""
    legend: str = ""
    tiers: Sequence[int] = ()  # of each row

    def insert_tier_column(self) -> ReportTable:
        """Return the table with its tiers, if it has any, as its second column."""
        if not self.tiers:
            return self
        first, *others = self.columns
        tier_column = Column("Tier", list(map(str, self.tiers)))
        return replace(self, columns=[first, tier_column, *others], tiers=())

    def format_legend(self, best_marker: str = "Bold") -> str:
        """Return `legend`, after the meaning of each marker that the table uses."""
        sentences = []
        if any(any(column.best_mask) for column in self.columns):
            sentences.append(
                f"{best_marker} marks the best score and those statistically tied with it."
            )
        if any(any(column.markers) for column in self.columns):
            sentences.append(f"{SIGNIFICANCE_MARKER} marks a significant difference.")
        return " ".join(filter(None, [*sentences, self.legend]))

    @property
    def styled_rows(self) -> list[tuple[tuple[str, str, bool], ...]]:
        return list(zip(*(column.list_styled_cells() for column in self.columns), strict=True))

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.marked_cells for column in self.columns), strict=True))


class Chart(Protocol):
    """A figure of a page. `template` names the file that draws it, given the variable `chart`."""

    template: ClassVar[str]


@dataclass(frozen=True)
class IntervalChart:
    """Intervals on one axis, each with its label, its value in words and its status."""

    template: ClassVar[str] = "interval_chart.html"
    title: str
    labels: Sequence[str]
    values: Sequence[str]
    statuses: Sequence[Status]
    column: IntervalColumn
    caption: str = ""


@dataclass
class Report:
    """A result, laid out. The two callables are slow, so only the formats that show them call them.

    Attributes:
        adjustments: What was excluded, weighted, rescaled or inverted. Every format states them.
        notes: How to read the tables.
        diagnostics: The notes from reading. A terminal has already had them on standard error.
        detail_tables: For the formats that can collapse them.
        list_method_notes: How the figures were computed, and what other methods would give.
        list_charts: The figures of a page.
        appendices: Sections that follow a page's tables, and appear in no other format.
        display_names: Each model's short name, which a page's tables show instead of the whole.
        files: The inputs, whose checksums a page lists.
        is_collapsed: Whether Markdown collapses all but the summary and the tables.
    """

    title: str
    tables: list[ReportTable]
    summary: Summary
    source: str = ""
    adjustments: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    diagnostics: Sequence[str] = ()
    detail_tables: Sequence[ReportTable] = ()
    list_method_notes: Callable[[], list[str]] = list
    list_charts: Callable[[], Sequence[Chart]] = list
    appendices: Sequence[Chart] = ()
    display_names: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[Path] = ()
    is_collapsed: bool = False
