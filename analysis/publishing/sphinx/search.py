"""The search page and its index: the text of each section, which search.js ranks in the browser.

Sphinx's own index records neither how often a word occurs nor which words are adjacent, so it can
neither rank pages nor match a name such as Qwen3-4B.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

# Controls, fallbacks and a figure's code, which repeat on many pages and are not their subject.
_UNINDEXED_SELECTOR = "script, style, noscript, summary, .headerlink, details :is(pre, dt)"
# A figure's code has most of a page's tags, so it is removed before parsing.
_CODE_EXCERPT = re.compile(r'<pre><span></span><span class="linenos">.*?</pre>', re.DOTALL)
_INLINE_TAGS = ["a", "b", "code", "em", "mark", "span", "strong", "sub", "sup"]


def setup(app: Sphinx) -> None:
    """Replace Sphinx's search in `app`."""
    bodies_by_page: dict[str, str] = {}

    def record_body(
        app: Sphinx, page: str, template: str, context: dict, doctree: nodes.document | None
    ) -> None:
        if doctree is not None:
            bodies_by_page[page] = context["body"]

    def generate_search_page(app: Sphinx) -> Iterator[tuple[str, dict, str]]:
        _write_index(app, bodies_by_page)
        yield "search", {}, "search.html"

    app.connect("builder-inited", lambda app: setattr(app.builder, "search", False))
    app.connect("html-page-context", record_body)
    app.connect("html-collect-pages", generate_search_page)


def extract_sections(body: str) -> list[dict[str, str]]:
    """Return each section of the HTML `body`: its `anchor`, `heading`, `text` and `details`.

    `details` is the text of collapsed elements. A section's text excludes its subsections'.
    """
    document = BeautifulSoup(_CODE_EXCERPT.sub("", body), "html.parser")
    for element in document.select(_UNINDEXED_SELECTOR):
        element.extract()
    for element in document.find_all():
        if element.name not in _INLINE_TAGS:
            element.append(" ")  # or the words of adjacent cells would join
    sections = []
    for section in reversed(document.find_all("section")):
        headings = section.find_all(["h1", "h2", "h3", "h4", "h5", "h6"], limit=1)
        sections.append(
            {
                "anchor": str(section.get("id", "")),
                "heading": _remove_text(headings),
                "details": _remove_text(section.find_all("details")),
                "text": _remove_text([section]),
            }
        )
    return sections[::-1]


def _remove_text(elements: list[Tag]) -> str:
    """Remove `elements` from their document, and return their text with single spaces."""
    text = " ".join(element.extract().get_text() for element in elements)
    return " ".join(text.split())


def _write_index(app: Sphinx, bodies_by_page: dict[str, str]) -> None:
    """Write a script, since a page that is opened from disk cannot fetch JSON."""
    contents_titles = {
        page: title
        for contents in app.env.tocs.values()
        for toctree in contents.findall(addnodes.toctree)
        for title, page in toctree["entries"]
    }
    pages: list[dict[str, Any]] = [
        {
            "url": app.builder.get_target_uri(page),
            "fileName": Path(page).name,
            "title": app.env.titles[page].astext(),
            "contentsTitle": contents_titles.get(page) or "",
            "sections": extract_sections(body),
        }
        for page, body in sorted(bodies_by_page.items())
    ]
    index = {"stopwords": sorted(SearchEnglish.stopwords), "pages": pages}
    script = f"{SearchEnglish.js_stemmer_code}\nconst SEARCH_INDEX = {json.dumps(index)};\n"
    Path(app.outdir, "searchindex.js").write_text(script, encoding="utf-8")
