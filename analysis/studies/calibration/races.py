"""The effect of repeated testing on an ordinary test, on the anytime test, and on a race."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.data.results import Results
from analysis.stats.betting import SUM_TOLERANCE
from analysis.stats.elimination import RaceRule, RaceState, replay_race
from analysis.stats.mcnemar import compute_exact_pvalue
from analysis.stats.noninferiority import Outcome, classify_noninferiority
from analysis.stats.sequential import compute_anytime_pvalue
from analysis.tables.verbs import compare

QUESTION_COUNT = 14_000
QUESTIONS_PER_TEST = 100
DISCORDANT_RATE = 0.2
BOUNDARY_QUESTION_COUNT = 2_000
BOUNDARY_MARGIN = 0.02
REPLAY_MARGIN = 0.01
BOUNDARY_TRIAL_DIVISOR, LARGE_CASE_TRIAL_DIVISOR = 2, 8  # a race is slower than other trials


class RaceCase(NamedTuple):
    """A function that samples a race's scores, and each model's true mean."""

    name: str
    rule: RaceRule
    sample_scores: Callable[[Generator], NDArray]
    means: NDArray


def measure_repeated_tests(trial_count: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Return how often any test up to each `size` rejects, at a true difference of 0 or 0.02."""
    rng = np.random.default_rng(seed)
    test_count = QUESTION_COUNT // QUESTIONS_PER_TEST
    columns: dict[str, NDArray] = {"size": QUESTIONS_PER_TEST * np.arange(1, test_count + 1)}
    tests = {"ordinary": compute_exact_pvalue, "anytime": compute_anytime_pvalue}
    for case, difference in ("level", 0), ("gap", 0.02):
        win_rate = (DISCORDANT_RATE + difference) / 2
        loss_rate = (DISCORDANT_RATE - difference) / 2
        rates = [win_rate, loss_rate, 1 - DISCORDANT_RATE]
        counts = rng.multinomial(QUESTIONS_PER_TEST, rates, (trial_count, test_count))
        wins, losses, _ = counts.cumsum(axis=1).T
        for name, compute_pvalue in tests.items():
            rejected_mask = compute_pvalue(wins, losses) < 0.05
            if difference:
                rejected_mask &= wins > losses
            columns[f"{case}_{name}"] = np.logical_or.accumulate(rejected_mask).mean(axis=1)
    return pd.DataFrame(columns)


def measure_races(
    population: Results | None, trial_count: int = 2000, seed: int = 0
) -> pd.DataFrame:
    """Return a row of `measure_case` for each case. Each runs a part of `trial_count`."""
    cases = [*_generate_large_cases(), *generate_boundary_cases()]
    if population is not None:
        cases += generate_replays("Real answers, reordered", population, REPLAY_MARGIN)
        cases += generate_replays("Their top two", population, REPLAY_MARGIN, model_count=2)
    rows = []
    for case in cases:
        is_large = case.rule.question_count > BOUNDARY_QUESTION_COUNT
        divisor = LARGE_CASE_TRIAL_DIVISOR if is_large else BOUNDARY_TRIAL_DIVISOR
        rows.append(measure_case(case, max(trial_count // divisor, 1), seed))
    return pd.DataFrame(rows)


def measure_case(case: RaceCase, trial_count: int, seed: int = 0) -> dict[str, object]:
    """Return the mean of each measure over `trial_count` races.

    Returns:
        How often a best model `survives`, and `alone`; how often the race is `decided`, and its
        decision `wrong`; and the proportion of all `answers` that it requests.
    """
    rng = np.random.default_rng([seed, crc32(case.name.encode())])
    best_index = case.means.argmax()
    outcomes = []
    for _ in range(trial_count):
        scores = case.sample_scores(rng)
        state = replay_race(scores, case.rule)
        winner = _decide_gate(state, scores) if case.rule.is_gate else state.winner
        survives = best_index in state.survivors
        outcomes.append(
            {
                "survives": survives,
                "alone": survives and len(state.survivors) == 1,
                "decided": winner is not None,
                "wrong": winner is not None and _is_wrong(winner, case),
                "answers": state.question_counts.sum() / scores.size,
            }
        )
    measures = pd.DataFrame(outcomes).mean().to_dict()
    if case.rule.is_gate:  # a gate has no best model
        measures |= {"survives": np.nan, "alone": np.nan}
    settings = {"margin": case.rule.margin, "finite_population": case.rule.finite_population}
    return {"case": case.name, **settings, **measures, "trials": trial_count}


def _decide_gate(state: RaceState, scores: NDArray) -> int | None:
    """Return the winner after the ordinary gate, which decides if the race does not."""
    if state.winner is not None:
        return state.winner
    comparison = compare(Results(scores, "ab"), "a", "b")
    outcome = classify_noninferiority(comparison.low, comparison.high, state.rule.margin)
    return {Outcome.RULED_OUT: 0, Outcome.SIGNIFICANT: 1}.get(outcome)


def _is_wrong(winner: int, case: RaceCase) -> bool:
    tolerated_loss = case.rule.margin + SUM_TOLERANCE
    if case.rule.is_gate:
        has_regressed = case.means[1] - case.means[0] > tolerated_loss
        return bool(has_regressed == (winner == 0))
    return bool(case.means.max() - case.means[winner] > tolerated_loss)


def generate_replays(
    name: str, results: Results, margin: float, model_count: int | None = None
) -> Iterator[RaceCase]:
    """Yield the best `model_count` models' real scores in random order, under each rule."""
    scores = results.scores[np.argsort(-results.scores.mean(axis=1))[:model_count]]
    for suffix, rule in _list_rules(scores.shape[1], margin).items():
        yield RaceCase(name + suffix, rule, partial(_permute_scores, scores), scores.mean(axis=1))


def _list_rules(question_count: int, margin: float) -> dict[str, RaceRule]:
    """Return each combination of options, by the suffix of its case's name."""
    rule = RaceRule(question_count)
    return {
        "": rule,
        ", margin": replace(rule, margin=margin),
        ", finite population": replace(rule, finite_population=True),
        ", margin and finite population": replace(rule, margin=margin, finite_population=True),
    }


def _generate_large_cases() -> Iterator[RaceCase]:
    accuracies_by_name = {
        "2 tied models": [0.7, 0.7],
        "10 tied models": [0.7] * 10,
        "2 models, 1 point apart": [0.71, 0.7],
        "2 models, 5 points apart": [0.75, 0.7],
    }
    for name, accuracies in accuracies_by_name.items():
        means = np.array(accuracies)
        yield RaceCase(name, RaceRule(QUESTION_COUNT), partial(_simulate_scores, means), means)


def generate_boundary_cases() -> Iterator[RaceCase]:
    """Yield the cases in which an error is most likely: ties, and losses just over the margin."""
    margin_count = round(BOUNDARY_MARGIN * BOUNDARY_QUESTION_COUNT)
    rules = _list_rules(BOUNDARY_QUESTION_COUNT, BOUNDARY_MARGIN)
    for suffix in (", margin", ", margin and finite population"):
        rule = rules[suffix]
        yield _build_boundary_case(f"2 tied models{suffix}", rule, 0)
        yield _build_boundary_case(f"Just over the margin apart{suffix}", rule, margin_count + 1)
        yield _build_boundary_case(
            f"4 models just over the margin behind{suffix}", rule, margin_count + 1, rival_count=4
        )
    yield _build_boundary_case(
        "1 question apart, finite population", rules[", finite population"], 1
    )
    gate_rule = replace(rules[", margin"], is_gate=True)
    yield _build_boundary_case("Gate, tied candidate", gate_rule, 0)
    yield _build_boundary_case("Gate, loss of exactly the margin", gate_rule, margin_count)
    yield _build_boundary_case("Gate, loss just over the margin", gate_rule, margin_count + 1)
    yield _build_boundary_case("Gate, loss of 3 times the margin", gate_rule, 3 * margin_count)


def _build_boundary_case(
    name: str, rule: RaceRule, deficit_count: int, rival_count: int = 1
) -> RaceCase:
    """Return a population in which each rival gets `deficit_count` fewer than the last model."""
    size = rule.question_count
    best_scores = (np.arange(size) < 0.7 * size).astype(np.uint8)
    swap_count = round(DISCORDANT_RATE * size / 2)
    rng = np.random.default_rng(0)
    scores = np.tile(best_scores, (rival_count + 1, 1))
    for row in scores[:-1]:
        row[rng.choice(np.flatnonzero(best_scores), swap_count + deficit_count, replace=False)] = 0
        row[rng.choice(np.flatnonzero(best_scores == 0), swap_count, replace=False)] = 1
    sample_scores = _permute_scores if rule.finite_population else _resample_scores
    return RaceCase(name, rule, partial(sample_scores, scores), scores.mean(axis=1))


def _simulate_scores(accuracies: NDArray, rng: Generator) -> NDArray:
    return rng.random((len(accuracies), QUESTION_COUNT), np.float32) < accuracies[:, None]


def _permute_scores(scores: NDArray, rng: Generator) -> NDArray:
    return scores.take(rng.permutation(scores.shape[1]), axis=1)


def _resample_scores(scores: NDArray, rng: Generator) -> NDArray:
    return rng.choice(scores, scores.shape[1], axis=1)
