"""Every model's score with its error bars, and what the tests say about the order."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Source
from analysis.stats import ranks
from analysis.stats.decisions import compute_consistent_interval, is_significant
from analysis.stats.evidence import PairedEstimates
from analysis.stats.repeats import VarianceSplit
from analysis.stats.selection_bias import compute_leader_interval, estimate_leader_bias
from analysis.tables.base import (
    AnalysisResult,
    build_frame,
    convert_to_json,
    convert_to_records,
    describe,
)
from analysis.tables.context import AnalysisContext
from analysis.tables.cost import CostRanking
from analysis.tables.failures import (
    FailureFinding,
    build_failure_columns,
    find_leader_failure_impact,
)
from analysis.tables.labels import LabelSummary, get_label_fields, summarize_labels
from analysis.tables.retries import RetryReading, find_leader_retries
from analysis.tables.verdict import PairwiseResult

if TYPE_CHECKING:
    import pandas as pd

# With more models, JSON holds only the leader's pairs and those of adjacent models.
MAX_ALL_PAIRS_MODEL_COUNT = 200
POWER = 0.8


@dataclass(frozen=True)
class Leader:
    """The model with the best score, and a confidence interval that allows for its selection.

    Attributes:
        low: With `high`, the interval for its true score. It contains the interval in the table,
            and equals it if no other model could be best.
    """

    model: str
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Luck:
    """The winner's curse: the selection bias of the top score.

    Attributes:
        model: The leader.
        estimate: The expected excess if every true score is the observed one. This is too low when
            the leaders are truly tied, since sampling error spreads their scores apart.
        if_level: The expected excess if all models that could be best are truly tied.
        corrected_score: The leader's score less `estimate`.
    """

    model: str
    estimate: float
    if_level: float
    corrected_score: float


@dataclass(frozen=True, eq=False)
class Leaderboard(AnalysisResult):
    """The result of `rank`. Scores and gaps are in the results' own units."""

    questions: int
    clusters: int
    level: float
    cluster: bool
    average: str
    bounds: tuple[float, float]
    lower_is_better: bool
    source: Source
    context: AnalysisContext = field(repr=False)
    cost: CostRanking | None = field(repr=False)
    _tests: ranks.AllPairTests = field(repr=False)

    @classmethod
    def from_context(
        cls, context: AnalysisContext, level: float, margin: float | None = None
    ) -> Leaderboard:
        results = context.results
        return cls(
            questions=len(results.questions),
            clusters=context.cluster_count,
            level=level,
            cluster=bool(context.cluster),
            average=context.average,
            bounds=results.bounds,
            lower_is_better=results.lower_is_better,
            source=context.source,
            context=context,
            cost=CostRanking.from_context(context, level, margin),
            _tests=ranks.AllPairTests.from_estimates(context.evidence, context.order, level),
        )

    @property
    def overall(self) -> Leaderboard:
        return self

    @property
    def pair_count(self) -> int:
        return len(self._tests.pvalues)

    @property
    def method(self) -> str:
        method = describe(self.context)
        return f"{method}; Holm's adjustment over all pairs" if self.pair_count > 1 else method

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per model, best first.

        `score`, its standard error `se`, and its interval `low` to `high`; `rank`, shared by
        tied scores; `rank_low` to `rank_high`, which hold for all models at once; `tier`, each
        significantly better than all later ones; `could_be_best`, which is true where
        `rank_low` is 1. With clusters, `cluster_se`, `cluster_low` and
        `cluster_high`. With repeats, the fields of `VarianceSplit`. With runs, their number `runs`,
        and `run_low` to `run_high`, the lowest and highest score among them. With costs,
        `cost` and `cost_per_solved`, each with `_low` and `_high`; `missing_cost_count`; and
        `pareto_optimal`. If the logs show failures, the numbers of answers that were `unparsed`,
        `truncated`, `timed_out` or `errored`.
        """
        return build_frame(self.columns)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """One row per pair, `a` listed above `b`.

        `gap`, and on how many questions each does better, `a_only` and `b_only`. `p` and the
        interval `low` to `high` take the pair alone. `p_holm` allows for all the pairs, and
        decides `different`. `holm_low` to `holm_high` is widened just enough to agree with it;
        those intervals do not all hold at once.
        """
        return build_frame(self._compute_pair_columns(slice(None)))

    @cached_property
    def lead(self) -> PairwiseResult | None:
        """The leader against the best model that it does not significantly beat, or the runner-up.

        Its p-value and interval are Holm's. None for a single model.
        """
        if not self.pair_count:
            return None
        a, b, test = self._tests.run_lead_test()
        return PairwiseResult.from_test(self.context, a, b, test, self._tests.holm_level, POWER)

    @cached_property
    def leader(self) -> Leader:
        """The model with the best score, with a selection-adjusted interval for that score."""
        interval = compute_leader_interval(self._tests, self.context.sign)
        return Leader(self.columns["model"][0], float(self.columns["score"][0]), *interval)

    @cached_property
    def retries(self) -> RetryReading | None:
        """Set if the runs look like retries, and as samples would rule out a model as the best."""
        return self.find_retries([self.context])

    def find_retries(self, benchmarks: Collection[AnalysisContext]) -> RetryReading | None:
        """Return `retries`, given all the benchmarks whose runs would be read as samples."""
        return find_leader_retries(benchmarks, self.context, self._tests)

    @cached_property
    def labels(self) -> LabelSummary | None:
        """With people's labels: their agreement with the judge, and the uncorrected figures."""
        return summarize_labels(self.context, self.level)

    @cached_property
    def failure_impact(self) -> FailureFinding | None:
        """Set if failed answers could account for a model's gap to the leader, or hide one."""
        return find_leader_failure_impact(self.context, self.columns["could_be_best"], self.level)

    @cached_property
    def luck(self) -> Luck:
        """How much of the leader's score is selection bias."""
        return Luck(self.columns["model"][0], *estimate_leader_bias(self._tests, self.context.sign))

    @property
    def could_be_best(self) -> list[str]:
        """The models that are not ruled out as the best, best first."""
        indices = np.flatnonzero(self.columns["could_be_best"])
        return [self.columns["model"][index] for index in indices]

    @property
    def cheapest(self) -> str | None:
        """With `margin`, the cheapest model within it of the best, with confidence `level`."""
        return self.cost.cheapest if self.cost else None

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON types. `all_pairs` says whether `pairs` is complete."""
        order, tests = self.context.order, self._tests
        has_all_pairs = len(order) <= MAX_ALL_PAIRS_MODEL_COUNT
        positions = np.argsort(order)
        adjacent_mask = positions[tests.b] == positions[tests.a] + 1
        pair_mask = has_all_pairs | (tests.a == order[0]) | adjacent_mask
        return {
            **super().to_dict(),
            **get_label_fields(self.labels),
            "models": convert_to_records(self.columns),
            "could_be_best": self.could_be_best,
            "method": self.method,
            "lead": self.lead and self.lead.to_dict(),
            "leader": convert_to_json(self.leader),
            "retries": convert_to_json(self.retries),
            "failure_impact": convert_to_json(self.failure_impact),
            "luck": convert_to_json(self.luck),
            **(self.cost.to_dict() if self.cost else {}),
            "all_pairs": has_all_pairs,
            "pairs": convert_to_records(self._compute_pair_columns(pair_mask)),
        }

    def to_frame(self) -> pd.DataFrame:
        return self.table

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The columns of `table` as arrays, without the cost of importing pandas."""
        context, order = self.context, self.context.order
        means = context.evidence.means[order]
        best_ranks, worst_ranks = ranks.compute_rank_ranges(self._tests.dominance_mask)
        return {
            "model": [context.results.models[index] for index in order],
            "score": means,
            **self._compute_interval_columns(context.evidence, prefix=""),
            **self._compute_interval_columns(context.clustered_evidence, prefix="cluster_"),
            "rank": 1 + ranks.count_better_models(context.sign * means),
            "rank_low": best_ranks,
            "rank_high": worst_ranks,
            "tier": ranks.assign_tiers(self._tests.dominance_mask),
            "could_be_best": self._tests.could_be_best_mask,
            **self._compute_run_columns(),
            **self._compute_variance_columns(),
            **(self.cost.columns if self.cost else {}),
            **build_failure_columns(context.results, order),
        }

    def _compute_interval_columns(
        self, evidence: PairedEstimates | None, prefix: str
    ) -> dict[str, NDArray]:
        if evidence is None:
            return {}
        order = self.context.order
        lower_bounds, upper_bounds = evidence.compute_score_interval(self.level)
        return {
            f"{prefix}low": lower_bounds[order],
            f"{prefix}high": upper_bounds[order],
            f"{prefix}se": evidence.compute_standard_error(order),
        }

    def _compute_run_columns(self) -> dict[str, NDArray]:
        components = self.context.evidence.runs
        if components is None:
            return {}
        run_means = [components.run_means[index] for index in self.context.order]
        return {
            "runs": np.array([len(means) for means in run_means]),
            "run_low": np.array([means.min() for means in run_means]),
            "run_high": np.array([means.max() for means in run_means]),
        }

    def _compute_variance_columns(self) -> dict[str, NDArray]:
        if self.context.results.repeats is None:
            return {}
        splits = [self.context.split_variance(index) for index in self.context.order]
        dtype = float if all(splits) else object
        names = [split_field.name for split_field in fields(VarianceSplit)]
        return {
            name: np.array([getattr(split, name, None) for split in splits], dtype)
            for name in names
        }

    def _compute_pair_columns(self, selection: NDArray | slice) -> dict[str, Any]:
        evidence, tests = self.context.evidence, self._tests
        a, b = tests.a[selection], tests.b[selection]
        pvalues = tests.pvalues[selection]
        unadjusted_mask = is_significant(pvalues, self.level)
        adjusted_mask = tests.significant_mask[selection]
        interval = compute_consistent_interval(evidence, a, b, self.level, unadjusted_mask)
        holm_interval = compute_consistent_interval(evidence, a, b, tests.holm_level, adjusted_mask)
        a_win_counts, b_win_counts = self.context.count_wins(a, b)
        models = np.array(self.context.results.models, object)
        return {
            "a": models[a],
            "b": models[b],
            "gap": evidence.means[a] - evidence.means[b],
            "low": interval[0],
            "high": interval[1],
            "a_only": a_win_counts,
            "b_only": b_win_counts,
            "p": pvalues,
            "p_holm": tests.adjusted_pvalues[selection],
            "holm_low": holm_interval[0],
            "holm_high": holm_interval[1],
            "different": adjusted_mask,
        }
