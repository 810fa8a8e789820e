"""Give each row of a benchmark the index of its model's run and of its question."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.files import limits
from analysis.files.labels import (
    dictionary_encode,
    factorize_pairs,
    get_codes,
    get_dictionary,
    get_memory_key,
)
from analysis.readers.batch import ScoreBatch

NO_CLUSTER = "(none)"


class KeyEncoder:
    """Gives consecutive indices to the distinct pairs of labels in two columns."""

    def __init__(self) -> None:
        self.indices: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._cache: dict[object, NDArray] = {}

    def encode(self, first: pa.DictionaryArray, second: pa.DictionaryArray) -> NDArray:
        """Return each row's index, or a single one if all rows share it."""
        cache_key = get_memory_key(first), get_memory_key(second)
        if cache_key not in self._cache:
            first_codes, second_codes, pair_codes = factorize_pairs(first, second)
            first_labels = np.array(get_dictionary(first), object)[first_codes]
            second_labels = np.array(get_dictionary(second), object)[second_codes]
            pairs = zip(first_labels, second_labels, strict=True)
            indices = np.fromiter(map(self.indices.__getitem__, pairs), np.int32)
            if len(indices) > 1:
                is_identity = (indices == np.arange(len(indices))).all()  # as for a lone table
                indices = pair_codes if is_identity else indices[pair_codes]
            self._cache[cache_key] = indices
        return self._cache[cache_key]


class IndexedBatch(NamedTuple):
    """Some rows of `batch`, with the index of each one's run and question, or one for all."""

    batch: ScoreBatch
    rows: pa.RecordBatch
    run_indices: NDArray
    question_indices: NDArray

    @property
    def scores(self) -> NDArray:
        return np.from_dlpack(self.rows["score"])


@dataclass(frozen=True)
class ScoreIndex:
    """All rows of one benchmark.

    Attributes:
        runs: The model and the run name of each run index.
        merged_clusters: The spellings of each cluster that had several.
    """

    batches: list[IndexedBatch]
    runs: list[tuple[str, str]]
    questions: list[str]
    clusters: list[str] | None
    merged_clusters: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def models(self) -> list[str]:
        return list(dict.fromkeys(model for model, _ in self.runs))

    @cached_property
    def model_indices(self) -> NDArray:
        """The index of each run's model."""
        return get_codes(dictionary_encode(model for model, _ in self.runs))

    @cached_property
    def cells(self) -> NDArray:
        """Each row's flat index in an array of shape (runs, questions)."""
        question_count = np.int64(len(self.questions))
        return np.concatenate(
            [
                np.broadcast_to(b.run_indices * question_count + b.question_indices, len(b.rows))
                for b in self.batches
            ]
        )

    @cached_property
    def model_cells(self) -> NDArray:
        """Each row's flat index in an array of shape (models, questions)."""
        if len(self.runs) == len(self.models):
            return self.cells
        run_indices, question_indices = np.divmod(self.cells, len(self.questions))
        return self.model_indices[run_indices] * np.int64(len(self.questions)) + question_indices

    @cached_property
    def model_run_indices(self) -> list[list[int]]:
        """For each model, the indices of its runs in order of name."""
        run_indices: dict[str, list[int]] = {model: [] for model in self.models}
        for run_index in sorted(range(len(self.runs)), key=self.runs.__getitem__):
            run_indices[self.runs[run_index][0]].append(run_index)
        return list(run_indices.values())

    @cached_property
    def scores(self) -> NDArray:
        return np.concatenate([batch.scores for batch in self.batches])


def index_rows(batches: list[ScoreBatch]) -> ScoreIndex:
    """Index one benchmark's rows, in the order of `batches`."""
    return _index_batches(_convert_tasks_to_clusters(batches))


def _index_batches(batches: list[ScoreBatch]) -> ScoreIndex:
    run_encoder, question_encoder = KeyEncoder(), KeyEncoder()
    indexed = [
        IndexedBatch(
            batch,
            rows,
            run_encoder.encode(rows["model"], rows["run"]),
            question_encoder.encode(rows["cluster"], rows["question"]),
        )
        for batch in batches
        for rows in batch.rows.to_batches()
    ]
    runs, keys = list(run_encoder.indices), list(question_encoder.indices)
    limits.check_limit("The results", len(runs) * len(keys), limits.SCORES, "scores")
    ids = list(map(itemgetter(1), keys))
    clustered_keys = list(filter(itemgetter(0), keys))
    if not clustered_keys:
        return ScoreIndex(indexed, runs, ids, None)
    if spellings := _find_case_variants(set(map(itemgetter(0), clustered_keys))):
        new_names = {name: names[0] for names in spellings for name in names}
        renamed = [b.map_labels("cluster", lambda name: new_names.get(name, name)) for b in batches]
        return replace(_index_batches(renamed), merged_clusters=spellings)
    cluster_by_id = {question: cluster for cluster, question in clustered_keys}
    if len(cluster_by_id) < len(clustered_keys):  # ids start again in each cluster
        _check_clusters_agree(indexed, runs, keys)
        questions = [f"{cluster}/{question}" for cluster, question in keys]
        return ScoreIndex(indexed, runs, questions, [cluster or NO_CLUSTER for cluster, _ in keys])
    # A row with no cluster joins the row of the same id that has one.
    merged = dictionary_encode(ids)
    questions = get_dictionary(merged)
    if len(questions) < len(keys):
        indexed = [
            b._replace(question_indices=get_codes(merged)[b.question_indices]) for b in indexed
        ]
    clusters = [cluster_by_id.get(question, NO_CLUSTER) for question in questions]
    return ScoreIndex(indexed, runs, questions, clusters if len(set(clusters)) > 1 else None)


def _find_case_variants(names: set[str]) -> tuple[tuple[str, ...], ...]:
    """Return each sorted group of `names` that differ only in letter case."""
    groups = defaultdict(list)
    for name in sorted(names):
        groups[name.casefold()].append(name)
    return tuple(tuple(group) for group in groups.values() if len(group) > 1)


def _convert_tasks_to_clusters(batches: list[ScoreBatch]) -> list[ScoreBatch]:
    """The tasks of one benchmark are its clusters, which also keeps apart the ids they share."""
    if len({batch.tasks[-1] for batch in batches}) == 1:
        return batches
    is_pooled = len({batch.tasks[0] for batch in batches}) > 1

    def relabel(batch: ScoreBatch) -> ScoreBatch:
        prefix = f"{batch.tasks[0]}/" if is_pooled else ""
        return batch.map_labels("cluster", lambda name: prefix + name if name else batch.tasks[-1])

    return list(map(relabel, batches))


def _check_clusters_agree(
    indexed: list[IndexedBatch], runs: list[tuple[str, str]], keys: list[tuple[str, str]]
) -> None:
    """If no run has one id in two clusters, then the runs disagree on that id's cluster."""
    present_mask = np.zeros((len(runs), len(keys)), bool)
    for batch in indexed:
        present_mask[batch.run_indices, batch.question_indices] = True
    id_codes = get_codes(dictionary_encode(map(itemgetter(1), keys)))
    if any(np.bincount(id_codes[mask]).max() > 1 for mask in present_mask):
        return
    key_indices = np.flatnonzero(id_codes == np.bincount(id_codes).argmax())[:2]
    clusters = (f"{keys[n][0]!r} for {runs[present_mask[:, n].argmax()][0]}" for n in key_indices)
    cluster_list = format_name_list(clusters, 2, " but in ")
    raise InputError(
        f"Question {keys[key_indices[0]][1]!r} is in {cluster_list}, so the "
        "models were not asked the same questions under the same ids.",
        "mismatched_questions",
    )
