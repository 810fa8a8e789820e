"""The choice of output format, and printing in it."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from analysis.cli.options import create_group_decorator, option
from analysis.cli.page import write_page
from analysis.cli.streams import print_note, print_result
from analysis.cli.writer import declare_output
from analysis.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from analysis.reports.document import Report
    from analysis.tables.base import AnalysisResult

MAX_LINE_WIDTH = 110  # columns; longer lines of prose are hard to read


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False
    csv: Annotated[bool, Option("--csv", help="Print the main table as CSV.")] = False
    latex: Annotated[bool, Option("--latex", help="Print a booktabs table.")] = False
    caption: Annotated[str | None, option("TEXT", "The caption of the --latex table.")] = None
    latex_label: Annotated[str | None, option("KEY", "Its label, for \\ref.")] = None
    digits: Annotated[int | None, option("N", "The decimal places of scores and gaps.")] = None
    html: Annotated[
        Path | None,
        Option(metavar="FILE", callback=declare_output, help="Also write one self-contained page."),
    ] = None
    verbose: Annotated[
        bool, Option("--verbose", help="Add further findings, and the methods with references.")
    ] = False

    def __post_init__(self) -> None:
        if self.json + self.markdown + self.csv + self.latex > 1:
            raise InputError("Choose one of --json, --markdown, --csv and --latex.")
        if not self.latex and (self.caption, self.latex_label) != (None, None):
            raise InputError("--caption and --latex-label are for --latex.")

    def print(
        self,
        *,
        data: Callable[[], dict[str, Any]],
        frame: "Callable[[], pd.DataFrame]",
        report: "Callable[[], Report]",
    ) -> None:
        """Build only the form that was asked for: each has imports and work of its own."""
        from analysis.tables.wording import use_decimal_count

        report = cache(report)
        with use_decimal_count(self.digits):
            text = self._render_text(data, frame, report)
            if self.html:
                write_page(self.html, report())
        print_result(text)

    def print_single_row(self, result: "AnalysisResult") -> None:
        """Print a result whose CSV is its JSON object, flattened."""
        from analysis.tables.base import flatten_record

        self.print(
            data=result.to_dict,
            frame=lambda: flatten_record(result.to_dict()),
            report=result.to_report,
        )

    def _render_text(
        self,
        data: Callable[[], dict[str, Any]],
        frame: "Callable[[], pd.DataFrame]",
        report: "Callable[[], Report]",
    ) -> str:
        is_terminal = bool(sys.stdout and sys.stdout.isatty())
        if self.json:
            return json.dumps(data(), allow_nan=False, indent=2 if is_terminal else None)
        if self.csv:
            from analysis.reports.renderers.csv import render_csv

            for adjustment in report().adjustments:  # a CSV has no room for them
                print_note(adjustment)
            return render_csv(frame()).removesuffix("\n")
        if self.latex:
            from analysis.reports.renderers.latex import render_latex

            return render_latex(
                report(), self.caption, self.latex_label, include_methods=self.verbose
            )
        if self.markdown:
            from analysis.reports.renderers.markdown import render_markdown

            return render_markdown(self._add_verbose_notes(report()))
        from analysis.reports.renderers.terminal import render_terminal

        width = min(MAX_LINE_WIDTH, shutil.get_terminal_size().columns)
        return render_terminal(self._add_verbose_notes(report()), width, wraps_summary=is_terminal)

    def _add_verbose_notes(self, report: "Report") -> "Report":
        if not self.verbose:
            return report
        notes = [*report.summary.overflow, *report.notes, *report.list_method_notes()]
        return replace(report, notes=notes)


with_output = create_group_decorator("output", Output)
