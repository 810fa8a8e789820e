"""A MyST-NB plugin that renders a chapter's figures and inline values.

`pyproject.toml` registers it as an entry point.
"""

import ast
import re
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from myst_nb.core.render import MimeData, MimeRenderPlugin, NbElementRenderer

from analysis.publishing.record import MIME_TYPE
from analysis.publishing.sphinx.audit import register_figure
from analysis.publishing.sphinx.listings import list_cell_excerpts


class BookOutputs(MimeRenderPlugin):
    mime_priority_overrides: ClassVar = [("*", MIME_TYPE, 1)]

    @staticmethod
    def handle_mime(
        renderer: NbElementRenderer, data: MimeData, inline: bool
    ) -> list[nodes.Element] | None:
        page_renderer: Any = renderer.renderer
        # MyST-NB loads its plugins for every project in the environment.
        env = page_renderer.sphinx_env
        if not (env and "analysis.publishing.extension" in env.app.extensions):
            return None
        if data.mime_type == MIME_TYPE:
            return [_render_figure(page_renderer, data)]
        if inline and data.mime_type == "text/plain":
            return [_render_inline_value(data.string)]
        return None


def _render_figure(page_renderer: Any, data: MimeData) -> nodes.Element:
    env = page_renderer.sphinx_env
    record: Any = data.content
    preceding_cells = page_renderer.nb_client.notebook.cells[: data.cell_index]
    display_index = sum(cell.cell_type == "code" for cell in preceding_cells)
    path = Path(env.doc2path(env.docname))
    chapter_cells = list_cell_excerpts(f"{env.docname}.md", path)[: display_index + 1]
    return register_figure(env, record, chapter_cells)


def _render_inline_value(value_repr: str) -> nodes.Element:
    """Return the value itself, without the escapes of `value_repr` and without smart quotes."""
    if not re.fullmatch(r"'.*'|\".*\"|\d+", value_repr):
        raise ValueError(f"An inline value must be a str or a non-negative int, got {value_repr}.")
    return nodes.inline(text=str(ast.literal_eval(value_repr)), support_smartquotes=False)
