"""Look-ups on a raw table's columns, by name and by how their labels repeat."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.files.labels import get_codes
from analysis.files.raw_table import RawTable, parse_score
from analysis.readers.tabular.column_aliases import fold_name, get_nested_role

LEADING_CELL_COUNT = 20
Roles = dict[str, int]  # the column index of each role


@dataclass(frozen=True)
class Schema:
    """What each column of a table is.

    Attributes:
        roles: The column of each label. "content" is wording that must match between models,
            and "key" holds the right answers.
        score_columns: The columns of scores, or of predictions if there is a key.
        column_role: What those columns are: "metric" in a long table, and else often "model".
        metric: The metric of a wide table.
    """

    roles: Roles
    score_columns: list[int]
    column_role: str
    metric: str = "score"

    def list_unused_columns(self, table: RawTable) -> list[int]:
        used = {*self.score_columns, *self.roles.values()}
        return [column for column in range(len(table.header)) if column not in used]


def find_named_columns(table: RawTable, folded_names: Iterable[str]) -> list[int]:
    """Return the columns that have any of these names, in the order of the names."""
    header = list(map(fold_name, table.header))
    present = [name for name in folded_names if name in header]
    return [column for name in present for column, title in enumerate(header) if title == name]


def find_nested_columns(table: RawTable, role: str) -> list[int]:
    """Return the columns with a dotted name, such as `inputs.model`, that ends in `role`."""
    return [
        c for c, name in enumerate(table.header) if "." in name and get_nested_role(name) == role
    ]


def match_columns(table: RawTable, name: str) -> list[int]:
    """Return the columns titled exactly `name`, or else those that differ only in spelling."""
    exact = [column for column in range(len(table.header)) if table.get_title(column) == name]
    return exact or find_named_columns(table, [fold_name(name)])


def find_column_index(table: RawTable, name: str) -> int:
    """Return the one column that `name` stands for."""
    matches = match_columns(table, name)
    if len(matches) != 1:
        subject = "several columns are" if matches else "no column is"
        field_list = format_name_list(table.fields, 30)
        raise InputError(
            f"{table.location}: {subject} named {name!r}. Columns: {field_list}.",
            "unknown_column",
        )
    return matches[0]


def has_repeated_labels(table: RawTable, column: int) -> bool:
    return len(table.get_dictionary(column)) < len(table.row_numbers)


def list_labels(table: RawTable, column: int) -> list[str]:
    """Return a column's distinct labels, but not the empty one or a repeat of its title."""
    return [text for text in table.get_dictionary(column) if text not in ("", table.header[column])]


def holds_mostly_scores(table: RawTable, column: int) -> bool:
    """As opposed to free text, of which a few cells happen to be a number or a word like `no`."""
    labels = list_labels(table, column)
    score_count = sum(math.isfinite(parse_score(label)) for label in labels)
    return 2 * score_count > len(labels)


def holds_free_text(table: RawTable, column: int) -> bool:
    """Whether most rows have a distinct text of several words, unlike a repeated error message."""
    leading_cells = table.columns[column][:LEADING_CELL_COUNT].to_pylist()
    if not any(" " in str(cell) for cell in leading_cells):  # avoids encoding a numeric column
        return False
    return 2 * _count_sentences(table.get_dictionary(column)) > len(table.row_numbers)


def is_prose(texts: Sequence[str]) -> bool:
    return 2 * _count_sentences(texts) > len(texts)


def _count_sentences(texts: Sequence[str]) -> int:
    """Return how many of `texts` have over two words. Most ids fail the faster first test."""
    return sum(text.count(" ") > 1 for text in texts if " " in text)


def has_repeated_keys(table: RawTable, columns: Sequence[int]) -> bool:
    """Whether two rows agree in all `columns`. Rows with no label in the first do not count."""
    title = table.header[columns[0]]
    is_label = np.array(
        [text not in ("", title) for text in table.get_dictionary(columns[0])], bool
    )
    keys = np.array([get_codes(table.get_labels(column)) for column in columns])
    keys = keys[:, is_label[keys[0]]]
    return bool((np.diff(keys[:, np.lexsort(keys)]) == 0).all(axis=0).any())


def has_repeated_questions(table: RawTable, roles: Roles) -> bool:
    key_roles = ("question", "cluster", "task")
    return has_repeated_keys(table, [roles[role] for role in key_roles if role in roles])


def compute_label_mask(table: RawTable, column: int, labels: Iterable[str]) -> NDArray:
    """Return whether each row's label in `column` is one of `labels`."""
    selected = set(labels)
    is_selected = np.fromiter(map(selected.__contains__, table.get_dictionary(column)), bool)
    if not is_selected.any():
        return np.zeros(len(table.row_numbers), bool)
    return is_selected[get_codes(table.get_labels(column))]
