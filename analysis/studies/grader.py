"""Eleven systems under three graders, and what a few of the people's labels recover."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from analysis.data.results import Results
from analysis.stats.decisions import is_significant
from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.prediction_powered import estimate_prediction_powered
from analysis.studies.patterns import COUNT_COLUMN
from analysis.tables.verbs import compare, rank

CREDIT = (
    "Ehsan Kamalloo, Nouha Dziri, Charles Clarke, Davood Rafiei and their annotators "
    "(OpenQA-eval), MIT licence"
)
GRADER_NAMES = {"exact_match": "Exact match", "gpt4": "GPT-4", "human": "People"}
JUDGES = ("exact_match", "gpt4")
PAIR = ("DPR", "text-davinci-003_fewshot-n64")
SEED = 0
LEVEL = 0.95

DRAW_COUNT = 10
SPENDING_LABEL_COUNTS = range(10, 201, 10)
COVERAGE_LABEL_COUNTS = (30, 60, 100, 200)
COVERAGE_QUESTION_COUNT = 1000
REPETITION_COUNT = 2000
MIN_POWER_GAP = 0.08  # power is averaged over the pairs whose true gap is at least this


def count_grade_patterns(grades: pd.DataFrame) -> pd.DataFrame:
    """Return how many questions show each pattern, with a column `GRADER:MODEL` for each score."""
    wide = grades.pivot(index="question", columns="model", values=list(GRADER_NAMES))
    wide.columns = [":".join(column) for column in wide.columns]
    return wide.groupby(list(wide), dropna=False).size().reset_index(name=COUNT_COLUMN)


def expand_grades(patterns: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each grader's scores, with a row for each question and a column for each model."""
    rows = patterns.loc[patterns.index.repeat(patterns[COUNT_COLUMN])].reset_index(drop=True)
    return {
        grader: rows.filter(like=f"{grader}:").rename(columns=lambda name: name.partition(":")[2])
        for grader in GRADER_NAMES
    }


def select_graded(scores: pd.DataFrame, *models: str) -> Results:
    """Return the results of `models` on the questions that have a score for all of them."""
    graded = scores[list(models)].dropna()
    return Results(graded.to_numpy().T, models, graded.index)


def tabulate_scores(grades: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return each model's score and interval under each grader, best first by people."""
    records = []
    for model in grades["human"]:
        record = {"model": model}
        for grader, scores in grades.items():
            columns = rank(select_graded(scores, model)).columns
            record[grader] = columns["score"][0]
            record |= {f"{grader}_{bound}": columns[bound][0] for bound in ("low", "high")}
        records.append(record)
    return pd.DataFrame(records).sort_values("human", ascending=False, ignore_index=True)


def compare_under_grader(scores: pd.DataFrame, a: str, b: str) -> dict[str, Any]:
    """Return the test of `a` minus `b` on one grader's `scores`."""
    return _compare_pair(select_graded(scores, a, b))


def tabulate_pairs(grades: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the test of every pair, each taken alone, under every grader."""
    return pd.DataFrame(
        {"grader": grader, "a": a, "b": b, **compare_under_grader(scores, a, b)}
        for grader, scores in grades.items()
        for a, b in combinations(scores, 2)
    )


def iterate_corrections(
    grades: dict[str, pd.DataFrame], judge: str, draw_index: int
) -> Iterator[dict[str, Any]]:
    """Yield the corrected test of `PAIR` as one random order of people's labels is revealed."""
    results = select_graded(grades[judge], *PAIR)
    all_labels = grades["human"].loc[list(map(int, results.questions)), list(PAIR)].to_numpy().T
    rng = np.random.default_rng([SEED, draw_index])
    order = rng.permutation(np.flatnonzero(~np.isnan(all_labels).any(axis=0)))
    for label_count in SPENDING_LABEL_COUNTS:
        labels = np.full_like(all_labels, np.nan)
        labels[:, order[:label_count]] = all_labels[:, order[:label_count]]
        row = {"grader": judge, "draw": draw_index, "labels": label_count}
        yield row | _compare_pair(results.replace_side(labels=labels))


def measure_correction(
    grades: dict[str, pd.DataFrame], judge: str, label_count: int, repetition_count: int
) -> dict[str, Any]:
    """Return the coverage, label worth and power of the correction, over every pair.

    The questions that all graders completed are the population. Each repetition draws
    `COVERAGE_QUESTION_COUNT` with replacement, and labels `label_count` of them. `worth` is the
    mean squared error of the labels alone over that of the correction. The judge "random" gives
    uniformly random binary scores.
    """
    complete_mask = pd.concat(grades, axis=1).notna().all(axis=1)
    population = {grader: scores[complete_mask].to_numpy().T for grader, scores in grades.items()}
    a, b = np.triu_indices(len(population["human"]), 1)
    true_gaps = (population["human"][a] - population["human"][b]).mean(axis=1)
    rng = np.random.default_rng([SEED, label_count])

    def assess_estimates(estimates: PairedEstimates) -> tuple[NDArray, NDArray]:
        gaps = estimates.means[a] - estimates.means[b]
        significant_mask = is_significant(estimates.compute_pvalue(a, b), LEVEL)
        return (gaps - true_gaps) ** 2, significant_mask & (gaps * true_gaps > 0)

    totals = np.zeros((5, len(a)))
    for _ in range(repetition_count):
        indices = rng.integers(complete_mask.sum(), size=COVERAGE_QUESTION_COUNT)
        labels = population["human"][:, indices]
        scores = (
            population[judge][:, indices] if judge in JUDGES else rng.random(labels.shape) < 0.5
        )
        labels[:, label_count:] = np.nan
        corrected = PairedEstimates.from_estimate(estimate_prediction_powered(scores, labels))
        plain = PairedEstimates.from_estimate(estimate_mean(labels[:, :label_count]))
        lower_bounds, upper_bounds = corrected.compute_difference_interval(a, b, LEVEL)
        covered_mask = (lower_bounds <= true_gaps) & (true_gaps <= upper_bounds)
        totals += [covered_mask, *assess_estimates(corrected), *assess_estimates(plain)]
    coverage, squared_error, power, plain_squared_error, plain_power = totals / repetition_count
    large_gap_mask = np.abs(true_gaps) >= MIN_POWER_GAP
    return {
        "grader": judge,
        "labels": label_count,
        "coverage": coverage.mean(),
        "worst_coverage": coverage.min(),
        "worth": plain_squared_error.mean() / squared_error.mean(),
        "power": power[large_gap_mask].mean(),
        "plain_power": plain_power[large_gap_mask].mean(),
    }


def summarize_graders(patterns: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the tables of `data/public/graders`, by name."""
    grades = expand_grades(patterns)
    corrections = (
        row
        for judge, draw_index in product(JUDGES, range(DRAW_COUNT))
        for row in iterate_corrections(grades, judge, draw_index)
    )
    designs = list(product([*JUDGES, "random"], COVERAGE_LABEL_COUNTS))
    return {
        "patterns": patterns,
        "pairs": tabulate_pairs(grades),
        "corrections": pd.DataFrame(corrections),
        "coverage": pd.DataFrame(
            measure_correction(grades, judge, label_count, REPETITION_COUNT)
            for judge, label_count in tqdm(designs, "Coverage")
        ),
    }


def _compare_pair(results: Results) -> dict[str, Any]:
    comparison = compare(results, *results.models, level=LEVEL)
    names = "questions", "score_a", "score_b", "gap", "low", "high", "different"
    return {name: getattr(comparison, name) for name in names}
