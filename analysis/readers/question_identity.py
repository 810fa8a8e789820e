"""Checks that one id is one question, and that one question has one id."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic, advise_excluding, create_acceptable
from analysis.data.names import format_name_list
from analysis.errors import Advice, InputError
from analysis.readers.batch import ScoreBatch, list_origins
from analysis.readers.indexing import KeyEncoder, ScoreIndex
from analysis.readers.options import LoadOptions

# Copies of questions shrink the interval. MMLU has 1.008 ids for each text; and a few texts for
# all questions are instructions, as beside an image.
MAX_IDS_PER_TEXT, MIN_TEXT_COUNT = 1.25, 5


def check_questions(index: ScoreIndex, options: LoadOptions) -> NDArray:
    """Return each question's hash, or 0. Raise `InputError` if the ids do not identify them."""
    hashes = np.zeros(len(index.questions), np.int64)
    if not options.trust_ids:
        hashes = _collect_content_hashes(index)
    batch = index.batches[0].batch
    if batch.provenance.origin is None:
        return hashes
    text_count = len(np.unique(hashes[hashes != 0]))
    # Ids that no two runs share are no copies, and stop the pairing with other advice.
    row_count = sum(len(indexed.rows) for indexed in index.batches)
    id_count = min(int(np.count_nonzero(hashes)), row_count // len(index.runs))
    if text_count >= MIN_TEXT_COUNT and id_count > MAX_IDS_PER_TEXT * text_count:
        change = {"question": batch.provenance.origin.columns.get("content", ""), "sample": "row"}
        raise InputError(
            f"{batch.provenance.location}: {id_count:,} ids hold only {text_count:,} distinct "
            "questions, and copies would make the intervals too narrow.",
            "copied_questions",
            [
                Advice("If rows with one text are one question", {"columns": change}),
                Advice("If they are different questions", {"trust_ids": True}),
            ],
        )
    is_stated = options.trust_ids or "cluster" in options.columns
    if index.clusters and not is_stated and text_count < len(index.questions):
        _check_ids_differ_between_clusters(index, batch)
    return hashes


def compare_keys(index: ScoreIndex, diagnostics: list[Diagnostic]) -> NDArray:
    """Return the hash of each question's answer key, or 0, and report logs that disagree on one."""
    hashes = np.zeros(len(index.questions), np.int64)
    conflict_mask = np.zeros(len(index.questions), bool)
    for indexed in index.batches:
        row_hashes = indexed.batch.side.arrays.get("key_hashes")
        if row_hashes is None:
            continue
        known_mask = row_hashes != 0
        questions = np.broadcast_to(indexed.question_indices, len(row_hashes))[known_mask]
        earlier_hashes = hashes[questions]
        conflict_mask[questions] |= (earlier_hashes != 0) & (
            earlier_hashes != row_hashes[known_mask]
        )
        hashes[questions] = row_hashes[known_mask]
    if conflict_mask.any():
        message = (
            f"The logs were scored against different answer keys on {conflict_mask.sum():,} of "
            f"{len(hashes):,} questions, such as {index.questions[conflict_mask.argmax()]!r}."
        )
        condition = "If only the form of the keys differs"
        diagnostics.append(create_acceptable("different_keys", message, condition))
    return hashes


def _check_ids_differ_between_clusters(index: ScoreIndex, batch: ScoreBatch) -> None:
    assert batch.provenance.origin and index.clusters
    id_count = len({name for b in index.batches for name in b.batch.list_labels("question")})
    if id_count < 2 or id_count * len(set(index.clusters)) != len(index.questions):
        return
    columns = batch.provenance.origin.columns
    column = columns.get("cluster") or columns.get("task")
    if column is None:  # a path pattern states the clusters
        return
    is_pooled = "cluster" not in columns
    removed = {"task": None} if is_pooled else {}
    cluster_list = format_name_list(index.clusters, 4)
    raise InputError(
        f"{batch.provenance.location}: {cluster_list} all have the same ids.",
        "repeated_ids",
        [
            Advice("If they are the same questions again", {"columns": {"run": column}} | removed),
            Advice("If they are different questions", {"columns": {"cluster": column}} | removed),
        ],
    )


def _collect_content_hashes(index: ScoreIndex) -> NDArray:
    """Return each question's hash, or 0 if no log has one; raise if two logs disagree."""
    hashes = np.zeros(len(index.questions), np.int64)
    first_batch_indices = np.zeros(len(index.questions), np.int32)
    for batch_index, indexed in enumerate(index.batches):
        content = np.from_dlpack(indexed.rows["content"])
        if not (content[0] or content.any()):
            continue
        known_mask = content != 0
        questions = np.broadcast_to(indexed.question_indices, len(content))[known_mask]
        content = content[known_mask]
        new_mask = hashes[questions] == 0
        hashes[questions[new_mask]] = content[new_mask]
        first_batch_indices[questions[new_mask]] = batch_index
        for row in np.flatnonzero(hashes[questions] != content)[:1]:
            first = index.batches[first_batch_indices[questions[row]]].batch
            is_shuffled = first is not indexed.batch and content[row] in hashes
            question = index.questions[questions[row]]
            raise _create_content_error(question, first, indexed.batch, index, is_shuffled)
    return hashes


def _create_content_error(
    question: str, first: ScoreBatch, second: ScoreBatch, index: ScoreIndex, is_shuffled: bool
) -> InputError:
    advice = []
    if first.provenance.origin and (column := first.provenance.origin.columns.get("content")):
        change = {"question": column}
        if first is second and "sample" not in first.provenance.origin.columns:
            change["sample"] = "row"
        advice.append(Advice("To pair the questions by their text", {"columns": change}))
    # A model that has a later log can do without its earlier one.
    older = min(first, second, key=lambda batch: batch.provenance.time)
    model = older.models[0].partition(" @ ")[0]
    has_later_log = any(
        other.batch.provenance.time > older.provenance.time
        and other.batch.models[0].partition(" @ ")[0] == model
        for other in index.batches
    )
    if older.provenance.time and has_later_log:
        advice.append(advise_excluding("To leave out the earlier log", *older.provenance.files))
    elif not is_shuffled:
        advice.append(Advice("If only the wording differs", {"trust_ids": True}))
    cause = "the questions were shuffled." if is_shuffled else "the questions differ."
    locations = format_name_list(
        [first.provenance.location, second.provenance.location], 2, " and "
    )
    return InputError(
        f"Question {question!r} has different content in {locations}, so the rows cannot be "
        f"paired: {cause}",
        "mismatched_questions",
        advice,
    )


def check_samples_distinct(index: ScoreIndex) -> None:
    """Raise `InputError` unless the rows of one run and question are different samples."""
    if np.bincount(index.cells).max() == 1:
        return
    encoder = KeyEncoder()
    row_counts = [len(batch.rows) for batch in index.batches]
    samples = [encoder.encode(batch.rows["task"], batch.rows["sample"]) for batch in index.batches]
    sample_indices = np.concatenate(list(map(np.broadcast_to, samples, row_counts)))
    keys = index.cells * len(encoder.indices) + sample_indices
    sorted_keys = np.sort(keys)
    for duplicate in sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]][:1]:
        rows = np.flatnonzero(keys == duplicate)
        batch_indices = np.searchsorted(np.cumsum(row_counts), rows, "right")
        batches = list(dict.fromkeys(index.batches[n].batch for n in batch_indices))
        run_index, question_index = divmod(index.cells[rows[0]], len(index.questions))
        locations = format_name_list((batch.provenance.location for batch in batches), 4)
        raise InputError(
            f"{locations}: {index.runs[run_index][0]!r} "
            f"has {len(rows):,} scores for question {index.questions[question_index]!r}.",
            "duplicate_rows",
            _advise_on_duplicates(batches),
        )


def _advise_on_duplicates(batches: list[ScoreBatch]) -> list[Advice]:
    if origin := batches[0].provenance.origin:
        return origin.advise_on_duplicates(list_origins(batches[1:]))
    copies = [
        path for path in batches[-1].provenance.files if path not in batches[0].provenance.files
    ]
    return [advise_excluding("If the last is a copy", *copies)] if copies else []
