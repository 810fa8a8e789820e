"""A model card: a total for each benchmark and model, in any number of tables or sheets."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from analysis.errors import InputError
from analysis.files import frame, limits, workbook
from analysis.files.cells import format_cell
from analysis.files.dialect import ENCODING, ROW_BYTES, detect_dialect
from analysis.files.input_file import InputFile, translate_io_errors
from analysis.files.raw_table import EMPTY_WORDS, UNCALCULATED, RawTable
from analysis.readers.options import LoadOptions
from analysis.readers.tabular.column_aliases import SUMMARY, TOTAL, get_default_role, get_label_role
from analysis.readers.tabular.table_files import read_tables

CARD_ROLES = {
    "size": r"n|size|count|((#|no\.?|num(ber)?)[ _]?(of )?|n_)?"
    r"(questions|items|examples|problems|samples)",
    "direction": r"direction|better|(higher|lower|greater)[ _]is[ _]better",
    "unit": r"units?|scale|range",
    "setting": r"#? ?(few.?|n.?|num.)?shots?|category|settings?|notes?|version|mode|split|filter"
    r"|source|date|std ?err|diff(erence)?|δ|unnamed.*|",
}
MARKUP = re.compile(r"</?\w+ ?/?>|^[\s*_`]+|[\s*_`†‡]+$")
MARKDOWN_RULE = re.compile(r":?-+:?")
STARTS_AS_NUMBER = re.compile(r"[-+−~≈<>]? ?[.,]?\d")
PLACEHOLDERS = {*EMPTY_WORDS, "–", "--", "?", "tbd", "tba"}


class TextRow(NamedTuple):
    location: str
    cells: list[str]


@dataclass(frozen=True)
class CardRow:
    """One benchmark. Each field is the text of a cell, and empty if the table has none."""

    location: str
    benchmark: str
    metric: str = ""
    setting: str = ""
    size: str = ""
    unit: str = ""
    direction: str = ""  # the column's name and the cell, as in "higher_is_better=False"
    scores: dict[str, str] = field(default_factory=dict)  # by model


class Card(NamedTuple):
    rows: list[CardRow]
    text: str  # all of it, with titles and remarks


def read_card(source: Any) -> Card:
    """Return the benchmarks in every table of a file, or in a DataFrame."""
    with translate_io_errors(source):
        sheets = list(_read_sheets(source))
    tables = [table for rows in sheets for table in _split_tables(rows)]
    card_rows = [row for header, rows in tables for row in _read_table(header, rows)]
    text = "\n".join(" ".join(row.cells) for rows in sheets for row in rows)
    if not card_rows:
        name = source if isinstance(source, str | os.PathLike) else "The DataFrame"
        message = f"{name}: found no table with a row for each benchmark and a column per model."
        raise InputError(message, "no_results")
    return Card(_unify_model_names(card_rows), text)


def _read_sheets(source: Any) -> Iterator[list[TextRow]]:
    if hasattr(source, "iloc"):
        yield _convert_table(frame.read(source, get_label_role))
        return
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give two scores, or one file or DataFrame, not only {source!r}.")
    file = InputFile(Path(source).expanduser())
    if file.container_type == "text":
        yield _read_text(file)
    elif file.container_type == "zip":
        for sheet in workbook.read_sheets(file):
            yield [
                _create_row(f"{sheet.location}, row {number}", map(format_cell, cells))
                for number, cells in enumerate(sheet.rows, start=1)
            ]
    else:
        yield from map(_convert_table, read_tables(file, LoadOptions()))


def _read_text(file: InputFile) -> list[TextRow]:
    """Markdown has no quoting, and its lines outside the tables are kept as comments."""
    with file.open() as stream:
        content = stream.read(ROW_BYTES + 1)
    limits.check_limit(file, len(content), ROW_BYTES, "bytes or more in a table of totals")
    text = content.decode(ENCODING)
    if re.search(r"^[ |:]*-+:? *\|[-|: ]*\r?$", text, re.MULTILINE):
        return [
            _create_row(f"{file}, line {number}", _split_markdown(line))
            for number, line in enumerate(text.splitlines(), start=1)
        ]
    separator = detect_dialect(text, _get_role).separator
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = []
    for number, cells in enumerate(reader, start=1):
        rows.append(_create_row(f"{file}, row {number}", cells))
        if any("\n" in cell and re.search(rf"[{separator}] ?\d", cell) for cell in cells):
            raise InputError(f"{rows[-1].location}: a quotation mark is not closed on its line.")
    return rows


def _split_markdown(line: str) -> list[str]:
    return line.strip().removeprefix("|").split("|") if "|" in line else [f"# {line}."]


def _convert_table(table: RawTable) -> list[TextRow]:
    columns = [table.get_labels(index).to_pylist() for index in range(len(table.columns))]
    rows = [
        _create_row(f"{table.location}, row {number}", cells)
        for number, *cells in zip(table.row_numbers, *columns, strict=True)
    ]
    return [_create_row(table.location, table.header), *rows]


def _create_row(location: str, cells: Iterable[str | None]) -> TextRow:
    return TextRow(location, [" ".join(MARKUP.sub("", cell or "").split()) for cell in cells])


def _get_role(title: str) -> str | None:
    """Return what a column with this title holds, or None if it may be a model or a benchmark."""
    for role, pattern in CARD_ROLES.items():
        if re.fullmatch(pattern, title.strip().lower()):
            return role
    label_role = get_default_role(title)
    return label_role if label_role in ("task", "metric", "model") else None


def _split_tables(rows: list[TextRow]) -> Iterator[tuple[list[str], list[TextRow]]]:
    """Yield each header with its rows. A header with no rows below it was a title."""
    rows = [row for row in rows if any(row.cells) and not row.cells[0].startswith("# ")]
    header: list[str] = []
    body: list[TextRow] = []
    for row, next_row in zip(rows, [*rows[1:], None], strict=False):
        if _is_rule(row):
            continue
        is_underlined = next_row and _is_rule(next_row) and not _has_scores(row, header)
        if is_underlined or _is_header(row, header):
            if body:
                yield header, body
            header, body = row.cells, []
        elif header:
            body.append(row)
        elif sum(map(_is_numeric, row.cells)) > 1:
            raise InputError(f"{row.location}: scores with no header row above them.")
    if body:
        yield header, body


def _is_rule(row: TextRow) -> bool:
    """Whether `row` is the line under a Markdown table's header."""
    return all(MARKDOWN_RULE.fullmatch(cell) for cell in row.cells if cell)


def _has_scores(row: TextRow, header: list[str]) -> bool:
    """Whether `row` is data above a line that only separates two parts of a table."""
    return bool(header) and any(re.fullmatch(r"\d*[.,]\d+ ?%?|\d+ ?%", c) for c in row.cells)


def _is_numeric(cell: str) -> bool:
    return bool(STARTS_AS_NUMBER.match(cell)) or cell == UNCALCULATED


def _is_header(row: TextRow, previous_header: list[str]) -> bool:
    """A header names a role, repeats a model, or has only names where scores were expected."""
    names = [cell for cell in row.cells if cell.lower() not in PLACEHOLDERS]
    roles = [_get_role(name) for name in names]
    if len(names) < 2:
        return False
    if "size" in roles[1:] or roles[0] == "task":
        return True
    model_indices = [i for i, title in enumerate(previous_header) if i and not _get_role(title)]
    cells = [row.cells[index] for index in model_indices if index < len(row.cells)]
    if len(set(cells) & {previous_header[index] for index in model_indices}) > 1:
        return True
    if any(map(_is_numeric, names[1:])):
        return roles[0] == "model"
    return not previous_header or len(set(cells) & set(names)) > 1


def _read_table(header: list[str], rows: list[TextRow]) -> list[CardRow]:
    """A row is a benchmark, or a model, or one score of a model on a benchmark."""
    for row in rows:
        if any(row.cells[len(header) :]):
            raise InputError(f"{row.location}: has more cells than its header, {len(header)}.")
        row.cells.extend([""] * (len(header) - len(row.cells)))
    filled = [index for index in range(len(header)) if any(row.cells[index] for row in rows)]
    if not filled:
        return []
    roles = {index: _get_role(header[index]) for index in filled}
    has_question_counts = any(roles[i] == "size" and header[i].lower() != "size" for i in filled)
    for index in [index for index in filled if roles[index] == "model"]:
        if all(_is_numeric(row.cells[index]) for row in rows) and index != filled[0]:
            roles[index] = None  # a model that is called `agent` or `system`
        elif has_question_counts and "task" not in roles.values():
            roles[index] = "task"  # the title is that of the row of models
    if "model" in roles.values() and "task" not in roles.values():
        return _read_table(*_transpose_table(header, rows, roles))
    if "task" not in roles.values():
        text_indices = [i for i in filled if not all(_is_numeric(row.cells[i]) for row in rows)]
        labels = [i for i in text_indices if not roles[i] or not header[i]]
        if labels:
            roles[labels[0]] = "task"
    score_indices = [
        index
        for index, role in roles.items()
        if role is None and any(_is_numeric(row.cells[index]) for row in rows)
    ]
    models = [header[index] for index in score_indices]
    if len(set(models)) < len(models):
        raise InputError(f"{rows[0].location}: two columns of its table have the same name.")
    content_indices = score_indices + [index for index in roles if roles[index] == "size"]
    card_rows = []
    for row in rows:
        if not any(row.cells[index] for index in content_indices):
            continue  # the title of a section, or a remark
        card_row = _build_card_row(header, row, roles, score_indices)
        if card_row.scores and not _is_summary(card_row):
            card_rows.append(card_row)
    return _join_models(card_rows) if "model" in roles.values() else card_rows


def _is_summary(row: CardRow) -> bool:
    """A row called `Accuracy` that has a size is a benchmark, unlike one called `Average`."""
    pattern = TOTAL if _is_numeric(row.size) else SUMMARY
    return bool(pattern.fullmatch(row.benchmark))


def _transpose_table(
    header: list[str], rows: list[TextRow], roles: dict[int, str | None]
) -> tuple[list[str], list[TextRow]]:
    """A column such as `size` then describes the models, and a row may hold the sizes."""
    model_index = next(index for index, role in roles.items() if role == "model")
    models = [row.cells[model_index] for row in rows]
    table_location = rows[0].location.rpartition(", ")[0]
    transposed = [
        TextRow(f"{table_location}, column {index + 1}", [header[index], *cells])
        for index, *cells in zip(range(len(header)), *(row.cells for row in rows), strict=False)
        if index in roles and roles[index] is None
    ]
    return ["benchmark", *models], transposed


def _build_card_row(
    header: list[str], row: TextRow, roles: dict[int, str | None], score_indices: list[int]
) -> CardRow:
    def get_cells(role: str) -> list[str]:
        return [row.cells[i] for i in roles if roles[i] == role and row.cells[i]]

    scores = {header[index]: row.cells[index] for index in score_indices}
    metric = " ".join(get_cells("metric"))
    if "model" in roles.values():
        if len(scores) != 1 or not get_cells("model"):
            raise InputError(f"{row.location}: expected one model and one column of scores.")
        ((title, score),) = scores.items()
        scores, metric = {get_cells("model")[0]: score}, metric or title
    directions = [f"{header[i]}={row.cells[i]}" for i in roles if roles[i] == "direction"]
    return CardRow(
        row.location,
        benchmark=" ".join(get_cells("task")),
        metric=metric,
        setting=" ".join(get_cells("setting")),
        size=next(iter(get_cells("size")), ""),
        unit=" ".join(get_cells("unit")),
        direction=next(iter(directions), ""),
        scores={m: "" if text.lower() in PLACEHOLDERS else text for m, text in scores.items()},
    )


def _join_models(rows: list[CardRow]) -> list[CardRow]:
    """Join the rows that differ only in their model and its score."""
    joined: dict[tuple[str, ...], CardRow] = {}
    for row in rows:
        key = row.benchmark, row.metric, row.size, row.unit, row.direction
        target = joined.setdefault(key, replace(row, scores={}))
        for model in target.scores.keys() & row.scores:
            raise InputError(f"{row.location}: a second score for {model} on {row.benchmark}.")
        target.scores.update(row.scores)
    return list(joined.values())


def _unify_model_names(rows: list[CardRow]) -> list[CardRow]:
    """Two tables may write one model's name in different letter case."""
    names: dict[str, str] = {}
    unified = []
    for row in rows:
        scores = {names.setdefault(m.casefold(), m): score for m, score in row.scores.items()}
        unified.append(replace(row, scores=scores) if len(scores) == len(row.scores) else row)
    return unified
