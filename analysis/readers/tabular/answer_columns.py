"""A table's columns of questions, keys, answers and failures, known by their names."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.metric_names import split_words
from analysis.files.labels import get_codes, get_dictionary
from analysis.files.raw_table import RawTable, parse_score
from analysis.readers import side_values
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import ERRORED, NO_FAILURE, TIMED_OUT, TRUNCATED, UNPARSED
from analysis.readers.tabular import column_aliases as aliases
from analysis.readers.tabular.columns import Schema, is_prose

# These patterns match the result of `split_words`.
TEXT_NAMES = {
    "keys": re.compile(
        r"(true|gold|correct|reference|expected|target)( label| answer| class| choice| output)"
        r"|label|gold|key|target|reference|expected|y true|truth|ground ?truth|answer key"
    ),
    "answers": re.compile(rf"{aliases.PREDICTION.pattern}|(extracted|parsed|final) answer"),
    "responses": re.compile(r"(model |actual |raw |llm )?(response|output|completion|generation)"),
    "reasons": re.compile(
        r"((failure|fail|judge|grader) )?reason|(judge|grader) (reasoning|explanation|rationale)"
        r"|explanation|error( message| type| msg)?|exception"
    ),
}
STOP_REASON = re.compile(r"(finish|stop|done) reason")
TRUNCATION_FLAG = re.compile(r"(is |was )?truncated")
PARSE_FLAG = re.compile(r"(is |has )?(pars\w+ .*|invalid|unparsed)")
Classifier = tuple[Callable[[str], int], tuple[int, ...]]  # of a cell, and the codes it can give


def read_texts(
    table: RawTable, schema: Schema, columns: list[int], options: LoadOptions
) -> dict[str, NDArray]:
    """Return the requested arrays of shape (columns, rows), for these columns of scores."""
    requested = side_values.list_text_fields(options)
    if not requested:
        return {}
    found = {name: [column] for name, column in _find_text_columns(table, schema).items()}
    if "key" in schema.roles:
        found |= {"keys": [schema.roles["key"]], "answers": columns}
    shape = len(columns), len(table.row_numbers)
    return {
        name: np.broadcast_to([_map_labels(table.get_labels(c), str) for c in found[name]], shape)
        for name in requested
        if name in found
    }


def _find_text_columns(table: RawTable, schema: Schema) -> dict[str, int]:
    words = {c: split_words(table.header[c]) for c in schema.list_unused_columns(table)}
    found = {}
    for name, pattern in TEXT_NAMES.items():
        for column in [c for c in words if pattern.fullmatch(words[c])][:1]:
            found[name] = column
    # Beside the model's output, a column called `answer` is the key. Otherwise it is that output.
    for column in [c for c in words if words[c] in ("answer", "actual")][:1]:
        is_key = "keys" not in found and found.keys() & {"answers", "responses"}
        found.setdefault("keys" if is_key else "answers", column)
    if "responses" in found:
        found.setdefault("answers", found["responses"])
    if schema.column_role != "metric":  # a row is not one model's
        found = {name: column for name, column in found.items() if name == "keys"}
    wording = schema.roles.get("content", schema.roles.get("question"))
    if wording is not None and is_prose(table.get_dictionary(wording)):
        found["texts"] = wording
    return found


def read_failures(table: RawTable, schema: Schema) -> tuple[NDArray | None, tuple[int, ...]]:
    """Return each row's failure code, or None if no column records any; and the possible codes."""
    if schema.column_role != "metric":
        return None, ()
    failures = None
    recorded: set[int] = set()
    for column in schema.list_unused_columns(table):
        if classifier := _select_classifier(table, column):
            classify, codes = classifier
            column_failures = _map_labels(table.get_labels(column), classify, np.int8)
            # The higher code is the cause of the lower: a truncated answer is often unparsed.
            failures = np.maximum(column_failures, NO_FAILURE if failures is None else failures)
            recorded.update(codes)
    return failures, tuple(sorted(recorded))


def _select_classifier(table: RawTable, column: int) -> Classifier | None:
    words = split_words(table.header[column])
    if STOP_REASON.fullmatch(words):
        return side_values.classify_stop_reason, (TRUNCATED,)
    if words.endswith("status"):
        is_reported = any(map(_classify_status, table.get_dictionary(column)))
        return (_classify_status, (TIMED_OUT, ERRORED)) if is_reported else None
    if not (aliases.FAILURE_FLAG.fullmatch(words) or TRUNCATION_FLAG.fullmatch(words)):
        return None
    values = set(map(parse_score, table.get_dictionary(column)))
    if any(math.isfinite(value) and value not in (0, 1) for value in values):
        return None  # a measurement, such as an absolute error or a time limit
    flag_codes = {TRUNCATION_FLAG: TRUNCATED, PARSE_FLAG: UNPARSED}
    code = next((code for name, code in flag_codes.items() if name.fullmatch(words)), NO_FAILURE)
    if not code and side_values.TIMEOUT.search(words):
        code = TIMED_OUT

    def classify_flag(text: str) -> int:
        return (code or side_values.classify_error(text)) if parse_score(text) > 0 else NO_FAILURE

    return classify_flag, (code,) if code else (TIMED_OUT, ERRORED)


def _classify_status(text: str) -> int:
    return side_values.classify_error(text if aliases.FAILED_STATUS.fullmatch(text) else "")


def _map_labels(
    labels: pa.DictionaryArray, transform: Callable[[str], Any], dtype: type = object
) -> NDArray:
    return np.array(list(map(transform, get_dictionary(labels))), dtype)[get_codes(labels)]
