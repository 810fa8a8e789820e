"""From a raw table to batches of rows: one for each task, metric and filter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic
from analysis.files.input_file import InputFile
from analysis.files.labels import dictionary_encode, get_codes, get_dictionary, take_rows
from analysis.files.raw_table import UNCALCULATED, RawTable, parse_score
from analysis.readers.batch import (
    LABELS,
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    hash_texts,
)
from analysis.readers.options import LoadOptions
from analysis.readers.row_filters import compute_row_mask
from analysis.readers.side_values import SideValues
from analysis.readers.tabular import ambiguities, answer_columns, summary_rows
from analysis.readers.tabular.column_aliases import PERCENT
from analysis.readers.tabular.columns import Schema, match_columns
from analysis.readers.tabular.numeric_columns import NumericColumns, split_numeric_columns
from analysis.readers.tabular.origin import TableOrigin
from analysis.readers.tabular.row_labels import Labels, build_labels
from analysis.readers.tabular.schema import infer_schema

MIN_CHUNK_ROW_COUNT = 2000  # shorter columns of a wide table are faster laid end to end


def build_batches(
    unfiltered: RawTable, file: InputFile | None, options: LoadOptions
) -> Iterator[ScoreBatch]:
    """Yield the batches of one table; `file` is None for a DataFrame or a dict."""
    diagnostics: list[Diagnostic] = []
    unfiltered = summary_rows.trim_table(unfiltered, diagnostics)
    filter_mask, filtered_columns = _apply_row_filters(unfiltered, options)
    if not filter_mask.any():
        return
    table = unfiltered if filter_mask.all() else unfiltered.filter_rows(filter_mask)
    table, numeric_columns = split_numeric_columns(table, options)
    unfiltered = unfiltered.drop_columns(numeric_columns.dropped)
    schema = infer_schema(table, options, file.labels if file else (), diagnostics)
    is_long = schema.column_role == "metric"
    blocks = [[column] for column in schema.score_columns] if is_long else [schema.score_columns]
    block_scores = [_read_scores(table, schema, columns) for columns in blocks]
    values = np.concatenate(block_scores) if len(blocks) > 1 else block_scores[0]
    data_mask = summary_rows.find_data_rows(table, schema, values, options, diagnostics)
    summary_rows.check_not_totals(table, schema, values, data_mask, options)
    ambiguities.check_schema(table, schema, options)
    diagnostics += ambiguities.check_scores(table, schema, values, data_mask, options)
    labels = build_labels(table, schema, file, options, unfiltered, filter_mask)
    has_several_models = schema.column_role == "model" or "model" in schema.roles
    subject = file.stem if file and has_several_models else ""
    origin = TableOrigin(table, schema, filtered_columns, subject)
    is_by_position = "question" not in {*schema.roles, schema.column_role, *options.columns}
    row_indices = np.arange(len(data_mask))
    block_sides = [
        _read_side_values(table, schema, columns, numeric_columns, data_mask, options)
        for columns in blocks
    ]
    for rows, group_labels in _split_rows(labels, data_mask):
        for columns, scores, side in zip(blocks, block_scores, block_sides, strict=True):
            default_metric = table.get_title(columns[0]) if is_long else schema.metric
            metric = group_labels.get("metric") or default_metric
            cells, titles = scores[:, rows], [table.header[column] for column in columns]
            yield ScoreBatch(
                _build_rows(group_labels, cells, schema.column_role, titles),
                provenance=Provenance(
                    tool="table", location=table.location, files=table.files, origin=origin
                ),
                metric=MetricSpec(
                    name="accuracy" if "key" in schema.roles and not is_long else metric,
                    filter=group_labels.get("filter", ""),
                    lower_is_better=False if "key" in schema.roles else None,
                    unit="percent" if _is_named_percent(table, columns, metric) else "",
                ),
                status=ScoreStatus(
                    denominator="the rows, by position" if is_by_position else "",
                    problem=_describe_invalid_cell(table, cells, row_indices[rows], columns),
                    missing_reason=_describe_empty_cell(table, cells, row_indices[rows], columns),
                    diagnostics=tuple(diagnostics),
                ),
                side=side.assign(**{name: a[:, rows].ravel() for name, a in side.arrays.items()}),
            )


def _apply_row_filters(table: RawTable, options: LoadOptions) -> tuple[NDArray, tuple[str, ...]]:
    """Return whether each row passes the filters on this table's columns, and those columns."""
    mask, applied = np.ones(len(table.row_numbers), bool), []
    for row_filter in options.where:
        for column in match_columns(table, row_filter.column)[:1]:
            mask &= compute_row_mask(row_filter, table.get_labels(column))
            applied.append(row_filter.column)
    return mask, tuple(applied)


def _read_scores(table: RawTable, schema: Schema, columns: list[int]) -> NDArray:
    """Return an array of shape (columns, rows). With a key, 1 is a prediction that equals it."""
    if "key" not in schema.roles:
        return table.parse_scores(columns)
    value_codes: dict[str | float, int] = {"": 0}

    def encode_answers(column: int) -> NDArray:
        answers = (_normalize_answer(text) for text in table.get_dictionary(column))
        answer_codes = [value_codes.setdefault(answer, len(value_codes)) for answer in answers]
        return np.array(answer_codes)[get_codes(table.get_labels(column))]

    key = encode_answers(schema.roles["key"])
    predictions = np.array([encode_answers(column) for column in columns])
    return np.where((predictions == 0) | (key == 0), np.nan, predictions == key)


def _read_side_values(
    table: RawTable,
    schema: Schema,
    columns: list[int],
    numeric_columns: NumericColumns,
    data_mask: NDArray,
    options: LoadOptions,
) -> SideValues:
    """Return arrays of shape (columns, rows), like the scores of `columns`."""
    arrays = numeric_columns.read(schema, [table.header[c] for c in columns], data_mask)
    arrays |= answer_columns.read_texts(table, schema, columns, options)
    failures, recorded_failures = answer_columns.read_failures(table, schema)
    if failures is not None:
        arrays["failures"] = failures[np.newaxis]
    return SideValues(arrays, recorded_failures, numeric_columns.cost_names)


def _normalize_answer(text: str) -> str | float:
    """`1` equals `1.0`, and letter case does not matter; but `F` and `N` stay different letters."""
    value = parse_score(text) if any(map(str.isdigit, text)) else np.inf
    booleans = {"true": 1.0, "false": 0.0}
    return value if np.isfinite(value) else booleans.get(text.casefold(), text.casefold())


def _is_named_percent(table: RawTable, columns: list[int], metric: str) -> bool:
    """Whether the name says percent, and the cells do not say so themselves."""
    if not PERCENT.search(metric):
        return False
    return not any("%" in text for text in table.iterate_score_texts(columns[0]))


def _split_rows(labels: Labels, data_mask: NDArray) -> Iterator[tuple[NDArray | slice, Labels]]:
    """Yield the rows and labels of each task, metric and filter, which are never pooled."""
    arrays = {role: array for role, array in labels.items() if not isinstance(array, str)}
    split_roles = [role for role in ("task", "metric", "filter") if role in arrays]
    groups: list[Any] = [slice(None) if data_mask.all() else np.flatnonzero(data_mask)]
    if split_roles:
        keys = np.array([get_codes(arrays[role]) for role in split_roles])
        order = np.flatnonzero(data_mask)[np.lexsort(keys[:, data_mask])]
        groups = np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1)
    for rows in groups:
        selected = arrays
        if not isinstance(rows, slice):
            selected = {role: take_rows(array, rows) for role, array in arrays.items()}
        yield (
            rows,
            labels | selected | {role: get_dictionary(selected[role])[0] for role in split_roles},
        )


def _build_rows(labels: Labels, cells: NDArray, column_role: str, titles: list[str]) -> pa.Table:
    """A wide table's long columns become chunks of rows, which share their labels' memory."""
    text = labels.get("content")
    content = None if text is None else hash_texts(get_dictionary(text))[get_codes(text)]
    labels = {role: labels[role] for role in LABELS if role in labels}
    if column_role == "metric":
        return build_long_table(cells[0], content, **labels)
    if cells.shape[1] >= max(len(titles), MIN_CHUNK_ROW_COUNT):
        return pa.concat_tables(
            build_long_table(scores, content, **labels | {column_role: title})
            for title, scores in zip(titles, cells, strict=True)
        )
    column_indices, row_indices = np.divmod(np.arange(cells.size, dtype=np.int32), cells.shape[1])
    labels = {r: a if isinstance(a, str) else take_rows(a, row_indices) for r, a in labels.items()}
    labels[column_role] = take_rows(dictionary_encode(titles), column_indices)
    content = None if content is None else content[row_indices]
    return build_long_table(cells.ravel(), content, **labels)


def _find_first_cell(mask: NDArray, rows: NDArray, columns: list[int]) -> tuple[int, int]:
    column_index, row_index = np.unravel_index(mask.argmax(), mask.shape)
    return int(rows[row_index]), columns[column_index]


def _describe_invalid_cell(
    table: RawTable, cells: NDArray, rows: NDArray, columns: list[int]
) -> str:
    if cells.dtype.kind != "f" or not (invalid_mask := np.isinf(cells)).any():
        return ""
    row, column = _find_first_cell(invalid_mask, rows, columns)
    text = str(table.columns[column][row].as_py())[:60]
    cause = f"{text!r} is not a score (a finite number, true or false)."
    if text == UNCALCULATED:
        cause = "its formula was never calculated. Open the file in a spreadsheet, and save it."
    elif len(columns) > 1:
        cause += " If the column is no model, name the models with `models`."
    return f"{table.describe_cell(row, column)}: {cause}"


def _describe_empty_cell(table: RawTable, cells: NDArray, rows: NDArray, columns: list[int]) -> str:
    if cells.dtype.kind != "f" or not (empty_mask := np.isnan(cells)).any():
        return ""
    cell = table.describe_cell(*_find_first_cell(empty_mask, rows, columns))
    return f"The first empty cell is in {table.location}, {cell}."
