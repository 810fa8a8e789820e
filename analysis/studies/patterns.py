"""Scores stored as the number of questions that show each pattern, with no question ids."""

import pandas as pd

from analysis.data.results import Results

COUNT_COLUMN = "questions"


def tabulate_patterns(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each distinct row of `scores`, in sorted order, with its count in `COUNT_COLUMN`."""
    return scores.groupby(list(scores)).size().reset_index(name=COUNT_COLUMN)


def repeat_patterns(patterns: pd.DataFrame) -> Results:
    """Return the scores that `patterns` counts, with its other columns as the models.

    The order of the questions is arbitrary, and no test or interval depends on it.
    """
    scores = patterns.drop(columns=COUNT_COLUMN)
    return Results(scores.to_numpy().repeat(patterns[COUNT_COLUMN], axis=0).T, scores.columns)
