"""The long table that `whichmodel read --csv` writes, which keeps what its logs stated."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis.data.diagnostics import Diagnostic
from analysis.data.side_columns import FAILURES
from analysis.errors import InputError
from analysis.files import delimited
from analysis.files.input_file import InputFile
from analysis.files.labels import get_codes, get_dictionary, replace_labels, take_rows
from analysis.readers.batch import MetricSpec, Provenance, ScoreBatch, ScoreStatus, build_long_table
from analysis.readers.options import DIRECTIONS, LoadOptions, parse_bounds
from analysis.readers.side_values import SideValues
from analysis.readers.tabular.column_aliases import get_label_role

LABEL_COLUMNS = ("model", "cluster", "question", "run", "sample")
# One value of each for every batch.
BATCH_COLUMNS = (
    "benchmark",
    "task",
    "metric",
    "filter",
    "direction",
    "bounds",
    "aggregation",
    "tool",
)
COLUMNS = ("benchmark", *LABEL_COLUMNS, "score", *BATCH_COLUMNS[1:], "question_hash")
# Present only if some row has such a value. The last two have one value for each batch.
SIDE_COLUMNS = ("key_hash", "filled", "failure", "cost", "recorded_failures", "cost_name")
IDENTIFYING_TITLES = (b"aggregation", b"question_hash")  # both in one line, the header
NUMBER_COLUMNS = ("score", "cost")
FAILURE_NAMES = ("", *FAILURES)  # by their codes
FORMULA_STARTS = ("=", "+", "-", "@", "'")  # a spreadsheet must not run a label


def can_read(file: InputFile) -> bool:
    lines = file.leading_bytes.lower().replace(b" ", b"_").splitlines()
    return any(all(title in line for title in IDENTIFYING_TITLES) for line in lines)


def escape_label(label: str) -> str:
    return f"'{label}" if label.startswith(FORMULA_STARTS) else label


def _unescape_label(label: str) -> str:
    return label[1:] if label.startswith("'") and label[1:].startswith(FORMULA_STARTS) else label


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    for file in files:
        table = delimited.read(file, get_label_role)
        header = [title.lower().replace(" ", "_") for title in table.header]
        if absent := [name for name in COLUMNS if name not in header]:
            raise InputError(f"{file}: a table from `read` needs the column {absent[0]!r}.")
        column_indices = {
            name: header.index(name) for name in (*COLUMNS, *SIDE_COLUMNS) if name in header
        }
        labels = {
            name: replace_labels(
                table.get_labels(index), list(map(_unescape_label, table.get_dictionary(index)))
            )
            for name, index in column_indices.items()
            if name not in NUMBER_COLUMNS
        }
        scores = table.parse_scores([column_indices["score"]])[0].astype(float)
        has_name = np.array([bool(name) for name in get_dictionary(labels["model"])])
        data_mask = has_name[get_codes(labels["model"])]
        for row in np.flatnonzero(np.isinf(scores) | (~data_mask & ~np.isnan(scores)))[:1].tolist():
            raise InputError(f"{file}, row {table.row_numbers[row]}: not a model's score.")
        costs = np.full(len(scores), np.nan)
        if options.cost and "cost" in column_indices:
            costs = table.parse_scores([column_indices["cost"]])[0].astype(float)
        key_columns = (*BATCH_COLUMNS, "model", "recorded_failures", "cost_name")
        keys = np.array([get_codes(labels[name]) for name in key_columns if name in labels])
        order = np.flatnonzero(data_mask)[np.lexsort(keys[:, data_mask])]
        for rows in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1):
            selected = {name: take_rows(array, rows) for name, array in labels.items()}
            side = _build_side_values(file, selected, costs[rows], options)
            yield _build_batch(file, selected, scores[rows], side)


def format_hash(value: int) -> str:
    return f"#{value:08x}" if value else ""


def _parse_hashes(file: InputFile, labels: dict[str, Any], column: str) -> np.ndarray:
    try:
        hashes = [int(text.removeprefix("#") or "0", 16) for text in get_dictionary(labels[column])]
    except ValueError:
        raise InputError(f"{file}: {column} must be # and hexadecimal digits.") from None
    return np.array(hashes, np.int64)[get_codes(labels[column])]


def _build_side_values(
    file: InputFile, labels: dict[str, Any], costs: np.ndarray, options: LoadOptions
) -> SideValues:
    def get_batch_value(column: str) -> str:
        return get_dictionary(labels[column])[0] if column in labels else ""

    def encode_failure(name: str) -> int:
        if name not in FAILURE_NAMES:
            raise InputError(f"{file}: a failure must be one of {FAILURES}, got {name!r}.")
        return FAILURE_NAMES.index(name)

    arrays = {}
    recorded_failures = tuple(map(encode_failure, get_batch_value("recorded_failures").split()))
    if recorded_failures and "failure" in labels:
        codes = np.array(list(map(encode_failure, get_dictionary(labels["failure"]))), np.int8)
        arrays["failures"] = codes[get_codes(labels["failure"])]
    if "key_hash" in labels:
        arrays["key_hashes"] = _parse_hashes(file, labels, "key_hash")
    if "filled" in labels:
        filled_mask = np.array(list(map(bool, get_dictionary(labels["filled"]))))
        arrays["filled_mask"] = filled_mask[get_codes(labels["filled"])]
    cost_name = get_batch_value("cost_name")
    if cost_name and cost_name == options.cost:
        arrays["costs"] = costs
    return SideValues(arrays, recorded_failures, (cost_name,) if cost_name else ())


def _build_batch(
    file: InputFile, labels: dict[str, Any], scores: np.ndarray, side: SideValues
) -> ScoreBatch:
    batch_values = {name: get_dictionary(labels[name])[0] for name in BATCH_COLUMNS}
    if batch_values["direction"] not in ("", *DIRECTIONS):
        raise InputError(
            f"{file}: direction must be higher or lower, got {batch_values['direction']!r}."
        )
    aggregation = batch_values["aggregation"].split()
    content = _parse_hashes(file, labels, "question_hash")
    row_labels = {name: labels[name] for name in LABEL_COLUMNS}
    return ScoreBatch(
        build_long_table(scores, content, task=batch_values["task"], **row_labels),
        provenance=Provenance(tool=batch_values["tool"], location=str(file), files=file.paths),
        metric=MetricSpec(
            name=batch_values["metric"],
            filter=batch_values["filter"],
            pass_at_k=next((word for word in aggregation if word.startswith("pass")), ""),
            is_headline=True,
            lower_is_better=batch_values["direction"] == "lower"
            if batch_values["direction"]
            else None,
            average="subjects" if "subjects" in aggregation else "questions",
            bounds=parse_bounds(batch_values["bounds"]),
        ),
        status=ScoreStatus(is_stopped="stopped" in aggregation),
        groups=()
        if batch_values["benchmark"] == batch_values["task"]
        else (batch_values["benchmark"],),
        side=side,
    )
