"""The stability of a leaderboard when its questions are resampled."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.figures.colors import MUTED
from analysis.figures.curves import plot_curves
from analysis.figures.model_labels import label_models
from analysis.figures.palette import assign_model_colors
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import is_narrow, use_style

REFERENCE_SIZES = {"AIME": 30, "HumanEval": 164, "SWE-bench Verified": 500}
_DEFAULT_LINES = {"first": "#1 stays #1", "top3_order": "Top three keep their order"}
_MIN_VISIBLE_PROPORTION = 0.002
# At a space, inside a CamelCase word, or after a hyphen.
_NARROW_LINE_BREAK = re.compile(r" |(?<=[a-z])(?=[A-Z])|(?<=-)")


@use_style()
def plot_redraws(
    curve: pd.DataFrame,
    *,
    marks: Mapping[str, int] = REFERENCE_SIZES,
    lines: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the proportion of re-draws that preserve the ranking, against their size.

    Args:
        curve: `Redraws.curve`, with the column `size`.
        marks: The question count of each benchmark to mark on the x axis, for scale.
        lines: The legend label of each column to plot; by default, `first` and `top3_order`.
        ax: The axes to draw on; by default, new ones.
    """
    lines = lines or _DEFAULT_LINES
    lines = {column: label for column, label in lines.items() if column in curve}
    ax = plot_curves(curve, lines, y_label="Share of re-draws", ax=ax)
    x_min, x_max = ax.get_xlim()
    for name, size in marks.items():
        if x_min <= size <= x_max:
            _mark_size(ax, name, size)
    ax.set_xlabel("Questions drawn")
    return ax


def _mark_size(ax: Axes, name: str, size: int) -> None:
    """Draw a vertical line, labeled above the axes and wrapped so that nothing overlaps it."""
    ax.axvline(size, color=MUTED, linewidth=0.7, alpha=0.6, zorder=1)
    wrapped_name = _NARROW_LINE_BREAK.sub("\n", name) if is_narrow(ax) else name.replace(" ", "\n")
    ax.text(
        size,
        1.01,
        f"{wrapped_name}\nhas {size}",
        ha="center",
        va="bottom",
        size=7 if is_narrow(ax) else 8,
        color=MUTED,
        transform=ax.get_xaxis_transform(),
    )


@use_style()
def plot_rank_distribution(rank_table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot a disc for each model and rank, with an area proportional to its frequency.

    Args:
        rank_table: The rows of `Redraws.rank_table` for one size: `model, rank, share`.
        ax: The axes to draw on; by default, new ones.
    """
    display_names = label_models(rank_table["model"])
    ax = prepare_row_axes(list(display_names.values()), ax, margin=0.7)
    model_indices = {model: index for index, model in enumerate(display_names)}
    visible = rank_table[rank_table["share"] >= _MIN_VISIBLE_PROPORTION]
    rank_count = max(len(display_names), int(visible["rank"].max()))
    colors = list(visible["model"].map(assign_model_colors(display_names)))
    row_area = 900 if is_narrow(ax) else 4000
    areas = visible["share"] * min(330, row_area / rank_count)
    y = visible["model"].map(model_indices)
    ax.scatter(visible["rank"], y, s=areas, c=colors, linewidths=0)
    max_tick_count = 11 if is_narrow(ax) else 21
    ax.set_xticks(np.arange(1, rank_count + 1, 1 + rank_count // max_tick_count))
    ax.set_xlim(0.4, rank_count + 0.6)
    ax.set_xlabel("Rank in a re-draw")
    return ax
