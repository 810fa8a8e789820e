"""Real seeds, prompts and ratings, as stored under `data/public`."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from analysis.data.results import Results, Runs
from analysis.studies.patterns import repeat_patterns
from analysis.tables.verbs import compare

SEEDS_CREDIT = "Xiang Zhou, Yixin Nie, Hao Tan and Mohit Bansal (InstabilityAnalysis), MIT licence"
PROMPTS_CREDIT = "Zhiyuan Zeng et al. (LLMBar), MIT licence"
RATINGS_CREDIT = "Bill Yuchen Lin, Yuntian Deng et al. (WildBench), Apache-2.0"
PROMPT_SEPARATOR = ": "  # in a column's name, between the model and the prompt


def read_seeds(root: Path) -> dict[str, Results]:
    """Return each benchmark's scores in the book at `root`, with the seeds as the models."""
    paths = sorted(root.glob("data/public/seeds/*.csv"))
    return {path.stem: repeat_patterns(pd.read_csv(path)) for path in paths}


def read_ratings(root: Path) -> Results:
    """Return a judge's ratings of eight models, from the book at `root`."""
    return repeat_patterns(pd.read_csv(root / "data/public/ratings/patterns.csv"))


def read_prompts(root: Path) -> Results:
    """Return six models' scores in the book at `root`, with the prompts as their runs."""
    columns = repeat_patterns(pd.read_csv(root / "data/public/prompts/patterns.csv"))
    scores_by_model: dict[str, dict] = defaultdict(dict)
    for column, scores in zip(columns.models, columns.scores, strict=True):
        model, prompt = column.split(PROMPT_SEPARATOR)
        scores_by_model[model][prompt] = scores
    prompts = sorted(set().union(*scores_by_model.values()))
    frames = [pd.DataFrame(scores).reindex(columns=prompts) for scores in scores_by_model.values()]
    runs = [Runs(tuple(frame), frame.to_numpy().T) for frame in frames]
    return Results([frame.mean(axis="columns") for frame in frames], scores_by_model, runs=runs)


def get_prompt_scores(prompts: Results, model: str) -> pd.DataFrame:
    """Return the scores of `model` in `prompts`, with a column for each prompt that it has."""
    assert prompts.runs
    names, scores = prompts.runs[prompts.index(model)]
    return pd.DataFrame(scores.T, columns=names).dropna(axis="columns")


def compare_by_prompt(prompts: Results, a: str, b: str) -> pd.DataFrame:
    """Return `prompt, gap, different` for each prompt that the models `a` and `b` both have."""
    scores_a, scores_b = get_prompt_scores(prompts, a), get_prompt_scores(prompts, b)
    rows = []
    for prompt in scores_a.columns.intersection(scores_b.columns):
        comparison = compare(Results([scores_a[prompt], scores_b[prompt]], [a, b]), a, b)
        rows.append({"prompt": prompt, "gap": comparison.gap, "different": comparison.different})
    return pd.DataFrame(rows)
