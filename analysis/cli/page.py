"""`--html`: writing the page, and withdrawing that of an earlier run."""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.cli.writer import is_output, write_output
from analysis.files.atomic import replace_file

if TYPE_CHECKING:
    from analysis.reports.document import Report

# How every page that whichmodel has written begins.
PAGE_START = (
    b'<!doctype html><html lang="en"><meta charset="utf-8">\n'
    b'<meta name="viewport" content="width=device-width,initial-scale=1">\n'
    b'<link rel="icon" href="data:,">'
)
NO_VERDICT = (
    b'<title>No verdict</title><meta name="color-scheme" content="light dark">\n'
    b'<body style="font-family:system-ui,sans-serif"><h1>No verdict</h1>\n'
    b"<p>The latest run of whichmodel stopped or has not finished. Its output gives the cause.\n"
)

_arguments: ContextVar[tuple[str, ...]] = ContextVar("arguments", default=())


def start_page(command_name: str, arguments: Sequence[str]) -> None:
    """Record the command, and replace an earlier page at its `--html` by one with no verdict.

    This precedes parsing, so that neither a usage error nor a kill leaves a stale verdict. Any
    file that is not such a page stays as it is until the new page is ready.
    """
    _arguments.set((command_name, *arguments))
    if {"--help", "-h"} & set(arguments):
        return
    names = [value for flag, value in pairwise(_split_options(arguments)) if flag == "--html"]
    for path in map(Path, names):
        with suppress(OSError, ValueError):  # `check_outputs` reports a path that is unwritable
            if path.is_file() and _is_page(path):
                replace_file(path, PAGE_START + NO_VERDICT)


def write_page(path: Path, report: "Report") -> None:
    """Write `report` with the running command, whose other input files it lists too."""
    from analysis.redaction import find_secrets, redact_text
    from analysis.reports.renderers.html import render_page

    arguments = _arguments.get()
    named_files = filter(_is_input_file, map(Path, _split_options(arguments[1:])))
    report = replace(report, files=[*report.files, *named_files])
    secrets = find_secrets(arguments)
    public_arguments = [redact_text(argument, secrets) for argument in arguments]
    write_output(path, render_page(report, public_arguments).encode())


def _split_options(arguments: Sequence[str]) -> list[str]:
    """Return `arguments` with each `--option=value` as two."""
    pieces = (word.split("=", 1) if word.startswith("--") else [word] for word in arguments)
    return [piece for group in pieces for piece in group]


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2 * len(PAGE_START)).lstrip().startswith(PAGE_START)


def _is_input_file(path: Path) -> bool:
    with suppress(OSError, ValueError):  # an argument need not be a valid path
        return path.is_file() and not is_output(path)
    return False
