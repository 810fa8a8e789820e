"""`--figure`: a command's result, drawn to a file."""

import io
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import CallbackParam, Context, Option

from analysis.cli.streams import print_note
from analysis.cli.writer import declare_output, write_output
from analysis.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from analysis.tables.base import AnalysisResult
    from analysis.tables.leaderboard import Leaderboard
    from analysis.tables.redraws import Redraws


def _declare_figure(context: Context, parameter: CallbackParam, path: Path | None) -> Path | None:
    """Refuse a figure that cannot be drawn before any time is spent on the results."""
    if path is None:
        return None
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"Cannot draw to {path}: the name must end in .svg, .png or .pdf.")
    if not find_spec("matplotlib"):
        raise InputError('--figure needs the `figures` extra: pip install ".[figures]"')
    import matplotlib

    matplotlib.use("agg")
    return declare_output(context, parameter, path)


FigureFile = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_declare_figure, help="Also draw it, to .svg, .png or .pdf."),
]


def draw_result(result: "AnalysisResult", path: Path) -> None:
    _write_figure(result.plot(), path)


def draw_pairs(leaderboard: "Leaderboard", path: Path) -> None:
    from analysis.figures.results import plot_pair_tests

    _write_figure(plot_pair_tests(leaderboard), path)


def draw_ranks(redraws: "Redraws", path: Path) -> None:
    from analysis.figures.results import plot_redrawn_ranks

    _write_figure(plot_redrawn_ranks(redraws), path)


def _write_figure(ax: "Axes", path: Path) -> None:
    from matplotlib import pyplot

    from analysis.figures.fonts import MissingFontWarning
    from analysis.figures.style import save_figure

    figure, image = ax.figure.figure, io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MissingFontWarning)
        save_figure(figure, image, format=path.suffix[1:].lower())
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print_note(message)
    pyplot.close(figure)
    write_output(path, image.getvalue())
