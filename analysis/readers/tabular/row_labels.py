"""Each row's model, question and other labels: from its columns, its file or its position."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.files.input_file import GENERIC_NAME, InputFile
from analysis.files.labels import (
    build_dictionary_array,
    dictionary_encode,
    factorize_pairs,
    get_codes,
    get_dictionary,
    replace_labels,
    take_rows,
)
from analysis.files.raw_table import RawTable
from analysis.readers.options import LoadOptions
from analysis.readers.tabular.column_aliases import SETUPS, fold_name
from analysis.readers.tabular.columns import Schema, compute_label_mask, is_prose
from analysis.readers.tabular.schema import is_virtual, split_column_names

Labels = dict[str, Any]  # for each role, one string for all rows, or a dictionary array
RUN_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{7,40}")


def build_labels(
    table: RawTable,
    schema: Schema,
    file: InputFile | None,
    options: LoadOptions,
    unfiltered: RawTable,
    filter_mask: NDArray,
) -> Labels:
    """Return the labels of `table`, which is the rows of `unfiltered` that `filter_mask` keeps."""
    labels: Labels = {role: table.get_labels(column) for role, column in schema.roles.items()}
    virtual = {"sheet": table.sheet_name}
    if file:
        virtual |= {"file": file.stem} | dict.fromkeys(("folder", "directory"), file.directory.name)
    for role, name in options.columns.items():
        if not is_virtual(table, name):
            if role in schema.roles:
                labels[role] = _join_columns(table, split_column_names(table, name), role)
        elif name != "row":
            labels[role] = virtual.get(name, "")
        elif role == "question":
            labels[role] = take_rows(_number_questions(unfiltered, schema), filter_mask)
        else:
            labels[role] = _label_by_row(table)
    if "question" not in {*labels, schema.column_role}:
        labels["question"] = _label_by_row(table)
    if "run" in schema.roles:
        labels["run"] = _name_templates(labels["run"], table.get_title(schema.roles["run"]).lower())
    has_model = "model" in {*labels, schema.column_role, *(file.labels if file else ())}
    if has_model:
        labels.setdefault("task", "" if "sheet" in options.columns.values() else table.sheet_name)
    if "model" not in {*labels, schema.column_role}:
        labels["model"] = table.sheet_name or (_find_model_name(file) if file else "model")
    _assign_content(labels, table, schema)
    return labels


def _join_columns(table: RawTable, columns: list[int], role: str) -> pa.DictionaryArray:
    """`model+epoch` gives labels like `sft @ epoch=2`, and other roles give `a/b`."""
    joined = table.get_labels(columns[0])
    for position, column in enumerate(columns[1:]):
        separator = "/"
        if role == "model":
            separator = f"{' ' if position else ' @ '}{table.get_title(column)}="
        left_codes, right_codes, pair_codes = factorize_pairs(joined, table.get_labels(column))
        left, right = get_dictionary(joined), table.get_dictionary(column)
        pairs = zip(left_codes, right_codes, strict=True)
        texts = [left[a] and f"{left[a]}{separator}{right[b]}" for a, b in pairs]
        joined = replace_labels(build_dictionary_array(pair_codes.astype(np.int32), texts), texts)
    return joined


def _label_by_row(table: RawTable) -> pa.DictionaryArray:
    return dictionary_encode(f"row {number}" for number in table.row_numbers)


def _number_questions(table: RawTable, schema: Schema) -> pa.DictionaryArray:
    """Return each row's position among those of its model, run and task. Blank rows have none."""
    blank_mask = np.ones(len(table.row_numbers), bool)
    for column in range(len(table.header)):
        blank_mask &= compute_label_mask(table, column, ["", table.header[column]])
    group_roles = ("model", "task", "run", "sample", "metric", "filter")
    group_columns = [schema.roles[role] for role in group_roles if role in schema.roles]
    keys = np.array(
        [blank_mask, *(get_codes(table.get_labels(column)) for column in group_columns)]
    )
    order = np.lexsort(keys)  # stable, so rows keep their order within a group
    is_start = np.r_[True, np.diff(keys[:, order]).any(axis=0)]
    sorted_indices = np.arange(len(order))
    positions = np.empty(len(order), np.int32)
    positions[order] = sorted_indices - np.maximum.accumulate(sorted_indices * is_start)
    return build_dictionary_array(positions, [f"row {n + 1}" for n in range(positions.max() + 1)])


def _name_templates(runs: pa.DictionaryArray, title: str) -> pa.DictionaryArray:
    """Models share templates 1 and 2, but not seeds 1 and 2, so the former need a name."""
    if "template" not in title and "prompt" not in title:
        return runs
    return replace_labels(
        runs, [f"{title} {run}" if run.isdecimal() else run for run in get_dictionary(runs)]
    )


def _find_model_name(file: InputFile) -> str:
    """The file's name; or, if that is generic, the nearest directory's that is not a hash."""
    if not (GENERIC_NAME.fullmatch(file.stem) and RUN_HASH.fullmatch(file.directory.name)):
        return file.title
    metadata = file.path.with_name("metadata.json")
    if metadata.is_file():
        from analysis.files import jsonfile

        metadata_fields = jsonfile.read(InputFile(metadata))
        if isinstance(metadata_fields, dict) and isinstance(metadata_fields.get("model"), str):
            return metadata_fields["model"]
    return file.title


def _assign_content(labels: Labels, table: RawTable, schema: Schema) -> None:
    """Set "content", the wording that must match wherever an id does."""
    roles = schema.roles
    if (
        "task" in roles
        and "question" in roles
        and is_prose(table.get_dictionary(roles["question"]))
    ):
        labels.setdefault("content", labels["question"])  # to recognize templates
    if "content" not in labels:
        return
    # A prompt holds its template, so it differs between runs, and between variants of a prompt.
    is_prompt = "content" in roles and "prompt" in fold_name(table.header[roles["content"]])
    has_variants = "model" in roles and fold_name(table.header[roles["model"]]) in SETUPS
    if is_prompt and ("run" in labels or has_variants):
        del labels["content"]
