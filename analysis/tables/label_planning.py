"""`plan` with labels: how many of the judged questions people must label."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from analysis.errors import InputError
from analysis.stats.label_planning import LabelDesign
from analysis.stats.multitest import compute_bonferroni_level
from analysis.stats.power import MAX_QUESTION_COUNT
from analysis.stats.prediction_powered import MIN_LABEL_COUNT, compute_agreement
from analysis.tables.assumptions import DEFAULT_ACCURACY, Assumptions
from analysis.tables.base import AnalysisResult, build_frame
from analysis.tables.context import AnalysisContext
from analysis.tables.validation import validate_fraction
from analysis.tables.wording import UNIT_BOUNDS, Bounds

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class LabelPlan(AnalysisResult):
    """The result of `plan` for a pilot with labels, or for a stated `agreement`.

    Attributes:
        labels: The questions to label, each for both models; None if all `questions` are too few.
        labels_without_judge: The same from labels alone, with no limit on the questions.
        questions: Those that the judge scores; None for no limit.
        agreement: Between the judge and the labels, as stated or in the pilot.
        variance: Of one question's gap in labels; `residual_variance`, of what the judge misses.
        pilot: The pair that those were measured on, with `pilot_labels` questions labeled for both.
    """

    labels: int | None
    labels_without_judge: int | None
    questions: int | None
    gap: float
    power: float
    level: float
    comparisons: int
    agreement: float
    variance: float
    residual_variance: float
    pilot: tuple[str, ...] | None
    pilot_labels: int | None
    bounds: Bounds
    design: LabelDesign = field(repr=False)

    @property
    def power_curve(self) -> pd.DataFrame:
        """The `power` for each `size`, a number of labeled questions."""
        question_count = self.questions or MAX_QUESTION_COUNT
        max_size = min(4 * (self.labels or question_count), question_count)
        sizes = np.unique(np.geomspace(MIN_LABEL_COUNT, max_size, 20).round().astype(int))
        level = compute_bonferroni_level(self.level, self.comparisons)
        powers = [self.design.compute_power(n, question_count, self.gap, level) for n in sizes]
        return build_frame({"size": sizes, "power": powers})


@dataclass(frozen=True)
class LabelRequest:
    """The validated arguments of `plan`, except that `gap` is yet to be checked against a scale."""

    gap: float
    questions: int | None
    power: float
    level: float
    comparisons: int

    def plan_from_agreement(self, agreement: float, model: Assumptions) -> LabelPlan:
        """Return the plan for binary labels, with the differences that `model` states."""
        agreement = validate_fraction("agreement", agreement, 0.5, 1)
        gap = validate_fraction("gap", self.gap, 1e-9, 1)
        model.validate_gap(gap)
        variance = model.compute_question_variance(gap)
        design = LabelDesign.from_agreement(agreement, model.accuracy or DEFAULT_ACCURACY, variance)
        return self._solve(design, self.questions, agreement, UNIT_BOUNDS)

    def plan_from_pilot(self, context: AnalysisContext) -> LabelPlan:
        """Return the plan for the two models of `context`, by default on its own questions."""
        results = context.results
        labels, labeled_scores = results.side.labels, results.side.labeled_scores
        assert labels is not None and labeled_scores is not None
        if results.tasks:
            raise InputError("Labels are planned for one benchmark. Select it with `task`.")
        shared_count = int(np.isfinite(labels).all(axis=0).sum())
        if shared_count < MIN_LABEL_COUNT:
            raise InputError(
                f"A pilot needs at least {MIN_LABEL_COUNT} questions that are labelled for both "
                f"models, and has {shared_count}.",
                "too_few_labels",
            )
        design = LabelDesign.from_pilot(results.scores, labels)
        if not design.label_variance:
            raise InputError(
                "The two models' labels differ alike on every question of the pilot, so it cannot "
                "say how much they vary. Label more, or state `agreement` in place of `pilot`."
            )
        scale_width = results.bounds[1] - results.bounds[0]
        validate_fraction("gap", self.gap, 1e-9 * scale_width, scale_width)
        agreement = compute_agreement(labeled_scores, labels, results.bounds)
        question_count = self.questions or len(results.questions)
        return self._solve(
            design, question_count, agreement, results.bounds, results.models, shared_count
        )

    def _solve(
        self,
        design: LabelDesign,
        question_count: int | None,
        agreement: float,
        bounds: Bounds,
        pilot: tuple[str, ...] | None = None,
        pilot_label_count: int | None = None,
    ) -> LabelPlan:
        target = self.gap, compute_bonferroni_level(self.level, self.comparisons), self.power
        return LabelPlan(
            labels=design.find_label_count(question_count, *target),
            labels_without_judge=design.remove_judge().find_label_count(None, *target),
            questions=question_count,
            gap=self.gap,
            power=self.power,
            level=self.level,
            comparisons=self.comparisons,
            agreement=agreement,
            variance=design.label_variance,
            residual_variance=design.residual_variance,
            pilot=pilot,
            pilot_labels=pilot_label_count,
            bounds=bounds,
            design=design,
        )
