"""Score against cost, with both error bars and the Pareto frontier."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from analysis.figures.colors import MUTED
from analysis.figures.model_labels import label_models
from analysis.figures.palette import MODEL_COLORS
from analysis.figures.rows import wrap_label
from analysis.figures.style import (
    add_legend,
    format_score_axis,
    get_figure_width,
    get_or_create_axes,
    is_narrow,
    use_style,
)
from analysis.tables.cost_layout import CostLayout, CostPoint

FRONTIER_COLOR = MODEL_COLORS[0]
_PLOT_HEIGHT = 4.5  # inches, with the axis labels
_FONT_SIZE = 8.5
_POINTS_PER_PIXEL = 0.75


@use_style()
def plot_costs(
    table: pd.DataFrame,
    *,
    cost_name: str = "dollars",
    bounds: tuple[float, float] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Plot each model's score against its cost. Points are numbered, and a key names them.

    Args:
        table: The columns `model, score, low, high, cost, cost_low, cost_high, pareto_optimal`,
            best first. A model with no cost is left out.
        cost_name: The unit of the costs, for the axis.
        bounds: The range of possible scores. With (0, 1), the axis is in percent.
        ax: The axes to draw on; by default, new ones.
    """
    layout = CostLayout.from_columns(table)
    is_new_figure = ax is None
    ax = get_or_create_axes(ax, height=_PLOT_HEIGHT)
    for point, offset in zip(layout.points, layout.label_offsets, strict=True):
        style = _get_marker_style(point)
        color = style["color"]
        ax.hlines(point.score, point.cost_low, point.cost_high, color=color, lw=0.7)
        ax.vlines(point.cost, point.low, point.high, color=color, lw=0.7)
        ax.plot(point.cost, point.score, zorder=3, **style)
        ax.annotate(
            str(point.number),
            (point.cost, point.score),
            xytext=(_POINTS_PER_PIXEL * offset[0], _POINTS_PER_PIXEL * offset[1]),
            textcoords="offset points",
            ha="center",
            va="center_baseline",
            fontsize=_FONT_SIZE,
        )
    if layout.frontier:
        corners = zip(*layout.frontier, strict=True)
        ax.plot(*corners, color=FRONTIER_COLOR, lw=1, ls="--", label="Pareto frontier")
        add_legend(ax)
    _format_axes(ax, layout, cost_name, bounds)
    key_height = _add_key(ax, layout, label_models(table["model"]))
    if is_new_figure:
        ax.figure.figure.set_figheight(_PLOT_HEIGHT + key_height)
    return ax


def _format_axes(ax: Axes, layout: CostLayout, cost_name: str, bounds: tuple[float, float]) -> None:
    cost_axis, score_axis = layout.cost_axis, layout.score_axis
    ax.set_xscale("log" if cost_axis.is_logarithmic else "linear")
    ax.set_xticks(cost_axis.ticks, [f"{tick:,.12g}" for tick in cost_axis.ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(cost_axis.start, cost_axis.end)
    ax.set_ylim(score_axis.start, score_axis.end)
    ax.set_xlabel(wrap_label(layout.describe_cost_axis(cost_name), 50))
    ax.set_ylabel("Score")
    format_score_axis(ax.yaxis, bounds=bounds)


def _add_key(ax: Axes, layout: CostLayout, display_names: dict[str, str]) -> float:
    """Add a legend of each point's number and name below `ax`. Return its height in inches."""
    column_count = 1 if is_narrow(ax) else 2
    max_width = int(12 * get_figure_width(ax) / column_count)
    labels = [
        f"{point.number}. {wrap_label(display_names[point.model], max_width)}"
        for point in layout.points
    ]
    handles = [Line2D([], [], ls="", **_get_marker_style(point)) for point in layout.points]
    legend = ax.figure.legend(
        handles,
        labels,
        loc="outside lower left" if ax.figure.get_constrained_layout() else "lower left",
        ncols=column_count,
        title=layout.describe_omissions() or None,
        fontsize=_FONT_SIZE,
        labelspacing=0.3,
        handletextpad=0,
    )
    return legend.get_window_extent().height / ax.figure.dpi


def _get_marker_style(point: CostPoint) -> dict[str, Any]:
    if point.pareto_optimal:
        return {"color": FRONTIER_COLOR, "marker": "D", "markersize": 5}
    return {"color": MUTED, "marker": "o", "markersize": 3.5}
