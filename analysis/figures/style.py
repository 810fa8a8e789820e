"""The style, axes and legend that all figures share, and saving a figure."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.figures.colors import FAINT, FOREGROUND, MUTED
from analysis.figures.fonts import MissingFontWarning, add_fallback_fonts

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "grid.color": FAINT,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "whichmodel",
    "text.color": FOREGROUND,
    "text.parse_math": False,  # a model's name may hold dollar signs
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}
_UNDATED_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_NARROW_WIDTH = 5  # inches
_FOOTNOTE_ID = "footnote"
_FOOTNOTE_CHARACTERS_PER_INCH = 15


@contextmanager
def use_style() -> Iterator[None]:
    """Apply the project's style for one block or, as a decorator, one function."""
    with mpl.rc_context(_STYLE):
        yield


def get_or_create_axes(ax: Axes | None, *, height: float) -> Axes:
    """Return `ax`, or if it is None, new axes of the default width and `height` inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, _ = mpl.rcParams["figure.figsize"]
    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def get_figure_width(ax: Axes) -> float:
    """Return the width in inches of the figure that contains `ax`."""
    return ax.figure.bbox.width / ax.figure.dpi


def is_narrow(ax: Axes) -> bool:
    """Return whether the figure that contains `ax` is sized for a phone."""
    return get_figure_width(ax) < _NARROW_WIDTH


def format_score_axis(axis: Axis, *, bounds: tuple[float, float] = (0, 1), unit: str = "%") -> None:
    """Set the ticks and grid of an axis of scores.

    Args:
        axis: The x or y axis.
        bounds: The range of possible scores. With (0, 1), tick values are multiplied by 100.
        unit: The suffix of the tick labels, if `bounds` is (0, 1).
    """
    is_fraction = tuple(bounds) == (0, 1)
    factor = 100 if is_fraction else 1
    suffix = unit if is_fraction else ""

    def format_tick(value: float, _position: int) -> str:
        return f"{round(value * factor, 9):zg}{suffix}"

    axis.set_major_locator(MaxNLocator(4 if is_narrow(axis.axes) else 6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(format_tick))
    axis.grid(True)


def format_gap_axis(ax: Axes, bounds: tuple[float, float]) -> None:
    """Make the x axis of `ax` show differences between scores within `bounds`."""
    format_score_axis(ax.xaxis, bounds=bounds, unit="")
    ax.set_xlabel("Gap in points" if tuple(bounds) == (0, 1) else "Gap")


def format_size_axis(ax: Axes, min_size: float, max_size: float) -> None:
    """Make the x axis of `ax` a logarithmic count of questions, from `min_size` to `max_size`."""
    ax.set_xscale("log")
    ax.set_xlim(min_size / 1.12, max_size * 1.12)
    is_dense = max_size / min_size > (100 if is_narrow(ax) else 3000)
    mantissas = [1] if is_dense else [1, 3]
    candidates = [mantissa * 10**exponent for exponent in range(8) for mantissa in mantissas]
    ticks = [size for size in candidates if min_size <= size <= max_size]
    if len(ticks) < 4:  # the limits fit as ticks too
        inner_ticks = [tick for tick in ticks if min_size * 1.6 < tick < max_size / 1.6]
        ticks = sorted({round(min_size), *inner_ticks, round(max_size)})
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlabel("Questions")


def escape_legend_label(label: str) -> str:
    """Prefix `label` with a space: Matplotlib omits a label that starts with an underscore."""
    return f" {label}"


def add_legend(ax: Axes) -> None:
    """Add a legend above `ax`, where it cannot cover data; in one row if it fits."""
    handles, labels = ax.get_legend_handles_labels()
    character_count = sum(len(label) + 7 for label in labels)  # a handle is about 7 wide
    fits_one_row = character_count < 13 * get_figure_width(ax)
    ax.figure.legend(
        handles,
        labels,
        loc="outside upper left" if ax.figure.get_constrained_layout() else "upper left",
        ncols=len(labels) if fits_one_row else 1,
    )


def describe_omission(drawn_count: int, total_count: int, which: str, plural_noun: str) -> str:
    """Return a sentence on how many rows a figure leaves out; empty if it has them all."""
    if drawn_count >= total_count:
        return ""
    omitted_count = total_count - drawn_count
    return f"The {which} {drawn_count} {plural_noun} are drawn, and {omitted_count:,} are left out."


@use_style()
def add_footnote(ax: Axes, *sentences: str) -> None:
    """Add `sentences` below the x axis, after any earlier footnote. Empty ones are skipped."""
    footnote = next((text for text in ax.texts if text.get_gid() == _FOOTNOTE_ID), None)
    earlier_lines = footnote.get_text().split("\n") if footnote else []
    is_panel = len(ax.figure.axes) > 1  # then the footnote must stay below its own axes
    width = ax.bbox.width / ax.figure.dpi if is_panel else get_figure_width(ax)
    line_width = max(1, int(_FOOTNOTE_CHARACTERS_PER_INCH * width))
    lines = textwrap.wrap(" ".join(filter(None, sentences)), line_width)
    if not lines:
        return
    if footnote is None:
        x_coordinates = "axes fraction" if is_panel else "subfigure fraction"
        position = {"xy": (0.01, 0), "xycoords": (x_coordinates, ax.xaxis.label)}
        offset = {"xytext": (0, -8), "textcoords": "offset points"}
        style = {"color": MUTED, "fontsize": 8, "va": "top", "gid": _FOOTNOTE_ID}
        footnote = ax.annotate("", **position, **offset, **style)  # type: ignore[arg-type]
    footnote.set_text("\n".join([*earlier_lines, *lines]))


def save_figure(figure: Figure, target: str | Path | IO, *, format: str | None = None) -> None:
    """Write a figure, with identical bytes on every call.

    Args:
        figure: The figure to write.
        target: A path or an open file.
        format: "svg", "png" or "pdf"; by default, the suffix of `target`.
    """
    format = format or Path(str(target)).suffix.lstrip(".").lower()
    if format not in ("svg", "png", "pdf"):
        raise InputError(f"Cannot draw to {target}: the name must end in .svg, .png or .pdf.")
    with use_style(), warnings.catch_warnings():
        # An SVG's text is not outlined, so the viewer's fonts supply any missing glyph.
        missing_characters = "" if format == "svg" else add_fallback_fonts(figure)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(target, format=format, dpi=160, metadata=_UNDATED_METADATA.get(format))
    if missing_characters:
        character_list = format_name_list(missing_characters, 8, " ")
        message = (
            f"Matplotlib knows no font with {character_list}, so the figure "
            "shows boxes in their place. Draw it to .svg, which uses the viewer's fonts."
        )
        warnings.warn(message, MissingFontWarning, stacklevel=2)
