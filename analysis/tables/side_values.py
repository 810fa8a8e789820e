"""Estimates of values beside the score, with the score's benchmarks, clusters and runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Runs
from analysis.stats.evidence import PairedEstimates
from analysis.tables.context import AnalysisContext


class IntervalEstimate(NamedTuple):
    """An estimate and its confidence interval."""

    value: float
    low: float
    high: float


class SideValues(NamedTuple):
    """One model's values for each question, and for each of its runs."""

    values: NDArray
    runs: Runs

    def divide(self, divisor: float) -> SideValues:
        return SideValues(self.values / divisor, Runs(self.runs.names, self.runs.scores / divisor))

    def subtract(self, other: SideValues) -> SideValues:
        """Return the differences from `other`, which has the same runs."""
        runs = Runs(self.runs.names, self.runs.scores - other.runs.scores)
        return SideValues(self.values - other.values, runs)


def flatten_estimate(name: str, estimate: IntervalEstimate | None) -> dict[str, float | None]:
    """Return the JSON keys `name`, `name_low` and `name_high`."""
    keys = name, f"{name}_low", f"{name}_high"
    return dict(zip(keys, estimate or (None, None, None), strict=True))


def wrap_single_run(values: NDArray) -> SideValues:
    return SideValues(values, Runs(("",), values[None]))


def covers_every_benchmark(context: AnalysisContext, question_mask: NDArray) -> bool:
    return all(question_mask[benchmark.columns].any() for benchmark in context.benchmarks)


def estimate_side_values(
    context: AnalysisContext, rows: Sequence[SideValues], question_mask: NDArray | None = None
) -> PairedEstimates:
    """Return the estimates of `rows`, weighted and sampled as the scores of `context` are.

    Args:
        context: Of the scores.
        rows: Each becomes one model of the result.
        question_mask: The questions to use, with at least one of each benchmark; by default, all.
    """
    results = context.results
    if question_mask is None:
        question_mask = np.ones(len(results.questions), bool)
    tasks = None
    if results.tasks:
        tasks = {
            task: (int(question_mask[benchmark.columns].sum()), benchmark.weight)
            for task, benchmark in zip(results.tasks, context.benchmarks, strict=True)
        }
    selectors = question_mask.tolist()
    side_results = Results(
        [row.values[question_mask] for row in rows],
        questions=compress(results.questions, selectors),
        clusters=results.clusters and compress(results.clusters, selectors),
        runs=[Runs(row.runs.names, row.runs.scores[:, question_mask]) for row in rows],
        tasks=tasks,
        source=results.source,
    )
    return replace(context, results=side_results, progress=False).evidence
