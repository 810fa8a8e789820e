"""The false flags and the power of the audit's test for inverted questions."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from analysis.stats.audit import select_inverted

MODEL_COUNTS = (6, 10, 25, 100)
QUESTION_COUNT = 500
FALSE_DISCOVERY_RATE = 0.05
PLANTED_COUNT = 10
DESIGNS = {  # the `ability_range` and `guess_rate` of `simulate_scores`
    "tied models": (0.0, 0.0),
    "spread models": (4.0, 0.0),
    "spread models, 30% guessed": (4.0, 0.3),
}


def measure_audits(trial_count: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Return one row for each design and number of models, with the rates of `measure_audit`."""
    rows = []
    for index, (design, model_count) in enumerate(product(DESIGNS, MODEL_COUNTS)):
        ability_range, guess_rate = DESIGNS[design]
        sampler = partial(
            simulate_scores,
            model_count=model_count,
            ability_range=ability_range,
            guess_rate=guess_rate,
        )
        rates = measure_audit(sampler, trial_count, np.random.default_rng([seed, index]))
        rows.append({"design": design, "models": model_count, "trials": trial_count} | rates)
    return pd.DataFrame(rows)


def measure_audit(
    sampler: Callable[[Generator], NDArray], trial_count: int, rng: Generator
) -> dict[str, float]:
    """Return the mean of three measures.

    `any_false_flag` is whether sound results get a flag. Then the marks of ten questions that some
    but not all models get right are reversed: `power` is the proportion of them that are flagged,
    and `false_discovery_rate` the proportion of flags that are on other questions.
    """
    observations = []
    for _ in range(trial_count):
        scores = sampler(rng)
        [false_flags] = select_inverted([scores], FALSE_DISCOVERY_RATE)
        mixed_indices = np.flatnonzero(scores.any(axis=0) & ~scores.all(axis=0))
        planted_indices = rng.choice(mixed_indices, PLANTED_COUNT, replace=False)
        scores[:, planted_indices] ^= True
        [flags] = select_inverted([scores], FALSE_DISCOVERY_RATE)
        true_count = len(flags.keys() & set(planted_indices))
        observations.append(
            {
                "any_false_flag": bool(false_flags),
                "false_discovery_rate": (len(flags) - true_count) / max(len(flags), 1),
                "power": true_count / PLANTED_COUNT,
            }
        )
    return {str(name): float(rate) for name, rate in pd.DataFrame(observations).mean().items()}


def simulate_scores(
    rng: Generator, model_count: int, ability_range: float, guess_rate: float
) -> NDArray:
    """Return scores from a Rasch model, with shape (models, questions).

    Args:
        rng: The source of the scores.
        model_count: The number of models.
        ability_range: The abilities are evenly spaced over this many logits.
        guess_rate: The proportion of questions on which every model guesses one of four options.
    """
    abilities = ability_range * np.linspace(-0.5, 0.5, model_count)
    probabilities = expit(abilities[:, None] - rng.normal(-0.5, 1.5, QUESTION_COUNT))
    probabilities[:, rng.random(QUESTION_COUNT) < guess_rate] = 0.25
    return rng.random(probabilities.shape) < probabilities
