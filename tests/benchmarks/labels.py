"""The correction by labels against ppi-python, and what `--labels` adds to a command.

pip install --no-deps --target /tmp/peers ppi-python==0.2.3 numba llvmlite 'numpy<2.6'
PYTHONPATH=/tmp/peers python -m tests.benchmarks.labels [speed] [coverage] [command]
"""

import csv
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.command_line import WHICHMODEL, compare_commands
from tests.benchmarks.reading import write_logs
from tests.benchmarks.statistics import (  # first, as it sets the threads
    compare_timings,
    simulate_results,
)

# isort: split
import numpy as np
import pandas as pd

import analysis
from analysis.paths import DATA
from analysis.stats.evidence import PairedEstimates
from analysis.stats.prediction_powered import estimate_prediction_powered
from analysis.studies.grader import expand_grades


def compute_peer_intervals(scores, labels, label_count):
    from ppi_py import ppi_mean_ci

    intervals = []
    for a, b in zip(*np.triu_indices(len(scores), 1), strict=True):
        predictions = scores[a] - scores[b]
        differences = labels[a, :label_count] - labels[b, :label_count]
        intervals += [ppi_mean_ci(differences, *np.split(predictions, [label_count]), alpha=0.05)]
    return np.reshape(intervals, (-1, 2)).T


def compute_intervals(scores, labels):
    estimates = PairedEstimates.from_estimate(estimate_prediction_powered(scores, labels))
    return np.array(estimates.compute_difference_interval(*np.triu_indices(len(scores), 1), 0.95))


def measure_speed(label_count=200):
    for model_count, question_count in (2, 1000), (2, 14_042), (10, 14_042), (30, 14_042):
        scores = simulate_results(model_count, question_count).scores.astype(float)
        labels = np.where(np.random.default_rng(1).random(scores.shape) < 0.9, scores, 1 - scores)
        labels[:, label_count:] = np.nan
        compare_timings(
            f"every pair's interval, {model_count} x {question_count:,}",
            2,
            lambda s=scores, h=labels: compute_peer_intervals(s, h, label_count),
            lambda s=scores, h=labels: compute_intervals(s, h),
        )


def measure_coverage(question_count=1000, repetition_count=300):
    """On real labels, with GPT-4 as the judge. Both sides get the same samples."""
    grades = expand_grades(pd.read_csv(DATA / "public" / "graders" / "patterns.csv"))
    complete_mask = pd.concat(grades, axis=1).notna().all(axis=1)
    judge, people = (grades[name][complete_mask].to_numpy().T for name in ("gpt4", "human"))
    a, b = np.triu_indices(len(people), 1)
    true_gaps = (people[a] - people[b]).mean(axis=1)
    rng = np.random.default_rng(1)
    for label_count in 30, 200:
        intervals = {"ppi-python": [], "whichmodel": []}
        for indices in rng.integers(people.shape[1], size=(repetition_count, question_count)):
            scores, labels = judge[:, indices], people[:, indices]
            labels[:, label_count:] = np.nan
            intervals["ppi-python"].append(compute_peer_intervals(scores, labels, label_count))
            intervals["whichmodel"].append(compute_intervals(scores, labels))
        for name, values in intervals.items():
            lower_bounds, upper_bounds = np.swapaxes(values, 0, 1)
            coverage = ((lower_bounds <= true_gaps) & (true_gaps <= upper_bounds)).mean(axis=0)
            print(
                f"  {label_count:3} labels, {name}: coverage {coverage.mean():.3f}, worst pair "
                f"{coverage.min():.3f}, width {np.nanmean(upper_bounds - lower_bounds):.3f}"
            )


def measure_command():
    with tempfile.TemporaryDirectory() as directory:
        logs, sheet = Path(directory, "logs"), Path(directory, "sheet.csv")
        write_logs(logs, 10, 0)
        written = analysis.label(logs, out=sheet, count=200)
        table = pd.read_csv(sheet).assign(label=lambda rows: rows.index % 3 > 0)
        table.to_csv(sheet, index=False, quoting=csv.QUOTE_ALL)
        command = [WHICHMODEL, "rank", str(logs), "--json"]
        title = f"rank on ten models' MMLU logs; the sheet has answers: {written.has_answers}"
        compare_commands(title, command, 3, labels=[*command, "--labels", str(sheet)])


if __name__ == "__main__":
    for name in sys.argv[1:] or ["speed", "coverage", "command"]:
        globals()[f"measure_{name}"]()
