"""A forest plot of a suite's benchmarks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.figures.colors import FAINT, FOREGROUND, MUTED
from analysis.figures.model_labels import label_models
from analysis.figures.palette import MODEL_COLORS, assign_model_colors
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import (
    add_footnote,
    add_legend,
    describe_omission,
    escape_legend_label,
    format_gap_axis,
    format_score_axis,
    use_style,
)

MAX_MODEL_COUNT = len(MODEL_COLORS)  # more could not be told apart


@use_style()
def plot_forest(
    table: pd.DataFrame, *, bounds: tuple[float, float] = (0, 1), ax: Axes | None = None
) -> Axes:
    """Plot each benchmark's `gap`, or each model's `score`, with its interval.

    Past `MAX_MODEL_COUNT` models, the first are drawn, and a footnote counts the others.

    Args:
        table: A `by_task` table. The average, whose `task` is empty, is drawn last.
        bounds: The range of possible scores. With (0, 1), the axis is in percent or points.
        ax: The axes to draw on; by default, new ones.
    """
    tasks = sorted(dict.fromkeys(table["task"]), key=lambda task: task == "")
    is_new_figure = ax is None
    ax = prepare_row_axes([task or "Average" for task in tasks], ax, margin=1.0)
    table = table.assign(y=table["task"].map(tasks.index))
    if "gap" in table:
        ax.axvline(0, color=MUTED, linewidth=1)
        _draw_intervals(ax, table, "gap", color=FOREGROUND)
        format_gap_axis(ax, bounds)
        return ax

    all_models = list(dict.fromkeys(table["model"]))
    models = all_models[:MAX_MODEL_COUNT]
    colors = assign_model_colors(models)
    display_names = label_models(all_models)
    offsets = (np.arange(len(models)) + 0.5) / len(models) - 0.5
    for model, offset in zip(models, offsets, strict=True):
        rows = table[table["model"] == model]
        rows = rows.assign(y=rows["y"] + 0.8 * offset)
        _draw_intervals(ax, rows, "score", color=colors[model], label=display_names[model])
    separator_y = np.arange(1, len(tasks)) - 0.5
    ax.hlines(separator_y, 0, 1, transform=ax.get_yaxis_transform(), color=FAINT)
    if is_new_figure:
        legend_height = 0.2 * len(models)
        row_height = max(0.3, 0.13 * len(models))
        ax.figure.figure.set_figheight(1 + legend_height + len(tasks) * row_height)
    add_legend(ax)
    format_score_axis(ax.xaxis, bounds=bounds)
    add_footnote(ax, describe_omission(len(models), len(all_models), "first", "models"))
    return ax


def _draw_intervals(
    ax: Axes, rows: pd.DataFrame, column: str, *, color: str, label: str = ""
) -> None:
    """Draw `column` at each `y`: a circle for a benchmark, and a diamond for the average."""
    label = escape_legend_label(label)
    ax.hlines(rows["y"], rows["low"], rows["high"], color=color, linewidth=1.6, label=label)
    average_mask = rows["task"] == ""
    for mask, marker in [(~average_mask, "o"), (average_mask, "D")]:
        ax.plot(rows[column][mask], rows["y"][mask], marker, color=color, markersize=3.5)
