"""The test of one gap, with all that a verdict on it states."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from analysis.stats.decisions import PairTest
from analysis.stats.power import (
    PowerCurve,
    build_power_curve,
    find_detectable_difference,
    find_required_question_count,
)
from analysis.tables.base import convert_to_json
from analysis.tables.context import AnalysisContext


@dataclass(frozen=True)
class RunsWon:
    """How two models' runs compare.

    Attributes:
        a_won: With `b_won`, out of `match_ups`: shared runs if they are `paired`, and else every
            run of one against every run of the other.
        more_helps: "questions" or "runs", whichever narrows the interval more when doubled.
    """

    a_runs: int
    b_runs: int
    a_won: int
    b_won: int
    match_ups: int
    paired: bool
    more_helps: str


@dataclass(frozen=True, eq=False)
class PairwiseResult:
    """One gap, a minus b, with the p-value and the interval that agree with each other.

    Attributes:
        different: Whether the gap is significant: p is under the threshold, and the interval from
            `low` to `high` excludes zero.
        adjusted_level: The confidence level, after any adjustment that was made to p.
        power: The probability of detection, for `detectable_gap` and `questions_needed`.
    """

    a: str
    b: str
    gap: float
    low: float
    high: float
    p: float
    different: bool
    context: AnalysisContext = field(repr=False)
    model_indices: tuple[NDArray, NDArray] = field(repr=False)
    adjusted_level: float = field(repr=False)
    power: float = field(repr=False)

    @classmethod
    def from_test(
        cls,
        context: AnalysisContext,
        a: NDArray,
        b: NDArray,
        test: PairTest,
        adjusted_level: float,
        power: float,
    ) -> PairwiseResult:
        """Return the result of `test`, for the models with row indices `a` and `b`."""
        models = context.results.models
        return cls(models[int(a)], models[int(b)], *test, context, (a, b), adjusted_level, power)

    @property
    def ranked_indices(self) -> tuple[int, int]:
        """The two models' rows, the leader's first; a's first if they tie."""
        a, b = map(int, self.model_indices)
        return (a, b) if self.context.sign * self.gap >= 0 else (b, a)

    @property
    def lead_interval(self) -> tuple[float, float]:
        """The interval for how much better the leader is."""
        is_increasing = self.gap > 0 if self.gap else self.context.sign > 0
        return (self.low, self.high) if is_increasing else (-self.high, -self.low)

    @cached_property
    def detectable_gap(self) -> float | None:
        """The smallest true gap that this many questions detect; None if there is none."""
        evidence = self.context.evidence
        score_range = float(evidence.differences.compute_score_range(*self.model_indices))
        return find_detectable_difference(
            self._power_curve, evidence.question_count, self.power, score_range
        )

    @cached_property
    def questions_needed(self) -> int | None:
        """The size that would detect a true gap like this one. It is as uncertain as the gap."""
        count = find_required_question_count(self._power_curve, abs(self.gap), self.power)
        if count is None or self.different:
            return count
        return max(count, self.context.evidence.question_count + 1)  # these did not suffice

    @cached_property
    def runs(self) -> RunsWon | None:
        components = self.context.evidence.runs
        if components is None:
            return None
        a, b = map(int, self.model_indices)
        a_run_count, b_run_count = len(components.run_means[a]), len(components.run_means[b])
        if a_run_count == b_run_count == 1:
            return None
        a_win_count, b_win_count, match_up_count = components.count_run_wins(a, b)
        if self.context.results.lower_is_better:
            a_win_count, b_win_count = b_win_count, a_win_count
        needs_runs = components.is_limited_by_runs(*self.model_indices, self.adjusted_level)
        return RunsWon(
            a_runs=a_run_count,
            b_runs=b_run_count,
            a_won=a_win_count,
            b_won=b_win_count,
            match_ups=match_up_count,
            paired=bool(components.paired_mask[a, b]),
            more_helps="runs" if needs_runs else "questions",
        )

    def to_dict(self) -> dict[str, Any]:
        return convert_to_json(self) | {
            "detectable_gap": convert_to_json(self.detectable_gap),
            "questions_needed": convert_to_json(self.questions_needed),
            "runs": convert_to_json(self.runs),
        }

    @cached_property
    def _power_curve(self) -> PowerCurve:
        return build_power_curve(self.context.evidence, *self.model_indices, self.adjusted_level)
