"""The p-values that two published totals allow."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from analysis.figures.colors import FOREGROUND, MUTED
from analysis.figures.rows import prepare_row_axes
from analysis.figures.style import use_style

MIN_PVALUE = 1e-5  # where the axis starts


@use_style()
def plot_pvalue_ranges(
    ranges: Mapping[str, tuple[float, float]], level: float, *, ax: Axes | None = None
) -> Axes:
    """Plot each label's least and greatest p-value, beside the threshold for `level`."""
    ax = prepare_row_axes(list(ranges), ax, margin=1.0)
    least, greatest = np.clip(list(ranges.values()), MIN_PVALUE, 1).T
    y = np.arange(len(ranges))
    ax.axvline(1 - level, color=MUTED, linewidth=1)
    ax.hlines(y, least, greatest, color=FOREGROUND, linewidth=2)
    ax.scatter([*least, *greatest], [*y, *y], color=FOREGROUND, marker="|", clip_on=False)
    ax.set(xscale="log", xlim=(MIN_PVALUE, 1))
    ax.set_xticks([MIN_PVALUE, 1e-3, 1 - level, 1], ["≤ 0.00001", "0.001", f"{1 - level:g}", "1"])
    ax.minorticks_off()
    ax.set_xlabel("Possible p-values; left of the line is significant")
    return ax
