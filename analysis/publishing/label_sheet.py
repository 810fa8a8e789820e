"""`label`: a blind sheet of randomly drawn questions, for people to label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.errors import InputError
from analysis.files import sheet_writer
from analysis.files.atomic import replace_file
from analysis.readers import label_ids, load
from analysis.readers.label_file import read_label_tables
from analysis.stats.prediction_powered import MIN_LABEL_COUNT
from analysis.tables.validation import validate_count

MAX_ROW_COUNT = 1_000_000  # a spreadsheet has 1,048,576 rows
ENCODERS = {".csv": sheet_writer.encode_csv, ".xlsx": sheet_writer.encode_xlsx}
SHEET_COLUMNS = ("id", "task", "question", "text", "reference", "answer", "label")
KEY_COLUMNS = ("id", "task", "question", "model")


@dataclass(frozen=True)
class LabelSheet:
    """The result of `label`.

    Attributes:
        questions: How many were drawn, over all benchmarks.
        rows: One for each model's answer to each of them.
        labeled_rows: Those whose label was copied from `labels`.
        has_answers: Whether the logs hold the answers, so that the sheet shows them.
    """

    path: Path
    questions: int
    rows: int
    labeled_rows: int
    has_answers: bool


class _Row(NamedTuple):
    draw_index: int
    id: str
    task: str
    question: str
    model: str
    text: str
    reference: str
    answer: str
    label: str


def label(
    *sources: Any,
    out: str | PathLike[str],
    count: int = 100,
    seed: int = 0,
    key: str | PathLike[str] | None = None,
    **load_options: Any,
) -> LabelSheet:
    """Write a sheet of random questions to label, which `load(labels=...)` reads back.

    The sheet shows neither the models' names nor the judge's scores. Questions and answers are in
    random order, so the rows from the top to any point are a random sample too.

    Args:
        sources: As for `load`, or results that were loaded with `text=True`.
        out: The sheet, as .csv or .xlsx. A file that holds labels is never replaced.
        count: The questions to draw from each benchmark. A larger count extends a smaller one.
        seed: Selects the draw.
        key: Also write each row's model to this file, to look up answers that the logs lack.
        load_options: As for `load`. With `labels`, those labels are copied into the new sheet.
    """
    count = validate_count("count", count, MIN_LABEL_COUNT, MAX_ROW_COUNT)
    columns_by_path: dict[Path, tuple[str, ...]] = {Path(out).expanduser(): SHEET_COLUMNS}
    if key is not None:
        if Path(key).expanduser().resolve() == Path(out).expanduser().resolve():
            raise InputError(f"`out` and `key` both name {out}. Give each its own file.")
        columns_by_path[Path(key).expanduser()] = KEY_COLUMNS
    for path, columns in columns_by_path.items():
        _check_replaceable(path, columns)

    is_loaded = len(sources) == 1 and isinstance(sources[0], Suite) and not load_options
    suite = as_suite(sources[0] if is_loaded else load(*sources, **load_options, text=True))
    row_count = sum(len(r.models) * min(count, len(r.questions)) for r in suite.values())
    if row_count > MAX_ROW_COUNT:
        raise InputError(
            f"The sheet would have {row_count:,} rows; the limit is {MAX_ROW_COUNT:,}. Lower "
            "`count`, or select `models`."
        )
    rows = sorted(row for task in suite for row in _draw_rows(suite[task], task, count, seed))
    for path, columns in columns_by_path.items():
        _write_rows(path, rows, columns)
    return LabelSheet(
        path=Path(out),
        questions=len({(row.task, row.question) for row in rows}),
        rows=len(rows),
        labeled_rows=sum(bool(row.label) for row in rows),
        has_answers=any(row.answer for row in rows),
    )


def _draw_rows(results: Results, task: str, count: int, seed: int) -> Iterator[_Row]:
    """The order is that of a hash, which depends on neither the scores nor the input order."""
    label_ids.require_single_answers(results)
    labels, references = results.side.labels, results.side.keys
    if labels is None:
        labels = np.full(results.scores.shape, np.nan)
    draw_keys = [label_ids.hash_texts(str(seed), task, question) for question in results.questions]
    fingerprints = label_ids.compute_fingerprints(results)
    digests = label_ids.compute_score_digests(results)
    labeled_mask = ~np.isnan(labels).all(axis=0)
    order = np.lexsort((np.array(draw_keys), ~labeled_mask))
    for draw_index, question_index in enumerate(order[: max(count, labeled_mask.sum())].tolist()):
        question = results.questions[question_index]
        for model_index, model in enumerate(results.models):
            answer = label_ids.get_answer(results, model_index, question_index)
            identity = answer or digests[model_index]
            value = labels[model_index, question_index]
            yield _Row(
                draw_index=draw_index,
                id=label_ids.build_row_id(
                    task, question, model, identity, fingerprints[model_index]
                ),
                task=task,
                question=question,
                model=model,
                text=results.texts[question_index] if results.texts else "",
                reference="" if references is None else max(references[:, question_index]),
                answer=answer,
                label="" if np.isnan(value) else f"{value:.5g}",
            )


def _check_replaceable(path: Path, columns: tuple[str, ...]) -> None:
    """Raise `InputError` unless `path` is new, or has only `columns` and no label."""
    if path.suffix.lower() not in ENCODERS:
        raise InputError(f"{path} must end in {' or '.join(ENCODERS)}.")
    if not path.exists():
        return
    message = f"{path} exists and may hold labels, so it was not replaced. Name another file."
    try:
        tables = read_label_tables(path)
    except InputError:
        raise InputError(message, "output_has_labels") from None
    for table in tables:
        for index, name in enumerate(table.header):
            is_generated = name in columns and name != "label"
            if not is_generated and any(table.get_dictionary(index)):
                raise InputError(message, "output_has_labels")


def _write_rows(path: Path, rows: list[_Row], columns: tuple[str, ...]) -> None:
    required_columns = ("answer", "label")
    header = [c for c in columns if c in required_columns or any(getattr(r, c) for r in rows)]
    cells = [[getattr(row, column) for column in header] for row in rows]
    try:
        replace_file(path, ENCODERS[path.suffix.lower()]([header, *cells]))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "write_failed") from None
