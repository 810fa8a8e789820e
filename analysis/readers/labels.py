"""`load(labels=...)`: matches people's labels to the answers, and puts both on one scale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from analysis.data.diagnostics import create_note
from analysis.data.names import find_exact_name
from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.errors import Advice, InputError
from analysis.readers import label_ids
from analysis.readers.label_file import Label, read_label_file
from analysis.readers.options import LoadOptions

FILE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".ods", ".json", ".jsonl", ".parquet"}

type Loader = Callable[[LoadOptions], Results | Suite]
type Cell = tuple[str, int, int]  # the task, the model index and the question index


def load_with_labels(load_scores: Loader, options: LoadOptions) -> Results | Suite:
    """Return the results with the labels that `options.labels` names: a file, or else a column."""
    path = Path(options.labels).expanduser()
    if path.is_file() or path.suffix.lower() in FILE_SUFFIXES:
        suite = _load_with_file(load_scores, options, path)
    else:
        suite = as_suite(load_scores(options))
        if any(results.side.labels is None for results in suite.values()):
            raise InputError(f"There is no file or column {options.labels!r}.", "no_labels")
    suite = suite.map_results(_label_filled_scores).map_results(_match_binary_scale)
    return next(iter(suite.values())) if suite.is_single else suite


def _load_with_file(load_scores: Loader, options: LoadOptions, path: Path) -> Suite:
    """Read the answers too, to check them, unless the row ids show that the runs are unchanged."""
    labels = read_label_file(path)
    options = replace(options, labels="")
    if any(label.row_id for label in labels):  # a sheet among the results is not one of them
        options = replace(options, exclude=(*options.exclude, str(path.absolute())))
    has_all_models = not options.models
    if all(label.get_hash("run") for label in labels if label.get_hash("answer")):
        index = _AnswerIndex(as_suite(load_scores(options)), labels)
        if index.has_same_runs():
            return _attach_labels(index, path, has_all_models=has_all_models)
    index = _AnswerIndex(as_suite(load_scores(replace(options, text=True, answers=True))), labels)
    index.check_answers()
    return _attach_labels(index, path, has_all_models=has_all_models)


class _AnswerIndex:
    """Finds the answer that each label is for.

    Attributes:
        matches: Each label that is for an answer in `suite`, with that answer's cell.
        unknown_question_count: The labels whose question is not in `suite`.
    """

    def __init__(self, suite: Suite, labels: Sequence[Label]) -> None:
        self.suite = suite
        self.label_count = len(labels)
        self.matches: list[tuple[Label, Cell]] = []
        self.unknown_question_count = 0
        self._positions = _index_questions(suite, any(label.row_id for label in labels))
        typed_names = {label.model for label in labels}
        self._models = {name: find_exact_name(name, suite.models) for name in typed_names}
        for label in labels:
            position = self._find_question(label)
            if position is None:
                self.unknown_question_count += 1
            elif (model_index := self._find_model(label, position[0])) is not None:
                self.matches.append((label, (position[0], model_index, position[1])))

    def has_same_runs(self) -> bool:
        """Return whether each id that hashes its model's scores still agrees with them."""
        get_fingerprints = cache(lambda task: label_ids.compute_fingerprints(self.suite[task]))
        return all(
            run_hash == label_ids.hash_run(label.get_hash("model"), get_fingerprints(task)[index])
            for label, (task, index, _) in self.matches
            if (run_hash := label.get_hash("run"))
        )

    def check_answers(self) -> None:
        """Raise `InputError` if an id hashes another answer than the one in the results."""
        get_digests = cache(lambda task: label_ids.compute_score_digests(self.suite[task]))
        for label, (task, model_index, question_index) in self.matches:
            results = self.suite[task]
            answer = label_ids.get_answer(results, model_index, question_index)
            identity = answer or get_digests(task)[model_index]
            answer_hash = label_ids.hash_answer(label.get_hash("model"), identity)
            if label.get_hash("answer") in ("", answer_hash):
                continue
            model = results.models[model_index]
            if answer:
                raise InputError(
                    f"{label.location}: this label is for another answer than the one that "
                    f"{model} gives to question {results.questions[question_index]!r} in these "
                    "results. Use the results that the sheet was drawn from, or draw a new sheet.",
                    "stale_labels",
                )
            if "stale_labels" not in results.source.accepted_codes:
                advice = Advice("If only the judge changed", {"accept": ["stale_labels"]})
                raise InputError(
                    f"{label.location}: {model}'s scores have changed since this sheet was drawn, "
                    "so its answers may have too. Draw a new sheet.",
                    "stale_labels",
                    [advice],
                )

    def _find_question(self, label: Label) -> tuple[str, int] | None:
        task = label.task if any(self.suite) else ""
        key = label.get_hash("question") or (task, label.question)
        integer_key = task, label.question.removesuffix(".0")  # as pandas may write the id 7
        positions = self._positions.get(key) or self._positions.get(integer_key, [])
        if len(positions) > 1:
            raise InputError(
                f"{label.location}: several benchmarks have question {label.question!r}. Add a "
                "`task` column.",
                "invalid_label",
            )
        return positions[0] if positions else None

    def _find_model(self, label: Label, task: str) -> int | None:
        models = self.suite[task].models
        if not label.row_id:
            name = self._models[label.model]
            return models.index(name) if name in models else None
        question_hash, model_hash = label.get_hash("question"), label.get_hash("model")
        hashes = [label_ids.hash_model(question_hash, model) for model in models]
        return hashes.index(model_hash) if model_hash in hashes else None


def _index_questions(suite: Suite, has_row_ids: bool) -> dict[object, list[tuple[str, int]]]:
    """Return the task and index of each question: by its id, its task and id, and its hash."""
    positions: dict[object, list[tuple[str, int]]] = defaultdict(list)
    for task, results in suite.items():
        if has_row_ids:
            label_ids.require_single_answers(results)
        for index, question in enumerate(results.questions):
            positions["", question].append((task, index))
            if task:
                positions[task, question].append((task, index))
            if has_row_ids:
                positions[label_ids.hash_question(task, question)].append((task, index))
    return positions


def _attach_labels(index: _AnswerIndex, path: Path, *, has_all_models: bool) -> Suite:
    """Several labels for one answer are averaged. Those of unselected models are ignored."""
    suite = index.suite
    values_by_cell: dict[Cell, list[float]] = defaultdict(list)
    for label, cell in index.matches:
        values_by_cell[cell].append(label.value)
    unmatched_count = index.unknown_question_count
    if has_all_models:
        unmatched_count = index.label_count - len(index.matches)
    if not values_by_cell:
        raise InputError(
            f"No label in {path} is for an answer in these results. The names of the models and "
            "benchmarks, and the question ids, must be those that the labels were made with.",
            "no_labels",
        )

    arrays = {task: np.full(results.scores.shape, np.nan) for task, results in suite.items()}
    for (task, model_index, question_index), values in values_by_cell.items():
        arrays[task][model_index, question_index] = sum(values) / len(values)
    benchmarks = {}
    for task, results in suite.items():
        source = replace(results.source, files=(*results.source.files, path))
        results = results.replace(source=source).replace_side(labels=arrays[task])
        if unmatched_count:
            message = (
                f"Left out {unmatched_count:,} of the {index.label_count:,} labels in {path.name}, "
                "as these results lack their questions or models."
            )
            results = _add_note(results, "unmatched_labels", message)
        benchmarks[task] = results
    return type(suite)(benchmarks, suite.weights, rescale=suite.rescale)


def _label_filled_scores(results: Results) -> Results:
    """Label 0 each missing answer that counts as wrong, if its question was drawn for labeling.

    Nobody can label an answer that is missing. Left unlabeled, it would be taken for one that the
    judge rejected, and get the credit that people give to those.
    """
    side = results.side
    if side.labels is None or side.labeled_scores is None or side.filled_rates is None:
        return results
    labeled_mask, missing_mask = ~np.isnan(side.labels), side.filled_rates == 1
    skipped_mask = labeled_mask.any(axis=0) & ~labeled_mask
    drawn_missing_mask = skipped_mask & missing_mask
    has_partial_fills = ((side.filled_rates > 0) & ~missing_mask).any()
    has_other_skips = (skipped_mask & ~missing_mask).any()
    is_unknown_draw = has_other_skips and drawn_missing_mask.any()
    # If every model lacks a question, only a label of 0 can show that it was drawn.
    unanswered_mask = missing_mask.all(axis=0)
    is_never_drawn = unanswered_mask.any() and not labeled_mask[:, unanswered_mask].any()
    if has_partial_fills or is_unknown_draw or is_never_drawn:
        raise InputError(
            "Missing answers can count as wrong with `labels` only if whole questions are missing, "
            "some model has each, and all the other answers are labelled on the same questions.",
            "labels_unsupported",
            [Advice("To leave them out", {"missing": "shared"})],
        )
    return results.replace_side(
        labels=np.where(drawn_missing_mask, 0, side.labels),
        labeled_scores=np.where(drawn_missing_mask, 0, side.labeled_scores),
    )


def _match_binary_scale(results: Results) -> Results:
    """If the judge gave ratings and people gave yes or no, put the ratings on 0 to 1."""
    labels = results.side.labels
    if labels is None or results.bounds == (0, 1) or results.is_unbounded:
        return results
    values = labels[~np.isnan(labels)]
    if not values.size or values.min() < 0 or values.max() > 1 or results.runs:
        return results
    scale_min, scale_max = results.bounds
    scale_width = scale_max - scale_min
    side = results.side.map_scores(lambda scores: (scores - scale_min) / scale_width)
    variance = results.sample_variance
    rescaled = Results(
        (results.scores - scale_min) / scale_width,
        results.models,
        results.questions,
        clusters=results.clusters,
        repeats=results.repeats,
        sample_variance=None if variance is None else variance / scale_width**2,
        lower_is_better=results.lower_is_better,
        texts=results.texts,
        side=replace(side, labels=labels),
        source=results.source,
    )
    message = (
        f"The labels run from 0 to 1, so the judge's scores, from {scale_min:g} to {scale_max:g}, "
        "were rescaled to match. Every score and margin is on the scale of the labels."
    )
    return _add_note(rescaled, "rescaled_to_labels", message)


def _add_note(results: Results, code: str, message: str) -> Results:
    source = results.source
    diagnostics = (*source.diagnostics, create_note(code, message))
    source = replace(source, diagnostics=diagnostics, notes=(*source.notes, message))
    return results.replace(source=source)
