"""Gates that would pass only because of failed, missing or mislabeled answers."""

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import InputError, compare, load
from tests.readers.helpers import write_file

QUESTION_COUNT = 1000
QUESTIONS = np.arange(QUESTION_COUNT)


def build_rows(failure_count, loss_count):
    """The baseline's first answers are truncated, and the candidate is wrong on the last ones."""
    baseline = pd.DataFrame({"model": "old", "question": QUESTIONS})
    baseline["score"] = (failure_count <= QUESTIONS) * 1.0
    baseline["finish_reason"] = np.where(baseline.score, "stop", "length")
    candidate_scores = (QUESTION_COUNT - loss_count > QUESTIONS) * 1.0
    candidate = baseline.assign(model="new", score=candidate_scores, finish_reason="stop")
    return pd.concat([candidate, baseline], ignore_index=True)


def get_stop_code(comparison, **options):
    with pytest.raises(InputError) as error:
        comparison.gate(**options)
    return error.value.code


@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("failure_count", [20, 60, 100, 400])
def test_any_number_of_baseline_failures_stops_a_gate_on_a_loss(failure_count, anytime):
    rows = build_rows(failure_count, 20)
    remaining_rows = rows[rows.question >= failure_count]
    assert compare(load(remaining_rows), "new", "old", anytime=anytime).gate().failed
    assert get_stop_code(compare(load(rows), "new", "old", anytime=anytime)) == "failed_answers"
    assert compare(load(rows, accept="failed_answers"), "new", "old", anytime=anytime).gate()


def test_baseline_failures_without_a_loss_do_not_stop_a_gate():
    assert compare(load(build_rows(100, 3)), "new", "old").gate()


def test_loss_that_only_the_average_shows_stops_a_gate():
    rows = build_rows(40, 40).assign(benchmark=lambda rows: rows.question % 10)
    remaining_gate = compare(load(rows[rows.question >= 40]), "new", "old").gate()
    assert remaining_gate.worse == ("the average",)
    assert get_stop_code(compare(load(rows), "new", "old")) == "failed_answers"


def test_candidate_failures_that_get_the_best_score_stop_a_gate():
    rows = build_rows(0, 0).assign(toxicity=0.0).drop(columns="score")
    is_candidate = rows.model == "new"
    rows.loc[~is_candidate & (rows.question < 50), "toxicity"] = 1
    rows.loc[is_candidate & (rows.question < 50), "finish_reason"] = "length"
    rows.loc[is_candidate & (rows.question >= 970), "toxicity"] = 1
    results = load(rows, metric="toxicity", higher_is_better=False)
    assert get_stop_code(compare(results, "new", "old")) == "failed_answers"


def test_missing_answers_of_the_baseline_stop_a_gate_even_from_a_stored_table(tmp_path):
    rows = build_rows(70, 60).query("finish_reason == 'stop'").drop(columns="finish_reason")
    stored = write_file(tmp_path / "stored.csv", analysis.read(rows, missing="wrong").to_csv())
    for results in (load(rows, missing="wrong"), load(stored)):
        comparison = compare(results, "new", "old")
        assert get_stop_code(comparison, margin=0.02, require_no_worse=True) == "failed_answers"
    with pytest.raises(InputError, match="missing answers count as wrong"):
        analysis.race(
            {"third": list},
            tmp_path / "race",
            questions=QUESTIONS,
            baseline=stored,
            baseline_model="old",
            fail_if_worse=True,
        )


@pytest.mark.parametrize("benchmark_count", [1, 10])
def test_equal_failure_rates_of_tied_models_rarely_stop_a_gate(benchmark_count):
    rng = np.random.default_rng(0)
    rows = build_rows(0, 0).assign(benchmark=lambda rows: rows.question % benchmark_count)
    stop_count = 0
    for _ in range(60):
        failed_mask = rng.random(len(rows)) < 0.1
        rows["score"] = (rng.random(len(rows)) < 0.98) & ~failed_mask
        rows["finish_reason"] = np.where(failed_mask, "length", "stop")
        try:
            compare(load(rows), "new", "old").gate()
        except InputError:
            stop_count += 1
    assert stop_count <= 5  # 5% of 60, and 1.2 standard errors


def test_failures_in_one_run_of_the_baseline_stop_a_gate():
    runs = [
        build_rows(failure_count, 70).assign(seed=n) for n, failure_count in enumerate([300, 0, 0])
    ]
    assert get_stop_code(compare(load(pd.concat(runs)), "new", "old")) == "failed_answers"


@pytest.mark.parametrize("metric", ["score", "pass^4"])
def test_failed_and_missing_samples_add_up(metric):
    """On 100 questions, one sample of the baseline is truncated and another is empty."""
    samples = [build_rows(100 * (n < 2), 30).assign(sample=n) for n in range(4)]
    samples[0].loc[samples[0].finish_reason == "length", ["score", "finish_reason"]] = (
        np.nan,
        "stop",
    )
    results = load(pd.concat(samples), metric=metric, missing="wrong")
    assert get_stop_code(compare(results, "new", "old")) == "failed_answers"


def test_race_gate_refuses_a_baseline_with_many_failures(tmp_path):
    baseline = build_rows(300, 0).query("model == 'old'")
    options = {"questions": QUESTIONS, "baseline": baseline, "fail_if_worse": True}
    functions = {"new": lambda items: [item % 5 > 0 for item in items]}
    with pytest.raises(InputError, match="30% of the answers") as error:
        analysis.race(functions, tmp_path, **options)
    assert not analysis.race(functions, tmp_path, **options, **error.value.advice[0].options)


def test_late_policy_cannot_make_missing_answers_the_best(tmp_path):
    rows = build_rows(0, 0).rename(columns={"score": "triggered"}).assign(benchmark="x").iloc[200:]
    results = load(rows, metric="triggered", missing="wrong")
    policy = write_file(tmp_path / "policy.toml", '[benchmarks.x]\ndirection = "lower"\n')
    with pytest.raises(InputError, match="direction than the policy's"):
        compare(results, "new", "old", policy=policy)


def build_labeled_rows():
    """People accept half of what the judge rejects. They labeled every third question."""
    rows = build_rows(0, 0).drop(columns="finish_reason")
    rng = np.random.default_rng(1)
    rows["score"] = (rng.random(len(rows)) < 0.4) * 1.0
    labels = np.maximum(rows.score, rng.random(len(rows)) < 0.5)
    return rows.assign(human=labels.where(rows.question % 3 == 0))


def test_missing_answers_get_no_credit_from_labels():
    rows = build_labeled_rows()
    missing_mask = (rows.model == "new") & (rows.question < 250)
    explicit_rows = rows.assign(
        score=rows.score.mask(missing_mask, 0), human=rows.human * ~missing_mask
    )
    expected = compare(load(explicit_rows, labels="human"), "new", "old")
    actual = compare(load(rows[~missing_mask], labels="human", missing="wrong"), "new", "old")
    assert (actual.gap, actual.low, actual.high) == (expected.gap, expected.low, expected.high)
    assert actual.gate().failed


def test_missing_answers_with_labels_on_other_questions_stop_the_reading():
    rows = build_labeled_rows()
    rows.loc[(rows.model == "new") & (rows.question % 2 == 0), "human"] = np.nan
    with pytest.raises(InputError, match="labelled on the same questions") as error:
        load(rows.iloc[250:], labels="human", missing="wrong")
    assert load(rows.iloc[250:], labels="human", **error.value.advice[0].options)


def test_answers_that_every_model_lacks_stop_the_reading_of_labels():
    rows = build_labeled_rows()
    rows.loc[rows.question < 250, ["score", "human"]] = np.nan
    with pytest.raises(InputError, match="some model has each"):
        load(rows, labels="human", missing="wrong")


def test_reversed_labels_stop_a_gate():
    rows = build_rows(0, 300).drop(columns="finish_reason")
    rows["human"] = (1 - rows.score).where(rows.question % 3 == 0)
    assert get_stop_code(compare(load(rows, labels="human"), "new", "old")) == "opposed_labels"
    assert compare(load(rows, labels="human", accept="opposed_labels"), "new", "old").gate()


def build_cost_rows(candidate_cost):
    rows = build_rows(0, 0)
    return rows.assign(cost=np.where(rows.model == "new", candidate_cost, 1.0))


def test_costs_of_unscored_answers_stop_a_cost_gate():
    rows = build_cost_rows(1)
    rows.loc[:39, ["score", "cost"]] = np.nan, 30
    comparison = compare(load(rows, cost="dollars", missing="shared"), "new", "old")
    with pytest.raises(InputError, match="leave out 40 that have no score"):
        comparison.gate_limits(max_cost_ratio=1.2)
    reverse = compare(load(rows, cost="dollars", missing="shared"), "old", "new")
    assert reverse.gate_limits(max_cost_ratio=1.2)
