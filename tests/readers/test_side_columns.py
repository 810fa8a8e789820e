"""Costs, labels, answers and failures in plain tables, and their path to `Results` and `Suite`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from analysis.data.results import Results
from analysis.data.side_columns import SideColumns
from analysis.data.suite import Suite
from analysis.errors import InputError
from analysis.readers import load
from tests.readers.advice import load_with_advice
from tests.readers.helpers import format_json_lines, get_load_error, join_notes, write_file

NAN = np.nan


def build_frame(**columns):
    """Two models on two questions, in the order a/1, a/2, b/1, b/2."""
    rows = {"model": list("aabb"), "question": [1, 2, 1, 2], "score": [1, 0, 1, 1]}
    return pd.DataFrame(rows | columns)


def pivot_means(frame, column, results):
    table = frame.groupby(["model", "question"])[column].mean().unstack()
    return table.reindex(index=results.models, columns=results.questions).to_numpy()


@given(seed=st.integers(0, 1000), missing=st.sampled_from(["shared", "wrong"]))
def test_costs_and_labels_match_pandas_after_every_selection(seed, missing):
    rng = np.random.default_rng(seed)
    levels = [list("abc"), [f"q{n}" for n in range(6)], [1, 2], [1, 2]]
    index = pd.MultiIndex.from_product(levels, names=["model", "question", "seed", "sample"])
    frame = index.to_frame(index=False)
    frame["subject"] = frame.question.isin(["q0", "q1"]).map({True: "x", False: "y"})
    frame["score"] = rng.integers(0, 2, len(frame))
    frame["cost"] = np.where(rng.random(len(frame)) < 0.3, NAN, rng.random(len(frame)))
    frame["human"] = np.where(rng.random(len(frame)) < 0.6, NAN, rng.integers(0, 2, len(frame)))
    frame = frame.query("not (model == 'b' and question == 'q3')").sample(frac=1, random_state=seed)
    options = {"cost": "dollars", "where": "question!=q5", "missing": missing}
    results = load(frame, models="a,b", **options).select(["b", "a"])

    assert len(results.questions) == (4 if missing == "shared" else 5)
    assert_allclose(results.side.costs, pivot_means(frame, "cost", results))
    for position, name in enumerate(results.runs[0].names):
        expected = pivot_means(frame[frame.seed == int(name)], "cost", results)[0]
        assert_allclose(results.side.run_costs[0][position], expected)
    frame["is_free"] = frame.cost.isna() * 4
    expected_counts = np.nan_to_num(pivot_means(frame, "is_free", results))
    assert_array_equal(results.side.missing_cost_counts, expected_counts)

    options |= {"labels": "human", "missing": "shared"}
    results = load(frame, models="a,b", **options).select(["b", "a"])
    assert_allclose(results.side.labels, pivot_means(frame, "human", results))
    labeled = frame.dropna(subset="human")
    assert_allclose(results.side.labeled_scores, pivot_means(labeled, "score", results))


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("dollars", {"Cost (USD)": ["$1", "$ 2", "", "0"]}, [1, 2, NAN, 0]),
        ("dollars", {"total_cost": [1, 2, 3, 4], "judge_cost": 9}, [1, 2, 3, 4]),
        ("TOKENS", {"total_tokens": [1, 2, 3, 4], "prompt_tokens": 1}, [1, 2, 3, 4]),
        ("tokens", {"input_tokens": [1, 2, 3, None], "output_tokens": 10}, [11, 12, 13, NAN]),
        ("seconds", {"latencyMs": [500, 1000, 1500, 2000]}, [0.5, 1, 1.5, 2]),
        ("gpu hours", {"GPU_hours": [1, 2, 3, 4]}, [1, 2, 3, 4]),
    ],
)
def test_cost_is_found_by_name_and_converted_to_its_unit(name, columns, expected):
    assert_allclose(load(build_frame(**columns), cost=name).side.costs.ravel(), expected)


@pytest.mark.parametrize(
    ("name", "column"),
    [("dollars", "judge_cost"), ("seconds", "latency"), ("tokens", "output_tokens")],
)
def test_column_with_an_owner_or_no_unit_is_used_only_if_named(name, column):
    frame = build_frame(**{column: [1, 2, 3, 4]})
    assert f"no answer has a cost in {name!r}" in get_load_error(frame, cost=name)
    assert load_with_advice(frame, cost=name, steps=[column]).side.cost_name == column


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({"cost": "dollars"}, {"cost": [1, -1, 1, 1]}, "row 1, column 'cost': '-1' is not a cost"),
        ({"cost": "dollars"}, {"cost": ["1", "2", "free", "1"]}, "'free' is not a cost"),
        ({"cost": "dollars"}, {"cost": 1, "total_cost": 2}, "several columns: cost, total_cost"),
        ({"cost": "dollars"}, {"cost": None}, "no answer has a cost"),
        ({"labels": "human"}, {"human": ["yes", "unsure", "", ""]}, "'unsure' is not a label"),
        ({"labels": "humna"}, {"human": 1}, "Columns: model, question, score, human"),
        ({"log_probabilities": True}, {}, "lm-eval's logs of multiple-choice tasks"),
    ],
)
def test_unusable_column_is_named(options, columns, message):
    assert message in get_load_error(build_frame(**columns), **options)


def test_nested_usage_and_dotted_path(tmp_path):
    rows = build_frame(usage=[{"total_tokens": n, "gpu": {"s": -n + 9}} for n in range(4)])
    path = write_file(tmp_path / "x.jsonl", format_json_lines(rows.to_dict("records")))
    assert load(path, cost="tokens").side.costs.tolist() == [[0, 1], [2, 3]]
    assert load(path, cost="usage.gpu.s").side.costs.tolist() == [[9, 8], [7, 6]]


@pytest.mark.parametrize("row_count", [3, 2500], ids=["one chunk", "a chunk for each model"])
def test_wide_table_has_a_column_for_each_model(row_count):
    values = np.arange(row_count)
    frame = pd.DataFrame({"question": values, "big": values % 2, "small": 0, "tiny": 1})
    frame = frame.assign(big_cost=values, cost_small=2 * values, small_human=values % 2)
    results = load(frame, cost="dollars", labels="human", where="model!=tiny")
    assert results.models == ("big", "small")
    assert_array_equal(results.side.costs, [values, 2 * values])
    assert_array_equal(results.side.labels, [np.full(row_count, NAN), values % 2])
    shared_cost = frame[["question", "big", "small"]].assign(cost=1)
    assert "such as big_cost" in get_load_error(shared_cost, cost="dollars")


def test_rows_of_another_metric_are_a_cost():
    latencies = build_frame(metric="latency", score=[5, 6, 7, 8]).iloc[::-1]
    results = load(pd.concat([build_frame(metric="accuracy"), latencies]), cost="latency")
    assert (results.source.metric, results.side.costs.tolist()) == ("accuracy", [[5, 6], [7, 8]])


def test_label_column_is_no_score_and_follows_the_unit_of_the_scores():
    frame = build_frame(score=[80, 20, 60, 40], correct=[100, None, 50, None])
    results = load(frame, labels="correct", percent=True)
    assert_allclose(results.side.labels, [[1, NAN], [0.5, NAN]])
    fractions = frame.assign(correct=[1, None, 0, None])
    assert "from 0 to 100" in get_load_error(fractions, labels="correct", percent=True)


def test_suite_average_joins_the_benchmarks_and_rescales_only_scores():
    first = Results([[2, 10]], bounds=(0, 10))
    first = first.replace_side(labels=[[5, NAN]], log_probabilities=[[[-1, -2], [-3, -4]]])
    side = SideColumns(costs=[[7]], answers=[["B"]], log_probabilities=[[[-1, -2, -3]]])
    average = Suite({"x": first, "y": Results([[1]], side=side)}, rescale=True).average
    assert_allclose(average.side.labels, [[0.5, NAN, NAN]])
    assert_allclose(average.side.labeled_scores, [[0.2, NAN, NAN]])
    assert_allclose(average.side.costs, [[NAN, NAN, 7]])
    assert_allclose(average.side.log_probabilities[0, :, 2], [NAN, NAN, -3])
    assert average.side.answers.tolist() == [["", "", "B"]]


def test_suite_average_joins_run_costs_by_name():
    seeded = [build_frame(benchmark="x", seed=n, cost=n) for n in (2, 1)]
    frame = pd.concat([*seeded, build_frame(benchmark="y", seed=1, cost=5)])
    run_costs = load(frame, cost="dollars").average.side.run_costs
    assert_allclose(run_costs[1], [[1, 1, 5, 5], [2, 2, NAN, NAN]])


@pytest.mark.parametrize("side", [{"costs": [[1]]}, {"costs": [[1, -1]]}, {"labels": [["x", 1]]}])
def test_results_reject_invalid_side_columns(side):
    with pytest.raises(InputError, match=next(iter(side))):
        Results([[1, 0]], side=SideColumns(**side))


def test_texts_are_those_of_the_worst_sample_and_read_only_on_request():
    good = build_frame(sample=1, score=1, answer="4", response="It is 4")
    frame = pd.concat([good, good.assign(sample=2, score=[0, 1, 1, 1], response="It is 5")])
    assert load(frame).side.arrays == {}
    side = load(frame, text=True).side
    assert side.keys.tolist() == [["4", "4"], ["4", "4"]]
    assert side.responses.tolist() == [["It is 5", "It is 4"], ["It is 4", "It is 4"]]


def test_predictions_against_a_key_are_answers():
    frame = pd.DataFrame({"question": [1, 2], "gold": ["A", "B"], "x": "A", "y": ["A", "C"]})
    side = load(frame, columns="key=gold", answers=True).side
    assert side.answers.tolist() == [["A", "A"], ["A", "C"]]
    assert side.keys.tolist() == [["A", "B"], ["A", "B"]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"finish_reason": ["stop", "length", "MAX_TOKENS", ""]}, [0, 2, 0, 0]),
        ({"parse_failed": [True, False, False, False]}, [1, 0, 0, 0]),
        ({"error": ["", "HTTP 500", "Request timed out", None]}, [0, 0, 1, 1]),
        ({"status": ["ok", "timeout", "error", "failed"]}, [0, 0, 1, 1]),
        ({"invalid": [1, 1, 0, 0], "truncated": [0, 1, 0, 0]}, [1, 1, 0, 0]),
        ({"error": [0.5, 0, 2, 1]}, None),
        ({"timeout": 30}, None),
    ],
)
def test_failures_are_counted_by_default(columns, expected):
    counts = load(build_frame(**columns)).side.failure_counts
    assert (counts if counts is None else counts.sum(axis=(0, 1)).tolist()) == expected


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
@pytest.mark.parametrize("has_unique_ids", [True, False])
def test_clusters_that_differ_in_letter_case_are_one(order, has_unique_ids):
    subjects = ["Math", "math", "MATH", "law", "math", "Math", "math", "Law"]
    questions = [1, 2, 3, 4 if has_unique_ids else 1] * 2
    frame = pd.DataFrame({"model": list("aaaabbbb"), "question": questions, "subject": subjects})
    results = load(frame.assign(score=1).iloc[order])
    assert sorted(results.clusters) == ["Law", "MATH", "MATH", "MATH"]
    assert "Law and law; MATH and Math and math" in join_notes(results)
