"""Results that allow for optional stopping: a race, and the anytime-valid test of one pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Source
from analysis.data.suite import Suite, as_suite
from analysis.errors import InputError
from analysis.stats import betting, sequential
from analysis.stats.elimination import RaceState, compute_lead_bounds
from analysis.stats.gate import has_failed
from analysis.stats.noninferiority import Outcome, classify_noninferiority
from analysis.tables import gate_checks
from analysis.tables.base import AnalysisResult, build_frame_from_records, flatten_record
from analysis.tables.gate import validate_margin
from analysis.tables.gate_result import Gate
from analysis.tables.hidden_loss import check_hidden_loss
from analysis.tables.wording import UNIT_BOUNDS

if TYPE_CHECKING:
    import pandas as pd


class Entrant(NamedTuple):
    """A model of a race, with its scores in the order of the race."""

    name: str
    scores: NDArray
    is_baseline: bool = False
    truncated_count: int = 0


@dataclass(frozen=True)
class Lead:
    """How much better `a` is than `b` on their shared `questions`, whatever the direction.

    `low` and `high` bound the true advantage, at the threshold that decided the result.
    """

    a: str
    b: str
    questions: int
    advantage: float
    low: float
    high: float


@dataclass(frozen=True)
class SequentialFindings:
    """What a gate on a race or on an anytime-valid test found. `lead.a` is the candidate."""

    lead: Lead
    outcome: Outcome
    margin: float
    require_no_worse: bool

    def build_gate(self, result: AnalysisResult) -> Gate:
        failed = has_failed([self.outcome], self.require_no_worse)
        conclusive = self.outcome is not Outcome.INCONCLUSIVE
        return Gate(failed, conclusive, self.margin, comparison=result, findings=self)


@dataclass(frozen=True, eq=False)
class Race(AnalysisResult):
    """The result of `race`.

    Attributes:
        winner: The best model, or one within `margin` of it; None if the race ended undecided. In
            a gate, the candidate if it is no worse, and the baseline if it is.
        could_be_best: The survivors. A truly best model is among them with probability `level`.
        models: The winner first, and then the survivors. Each has its `model`, the `questions`
            that it answered, its `score` on those with the anytime-valid interval `low` to `high`,
            the model that it was `beaten_by`, if any, `is_baseline` and `truncated_count`.
        lead: Of the first model over the second; in a gate, of the candidate over the baseline.
        questions: The number of questions available.
        evaluation_count: The number of answers requested, over all the models; so is `answers`.
        saved: The proportion of a full run's answers that were not needed.
        reached_limit: Whether `max_evaluations` ended the race undecided.
    """

    winner: str | None
    could_be_best: list[str]
    models: list[dict[str, Any]]
    lead: Lead
    questions: int
    evaluation_count: int
    answers: int
    saved: float
    reached_limit: bool
    level: float
    margin: float
    finite_population: bool
    lower_is_better: bool
    source: Source
    _rounds: list[dict[str, Any]] = field(repr=False)
    _findings: SequentialFindings | None = field(default=None, repr=False)

    @classmethod
    def from_state(
        cls,
        state: RaceState,
        entrants: Sequence[Entrant],
        source: Source | None = None,
        lower_is_better: bool = False,
    ) -> Race:
        """Return the result for the last `state` of a race between `entrants`."""
        rule = state.rule
        sign = -1 if lower_is_better else 1
        rows = [_build_row(state, entrants, index) for index in range(len(entrants))]
        order = sorted(
            range(len(rows)),
            key=lambda index: (
                index != state.winner,
                rows[index]["beaten_by"] is not None,
                -rows[index]["questions"],
                -sign * rows[index]["score"],
            ),
        )
        pair_indices = (0, 1) if rule.is_gate else (order[0], order[1])
        paid_counts = [row["questions"] for row in rows if not row["is_baseline"]]
        return cls(
            winner=None if state.winner is None else entrants[state.winner].name,
            could_be_best=[entrants[index].name for index in order if index in state.survivors],
            models=[rows[index] for index in order],
            lead=_measure_lead(state, entrants, pair_indices, sign),
            questions=rule.question_count,
            evaluation_count=sum(paid_counts),
            answers=sum(paid_counts),
            saved=1 - sum(paid_counts) / (rule.question_count * len(paid_counts)),
            reached_limit=not state.is_finished,
            level=rule.confidence_level,
            margin=rule.margin,
            finite_population=rule.finite_population,
            lower_is_better=lower_is_better,
            source=source or Source(),
            _rounds=[row for index in order for row in _list_rounds(state, entrants, index)],
        )

    def __bool__(self) -> bool:
        """False only if the race is a gate that failed, so that `assert race(...)` fails too."""
        return self.gate is None or bool(self.gate)

    @cached_property
    def gate(self) -> Gate | None:
        """With `fail_if_worse` or `require_no_worse`, the gate; it is true only if it passed."""
        return self._findings.build_gate(self) if self._findings else None

    @property
    def table(self) -> pd.DataFrame:
        """`models` as a table."""
        return build_frame_from_records(self.models)

    @property
    def rounds(self) -> pd.DataFrame:
        """Each `model`'s `score` at each `size` that it reached, and whether it was then `out`."""
        return build_frame_from_records(self._rounds)

    def to_dict(self) -> dict[str, Any]:
        gate_fields = {} if self.gate is None else {"gate": self.gate.to_dict()}
        return super().to_dict() | gate_fields


def _build_row(state: RaceState, entrants: Sequence[Entrant], index: int) -> dict[str, Any]:
    rule, entrant = state.rule, entrants[index]
    scores = entrant.scores[: state.question_counts[index]]
    bets = betting.create_geometric_bets(rule.question_count)
    low, high = betting.compute_score_interval(
        scores, rule.confidence_level, bets, rule.population_size
    )
    eliminator_index = state.eliminated_by[index]
    return {
        "model": entrant.name,
        "questions": len(scores),
        "score": float(scores.mean()),
        "low": low,
        "high": high,
        "beaten_by": entrants[eliminator_index].name if eliminator_index >= 0 else None,
        "is_baseline": entrant.is_baseline,
        "truncated_count": entrant.truncated_count,
    }


def _measure_lead(
    state: RaceState, entrants: Sequence[Entrant], pair_indices: tuple[int, int], sign: int
) -> Lead:
    a, b = (entrants[index] for index in pair_indices)
    question_count = int(state.question_counts[list(pair_indices)].min())
    differences = sign * (a.scores[:question_count] - b.scores[:question_count])
    low, high = compute_lead_bounds(differences, state.rule, len(entrants))
    return Lead(a.name, b.name, question_count, float(differences.mean()), low, high)


def _list_rounds(state: RaceState, entrants: Sequence[Entrant], index: int) -> list[dict[str, Any]]:
    last_size = state.question_counts[index]
    sums = entrants[index].scores.cumsum()
    return [
        {
            "model": entrants[index].name,
            "size": size,
            "score": sums[size - 1] / size,
            "out": bool(state.eliminated_by[index] >= 0 and size == last_size),
        }
        for size in state.round_sizes
        if size <= last_size
    ]


@dataclass(frozen=True, eq=False)
class Anytime(AnalysisResult):
    """The result of `compare` with `anytime`. Each interval holds at every look at once.

    Attributes:
        gap: `score_a` minus `score_b`, with its interval `low` to `high`.
        low_a: With `high_a`, the interval for `score_a`; `low_b` and `high_b` likewise.
        a_only: The number of questions on which a is better; `b_only` likewise.
    """

    a: str
    b: str
    questions: int
    score_a: float
    low_a: float
    high_a: float
    score_b: float
    low_b: float
    high_b: float
    gap: float
    low: float
    high: float
    a_only: int
    b_only: int
    p: float
    different: bool
    level: float
    margin: float | None
    lower_is_better: bool
    source: Source
    _results: Results = field(repr=False)

    @classmethod
    def from_results(cls, results: Results, level: float, margin: float | None = None) -> Anytime:
        if results.bounds != UNIT_BOUNDS or results.repeats is not None or results.runs:
            raise InputError("`anytime` needs one score from 0 to 1 for each question.")
        scores_a, scores_b = results.scores.astype(float)
        low_a, high_a = sequential.compute_anytime_score_interval(scores_a, level)
        low_b, high_b = sequential.compute_anytime_score_interval(scores_b, level)
        test = sequential.run_anytime_test(scores_a - scores_b, level)
        advantages = results.sign * (scores_a - scores_b)
        return cls(
            a=results.models[0],
            b=results.models[1],
            questions=len(scores_a),
            score_a=float(scores_a.mean()),
            low_a=low_a,
            high_a=high_a,
            score_b=float(scores_b.mean()),
            low_b=low_b,
            high_b=high_b,
            gap=test.mean_difference,
            low=test.lower_bound,
            high=test.upper_bound,
            a_only=int(np.count_nonzero(advantages > 0)),
            b_only=int(np.count_nonzero(advantages < 0)),
            p=test.pvalue,
            different=test.is_significant,
            level=level,
            margin=None if margin is None else validate_margin(margin, UNIT_BOUNDS),
            lower_is_better=results.lower_is_better,
            source=results.source,
            _results=results,
        )

    @property
    def lead(self) -> Lead:
        """The advantage of a over b."""
        if self.lower_is_better:
            return Lead(self.a, self.b, self.questions, -self.gap, -self.high, -self.low)
        return Lead(self.a, self.b, self.questions, self.gap, self.low, self.high)

    def to_frame(self, **extra_fields: Any) -> pd.DataFrame:
        return flatten_record(self.to_dict() | extra_fields)

    def gate(self, margin: float | None = None, *, require_no_worse: bool = False) -> Gate:
        """Fail if a is significantly worse than b by more than `margin`.

        With `require_no_worse`, fail unless that is ruled out.
        """
        task = self.source.task
        gate_checks.check_source(self.source, (self.a, self.b), [task])
        policy_margin = self.source.policy.match_benchmarks([task])[task].margin
        margin = next(m for m in (policy_margin, margin, self.margin, 0) if m is not None)
        margin = validate_margin(margin, UNIT_BOUNDS)
        if not sequential.can_detect_regression(self.questions, self.level, margin):
            raise gate_checks.create_power_error(f"questions ({self.questions:,})")

        def build_gate(result: Anytime) -> Gate:
            outcome = classify_noninferiority(result.lead.low, result.lead.high, margin)
            findings = SequentialFindings(result.lead, outcome, margin, require_no_worse)
            return findings.build_gate(result)

        def has_failed_on(suite: Suite) -> bool:
            return build_gate(Anytime.from_results(suite[task], self.level)).failed

        gate = build_gate(self)
        if not gate.failed:
            check_hidden_loss(as_suite(self._results), has_failed_on)
        return gate
