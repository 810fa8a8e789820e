"""Where an audit's suspect questions are."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from analysis.figures.colors import MUTED
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import add_footnote, describe_omission, format_score_axis, use_style

MAX_GROUP_COUNT = 20


@use_style()
def plot_suspect_rates(groups: Sequence[tuple[str, int, int]], *, ax: Axes | None = None) -> Axes:
    """Plot the proportion of each group's questions that are suspect.

    Args:
        groups: Each one's name, number of flags and number of questions; the most flagged first.
        ax: The axes to draw on; by default, new ones.
    """
    drawn = groups[:MAX_GROUP_COUNT]
    ax = prepare_row_axes([name for name, _, _ in drawn], ax)
    bars = ax.barh(range(len(drawn)), [count / size for _, count, size in drawn], 0.6, color=MUTED)
    ax.bar_label(bars, [f"{count:,} of {size:,}" for _, count, size in drawn], padding=3)
    ax.set_xlim(0, 1.25 * max(ax.get_xlim()[1], 0.01))
    format_score_axis(ax.xaxis)
    ax.set_xlabel("Suspect questions")
    add_footnote(ax, describe_omission(MAX_GROUP_COUNT, len(groups), "top", "groups"))
    return ax
