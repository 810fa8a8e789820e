"""Scores with their error bars and rank ranges."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from analysis.figures.colors import FOREGROUND, MUTED
from analysis.figures.model_labels import label_models
from analysis.figures.palette import assign_model_colors
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import format_score_axis, use_style


@use_style()
def plot_leaderboard(
    table: pd.DataFrame,
    *,
    bounds: tuple[float, float] = (0, 1),
    chance: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each model's score and its interval, one to a row.

    Args:
        table: The columns `model, score, low, high`, best first. Drawn too where the table has
            them: `rank_low, rank_high` on the right, and `cluster_low, cluster_high` as a thin
            bar. A model with no score keeps an empty row.
        bounds: The range of possible scores. With (0, 1), the axis is in percent.
        chance: The expected score of random guessing, drawn as a dotted line.
        ax: The axes to draw on; by default, new ones.
    """
    ax = prepare_row_axes(list(label_models(table["model"]).values()), ax)
    y = np.arange(len(table))
    colors = list(assign_model_colors(table["model"]).values())
    if "cluster_low" in table:
        ax.hlines(y, table["cluster_low"], table["cluster_high"], colors=colors, linewidth=0.9)
    ax.hlines(y, table["low"], table["high"], colors=colors, linewidth=4)
    # A tick, since a dot would hide a short interval.
    ax.scatter(table["score"], y, c=FOREGROUND, s=110, marker="|", lw=1.4, zorder=3, clip_on=False)
    for row in y[table["score"].isna()]:
        ax.text(0.02, row, "no score", transform=ax.get_yaxis_transform(), color=MUTED, va="center")
    if chance is not None:
        ax.axvline(chance, color=MUTED, linestyle=":", linewidth=1.2)
        ax.text(chance, -0.7, "chance", color=MUTED, ha="center", va="bottom", fontsize=8.5)
    if "rank_low" in table:
        _annotate_rank_ranges(table, ax)
    format_score_axis(ax.xaxis, bounds=bounds)
    ax.set_xlabel("Score")
    ax.tick_params(labeltop=len(table) > 15 and chance is None)
    return ax


def _annotate_rank_ranges(table: pd.DataFrame, ax: Axes) -> None:
    transform = offset_copy(ax.get_yaxis_transform(), ax.figure.figure, x=15, units="points")
    rank_ranges = zip(table["rank_low"], table["rank_high"], strict=True)
    for y, (best_rank, worst_rank) in enumerate(rank_ranges):
        text = f"{best_rank}" if best_rank == worst_rank else f"{best_rank}–{worst_rank}"
        # The heading is the widest entry, so the layout need not measure the others.
        ax.text(1, y, text, transform=transform, va="center", fontsize=9, in_layout=False)
    ax.text(1, -0.7, "Rank  ", transform=transform, va="bottom", fontsize=9, color=MUTED)
