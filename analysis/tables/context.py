"""From `Results` and the user's options to the estimates that every test uses."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.data.results import Results, Source
from analysis.errors import InputError
from analysis.stats.bootstrap import Stratum, build_strata
from analysis.stats.estimators import Benchmark, Estimate, add_cluster_variance, select_estimator
from analysis.stats.evidence import PairedEstimates
from analysis.stats.prediction_powered import count_label_wins, estimate_prediction_powered
from analysis.stats.ranks import order_models
from analysis.stats.repeats import VarianceSplit, split_variance
from analysis.stats.shared_questions import encode_shared_names
from analysis.tables.label_checks import create_unsupported_error, validate_labels
from analysis.tables.progress import create_progress_tracker
from analysis.tables.validation import validate_results


@dataclass(frozen=True, eq=False)
class AnalysisContext:
    """Results, and what is taken to be sampled at random. Models are row indices.

    If the results have labels, every estimate is of the labels that people would give.

    Attributes:
        cluster: Whether the clusters are sampled, and not only the questions.
        requested_average: "questions" or "subjects"; None for what each benchmark's tool reports.
        progress: Whether long work shows a progress bar.
    """

    results: Results
    cluster: bool = False
    requested_average: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        validate_results(self.results)
        if self.results.source.stopped:
            raise InputError(
                "These scores come from a race, which stopped on the data, so an ordinary p-value "
                "or interval would be wrong. Run the race again to see its verdict, or test one "
                "pair with `whichmodel compare --anytime`."
            )
        if self.requested_average not in (None, "questions", "subjects"):
            raise InputError(
                f"`average` must be 'questions' or 'subjects', not {self.requested_average!r}."
            )
        if self.cluster and self.results.clusters is None:
            raise InputError("These results have no clusters. Add a `cluster` or `subject` column.")
        if self.cluster and self.cluster_count < 2:
            raise InputError(
                "Every question is in one cluster, which says nothing about how clusters vary. "
                "Leave out `cluster` to treat the questions as independent."
            )
        if self.requested_average == "subjects" and self.results.clusters is None:
            raise InputError(
                "These results have no subjects to average over. Add a `cluster` column."
            )
        if self.labels is not None:
            validate_labels(self.results, self.labels, self.benchmarks, self.cluster)

    @cached_property
    def evidence(self) -> PairedEstimates:
        """The estimates on which the verdict rests."""
        results = self.results
        if self.labels is not None:
            return self._add_runs(
                estimate_prediction_powered(
                    results.scores, self.labels, results.bounds, self.benchmarks
                )
            )
        track_progress = create_progress_tracker(self.progress, "Comparing models")
        estimator = select_estimator(self.benchmarks, self.cluster, track_progress)
        return self._add_runs(estimator(results.scores))

    @cached_property
    def clustered_evidence(self) -> PairedEstimates | None:
        """The estimates with the clusters as sampled too, if a single benchmark has clusters."""
        if self.cluster:
            return self.evidence
        cluster_indices = self.benchmarks[0].cluster_indices
        if cluster_indices is None or self.results.tasks or self.labels is not None:
            return None
        return self._add_runs(add_cluster_variance(self.evidence.estimate, cluster_indices))

    @property
    def labels(self) -> NDArray | None:
        return self.results.side.labels

    @property
    def sample_name(self) -> str:
        """What to add for a narrower interval: labels while some are missing, or else questions."""
        return "labels" if self.labels is not None and np.isnan(self.labels).any() else "questions"

    @cached_property
    def uncorrected(self) -> AnalysisContext:
        """The context of the judge's scores alone."""
        return replace(self, results=self.results.replace_side(labels=None, labeled_scores=None))

    @cached_property
    def benchmarks(self) -> list[Benchmark]:
        """Each benchmark's columns, normalized weight, clusters, and kind of average."""
        results = self.results
        tasks = results.tasks or {results.source.task: (len(results.questions), 1.0)}
        total_weight = sum(weight for _, weight in tasks.values())
        benchmarks = []
        start = 0
        for task, (question_count, weight) in tasks.items():
            columns = slice(start, start + question_count)
            cluster_indices = self._index_clusters(columns)
            is_macro_averaged = self._is_macro_averaged(task)
            benchmarks.append(
                Benchmark(columns, weight / total_weight, cluster_indices, is_macro_averaged)
            )
            start += question_count
        return self._add_shared_keys(benchmarks)

    @cached_property
    def order(self) -> NDArray:
        """Row indices, best first. Ties go by name, so the order of the input never matters."""
        return order_models(self.sign * self.evidence.means, self.results.models)

    @cached_property
    def display_names(self) -> list[str]:
        return list(self.results.source.get_display_names(self.results.models).values())

    @property
    def sign(self) -> int:
        return self.results.sign

    @property
    def cluster_count(self) -> int:
        codes = self.results.cluster_codes
        return 0 if codes is None else int(codes.max()) + 1

    @property
    def average(self) -> str:
        """The requested kind; by default "subjects" if any benchmark's tool reports that."""
        tasks = self.results.tasks or [self.results.source.task]
        return "subjects" if any(map(self._is_macro_averaged, tasks)) else "questions"

    @property
    def benchmark_means(self) -> NDArray:
        """Shape (benchmarks, models)."""
        means = self.evidence.estimate.benchmark_means
        return self.evidence.means[None] if means is None else means

    @property
    def source(self) -> Source:
        """The results' source, with the number of runs of each model."""
        run_counts = [len(runs.names) for runs in self.results.runs or ()] or [1]
        minimum, maximum = min(run_counts), max(run_counts)
        if minimum < maximum:
            count_text = f"{minimum} to {maximum}"
        else:
            count_text = "one" if maximum == 1 else str(maximum)
        return replace(self.results.source, runs=f"{count_text} of each model")

    def count_wins(self, a: NDArray, b: NDArray) -> tuple[NDArray, NDArray]:
        """Return on how many questions `a` does better than `b`, and on how many worse.

        With labels, only the questions that are labeled for both count.
        """
        if self.labels is None:
            higher_count, lower_count = self.evidence.differences.count_discordant(a, b)
        else:
            higher_count, lower_count = count_label_wins(self.labels, a, b)
        if self.results.lower_is_better:
            return lower_count, higher_count
        return higher_count, lower_count

    def split_variance(self, model_index: int) -> VarianceSplit | None:
        """Return the sources of a model's variance; None without repeats, or with labels."""
        repeats, sample_variance = self.results.repeats, self.results.sample_variance
        if repeats is None or sample_variance is None or self.labels is not None:
            return None
        scores = self.results.scores[model_index]
        return split_variance(scores, repeats[model_index], sample_variance[model_index])

    def build_strata(self, scores: NDArray) -> list[Stratum]:
        """Return what a re-draw of `scores` samples from, sorted by id so order never matters."""
        if self.labels is not None:
            raise create_unsupported_error("A re-draw needs a score for every question")
        return build_strata(scores, self.results.questions, self.benchmarks, self.cluster)

    def _is_macro_averaged(self, task: str) -> bool:
        if self.requested_average:
            return self.requested_average == "subjects"
        return task in self.results.source.macro_averaged_tasks

    def _index_clusters(self, columns: slice) -> NDArray | None:
        """Return each question's cluster, from 0; None unless `columns` have several."""
        if self.results.cluster_codes is None:
            return None
        _, cluster_indices = np.unique(self.results.cluster_codes[columns], return_inverse=True)
        return cluster_indices if cluster_indices.any() else None

    def _add_shared_keys(self, benchmarks: list[Benchmark]) -> list[Benchmark]:
        """Return the benchmarks with the keys of the ids and cluster names that they share."""
        results = self.results
        if not results.tasks:
            return benchmarks
        question_names: list[list[Hashable]] = []
        cluster_names: list[list[Hashable]] = []
        for task, benchmark in zip(results.tasks, benchmarks, strict=True):
            prefix = f"{task}/"
            question_ids = results.questions[benchmark.columns]
            question_names.append([name.removeprefix(prefix) for name in question_ids])
            if self.cluster and results.clusters and benchmark.cluster_indices is not None:
                clusters = results.clusters[benchmark.columns]
                # In a tuple, a cluster's name never equals a question's id.
                cluster_names.append([(name.removeprefix(prefix),) for name in clusters])
            else:
                cluster_names.append(question_names[-1])
        question_keys = encode_shared_names(question_names)
        cluster_keys = encode_shared_names(cluster_names) if self.cluster else question_keys
        return [
            benchmark._replace(question_keys=question_keys[index], cluster_keys=cluster_keys[index])
            for index, benchmark in enumerate(benchmarks)
        ]

    def _add_runs(self, estimate: Estimate) -> PairedEstimates:
        return PairedEstimates.from_estimate(estimate, self.results.support, self.results.runs)
