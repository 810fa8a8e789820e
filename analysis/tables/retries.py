"""The verdict that runs would give as samples, where they look like retries and it differs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from analysis.errors import Advice
from analysis.stats.arrays import FIRST, SECOND
from analysis.stats.decisions import is_significant, run_pair_test
from analysis.stats.evidence import PairedEstimates
from analysis.stats.multitest import adjust_holm
from analysis.stats.ranks import AllPairTests
from analysis.stats.retries import are_consistent_with_retries
from analysis.tables.context import AnalysisContext

RETRY_CONDITION = "If the runs are independent retries"


@dataclass(frozen=True)
class RetryReading:
    """One gap, a minus b, with the runs read as independent samples of each question.

    Attributes:
        task: The benchmark; empty for a suite's average.
        low: With `high` and `p`, the result for this pair alone.
        option: The command-line option that reads the runs as samples.
        advice: The same option, as keyword arguments of `load`.
    """

    task: str
    a: str
    b: str
    gap: float
    low: float
    high: float
    p: float
    option: str
    advice: Advice = field(repr=False)

    @classmethod
    def from_context(
        cls,
        context: AnalysisContext,
        advice: Advice,
        level: float,
        a: NDArray = FIRST,
        b: NDArray = SECOND,
    ) -> RetryReading:
        results = context.results
        test = run_pair_test(read_as_samples(context.evidence), level, a, b)
        columns = advice.options.get("columns")
        return cls(
            task="" if results.tasks else results.source.task,
            a=results.models[int(a)],
            b=results.models[int(b)],
            gap=test.mean_difference,
            low=test.lower_bound,
            high=test.upper_bound,
            p=test.pvalue,
            option=f"--columns sample={columns['sample']}" if columns else "--runs-as-samples",
            advice=advice,
        )


def read_as_samples(estimates: PairedEstimates) -> PairedEstimates:
    """Return the estimates with no run effect. Each score already averages its runs."""
    return replace(estimates, runs=None)


def advise_retries(benchmarks: Collection[AnalysisContext]) -> Advice | None:
    """Return the advice to read runs as samples, if all those of `benchmarks` could be retries."""
    components = [context.evidence.runs for context in benchmarks if context.evidence.runs]
    if not are_consistent_with_retries(components):
        return None
    run_column, *other_columns = {context.results.source.run_column for context in benchmarks}
    if other_columns or not run_column.isidentifier():
        return Advice(RETRY_CONDITION, {"runs_as_samples": True})
    return Advice(RETRY_CONDITION, {"columns": {"sample": run_column}})


def find_pair_retries(
    benchmarks: Sequence[AnalysisContext], average: AnalysisContext | None, level: float
) -> RetryReading | None:
    """Return the average, or else a benchmark, that is significant only with runs as samples."""
    advice = advise_retries(benchmarks)
    if advice is None:
        return None
    for contexts in [[average], benchmarks] if average else [benchmarks]:
        estimates = [context.evidence for context in contexts]
        run_mask = _select_significant(estimates, level)
        sample_mask = _select_significant(list(map(read_as_samples, estimates)), level)
        for index in np.flatnonzero(sample_mask & ~run_mask).tolist():
            return RetryReading.from_context(contexts[index], advice, level)
    return None


def find_leader_retries(
    benchmarks: Collection[AnalysisContext], context: AnalysisContext, tests: AllPairTests
) -> RetryReading | None:
    """Return the leader against the first model that could be best only with runs as runs."""
    advice = advise_retries(benchmarks)
    if advice is None:
        return None
    level = tests.confidence_level
    sample_tests = AllPairTests.from_estimates(read_as_samples(tests.estimates), tests.order, level)
    for rival in tests.order[tests.could_be_best_mask & ~sample_tests.could_be_best_mask]:
        pair = np.array(tests.order[0]), np.array(rival)
        return RetryReading.from_context(context, advice, level, *pair)
    return None


def _select_significant(estimates: Sequence[PairedEstimates], level: float) -> NDArray:
    pvalues = np.array([benchmark.compute_pvalue(FIRST, SECOND) for benchmark in estimates])
    return is_significant(adjust_holm(pvalues), level)
