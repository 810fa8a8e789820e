"""The coverage of the intervals for cost and drift, and the error rate of `cheapest`.

python tests/benchmarks/cost_coverage.py [--repeats 1000] [--scores DIRECTORY ...]

Each real data set is the population, and each repeat draws questions from it with replacement.
"""

import argparse
from itertools import permutations

import numpy as np

import analysis
from analysis.paths import DATA
from analysis.stats import cost
from analysis.stats.arrays import ZERO_MODEL
from analysis.stats.drift import compute_kl_divergences, find_changed_answers
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.intervals import compute_wilson_interval
from analysis.stats.unbounded import compute_unbounded_interval

LEVEL = 0.95
SIZES = (50, 100, 200, 500)
MARGINS = (0.05, 0.083)  # the second is just under the shortfall of a cheaper real model


def estimate(rows):
    return PairedEstimates.from_estimate(estimate_mean(rows))


def compute_mean_intervals(values):
    return compute_unbounded_interval(estimate_mean(values), None, LEVEL)


def compute_rate_intervals(changes):
    return compute_wilson_interval(changes.sum(axis=1), changes.shape[1], LEVEL)


def compute_ratio_intervals(costs):
    a, b = np.triu_indices(len(costs), 1)
    means = costs.mean(axis=1)
    terms = estimate(costs / means[:, None])
    return cost.compute_ratio_interval(means[a] / means[b], terms, a, b, LEVEL)


def compute_solved_intervals(costs, scores):
    """A sample with no solved question has no estimate, and counts as a miss."""
    mean_costs = costs.mean(axis=1, keepdims=True)
    mean_scores = np.maximum(scores.mean(axis=1, keepdims=True), 1e-12)
    terms = estimate(costs / mean_costs - scores / mean_scores)
    ratios = (mean_costs / mean_scores).ravel()
    return cost.compute_ratio_interval(ratios, terms, np.arange(len(costs)), ZERO_MODEL, LEVEL)


def report_coverage(name, compute_intervals, arrays, true_values, repeat_count):
    rng = np.random.default_rng(1)
    for size in SIZES:
        coverage = np.zeros(len(true_values))
        for indices in rng.integers(arrays[0].shape[1], size=(repeat_count, size)):
            low, high = compute_intervals(*(array[:, indices] for array in arrays))
            coverage += ((low <= true_values) & (true_values <= high)) / repeat_count
        print(
            f"{name}, {size} questions: mean {coverage.mean():.1%}, worst {coverage.min():.1%}, "
            f"{(coverage < 0.93).sum()} of {len(coverage)} under 93%",
            flush=True,
        )


def report_selection(name, draw_scores, true_scores, cost_order, margin, repeat_count):
    """Print how often each rule names a model, and how often one that is outside the margin."""
    is_adequate = true_scores.max() - true_scores < margin
    choices = {"whichmodel": [], "observed scores": []}
    for _ in range(repeat_count):
        estimates = estimate(draw_scores())
        observed_mask = estimates.means.max() - estimates.means < margin
        choices["observed scores"].append(cost_order[observed_mask[cost_order].argmax()])
        choices["whichmodel"].append(
            cost.find_first_within_margin(estimates, 1, cost_order, margin, LEVEL)
        )
    for rule, indices in choices.items():
        named = [index for index in indices if index is not None]
        wrong_count = (~is_adequate[named]).sum()
        print(
            f"{name}, margin {margin}, {rule}: names a model {len(named) / repeat_count:.1%}, "
            f"a wrong one {wrong_count / repeat_count:.1%}",
            flush=True,
        )


def measure_costs(repeat_count):
    results = analysis.load("swebench-verified", cost="dollars")
    scores, costs = results.scores, results.side.costs
    means = costs.mean(axis=1)
    a, b = np.triu_indices(len(costs), 1)
    report_coverage("Cost", compute_mean_intervals, [costs], means, repeat_count)
    report_coverage("Ratio", compute_ratio_intervals, [costs], means[a] / means[b], repeat_count)
    solved_costs = means / scores.mean(axis=1)
    report_coverage("Solved", compute_solved_intervals, [costs, scores], solved_costs, repeat_count)


def measure_selection(repeat_count):
    results = analysis.load("swebench-verified", cost="dollars")
    scores, means = results.scores, results.side.costs.mean(axis=1)
    rng = np.random.default_rng(2)
    for margin in MARGINS:
        report_selection(
            "SWE-bench",
            lambda: scores[:, rng.integers(500, size=500)],
            scores.mean(axis=1),
            np.argsort(means),
            margin,
            repeat_count,
        )


def measure_worst_case_selection(repeat_count):
    """Every model but the most expensive is just outside the margin."""
    rng = np.random.default_rng(3)
    for model_count in (2, 24):
        accuracies = np.append(np.full(model_count - 1, 0.5999), 0.7)
        report_selection(
            f"{model_count} simulated models",
            lambda p=accuracies: (rng.random((len(p), 2000)) < p[:, None]).astype(np.uint8),
            accuracies,
            np.arange(model_count),
            0.1,
            repeat_count,
        )


def measure_drift(directory, repeat_count):
    log_probabilities = analysis.load(directory, log_probabilities=True).side.log_probabilities
    pairs = list(permutations(log_probabilities, 2))
    divergences = np.array([compute_kl_divergences(*pair) for pair in pairs])
    changes = np.array([find_changed_answers(*pair) for pair in pairs])
    print(directory)
    report_coverage("KL", compute_mean_intervals, [divergences], divergences.mean(1), repeat_count)
    report_coverage("Changed", compute_rate_intervals, [changes], changes.mean(1), repeat_count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--scores", nargs="*", default=[DATA / "scores" / "laptop" / "letter"])
    arguments = parser.parse_args()
    measure_costs(arguments.repeats)
    measure_selection(arguments.repeats)
    measure_worst_case_selection(arguments.repeats)
    for scores_directory in arguments.scores:
        measure_drift(scores_directory, arguments.repeats)
