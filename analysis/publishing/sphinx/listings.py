"""Highlighted source code, as excerpts and as complete files, with its original line numbers."""

import re
from dataclasses import dataclass
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import MarkdownLexer, PythonLexer, TextLexer
from sphinx.pycode import ModuleAnalyzer

from analysis.paths import PACKAGE

_LEXERS = {".py": PythonLexer, ".md": MarkdownLexer}
_AUDITED_PACKAGES = ("tables", "published", "stats")
_CODE_CELL = re.compile(r"^```\{code-cell\}.*\n(?::.*\n)*\n*((?s:.*?))\n```$", re.MULTILINE)


@dataclass(frozen=True)
class Excerpt:
    """A range of lines in a source file.

    Attributes:
        file: The file's path relative to a checkout's root.
        path: The file's path during this build.
        name: The function's name, or "cell".
        first_line: The number of the first line, counting from 1.
        last_line: The number of the last line, inclusive.
    """

    file: str
    path: Path
    name: str
    first_line: int
    last_line: int

    @property
    def listing_url(self) -> str:
        return get_listing_url(self.file)

    def read_source(self) -> str:
        lines = self.path.read_text(encoding="utf-8").split("\n")
        return "\n".join(lines[self.first_line - 1 : self.last_line])

    def render_html(self) -> str:
        """Return the lines, highlighted and numbered."""
        formatter = HtmlFormatter(linenos="inline", linenostart=self.first_line)
        return str(highlight(self.read_source(), PythonLexer(), formatter))


def find_function_excerpt(location: str) -> Excerpt:
    """Return the lines of `location`, a `file:function` of this package; KeyError if absent."""
    file, name = location.split(":")
    path = PACKAGE.parent / file
    analyzer = ModuleAnalyzer.for_file(str(path), file)
    analyzer.find_tags()
    _, first_line, last_line = analyzer.tags[name]
    return Excerpt(file, path, name, first_line, last_line)


def list_cell_excerpts(file: str, path: Path) -> list[Excerpt]:
    """Return the lines of each code cell of the chapter `file` at `path`."""
    text = path.read_text(encoding="utf-8")
    spans = (match.span(1) for match in _CODE_CELL.finditer(text))
    return [
        Excerpt(file, path, "cell", text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1)
        for start, end in spans
    ]


def list_audited_modules() -> dict[str, Path]:
    """Return every module between a verb and its formulas, by its path in a checkout."""
    paths = (path for name in _AUDITED_PACKAGES for path in sorted((PACKAGE / name).rglob("*.py")))
    return {path.relative_to(PACKAGE.parent).as_posix(): path for path in paths}


def get_listing_url(file: str) -> str:
    """Return the site-relative URL of the listing of `file`."""
    return f"_code/{file}.html"


def render_file(path: Path, *, is_highlighted: bool) -> str:
    """Return the file at `path` as HTML, with an anchor on each line. Highlighting is slow."""
    lexer_class = _LEXERS[path.suffix] if is_highlighted else TextLexer
    formatter = HtmlFormatter(linenos="inline", linespans="L")
    return str(highlight(path.read_text(encoding="utf-8"), lexer_class(stripnl=False), formatter))
