"""Races between Python functions, on simulated scores."""

import json
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, compare, load, race, rank
from analysis.racing.item_digests import hash_items

SECRET = "a-synthetic-credential-0123456789"


@pytest.fixture
def models(create_models):
    return create_models({"old": 0.6, "new": 0.75, "tiny": 0.2}, 2000)


def run_race(models, directory, functions=None, **options):
    functions = models.functions | (functions or {})
    return race(functions, directory, questions=models.questions, **options)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != "lock")
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def test_race_names_the_best_and_requests_each_answer_once(models, tmp_path, capsys):
    result = run_race(models, tmp_path)
    assert (result.winner, result.could_be_best) == ("new", ["new"])
    assert result.evaluation_count == len(models.request_counts) < 1000
    assert [row["model"] for row in result.models] == ["new", "old", "tiny"]
    for row in result.models:
        items = [item for name, item in models.request_counts if name == row["model"]]
        assert row["score"] == pytest.approx(models.scores[row["model"]][items].mean())
        assert row["low"] < models.scores[row["model"]].mean() < row["high"]
    assert result.summary[0] == "new is the best on questions like these."
    assert run_race(models, tmp_path).to_dict() == json.loads(json.dumps(result.to_dict()))
    assert set(models.request_counts.values()) == {1}
    assert f"Resuming with the {result.evaluation_count} scores" in capsys.readouterr().err


def test_stored_scores_allow_only_the_anytime_comparison(models, tmp_path):
    result = run_race(models, tmp_path)
    with pytest.raises(InputError, match="stopped on the data"):
        rank(load(tmp_path))
    comparison = compare(load(tmp_path, models=["new", "old"]), "new", "old", anytime=True)
    assert comparison.questions == result.lead.questions
    assert comparison.gap == pytest.approx(result.lead.advantage)


def test_each_option_states_its_claim(create_models, tmp_path):
    models = create_models({"a": 0.7, "b": 0.7}, 1000)
    best = max(models.scores, key=lambda name: models.scores[name].sum())
    within_margin = run_race(models, tmp_path, margin=0.1)
    assert (len(within_margin.could_be_best), within_margin.saved > 0.5) == (2, True)
    assert "within 10.0 points of the best, on questions like these" in within_margin.summary[0]
    undecided = run_race(models, tmp_path)
    assert (undecided.winner, undecided.evaluation_count) == (None, 2000)
    assert undecided.summary[0].startswith("No winner")
    finite = run_race(models, tmp_path, finite_population=True)
    assert finite.summary[0] == f"{best} is the best on exactly these 1,000 questions."
    assert set(models.request_counts.values()) == {1}
    # A race that needs fewer scores than are stored keeps them all.
    assert run_race(models, tmp_path, margin=0.1).to_dict() == within_margin.to_dict()
    assert len(pd.read_csv(tmp_path / "a.csv")) == 1000


def test_an_exact_tie_on_a_finite_population_is_stated(tmp_path):
    functions = {"a": lambda items: items, "b": lambda items: [1 - item for item in items]}
    result = race(functions, tmp_path, questions=[0, 1, 0.3, 0.7] * 5, finite_population=True)
    assert sorted(result.could_be_best) == ["a", "b"]
    assert "tie for the best score on exactly these 20 questions" in result.summary[0]


def test_partial_credit_decides_a_race(tmp_path):
    items = {f"q{index}": level for index, level in enumerate(np.linspace(0, 0.9, 500))}
    functions = {"old": lambda levels: levels, "new": lambda levels: np.add(levels, 0.1)}
    result = race(functions, tmp_path, questions=items)
    assert (result.winner, result.lead.advantage) == ("new", pytest.approx(0.1))
    assert result.evaluation_count <= 100


def test_questions_are_asked_in_an_order_that_only_the_seed_decides(create_models, tmp_path):
    def list_requests(name, items, seed):
        models = create_models({"a": 0.9, "b": 0.1}, 300)
        race(models.functions, tmp_path / name, questions=items, seed=seed)
        return list(models.request_counts)

    items = {f"q{index}": index for index in range(300)}
    expected = list_requests("first", items, 0)
    assert list_requests("reversed", dict(reversed(items.items())), 0) == expected
    assert list_requests("other seed", items, 1) != expected
    assert max(item for _, item in expected) > 200


@pytest.mark.parametrize("limit", [3, 31, 100])
def test_max_evaluations_ends_the_race_undecided_and_can_be_raised(models, tmp_path, limit):
    result = run_race(models, tmp_path, max_evaluations=limit, finite_population=True)
    assert limit - 3 < result.evaluation_count == models.request_counts.total() <= limit
    assert (result.winner, result.reached_limit) == (None, True)
    assert "--max-evaluations" in result.summary[2]
    resumed = run_race(models, tmp_path, finite_population=True)
    assert set(models.request_counts.values()) == {1}
    expected = run_race(models, tmp_path / "uninterrupted", finite_population=True)
    assert resumed.to_dict() == expected.to_dict()


def raise_error(scores):
    raise TimeoutError("no reply")


def raise_system_exit(scores):
    sys.exit(1)


def yield_then_raise(scores):
    yield from scores[:4]
    raise TimeoutError("no reply")


@pytest.mark.parametrize(
    ("corrupt", "message", "retained_count"),
    [
        (raise_error, "new raised TimeoutError: no reply", 0),
        (raise_system_exit, "new raised SystemExit", 0),
        (yield_then_raise, "TimeoutError", 4),
        (lambda scores: [np.nan, None, *scores[2:]], "returned None or NaN", 8),
        (lambda scores: scores[1:], "each of its 10 items, got 9", 0),
        (lambda scores: iter(scores[1:]), "each of its 10 items, got 9", 0),
        (lambda scores: iter([*scores, 1]), "got more", 0),
        (lambda scores: [*scores[1:], 5], "from 0 to 1, got 5", 0),
        (lambda scores: iter([*scores[1:], -np.inf]), "from 0 to 1, got -inf", 0),
        (lambda scores: list(map(str, scores)), "type str", 0),
        (lambda scores: dict(enumerate(scores)), "type dict", 0),
        (lambda scores: scores.mean(), "type float64", 0),
        (lambda scores: None, "type NoneType", 0),
    ],
)
def test_an_error_stops_the_race_and_only_its_questions_are_requested_again(
    models, tmp_path, corrupt, message, retained_count
):
    def fail_third_call(items):
        scores = models.functions["new"](items)
        request_count = sum(name == "new" for name, _ in models.request_counts)
        return corrupt(scores) if request_count == 30 else scores

    with pytest.raises(InputError, match=message) as raised:
        run_race(models, tmp_path / "out", {"new": fail_third_call})
    assert raised.value.code == "evaluator_failed"
    resumed = run_race(models, tmp_path / "out")
    assert models.request_counts.total() == resumed.evaluation_count + 10 - retained_count
    assert resumed.to_dict() == run_race(models, tmp_path / "uninterrupted").to_dict()


KILLED_RACE = """
import json, os, random, signal, sys
import analysis

directory, kill_count = sys.argv[1], int(sys.argv[2])
requests = []

def create_function(name, accuracy):
    def score_items(items):
        for item in items:
            if len(requests) == kill_count:
                os.kill(os.getpid(), signal.SIGKILL)
            requests.append(item)
            print(name, item["index"], flush=True)
            yield random.Random(f"{name}{item['index']}").random() < accuracy
    return score_items

items = [{"index": index, "tags": {"x", "y", "z"}, "object": object()} for index in range(500)]
functions = {"old": create_function("old", 0.5), "new": create_function("new", 0.7)}
print(json.dumps(analysis.race(functions, directory, questions=items).to_dict()))
"""


def test_a_race_resumes_after_sigkill_to_the_same_result(tmp_path):
    def run_process(name, kill_count):
        command = [sys.executable, "-c", KILLED_RACE, str(tmp_path / name), str(kill_count)]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == (0 if kill_count < 0 else -signal.SIGKILL), process.stderr
        return process.stdout.splitlines()

    expected = run_process("uninterrupted", -1)
    actual = run_process("killed", 35)
    with (tmp_path / "killed/.race/new/scores.jsonl").open("a") as journal:
        journal.write('["17", 0')  # a write that the kill cut short
    actual += run_process("killed", -1)
    assert actual == expected
    assert max(Counter(actual).values()) == 1
    assert read_files(tmp_path / "killed") == read_files(tmp_path / "uninterrupted")


@dataclass
class Item:
    text: str
    embedding: np.ndarray


def test_a_resume_with_other_questions_or_another_seed_changes_nothing(tmp_path):
    functions = {"a": lambda items: [1] * len(items), "b": lambda items: [0] * len(items)}
    items = [Item(str(index), np.zeros(2000)) for index in range(30)]
    race(functions, tmp_path, questions=items)
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match="seed was 0, now 1"):
        race(functions, tmp_path, questions=items, seed=1)
    items[7].embedding[1000] = 1
    with pytest.raises(InputError, match="different run: content_hash"):
        race(functions, tmp_path, questions=items)
    assert read_files(tmp_path) == expected


def test_a_race_never_overwrites_other_files_or_a_corrupt_journal(models, tmp_path):
    (tmp_path / "tiny.csv").write_text("model,question,score\n")
    with pytest.raises(InputError, match="cannot resume"):
        run_race(models, tmp_path)
    assert not models.request_counts
    run_race(models, tmp_path / "out")
    journal = tmp_path / "out/.race/old/scores.jsonl"
    journal.write_text(journal.read_text().replace("]\n", "\n", 1))
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match="line 2, is corrupt"):
        run_race(models, tmp_path / "out")
    assert read_files(tmp_path) == expected


def test_two_races_cannot_share_a_directory_at_once(models, tmp_path):
    with pytest.raises(InputError, match="Another process is scoring old"):
        run_race(models, tmp_path, {"new": lambda items: run_race(models, tmp_path)})


def test_no_credential_reaches_a_file_or_an_error_message(tmp_path, monkeypatch):
    monkeypatch.setenv("PROVIDER_API_KEY", SECRET)

    def reject_key(items):
        raise PermissionError(f"Incorrect key provided, {SECRET}")

    items = [{"prompt": "?", "token": SECRET}] * 50
    functions = {f"a,api_key={SECRET}": lambda items: [1] * len(items), "b": reject_key}
    with pytest.raises(InputError, match="Incorrect key provided") as raised:
        race(functions, tmp_path, questions=items)
    functions["b"] = lambda items: [0] * len(items)
    result = race(functions, tmp_path, questions=items)
    assert SECRET not in f"{raised.value}{read_files(tmp_path)}{result.to_dict()}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": {"a": len}}, "at least 2 models"),
        ({"models": {"a": len, "b": 0.5}}, "each name to a function"),
        ({"models": {"a/b": len, "A__b": len}}, "distinct names"),
        ({"questions": None}, "sequence of items"),
        ({"questions": 100}, "sequence of items"),
        ({"questions": "text"}, "sequence of items"),
        ({"questions": pd.DataFrame({"prompt": ["?"]})}, "to_dict"),
        ({"questions": []}, "empty"),
        ({"questions": {1: "x", "1": "y"}}, "2 ids"),
        ({"margin": 2}, "give 0.02"),
        ({"margin": -0.01}, "`margin` must be"),
        ({"max_evaluations": 1}, "`max_evaluations` must be"),
        ({"shots": 5}, "`shots` does not apply"),
        ({"fail_if_worse": True}, "A gate needs"),
        ({"missing": "shared"}, "only with `baseline`"),
    ],
)
def test_invalid_arguments_are_refused_before_anything_is_written(tmp_path, change, message):
    arguments = {"models": {"a": len, "b": len}, "questions": [1, 2]} | change
    with pytest.raises(InputError, match=message):
        race(out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


class PlainItem:
    """It has the default `repr`, and a reference cycle."""

    def __init__(self, text):
        self.text = text
        self.parent = self


def test_changed_attributes_of_items_prevent_a_resume(tmp_path):
    functions = {"a": lambda items: [1] * len(items), "b": lambda items: [0] * len(items)}
    for _ in range(2):
        assert race(
            functions, tmp_path, questions=[PlainItem(f"sum {n}") for n in range(50)]
        ).winner
    with pytest.raises(InputError, match="different run"):
        race(functions, tmp_path, questions=[PlainItem(f"poem {n}") for n in range(50)])


def test_shared_parent_is_hashed_once_and_its_content_counts():
    def hash_with_title(title):
        parent = PlainItem(Title(title))
        parent.children = [PlainItem(str(index)) for index in range(50)]
        for child in parent.children:
            child.parent = parent
        return hash_items({child.text: child for child in parent.children})

    visited_titles = []

    class Title:
        def __init__(self, text):
            self.text = text

        def __repr__(self):
            visited_titles.append(self.text)
            return self.text

    digests = hash_with_title("sums")
    assert visited_titles == ["sums"]
    assert len(set(digests.values())) == 50
    assert hash_with_title("sums") == digests != hash_with_title("poems")


def test_functions_without_names_are_refused(tmp_path):
    with pytest.raises(InputError, match="mapping from a name"):
        race([len, max], tmp_path, questions=range(9))
