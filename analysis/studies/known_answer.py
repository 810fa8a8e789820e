"""A sample of questions and its population, stored only as counts of each response pattern."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.data.results import Results

COUNT_COLUMNS = ["in_sample", "in_rest"]


def count_patterns(results: Results, sample_ids: Collection[str]) -> pd.DataFrame:
    """Count the questions that have each pattern of correct and incorrect answers.

    Args:
        results: Binary scores on the population of questions.
        sample_ids: The questions in the sample.

    Returns:
        A row for each pattern, with a column for each model, and `COUNT_COLUMNS`.
    """
    sample_mask = np.isin(results.questions, list(sample_ids))
    models = list(results.models)
    scores = pd.DataFrame(results.scores.T.astype(int), columns=models)
    scores = scores.assign(in_sample=sample_mask, in_rest=~sample_mask)
    return scores.groupby(models).sum().reset_index()


def expand_patterns(patterns: pd.DataFrame) -> tuple[Results, Results]:
    """Return the sample and the population that `patterns` counts, in arbitrary question order."""
    scores = patterns.drop(columns=COUNT_COLUMNS)
    sample = scores.to_numpy().repeat(patterns["in_sample"], axis=0)
    population = scores.to_numpy().repeat(patterns[COUNT_COLUMNS].sum(axis=1), axis=0)
    return Results(sample.T, scores.columns), Results(population.T, scores.columns)


def sample_correct_counts(patterns: pd.DataFrame, draw_count: int, seed: int) -> pd.DataFrame:
    """Draw further samples of the same size from the population, without replacement.

    Args:
        patterns: The result of `count_patterns`.
        draw_count: The number of samples.
        seed: The seed of the random generator.

    Returns:
        A row for each sample, with each model's count of correct answers.
    """
    population_counts = patterns[COUNT_COLUMNS].sum(axis=1).to_numpy()
    sample_size = patterns["in_sample"].sum()
    rng = np.random.default_rng(seed)
    pattern_counts = rng.multivariate_hypergeometric(population_counts, sample_size, draw_count)
    scores = patterns.drop(columns=COUNT_COLUMNS)
    return pd.DataFrame(pattern_counts @ scores.to_numpy(float), columns=scores.columns)
