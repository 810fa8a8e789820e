"""Drift: how far a candidate's answers are from a baseline's. It is a distance, with no sign."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results
from analysis.errors import Advice, InputError
from analysis.stats.drift import compute_kl_divergences, find_changed_answers
from analysis.stats.evidence import PairedEstimates
from analysis.stats.unbounded import compute_unbounded_interval
from analysis.tables.context import AnalysisContext
from analysis.tables.side_values import (
    IntervalEstimate,
    estimate_side_values,
    flatten_estimate,
    wrap_single_run,
)


@dataclass(frozen=True, eq=False)
class Drift:
    """How far a moved from b, in a result of `compare`.

    Attributes:
        changed_count: The number of questions on which the most probable option differs.
    """

    changed_count: int
    level: float
    context: AnalysisContext = field(repr=False)
    _changes: PairedEstimates = field(repr=False)
    _divergences: PairedEstimates = field(repr=False)

    @classmethod
    def from_context(cls, context: AnalysisContext, level: float) -> Drift:
        candidate, baseline = _validate_log_probabilities(context.results)
        changed_mask = find_changed_answers(baseline, candidate)
        divergences = compute_kl_divergences(baseline, candidate)
        if np.isinf(divergences).any():
            cause = "the candidate gives an option probability 0, so the KL divergence is infinite"
            _raise_for_questions(context.results, np.isinf(divergences), cause)
        return cls(
            changed_count=int(changed_mask.sum()),
            level=level,
            context=context,
            _changes=estimate_side_values(context, [wrap_single_run(changed_mask)]),
            _divergences=estimate_side_values(context, [wrap_single_run(divergences)]),
        )

    @property
    def changed_rate(self) -> IntervalEstimate:
        """The proportion of changed answers, weighted as the score is."""
        return self.estimate_changed_rate(self.level)

    @property
    def kl_divergence(self) -> IntervalEstimate:
        """The mean of KL(b || a) over each question's options, in nats."""
        return self.estimate_kl_divergence(self.level)

    def estimate_changed_rate(self, level: float) -> IntervalEstimate:
        [low], [high] = self._changes.compute_score_interval(level)
        return IntervalEstimate(float(self._changes.means[0]), float(low), float(high))

    def estimate_kl_divergence(self, level: float) -> IntervalEstimate:
        [low], [high] = compute_unbounded_interval(self._divergences.estimate, None, level)
        return IntervalEstimate(float(self._divergences.means[0]), float(low), float(high))

    def to_dict(self) -> dict[str, Any]:
        return {
            "changed_count": self.changed_count,
            **flatten_estimate("changed_rate", self.changed_rate),
            **flatten_estimate("kl_divergence", self.kl_divergence),
        }


def flatten_drift(record: dict[str, Any]) -> dict[str, Any]:
    """Return a table's row, with a column such as `drift.changed_rate` for each drift key."""
    row = dict(record)
    drift_fields = row.pop("drift", {})
    return row | {f"drift.{name}": value for name, value in drift_fields.items()}


def _validate_log_probabilities(results: Results) -> NDArray:
    """Return the pair's log-probabilities, if each question has the same options for both."""
    log_probabilities = results.side.log_probabilities
    if log_probabilities is None:
        raise InputError(
            "`drift` needs each option's log-probability, and these results were loaded without.",
            "no_log_probabilities",
            [Advice("To read them", {"log_probabilities": True})],
        )
    if results.runs or results.repeats is not None:
        raise InputError(
            "`drift` compares one set of log-probabilities for each model, and these results have "
            "several runs or samples of a question. Name the files of one run of each model.",
            "several_runs",
        )
    option_mask = ~np.isnan(log_probabilities)
    for model, finite_mask in zip(results.models, np.isfinite(log_probabilities), strict=True):
        if (absent_mask := ~finite_mask.any(axis=1)).any():
            _raise_for_questions(results, absent_mask, f"{model} has no log-probabilities")
    if (mismatch_mask := (option_mask[0] != option_mask[1]).any(axis=1)).any():
        _raise_for_questions(results, mismatch_mask, "the models have different numbers of options")
    if (single_mask := option_mask[0].sum(axis=1) < 2).any():
        _raise_for_questions(results, single_mask, "there is only one option, which cannot change")
    return log_probabilities


def _raise_for_questions(results: Results, question_mask: NDArray, cause: str) -> NoReturn:
    example = results.questions[int(question_mask.argmax())]
    location = f" of {results.source.task}" if results.source.task else ""
    raise InputError(
        f"Cannot measure drift. On {question_mask.sum():,} of {len(question_mask):,} questions"
        f"{location}, such as {example!r}, {cause}.",
        "mismatched_options",
    )
