"""A file of people's labels: a labeling sheet, or a table by model and question."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from analysis.errors import InputError
from analysis.files.input_file import InputFile, translate_io_errors
from analysis.files.raw_table import NOT_A_SCORE, RawTable
from analysis.readers.label_ids import ROW_ID
from analysis.readers.options import LoadOptions
from analysis.readers.tabular.column_aliases import ROLES, fold_name, get_label_role
from analysis.readers.tabular.table_files import read_tables

# In order of preference. A person's column wins over `label`, which may be the answer key.
LABEL_NAMES = ["human", "humanlabel", "humanscore", "people", "label", "labels", "annotation"]


class Label(NamedTuple):
    """One filled cell. It has either a `row_id`, or a `model` and a `question`."""

    location: str
    value: float
    row_id: str = ""
    task: str = ""
    model: str = ""
    question: str = ""

    def get_hash(self, part: str) -> str:
        """Return a group of `ROW_ID`; empty if the label has no id, or the id lacks that part."""
        match = ROW_ID.fullmatch(self.row_id)
        return (match and match[part]) or ""


class _LenientTextFile(InputFile):
    """Excel may save CSV in a legacy code page, which leaves ASCII row ids and labels intact."""

    def open(self, streamed: bool = False) -> IO[bytes]:
        with super().open() as stream:
            return io.BytesIO(stream.read().decode(errors="replace").encode())


def read_label_file(path: Path) -> list[Label]:
    """Return the labels in every table of the file at `path`, without the blank cells."""
    tables = read_label_tables(path)
    usable_tables = [table for table in tables if _find_column(table, ROLES["question"]) >= 0]
    if not usable_tables:
        raise InputError(
            f"{path}: a file of labels needs the `id` and `label` columns of a labelling sheet, or "
            "the columns model, question and label.",
            "invalid_label",
        )
    labels = [label for table in usable_tables for label in _iterate_labels(table)]
    if not labels:
        raise InputError(f"{path} holds no labels yet.", "no_labels")
    return labels


def read_label_tables(path: Path) -> list[RawTable]:
    """Return the tables at `path`, each with its header found below any title."""
    with translate_io_errors(path):
        file = InputFile(path)
        if file.container_type == "text":
            file = _LenientTextFile(path)
        return read_tables(file, LoadOptions(), _resolve_role)


def _resolve_role(name: str) -> str | None:
    return "label" if fold_name(name) in LABEL_NAMES else get_label_role(name)


def _find_column(table: RawTable, names: list[str]) -> int:
    """Return the index of the column with the first of `names` that is present, or -1."""
    header = list(map(fold_name, table.header))
    name = next((name for name in names if name in header), None)
    if header.count(name or "\0") > 1:
        raise InputError(f"{table.location} has more than one column named {name!r}.")
    return header.index(name) if name else -1


def _get_cells(table: RawTable, column: int) -> list[str]:
    if column < 0:
        return [""] * len(table.row_numbers)
    return table.get_labels(column).to_pylist()


def _iterate_values(table: RawTable, column: int) -> Iterator[tuple[int, str, float]]:
    """Yield the row index, the location and the value of each filled cell of `column`."""
    values = table.parse_scores([column])[0].astype(float)
    for row in np.flatnonzero(~np.isnan(values)).tolist():
        location = f"{table.location}, {table.describe_cell(row, column)}"
        if values[row] == NOT_A_SCORE:
            raise InputError(
                f"{location}: {_get_cells(table, column)[row][:40]!r} is not a label. Write yes, "
                "no or a number, or leave it blank.",
                "invalid_label",
            )
        yield row, location, float(values[row])


def _iterate_labels(table: RawTable) -> Iterator[Label]:
    row_ids = [cell.lower() for cell in _get_cells(table, _find_column(table, ["id"]))]
    if any(map(ROW_ID.fullmatch, row_ids)):
        return _iterate_sheet_labels(table, row_ids)
    return _iterate_named_labels(table)


def _require_label_column(table: RawTable, names: list[str]) -> int:
    column = _find_column(table, names)
    if column < 0:
        raise InputError(f"{table.location} has no `label` column.", "invalid_label")
    return column


def _iterate_sheet_labels(table: RawTable, row_ids: list[str]) -> Iterator[Label]:
    column = _require_label_column(table, ["label", *LABEL_NAMES])
    for row, location, value in _iterate_values(table, column):
        if not ROW_ID.fullmatch(row_ids[row]):
            raise InputError(
                f"{location}: has a label, but its id is {row_ids[row][:40]!r}. Restore the id "
                "that the sheet was written with, or delete the row.",
                "invalid_label",
            )
        yield Label(location, value, row_id=row_ids[row])


def _iterate_named_labels(table: RawTable) -> Iterator[Label]:
    """The table has a column of models and one of labels, or else a column for each model."""
    role_columns = [_find_column(table, ROLES[role]) for role in ("task", "model", "question")]
    tasks, models, questions = (_get_cells(table, column) for column in role_columns)
    is_wide = role_columns[1] < 0
    if not is_wide:
        columns = [_require_label_column(table, [*LABEL_NAMES, *ROLES["score"]])]
    elif _find_column(table, LABEL_NAMES) >= 0:
        raise InputError(
            f"{table.location} does not say whose answer each label is for. It needs a `model` "
            "column, or the `id` column that the sheet was written with.",
            "invalid_label",
        )
    else:
        other_columns = (i for i in range(len(table.header)) if i not in role_columns)
        columns = list(filter(table.holds_scores, other_columns))
    for column in columns:
        for row, location, value in _iterate_values(table, column):
            model = table.header[column] if is_wide else models[row]
            yield Label(location, value, "", tasks[row], model, questions[row])
