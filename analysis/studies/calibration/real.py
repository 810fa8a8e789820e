"""The methods on real seeds and real ratings, with the full data as the population."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.data.results import Results, Runs
from analysis.stats.arrays import FIRST, SECOND
from analysis.stats.decisions import is_significant
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.noninferiority import (
    Outcome,
    RegressionTest,
    classify_noninferiority,
    compute_advantage_interval,
)
from analysis.stats.retries import are_consistent_with_retries
from analysis.studies.calibration import textbook
from analysis.studies.calibration.designs import Methods

COLUMNS = ["data", "size", "method", "measure", "value", "trials"]
RUN_COUNTS = (2, 3, 5)
RATING_COUNTS = (30, 50, 80, 200)


def measure_real_data(
    seeds: Mapping[str, Results], ratings: Results, trial_count: int = 2000, seed: int = 0
) -> pd.DataFrame:
    """Return one row for each data set, size, method and measure.

    Args:
        seeds: For each benchmark, the runs of one training recipe as its models.
        ratings: Several models' ratings.
        trial_count: The most trials for one row.
        seed: Of the random generators. The gate's rows have their own.
    """
    rows: list[list[Any]] = []
    rng = np.random.default_rng(seed)
    for name, results in seeds.items():
        rows += _measure_false_differences(name, results.scores, trial_count, rng)
    rows += _measure_rating_intervals(ratings.scores, trial_count, rng)
    gate_rng = np.random.default_rng(seed)
    for name, results in seeds.items():
        rows += measure_gate(name, results.scores, trial_count, gate_rng)
    return pd.DataFrame(rows, columns=COLUMNS)


def measure_gate(
    name: str, run_scores: NDArray, trial_count: int, rng: Generator
) -> Iterator[list[Any]]:
    """Yield how often the gate fails when one recipe's seeds are split into two models.

    Every failure is a false alarm. For the power, the candidate then loses each of its correct
    answers at random: with probability 0.6 in one run, and 0.15 in the others.
    """
    for run_count in RUN_COUNTS:
        failures: dict[tuple[str, str], list[bool]] = defaultdict(list)
        loss_rates = np.array([0.6] + [0.15] * (run_count - 1))[:, None]
        splits = _list_splits(len(run_scores), run_count)
        splits += [split[::-1] for split in splits]
        for split_index in rng.permutation(len(splits))[:trial_count]:
            candidate, baseline = (run_scores[sorted(subset)] for subset in splits[split_index])
            collapsed = candidate * (rng.random(candidate.shape) >= loss_rates)
            for measure, scores in ("gate_false_alarms", candidate), ("gate_power", collapsed):
                estimates = _estimate_from_runs(scores, baseline)
                welch_interval = compute_advantage_interval(estimates, 1, 0.95)
                outcomes = {
                    "default": RegressionTest(estimates).classify(0.95),
                    "Welch alone": classify_noninferiority(*welch_interval, margin=0),
                }
                for method, outcome in outcomes.items():
                    failures[method, measure].append(outcome is Outcome.SIGNIFICANT)
        for (method, measure), failed in failures.items():
            yield [f"seeds: {name}", run_count, method, measure, np.mean(failed), len(failed)]


def _list_splits(total_count: int, run_count: int) -> list[tuple[set[int], ...]]:
    """Return every pair of disjoint sets of `run_count` run indices."""
    subsets = [set(subset) for subset in combinations(range(total_count), run_count)]
    return [(a, b) for a, b in combinations(subsets, 2) if a.isdisjoint(b)]


def _estimate_from_runs(*run_scores: NDArray) -> PairedEstimates:
    runs = [Runs(tuple(map(str, range(len(scores)))), scores * 1.0) for scores in run_scores]
    estimate = estimate_mean(np.array([model_runs.scores.mean(axis=0) for model_runs in runs]))
    return PairedEstimates.from_estimate(estimate, runs=runs)


def _measure_false_differences(
    name: str, run_scores: NDArray, trial_count: int, rng: Generator
) -> Iterator[list[Any]]:
    """Yield how often two subsets of one recipe's seeds differ significantly.

    The measure `retry_advice` is how often a report would say that they might, as retries.
    """
    for run_count in RUN_COUNTS:
        splits = _list_splits(len(run_scores), run_count)
        pvalues = defaultdict(list)
        consistent_mask = []
        for split_index in rng.permutation(len(splits))[:trial_count]:
            subsets = (run_scores[sorted(subset)] for subset in splits[split_index])
            estimates = _estimate_from_runs(*subsets)
            averaged = PairedEstimates.from_estimate(estimates.estimate)
            pvalues["default"].append(estimates.compute_pvalue(FIRST, SECOND))
            pvalues["runs averaged"].append(averaged.compute_pvalue(FIRST, SECOND))
            consistent_mask.append(are_consistent_with_retries(filter(None, [estimates.runs])))
        for method, values in pvalues.items():
            rate = is_significant(values, 0.95).mean()
            yield [f"seeds: {name}", run_count, method, "false_differences", rate, len(values)]
        run_mask, sample_mask = (is_significant(values, 0.95) for values in pvalues.values())
        rate = np.mean(sample_mask & ~run_mask & np.array(consistent_mask))
        yield [f"seeds: {name}", run_count, "default", "retry_advice", rate, len(run_mask)]


def _measure_rating_intervals(
    scores: NDArray, trial_count: int, rng: Generator
) -> Iterator[list[Any]]:
    """Yield the coverage, power and width of every pair's interval on samples of the questions."""
    a, b = np.triu_indices(len(scores), 1)
    true_difference = scores.mean(axis=1)[a] - scores.mean(axis=1)[b]
    for question_count in RATING_COUNTS:
        observations = defaultdict(list)
        for _ in range(trial_count):
            sample = scores[:, rng.integers(scores.shape[1], size=question_count)]
            methods: Methods = {
                "default": PairedEstimates.from_estimate(estimate_mean(sample)),
                "t": textbook.estimate_iid(sample, use_student_t=True),
            }
            for method, estimates in methods.items():
                lower_bound, upper_bound = estimates.compute_difference_interval(a, b, 0.95)
                covered_mask = (lower_bound <= true_difference) & (true_difference <= upper_bound)
                detected_mask = np.where(true_difference > 0, lower_bound > 0, upper_bound < 0)
                observations[method, "gap_coverage"].append(covered_mask.mean())
                observations[method, "power"].append(detected_mask.mean())
                observations[method, "gap_width"].append((upper_bound - lower_bound).mean())
        for (method, measure), values in observations.items():
            yield ["ratings", question_count, method, measure, np.mean(values), trial_count]
