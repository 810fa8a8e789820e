"""The figures of a page. Each says how many rows it leaves to the table."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.reports.builders import shared
from analysis.reports.document import IntervalChart, IntervalColumn, Status
from analysis.tables import wording
from analysis.tables.breakdown import Difference
from analysis.tables.leaderboard import Leaderboard

MAX_ROW_COUNT = 30


class GapRow(NamedTuple):
    difference: Difference
    status: Status


def classify_difference(difference: Difference, is_significant: bool) -> Status:
    if not is_significant:
        return Status.NEUTRAL
    return Status.FAILED if difference.relative_advantage < 0 else Status.PASSED


def build_gap_chart(
    names: Sequence[str], parts: Sequence[GapRow], overall: GapRow | None, level: float
) -> IntervalChart:
    """Return the first model's advantage: the worst significant loss on top, `overall` last."""
    ordered = sorted(
        parts, key=lambda row: (row.status is not Status.FAILED, row.difference.relative_advantage)
    )
    rows = [*ordered[:MAX_ROW_COUNT], *([overall] if overall else [])]
    differences = [row.difference for row in rows]
    intervals = [_compute_relative_interval(difference) for difference in differences]
    axis = min(0, *(low for low, _, _ in intervals)), max(0, *(high for _, _, high in intervals))
    caption = (
        f"Each bar is a {wording.format_percent(level)} confidence interval. The vertical line "
        f"is a tie; left of it, {names[0]} is worse. Gray marks a gap that could be chance"
    )
    caption += ", given how many gaps were tested." if parts else "."
    if len({difference.results.bounds for difference in differences}) > 1:
        caption += " Each is drawn as a proportion of its own scale."
    if len(ordered) > MAX_ROW_COUNT:
        omitted_count = len(ordered) - MAX_ROW_COUNT
        caption += (
            f" The worst {MAX_ROW_COUNT} are drawn; the other {omitted_count:,} are in the table."
        )
    return IntervalChart(
        title=f"{names[0]} against {names[1]}" + (", from worst to best" if parts else ""),
        labels=[difference.name for difference in differences],
        values=list(map(_describe_gap, differences)),
        statuses=[row.status for row in rows],
        column=IntervalColumn(intervals, axis, ("← worse", "better →"), has_zero_line=True),
        caption=caption,
    )


def build_score_chart(leaderboard: Leaderboard, title: str) -> IntervalChart:
    """Return the best models' scores with their intervals."""
    values, bounds = leaderboard.columns, leaderboard.bounds
    models = values["model"][:MAX_ROW_COUNT]
    intervals = list(zip(values["low"], values["score"], values["high"], strict=True))
    contenders = set(leaderboard.could_be_best)
    level = wording.format_percent(leaderboard.level)
    sentences = [
        f"Each bar is a {level} confidence interval. Green marks a model that could be the best."
    ]
    if leaderboard.lower_is_better:
        sentences.append(shared.DIRECTION_LEGEND)
    if len(values["model"]) > MAX_ROW_COUNT:
        omitted_count = len(values["model"]) - MAX_ROW_COUNT
        sentences.append(
            f"The top {MAX_ROW_COUNT} are drawn; the other {omitted_count:,} are in the table."
        )
    return IntervalChart(
        title=title,
        labels=list(leaderboard.source.get_display_names(models).values()),
        values=[wording.format_score(score, bounds) for score in values["score"][: len(models)]],
        statuses=[Status.PASSED if model in contenders else Status.NEUTRAL for model in models],
        column=shared.build_score_drawings(intervals[: len(models)], bounds),
        caption=" ".join(sentences),
    )


def _compute_relative_interval(difference: Difference) -> tuple[float, float, float]:
    results = difference.results
    factor = results.sign / (results.bounds[1] - results.bounds[0])
    low, high = sorted([factor * difference.low, factor * difference.high])
    return low, difference.relative_advantage, high


def _describe_gap(difference: Difference) -> str:
    if not difference.gap:
        return "tied"
    size = wording.format_points(difference.gap, difference.results.bounds)
    return f"{size} {'worse' if difference.relative_advantage < 0 else 'better'}"
