"""The coverage and width of the leader's interval, with and without allowing for its selection."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm.auto import tqdm

from analysis.data.results import Results
from analysis.stats.evidence import PairedEstimates
from analysis.stats.ranks import AllPairTests
from analysis.stats.selection_bias import compute_leader_interval
from analysis.studies.calibration import designs

CONFIDENCE_LEVEL = 0.95
DESIGN_NAMES = ("right or wrong", "fractional", "suite", "unequal clusters", "seeds", "templates")
# The true accuracies of each case.
ACCURACIES = {
    "24 tied": np.full(24, 0.7),
    "24 close": 0.7 - 0.001 * np.arange(24),
    "3 spread": 0.7 - 0.03 * np.arange(3),
}
QUESTION_COUNT = 500
REAL_QUESTION_COUNTS = (30, 500, 2000)


def measure_leader_intervals(
    population: Results | None = None,
    trial_count: int = 1000,
    seed: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """Return one row for each design and case, with the usual and the adjusted interval.

    Args:
        population: Real results to sample from, whose means are the true ones.
        trial_count: Leaderboards for each row.
        seed: With the position of a row, it fixes that row's random numbers.
        progress: Show a progress bar.
    """
    cells = [
        (name, designs.SIMULATED[name], case, accuracies, QUESTION_COUNT)
        for name in DESIGN_NAMES
        for case, accuracies in ACCURACIES.items()
    ]
    if population is not None:
        sampler = designs.build_question_sampler(population)
        case, means = f"{len(population.models)} real", population.scores.mean(axis=1)
        cells += [("real questions", sampler, case, means, size) for size in REAL_QUESTION_COUNTS]
    rows = []
    for index, cell in enumerate(tqdm(cells, "Leaders", disable=not progress)):
        name, design, case, accuracies, question_count = cell
        rng = np.random.default_rng([seed, index])
        trials = observe_leaders(design, accuracies, question_count, trial_count, rng)
        row = {"design": name, "case": case, "n": question_count, "trials": trial_count}
        rows.append(row | pd.DataFrame(trials).mean().to_dict())
    return pd.DataFrame(rows)


def observe_leaders(
    design: designs.Design,
    accuracies: NDArray,
    question_count: int,
    trial_count: int,
    rng: Generator,
) -> Iterator[dict[str, Any]]:
    """Yield, for each leaderboard, whether each interval holds the leader's true score."""
    for _ in range(trial_count):
        batch = design(rng, accuracies[None], question_count)
        estimates = batch.methods["default"]
        assert isinstance(estimates, PairedEstimates)
        order = np.lexsort((rng.random(len(accuracies)), -estimates.means))
        tests = AllPairTests.from_estimates(estimates, order, CONFIDENCE_LEVEL)
        true_score = batch.true_means[order[0]]
        usual_bounds = estimates.compute_score_interval(CONFIDENCE_LEVEL)
        usual_low, usual_high = (bound[order[0]] for bound in usual_bounds)
        low, high = compute_leader_interval(tests, sign=1)
        yield {
            "coverage": low <= true_score <= high,
            "width": high - low,
            "usual_coverage": usual_low <= true_score <= usual_high,
            "usual_width": usual_high - usual_low,
        }
