"""The pattern tables of real seeds, prompts and ratings, and the readers that write them."""

import json

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, compare, load
from analysis.paths import ROOT
from analysis.studies import upstream
from analysis.studies.runs import read_prompts, read_ratings, read_seeds


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def sort_questions(scores):
    return sorted(np.asarray(scores, float).tolist())


@pytest.fixture
def checkouts(tmp_path, monkeypatch):
    """Synthetic files in the layouts of the four repositories."""
    monkeypatch.setattr(upstream, "HANS_BLOCK_SIZE", 2)
    key_name = "mnli_development_set_number_of_correct_responses.txt"
    key = 'premise\tgold_label\n"a\tcontradiction\nb\tentailment\nc\tneutral\nd\tneutral\n'
    write_file(tmp_path / "hans" / "berts_of_a_feather" / key_name, key)
    for seed in upstream.SEED_NAMES:
        for benchmark, accuracy in {"hans": 0.5, "mnli": 0.75, "stress-antonymy": 0.25}.items():
            directory = tmp_path / "InstabilityAnalysis/models/berts" / seed / f"-{benchmark}"
            write_file(directory / "pred_results.txt", "[0, 1, 2, 1]")
            write_file(directory / "eval_results.txt", f"acc = {accuracy}\n")
    steps = [{"swap = False": {"winner": "1"}, "swap = True": {"winner": w}} for w in "12"]
    for prompt in ("Swap", "Rating"):
        path = tmp_path / "LLMBar/Dataset/LLMBar/Natural/evaluators/judge" / prompt / "result.json"
        write_file(path, json.dumps([{"label": 1, "results": steps}] * 3))
    directory = tmp_path / "WildBench/eval_results/v2.0625/score.v2/eval=gpt-4o-2024-05-13"
    for model in upstream.RATED_MODELS:
        records = [{"session_id": "shared", "score": "7"}, {"session_id": model, "score": 1}]
        write_file(directory / f"{model}.json", json.dumps(records))
    return tmp_path


def test_checkouts_give_the_expected_pattern_counts(checkouts):
    tables = upstream.tabulate_checkouts(checkouts)
    assert tables["seeds/mnli"].to_numpy().tolist() == [[0] * 10 + [1], [1] * 10 + [3]]
    assert tables["prompts/patterns"].to_dict("records") == [{"judge: Swap": 0.5, "questions": 3}]
    assert tables["ratings/patterns"].to_numpy().tolist() == [[7] * 8 + [1]]


def test_accuracy_that_differs_from_the_stated_one_raises(checkouts):
    next(checkouts.rglob("eval_results.txt")).write_text("acc = 0.9")
    with pytest.raises(InputError, match=r"do not score 0\.9"):
        upstream.tabulate_checkouts(checkouts)


def test_committed_seeds_and_ratings_equal_the_reference_scores(shared_data):
    directory = shared_data / "structured"
    seeds = read_seeds(ROOT)
    assert len(seeds) == 3
    for benchmark, results in seeds.items():
        expected = pd.read_csv(directory / "seeds" / f"{benchmark}.csv")[list(results.models)]
        assert sort_questions(results.scores.T) == sort_questions(expected)
    ratings = read_ratings(ROOT)
    expected = pd.read_csv(directory / "judge" / "scores.csv")[list(ratings.models)].dropna()
    assert sort_questions(ratings.scores.T) == sort_questions(expected)


@pytest.mark.parametrize("pair", [("ChatGPT", "LLaMA2"), ("GPT-4", "PaLM2")])
def test_committed_prompts_give_the_pvalues_of_the_reference_scores(shared_data, pair):
    path = shared_data / "structured" / "templates" / "scores.csv"
    expected = compare(load(path, columns="cluster=subset,sample=order,run=*"), *pair)
    actual = compare(read_prompts(ROOT), *pair)
    assert (actual.gap, actual.p) == pytest.approx((expected.gap, expected.p))
