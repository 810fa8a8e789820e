"""What stops the correction of a judge's scores by labels."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results
from analysis.errors import Advice, InputError
from analysis.stats.estimators import Benchmark
from analysis.stats.prediction_powered import MIN_LABEL_COUNT, is_opposed
from analysis.tables.wording import format_count


def create_unsupported_error(cause: str, *advice: Advice) -> InputError:
    """Return the error for an option or a design that `labels` cannot be combined with."""
    uncorrected = Advice("To use the judge's scores uncorrected", {"labels": None})
    message = f"{cause}, so `labels` cannot be used."
    return InputError(message, "labels_unsupported", [*advice, uncorrected])


def validate_labels(
    results: Results, labels: NDArray, benchmarks: Sequence[Benchmark], cluster: bool
) -> None:
    """Raise `InputError` unless `labels` can correct every model's score on each benchmark."""
    _check_design(results, benchmarks, cluster)
    _check_scale(results, labels)
    for task, benchmark in zip(results.tasks or [results.source.task], benchmarks, strict=True):
        _check_label_counts(results.models, labels[:, benchmark.columns], task)


def _check_design(results: Results, benchmarks: Sequence[Benchmark], cluster: bool) -> None:
    if results.runs:
        raise create_unsupported_error(
            "A few labels cannot measure how the judge's errors vary from run to run, and these "
            "results have several runs (`where` selects one)"
        )
    if re.match(r"pass[@^](?!1\b)\d", results.source.metric, re.IGNORECASE):
        raise create_unsupported_error(
            f"A label is for one answer, and {results.source.metric} is a score of several"
        )
    if cluster:
        raise create_unsupported_error(
            "A few labels cannot measure how the judge's errors vary between clusters, as "
            "`cluster` requires",
            Advice("To treat the questions as independent", {"cluster": None}, function="compare"),
        )
    if any(b.is_macro_averaged and b.cluster_indices is not None for b in benchmarks):
        raise create_unsupported_error(
            "An average over subjects needs labels for every subject",
            Advice("To average over questions", {"average": "questions"}, function="compare"),
        )


def _check_scale(results: Results, labels: NDArray) -> None:
    scale_min, scale_max = results.bounds
    if scale_max == np.inf:
        raise InputError("`labels` needs a scale with a highest score. Give it as `bounds`.")
    for model_index, question_index in np.argwhere((labels < scale_min) | (labels > scale_max))[:1]:
        raise InputError(
            f"A label for question {results.questions[question_index]!r} is "
            f"{labels[model_index, question_index]:g}, outside the scale of the scores, "
            f"{scale_min:g} to {scale_max:g}. Correct it, or give the labels' scale as `bounds`.",
            "invalid_label",
        )
    if results.lower_is_better and is_opposed(results.scores, labels):
        raise InputError(
            "Lower scores are better here, but the labels fall as the scores rise. A label must "
            "measure what the score does: 1 or yes where the judge should give 1.",
            "invalid_label",
        )


def _check_label_counts(models: Sequence[str], labels: NDArray, task: str) -> None:
    label_counts = np.isfinite(labels).sum(axis=1)
    model_index = int(label_counts.argmin())
    if label_counts[model_index] < MIN_LABEL_COUNT:
        location = f" on {task}" if task else ""
        raise InputError(
            f"{models[model_index]} has {format_count(int(label_counts[model_index]), 'label')}"
            f"{location}. The correction needs at least {MIN_LABEL_COUNT} for each model, on "
            "randomly drawn questions. `whichmodel label` draws them.",
            "too_few_labels",
        )
