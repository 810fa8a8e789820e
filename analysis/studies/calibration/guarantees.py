"""The probabilities that the public functions state, each measured on simulated data."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm.auto import tqdm

from analysis.data.results import Results, Runs
from analysis.data.suite import Suite
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.noninferiority import find_minimum_detectable_regression
from analysis.tables.planning import plan
from analysis.tables.redraws import redraw
from analysis.tables.verbs import compare, rank

COLUMNS = ["promise", "case", "kind", "promised", "value", "mc_error", "trials"]


class Guarantee(NamedTuple):
    """One stated probability.

    Attributes:
        event: What should happen.
        case: The simulated data.
        relation: "about", "at most" or "at least"; "power" if no probability is stated.
        probability: The stated probability, or NaN.
        run_trial: Simulates the case once, and returns whether the event happened.
    """

    event: str
    case: str
    relation: str
    probability: float
    run_trial: Callable[[Generator], float]


def measure_guarantees(
    trial_count: int = 2000, seed: int = 0, progress: bool = False
) -> pd.DataFrame:
    """Return one row for each guarantee, with the observed frequency of its event."""
    rows = []
    guarantees = tqdm(list(generate_guarantees()), "Guarantees", disable=not progress)
    for index, (*description, run_trial) in enumerate(guarantees):
        rng = np.random.default_rng([seed, index])
        outcomes = pd.Series([float(run_trial(rng)) for _ in range(trial_count)])
        rows.append([*description, outcomes.mean(), outcomes.sem(), trial_count])
    return pd.DataFrame(rows, columns=COLUMNS)


def generate_guarantees() -> Iterator[Guarantee]:
    """Yield every guarantee. The position of each is part of its seed."""
    yield _build_gate_guarantee(question_count=100, win_count=3, margin=0.05)
    yield _build_gate_guarantee(question_count=1000, win_count=50, margin=0.02)
    yield _build_power_guarantee(question_count=100, win_count=10)
    yield _build_power_guarantee(question_count=2000, win_count=150)
    yield _build_equivalence_guarantee(discordant_rate=0.05, margin=0.02)
    yield _build_equivalence_guarantee(discordant_rate=0.2, margin=0.05)
    yield _build_run_plan_guarantee()
    for benchmark_count in (3, 10, 30):
        yield _build_suite_gate_guarantee(benchmark_count, regression=0)
    yield _build_suite_gate_guarantee(benchmark_count=10, regression=0.13)
    yield _build_breakdown_guarantee(regression=0)
    yield _build_breakdown_guarantee(regression=0.06)
    yield _build_best_model_guarantee(model_count=3)
    yield _build_best_model_guarantee(model_count=10)
    yield _build_bootstrap_guarantee()


def _simulate_scores(
    rng: Generator, question_count: int, win_rate: NDArray | float, loss_rate: NDArray | float
) -> NDArray:
    """Return two rows of binary scores; only the first is right with probability `win_rate`."""
    uniform = rng.random(question_count)
    concordant_scores = rng.random(question_count) < 0.7
    discordant_scores = [uniform < win_rate, uniform >= win_rate]
    return np.where(uniform < np.add(win_rate, loss_rate), discordant_scores, concordant_scores)


def _simulate_pair(
    rng: Generator, question_count: int, win_rate: float, loss_rate: float
) -> Results:
    return Results(_simulate_scores(rng, question_count, win_rate, loss_rate), "ab")


def _build_tied_pair(question_count: int, win_count: int) -> Results:
    pattern_counts = [win_count, win_count, question_count - 2 * win_count]
    return Results(np.repeat([[1, 0, 1], [0, 1, 1]], pattern_counts, axis=1), "ab")


def _build_gate_guarantee(question_count: int, win_count: int, margin: float) -> Guarantee:
    tied_scores = _build_tied_pair(question_count, win_count).scores
    estimates = PairedEstimates.from_estimate(estimate_mean(tied_scores))
    regression = find_minimum_detectable_regression(estimates, margin, 0.95, 0.8) or 0
    win_rate = win_count / question_count

    def run_trial(rng: Generator) -> bool:
        results = _simulate_pair(rng, question_count, win_rate, win_rate + regression)
        return compare(results, "a", "b").high < -margin

    case = f"{win_count} wins and losses in {question_count:,}, margin {margin}"
    return Guarantee("The gate catches the loss that it names", case, "about", 0.8, run_trial)


def _build_power_guarantee(question_count: int, win_count: int) -> Guarantee:
    detectable_gap = compare(_build_tied_pair(question_count, win_count), "a", "b").detectable_gap
    assert detectable_gap is not None
    shift = detectable_gap / 2
    win_rate = win_count / question_count

    def run_trial(rng: Generator) -> bool:
        results = _simulate_pair(rng, question_count, win_rate + shift, win_rate - shift)
        return compare(results, "a", "b").low > 0

    case = f"{2 * win_count} of {question_count:,} differ"
    return Guarantee("This many questions detect the stated gap", case, "about", 0.8, run_trial)


def _build_equivalence_guarantee(discordant_rate: float, margin: float) -> Guarantee:
    question_count = plan(margin=margin, disagreement=discordant_rate).questions or 0

    def run_trial(rng: Generator) -> bool:
        results = _simulate_pair(rng, question_count, discordant_rate / 2, discordant_rate / 2)
        return bool(compare(results, "a", "b", margin=margin).equivalent)

    case = f"{discordant_rate:.0%} differ, margin {margin}"
    return Guarantee("A plan for equivalence establishes it", case, "about", 0.8, run_trial)


def _simulate_runs(
    rng: Generator, question_count: int, run_count: int, difference: float
) -> Results:
    accuracies = np.array([0.6 + difference, 0.6])[:, None, None]
    run_accuracies = accuracies + rng.normal(0, 0.02, (2, run_count, 1))
    uniform = rng.random((2, run_count, question_count))
    run_scores = uniform < run_accuracies + rng.uniform(-0.25, 0.25, question_count)
    runs = [Runs(tuple(map(str, range(run_count))), scores) for scores in run_scores]
    return Results(run_scores.mean(axis=1), "ab", runs=runs)


def _build_run_plan_guarantee() -> Guarantee:
    pilot = _simulate_runs(np.random.default_rng(0), 1000, 5000, 0)
    difference = plan(pilot=pilot, questions=500, runs=4).gap or 0

    def run_trial(rng: Generator) -> bool:
        return compare(_simulate_runs(rng, 500, 4, difference), "a", "b").low > 0

    case = "500 questions, 4 runs"
    return Guarantee("A plan with runs detects the stated gap", case, "about", 0.8, run_trial)


def _build_suite_gate_guarantee(benchmark_count: int, regression: float) -> Guarantee:
    def run_trial(rng: Generator) -> bool:
        benchmarks = {
            f"t{index}": _simulate_pair(rng, size, 0.06, 0.06 + regression * (index == 0))
            for index, size in enumerate(np.resize([164, 1000, 3000], benchmark_count))
        }
        return compare(Suite(benchmarks), "a", "b").gate().failed

    if regression:
        case = f"{100 * regression:g} points on 164 questions, among {benchmark_count} benchmarks"
        return Guarantee("The suite's gate catches a loss", case, "power", np.nan, run_trial)
    case = f"{benchmark_count} benchmarks"
    return Guarantee("The suite's gate fails a tied candidate", case, "at most", 0.05, run_trial)


def _build_breakdown_guarantee(regression: float) -> Guarantee:
    subject_indices = np.repeat(np.arange(30), np.resize([100, 250, 900], 30))
    loss_rates = 0.05 + regression * (subject_indices == 2)

    def run_trial(rng: Generator) -> bool:
        scores = _simulate_scores(rng, len(subject_indices), 0.05, loss_rates)
        rows = compare(Results(scores, "ab", clusters=subject_indices), "a", "b").breakdown
        if regression:
            rows = rows[rows["cluster"] == "2"]
        return bool(rows["different"].any())

    if regression:
        case = f"{100 * regression:g} points on 900 questions, among 30 subjects"
        return Guarantee("A subject that differs is named", case, "power", np.nan, run_trial)
    return Guarantee("A tied subject is named", "any of 30", "at most", 0.05, run_trial)


def _build_best_model_guarantee(model_count: int) -> Guarantee:
    def run_trial(rng: Generator) -> bool:
        return "model 1" in rank(Results(rng.random((model_count, 1000)) < 0.7)).could_be_best

    case = f"{model_count} tied models"
    return Guarantee("A best model could be best", case, "at least", 0.95, run_trial)


def _build_bootstrap_guarantee() -> Guarantee:
    def run_trial(rng: Generator) -> float:
        return redraw(_simulate_pair(rng, 500, 0.1, 0.1), sizes=[500], draws=100).curve["first"][0]

    return Guarantee("A tied leader comes first again", "500 questions", "about", 0.75, run_trial)
