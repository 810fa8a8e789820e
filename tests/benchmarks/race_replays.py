"""The share of all answers that a race needs on real results, and the loop's own time.

    python -m tests.benchmarks.race_replays [--public DIRECTORY] [--replays 250]

Each replay puts the questions of a public leaderboard in a new random order.
"""

import argparse
import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from analysis import race
from analysis.readers.pipeline import load_public
from analysis.stats.elimination import RaceRule
from analysis.studies.calibration.races import generate_replays, measure_case

# A case's name seeds its replays. The first two are rows of data/calibration/races.csv.
REPLAYS = [
    ("Real answers, reordered", "mmlu-helm", 0.01, None),
    ("Their top two", "mmlu-helm", 0.01, 2),
    ("SWE", "swebench-verified", 0.02, None),
]


def measure_round_seconds(model_count, question_count):
    """Return the CPU time of a whole call per round, with tied functions that take no time."""
    scores = np.random.default_rng(0).integers(0, 2, question_count)
    functions = {f"model {index}": scores.__getitem__ for index in range(model_count)}
    with TemporaryDirectory() as directory:
        start_time = time.process_time()
        race(functions, directory, questions=range(question_count), margin=1e-6, progress=False)
        return (time.process_time() - start_time) / len(RaceRule(question_count).round_sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--public")
    parser.add_argument("--replays", type=int, default=250)
    options = parser.parse_args()
    for shape in (2, 500), (2, 14_042), (10, 14_042), (24, 500):
        print(f"{shape}: {1000 * measure_round_seconds(*shape):.1f} ms a round", flush=True)
    for name, leaderboard, margin, model_count in REPLAYS if options.replays else ():
        results = load_public(leaderboard, directory=options.public)
        cases = generate_replays(name, results, margin, model_count)
        table = pd.DataFrame(measure_case(case, options.replays) for case in cases)
        print(table.to_string(index=False), flush=True)
