"""The README and the manual, split into the parts that the tests check."""

import re

from analysis.paths import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("book/manual/*.md"))]}
CODE_BLOCK = re.compile(r"^```(\S*)[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def list_code_blocks(page):
    """Return the language and the content of each fenced block."""
    return CODE_BLOCK.findall(PAGES[page].read_text(encoding="utf-8"))


def read_prose(path):
    return CODE_BLOCK.sub("", path.read_text(encoding="utf-8"))


def list_passages(page):
    """Return each paragraph, list item and table of a page, as one line."""
    passages = re.split(r"\n\n|\n(?=- )", read_prose(PAGES[page]))
    return [" ".join(passage.split()) for passage in passages]
