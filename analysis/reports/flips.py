"""The questions on which two models differ, as a spreadsheet and as a section of a page."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from analysis.files import sheet_writer
from analysis.reports.document import Report
from analysis.reports.renderers.csv import escape_cell
from analysis.tables.comparison import PairResult
from analysis.tables.flips import TEXT_COLUMNS, list_flip_columns

MAX_PAGE_FLIP_COUNT = 100  # of each outcome
MAX_PAGE_TEXT_LENGTH = 2000  # in characters


def encode_flips(result: PairResult, suffix: str) -> bytes:
    """Return the file of `--flips`: a workbook if `suffix` is .xlsx, and otherwise CSV."""
    flips = result.cluster_breakdown.flips
    columns = list_flip_columns(flips)
    if suffix.lower() == ".xlsx":
        rows = ([_format_cell(flip[column]) for column in columns] for flip in flips)
        return sheet_writer.encode_xlsx([columns, *rows])
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_escape_cell(column, flip[column]) for column in columns] for flip in flips)
    return buffer.getvalue().encode()


def _format_cell(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _escape_cell(column: str, value: Any) -> str:
    """Programs join on the ids, so those are changed only if they would start a formula."""
    if column in TEXT_COLUMNS:
        return sheet_writer.escape_csv_cell(value)
    return _format_cell(escape_cell(value))


@dataclass(frozen=True)
class FlipList:
    """The flips of one outcome. Each entry has a heading, and texts by their label."""

    template: ClassVar[str] = "flip_list.html"
    title: str
    entries: Sequence[tuple[str, Sequence[tuple[str, str]]]]
    omitted_count: int


def add_flips(report: Report, result: PairResult, names: Sequence[str]) -> Report:
    """Return `report` with the flips' texts on its page. `names` are those of the two models."""
    lists = []
    for outcome in ("lost", "won"):
        flips = [flip for flip in result.cluster_breakdown.flips if flip["outcome"] == outcome]
        entries = [_build_entry(flip, names) for flip in flips[:MAX_PAGE_FLIP_COUNT]]
        if entries:
            title = f"Questions that {names[0]} {outcome}: {len(flips):,}"
            lists.append(FlipList(title, entries, len(flips) - len(entries)))
    return replace(report, appendices=[*report.appendices, *lists])


def _build_entry(flip: dict[str, Any], names: Sequence[str]) -> tuple[str, list[tuple[str, str]]]:
    labels = {"text": "Question", "key": "Key"}
    for suffix, name in zip("ab", names, strict=True):
        labels |= {
            f"{field}_{suffix}": f"{name}: {field}" for field in ("answer", "reason", "response")
        }
    texts = [(label, _shorten(flip[column])) for column, label in labels.items() if flip[column]]
    location = ", ".join(filter(None, [flip["task"], f"question {flip['question']}"]))
    return f"{location}: scored {flip['score_a']:g} against {flip['score_b']:g}", texts


def _shorten(text: str) -> str:
    """Keep both ends, as a response's final answer is last."""
    if len(text) <= MAX_PAGE_TEXT_LENGTH:
        return text
    half_length = MAX_PAGE_TEXT_LENGTH // 2
    return f"{text[:half_length]} […] {text[-half_length:]}"
