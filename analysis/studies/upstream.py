"""Pattern tables of real seeds, prompts and ratings, from checkouts of their repositories.

`data/sources.toml` has each repository's URL and commit.
"""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.studies.patterns import tabulate_patterns
from analysis.studies.runs import PROMPT_SEPARATOR

SEED_NAMES = [f"seed_{number}" for number in range(1, 11)]
NLI_LABELS = ("contradiction", "entailment", "neutral")  # in the order of the predictions' codes
HANS_BLOCK_SIZE = 5000
RATED_MODELS = (
    "Phi-3-mini-128k-instruct",
    "Qwen1.5-72B-Chat-greedy",
    "gemma-2b-it",
    "gemma-7b-it",
    "gpt-3.5-turbo-0125",
    "reka-flash-20240226",
    "reka-core-20240501",
    "reka-edge",
)


def tabulate_checkouts(directory: Path) -> dict[str, pd.DataFrame]:
    """Return the tables of `data/public`, by their paths in it without the suffix.

    Args:
        directory: Holds the checkouts `InstabilityAnalysis`, `hans`, `LLMBar` and `WildBench`.
    """
    seeds = read_seed_scores(directory / "InstabilityAnalysis", directory / "hans")
    tables = {f"seeds/{benchmark}": scores for benchmark, scores in seeds.items()}
    tables["prompts/patterns"] = read_prompt_scores(directory / "LLMBar")
    tables["ratings/patterns"] = read_rating_scores(directory / "WildBench")
    return {name: tabulate_patterns(scores) for name, scores in tables.items()}


def read_seed_scores(checkout: Path, hans_checkout: Path) -> dict[str, pd.DataFrame]:
    """Return each benchmark's scores, with a column for each of `SEED_NAMES`.

    Raises:
        InputError: If a run's accuracy is not the one that `checkout` states for it.
    """
    key_path = hans_checkout / "berts_of_a_feather"
    key_path /= "mnli_development_set_number_of_correct_responses.txt"
    mnli_labels = pd.read_csv(key_path, sep="\t", quoting=csv.QUOTE_NONE)["gold_label"].to_numpy()
    graders = {
        "hans": _grade_hans,
        "mnli": lambda labels: labels == mnli_labels,
        "stress-antonymy": lambda labels: labels == "contradiction",
    }
    scores: dict[str, dict[str, NDArray]] = defaultdict(dict)
    for benchmark, grade_labels in graders.items():
        for seed in SEED_NAMES:
            directory = checkout / "models" / "berts" / seed / f"-{benchmark}"
            codes = json.loads((directory / "pred_results.txt").read_bytes())
            correct_mask = grade_labels(np.take(NLI_LABELS, codes))
            stated_accuracy = float((directory / "eval_results.txt").read_text().split()[-1])
            if not np.isclose(correct_mask.mean(), stated_accuracy):
                raise InputError(f"{directory}: the predictions do not score {stated_accuracy}.")
            scores[benchmark][seed] = correct_mask.astype(int)
    return {benchmark: pd.DataFrame(columns) for benchmark, columns in scores.items()}


def _grade_hans(labels: NDArray) -> NDArray:
    """HANS alternates blocks of non-entailment and of entailment."""
    entailment_mask = np.arange(len(labels)) // HANS_BLOCK_SIZE % 2 == 1
    return (labels == "entailment") == entailment_mask


def read_prompt_scores(checkout: Path) -> pd.DataFrame:
    """Return a column for each model and prompt: its mean score over the two answer orders.

    The prompts that rate each answer alone are excluded, since they have no answer order.
    """
    scores = defaultdict(list)
    for path in sorted((checkout / "Dataset" / "LLMBar").rglob("evaluators/*/*/result.json")):
        model, prompt = path.parts[-3:-1]
        if prompt.startswith("Rating"):
            continue
        for question in json.loads(path.read_bytes()):
            final_step = question["results"][-1]
            winners = [final_step[order]["winner"] for order in ("swap = False", "swap = True")]
            score = winners.count(str(question["label"])) / len(winners)
            scores[f"{model}{PROMPT_SEPARATOR}{prompt}"].append(score)
    return pd.DataFrame(scores)


def read_rating_scores(checkout: Path) -> pd.DataFrame:
    """Return GPT-4o's ratings of `RATED_MODELS`, on the questions that they all have."""
    directory = checkout / "eval_results" / "v2.0625" / "score.v2" / "eval=gpt-4o-2024-05-13"
    ratings = {}
    for model in RATED_MODELS:
        records = json.loads((directory / f"{model}.json").read_bytes())
        ratings[model] = {record["session_id"]: float(record["score"]) for record in records}
    return pd.DataFrame(ratings).dropna()
