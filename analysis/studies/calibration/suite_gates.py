"""The false alarms and power of the gate on many small benchmarks, beside Holm's procedure alone.

A sampler returns the binary scores of two truly tied models, with shape (2, benchmarks, questions),
and each benchmark's question ids.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm.auto import tqdm

from analysis.data.results import Results
from analysis.stats.arrays import FIRST, SECOND, list_group_columns
from analysis.stats.estimators import Benchmark, estimate_suite_average
from analysis.stats.evidence import PairedEstimates
from analysis.stats.mcnemar import compute_exact_pvalue
from analysis.stats.multitest import select_significant_sign_tests

Sampler = Callable[[Generator], tuple[NDArray, NDArray]]

ALPHA = 0.05
BENCHMARK_COUNT, QUESTION_COUNT = 30, 50
SHARED_QUESTION_COUNT = 150
REGRESSION = 0.2
DISCORDANT_RATE = 0.12
# Most tools number every benchmark's questions from 0, so unrelated questions have equal ids.
POSITION_IDS = np.tile(np.arange(QUESTION_COUNT), (BENCHMARK_COUNT, 1))


class GateDecisions(NamedTuple):
    """Whether each rule fails the candidate.

    Attributes:
        gate: The whole gate.
        holm: The gate with Holm's procedure alone for the benchmarks.
        benchmarks: The gate without its test of the average.
    """

    gate: bool
    holm: bool
    benchmarks: bool


def measure_suite_gates(
    population: Results | None = None,
    trial_count: int = 2000,
    seed: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """Return one row for each kind of suite, with the rates of `measure_suite_gate`.

    Args:
        population: Real binary results, with at least 30 clusters to stand for benchmarks.
        trial_count: Suites for each row.
        seed: With the position of a row, it fixes that row's random numbers.
        progress: Show a progress bar.
    """
    uneven_rates = np.linspace(0.04, 0.4, BENCHMARK_COUNT)
    samplers: dict[str, Sampler] = {
        "12% differ": partial(simulate_suite, discordant_rates=np.array([DISCORDANT_RATE])),
        "4% to 40% differ": partial(simulate_suite, discordant_rates=uneven_rates),
    }
    if population is not None:
        samplers["real subjects"] = build_subject_sampler(population)
        samplers["real, sharing questions"] = partial(sample_overlapping, scores=population.scores)
    rows = []
    for index, name in enumerate(tqdm(samplers, "Suite gates", disable=not progress)):
        rates = measure_suite_gate(
            samplers[name], trial_count, np.random.default_rng([seed, index])
        )
        rows.append({"design": name, "trials": trial_count} | rates)
    return pd.DataFrame(rows)


def measure_suite_gate(sampler: Sampler, trial_count: int, rng: Generator) -> dict[str, float]:
    """Return how often the gate fails a tied candidate, and one that regressed.

    That candidate loses correct answers at random on one benchmark, 20 points in expectation.
    The keys end in `false_alarms` or `power`, and start with a field of `GateDecisions`.
    """
    tied_decisions, regressed_decisions = [], []
    for _ in range(trial_count):
        scores, question_ids = sampler(rng)
        tied_decisions.append(decide_gate(scores, question_ids))
        candidate = scores[0, rng.integers(scores.shape[1])]
        loss_probability = REGRESSION / max(candidate.mean(), REGRESSION)
        candidate *= rng.random(len(candidate)) >= loss_probability
        regressed_decisions.append(decide_gate(scores, question_ids))
    false_alarms = pd.DataFrame(tied_decisions).mean().add_suffix("_false_alarms")
    power = pd.DataFrame(regressed_decisions).mean().add_suffix("_power")
    return {str(name): rate for name, rate in [*false_alarms.items(), *power.items()]}


def decide_gate(scores: NDArray, question_ids: NDArray) -> GateDecisions:
    """Return the decisions with no margin, from p-values, which are faster than intervals."""
    _, benchmark_count, question_count = scores.shape
    loss_counts = (scores[0] < scores[1]).sum(axis=1)
    win_counts = (scores[0] > scores[1]).sum(axis=1)
    pvalues = compute_exact_pvalue(win_counts, loss_counts)[loss_counts > win_counts]
    fails_holm = bool((pvalues < ALPHA / benchmark_count).any())
    fails_average = _has_worse_average(scores, question_ids)
    if not (pvalues < ALPHA).any():
        return GateDecisions(fails_average, fails_average, False)
    discordant_counts = win_counts + loss_counts
    weights = discordant_counts / question_count
    threshold = ALPHA / 2 / benchmark_count
    failing_mask = select_significant_sign_tests(loss_counts, discordant_counts, weights, threshold)
    fails_benchmark = bool(failing_mask.any())
    return GateDecisions(
        fails_benchmark or fails_average, fails_holm or fails_average, fails_benchmark
    )


def simulate_suite(rng: Generator, discordant_rates: NDArray) -> tuple[NDArray, NDArray]:
    """Return 30 independent benchmarks of 50 questions, with this proportion discordant in each."""
    shape = BENCHMARK_COUNT, QUESTION_COUNT
    discordant_mask = rng.random(shape) < discordant_rates[:, None]
    concordant_scores = rng.random(shape) < 0.7
    win_mask = rng.random(shape) < 0.5
    scores = np.where(discordant_mask, [win_mask, ~win_mask], concordant_scores)
    return scores.astype(np.uint8), POSITION_IDS


def build_subject_sampler(population: Results) -> Sampler:
    """Return a sampler of two real models on 50 questions from each of 30 clusters."""
    subject_columns = list_group_columns(np.asarray(population.cluster_codes))

    def sample_subjects(rng: Generator) -> tuple[NDArray, NDArray]:
        subject_indices = rng.choice(len(subject_columns), BENCHMARK_COUNT, replace=False)
        columns = [rng.choice(subject_columns[index], QUESTION_COUNT) for index in subject_indices]
        return sample_tied_pair(rng, population.scores[:, np.array(columns)]), POSITION_IDS

    return sample_subjects


def sample_overlapping(rng: Generator, scores: NDArray) -> tuple[NDArray, NDArray]:
    """Return two real models on 30 dependent benchmarks, each 50 of the same 150 questions."""
    shared_scores = scores[:, rng.integers(scores.shape[1], size=SHARED_QUESTION_COUNT)]
    columns = [
        rng.choice(SHARED_QUESTION_COUNT, QUESTION_COUNT, replace=False)
        for _ in range(BENCHMARK_COUNT)
    ]
    question_ids = np.array(columns)
    return sample_tied_pair(rng, shared_scores)[:, question_ids], question_ids


def sample_tied_pair(rng: Generator, scores: NDArray) -> NDArray:
    """Return two random models, made tied by exchanging each score with probability 1/2."""
    pair = scores[rng.choice(len(scores), 2, replace=False)]
    exchange_mask = rng.random(pair.shape[1:]) < 0.5
    return np.where(exchange_mask, pair[::-1], pair)


def _has_worse_average(scores: NDArray, question_ids: NDArray) -> bool:
    _, benchmark_count, question_count = scores.shape
    differences = scores[0].astype(int) - scores[1]
    plain_standard_error = np.sqrt(differences.var(axis=1).mean() / differences.size)
    if differences.mean() > -1.9 * plain_standard_error:  # the guards only widen the interval
        return False
    starts = question_count * np.arange(benchmark_count)
    benchmarks = [
        Benchmark(slice(start, start + question_count), question_keys=keys)
        for start, keys in zip(starts, question_ids, strict=True)
    ]
    estimate = estimate_suite_average(scores.reshape(2, -1), benchmarks)
    return bool(PairedEstimates.from_estimate(estimate).compute_pvalue(FIRST, SECOND) < ALPHA)
