"""The long table that every format gives: an Arrow table with one score in each row."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, Protocol
from zlib import crc32

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic
from analysis.errors import Advice
from analysis.files.labels import (
    build_string_array,
    convert_to_arrow,
    dictionary_encode,
    get_codes,
    get_dictionary,
    get_memory_key,
    replace_labels,
    take_rows,
)
from analysis.files.raw_table import RawTable
from analysis.readers.side_values import NO_SIDE_VALUES, SideValues
from analysis.stats.repeats import average_repeats

# Text, as dictionary arrays that hold no unused label. An empty label means "none".
LABELS = ("task", "model", "run", "cluster", "question", "sample")
# Then `content`, a hash of the question or 0 if unknown, and `score`, NaN if there is none.
COLUMNS = (*LABELS, "content", "score")
REPORTED_MEAN_TOLERANCE = 1e-6  # relative, for a mean above 1


class Origin(Protocol):
    """The table behind a batch. Later steps ask it for advice that names its columns."""

    @property
    def table(self) -> RawTable: ...

    @property
    def columns(self) -> dict[str, str]:
        """The column's title for each role."""

    @property
    def sole_run_column(self) -> str:
        """The run column's title; empty if another column is named for runs or samples."""

    @property
    def column_role(self) -> str:
        """What the score columns are: "metric" in a long table, and else often "model"."""

    @property
    def filtered_columns(self) -> tuple[str, ...]:
        """The columns of `where` that the table has, and so has applied."""

    @property
    def subject(self) -> str:
        """The file's name, if that can only say what its several models are scored on."""

    def advise_on_unmatched_ids(self, origins: Sequence[Origin]) -> list[Advice]:
        """Return other ways to pair models that share no question id."""

    def advise_on_duplicates(self, others: Sequence[Origin]) -> list[Advice]:
        """Return the readings under which rows with one model and question are distinct."""


@dataclass(frozen=True, eq=False)
class Provenance:
    """Where a batch was read from."""

    tool: str
    location: str  # for messages: a path, and perhaps a sheet
    files: tuple[Path, ...] = ()
    settings: Mapping[str, Any] | None = None  # the `LogSettings` of one model's log
    time: str = ""
    origin: Origin | None = None  # None unless the rows are from a table
    all_models: tuple[str, ...] = ()  # every model that was read, before any was selected


@dataclass(frozen=True, eq=False)
class MetricSpec:
    """What a batch's scores measure, and how they are aggregated."""

    name: str = ""  # empty if the file has no scores; `ScoreStatus.problem` then gives the reason
    filter: str = ""
    aliases: tuple[str, ...] = ()  # the tool's other names for the metric
    is_headline: bool = False  # whether the tool reports this metric first
    lower_is_better: bool | None = None  # None if the log does not state it
    unit: str = ""  # "percent" if the metric's name says so; "fraction" once converted
    bounds: tuple[float, float] | None = None  # of the scale, as the file states them
    pass_at_k: str = ""  # such as pass@4, to be computed from the samples
    average: str = "questions"  # or "subjects", if the tool's own total weights them equally


@dataclass(frozen=True, eq=False)
class ScoreStatus:
    """Whether a batch's scores are complete and usable; reported only if they are selected."""

    problem: str = ""  # why the rows cannot be ranked
    missing_reason: str = ""  # why some scores are NaN
    denominator: str = ""  # which questions the rows cover, in words
    reported_mean: float | None = None  # the tool's own mean of the rows
    is_stopped: bool = False  # by a race, because of the scores so far
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True, eq=False)
class ScoreBatch:
    """One file's rows for one task and metric, and what the file states about them."""

    rows: pa.Table
    provenance: Provenance
    metric: MetricSpec = field(default_factory=MetricSpec)
    status: ScoreStatus = field(default_factory=ScoreStatus)
    groups: tuple[str, ...] = ()  # the benchmarks that contain the task, outermost first
    side: SideValues = NO_SIDE_VALUES

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """`groups`, and then the task itself."""
        return *self.groups, self.list_labels("task")[0]

    @cached_property
    def models(self) -> list[str]:
        return self.list_labels("model")

    @cached_property
    def mean(self) -> float:
        """The score as the tools report it: repeats averaged first, unscored rows left out."""
        questions = self.rows["question"].chunk(0)
        question_count = len(questions.dictionary)
        scores = np.from_dlpack(self.rows["score"].chunk(0))
        if question_count < len(scores):
            scores = average_repeats(get_codes(questions), scores, question_count)[0]
        valid_scores = scores[~np.isnan(scores)]
        return float(valid_scores.mean()) if len(valid_scores) else np.nan

    @property
    def differs_from_reported(self) -> bool:
        reported_mean = self.status.reported_mean
        if not isinstance(reported_mean, int | float):
            return False
        return abs(self.mean - reported_mean) > REPORTED_MEAN_TOLERANCE * max(1, reported_mean)

    def replace_provenance(self, **changes: Any) -> ScoreBatch:
        return replace(self, provenance=replace(self.provenance, **changes))

    def replace_metric(self, **changes: Any) -> ScoreBatch:
        if all(getattr(self.metric, name) == value for name, value in changes.items()):
            return self  # with its cached properties
        return replace(self, metric=replace(self.metric, **changes))

    def replace_status(self, **changes: Any) -> ScoreBatch:
        return replace(self, status=replace(self.status, **changes))

    def list_labels(self, column: str) -> list[str]:
        """Return the distinct labels in `column`."""
        distinct_chunks = {get_memory_key(chunk): chunk for chunk in self.rows[column].chunks}
        labels = (label for chunk in distinct_chunks.values() for label in get_dictionary(chunk))
        return list(dict.fromkeys(labels))

    def map_labels(self, column: str, transform: Callable[[str], str]) -> ScoreBatch:
        """Return a copy with `transform` applied to each label in `column`."""
        chunks = []
        for chunk in self.rows[column].chunks:
            new_labels = list(map(transform, get_dictionary(chunk)))
            chunks.append(replace_labels(chunk, new_labels))
        rows = self.rows.set_column(COLUMNS.index(column), column, pa.chunked_array(chunks))
        return replace(self, rows=rows)

    def assign_label(self, column: str, label: str) -> ScoreBatch:
        """Return a copy with `label` in every row of `column`."""
        return self.map_labels(column, lambda _: label)

    def prefix_labels(self, column: str, prefix: str) -> ScoreBatch:
        """Return a copy with `prefix` and a space before each label in `column`."""
        return self.map_labels(column, lambda label: f"{prefix} {label}".strip())

    def select_models(self, models: set[str]) -> ScoreBatch | None:
        """Return the rows of `models`, or None if there are none."""
        if models.issuperset(self.models):
            return self
        if models.isdisjoint(self.models):
            return None

        def compute_mask(labels: pa.DictionaryArray) -> NDArray:
            return np.array([name in models for name in get_dictionary(labels)])[get_codes(labels)]

        return self.filter_rows("model", compute_mask)

    def filter_rows(
        self, column: str, compute_mask: Callable[[pa.DictionaryArray], NDArray]
    ) -> ScoreBatch | None:
        """Return the rows whose label in `column` passes, or None if there are none."""
        chunks, masks = [], []
        for chunk in self.rows.to_batches():
            mask = compute_mask(chunk[column])
            masks.append(mask)
            if mask.all():
                chunks.append(chunk)
            elif mask.any():
                row_indices = np.flatnonzero(mask)
                arrays = [take_rows(array, row_indices) for array in chunk.columns]
                chunks.append(pa.record_batch(arrays, COLUMNS))
        if not chunks:
            return None
        rows = pa.Table.from_batches(chunks)
        if len(rows) == len(self.rows):
            return self
        side = self.side.take(np.concatenate(masks))
        return replace(self, rows=rows, side=side).replace_status(reported_mean=None)

    def divide_labels(self, divisor: float) -> ScoreBatch:
        """Return a copy with any labels of people divided by `divisor`."""
        if "labels" not in self.side.arrays:
            return self
        return replace(self, side=self.side.assign(labels=self.side.arrays["labels"] / divisor))


def build_long_table(scores: Any, content: NDArray | None = None, **labels: Any) -> pa.Table:
    """Return a table with `COLUMNS`.

    Args:
        scores: One for each row; None or NaN if it is missing.
        content: A hash of each row's question.
        labels: For any of `LABELS`, one string for all rows, or a value for each row.
    """
    if not isinstance(scores, np.ndarray):
        scores = np.array(scores, float)
    row_count = len(scores)
    arrays = []
    for column in LABELS:
        values = labels.get(column, "")
        if isinstance(values, str):
            arrays.append(_build_constant_labels(values, row_count))
        else:
            arrays.append(dictionary_encode(values))
    hashes = _build_zeros(row_count, np.int64) if content is None else convert_to_arrow(content)
    return pa.Table.from_arrays([*arrays, hashes, convert_to_arrow(scores)], COLUMNS)


def replace_scores(rows: pa.Table, scores: list[Any]) -> pa.Table:
    """Return `rows` with other scores, in which None stands for a missing one."""
    column = convert_to_arrow(np.array(scores, float))
    return rows.set_column(COLUMNS.index("score"), "score", column)


def list_origins(batches: Iterable[ScoreBatch]) -> list[Origin]:
    """Return the origin of each batch that is from a table."""
    return [batch.provenance.origin for batch in batches if batch.provenance.origin]


def hash_texts(texts: Iterable[str]) -> NDArray:
    """Return a CRC-32 for each text, which is 0 for an empty one and equal in every process."""
    return np.fromiter((crc32(text.encode(errors="replace")) for text in texts), np.int64)


def compute_digest(value: object) -> str:
    """Return a short hash of `value` to use as its label, which is equal in every process."""
    serialized = json.dumps(value, sort_keys=True).encode()
    return "#" + sha256(serialized).hexdigest()[:12]


def number_occurrences(keys: Iterable[object]) -> list[int]:
    """Return, for each key, the count of its earlier occurrences.

    >>> number_occurrences("abaa")
    [0, 0, 1, 2]
    """
    counters: dict[object, Iterator[int]] = defaultdict(count)
    return [next(counters[key]) for key in keys]


@lru_cache(maxsize=64)
def _build_zeros(row_count: int, dtype: type) -> pa.Array:
    return convert_to_arrow(np.zeros(row_count, dtype))


@lru_cache(maxsize=64)
def _build_constant_labels(label: str, row_count: int) -> pa.DictionaryArray:
    indices = _build_zeros(row_count, np.int32)
    return pa.DictionaryArray.from_arrays(indices, build_string_array([label]), safe=False)
