"""The Sphinx extension that `_config.yml` loads: an audited, self-contained and small site."""

import re
from typing import Any

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.writers.html5 import HTML5Translator

from analysis.paths import PACKAGE
from analysis.publishing.sphinx import audit, search
from analysis.publishing.sphinx.downloads import ColabLink
from analysis.publishing.sphinx.shared_kernel import share_kernel
from analysis.publishing.templating import render_template

_UNUSED_ASSET = re.compile("thebe|design|toggle", re.IGNORECASE)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("figure-list", audit.FigureList)
    app.add_directive("colab-link", ColabLink)
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
    app.add_css_file("book.css", priority=900)
    app.add_css_file("icons.css")
    app.add_js_file("book.js")
    app.add_js_file("tables.js")
    search.setup(app)
    app.connect("builder-inited", share_kernel)
    app.connect("config-inited", _add_static_files)
    app.connect("env-get-outdated", audit.invalidate_all_pages)
    app.connect("env-check-consistency", audit.require_figure_list)
    app.connect("doctree-resolved", audit.check_images_are_audited)
    app.connect("doctree-resolved", audit.append_source_link)
    app.connect("doctree-resolved", audit.render_figure_list)
    app.connect("html-page-context", _drop_unused_assets, priority=900)
    app.connect("build-finished", audit.write_audit_files)
    return {"parallel_read_safe": False}


def _add_static_files(app: Sphinx, config: Config) -> None:
    static_paths = [
        PACKAGE / "publishing" / "static",
        PACKAGE / "widgets" / "frontend" / "widget-host.js",
    ]
    config.html_static_path = [*config.html_static_path, *map(str, static_paths)]
    config.templates_path = [str(PACKAGE / "publishing" / "theme"), *config.templates_path]


def _write_mathml(writer: HTML5Translator, node: nodes.Element) -> None:
    """MathML needs no script and no font download."""
    is_block = not isinstance(node, nodes.math)
    mathml = tex2mathml(node.astext(), as_block=is_block)
    writer.body.append(render_template("math_block.html", mathml=mathml) if is_block else mathml)
    raise nodes.SkipNode


def _drop_unused_assets(
    app: Sphinx, page: str, template: str, context: dict, doctree: object
) -> None:
    """Jupyter Book always loads these. They add bytes, and Thebe's inline script throws."""
    for key in ("script_files", "css_files"):
        context[key][:] = [asset for asset in context[key] if not _is_unused(asset)]


def _is_unused(asset: Any) -> bool:
    if "widget" in asset.attributes.get("type", ""):
        return False  # a widget's state can contain any text
    name = asset.filename or asset.attributes.get("body", "")
    return _UNUSED_ASSET.search(str(name)) is not None
