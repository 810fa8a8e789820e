"""The axes and labels of figures with one row for each model or pair."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from analysis.data.names import MAX_NAME_WIDTH, measure_display_width, shorten_names
from analysis.figures.colors import FOREGROUND
from analysis.figures.model_labels import label_models
from analysis.figures.style import get_figure_width, get_or_create_axes, is_narrow

_MIN_ROW_HEIGHT = 0.27  # inches
_UNPRINTABLE_CATEGORIES = ("Cc", "Cs", "Cn")  # control, surrogate and unassigned code points
_WORD_WITH_SEPARATOR = re.compile(r"[^-_/ …]+[-_/ …]?|.")


def prepare_row_axes(labels: Sequence[str], ax: Axes | None, *, margin: float = 0.9) -> Axes:
    """Return axes with a labeled row at y = 0, 1, 2... from the top.

    Args:
        labels: One for each row, of one or two lines. Long lines are wrapped.
        ax: The axes to configure, or None for a new figure as tall as the rows need.
        margin: The inches of a new figure's height that are not rows.
    """
    is_new_figure = ax is None
    ax = get_or_create_axes(ax, height=margin)
    characters_per_inch = 5.4 if is_narrow(ax) else 6.2
    max_width = int(get_figure_width(ax) * characters_per_inch)
    wrapped_labels = [wrap_label(label, max_width) for label in labels]
    if is_new_figure:
        line_count = max(label.count("\n") for label in wrapped_labels) + 1
        row_height = max(_MIN_ROW_HEIGHT, 0.15 * line_count + 0.06)
        ax.figure.figure.set_figheight(margin + len(labels) * row_height)
    font_size = 8.5 if is_narrow(ax) else 9
    ax.set_yticks(range(len(labels)), wrapped_labels, color=FOREGROUND, fontsize=font_size)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    return ax


def format_pair_labels(pairs: pd.DataFrame) -> list[str]:
    """Return a two-line label for each row of `pairs`, from its columns `a` and `b`."""
    display_names = label_models([*pairs["a"], *pairs["b"]])
    model_pairs = zip(pairs["a"], pairs["b"], strict=True)
    return [f"{display_names[a]}\nvs {display_names[b]}" for a, b in model_pairs]


def wrap_label(label: str, max_width: int) -> str:
    lines = []
    for line in label.split("\n")[:2]:
        lines += _wrap_line(_sanitize_line(line), max_width)
    return "\n".join(lines)


def _sanitize_line(line: str) -> str:
    """Replace unprintable characters with spaces, and abbreviate a very long line."""
    line = "".join(
        " " if unicodedata.category(character) in _UNPRINTABLE_CATEGORIES else character
        for character in line
    )
    return shorten_names([line])[line] if measure_display_width(line) > 2 * MAX_NAME_WIDTH else line


def _wrap_line(line: str, max_width: int) -> list[str]:
    """Break between words, and inside one only if it exceeds `max_width` by itself.

    `textwrap` counts code points, so it would underestimate East Asian text.
    """
    lines = [""]
    for word in _WORD_WITH_SEPARATOR.findall(line):
        chunks = [word] if measure_display_width(word.strip()) <= max_width else list(word)
        for chunk in chunks:
            if measure_display_width((lines[-1] + chunk).rstrip()) > max_width:
                lines.append("")
            lines[-1] += chunk
    return list(map(str.strip, lines))
