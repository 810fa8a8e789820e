"""`rank` and `compare` on several benchmarks: each one's own result, and their average's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from analysis.data.results import Source
from analysis.data.suite import Suite
from analysis.stats import ranks
from analysis.stats.decisions import is_significant
from analysis.stats.multitest import adjust_holm
from analysis.stats.repeats import VarianceSplit
from analysis.tables.base import (
    AnalysisResult,
    build_frame_from_records,
    convert_to_json,
    convert_to_records,
    describe,
)
from analysis.tables.breakdown import Breakdown, DifferenceLocations
from analysis.tables.comparison import Comparison, PairResult
from analysis.tables.cost import CostComparison, CostRanking
from analysis.tables.drift import Drift, flatten_drift
from analysis.tables.failures import FailureCounts, FailureFinding, find_failure_impact
from analysis.tables.gate import run_gate
from analysis.tables.gate_result import Gate, GateOptions
from analysis.tables.labels import LabelSummary, get_label_fields
from analysis.tables.leaderboard import Leader, Leaderboard, Luck
from analysis.tables.retries import RetryReading, find_pair_retries
from analysis.tables.verdict import PairwiseResult, RunsWon
from analysis.tables.wording import Bounds

if TYPE_CHECKING:
    import pandas as pd

# The keys that a comparison's JSON holds even if there is no average.
AVERAGE_KEYS = ("questions", "gap", "low", "high", "a_only", "b_only", "p", "different")


class AverageAttribute[T]:
    """A descriptor that reads the attribute of the same name from a result's `overall`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: SuiteResult | None, owner: type) -> T:
        if result is None:
            return cast(T, self)
        if result.overall is None:
            reason = result.suite.why_no_average
            raise AttributeError(f"There is no {self.name} of an average. {reason}")
        return getattr(result.overall, self.name)


class SuiteResult(AnalysisResult):
    """A result for each benchmark, and one for their average if they have one."""

    suite: Suite
    overall: Leaderboard | Comparison | None

    @property
    def source(self) -> Source:
        return self.overall.source if self.overall else self.suite.source

    @property
    def labels(self) -> LabelSummary | None:
        """That of the average. Each of `tasks` has its own."""
        return self.overall.labels if self.overall else None

    @cached_property
    def without(self) -> dict[str, str]:
        """For each benchmark in the average, the model that leads if it is left out."""
        if self.overall is None:
            return {}
        context = self.overall.context
        tasks = context.results.tasks or {}
        if len(tasks) < 2:
            return {}
        weights = np.array([weight for _, weight in tasks.values()])
        means = context.sign * context.benchmark_means[:, context.order]
        leader_indices = context.order[ranks.find_leave_one_out_leaders(means, weights)]
        leaders = [context.results.models[index] for index in leader_indices]
        return dict(zip(tasks, leaders, strict=True))

    def _get_suite_fields(self) -> dict[str, Any]:
        return {
            "weights": self.suite.weights,
            "lacking": self.suite.lacking,
            "leader_without": self.without,
            "source": convert_to_json(self.source),
            **self._get_text_fields(),
        }

    def _get_task_fields(self, task: str) -> dict[str, Any]:
        results = self.suite[task]
        return {
            "task": task,
            "metric": results.source.metric,
            "filter": results.source.filter,
            "bounds": list(results.bounds),
            "lower_is_better": results.lower_is_better,
        }


@dataclass(frozen=True, eq=False)
class SuiteLeaderboard(SuiteResult):
    """The result of `rank` on a suite. The attributes of `overall`, such as `table`, are its too.

    Attributes:
        overall: The `Leaderboard` of the average; None if the benchmarks have none.
        tasks: Each benchmark's `Leaderboard`.
    """

    suite: Suite
    overall: Leaderboard | None
    tasks: dict[str, Leaderboard]

    questions = AverageAttribute[int]()
    clusters = AverageAttribute[int]()
    level = AverageAttribute[float]()
    cluster = AverageAttribute[bool]()
    average = AverageAttribute[str]()
    bounds = AverageAttribute[Bounds]()
    lower_is_better = AverageAttribute[bool]()
    method = AverageAttribute[str]()
    table = AverageAttribute["pd.DataFrame"]()
    pairs = AverageAttribute["pd.DataFrame"]()
    lead = AverageAttribute[PairwiseResult | None]()
    leader = AverageAttribute[Leader]()
    luck = AverageAttribute[Luck]()
    could_be_best = AverageAttribute[list[str]]()
    cost = AverageAttribute[CostRanking | None]()
    cheapest = AverageAttribute[str | None]()
    columns = AverageAttribute[dict[str, Any]]()

    @cached_property
    def retries(self) -> RetryReading | None:
        """`Leaderboard.retries` of the average, if every benchmark's runs look like retries."""
        contexts = [leaderboard.context for leaderboard in self.tasks.values()]
        return self.overall.find_retries(contexts) if self.overall else None

    @cached_property
    def failure_impact(self) -> FailureFinding | None:
        """`Leaderboard.failure_impact` of the average, or else of the first benchmark with one."""
        for task, leaderboard in {"": self.overall, **self.tasks}.items():
            if leaderboard and leaderboard.failure_impact:
                return replace(leaderboard.failure_impact, task=task)
        return None

    @cached_property
    def by_task(self) -> pd.DataFrame:
        """The benchmarks' tables one below another, after the average's, whose `task` is empty."""
        records = [
            {"task": task} | record
            for task, leaderboard in {"": self.overall, **self.tasks}.items()
            if leaderboard
            for record in convert_to_records(leaderboard.columns)
        ]
        return build_frame_from_records(records)

    def to_dict(self) -> dict[str, Any]:
        tasks = [
            {
                **self._get_task_fields(task),
                **get_label_fields(leaderboard.labels),
                "questions": leaderboard.questions,
                "models": convert_to_records(leaderboard.columns),
                "could_be_best": leaderboard.could_be_best,
                **leaderboard._get_text_fields(),
            }
            for task, leaderboard in self.tasks.items()
        ]
        overall = self.overall.to_dict() if self.overall else {"questions": None, "models": []}
        overall["failure_impact"] = convert_to_json(self.failure_impact)
        retries = convert_to_json(self.retries)
        return overall | self._get_suite_fields() | {"tasks": tasks, "retries": retries}

    def to_frame(self) -> pd.DataFrame:
        return self.by_task


@dataclass(frozen=True, eq=False)
class SuiteComparison(SuiteResult, PairResult):
    """The result of `compare` on a suite. The attributes of `overall`, such as `gap`, are its too.

    Attributes:
        overall: The `Comparison` of the average; None if the benchmarks have none.
        tasks: The `Comparison` on each benchmark that both models have.
    """

    suite: Suite
    overall: Comparison | None
    tasks: dict[str, Comparison]
    a: str
    b: str
    level: float
    margin: float | None
    by: str | None
    cluster_breakdown: Breakdown = field(repr=False)

    questions = AverageAttribute[int]()
    clusters = AverageAttribute[int]()
    score_a = AverageAttribute[float]()
    score_b = AverageAttribute[float]()
    gap = AverageAttribute[float]()
    se = AverageAttribute[float]()
    low = AverageAttribute[float]()
    high = AverageAttribute[float]()
    a_only = AverageAttribute[int]()
    b_only = AverageAttribute[int]()
    p = AverageAttribute[float]()
    different = AverageAttribute[bool]()
    power = AverageAttribute[float]()
    cluster = AverageAttribute[bool]()
    average = AverageAttribute[str]()
    bounds = AverageAttribute[Bounds]()
    lower_is_better = AverageAttribute[bool]()
    details = AverageAttribute[dict[str, Any]]()
    correlation = AverageAttribute[float | None]()
    unpaired_low = AverageAttribute[float]()
    unpaired_high = AverageAttribute[float]()
    unpaired_p = AverageAttribute[float]()
    cluster_se = AverageAttribute[float | None]()
    cluster_low = AverageAttribute[float | None]()
    cluster_high = AverageAttribute[float | None]()
    cluster_p = AverageAttribute[float | None]()
    runs = AverageAttribute[RunsWon | None]()
    run_scores_a = AverageAttribute[list[float] | None]()
    run_scores_b = AverageAttribute[list[float] | None]()
    variance_a = AverageAttribute[VarianceSplit | None]()
    variance_b = AverageAttribute[VarianceSplit | None]()
    failures_a = AverageAttribute[FailureCounts | None]()
    failures_b = AverageAttribute[FailureCounts | None]()
    detectable_gap = AverageAttribute[float | None]()
    questions_needed = AverageAttribute[int | None]()
    alternatives = AverageAttribute[dict[str, float]]()
    method = AverageAttribute[str]()
    cost = AverageAttribute[CostComparison | None]()
    drift = AverageAttribute[Drift | None]()

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Each benchmark's result. `p_holm` allows for all of them, and decides `different`."""
        pvalues = np.array([comparison.p for comparison in self.tasks.values()])
        rows = []
        for task, adjusted_pvalue in zip(self.tasks, adjust_holm(pvalues), strict=True):
            row = self._get_task_fields(task) | convert_to_json(self.tasks[task])
            row |= self.tasks[task].side_fields
            del row["source"]
            row["p_holm"] = float(adjusted_pvalue)
            row["different"] = bool(is_significant(adjusted_pvalue, self.level))
            rows.append(row)
        return rows

    @cached_property
    def by_task(self) -> pd.DataFrame:
        """`rows` as a table, after the average's, whose `task` is empty."""
        overall = (
            [{"task": ""} | convert_to_json(self.overall) | self.overall.side_fields]
            if self.overall
            else []
        )
        table = build_frame_from_records([flatten_drift(row) for row in overall + self.rows])
        return table.drop(columns=["source", "bounds"], errors="ignore")

    @cached_property
    def retries(self) -> RetryReading | None:
        """Set if the runs look like retries, and as samples make a difference significant."""
        contexts = [comparison.context for comparison in self.tasks.values()]
        average = self.overall.context if self.overall else None
        return find_pair_retries(contexts, average, self.level)

    @cached_property
    def failure_impact(self) -> FailureFinding | None:
        """Set if failed answers could account for a gap or hide one: a's worst benchmark first."""
        benchmarks = [(row["task"], self.tasks[row["task"]], row["different"]) for row in self.rows]
        benchmarks.sort(key=lambda item: item[1].to_difference(item[0]).relative_advantage)
        findings = (
            find_failure_impact(comparison.context, (0, 1), is_different, self.level, task)
            for task, comparison, is_different in benchmarks
        )
        return next(filter(None, findings), self.overall.failure_impact if self.overall else None)

    @property
    def equivalent(self) -> bool | None:
        """Whether they are, within `margin`, on the average and on every benchmark."""
        if self.margin is None:
            return None
        comparisons = filter(None, [*self.tasks.values(), self.overall])
        return not self.suite.lacking and all(comparison.equivalent for comparison in comparisons)

    @property
    def display_names(self) -> list[str]:
        return list(self.source.get_display_names([self.a, self.b]).values())

    @cached_property
    def locations(self) -> DifferenceLocations:
        tasks = (row["task"] for row in self.rows if row["different"])
        benchmarks = [self.tasks[task].to_difference(task) for task in tasks]
        return self.cluster_breakdown.locate_differences(self.display_names[0], benchmarks)

    @property
    def where(self) -> str:
        """The benchmarks and clusters in which a difference is significant."""
        return describe(self.locations)

    def gate(self, margin: float | None = None, *, require_no_worse: bool = False) -> Gate:
        """Fail if a is significantly worse than b beyond `margin`, on average or on any benchmark.

        With `require_no_worse`, fail unless that is ruled out on all of them.

        Raises:
            InputError: If a pass could hide a regression, as after a file was skipped.
        """
        margin = (self.margin or 0) if margin is None else margin
        power = next(iter(self.tasks.values())).power
        options = GateOptions(margin, self.level, power, require_no_worse)
        contexts = {task: comparison.context for task, comparison in self.tasks.items()}
        return run_gate(self, self.suite, contexts, options)

    def to_dict(self) -> dict[str, Any]:
        return {
            **(self.overall.to_dict() if self.overall else dict.fromkeys(AVERAGE_KEYS)),
            "a": self.a,
            "b": self.b,
            "by": self.by,
            "equivalent": self.equivalent,
            "retries": convert_to_json(self.retries),
            **self._get_suite_fields(),
            "failure_impact": convert_to_json(self.failure_impact),
            "tasks": [row | self._get_detail_fields(row["task"]) for row in self.rows],
            **self._get_breakdown_fields(),
        }

    def to_frame(self, **extra_fields: Any) -> pd.DataFrame:
        """Return the main table. With a `gate` field, each row gains the gate's result on it."""
        if self.by:
            return self.breakdown
        if "gate" not in extra_fields:
            return self.by_task
        gate = extra_fields["gate"]
        checks = {"" if check["is_average"] else check["task"]: check for check in gate["checks"]}
        columns = {
            f"gate.{key}": [checks.get(task, {}).get(key) for task in self.by_task["task"]]
            for key in ("outcome", "blocking", "margin")
        }
        return self.by_task.assign(**{"gate.failed": gate["failed"]}, **columns)

    def _get_detail_fields(self, task: str) -> dict[str, Any]:
        comparison = self.tasks[task]
        failures = {"failures_a": comparison.failures_a, "failures_b": comparison.failures_b}
        return get_label_fields(comparison.labels) | failures
