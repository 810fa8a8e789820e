"""The layout of the chart of score against cost, which a page and a figure both draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.errors import InputError
from analysis.tables.wording import format_count

MAX_POINT_COUNT = 40
MIN_LOGARITHMIC_RATIO = 10  # of the highest cost to the lowest
MAX_TICK_COUNT = 6
AXIS_PADDING = 0.06  # of the range of the data, at each end
# Labels are placed for the plot area of a phone, in pixels. On a larger one they are further apart.
PLOT_SIZE = np.array([280, 330])
LABEL_SIZE = np.array([16, 12])
# Between the arms of the error bars first. Positive is right and up.
LABEL_OFFSETS = np.array(
    [(-11, 9), (11, 9), (11, -9), (-11, -9), (0, 13), (0, -13), (-15, 0), (15, 0)]
)


@dataclass(frozen=True)
class ChartAxis:
    start: float
    end: float
    is_logarithmic: bool = False

    @classmethod
    def enclose(cls, values: ArrayLike, is_logarithmic: bool = False) -> ChartAxis:
        """Return the axis that shows all of `values`, with padding."""
        coordinates = np.log10(np.asarray(values)) if is_logarithmic else np.asarray(values)
        start, end = coordinates.min(), coordinates.max()
        padding = AXIS_PADDING * (end - start or 1)
        limits = np.array([start - padding, end + padding])
        start, end = 10**limits if is_logarithmic else limits
        return cls(float(start), float(end), is_logarithmic)

    def compute_position(self, value: ArrayLike) -> Any:
        """Return how far along the axis `value` lies, from 0 to 1."""
        value = np.clip(value, self.start, self.end)
        if self.is_logarithmic:
            return np.log(value / self.start) / np.log(self.end / self.start)
        return (value - self.start) / (self.end - self.start)

    @property
    def ticks(self) -> list[float]:
        """The densest set of round values that has at most `MAX_TICK_COUNT`.

        >>> ChartAxis(0.02, 1.4, True).ticks, ChartAxis(0.31, 0.78).ticks
        ([0.03, 0.1, 0.3, 1.0], [0.4, 0.5, 0.6, 0.7])
        """
        if self.is_logarithmic:
            exponents = np.arange(np.floor(np.log10(self.start)), np.log10(self.end))
            candidates = [np.outer(10**exponents, [1, 3]).ravel()]
            candidates += [10 ** exponents[::stride] for stride in range(1, len(exponents) + 1)]
        else:
            magnitude = 10 ** np.floor(np.log10(self.end - self.start))
            steps = magnitude * np.array([0.2, 0.5, 1, 2])
            candidates = [np.arange(self.start // s, self.end // s + 1) * s for s in steps]
        visible = (ticks[(self.start <= ticks) & (ticks <= self.end)] for ticks in candidates)
        ticks = next(ticks for ticks in visible if len(ticks) <= MAX_TICK_COUNT)
        return [float(f"{tick:.12g}") for tick in ticks]


class CostPoint(NamedTuple):
    """One model. `number` is its row in the leaderboard, from 1, and labels it."""

    number: int
    model: str
    score: float
    low: float
    high: float
    cost: float
    cost_low: float
    cost_high: float
    pareto_optimal: bool


@dataclass(frozen=True)
class CostLayout:
    """The points and axes of a leaderboard with costs.

    Attributes:
        points: Best first. Past `MAX_POINT_COUNT`, the frontier and then the best are retained.
        omitted_count: The number of other models, with those that have no cost.
    """

    points: Sequence[CostPoint]
    omitted_count: int
    cost_axis: ChartAxis
    score_axis: ChartAxis

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> CostLayout:
        """Lay out a leaderboard's table, which has a column for each other field of `CostPoint`."""
        rows = zip(*(columns[name] for name in CostPoint._fields[1:]), strict=True)
        all_points = [CostPoint(number, *row) for number, row in enumerate(rows, 1)]
        points = [
            # An absent value is None, or NaN in a table that was read from a file.
            point._replace(pareto_optimal=point.pareto_optimal in (True,))
            for point in all_points
            if point.cost is not None and not np.isnan(point.cost)
        ]
        if not points:
            raise InputError("No ranked model has a cost, so there is nothing to draw.", "no_costs")
        retained = sorted(sorted(points, key=lambda p: not p.pareto_optimal)[:MAX_POINT_COUNT])
        costs = [point.cost for point in retained]
        is_logarithmic = 0 < MIN_LOGARITHMIC_RATIO * min(costs) <= max(costs)
        # A lower bound near 0 would stretch a logarithmic axis without limit.
        cost_ranges = [(max(p.cost_low, p.cost / 3), p.cost_high) for p in retained]
        return cls(
            points=retained,
            omitted_count=len(all_points) - len(retained),
            cost_axis=ChartAxis.enclose(cost_ranges, is_logarithmic),
            score_axis=ChartAxis.enclose([(point.low, point.high) for point in retained]),
        )

    def describe_cost_axis(self, cost_name: str) -> str:
        scale = ", log scale" if self.cost_axis.is_logarithmic else ""
        return f"Cost per question ({cost_name}{scale})"

    def describe_omissions(self) -> str:
        if not self.omitted_count:
            return ""
        return f"Not drawn: {format_count(self.omitted_count, 'model')}."

    @property
    def frontier(self) -> list[tuple[float, float]]:
        """The (cost, score) corners of the steps that show the best score at each cost."""
        optimal = sorted((p.cost, p.score) for p in self.points if p.pareto_optimal)
        corners = optimal[:1]
        for (_, score), (next_cost, next_score) in pairwise(optimal):
            corners += [(next_cost, score), (next_cost, next_score)]
        return corners

    @property
    def label_offsets(self) -> list[tuple[int, int]]:
        """For each point, the one of `LABEL_OFFSETS` that overlaps least with the others."""
        x = self.cost_axis.compute_position([point.cost for point in self.points])
        y = self.score_axis.compute_position([point.score for point in self.points])
        centers = np.column_stack([x, y]) * PLOT_SIZE
        offsets = np.tile(LABEL_OFFSETS[0], (len(centers), 1))
        for index in [*range(len(centers))] * 3:  # a later label can free an earlier one's position
            other_centers = np.delete(centers, index, axis=0)
            other_labels = np.delete(centers + offsets, index, axis=0)
            positions = centers[index] + LABEL_OFFSETS
            # A label keeps further from another point, so that it is nearest to its own.
            overlaps = _measure_overlaps(positions, other_centers, LABEL_SIZE + 4)
            overlaps += 4 * _measure_overlaps(positions, other_labels, LABEL_SIZE)
            offsets[index] = LABEL_OFFSETS[overlaps.argmin()]
        return [(dx, dy) for dx, dy in offsets.tolist()]


def _measure_overlaps(positions: NDArray, obstacles: NDArray, size: NDArray) -> NDArray:
    """Return, for a box of `size` at each position, its total area in common with `obstacles`."""
    extents = np.maximum(size - np.abs(positions[:, None] - obstacles), 0)
    return extents.prod(axis=2).sum(axis=1)
