"""From one benchmark's rows to `Results`: questions are paired by id, and `missing` applied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.data.diagnostics import EXCLUDED_COSTS, Diagnostic, create_acceptable, create_note
from analysis.data.names import format_name_list
from analysis.data.results import Fingerprint, Results, Runs, Source
from analysis.data.side_columns import SideColumns
from analysis.errors import InputError
from analysis.readers.batch import ScoreBatch
from analysis.readers.evaluation_protocol import list_protocol_entries
from analysis.readers.indexing import ScoreIndex, index_rows
from analysis.readers.missing import resolve_missing_questions, resolve_missing_samples
from analysis.readers.options import LoadOptions
from analysis.readers.question_identity import check_questions, check_samples_distinct, compare_keys
from analysis.readers.scale import check_scale, infer_cost_bounds
from analysis.readers.side_alignment import align_side_columns
from analysis.stats.repeats import average_repeats, compute_pass_all_k, compute_pass_at_k


@dataclass(frozen=True)
class ScoreArrays:
    """Arrays of shape (models, questions), and `run_scores` of shape (runs, questions).

    NaN stands for no score. All but `means` are None if nothing is repeated.
    """

    means: NDArray
    repeat_counts: NDArray | None = None
    sample_variances: NDArray | None = None
    run_scores: NDArray | None = None

    def select_questions(self, indices: NDArray) -> ScoreArrays:
        arrays = vars(self).items()
        return ScoreArrays(**{name: a[:, indices] for name, a in arrays if a is not None})


def align_scores(
    task: str,
    batches: list[ScoreBatch],
    options: LoadOptions,
    diagnostics: list[Diagnostic],
    bounds: tuple[float, float] | None = None,
) -> Results:
    """Return one benchmark's `Results`, and add what concerns it alone to `diagnostics`."""
    first = batches[0]
    for batch in batches:
        diagnostics += [*batch.status.diagnostics, *_compare_with_reported(batch)]
    index = index_rows(batches)
    diagnostics += _report_merged_clusters(index)
    fingerprint = Fingerprint(
        questions=index.questions,
        content_hashes=check_questions(index, options),
        key_hashes=compare_keys(index, diagnostics),
        protocols=tuple(list_protocol_entries(batches)),
    )
    arrays = _fill_without_repeats(index) or _average_repeats(index, options, diagnostics)
    bounds = bounds or next((batch.metric.bounds for batch in batches if batch.metric.bounds), None)
    if not bounds:
        check_scale(task, index.runs, _find_run_maxima(index, arrays), batches, diagnostics)
    side, texts = align_side_columns(task, index, options, arrays.repeat_counts)
    retained, denominator = resolve_missing_questions(
        arrays.means, index, options.missing, diagnostics
    )
    questions, clusters = index.questions, index.clusters
    if retained is not None:
        diagnostics += _report_excluded_costs(index.models, arrays.means, side)
        arrays = arrays.select_questions(retained)
        side = side.select_questions(retained)
        questions = [questions[n] for n in retained]
        clusters = clusters and [clusters[n] for n in retained]
        texts = texts and [texts[n] for n in retained]
    if first.metric.pass_at_k:
        pass_at_k = _compute_pass_at_k(first.metric.pass_at_k, arrays, index, questions)
        side = _convert_failure_rates(first.metric.pass_at_k, side, arrays)
        arrays = ScoreArrays(pass_at_k)
    is_macro_average = clusters and all(batch.metric.average == "subjects" for batch in batches)
    if is_macro_average:
        message = f"{task} is averaged over its subjects, as {first.provenance.tool} reports it."
        diagnostics.append(create_note("macro_average", f"{message} `average` changes that."))
    source = Source(
        tool=first.provenance.tool,
        task=task,
        metric=first.metric.pass_at_k or first.metric.name,
        filter=first.metric.filter,
        denominator=denominator,
        stopped=any(batch.status.is_stopped for batch in batches),
        files=tuple(dict.fromkeys(path for batch in batches for path in batch.provenance.files)),
        all_models=first.provenance.all_models,
        macro_averaged_tasks=(task,) if is_macro_average else (),
        run_column=_find_run_column(batches, options),
        fingerprint=fingerprint,
    )
    return Results(
        arrays.means,
        index.models,
        questions,
        clusters=clusters,
        repeats=arrays.repeat_counts,
        sample_variance=arrays.sample_variances,
        runs=None if options.runs_as_samples else _group_runs(index, arrays.run_scores),
        bounds=bounds or infer_cost_bounds(arrays.means, first),
        lower_is_better=bool(first.metric.lower_is_better),
        texts=texts,
        side=side,
        source=source,
    )


def _compare_with_reported(batch: ScoreBatch) -> Iterator[Diagnostic]:
    if batch.differs_from_reported:
        yield create_acceptable(
            "reported_score_differs",
            f"{batch.models[0]} on {batch.tasks[-1]}: the log's questions give {batch.mean:.6g}, "
            f"which differs from the reported {batch.status.reported_mean:.6g}. The rows are used.",
            "If the rows are complete",
            models=(batch.models[0],),
        )


def _report_merged_clusters(index: ScoreIndex) -> Iterator[Diagnostic]:
    if index.merged_clusters:
        groups = format_name_list((" and ".join(names) for names in index.merged_clusters), 4, "; ")
        message = f"Clusters whose names differ only in letter case are taken as one: {groups}."
        yield create_note("merged_clusters", message)


def _report_excluded_costs(
    models: Sequence[str], means: NDArray, side: SideColumns
) -> Iterator[Diagnostic]:
    """An answer with no score, such as one that timed out, may have cost the most."""
    if side.costs is None:
        return
    counts = (np.isnan(means) & ~np.isnan(side.costs)).sum(axis=1).tolist()
    for model, count in zip(models, counts, strict=True):
        if count:
            message = f"The costs of {model} leave out {count:,} that have no score."
            yield replace(create_note(EXCLUDED_COSTS, message), models=(model,))


def _fill_without_repeats(index: ScoreIndex) -> ScoreArrays | None:
    """The fast path, for at most one row of each model and question."""
    if len(index.runs) > len(index.models):
        return None
    question_count = len(index.questions)
    shape = len(index.models), question_count
    means = np.zeros(shape, np.result_type(*{batch.scores.dtype for batch in index.batches}))
    present_mask = np.zeros(shape, bool)
    for batch in index.batches:
        models, scores = batch.run_indices, batch.scores
        questions = np.broadcast_to(batch.question_indices, len(scores))
        is_whole_row = len(models) == 1 and len(questions) == question_count
        if is_whole_row and (questions[1:] > questions[:-1]).all():
            means[models[0]], present_mask[models[0]] = scores, True
        else:
            cells = models * question_count + questions
            means.ravel()[cells], present_mask.ravel()[cells] = scores, True
    if np.count_nonzero(present_mask) < sum(len(batch.rows) for batch in index.batches):
        return None
    return ScoreArrays(means if present_mask.all() else np.where(present_mask, means, np.nan))


def _average_repeats(
    index: ScoreIndex, options: LoadOptions, diagnostics: list[Diagnostic]
) -> ScoreArrays:
    check_samples_distinct(index)
    cells, scores = resolve_missing_samples(index, options.missing, diagnostics)
    question_count = len(index.questions)
    run_indices, question_indices = np.divmod(cells, question_count)
    model_cells = index.model_indices[run_indices] * np.int64(question_count) + question_indices
    averages = average_repeats(model_cells, scores, len(index.models) * question_count)
    means, counts, variances = (array.reshape(-1, question_count) for array in averages)
    if len(index.runs) == len(index.models):
        return ScoreArrays(means, counts, variances)
    run_means = average_repeats(cells, scores, len(index.runs) * question_count)[0]
    return ScoreArrays(means, counts, variances, run_means.reshape(-1, question_count))


def _find_run_maxima(index: ScoreIndex, arrays: ScoreArrays) -> NDArray:
    """Return each run's highest single score, or 0."""
    if arrays.repeat_counts is None:
        return np.fmax.reduce(arrays.means, axis=1, initial=0)
    maxima = np.zeros(len(index.runs))
    np.fmax.at(maxima, index.cells // len(index.questions), index.scores)
    return maxima


def _find_run_column(batches: list[ScoreBatch], options: LoadOptions) -> str:
    """Return `Source.run_column`: the one column, in every table, that labels repeats."""
    origins = [batch.provenance.origin for batch in batches]
    titles = {origin.sole_run_column if origin else "" for origin in origins}
    has_other_labels = options.join_runs or options.columns.keys() & {"run", "sample"}
    return titles.pop() if len(titles) == 1 and not has_other_labels else ""


def _group_runs(index: ScoreIndex, run_scores: NDArray | None) -> list[Runs] | None:
    if run_scores is None:
        return None
    return [
        Runs(tuple(index.runs[n][1] for n in indices), run_scores[indices])
        for indices in index.model_run_indices
    ]


def _compute_pass_at_k(
    metric: str, arrays: ScoreArrays, index: ScoreIndex, questions: list[str]
) -> NDArray:
    """Return pass@k or pass^k, as `metric` says, for each model and question."""
    k = int(metric.removeprefix("pass")[1:])
    if not np.isin(index.scores[~np.isnan(index.scores)], (0, 1)).all():
        raise InputError(f"{metric} needs right or wrong samples, and these have other scores.")
    sample_counts = arrays.repeat_counts
    if sample_counts is None:
        sample_counts = np.ones(arrays.means.shape, int)
    for model_index, question_index in np.argwhere(sample_counts < k)[:1]:
        raise InputError(
            f"{metric} needs {k} samples of each question, and {index.models[model_index]} has "
            f"{sample_counts[model_index, question_index]} of {questions[question_index]!r}."
        )
    correct_counts = np.rint(arrays.means * sample_counts)
    if "^" in metric:
        return compute_pass_all_k(correct_counts, sample_counts, k)
    return compute_pass_at_k(correct_counts, sample_counts, k)


def _convert_failure_rates(metric: str, side: SideColumns, arrays: ScoreArrays) -> SideColumns:
    """Under pass@k, a set of k samples has failed only if all have; under pass^k, if any has."""
    sample_counts = arrays.repeat_counts
    if sample_counts is None:
        return side
    k = int(metric.removeprefix("pass")[1:])
    compute_rates = compute_pass_at_k if "^" in metric else compute_pass_all_k
    converted_rates: dict[str, Any] = {
        name: compute_rates(np.rint(rates * sample_counts), sample_counts, k)
        for name in ("failure_rates", "failed_or_filled_rates")
        if (rates := getattr(side, name)) is not None
    }
    return replace(side, **converted_rates)
