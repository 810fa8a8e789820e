"""The columns that `cost` and `labels` name. They are set aside before any column gets a role."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.metric_names import is_cost_metric, split_words
from analysis.data.names import format_name_list
from analysis.errors import Advice, InputError
from analysis.files.labels import replace_labels
from analysis.files.raw_table import RawTable
from analysis.readers.options import COST_UNITS, LoadOptions
from analysis.readers.tabular.column_aliases import fold_name
from analysis.readers.tabular.columns import Schema, match_columns
from analysis.readers.tabular.nested_fields import list_requested_paths
from analysis.readers.tabular.wide import SEPARATOR, split_metric_affix

_USAGE = r"((token )?usage( metadata)? )?(n |num )?"
_TIME = (
    r"((total |response |wall |elapsed |inference )?time|latency|duration|elapsed|runtime)( in)?"
)
# For each unit, its readings in order of preference: the names of the columns to add up, as
# `split_words` gives them, and the factor to that unit. A name without a unit, such as `latency`,
# and a name with an owner, such as `judge_cost`, match none.
READINGS: dict[str, list[tuple[tuple[str, ...], float]]] = {
    "dollars": [
        ((r"(usage )?(total )?cost( in)?( usd| dollars)?|(price )?(usd|dollars)",), 1.0),
    ],
    "tokens": [
        ((rf"{_USAGE}((total )?tokens( used| total)?|(total )?token count)",), 1.0),
        (
            (
                rf"{_USAGE}(total )?((input|prompt) tokens|tokens in)",
                rf"{_USAGE}(total )?((output|completion) tokens|tokens out)",
            ),
            1.0,
        ),
    ],
    "seconds": [
        ((rf"{_TIME} (s|secs?|seconds)|seconds",), 1.0),
        ((rf"{_TIME} (ms|millis|milliseconds)",), 0.001),
    ],
}
DOLLAR_SIGN = re.compile(r"^(US)?\$\s*|\s*\$$")
ALL_MODELS = ""


class Term(NamedTuple):
    """A value is `factor` times the sum of `columns`."""

    columns: tuple[int, ...]
    factor: float = 1.0


@dataclass(frozen=True)
class NumericColumns:
    """A table's costs and labels.

    Attributes:
        table: With all of its columns.
        terms: For "costs" and "labels", the `Term` of each model that a title names, as `big_cost`
            does, or else that of `ALL_MODELS`.
        dropped: The columns that have no other role.
        cost_names: The values of `cost` that the table has.
    """

    table: RawTable
    terms: dict[str, dict[str, Term]]
    dropped: Collection[int] = ()
    cost_names: tuple[str, ...] = ()

    def read(self, schema: Schema, titles: list[str], data_mask: NDArray) -> dict[str, NDArray]:
        """Return arrays of shape (titles, rows), for the score columns that have `titles`."""
        arrays = {}
        for field, terms in self.terms.items():
            selected = [self._select_term(terms, schema, title) for title in titles]
            if any(selected):
                arrays[field] = np.array([self._read_term(field, t, data_mask) for t in selected])
        return arrays

    def _select_term(self, terms: dict[str, Term], schema: Schema, title: str) -> Term | None:
        if schema.column_role == "metric":
            return terms.get(ALL_MODELS)
        if terms.keys() == {ALL_MODELS}:
            name = self.table.get_title(terms[ALL_MODELS].columns[0])
            raise InputError(
                f"{self.table.location}: {name!r} is one column, but a row holds the scores of "
                f"several {schema.column_role}s. Give each its own, such as {title}_{name}.",
                "ambiguous_column",
            )
        return next((terms[owner] for owner in _list_owners(title) if owner in terms), None)

    def _read_term(self, field: str, term: Term | None, data_mask: NDArray) -> NDArray:
        if term is None:
            return np.full(len(data_mask), np.nan)
        values = sum(self._read_column(field, column, data_mask) for column in term.columns)
        return np.asarray(values) * term.factor

    def _read_column(self, field: str, column: int, data_mask: NDArray) -> NDArray:
        table = self.table
        values = table.parse_scores([column])[0].astype(float)
        if np.isinf(values).any():
            texts = [DOLLAR_SIGN.sub("", text) for text in table.get_dictionary(column)]
            columns = list(table.columns)
            columns[column] = pa.chunked_array([replace_labels(table.get_labels(column), texts)])
            values = replace(table, columns=columns).parse_scores([column])[0].astype(float)
        invalid_mask = np.isinf(values) | ((values < 0) & (field == "costs"))
        for row in np.flatnonzero(invalid_mask & data_mask)[:1].tolist():
            text = str(table.columns[column][row].as_py())[:60]
            expected = "a cost (a number from 0 up)"
            if field == "labels":
                expected = "a label (a finite number, true or false)"
            raise InputError(
                f"{table.location}, {table.describe_cell(row, column)}: {text!r} is not "
                f"{expected}. Leave the cell empty if there is none."
            )
        return values


def split_numeric_columns(table: RawTable, options: LoadOptions) -> tuple[RawTable, NumericColumns]:
    """Return `table` without the columns of `cost` and `labels`, and those columns."""
    names = {"costs": options.cost, "labels": options.labels}
    terms = {field: _find_terms(table, field, name) for field, name in names.items() if name}
    if not terms:
        return table, NumericColumns(table, {})
    used = {c for by_owner in terms.values() for term in by_owner.values() for c in term.columns}
    # A column that another option names keeps that role too.
    other_names = list_requested_paths(replace(options, cost="", labels=""))[0]
    used -= {column for name in other_names for column in match_columns(table, name)}
    cost_names = [
        title
        for column, title in enumerate(table.header)
        if is_cost_metric(title) and table.holds_scores(column)
    ]
    return table.drop_columns(used), NumericColumns(table, terms, used, tuple(cost_names))


def _find_terms(table: RawTable, field: str, name: str) -> dict[str, Term]:
    if columns := match_columns(table, name):
        return {ALL_MODELS: Term((_require_one(table, field, columns),))}
    is_unit = field == "costs" and name in COST_UNITS
    readings = READINGS[name] if is_unit else [((re.escape(split_words(name)),), 1.0)]
    owners = {owner for title in table.header for owner in _list_owners(title)}
    terms: dict[str, Term] = {}
    for patterns, factor in readings:
        matches = [_match_titles(table, pattern, owners) for pattern in patterns]
        for owner in matches[0]:
            if owner not in terms and all(owner in match for match in matches):
                summands = (_require_one(table, field, match[owner]) for match in matches)
                terms[owner] = Term(tuple(summands), factor)
    return terms


def _match_titles(table: RawTable, pattern: str, owners: set[str]) -> dict[str, list[int]]:
    """Return the columns that are named `pattern`, alone or beside one of `owners`, by owner."""
    columns = defaultdict(list)
    for column, title in enumerate(table.header):
        for owner, name in _split_title(title):
            is_known = owner == ALL_MODELS or owner in owners
            if is_known and re.fullmatch(pattern, split_words(name)):
                columns[owner].append(column)
                break
    return columns


def _split_title(title: str) -> Iterator[tuple[str, str]]:
    """Yield each reading of `title` as an owner and a name."""
    yield ALL_MODELS, title
    for match in SEPARATOR.finditer(title):
        left, right = title[: match.start()], title[match.end() :]
        yield fold_name(left), right
        yield fold_name(right), left


def _list_owners(title: str) -> list[str]:
    """Return the models that a column of scores may belong to: `big_acc` or `big`."""
    metric, model = split_metric_affix(title) or ("", "")
    return [fold_name(name) for name in (title, "" if is_cost_metric(metric) else model) if name]


def _require_one(table: RawTable, field: str, columns: list[int]) -> int:
    if len(columns) == 1:
        return columns[0]
    option = "cost" if field == "costs" else field
    titles = list(map(table.get_title, columns))
    advice = [Advice(f"To use {title}", {option: title}) for title in titles]
    raise InputError(
        f"{table.location}: `{option}` matches several columns: {format_name_list(titles)}.",
        "ambiguous_column",
        advice if len(set(titles)) == len(titles) else (),
    )
