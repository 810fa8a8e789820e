"""What labels changed: the judge's agreement with them, and its uncorrected verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.data.results import Results
from analysis.stats import prediction_powered
from analysis.stats.decisions import run_pair_test
from analysis.stats.ranks import AllPairTests
from analysis.tables.base import convert_to_json, convert_to_records
from analysis.tables.context import AnalysisContext


@dataclass(frozen=True, eq=False)
class LabelSummary:
    """The labels behind a corrected result, and the result without them.

    Attributes:
        count: The questions that are labeled for every model.
        answer_count: The labels, over all models.
        agreement: 1 less the mean distance between label and score, as a proportion of the scale.
            For right-or-wrong scores, it is the proportion of labels that equal the judge's score.
        correlation: Between label and score; None if either is constant.
        leader: The model with the best corrected score; `uncorrected_leader`, by the judge alone.
        winner: The leader if it is significantly better than every other model, and else None;
            `uncorrected_winner`, by the judge alone.
        winner_changed: Whether the labels changed either the leader or the winner.
        uncorrected: The judge's own figures. `models` has each `model` with its `score`, `low`,
            `high`, `label_count` and `agreement`. With two models, it also has `score_a`,
            `score_b`, `gap`, `low`, `high`, `p` and `different`.
    """

    count: int
    answer_count: int
    agreement: float
    correlation: float | None
    leader: str
    uncorrected_leader: str
    winner: str | None
    uncorrected_winner: str | None
    winner_changed: bool
    uncorrected: dict[str, Any]
    level: float = field(repr=False)
    context: AnalysisContext = field(repr=False)


def summarize_labels(
    context: AnalysisContext, level: float, *, is_pair: bool = False
) -> LabelSummary | None:
    """Return None if `context` has no labels. `is_pair` adds the uncorrected test of a minus b."""
    results = context.results
    labels, labeled_scores = results.side.labels, results.side.labeled_scores
    if labels is None or labeled_scores is None:
        return None
    label_mask = ~np.isnan(labels)
    leader, winner = _find_leader(context, level)
    uncorrected_leader, uncorrected_winner = _find_leader(context.uncorrected, level)

    estimates = context.uncorrected.evidence
    lower_bounds, upper_bounds = estimates.compute_score_interval(level)
    model_columns = {
        "model": results.models,
        "score": estimates.means,
        "low": lower_bounds,
        "high": upper_bounds,
        "label_count": label_mask.sum(axis=1),
        "agreement": [
            prediction_powered.compute_agreement(*rows, results.bounds)
            for rows in zip(labeled_scores, labels, strict=True)
        ],
    }
    uncorrected: dict[str, Any] = {"models": convert_to_records(model_columns)}
    if is_pair:
        values = [*estimates.means.tolist(), *run_pair_test(estimates, level)]
        names = "score_a", "score_b", "gap", "low", "high", "p", "different"
        uncorrected |= zip(names, values, strict=True)
    return LabelSummary(
        count=int(label_mask.all(axis=0).sum()),
        answer_count=int(label_mask.sum()),
        agreement=prediction_powered.compute_agreement(labeled_scores, labels, results.bounds),
        correlation=prediction_powered.compute_label_correlation(labeled_scores, labels),
        leader=leader,
        uncorrected_leader=uncorrected_leader,
        winner=winner,
        uncorrected_winner=uncorrected_winner,
        winner_changed=(leader, winner) != (uncorrected_leader, uncorrected_winner),
        uncorrected=uncorrected,
        level=level,
        context=context,
    )


def collect_label_summaries(result: object) -> dict[str, LabelSummary]:
    """Return a result's own `labels` under the empty key, and in a suite each benchmark's."""
    result = getattr(result, "comparison", result)  # a gate has the labels of its comparison
    results = {"": result}
    if (suite := getattr(result, "suite", None)) and not suite.is_single:
        results |= getattr(result, "tasks", {})
    summaries = {task: getattr(part, "labels", None) for task, part in results.items()}
    return {task: item for task, item in summaries.items() if isinstance(item, LabelSummary)}


def get_label_fields(labels: LabelSummary | None) -> dict[str, Any]:
    """Return the JSON key `labels`, if there are any."""
    return {"labels": convert_to_json(labels)} if labels else {}


def _find_leader(context: AnalysisContext, level: float) -> tuple[str, str | None]:
    """Return the leader, and the leader again if it is significantly better than all others."""
    tests = AllPairTests.from_estimates(context.evidence, context.order, level)
    leader = context.results.models[context.order[0]]
    return leader, leader if tests.dominance_mask[0, 1:].all() else None


def select_labeled_questions(benchmarks: dict[str, Results]) -> dict[str, Results]:
    """Return each benchmark's questions that are labeled for every model, scored by their labels.

    A benchmark that was loaded without labels is unchanged.
    """
    selected = {}
    for task, results in benchmarks.items():
        labels = results.side.labels
        if labels is None:
            selected[task] = results
        elif len(indices := np.flatnonzero(~np.isnan(labels).any(axis=0))):
            selected[task] = Results(
                labels[:, indices],
                results.models,
                np.take(results.questions, indices),
                clusters=results.clusters and [results.clusters[index] for index in indices],
                bounds=results.bounds,
                lower_is_better=results.lower_is_better,
                texts=results.texts and [results.texts[index] for index in indices],
                side=results.side.select_questions(indices),
                source=results.source,
            )
    return selected
