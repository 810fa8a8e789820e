"""Two models on the questions that they share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from analysis.data.results import Source
from analysis.data.suite import Suite, as_suite
from analysis.stats import alternatives, decisions
from analysis.stats.arrays import FIRST, SECOND
from analysis.stats.repeats import VarianceSplit
from analysis.tables.base import (
    AnalysisResult,
    build_frame_from_records,
    convert_to_json,
    describe,
    flatten_record,
    render_page_with_flips,
)
from analysis.tables.breakdown import Breakdown, Difference, DifferenceLocations
from analysis.tables.context import AnalysisContext
from analysis.tables.cost import CostComparison
from analysis.tables.drift import Drift
from analysis.tables.failures import (
    FailureCounts,
    FailureFinding,
    count_failures,
    find_failure_impact,
)
from analysis.tables.flips import list_flip_columns
from analysis.tables.gate import run_gate, validate_margin
from analysis.tables.gate_result import Gate, GateOptions
from analysis.tables.labels import (
    LabelSummary,
    get_label_fields,
    select_labeled_questions,
    summarize_labels,
)
from analysis.tables.limits import LimitGate, PairComparison, check_limits, validate_limits
from analysis.tables.retries import RetryReading, find_pair_retries
from analysis.tables.verdict import PairwiseResult, RunsWon

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Comparison", "Gate", "PairResult"]
DETAIL_NAMES = (
    "correlation",
    "unpaired_low",
    "unpaired_high",
    "unpaired_p",
    "cluster_se",
    "cluster_low",
    "cluster_high",
    "cluster_p",
    "runs",
    "run_scores_a",
    "run_scores_b",
    "retries",
    "failures_a",
    "failures_b",
    "failure_impact",
    "variance_a",
    "variance_b",
    "detectable_gap",
    "questions_needed",
    "alternatives",
    "method",
)


class PairResult(AnalysisResult):
    """A result of `compare`, which can say where its two models differ."""

    cluster_breakdown: Breakdown
    by: str | None

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """One row per cluster, the largest loss first.

        `gap`, `low`, `high` and `p` take the cluster alone. `p_holm` allows for all of them, and
        decides `different`. `shrunk_gap` is the better estimate of a small cluster's true gap.
        """
        return build_frame_from_records(self.cluster_breakdown.rows)

    @cached_property
    def flips(self) -> pd.DataFrame:
        """The questions that a lost and won, with their texts after `load(text=True)`."""
        flips = self.cluster_breakdown.flips
        columns = list_flip_columns(flips)
        return build_frame_from_records(flips, columns)[columns]

    def to_html(self, *, flips: bool = False) -> str:
        """The report as one self-contained page. `flips` adds their texts, which may be private."""
        return render_page_with_flips(self) if flips else super().to_html()

    def gate_limits(
        self,
        *,
        max_cost_ratio: float | None = None,
        max_changed_rate: float | None = None,
        max_kl: float | None = None,
        score_gate: Gate | None = None,
    ) -> LimitGate:
        """Fail unless the confidence interval of each quantity is within its limit.

        Args:
            max_cost_ratio: For the mean cost of a over that of b; it needs `load(cost=...)`.
            max_changed_rate: For the proportion of changed answers; it needs `drift`.
            max_kl: For the mean KL divergence; it needs `drift`.
            score_gate: The result of `gate`, if the scores must pass too.

        Raises:
            InputError: If a pass could hide an excess, as when a file or a cost is missing.
        """
        limits = validate_limits(max_cost_ratio, max_changed_rate, max_kl)
        checks = check_limits(cast(PairComparison, self), limits)
        return LimitGate.from_checks(checks, score_gate, self)

    def _get_breakdown_fields(self) -> dict[str, Any]:
        return {"breakdown": self.cluster_breakdown.rows} if self.by else {}


@dataclass(frozen=True, eq=False)
class Comparison(PairResult):
    """The result of `compare`. Gaps are a minus b, in the results' own units.

    Attributes:
        low: With `high`, the interval for the gap. It excludes zero exactly when `different`.
        a_only: Questions on which a does better; `b_only`, on which b does.
        equivalent: Whether that interval lies within `margin` either way; None without one.
        cost: The costs and their ratio, after `load(cost=...)`.
        drift: How far a moved from b, if `compare` was given `drift`.
    """

    a: str
    b: str
    questions: int
    clusters: int
    score_a: float
    score_b: float
    gap: float
    se: float
    low: float
    high: float
    a_only: int
    b_only: int
    p: float
    different: bool
    margin: float | None
    equivalent: bool | None
    level: float
    power: float
    cluster: bool
    average: str
    by: str | None
    bounds: tuple[float, float]
    lower_is_better: bool
    source: Source
    context: AnalysisContext = field(repr=False)
    pairwise: PairwiseResult = field(repr=False)
    cluster_breakdown: Breakdown = field(repr=False)
    cost: CostComparison | None = field(repr=False)
    drift: Drift | None = field(repr=False)

    @classmethod
    def from_context(
        cls,
        context: AnalysisContext,
        level: float,
        power: float,
        margin: float | None,
        by: str | None = None,
        drift: bool = False,
    ) -> Comparison:
        results, evidence = context.results, context.evidence
        test = decisions.run_pair_test(evidence, level)
        pairwise = PairwiseResult.from_test(context, FIRST, SECOND, test, level, power)
        a_only, b_only = map(int, context.count_wins(FIRST, SECOND))
        equivalent = None
        if margin is not None:
            margin = validate_margin(margin, results.bounds)
            equivalent = decisions.is_equivalent(test.lower_bound, test.upper_bound, margin)
        benchmarks = {} if results.tasks else {results.source.task: results}
        return cls(
            **convert_to_json(pairwise),
            questions=len(results.questions),
            clusters=context.cluster_count,
            score_a=float(evidence.means[0]),
            score_b=float(evidence.means[1]),
            se=float(evidence.compute_standard_error(FIRST, SECOND)),
            a_only=a_only,
            b_only=b_only,
            margin=margin,
            equivalent=equivalent,
            level=level,
            power=power,
            cluster=bool(context.cluster),
            average=context.average,
            by=by,
            bounds=results.bounds,
            lower_is_better=results.lower_is_better,
            source=context.source,
            context=context,
            pairwise=pairwise,
            cost=CostComparison.from_context(context, level),
            drift=Drift.from_context(context, level) if drift else None,
            cluster_breakdown=Breakdown(select_labeled_questions(benchmarks), level),
        )

    @property
    def overall(self) -> Comparison:
        return self

    @property
    def tasks(self) -> dict[str, Comparison]:
        return {self.source.task: self}

    @property
    def suite(self) -> Suite:
        return as_suite(self.context.results)

    @property
    def display_names(self) -> list[str]:
        return self.context.display_names

    @property
    def advantage(self) -> float:
        return self.context.sign * self.gap

    @cached_property
    def locations(self) -> DifferenceLocations:
        return self.cluster_breakdown.locate_differences(self.display_names[0])

    @property
    def where(self) -> str:
        """The clusters in which a difference is significant; empty if there are none."""
        return describe(self.locations)

    def to_difference(self, task: str) -> Difference:
        results = self.context.results
        return Difference(
            task, task, results, self.gap, self.low, self.high, self.a_only, self.b_only
        )

    def gate(self, margin: float | None = None, *, require_no_worse: bool = False) -> Gate:
        """Fail if a, the candidate, is significantly worse than b by more than `margin`.

        With `require_no_worse`, fail unless that is ruled out.

        Raises:
            InputError: If a pass could hide a regression, as after a file was skipped.
        """
        margin = (self.margin or 0) if margin is None else margin
        options = GateOptions(margin, self.level, self.power, require_no_worse)
        return run_gate(self, self.suite, {self.source.task: self.context}, options)

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the verdict does not rest on. Each is also an attribute, and a key of `to_dict`.

        - `detectable_gap`: The smallest true gap that this many questions detect with probability
          `power`; None if there is none. `questions_needed`: the size that detects one like this.
        - `unpaired_low`, `unpaired_high`, `unpaired_p`: What the two scores' own intervals would
          say if the questions were not shared. That p-value stops at 1e-15.
        - `cluster_low`, `cluster_high`, `cluster_se`, `cluster_p`: The result if clusters are
          sampled at random; None without two or more.
        - `correlation` of the scores across questions; None if either never varies.
        - `runs`: A `RunsWon`, with `run_scores_a` and `run_scores_b`; None for one run of each.
        - `retries`: A `RetryReading` if the runs look like retries, and as samples are significant.
        - `failures_a`, `failures_b`: The numbers of answers that were `unparsed`, `truncated`,
          `timed_out` or `errored`; None for what the logs cannot show.
        - `failure_impact`: A `FailureFinding` if those could account for the gap, or hide one.
        - `variance_a`, `variance_b`: With repeats, a `VarianceSplit`.
        - `alternatives`: Textbook methods by name, which treat the questions as independent.
        """
        return {name: getattr(self, name) for name in DETAIL_NAMES}

    @cached_property
    def labels(self) -> LabelSummary | None:
        """With people's labels: their agreement with the judge, and the uncorrected figures."""
        return summarize_labels(self.context, self.level, is_pair=True)

    @cached_property
    def correlation(self) -> float | None:
        return alternatives.compute_correlation(self.context.results.scores)

    @cached_property
    def unpaired_test(self) -> tuple[float, float, float]:
        return alternatives.run_unpaired_test(self.context.evidence, self.level)

    @property
    def unpaired_low(self) -> float:
        return self.unpaired_test[0]

    @property
    def unpaired_high(self) -> float:
        return self.unpaired_test[1]

    @property
    def unpaired_p(self) -> float:
        return self.unpaired_test[2]

    @cached_property
    def clustered_test(self) -> decisions.PairTest | None:
        evidence = self.context.clustered_evidence
        return decisions.run_pair_test(evidence, self.level) if evidence else None

    @property
    def cluster_se(self) -> float | None:
        evidence = self.context.clustered_evidence
        return float(evidence.compute_standard_error(FIRST, SECOND)) if evidence else None

    @property
    def cluster_low(self) -> float | None:
        return self.clustered_test.lower_bound if self.clustered_test else None

    @property
    def cluster_high(self) -> float | None:
        return self.clustered_test.upper_bound if self.clustered_test else None

    @property
    def cluster_p(self) -> float | None:
        return self.clustered_test.pvalue if self.clustered_test else None

    @property
    def runs(self) -> RunsWon | None:
        return self.pairwise.runs

    @cached_property
    def retries(self) -> RetryReading | None:
        return find_pair_retries([self.context], None, self.level)

    @property
    def failures_a(self) -> FailureCounts | None:
        return count_failures(self.context.results, 0)

    @property
    def failures_b(self) -> FailureCounts | None:
        return count_failures(self.context.results, 1)

    @cached_property
    def failure_impact(self) -> FailureFinding | None:
        return find_failure_impact(self.context, (0, 1), self.different, self.level)

    @property
    def run_scores_a(self) -> list[float] | None:
        return self._list_run_scores(0)

    @property
    def run_scores_b(self) -> list[float] | None:
        return self._list_run_scores(1)

    @cached_property
    def variance_a(self) -> VarianceSplit | None:
        return self.context.split_variance(0)

    @cached_property
    def variance_b(self) -> VarianceSplit | None:
        return self.context.split_variance(1)

    @property
    def detectable_gap(self) -> float | None:
        return self.pairwise.detectable_gap

    @property
    def questions_needed(self) -> int | None:
        return self.pairwise.questions_needed

    @cached_property
    def alternatives(self) -> dict[str, float]:
        return alternatives.run_textbook_tests(self.context.evidence, self.level)

    @property
    def method(self) -> str:
        return describe(self.context)

    @property
    def side_fields(self) -> dict[str, Any]:
        """The JSON keys of `cost` and `drift`."""
        cost_fields = self.cost.to_dict() if self.cost else {}
        return cost_fields | ({"drift": self.drift.to_dict()} if self.drift else {})

    def to_dict(self) -> dict[str, Any]:
        """The fields, the verdict and `details`, as strict JSON types."""
        return (
            super().to_dict()
            | self.side_fields
            | get_label_fields(self.labels)
            | convert_to_json(self.details)
            | self._get_breakdown_fields()
        )

    def to_frame(self, **extra_fields: Any) -> pd.DataFrame:
        return self.breakdown if self.by else flatten_record(self.to_dict() | extra_fields)

    def _list_run_scores(self, model_index: int) -> list[float] | None:
        components = self.context.evidence.runs
        return components.run_means[model_index].tolist() if components else None
