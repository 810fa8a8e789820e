"""Line plots against the number of questions."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from analysis.figures.colors import FOREGROUND, MUTED
from analysis.figures.style import (
    add_legend,
    format_score_axis,
    format_size_axis,
    get_or_create_axes,
    use_style,
)

# Hues are reserved for models, so these lines differ by shade, dash pattern and marker.
_LINE_STYLES: list[dict[str, Any]] = [
    {"color": FOREGROUND, "linestyle": "-", "marker": "o"},
    {"color": MUTED, "linestyle": "--", "marker": "s"},
    {"color": MUTED, "linestyle": ":", "marker": "^"},
    {"color": FOREGROUND, "linestyle": "-.", "marker": "D", "markerfacecolor": "none"},
]


@use_style()
def plot_curves(
    table: pd.DataFrame,
    lines: Mapping[str, str],
    *,
    x: str = "size",
    y_label: str = "",
    y_limits: tuple[float, float] = (0, 1),
    threshold: float | None = None,
    unit: str = "%",
    ax: Axes | None = None,
) -> Axes:
    """Plot columns of fractions against a logarithmic count of questions.

    Args:
        table: The data. Missing values are skipped.
        lines: The legend label of each column to plot.
        x: The column of question counts.
        y_label: The label of the y axis.
        y_limits: The range of the y axis, before padding.
        threshold: The y value of a horizontal reference line.
        unit: The suffix of the y tick labels.
        ax: The axes to draw on; by default, new ones.
    """
    ax = get_or_create_axes(ax, height=3.4)
    for (column, label), style in zip(lines.items(), cycle(_LINE_STYLES)):
        rows = table[table[column].notna()]
        ax.plot(rows[x], rows[column], label=label, linewidth=1.6, markersize=3.5, **style)
    format_size_axis(ax, table[x].min(), table[x].max())
    format_score_axis(ax.yaxis, unit=unit)
    y_min, y_max = y_limits
    padding = (y_max - y_min) / 50
    ax.set_ylim(y_min - padding, y_max + padding)
    if threshold is not None:
        ax.axhline(threshold, color=MUTED, linewidth=0.8, zorder=1)
    ax.set_ylabel(y_label)
    if len(lines) > 1:
        add_legend(ax)
    return ax
