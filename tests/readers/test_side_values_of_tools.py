"""Each tool's costs, answers and failures: in simulated logs, and in logs that it wrote."""

import csv
import json
import time
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from analysis.data.side_columns import FAILURES
from analysis.errors import InputError
from analysis.readers import load
from tests.readers import test_helm, test_inspect_ai, test_scores
from tests.readers.helpers import (
    build_lm_eval_row,
    format_json_lines,
    get_load_error,
    get_mean_scores,
    write_file,
    write_lm_eval_run,
)
from tests.readers.test_harbor import write_trials
from tests.readers.test_other_tools import build_promptfoo_result

NAN = np.nan


def list_failures(results):
    """The first model's failure on each question, or an empty string."""
    counts = results.side.failure_counts[0]
    return [FAILURES[row.argmax()] if row.any() else "" for row in counts]


def get_costs(source, name, **options):
    return load(source, cost=name, **options).side.costs[0]


def test_own_scores_have_log_probabilities_and_answers(tmp_path):
    side = load(test_scores.write_scores(tmp_path), log_probabilities=True, answers=True).side
    assert_allclose(side.log_probabilities[0, 1:], [[-2, -0.1, -3, -4], [-0.1, -2, NAN, NAN]])
    assert (side.answers.tolist(), side.keys.tolist()) == ([list("ABA")], [["A", "", "A"]])


def build_choice_row(number, options, **metrics):
    """`options` maps each continuation to its log-probability."""
    requests = ({"arg_0": "Question", "arg_1": f" {option}"} for option in options)
    return build_lm_eval_row(number, **metrics) | {
        "arguments": {f"gen_args_{n}": request for n, request in enumerate(requests)},
        "filtered_resps": [[str(value), "False"] for value in options.values()],
    }


def test_lm_eval_answer_follows_the_metric(tmp_path):
    rows = [
        build_choice_row(0, {"no": -2, "certainly": -3}, acc=1, acc_norm=0),
        build_choice_row(1, {"x": -3, "y": -2, "z": -1}, acc=0, acc_norm=0),
    ]
    write_lm_eval_run(tmp_path, "a", {"t": rows})
    side = load(tmp_path, answers=True, log_probabilities=True).side
    assert_allclose(side.log_probabilities[0], [[-2, -3, NAN], [-3, -2, -1]])
    assert (side.keys.tolist(), side.answers.tolist()) == ([["no", "x"]], [["no", "z"]])
    normalized = load(tmp_path, answers=True, metric="acc_norm")
    assert normalized.side.answers.tolist() == [["certainly", "z"]]
    assert side.failure_counts is None


def test_lm_eval_side_values_of_selected_models_and_rows_are_the_same(tmp_path):
    for offset, model in enumerate("abc"):
        rows = [build_choice_row(n, {"x": -n - offset, "y": -1.5}, acc=1) for n in range(3)]
        write_lm_eval_run(tmp_path / model, model, {"t": rows})
    options = {"text": True, "log_probabilities": True, "where": "question!=1"}
    expected = load(tmp_path, **options).select(["a", "c"]).side.arrays
    actual = load(tmp_path, models="a,c", **options).side.arrays
    assert {n: a.tolist() for n, a in actual.items()} == {
        n: a.tolist() for n, a in expected.items()
    }
    assert actual["answers"].tolist() == [["x", "y"], ["y", "y"]]


def test_lm_eval_old_layout_and_unconditional_requests(tmp_path):
    row = build_lm_eval_row(0, acc=1, acc_mutual_info=1)
    row["arguments"] = [["Question", " x"], ["Question", " y"], ["", " x"], ["", " y"]]
    row["filtered_resps"] = [[-1.5, False], [-2.5, False], [-8, False], [-9, False]]
    write_lm_eval_run(tmp_path, "a", {"t": [row]})
    assert load(tmp_path, log_probabilities=True).side.log_probabilities.tolist() == [
        [[-1.5, -2.5]]
    ]


def test_lm_eval_options_in_another_order_are_refused(tmp_path):
    for model, options in {"a": {"x": -1, "y": -2}, "b": {"y": -2, "x": -1}}.items():
        write_lm_eval_run(tmp_path / model, model, {"t": [build_choice_row(0, options, acc=1)]})
    assert "another order" in get_load_error(tmp_path, log_probabilities=True)


def test_lm_eval_unparsed_answers_equal_a_count_of_the_real_logs(shared_data):
    directory = shared_data / "harness_logs/lm_eval/gsm8k_replay_0.4.13"
    for filter_name in ("strict-match", "flexible-extract"):
        results = load(directory, filter=filter_name)
        for path in directory.glob("*/samples_*"):
            rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
            answers = [row["filtered_resps"] for row in rows if row["filter"] == filter_name]
            counts = results.side.failure_counts[results.index(path.parent.name.replace("__", "/"))]
            assert counts.sum() == answers.count(["[invalid]"])


def test_swebench_costs_equal_the_published_means(shared_data):
    path = shared_data / "public/swebench_verified/leaderboards.json"
    boards = {board["name"]: board for board in json.loads(path.read_bytes())["leaderboards"]}
    published = {entry["name"]: entry["instance_cost"] for entry in boards["bash-only"]["results"]}
    results = load(path, cost="dollars")
    assert_allclose(results.side.costs.mean(axis=1), [published[m] for m in results.models])


@pytest.fixture(scope="module")
def inspect_logs(tmp_path_factory):
    """Inspect's own logs of a mock model that also grades itself, by format."""
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import model_graded_qa

    def respond(messages, *_):
        prompt = messages[-1].text
        if prompt == "crash":
            raise ValueError("simulated outage")
        is_grading, is_long = "GRADE" in prompt, prompt == "ramble"
        time.sleep(0.5 if is_grading and "short" in prompt else 0)
        stop_reason = "max_tokens" if is_long else "stop"
        output = ModelOutput.from_content("model", "GRADE: C" if is_grading else "4", stop_reason)
        count = 1000 if is_grading else 90 if is_long else 10
        output.usage = ModelUsage(input_tokens=5, output_tokens=count, total_tokens=count + 5)
        return output

    directory = tmp_path_factory.mktemp("inspect")
    dataset = [Sample(prompt, target="4") for prompt in ("short", "ramble", "crash")]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset, scorer=model_graded_qa()),
        get_model("mockllm/model", custom_outputs=respond),
        log_dir=str(directory),
        fail_on_error=False,
        max_samples=1,
        display="none",
    )
    write_eval_log(log, str(directory / "copy.json"))
    return {"eval": next(directory.glob("*.eval")), "json": directory / "copy.json"}


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect_costs_leave_out_the_grader(inspect_logs, log_format):
    path = inspect_logs[log_format]
    assert_allclose(get_costs(path, "tokens", missing="wrong"), [15, 95, NAN])
    with_grading = json.loads(inspect_logs["json"].read_bytes())["samples"][0]["working_time"]
    assert 0 < get_costs(path, "seconds", missing="wrong")[0] <= with_grading - 0.49
    assert "cost='tokens'" in get_load_error(path, cost="dollars", missing="wrong")


@pytest.mark.parametrize("log_format", ["eval", "json"])
@pytest.mark.parametrize("text", [False, True])
def test_inspect_failures_and_texts(inspect_logs, log_format, text):
    results = load(inspect_logs[log_format], missing="wrong", text=text)
    assert list_failures(results) == ["", "truncated", "errored"]
    if text:
        assert results.texts == ("short", "ramble", "crash")
        assert results.side.responses.tolist() == [["4", "4", ""]]
        assert "simulated outage" in results.side.reasons[0, 2]


def test_inspect_limits_reasons_and_a_scorer_of_labels(tmp_path):
    build_sample = test_inspect_ai.build_sample
    unparsed = {"value": "I", "reason": "invalid_response_format"}
    samples = [
        build_sample(1, "I", limit={"type": "time"}),
        build_sample(2, "I", limit={"type": "token"}),
        build_sample(3, "I", scores={"match": unparsed, "human": {"value": "C"}}),
        build_sample(4, "N"),
        build_sample(5, "I", model_usage={"a": {"total_cost": 2}, "judge": {"total_cost": 9}}),
    ]
    path = write_file(tmp_path / "a.json", test_inspect_ai.build_log("a", samples))
    results = load(path, labels="human", cost="dollars")
    assert list_failures(results) == ["timed_out", "truncated", "unparsed", "unparsed", ""]
    assert_allclose(results.side.labels[0], [NAN, NAN, 1, NAN, NAN])
    assert_allclose(results.side.costs[0], [NAN, NAN, NAN, NAN, 2])


@pytest.mark.parametrize(
    ("method", "failure"), [("generation", "truncated"), ("multiple_choice", "")]
)
def test_helm_token_limit_is_no_failure_in_a_multiple_choice(tmp_path, method, failure):
    instance = test_helm.build_instance("id0", 0)
    statistics = {"finish_reason_length": 1, "num_output_tokens": 2, "inference_runtime": 0.5}
    instance["stats"] += [test_helm.build_stat(*item) for item in statistics.items()]
    path = test_helm.write_run(tmp_path, "lab/a", "quiz:subject=x", [instance], method=method)
    assert list_failures(load(path, metric="exact_match")) == [failure]
    for name, expected in {"tokens": 101, "seconds": 0.5, "num_output_tokens": 2}.items():
        assert get_costs(path, name, metric="exact_match") == [expected]


def test_promptfoo_zero_and_cached_costs_are_missing(tmp_path):
    response = {"output": "x", "tokenUsage": {"total": 7}, "finishReason": "length"}
    rows = [
        build_promptfoo_result("a", "x", False, cost=0.5, latencyMs=1500, response=response),
        build_promptfoo_result("a", "y", True, cost=0, latencyMs=1, response={"cached": True}),
        build_promptfoo_result("a", "z", False, failureReason=2, error="Request timed out"),
    ]
    path = write_file(tmp_path / "x.jsonl", format_json_lines(rows))
    for name, expected in {"dollars": 0.5, "tokens": 7, "seconds": 1.5}.items():
        assert_allclose(get_costs(path, name, missing="wrong"), [expected, NAN, NAN])
    assert list_failures(load(path, missing="wrong")) == ["truncated", "", "timed_out"]


def test_promptfoo_csv_in_any_column_order_is_right_or_refused(tmp_path):
    columns = [
        ("word", "x", "y"),
        ("[a] p", "Hi", "Hi"),
        ("Status", "PASS", "PASS"),
        ("Named Scores", "", ""),
        ("[b] p", "Hi", "Hi"),
        ("Status", "FAIL", "PASS"),
        ("Named Scores", "", ""),
    ]
    blocks = {"variable": [0], "a": [1, 2, 3], "b": [4, 5, 6]}
    orders = [[c for name in names for c in blocks[name]] for names in permutations(blocks)]
    orders += [order[::-1] for order in orders]
    path = tmp_path / "x.csv"

    def load_order(order):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(zip(*(columns[column] for column in order), strict=True))
        return load(path)

    question_ids = load_order(range(7)).questions
    for order in orders:
        results = load_order(order)
        assert (get_mean_scores(results), results.questions) == ({"a": 1, "b": 0.5}, question_ids)
    assert get_mean_scores(load_order([5, 0, 4, 6])) == {"b": 0.5}
    for order in ([0, 1, 4, 2, 3, 5, 6], [0, 2, 1, 3, 5, 4, 6], [0, 2, 3, 1, 4, 5, 6]):
        with pytest.raises(InputError, match="which output each Status"):
            load_order(order)


def test_deepeval_cost_is_not_the_judges(tmp_path):
    metrics = [{"name": "Exact", "score": 0, "success": False, "reason": "Wrong city."}]
    case = {"input": "x", "success": False, "metricsData": metrics, "evaluationCost": 9}
    cases = [case | {"tokenCost": 0.25, "completionTime": 3}, case | {"input": "y"}]
    path = write_file(tmp_path / "a.json", {"testCases": cases, "metricsScores": []})
    assert_allclose(get_costs(path, "dollars"), [0.25, NAN])
    assert_allclose(get_costs(path, "seconds"), [3, NAN])
    assert load(path, text=True).side.reasons[0, 0] == "Wrong city."


def test_harbor_costs_and_timeouts(tmp_path):
    write_trials(
        tmp_path,
        [0],
        agent_result={"n_input_tokens": 30, "n_output_tokens": 4, "cost_usd": 0.1},
        agent_execution={
            "started_at": "2025-01-01T10:00:00Z",
            "finished_at": "2025-01-01T10:02:00Z",
        },
        exception_info={"exception_type": "AgentTimeoutError"},
    )
    for name, expected in {"dollars": 0.1, "tokens": 34, "seconds": 120}.items():
        assert get_costs(tmp_path, name) == [expected]
    assert list_failures(load(tmp_path)) == ["timed_out"]


def test_terminal_bench_failure_modes(tmp_path):
    expected = {"unset": "", "agent_timeout": "timed_out", "output_length_exceeded": "truncated"}
    expected |= {"fatal_llm_parse_error": "unparsed", "agent_installation_failed": "errored"}
    usage = {"total_input_tokens": 3, "total_output_tokens": 4, "is_resolved": False}
    trials = [{"task_id": mode, "failure_mode": mode} | usage for mode in expected]
    path = write_file(tmp_path / "a/results.json", {"results": trials, "n_resolved": 0})
    assert list_failures(load(path)) == list(expected.values())
    assert set(get_costs(path, "tokens")) == {7}


def test_evalplus_timeout_belongs_to_its_tests(tmp_path):
    attempts = {"HumanEval/0": [{"base_status": "pass", "plus_status": "timeout"}]}
    path = write_file(tmp_path / "a_eval_results.json", {"eval": attempts, "hash": "x"})
    assert list_failures(load(path)) == ["timed_out"]
    assert list_failures(load(path, metric="base")) == [""]
