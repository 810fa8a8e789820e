"""From the side values of one benchmark's rows to arrays of shape (models, questions)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.data.names import format_name_list
from analysis.data.side_columns import FAILURES, TEXT_FIELDS, SideColumns, create_empty_array
from analysis.errors import Advice, InputError
from analysis.readers.batch import ScoreBatch
from analysis.readers.indexing import ScoreIndex
from analysis.readers.options import COST_UNITS, LoadOptions
from analysis.readers.side_values import SideValues
from analysis.stats.repeats import average_repeats

MAX_ADVICE_COUNT = 6


@dataclass(frozen=True)
class SideAligner:
    """Reduces the rows of each model and question, which is a cell, to one value."""

    index: ScoreIndex
    options: LoadOptions

    @cached_property
    def batches(self) -> list[ScoreBatch]:
        return list(dict.fromkeys(indexed.batch for indexed in self.index.batches))

    @cached_property
    def sides(self) -> list[SideValues]:
        return [batch.side.resolve() for batch in self.batches]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.index.models), len(self.index.questions)

    @property
    def cells(self) -> NDArray:
        return self.index.model_cells

    @cached_property
    def scores(self) -> NDArray:
        """Each row's score as it counts: NaN if it is left out."""
        scores = self.index.scores.astype(float)
        return np.nan_to_num(scores) if self.options.missing == "wrong" else scores

    def gather(self, name: str, empty_value: Any) -> NDArray | None:
        """Return every row's value of `name`, or None if no batch has that array."""
        arrays = [side.arrays.get(name) for side in self.sides]
        present = [array for array in arrays if array is not None]
        if not present:
            return None
        trailing_shape = max(array.shape[1:] for array in present)
        values = np.full((len(self.cells), *trailing_shape), empty_value, present[0].dtype)
        start = 0
        for batch, array in zip(self.batches, arrays, strict=True):
            if array is not None:
                values[start:][tuple(map(slice, array.shape))] = array
            start += len(batch.rows)
        return values

    def average(self, values: NDArray) -> NDArray:
        """Return each cell's mean of the `values` that are not NaN."""
        cell_count = self.shape[0] * self.shape[1]
        return average_repeats(self.cells, values, cell_count)[0].reshape(self.shape)

    def count_rows(self, mask: NDArray) -> NDArray:
        """Return each cell's number of the rows in `mask`."""
        cell_count = self.shape[0] * self.shape[1]
        return np.bincount(self.cells[mask], minlength=cell_count).reshape(self.shape)

    def scatter(self, name: str, values: NDArray, rows: NDArray) -> NDArray:
        """Return the array of the field `name` that holds the `values` of `rows`."""
        array = create_empty_array(name, (self.shape[0] * self.shape[1], *values.shape[1:]))
        array[self.cells[rows]] = values[rows]
        return array.reshape(*self.shape, *values.shape[1:])

    def select_rows(self, sort_keys: NDArray) -> NDArray:
        """Return, for each cell that has rows, the first of them with the lowest of `sort_keys`."""
        if np.bincount(self.cells).max() == 1:
            return np.arange(len(self.cells))
        order = np.lexsort((sort_keys, self.cells))
        return order[np.diff(self.cells[order], prepend=-1) > 0]


def align_side_columns(
    task: str, index: ScoreIndex, options: LoadOptions, repeat_counts: NDArray | None
) -> tuple[SideColumns, list[str] | None]:
    """Return the `SideColumns` that `options` requests, and each question's wording or None.

    `repeat_counts` are the samples behind each score, with absent ones that count as wrong.
    """
    aligner = SideAligner(index, options)
    sample_counts = 1 if repeat_counts is None else np.maximum(repeat_counts, 1)
    fields = _align_failures(aligner, sample_counts) | _align_filled(aligner, sample_counts)
    if options.cost:
        fields |= _align_costs(task, aligner)
    if options.labels:
        fields |= _align_labels(task, aligner)
    if options.log_probabilities:
        fields |= _align_log_probabilities(task, aligner)
    if options.answers:
        fields |= _align_answers(aligner)
    return SideColumns(**fields), _collect_texts(aligner) if options.text else None


def _align_failures(aligner: SideAligner, sample_counts: NDArray | int) -> dict[str, Any]:
    recorded = {code for batch in aligner.batches for code in batch.side.recorded_failures}
    failures = aligner.gather("failures", 0)
    if failures is None:
        return {}
    failed_mask = failures > 0
    flat_indices = aligner.cells[failed_mask] * len(FAILURES) + failures[failed_mask] - 1
    counts = create_empty_array("failure_counts", (*aligner.shape, len(FAILURES)))
    np.add.at(counts.ravel(), flat_indices, 1)
    fields = {
        "failure_counts": counts,
        "recorded_failures": tuple(FAILURES[code - 1] for code in sorted(recorded)),
    }
    if not failed_mask.any():
        return fields
    scores = aligner.scores
    failed_counts = aligner.count_rows(failed_mask & ~np.isnan(scores))
    rates = failed_counts / sample_counts
    failed_scores = aligner.average(np.where(failed_mask, scores, np.nan))
    return fields | {"failure_rates": rates, "failed_scores": failed_scores}


def _align_filled(aligner: SideAligner, sample_counts: NDArray | int) -> dict[str, Any]:
    """A score is filled by `missing="wrong"`: now, or when `read` wrote the table."""
    filled_mask = aligner.gather("filled_mask", False)
    if filled_mask is None and aligner.options.missing != "wrong":
        return {}
    scored_mask = ~np.isnan(aligner.index.scores)
    if filled_mask is not None:
        scored_mask &= ~filled_mask
    filled_rates = 1 - aligner.count_rows(scored_mask) / sample_counts
    if not filled_rates.any():
        return {}
    failures = aligner.gather("failures", 0)
    valid_mask = scored_mask if failures is None else scored_mask & (failures == 0)
    return {
        "filled_rates": filled_rates,
        "failed_or_filled_rates": 1 - aligner.count_rows(valid_mask) / sample_counts,
    }


def _align_costs(task: str, aligner: SideAligner) -> dict[str, Any]:
    index, name = aligner.index, aligner.options.cost
    costs = aligner.gather("costs", np.nan)
    if costs is None or np.isnan(costs).all():
        names = dict.fromkeys(n for b in aligner.batches for n in b.side.cost_names if n != name)
        advice = list(map(_advise_on_cost, names))
        cause = f"has a cost in {name!r}"
        raise _create_absent_error(task, aligner, cause, "no_costs", advice[:MAX_ADVICE_COUNT])
    mean_costs = aligner.average(costs)
    missing_mask = np.isnan(costs) & ~np.isnan(aligner.scores)
    fields = {
        "costs": mean_costs,
        "missing_cost_counts": aligner.count_rows(missing_mask),
        "cost_name": name,
    }
    if len(index.runs) == len(index.models):
        return fields
    run_costs = average_repeats(index.cells, costs, len(index.runs) * aligner.shape[1])[0]
    run_costs = run_costs.reshape(len(index.runs), -1)
    return fields | {"run_costs": tuple(run_costs[indices] for indices in index.model_run_indices)}


def _advise_on_cost(name: str) -> Advice:
    condition = f"To use {name}" if name in COST_UNITS else f"If {name} is the model's cost"
    return Advice(condition, {"cost": name})


def _align_labels(task: str, aligner: SideAligner) -> dict[str, Any]:
    name = aligner.options.labels
    labels = aligner.gather("labels", np.nan)
    if labels is None or np.isnan(labels).all():
        raise _create_absent_error(task, aligner, f"has a label in {name!r}", "no_labels")
    is_percent = any(batch.metric.unit == "fraction" for batch in aligner.batches)
    if is_percent and 0 < np.nanmax(labels) <= 0.01:
        raise InputError(
            f"The scores are percentages, but no label in {name!r} is above 1. Write the labels "
            "on the scale of the scores, from 0 to 100.",
            "mixed_scales",
        )
    scores = aligner.scores
    # A label counts only beside a score, so that both means are over the same rows.
    unpaired_mask = np.isnan(labels) | np.isnan(scores)
    return {
        "labels": aligner.average(np.where(unpaired_mask, np.nan, labels)),
        "labeled_scores": aligner.average(np.where(unpaired_mask, np.nan, scores)),
    }


def _align_log_probabilities(task: str, aligner: SideAligner) -> dict[str, Any]:
    values = aligner.gather("log_probabilities", np.nan)
    if values is None or np.isnan(values).all():
        cause = (
            "has a log-probability for each option. They are in the scores of `whichmodel score`, "
            "and in lm-eval's logs of multiple-choice tasks"
        )
        raise _create_absent_error(task, aligner, cause, "no_log_probabilities")
    _check_options_match(aligner)
    rows = aligner.select_rows(np.isnan(values[:, 0]))
    return {"log_probabilities": aligner.scatter("log_probabilities", values, rows)}


def _check_options_match(aligner: SideAligner) -> None:
    """Raise `InputError` unless every row of a question has the same options in the same order."""
    hashes = aligner.gather("option_hashes", 0)
    if hashes is None:
        return
    rows = np.flatnonzero(hashes)
    models, questions = np.divmod(aligner.cells[rows], aligner.shape[1])
    reference = np.zeros(aligner.shape[1], np.intp)  # for each question, a position in `rows`
    reference[questions] = np.arange(len(rows))
    for position in np.flatnonzero(hashes[rows] != hashes[rows][reference[questions]])[:1]:
        question = questions[position]
        names = [aligner.index.models[models[n]] for n in (position, reference[question])]
        raise InputError(
            f"Question {aligner.index.questions[question]!r} has other options, or another order "
            f"of them, in the logs of {format_name_list(names, 2, ' and ')}, so their "
            "probabilities cannot be compared.",
            "mismatched_options",
        )


def _align_answers(aligner: SideAligner) -> dict[str, Any]:
    """All the texts of a cell come from its worst-scored row, and an unscored row comes last."""
    sign = -1.0 if aligner.batches[0].metric.lower_is_better else 1.0
    rows = aligner.select_rows(sign * aligner.scores)
    fields = {}
    for name in TEXT_FIELDS:
        values = aligner.gather(name, "")
        if values is not None and values.any():
            fields[name] = aligner.scatter(name, values, rows)
    return fields


def _collect_texts(aligner: SideAligner) -> list[str] | None:
    values = aligner.gather("texts", "")
    if values is None:
        return None
    rows = np.flatnonzero(values)
    texts = np.full(aligner.shape[1], "", object)
    texts[aligner.cells[rows] % aligner.shape[1]] = values[rows]
    return list(texts) if len(rows) else None


def _create_absent_error(
    task: str, aligner: SideAligner, cause: str, code: str, advice: list[Advice] | None = None
) -> InputError:
    provenance = aligner.batches[0].provenance
    subject = f"no answer of {task}" if task else "no answer"
    message = f"{provenance.location}: {subject} {cause}."
    if provenance.origin and code != "no_log_probabilities":
        message += f" Columns: {format_name_list(provenance.origin.table.fields, 30)}."
    return InputError(message, code, advice or ())
