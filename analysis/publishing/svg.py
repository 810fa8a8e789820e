"""Drawing a chapter's plot as SVG, which is the largest part of a build's time."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.font_manager import FontProperties

from analysis.figures.style import use_style

_POINTS_PER_INCH = 72
_PAGE_FONTS = "font-family: system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_MATPLOTLIB_FONTS = re.compile(r"font-family: 'DejaVu Sans'[^;\"]*;? ?")
_MISSING_GLYPH_WARNING = "Glyph .* missing|Matplotlib currently does not"  # the viewer has fonts
_TEXT_METRICS: dict[tuple[str, FontProperties, Any], Any] = {}


class _CachingRenderer(RendererSVG):
    """Matplotlib caches a text's size for one renderer, and most labels recur in many figures."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if (s, prop, ismath) not in _TEXT_METRICS:
            metrics = super().get_text_width_height_descent(s, prop, ismath)
            _TEXT_METRICS[s, prop.copy(), ismath] = metrics
        return _TEXT_METRICS[s, prop, ismath]


class _Canvas(FigureCanvasSVG):
    """A canvas with one renderer for the layout and the drawing; `savefig` would draw twice."""

    renderer: RendererSVG

    def get_renderer(self) -> RendererSVG:
        return self.renderer


def render_svg(draw_plot: Callable[[], Axes], width: float) -> str:
    """Return the plot as a transparent SVG of `width` inches that uses the page's fonts."""
    with mpl.rc_context({"figure.figsize": (width, 3), "figure.dpi": _POINTS_PER_INCH}):
        figure = draw_plot().figure.figure
    pyplot.close(figure)
    for background in [figure.patch, *(ax.patch for ax in figure.axes)]:
        background.set_visible(False)
    buffer = io.StringIO()
    with use_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _MISSING_GLYPH_WARNING)
        renderer = _CachingRenderer(*figure.bbox.size, buffer, metadata={"Date": None})
        _Canvas(figure).renderer = renderer
        figure.draw(renderer)
        renderer.finalize()
    svg = _MATPLOTLIB_FONTS.sub("", buffer.getvalue())
    return svg.replace("</style>", f"text{{{_PAGE_FONTS}}}</style>", 1)
