"""Fields inside objects, which become columns if they are requested or named for a role."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from analysis.files.cells import format_cells
from analysis.files.json_paths import get_path, iterate_leaves
from analysis.files.labels import get_codes
from analysis.files.raw_table import RawTable
from analysis.readers.options import COST_UNITS, LoadOptions
from analysis.readers.tabular.column_aliases import get_default_role, get_nested_role, is_score_name

SAMPLE_ROW_COUNT = 50  # rows in which nested fields are looked for
# Where the APIs' responses hold a cost. These are read if `cost` is a unit.
USAGE_FIELDS = ["cost", "total_tokens", "prompt_tokens", "completion_tokens"]
USAGE_FIELDS += ["input_tokens", "output_tokens"]
Record = dict[str, Any]


def list_requested_paths(options: LoadOptions) -> tuple[list[str], list[str]]:
    """Return all field names in the options, and those of them that name the score."""
    metrics = [*options.metrics, *(e.metric or "" for e in options.policy.benchmarks.values())]
    score_paths = [name for text in metrics for name in (text, text.rpartition("=")[2]) if name]
    score_paths += [options.columns["score"]] if "score" in options.columns else []
    requested_names = [
        name for text in options.columns.values() for name in (text, *text.split("+"))
    ]
    filtered = [row_filter.column for row_filter in options.where]
    side_paths = [name for name in (options.cost, options.labels) if name]
    if options.cost in COST_UNITS:
        side_paths += [f"usage.{name}" for name in USAGE_FIELDS]
    paths = [*requested_names, *score_paths, *filtered, *side_paths]
    return list(dict.fromkeys(paths)), score_paths


def list_score_fields(record: Record) -> list[str]:
    """Return the paths in `record`, outside any list, that are named as scores."""
    leaves = iterate_leaves(record, enter_lists=False)
    return [
        path
        for path, value in leaves
        if is_score_name(path.rpartition(".")[2]) and not isinstance(value, list)
    ]


def has_question(names: Sequence[str] | Record) -> bool:
    return any(get_default_role(str(name)) == "question" for name in names)


def find_named_paths(rows: list[Record]) -> list[str]:
    """Return the nested models and questions; and the scores, unless the rows have their own."""
    rows = [row for row in rows if has_question(row)] or rows
    scores = [field for row in rows for field in list_score_fields(row)]
    if any("." not in field for field in scores):
        scores = []
    leaves = (path for row in rows for path, _ in iterate_leaves(row, enter_lists=False))
    return list(dict.fromkeys([*scores, *filter(get_nested_role, leaves)]))


def describe_nested(rows: list[Record], header: Sequence[str]) -> dict[str, list[str]]:
    """Return a raw table's `nested_fields` and `nested_scores`."""
    leaves = {path: value for row in rows for path, value in iterate_leaves(row)}
    nested = {path: value for path, value in leaves.items() if path not in header}
    numeric = [path for path, value in nested.items() if isinstance(value, int | float)]
    return {"nested_fields": list(nested), "nested_scores": numeric}


def expand_json_cells(table: RawTable, options: LoadOptions) -> RawTable:
    """Add columns from the JSON objects that cells hold as text, as a database exports them."""
    objects = {
        table.header[column]: (
            column,
            [_decode_object(text) for text in table.get_dictionary(column)],
        )
        for column in range(len(table.header))
        if len(table.row_numbers) and str(table.columns[column][0].as_py()).startswith('{"')
    }
    if not objects:
        return table
    sample = [
        dict.fromkeys(table.header)
        | {name: values[index % len(values)] for name, (_, values) in objects.items()}
        for index in range(SAMPLE_ROW_COUNT)
    ]
    header, columns = list(table.header), list(table.columns)
    for path in dict.fromkeys([*list_requested_paths(options)[0], *find_named_paths(sample)]):
        for name, (column, values) in objects.items():
            if path in header or not path.startswith(f"{name}."):
                continue
            cells = format_cells([get_path({name: value}, path) for value in values])
            if cells.null_count < len(cells):
                header.append(path)
                columns.append(pa.chunked_array([cells.take(get_codes(table.get_labels(column)))]))
    return replace(table, header=header, columns=columns, **describe_nested(sample, header))  # type: ignore[arg-type]


def _decode_object(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
