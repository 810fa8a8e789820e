"""One replay of a race between the top two models of real results, with a margin."""

import numpy as np
import pandas as pd

from analysis.data.results import Results
from analysis.stats.elimination import RaceRule, compute_lead_bounds, replay_race

MIN_SIZE = 500
ROUND_STEP = 4  # bounds are slow to compute, so only every fourth round has a row


def trace_lead(results: Results, margin: float, seed: int) -> pd.DataFrame:
    """Return the winner's `lead` and its bounds `low` and `high`, by `size`, to the last question.

    The race ends at the row where `is_stop` is true. The later rows show what it saves.
    """
    top_indices = np.argsort(-results.scores.mean(axis=1))[:2]
    scores = np.random.default_rng(seed).permutation(results.scores[top_indices], axis=1)
    rule = RaceRule(scores.shape[1], margin=margin)
    state = replay_race(scores, rule)
    winner_index = state.winner or 0
    differences = scores[winner_index].astype(float) - scores[1 - winner_index]
    sizes = {size for size in rule.round_sizes[::-ROUND_STEP] if size >= MIN_SIZE}
    rows = [
        (size, differences[:size].mean(), *compute_lead_bounds(differences[:size], rule, 2))
        for size in sorted(sizes | {state.question_count})
    ]
    table = pd.DataFrame(rows, columns=["size", "lead", "low", "high"])
    return table.assign(margin=margin, is_stop=table["size"] == state.question_count)
