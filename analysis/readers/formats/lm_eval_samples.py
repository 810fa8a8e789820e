"""The rows of an lm-eval samples file, decoded without the fields that are not needed."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.readers.batch import number_occurrences
from analysis.readers.formats.lm_eval_answers import DOC_FIELD, Fields
from analysis.readers.log_settings import MEMORY_ADDRESS

NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
NOT_METRICS |= {"metrics", "doc_hash", "prompt_hash", "target_hash", "input"}
# An image is logged as the text of a Python object, or as a hash that may be of that text.
IMAGE = re.compile(rf'"<[^"]*{MEMORY_ADDRESS.pattern}"|"[0-9a-f]{{64}}"')


def read_rows(
    file: InputFile,
    first_row: dict[str, msgspec.Raw],
    reported_metrics: list[str],
    has_images: bool,
    side_fields: Fields,
) -> tuple[tuple[str, ...], list[Any]]:
    """Return the metrics' names, and the rows.

    A row has `doc_id`, `filter`, `doc_hash`, the metrics' values and `side_fields`.
    """
    listed = jsonfile.decode(bytes(first_row.get("metrics", b"null")), file)
    names = listed if isinstance(listed, list) else reported_metrics or first_row
    metrics = tuple(sorted({*map(str, [*reported_metrics, *names])} - NOT_METRICS))
    # The tool's own hash of an image includes a memory address.
    first_doc = bytes(first_row.get("doc", b"")).decode()
    has_images = has_images or bool(MEMORY_ADDRESS.search(first_doc))
    has_hashes = "doc_hash" in first_row and not has_images
    rows = []
    retains_doc = DOC_FIELD in side_fields
    fields = side_fields if has_hashes or retains_doc else (*side_fields, DOC_FIELD)
    for block in jsonfile.iterate_blocks(file, _define_row(metrics, fields)):
        if not has_hashes:
            for row in block:
                row.doc_hash = _hash_doc(row.doc, has_images)
                row.doc = row.doc if retains_doc else None
        rows += block
    return metrics, rows


def get_values(rows: list[Any], metric_index: int) -> list[Any]:
    return list(map(attrgetter(f"metric_{metric_index}"), rows))


def group_by_filter(rows: list[Any], reported_filters: list[str]) -> dict[str, list[Any]]:
    """Old logs name no filter: a question's nth row belongs to the task's nth filter."""
    names = list(map(attrgetter("filter"), rows))
    if "" in names:
        indices = number_occurrences(row.doc_id for row in rows)
        numbered = [f"filter {index + 1}" for index in range(max(indices) + 1)]
        filters = reported_filters or (numbered if len(numbered) > 1 else ["none"])
        names = [filters[index % len(filters)] for index in indices]
    if len(set(names)) == 1:
        return {names[0]: rows}
    groups = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        groups[name].append(row)
    return groups


@cache
def _define_row(metrics: tuple[str, ...], extra_fields: Fields) -> Any:
    """Return a struct with only the fields needed, so that the others are skipped, never copied."""
    fields: list[Any] = [("doc_id", int | str), ("filter", str, ""), ("doc_hash", str, "")]
    fields += extra_fields
    json_names = {f"metric_{index}": metric for index, metric in enumerate(metrics)}
    fields += [(name, Any, None) for name in json_names]
    return msgspec.defstruct("Row", fields, rename=json_names, gc=False)


def _hash_doc(doc: object, has_images: bool) -> str:
    """Return the hash that lm-eval logs, except that images are left out of it."""
    if not doc:
        return ""
    text = json.dumps(doc, indent=2, ensure_ascii=False)
    if has_images:
        text = IMAGE.sub('""', text)
    return hashlib.sha256(text.encode()).hexdigest()
