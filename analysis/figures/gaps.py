"""Differences between models: their intervals, and the p-value of every pair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from analysis.figures.colors import BACKGROUND, FAINT, FOREGROUND, MUTED
from analysis.figures.model_labels import label_models
from analysis.figures.rows import format_pair_labels, prepare_row_axes
from analysis.figures.style import add_legend, format_gap_axis, is_narrow, use_style
from analysis.rounding import format_fixed

_SQUARE_CORNERS = 0.46 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@use_style()
def plot_gaps(
    pairs: pd.DataFrame, *, bounds: tuple[float, float] = (0, 1), ax: Axes | None = None
) -> Axes:
    """Plot each pair's gap and its interval, one to a row.

    Args:
        pairs: The columns `a, b, gap, low, high`, and optionally `unpaired_low, unpaired_high`.
            A `label` column, if there is one, replaces the pair's names.
        bounds: The range of possible scores. With (0, 1), the axis is in points.
        ax: The axes to draw on; by default, new ones.
    """
    labels = list(pairs["label"]) if "label" in pairs else format_pair_labels(pairs)
    ax = prepare_row_axes(labels, ax, margin=1.1)
    y = np.arange(len(pairs))
    has_unpaired = "unpaired_low" in pairs
    ax.axvline(0, color=MUTED, linewidth=1)
    if has_unpaired:
        unpaired_bounds = pairs["unpaired_low"], pairs["unpaired_high"]
        ax.hlines(y, *unpaired_bounds, color=MUTED, alpha=0.35, linewidth=9, label="Unpaired")
    ax.hlines(y, pairs["low"], pairs["high"], color=FOREGROUND, linewidth=2, label="Paired")
    ax.scatter(pairs["gap"], y, color=FOREGROUND, s=90, marker="|", linewidth=1.4, zorder=3)
    if has_unpaired:
        add_legend(ax)
    format_gap_axis(ax, bounds)
    return ax


@use_style()
def plot_p_values(pairs: pd.DataFrame, models: Sequence[str], *, ax: Axes | None = None) -> Axes:
    """Plot every pair's adjusted p-value in a lower triangle.

    Args:
        pairs: The columns `a, b, p_holm, different`. A square is solid where `different`.
        models: The models of `pairs`, best first.
        ax: The axes to draw on; by default, new ones.
    """
    model_indices = {model: index for index, model in enumerate(models)}
    display_names = label_models(models)
    labels = [f"{display_names[model]} ({model_indices[model] + 1})" for model in models[1:]]
    ax = prepare_row_axes(labels, ax, margin=1.1)
    centers = np.column_stack([pairs["a"].map(model_indices), pairs["b"].map(model_indices) - 1])
    squares = centers[:, None] + _SQUARE_CORNERS
    significant_mask = pairs["different"].to_numpy(dtype=bool)
    groups = [
        (significant_mask, MUTED, "Significant"),
        (~significant_mask, FAINT, "Not significant"),
    ]
    for mask, color, label in groups:
        path = Path.make_compound_path_from_polys(squares[mask])  # one path keeps the SVG small
        ax.add_artist(PathPatch(path, facecolor=color, linewidth=0, label=label))

    max_annotated_models = 9 if is_narrow(ax) else 13
    if len(models) <= max_annotated_models:
        font_size = 6.5 if is_narrow(ax) else 8.5
        cells = zip(centers, pairs["p_holm"], significant_mask, strict=True)
        for (x, y), pvalue, is_significant in cells:
            font = {"color": BACKGROUND if is_significant else FOREGROUND, "size": font_size}
            text = _format_short_pvalue(pvalue)
            ax.text(x, y, text, font, ha="center", va="center", in_layout=False)

    max_tick_count = 12 if is_narrow(ax) else 24
    ticks = range(0, len(models) - 1, 1 + len(models) // max_tick_count)
    ax.set_xticks(ticks, [str(tick + 1) for tick in ticks])
    ax.set_xlim(-0.6, len(models) - 1.4)
    ax.set_xlabel("Against the model of rank")
    add_legend(ax)
    return ax


def _format_short_pvalue(pvalue: float) -> str:
    """Omit the leading zero. Near 0.05, a third decimal shows which side `pvalue` is on."""
    if pvalue < 0.01:
        return "<.01"
    if pvalue >= 0.995:
        return "1"
    decimals = 3 if 0.04 < pvalue < 0.06 else 2
    return format_fixed(pvalue, decimals).removeprefix("0")
