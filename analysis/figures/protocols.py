"""Two measurements of the same models, and the models' distributions over answer letters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.figures.colors import BACKGROUND, FOREGROUND, MUTED
from analysis.figures.model_labels import label_models
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import add_legend, format_score_axis, is_narrow, use_style
from analysis.tables import wording


@use_style()
def plot_two_scores(
    table: pd.DataFrame,
    series: Mapping[str, str],
    *,
    colors: Mapping[str, str],
    ax: Axes | None = None,
) -> Axes:
    """Plot two scores with their intervals for each model.

    Args:
        table: The column `model`, and `KEY, KEY_low, KEY_high` for each key of `series`.
        series: The legend label of each of the two score columns.
        colors: The color of each model.
        ax: The axes to draw on; by default, new ones.
    """
    labels = [f"{name}\n" for name in label_models(table["model"]).values()]
    ax = prepare_row_axes(labels, ax, margin=1.1)
    row_colors = [colors[model] for model in table["model"]]
    styles = [(-0.17, "o", True), (0.17, "D", False)]
    for (column, label), (offset, marker, is_filled) in zip(series.items(), styles, strict=True):
        y = np.arange(len(table)) + offset
        fill = row_colors if is_filled else [BACKGROUND]
        legend_fill = FOREGROUND if is_filled else BACKGROUND
        ax.hlines(y, table[f"{column}_low"], table[f"{column}_high"], colors=row_colors, lw=1.5)
        ax.scatter(table[column], y, marker=marker, s=26, c=fill, edgecolors=row_colors, zorder=3)
        ax.plot([], [], marker, color=FOREGROUND, mfc=legend_fill, markersize=5, label=label)
    format_score_axis(ax.xaxis)
    ax.set_xlabel("Score")
    add_legend(ax)
    return ax


@use_style()
def plot_letter_proportions(
    table: pd.DataFrame, *, colors: Mapping[str, str], ax: Axes | None = None
) -> Axes:
    """Plot a bar for each model and answer letter.

    Args:
        table: The column `model`, and proportions in the columns `A` to `D`.
        colors: The color of each model. Other rows are gray.
        ax: The axes to draw on; by default, new ones.
    """
    ax = prepare_row_axes(list(label_models(table["model"]).values()), ax, margin=0.4)
    bar_y = np.arange(len(table)) + 0.25
    row_colors = [colors.get(model, MUTED) for model in table["model"]]
    font_size = 7.5 if is_narrow(ax) else 8.5
    for x, letter in enumerate("ABCD"):
        ax.barh(bar_y, 0.92 * table[letter], 0.26, left=x, color=row_colors)
        for y, proportion in enumerate(table[letter]):
            ax.text(
                x,
                y + 0.04,
                wording.format_proportion(proportion, 0),
                size=font_size,
                in_layout=False,
            )
    ax.set_xticks(range(4), list("ABCD"), ha="left", color=FOREGROUND, weight="bold")
    ax.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    ax.set_xlim(-0.05, 4)
    ax.spines["bottom"].set_visible(False)
    return ax
