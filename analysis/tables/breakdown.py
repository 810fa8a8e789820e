"""Where two models differ: cluster by cluster, and question by question."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from analysis.data.results import Results
from analysis.stats import breakdown
from analysis.stats.arrays import FIRST, SECOND, list_group_columns
from analysis.stats.decisions import is_significant, run_pair_test
from analysis.stats.multitest import adjust_holm
from analysis.tables.flips import describe_flip


class Difference(NamedTuple):
    """A significant gap, a minus b, on one benchmark or on one of its clusters.

    Attributes:
        results: Of the whole benchmark, which is named `task`.
        win_count: The questions on which a does better; `loss_count`, on which b does.
    """

    name: str
    task: str
    results: Results
    gap: float
    low: float
    high: float
    win_count: int
    loss_count: int
    is_cluster: bool = False

    @property
    def relative_advantage(self) -> float:
        """How much better a is, as a proportion of the scale."""
        return self.results.sign * self.gap / (self.results.bounds[1] - self.results.bounds[0])


@dataclass(frozen=True)
class DifferenceLocations:
    """The significant differences of a comparison. `benchmarks` is None outside a suite."""

    candidate: str
    benchmarks: Sequence[Difference] | None
    clusters: Sequence[Difference]
    cluster_count: int

    @property
    def differences(self) -> list[Difference]:
        """The benchmarks and the clusters together, the candidate's largest loss first."""
        differences = [*(self.benchmarks or ()), *self.clusters]
        return sorted(differences, key=lambda difference: difference.relative_advantage)


class NamedCluster(NamedTuple):
    task: str
    name: str
    data: breakdown.Cluster


@dataclass(frozen=True, eq=False)
class Breakdown:
    """The clusters and questions of each benchmark's results on the same two models."""

    benchmarks: Mapping[str, Results]
    level: float

    @cached_property
    def clusters(self) -> list[NamedCluster]:
        """The clusters of each benchmark that has several."""
        clusters = []
        for task, results in self.benchmarks.items():
            codes = results.cluster_codes
            if codes is None or not codes.any():
                continue
            names = sorted(set(results.clusters or ()))
            for name, columns in zip(names, list_group_columns(codes), strict=True):
                data = breakdown.Cluster(results.scores, results.runs, columns)
                clusters.append(NamedCluster(task, name, data))
        return clusters

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Each cluster's gap and test, the largest loss first."""
        rows = list(map(self._test_cluster, self.clusters))
        adjusted_pvalues = adjust_holm(np.array([row["p"] for row in rows]))
        for row, pvalue in zip(rows, adjusted_pvalues, strict=True):
            row["p_holm"] = float(pvalue)
            row["different"] = bool(is_significant(pvalue, self.level))
        for task in {row["task"] for row in rows}:
            self._add_shrunk_gaps([row for row in rows if row["task"] == task], task)
        return sorted(rows, key=lambda row: self.benchmarks[row["task"]].sign * row["gap"])

    def locate_differences(
        self, candidate: str, benchmarks: Sequence[Difference] | None = None
    ) -> DifferenceLocations:
        """Return `benchmarks`, and the clusters in which a difference is significant."""
        cluster_data = [cluster.data for cluster in self.clusters]
        indices = breakdown.find_significant_clusters(cluster_data, self.level)
        differences = [self._build_difference(self.clusters[index]) for index in indices]
        differences.sort(key=lambda difference: difference.relative_advantage)
        return DifferenceLocations(candidate, benchmarks, differences, len(self.clusters))

    def qualify_name(self, task: str, cluster_name: str) -> str:
        """Return a cluster's name, after its benchmark's if there are several."""
        return f"{task}/{cluster_name}" if len(self.benchmarks) > 1 else cluster_name

    @cached_property
    def flips(self) -> list[dict[str, Any]]:
        """The questions on which the models differ: the first's losses, then its wins."""
        return list(self._iterate_flips())

    def _iterate_flips(self) -> Iterator[dict[str, Any]]:
        for task, results in self.benchmarks.items():
            indices, advantages = breakdown.find_discordant_questions(results.scores, results.sign)
            for index, advantage in zip(indices, advantages, strict=True):
                yield {
                    "task": task,
                    "cluster": results.clusters[index] if results.clusters else "",
                    "question": results.questions[index],
                    "score_a": results.scores[0, index].item(),
                    "score_b": results.scores[1, index].item(),
                    "outcome": "won" if advantage > 0 else "lost",
                    **describe_flip(results, index),
                }

    def _build_difference(self, cluster: NamedCluster) -> Difference:
        row = self._test_cluster(cluster)
        values = (row[key] for key in ("gap", "low", "high", "a_only", "b_only"))
        name = self.qualify_name(cluster.task, cluster.name)
        results = self.benchmarks[cluster.task]
        return Difference._make([name, cluster.task, results, *values, True])

    def _test_cluster(self, cluster: NamedCluster) -> dict[str, Any]:
        estimates = cluster.data.estimate_pair()
        win_count, loss_count = estimates.differences.count_discordant(FIRST, SECOND)
        if self.benchmarks[cluster.task].lower_is_better:
            win_count, loss_count = loss_count, win_count
        test = run_pair_test(estimates, self.level)
        return {
            "task": cluster.task,
            "cluster": cluster.name,
            "questions": len(cluster.data.columns),
            "a_only": int(win_count),
            "b_only": int(loss_count),
            "gap": float(test.mean_difference),
            "low": float(test.lower_bound),
            "high": float(test.upper_bound),
            "p": float(test.pvalue),
        }

    def _add_shrunk_gaps(self, rows: list[dict[str, Any]], task: str) -> None:
        gaps = np.array([row["gap"] for row in rows])
        question_counts = np.array([row["questions"] for row in rows])
        scores = self.benchmarks[task].scores
        shrunk_gaps = breakdown.shrink_differences(gaps, question_counts, scores)
        for row, gap in zip(rows, shrunk_gaps, strict=True):
            row["shrunk_gap"] = float(gap)
