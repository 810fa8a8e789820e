"""What stops a gate that passes only because of failed or missing answers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analysis.data.diagnostics import create_acceptable
from analysis.data.results import Results, Runs, Source
from analysis.data.suite import Suite
from analysis.stats.failures import (
    compute_failure_contributions,
    remove_failure_variance,
    tie_failed_labels,
)
from analysis.tables import gate_checks
from analysis.tables.wording import format_count, join_names

HIDDEN_LOSS = "failed_answers"
ACCEPTING_CODES = {HIDDEN_LOSS, "flagged_rows"}  # each states that the failed rows' scores count


def check_hidden_loss(suite: Suite, has_failed: Callable[[Suite], bool]) -> None:
    """Raise `InputError` if the gate would fail with the failed answers as ties.

    Args:
        suite: Of the candidate and the baseline, on which the gate passed.
        has_failed: Repeats the gate's tests on other scores.
    """
    if accepts_failures(suite.source):
        return
    failed_masks = {task: get_failure_rates(suite[task]).any(axis=0) for task in suite}
    counts = {task: int(mask.sum()) for task, mask in failed_masks.items() if mask.any()}
    if not (counts and has_failed(suite.map_results(_tie_failed_answers))):
        return
    questions = format_count(sum(counts.values()), "question")
    location = f" of {join_names(list(counts), 4)}" if any(counts) else ""
    message = (
        f"Failed or missing answers to {questions}{location} could hide a regression: with those "
        f"as ties, {suite.models[0]} fails the gate. Evaluate them again."
    )
    condition = "If their scores should count as they are"
    gate_checks.raise_blocking([create_acceptable(HIDDEN_LOSS, message, condition)])


def accepts_failures(source: Source) -> bool:
    return not ACCEPTING_CODES.isdisjoint(source.accepted_codes)


def get_failure_rates(results: Results) -> NDArray:
    """Return the proportion of each score's samples that failed, or were missing."""
    arrays = results.side.arrays
    failure_rates = arrays.get("failure_rates", np.zeros(results.scores.shape))
    return arrays.get("failed_or_filled_rates", failure_rates)


def _tie_failed_answers(results: Results) -> Results:
    """Return the results with a tie wherever one model's answer failed, whichever that favors."""
    rates, side = get_failure_rates(results), results.side
    if not rates.any():
        return results
    failed_scores = np.zeros(rates.shape)  # a missing answer scores 0
    if side.failure_rates is not None and side.failed_scores is not None:
        failed_totals = side.failure_rates * np.nan_to_num(side.failed_scores)
        np.divide(failed_totals, rates, out=failed_scores, where=rates > 0)
    contributions = compute_failure_contributions(results.scores, rates, failed_scores)

    scores = results.scores.astype(float)
    scores[0] = np.clip(scores[0] - contributions, *results.support)
    runs = results.runs and [
        Runs(names, remove_failure_variance(run_scores, scores[index], rates[index] > 0))
        for index, (names, run_scores) in enumerate(results.runs)
    ]
    if side.labels is not None:
        side = replace(side, labels=tie_failed_labels(side.labels, rates), labeled_scores=None)
    return Results(
        scores,
        results.models,
        results.questions,
        clusters=results.clusters,
        runs=runs,
        bounds=results.support,
        lower_is_better=results.lower_is_better,
        side=side,
        source=results.source,
    )
