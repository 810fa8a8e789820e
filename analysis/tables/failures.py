"""Each model's failed answers, and whether they could account for a gap."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.data.results import Results
from analysis.data.side_columns import FAILURES
from analysis.stats.failures import (
    FailureImpact,
    classify_failure_impact,
    compute_failure_contributions,
)
from analysis.tables.context import AnalysisContext

FailureCounts = dict[str, int | None]  # for each of `FAILURES`; None if the logs cannot show it


@dataclass(frozen=True)
class FailureFinding:
    """Failed answers that could account for a gap between two models, or hide one.

    Attributes:
        model: The one that they put at a disadvantage.
        rival: The other.
        task: The benchmark, if it is one of several.
        counts: The failed answers of `model`.
        gap: The score of `model` minus that of `rival`.
        contribution: The part of `gap` from the answers of which exactly one failed.
        impact: "explains_gap", "explains_most" or "hides_gap".
    """

    model: str
    rival: str
    task: str
    counts: FailureCounts
    gap: float
    contribution: float
    impact: FailureImpact


def count_failures(results: Results, model_index: int) -> FailureCounts | None:
    """Return one model's number of answers with each failure; None if the logs can show none."""
    side = results.side
    if side.failure_counts is None:
        return None
    counts = zip(FAILURES, side.failure_counts[model_index].sum(axis=0).tolist(), strict=True)
    return {name: count if name in side.recorded_failures else None for name, count in counts}


def build_failure_columns(results: Results, model_indices: Iterable[int]) -> dict[str, list[Any]]:
    """Return a column of counts for each failure that the logs can show."""
    rows = [count_failures(results, index) or {} for index in model_indices]
    return {name: [row[name] for row in rows] for name in results.side.recorded_failures}


def find_failure_impact(
    context: AnalysisContext,
    model_indices: tuple[int, int],
    is_significant: bool,
    level: float,
    task: str = "",
    *,
    must_close_gap: bool = False,
) -> FailureFinding | None:
    """Return the finding on one pair, or None if its failures cannot change the verdict."""
    if context.labels is not None:  # failures belong to the judge's own scores
        context = context.uncorrected
    results, side = context.results, context.results.side
    if side.failure_rates is None or side.failed_scores is None:
        return None
    rows = list(model_indices)
    evidence = context.evidence
    contributions = compute_failure_contributions(
        results.scores[rows], side.failure_rates[rows], side.failed_scores[rows]
    )
    contribution = float(contributions @ evidence.estimate.question_weights)
    if not contribution:
        return None
    if context.sign * contribution > 0:  # the second model is the one at a disadvantage
        rows, contribution = rows[::-1], -contribution
    model_index, rival_index = rows
    gap = float(evidence.means[model_index] - evidence.means[rival_index])
    standard_error = float(evidence.compute_standard_error(*map(np.array, rows)))
    impact = classify_failure_impact(
        gap, contribution, standard_error, is_significant, level, must_close_gap=must_close_gap
    )
    counts = count_failures(results, model_index) or {}
    if impact is FailureImpact.NONE or not any(counts.values()):
        return None
    model, rival = results.models[model_index], results.models[rival_index]
    return FailureFinding(model, rival, task, counts, gap, contribution, impact)


def find_leader_failure_impact(
    context: AnalysisContext, contender_mask: Iterable[bool], level: float
) -> FailureFinding | None:
    """Return the finding on the leader and the best model that has one with it.

    A model below the runner-up counts only if it could then be the best.

    Args:
        contender_mask: For each model, best first, whether it could be the best.
    """
    if context.results.side.failure_rates is None:
        return None
    (leader_index, _), *others = zip(context.order.tolist(), contender_mask, strict=True)
    findings = (
        find_failure_impact(
            context, (leader_index, index), not is_contender, level, must_close_gap=position > 0
        )
        for position, (index, is_contender) in enumerate(others)
    )
    return next(filter(None, findings), None)
