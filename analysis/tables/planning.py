"""`plan`: the questions that a gap needs, or the gap that some questions can show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from analysis.data.results import Results, Source
from analysis.data.suite import Suite
from analysis.errors import InputError
from analysis.stats.multitest import compute_bonferroni_level
from analysis.stats.power import MAX_QUESTION_COUNT, PowerCurve
from analysis.tables import validation
from analysis.tables.assumptions import (
    Assumptions,
    AssumptionsAtGap,
    build_explicit_assumptions,
    measure_assumptions,
)
from analysis.tables.base import AnalysisResult, build_frame, describe
from analysis.tables.context import AnalysisContext
from analysis.tables.label_planning import LabelPlan, LabelRequest

if TYPE_CHECKING:
    import pandas as pd

type CurveBuilder = Callable[[Assumptions, float], PowerCurve]

MAX_COMPARISON_COUNT = 10**7
MAX_SAMPLE_COUNT = 10**6
SAMPLE_COUNTS = (1, 2, 4, 10, 100)
CURVE_POINT_COUNT = 13
RUN_COUNTS = (2, 3, 5, 10, 30)


@dataclass(frozen=True)
class PlanOption:
    """The plan with another number of samples per question."""

    samples: int
    questions: int | None
    gap: float | None
    power: float


@dataclass(frozen=True)
class Plan(AnalysisResult):
    """The result of `plan`, with every assumption that it used.

    Attributes:
        solved_for: "questions", "gap" or "power". None there means that no value is enough.
        normal_approximation: The same answer from the textbook formula alone.
        no_worse: With a `margin`, the same answer for only ruling out a larger loss.
        run_variance: Of the gap from run to run, if the pilot has runs. `samples` then counts runs.
        more_samples: What other numbers of samples would give, if the sampling variance is known.
        pilot: The pair whose results stood in for assumptions, on `pilot_questions` questions.
        disagreement: The proportion of questions that one model gets right and the other wrong.
        variance: Of a question's gap, leaving out any `sample_variance`.
        sample_variance: Among one model's samples of one question; the mean for the two models.
    """

    solved_for: str
    questions: int | None
    gap: float | None
    margin: float | None
    no_worse: float | None
    power: float
    level: float
    comparisons: int
    method: str
    normal_approximation: float | None
    accuracy: float | None
    correlation: float | None
    disagreement: float | None
    variance: float | None
    sample_variance: float | None
    samples: int
    run_variance: float | None
    more_samples: tuple[PlanOption, ...]
    pilot: tuple[str, str] | None
    pilot_questions: int | None
    cluster: bool
    average: str
    bounds: tuple[float, float]
    assumptions: str
    source: Source | None = field(repr=False, compare=False)  # of the pilot
    _build_curve: Callable[[], PowerCurve] = field(repr=False, compare=False)
    _score_range: float = field(repr=False, compare=False)

    @property
    def power_curve(self) -> pd.DataFrame:
        """The `power` at each `size`, from a tenth of `questions` to ten times as many."""
        center = self.questions or MAX_QUESTION_COUNT
        limits = max(center / 10, 1), min(center * 10, MAX_QUESTION_COUNT)
        sizes = np.unique(np.geomspace(*limits, CURVE_POINT_COUNT).round().astype(int)).tolist()
        unit_gap = (self.margin or self.gap or 0) / self._score_range
        curve = self._build_curve()
        return build_frame({"size": sizes, "power": [curve(size, unit_gap) for size in sizes]})


def plan(
    *,
    gap: float | None = None,
    questions: int | None = None,
    margin: float | None = None,
    pilot: Results | Suite | None = None,
    a: str | None = None,
    b: str | None = None,
    accuracy: float | None = None,
    correlation: float | None = None,
    disagreement: float | None = None,
    variance: float | None = None,
    sample_variance: float | None = None,
    samples: int | None = None,
    runs: int | None = None,
    power: float = 0.8,
    level: float = 0.95,
    comparisons: int = 1,
    cluster: bool = False,
    average: str | None = None,
    agreement: float | None = None,
) -> Plan | LabelPlan:
    """Give `gap` to get the questions, `questions` to get the gap, or both to get the power.

    Say how the models differ in one way: `pilot`; `accuracy` and `correlation`; `disagreement`;
    or `variance`. The default is independent answers at 70% accuracy, which asks for more
    questions than most real pairs need.

    With `agreement`, or a pilot that was loaded with `labels`, the result is a `LabelPlan`: how
    many of the `questions` that a judge scores must also be labeled by people, to detect `gap`.

    Args:
        gap: The true gap to show: 0.03 for 3 points, or in the pilot's own units.
        questions: How many questions both models answer.
        margin: In place of `gap`: plan to show that two tied models are within this of each other.
        pilot: Results from which to measure the disagreement or the variances.
        a: A model in the pilot; by default its leader.
        b: Another; by default its runner-up.
        accuracy: The weaker model's.
        correlation: Between the two models' right and wrong answers.
        disagreement: The proportion of questions that one gets right and the other wrong.
        variance: Of the true per-question gap, for scores of any kind in [0, 1].
        sample_variance: Among one model's samples of one question, at most 0.25.
        samples: Samples per question; by default 1, or as many as in the pilot.
        runs: Of each model, for a pilot with runs; by default as many as it has.
        power: The probability of detecting the gap.
        level: A gap is significant if p < 1 - level.
        comparisons: How many pairs will be tested; the threshold is divided by this.
        cluster: Take the pilot's clusters as sampled at random; more questions mean more clusters.
        average: "questions", or "subjects" to weight the pilot's clusters equally.
        agreement: The proportion of answers on which a judge agrees with people, without a pilot.

    >>> plan(gap=0.03, variance=1 / 9).questions
    969
    """
    if margin is not None and gap is not None:
        raise InputError("`margin` plans for models that are truly tied. Leave out `gap`.")
    gap = gap if margin is None else margin
    if gap is None and questions is None:
        raise InputError("Give `gap` to get the questions needed, or `questions` to get the gap.")
    level = validation.validate_level(level)
    power = validation.validate_power(power)
    comparisons = validation.validate_count("comparisons", comparisons, 1, MAX_COMPARISON_COUNT)
    if questions is not None:
        questions = validation.validate_count("questions", questions, 1, MAX_QUESTION_COUNT)
    explicit_values = (accuracy, correlation, disagreement, variance, sample_variance)
    has_labels = pilot is not None and validation.validate_results(pilot).side.labels is not None
    label_request = None
    if has_labels or agreement is not None:
        if gap is None or any(v is not None for v in (margin, sample_variance, samples, runs)):
            raise InputError(
                "A plan for labels needs `gap`, and takes no `margin`, `sample_variance`, "
                "`samples` or `runs`."
            )
        label_request = LabelRequest(gap, questions, power, level, comparisons)
    if pilot is None:
        if a is not None or b is not None or cluster or average not in (None, "questions"):
            raise InputError("`a`, `b`, `cluster` and `average` describe a pilot. Give `pilot`.")
        model = build_explicit_assumptions(*explicit_values)
        if label_request and agreement is not None:
            return label_request.plan_from_agreement(agreement, model)
    elif any(value is not None for value in (*explicit_values, agreement)):
        raise InputError("A pilot takes the place of stated assumptions. Give one or the other.")
    else:
        context = AnalysisContext(validation.validate_results(pilot), cluster, average)
        model = measure_assumptions(context, a, b)
        if label_request and model.pilot:
            return label_request.plan_from_pilot(model.pilot.context)
    model = _apply_repeat_counts(model, samples, runs)
    if gap is not None:
        name = "gap" if margin is None else "margin"
        max_gap = model.bounds[1] - model.bounds[0]
        gap = validation.validate_fraction(name, gap, 1e-9 * model.score_range, max_gap)
        if margin is None:
            model.validate_gap(min(1, gap / model.score_range))
    request = _PlanRequest(questions, gap, power, level, comparisons, margin is not None)
    return _build_plan(model, request, margin)


@dataclass(frozen=True)
class _PlanRequest:
    """The validated arguments of `plan`. For an equivalence test, `gap` is the margin."""

    question_count: int | None
    gap: float | None
    power: float
    level: float
    comparison_count: int
    is_equivalence: bool

    @property
    def unknown(self) -> str:
        if self.gap is None:
            return "gap"
        return "questions" if self.question_count is None else "power"

    @property
    def adjusted_level(self) -> float:
        return compute_bonferroni_level(self.level, self.comparison_count)

    def solve(self, model: Assumptions, build_curve: CurveBuilder) -> PlanOption:
        curve = build_curve(model, self.adjusted_level)
        solution = model.solve_plan(curve, self.question_count, self.gap, self.power)
        return PlanOption(model.sample_count, *solution)


def _apply_repeat_counts(model: Assumptions, samples: int | None, runs: int | None) -> Assumptions:
    if runs is not None:
        if model.run_variance is None or samples is not None:
            raise InputError(
                "`runs` needs a pilot with several runs, and takes the place of `samples`."
            )
        run_count = validation.validate_count("runs", runs, 2, MAX_SAMPLE_COUNT)
        return model.replace_sample_count(run_count)
    if samples is not None:
        sample_count = validation.validate_count("samples", samples, 1, MAX_SAMPLE_COUNT)
        return model.replace_sample_count(sample_count)
    return model


def _list_sample_counts(model: Assumptions) -> list[int]:
    if model.sample_variance is None:
        return []
    default_counts = SAMPLE_COUNTS if model.run_variance is None else RUN_COUNTS
    return sorted({*default_counts, model.sample_count})


def _build_plan(model: Assumptions, request: _PlanRequest, margin: float | None) -> Plan:
    build_curve: CurveBuilder = Assumptions.build_power_curve
    build_textbook_curve: CurveBuilder = Assumptions.build_textbook_curve
    no_worse = None
    if request.is_equivalence:
        build_curve = build_textbook_curve = Assumptions.build_equivalence_curve
        one_sided = request.solve(model, partial(Assumptions.build_equivalence_curve, side_count=1))
        no_worse = getattr(one_sided, request.unknown)
    solution = request.solve(model, build_curve)
    if request.gap is None and solution.gap is not None:
        model.validate_gap(solution.gap / model.score_range)
    gap = 0.0 if request.is_equivalence else solution.gap
    unit_gap = (gap or 0) / model.score_range
    variance_scale = model.score_range**2
    is_exact = model.is_exact and not request.is_equivalence
    other_models = [replace(model, sample_count=count) for count in _list_sample_counts(model)]
    pilot = model.pilot.context if model.pilot else None
    return Plan(
        solved_for=request.unknown,
        questions=solution.questions,
        gap=gap,
        margin=margin,
        no_worse=no_worse,
        power=solution.power,
        level=request.level,
        comparisons=request.comparison_count,
        method="exact McNemar power" if is_exact else "normal approximation",
        normal_approximation=getattr(request.solve(model, build_textbook_curve), request.unknown),
        accuracy=model.accuracy,
        correlation=model.correlation,
        disagreement=model.compute_discordant_rate(unit_gap),
        variance=model.compute_question_variance(unit_gap) * variance_scale,
        sample_variance=model.sample_variance and model.sample_variance * variance_scale,
        samples=model.sample_count,
        run_variance=model.run_variance and model.run_variance * variance_scale,
        more_samples=tuple(request.solve(other, build_curve) for other in other_models),
        pilot=(pilot.results.models[0], pilot.results.models[1]) if pilot else None,
        pilot_questions=len(pilot.results.questions) if pilot else None,
        cluster=bool(pilot and pilot.cluster),
        average=pilot.average if pilot else "questions",
        bounds=model.bounds,
        assumptions=describe(AssumptionsAtGap(model, unit_gap)),
        source=pilot.source if pilot else None,
        _build_curve=partial(build_curve, model, request.adjusted_level),
        _score_range=model.score_range,
    )
