"""The time that `--cost` and `--drift` add, on simulated logs of ten models, the size of MMLU.

python -m tests.benchmarks.cost_and_drift
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.command_line import compare_commands
from tests.benchmarks.reading import write_logs

WHICHMODEL = [sys.executable, "-m", "analysis.cli"]
PAIR = ["--a", "simulated-0", "--b", "simulated-1"]
MODEL_COUNT, QUESTION_COUNT, ROUND_COUNT = 10, 14_042, 5


def write_costs(path):
    rng = np.random.default_rng(0)
    model_indices, question_indices = np.indices((MODEL_COUNT, QUESTION_COUNT)).reshape(2, -1)
    columns = {
        "model": [f"simulated-{index}" for index in model_indices],
        "subject": [f"subject-{index % 57}" for index in question_indices],
        "question": [f"q{index}" for index in question_indices],
        "score": (rng.random(len(model_indices)) < 0.7 + model_indices / 100).astype(int),
        "cost": rng.lognormal(model_indices / 3 - 6, 0.7).round(6),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def compare_option(label, arguments, options):
    command = [*WHICHMODEL, *arguments]
    compare_commands(f"{label}; the peer omits it", command, ROUND_COUNT, option=command + options)


def main():
    with tempfile.TemporaryDirectory() as directory:
        costs, logs = str(Path(directory, "costs.csv")), str(Path(directory, "logs"))
        write_costs(costs)
        write_logs(logs, MODEL_COUNT, 0)
        cost = ["--cost", "dollars"]
        table = [costs, "--metric", "score"]
        compare_option("rank --cost --margin", ["rank", *table], [*cost, "--margin", "0.03"])
        compare_option("compare --cost", ["compare", *table, *PAIR], cost)
        compare_option("compare --drift", ["compare", logs, *PAIR], ["--drift"])


if __name__ == "__main__":
    main()
