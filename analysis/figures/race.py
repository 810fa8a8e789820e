"""A race in progress: each model's running score, and one pair's lead against a margin."""

import pandas as pd
from matplotlib.axes import Axes

from analysis.data.names import shorten_names
from analysis.figures.colors import FOREGROUND, MUTED
from analysis.figures.palette import assign_model_colors
from analysis.figures.style import (
    add_legend,
    escape_legend_label,
    format_score_axis,
    format_size_axis,
    get_or_create_axes,
    use_style,
)


@use_style()
def plot_race(rounds: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each model's score against the questions asked, with a cross at its elimination.

    Args:
        rounds: `Race.rounds`, with the columns `model, size, score, out`.
        ax: The axes to draw on; by default, new ones.
    """
    display_names = shorten_names(rounds["model"])
    colors = assign_model_colors(rounds["model"].unique())
    ax = get_or_create_axes(ax, height=3.2 + 0.2 * len(display_names))
    for model, model_rounds in rounds.groupby("model", sort=False):
        label = escape_legend_label(display_names[model])
        elimination = model_rounds[model_rounds["out"]]
        ax.plot(
            model_rounds["size"],
            model_rounds["score"],
            ".-",
            markevery=[-1],
            color=colors[model],
            label=label,
        )
        ax.plot(elimination["size"], elimination["score"], "X", color=colors[model], markersize=8)
    format_size_axis(ax, rounds["size"].min(), rounds["size"].max())
    format_score_axis(ax.yaxis)
    ax.set(xlabel="Questions asked; a cross marks an elimination", ylabel="Score so far")
    add_legend(ax)
    return ax


@use_style()
def plot_lead(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot one model's lead and its bounds against the questions asked, and where the race stops.

    Args:
        table: With the columns `size, lead, low, high, margin, is_stop`.
        ax: The axes to draw on; by default, new ones.
    """
    ax = get_or_create_axes(ax, height=3.4)
    sizes = table["size"]
    ax.fill_between(sizes, table["low"], table["high"], color=MUTED, alpha=0.25, linewidth=0)
    ax.plot(sizes, table["lead"], color=FOREGROUND, linewidth=1.6, label="Lead so far")
    ax.axhline(0, color=MUTED, linewidth=0.8, zorder=1)
    ax.plot(sizes, -table["margin"], color=MUTED, linestyle="--", label="Margin")
    stop = table[table["is_stop"]]
    ax.plot(stop["size"], stop["low"], "o", color=FOREGROUND, label="The race stops")
    format_size_axis(ax, sizes.min(), sizes.max())
    format_score_axis(ax.yaxis, unit="")
    ax.set_ylabel("Lead in points")
    add_legend(ax)
    return ax
