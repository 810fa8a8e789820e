"""What `--flips`, `--drift`, `--cost` and `--labels` add to a command, on ten models' MMLU.

    python -m tests.benchmarks.side_columns

The files are simulated. lm-eval logs no costs or labels, so those two are timed on a long table.
Each command runs in turn, several times; the figures are the medians of its CPU seconds.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from tests.benchmarks.command_line import measure_command, write_scores
from tests.benchmarks.reading import write_logs

MODEL_COUNT, QUESTION_COUNT, ROUND_COUNT = 10, 14_042, 5
PAIR = "--a", "simulated-0", "--b", "simulated-1"


def write_table(path):
    write_scores(path, MODEL_COUNT, QUESTION_COUNT, "long")
    table = pd.read_csv(path)
    table["cost"] = np.random.default_rng(0).lognormal(-6, 1, len(table)).round(6)
    table["human"] = table.score.where(table.index % QUESTION_COUNT < 200)
    table.to_csv(path, index=False)


def compare_options(arguments, *options):
    command = [sys.executable, "-m", "analysis.cli", *arguments]
    seconds = {option: [] for option in ((), *options)}
    for _ in range(ROUND_COUNT):
        for option, values in seconds.items():
            values.append(measure_command([*command, *option])[0][0])
    baseline = median(seconds[()])
    for option in options:
        duration = median(seconds[option])
        change = duration / baseline - 1
        print(f"{arguments[0]} {option[0]}: {baseline:.2f} s to {duration:.2f} s ({change:+.0%})")


def main():
    with tempfile.TemporaryDirectory() as directory:
        logs, table = Path(directory, "logs"), Path(directory, "scores.csv")
        write_logs(logs, MODEL_COUNT, 0)
        write_table(table)
        flips = "--flips", Path(directory, "flips.csv")
        compare_options(["compare", logs, *PAIR], flips, ("--drift",))
        compare_options(["rank", table], ("--cost", "dollars"), ("--labels", "human"))


if __name__ == "__main__":
    main()
