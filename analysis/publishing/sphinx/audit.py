"""The audit trail: each figure's files and code, and the page that lists every figure."""

import re
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

from analysis.publishing.provenance import VERBS
from analysis.publishing.record import KINDS, FigureRecord
from analysis.publishing.sphinx.archive import write_archive
from analysis.publishing.sphinx.figure_provenance import FigureProvenance
from analysis.publishing.sphinx.listings import (
    Excerpt,
    find_function_excerpt,
    get_listing_url,
    list_audited_modules,
    render_file,
)
from analysis.publishing.templating import render_template

_LOGGER = logging.getLogger(__name__)
_IMAGE_TAG = re.compile(r"<(img|svg|canvas)\b")


class figure_list(nodes.General, nodes.Element):
    """A placeholder for the list of figures, replaced once every chapter has been read."""


class FigureList(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        vars(self.env)["has_figure_list"] = True
        return [figure_list()]


def register_figure(
    env: BuildEnvironment, record: FigureRecord, chapter_cells: list[Excerpt]
) -> nodes.Element:
    """Add `record` and the `chapter_cells` before it to the audit in `env`; return its node."""
    figures = _get_figures(env)
    name = record["name"]
    if name in figures:
        _LOGGER.warning("Two figures are named %r.", name, location=env.docname)
    figures[name] = FigureProvenance(record, env.docname, chapter_cells, Path(env.srcdir))
    html = _render_for_page("figure.html", f"{env.docname}.html", figure=figures[name])
    return nodes.raw("", html, format="html", audited=True)


def invalidate_all_pages(app: Sphinx, env: BuildEnvironment, *changes: object) -> set[str]:
    """Mark every page as outdated, since Sphinx does not track a chapter's data or imports."""
    _get_figures(env).clear()
    vars(env)["has_figure_list"] = False
    return set(env.found_docs)


def check_images_are_audited(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Warn about each image in `doctree` that the list of figures would omit."""
    images = [*doctree.findall(nodes.image)]
    for raw in doctree.findall(nodes.raw):
        if not raw.get("audited") and _IMAGE_TAG.search(raw.astext()):
            images.append(raw)
    for image in images:
        _LOGGER.warning("This image is not on the audit page: use Figure.show.", location=image)


def append_source_link(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """End each page that runs code with a link to its source listing."""
    if docname not in _list_notebook_pages(app.env):
        return
    url = relative_uri(f"{docname}.html", get_listing_url(f"{docname}.md"))
    link = nodes.reference(text="Page source", refuri=url, internal=True)
    description = nodes.Text(": the code behind every number here.")
    doctree += nodes.paragraph("", "", link, description, classes=["wm-page-source"])


def render_figure_list(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Replace each `figure_list` placeholder in `doctree`."""
    for placeholder in list(doctree.findall(figure_list)):
        pages = list(app.env.collect_relations())
        figures = sorted(_get_figures(app.env).values(), key=lambda item: pages.index(item.page))
        titles = {figure.page: app.env.titles[figure.page].astext() for figure in figures}
        page_url = f"{docname}.html"
        html = _render_for_page(
            "figure_list.html",
            page_url,
            figures=figures,
            titles=titles,
            verbs=list(map(find_function_excerpt, VERBS)),
            module_urls={file: get_listing_url(file) for file in list_audited_modules()},
        )
        placeholder.replace_self(nodes.raw("", html, format="html"))


def require_figure_list(app: Sphinx, env: BuildEnvironment) -> None:
    """Warn if the book has figures, and no `figure-list` directive."""
    if _get_figures(env) and not vars(env)["has_figure_list"]:
        _LOGGER.warning("No page lists the figures: the audit page is missing.")


def write_audit_files(app: Sphinx, exception: Exception | None) -> None:
    """Write each figure's files and download, its inputs under `data/`, and source listings."""
    if exception:
        return
    figures = list(_get_figures(app.env).values())
    for file in {file for figure in figures for file in figure.published_inputs}:
        shutil.copyfile(Path(app.srcdir, file), _prepare_output_path(app, file))
    for figure in figures:
        if figure.has_download:
            write_archive(figure, _prepare_output_path(app, figure.download_url))
    texts_by_url = _render_figure_files(figures) | _render_listings(app.env, figures)
    for url, text in texts_by_url.items():
        _prepare_output_path(app, url).write_text(text, encoding="utf-8", newline="")


def _render_figure_files(figures: list[FigureProvenance]) -> dict[str, str]:
    texts_by_url = {}
    for figure in figures:
        for suffix, text in figure.files.items():
            texts_by_url[figure.get_url(suffix)] = text
        if figure.record["inputs"]:
            url = figure.get_url("-inputs.html")
            texts_by_url[url] = _render_for_page("inputs.html", url, figure=figure)
    return texts_by_url


def _render_listings(env: BuildEnvironment, figures: list[FigureProvenance]) -> dict[str, str]:
    source_paths = {f"{page}.md": Path(env.doc2path(page)) for page in _list_notebook_pages(env)}
    if vars(env)["has_figure_list"]:
        source_paths |= list_audited_modules()
    figures_by_file = defaultdict(list)
    for figure in figures:
        figure_paths = {excerpt.file: excerpt.path for excerpt in figure.excerpts}
        source_paths |= figure_paths
        for file in figure_paths:
            figures_by_file[file].append(figure)
    texts_by_url = {}
    for file, path in source_paths.items():
        url = get_listing_url(file)
        page = file.removesuffix(".md")
        texts_by_url[url] = _render_for_page(
            "listing.html",
            url,
            file=file,
            code=render_file(path, is_highlighted=bool(figures_by_file[file])),
            page=page if page in env.found_docs else None,
            figures=figures_by_file[file],
        )
    return texts_by_url


def _prepare_output_path(app: Sphinx, file: str) -> Path:
    path = Path(app.outdir, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _get_figures(env: BuildEnvironment) -> dict[str, FigureProvenance]:
    figures: dict[str, FigureProvenance] = vars(env).setdefault("audited_figures", {})
    return figures


def _list_notebook_pages(env: BuildEnvironment) -> list[str]:
    return [page for page in env.found_docs if "kernelspec" in env.metadata[page]]


def _render_for_page(template_name: str, page_url: str, **context: Any) -> str:
    """Render a template whose links are relative to `page_url`."""
    make_relative = partial(relative_uri, page_url)
    return render_template(template_name, make_relative=make_relative, kinds=KINDS, **context)
