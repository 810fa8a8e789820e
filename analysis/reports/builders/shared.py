"""Headings, cells and legends that several reports share."""

from collections.abc import Iterable, Sequence

from analysis.data.results import Source
from analysis.reports.document import Column, Interval, IntervalColumn
from analysis.tables import wording
from analysis.tables.wording import Bounds

SOURCE_FIELDS = ("tool", "task", "metric", "filter", "denominator", "runs")
CLUSTER_METHOD = (
    "Intervals by cluster also treat the clusters as a random sample (Bell and McCaffrey 2002)."
)
DIRECTION_LEGEND = "Lower is better."


def format_source(source: Source) -> str:
    """Return the tool, task, metric, filter and denominator behind the scores."""
    known = [f"{name}: {getattr(source, name)}" for name in SOURCE_FIELDS if getattr(source, name)]
    return f"Source: {'; '.join(known).removeprefix('tool: ')}"


def format_size(question_count: int, cluster_count: int) -> str:
    questions = wording.format_count(question_count, "question")
    return f"{questions} in {cluster_count:,} clusters" if cluster_count > 1 else questions


def format_interval_heading(level: float) -> str:
    return f"{wording.format_percent(level)} interval"


def format_holm_legend(plural_noun: str) -> str:
    return f"Holm p is adjusted for all the {plural_noun}; the intervals are not."


def format_score_range(low: float, high: float, bounds: Bounds) -> str:
    scores = (wording.format_score(score, bounds).removesuffix("%") for score in (low, high))
    return " to ".join(scores)


def format_gap_range(low: float, high: float, bounds: Bounds) -> str:
    return f"{wording.format_gap(low, bounds)} to {wording.format_gap(high, bounds)}"


def build_count_column(heading: str, counts: Iterable[int]) -> Column:
    return Column(heading, [f"{count:,}" for count in counts])


def build_pvalue_column(heading: str, pvalues: Iterable[float], level: float) -> Column:
    return Column(heading, [wording.format_pvalue(pvalue, level) for pvalue in pvalues])


def build_gap_columns(
    intervals: Sequence[Interval],
    bounds: Sequence[Bounds],
    level: float,
    markers: Sequence[bool] = (),
) -> list[Column]:
    """Return the columns of the gaps and of their intervals. Each row has its own `bounds`."""
    rows = list(zip(intervals, bounds, strict=True))
    gaps = [wording.format_gap(gap, scale) for (_, gap, _), scale in rows]
    ranges = [format_gap_range(low, high, scale) for (low, _, high), scale in rows]
    return [
        Column("Gap", gaps, markers=list(markers)),
        Column(format_interval_heading(level), ranges),
    ]


def build_gap_drawings(intervals: Sequence[Interval], bounds: Bounds) -> IntervalColumn:
    """Return the gaps on an axis that always holds zero."""
    start = min(0, *(lower_bound for lower_bound, _, _ in intervals))
    end = max(0, *(upper_bound for _, _, upper_bound in intervals))
    labels = wording.format_gap(start, bounds), wording.format_gap(end, bounds)
    return IntervalColumn(intervals, (start, end), labels, has_zero_line=True)


def build_score_drawings(intervals: Sequence[Interval], bounds: Bounds) -> IntervalColumn:
    """Return the scores on an axis that just holds their intervals."""
    start = min(lower_bound for lower_bound, _, _ in intervals)
    end = max(upper_bound for _, _, upper_bound in intervals)
    labels = wording.format_score(start, bounds), wording.format_score(end, bounds)
    return IntervalColumn(intervals, (start, end), labels)
