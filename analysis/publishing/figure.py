"""Displaying a figure or a table in a chapter, with everything needed to audit it."""

import copy
import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.axes import Axes

from analysis.figures.model_labels import use_display_names
from analysis.publishing.provenance import locate_code, trace_methods
from analysis.publishing.record import KINDS, MIME_TYPE, FigureRecord
from analysis.publishing.svg import render_svg
from analysis.publishing.templating import render_template
from analysis.reports.renderers.csv import render_csv
from analysis.tables import wording

# Inches. A phone gets its own SVG, since the text of a scaled-down one is illegible.
_VARIANT_WIDTHS = {"wide": 7.0, "narrow": 3.6}
_MODEL_COLUMNS = ("model", "Model", "a", "b")
_MAX_OMITTED_NAME_COUNT = 6

# The CSV of each figure that this process has shown, by name, for `recompute.check_table`.
COMPUTED_TABLES: dict[str, str] = {}


class Figure:
    """Compute a figure's table inside `with Figure(...) as figure`, then call `figure.show`.

    Args:
        name: Unique in the book; it names the figure's files and its anchor.
        inputs: SHA-256 of each file behind the table.
        seed: The seed of any random draws; pass `figure.seed` on to them.
        statistics: `file:function` behind a table that was computed before the build.
            What runs inside the block is added automatically.
        prepared_by: `file:function` that wrote the inputs.
        kind: One or several of `KINDS`. By default, those that `data/sources.toml` gives `inputs`.
        display_names: Every model that was read, with its short name. If the table lists some of
            them, the caption names the others.
    """

    def __init__(
        self,
        name: str,
        inputs: Mapping[str, str] | None = None,
        *,
        seed: int | None = None,
        statistics: Iterable[str] = (),
        prepared_by: str = "",
        kind: str | Sequence[str] = "",
        display_names: Mapping[str, str] | None = None,
    ) -> None:
        kinds = kind.split() if isinstance(kind, str) else list(kind)
        if not KINDS.keys() >= set(kinds):
            raise ValueError(f"`kind` must be among {', '.join(KINDS)}, got {kind!r}.")
        self.name = name
        self.inputs = dict(inputs or {})
        self.seed = seed
        self._prepared_by = prepared_by
        self._kinds = kinds
        self._display_names = dict(display_names or {})
        self._initial_execution_count = _get_execution_count()
        self._explicit_methods = list(statistics)
        self._traced_methods: list[str] = []
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        self._traced_methods = self._exit_stack.enter_context(trace_methods())
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._exit_stack.close()

    def copy(self, name: str) -> Self:
        """Return the figure `name`, which shows another part of what this one computed."""
        figure = copy.copy(self)
        figure.name = name
        return figure

    def show(
        self,
        plot: Callable[..., Axes],
        table: pd.DataFrame,
        *,
        title: str,
        caption: str,
        alt: str,
        widget: object = None,
        **options: Any,
    ) -> None:
        """Display `plot(table, **options)`.

        Args:
            plot: A function of `analysis.figures`.
            table: The data, which is also published as CSV.
            title: The start of the caption, and the entry on the audit page.
            caption: The rest of the caption.
            alt: The image's alternative text.
            widget: Displayed instead of the image, unless scripts are off.
            **options: Keyword arguments of `plot`.
        """
        record = self._build_record(table, title, caption)
        if get_ipython() is None:  # a script needs only the table
            return
        with use_display_names(self._display_names):
            record["svg_variants"] = {
                variant: render_svg(partial(plot, table, **options), width)
                for variant, width in _VARIANT_WIDTHS.items()
            }
        record["drawn_by"] = locate_code(inspect.unwrap(plot).__code__)
        record["alt"] = alt
        record["is_widget_fallback"] = widget is not None
        mime_bundle: dict[str, object] = {MIME_TYPE: record}
        if widget is None:  # the image, for a chapter opened in JupyterLab
            svg = record["svg_variants"]["wide"]
            mime_bundle["text/html"] = render_template("preview.html", svg=svg, alt=alt)
        else:
            display(widget)
        display(mime_bundle, raw=True)

    def show_table(self, table: pd.DataFrame, *, title: str, caption: str = "") -> None:
        """Display `table`, whose cells are already formatted, with `title` and `caption`."""
        record = self._build_record(table, title, caption)
        if get_ipython() is None:
            return
        record["html"] = _render_table(table)
        display({MIME_TYPE: record, "text/html": record["html"]}, raw=True)

    def _build_record(self, table: pd.DataFrame, title: str, caption: str) -> FigureRecord:
        models = [str(model) for column in _MODEL_COLUMNS for model in table.get(column, ())]
        COMPUTED_TABLES[self.name] = render_csv(table)
        return FigureRecord(
            name=self.name,
            title=title,
            caption=f"{caption} {self._describe_omissions(set(models))}".strip(),
            kinds=self._kinds,
            alt="",
            svg_variants={},
            html="",
            table=COMPUTED_TABLES[self.name],
            models=list(dict.fromkeys(models)),
            cell_offset=_get_execution_count() - self._initial_execution_count,
            line_number=_get_cell_line_number(),
            prepared_by=self._prepared_by,
            drawn_by="",
            statistics=list(dict.fromkeys([*self._explicit_methods, *self._traced_methods])),
            inputs=self.inputs,
            seed=self.seed,
            is_widget_fallback=False,
        )

    def _describe_omissions(self, listed_names: set[str]) -> str:
        omitted_names = [
            display_name
            for model, display_name in self._display_names.items()
            if listed_names.isdisjoint([model, display_name])
        ]
        if not (listed_names and omitted_names):
            return ""
        count = f"{len(omitted_names):,} of the {len(self._display_names):,} models"
        return f"Not shown, {count}: {wording.join_names(omitted_names, _MAX_OMITTED_NAME_COUNT)}."


def _get_cell_line_number() -> int:
    """Return the line that the innermost top-level code is executing."""
    frames = traceback.walk_stack(inspect.currentframe())
    return next(number for frame, number in frames if frame.f_code.co_name == "<module>")


def _get_execution_count() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def _render_table(table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        html = table.to_html(index=False, border=0, escape=True, justify="left", na_rep="")
    return render_template("table.html", table=html)
