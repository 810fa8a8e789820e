import json
import re

import numpy as np
import pytest
from scipy import special, stats

from analysis import InputError, Results, Suite, compare, load
from analysis.data.side_columns import SideColumns
from analysis.paths import DATA
from tests.reports.sentences import MAX_WORD_COUNT, count_words

MODELS = ["new", "old"]


def simulate_log_probabilities(noise, question_count=200):
    rng = np.random.default_rng(0)
    baseline = rng.normal(-5, 2, (question_count, 4))
    return np.array([baseline + rng.normal(0, noise, baseline.shape), baseline])


def build_results(log_probabilities, scores=None, **options):
    if scores is None:
        scores = np.nan_to_num(log_probabilities, nan=-99).argmax(axis=2) == 0
    return Results(scores, MODELS, side=SideColumns(log_probabilities=log_probabilities), **options)


def measure_drift(results, **options):
    return compare(results, *MODELS, drift=True, **options)


def test_drift_matches_scipy():
    log_probabilities = simulate_log_probabilities(1)
    candidate, baseline = special.softmax(log_probabilities, axis=2)
    changed_count = int((candidate.argmax(axis=1) != baseline.argmax(axis=1)).sum())
    interval = stats.binomtest(changed_count, 200).proportion_ci(method="wilson")
    drift = measure_drift(build_results(log_probabilities)).drift
    assert drift.changed_count == changed_count
    assert drift.changed_rate == pytest.approx((changed_count / 200, *interval))
    expected = stats.entropy(baseline, candidate, axis=1).mean()
    assert drift.kl_divergence.value == pytest.approx(expected)


def test_fine_tuned_model_matches_reference_values():
    results = load(DATA / "scores" / "laptop" / "letter", log_probabilities=True)
    comparison = compare(results, "SmolLM2-1.7B-Instruct", "SmolLM2-1.7B", drift=True)
    drift = comparison.to_dict()["drift"]
    assert drift["changed_count"] == 635
    assert drift["kl_divergence"] == pytest.approx(0.272597, abs=1e-6)
    assert drift["kl_divergence_low"] < drift["kl_divergence"] < drift["kl_divergence_high"]
    assert "changed 31.8%" in comparison.summary[0]
    assert not re.search("better|worse", comparison.verdict)
    assert count_words(comparison.summary, results.models) <= MAX_WORD_COUNT


def test_identical_models_have_no_drift():
    comparison = measure_drift(build_results(simulate_log_probabilities(0)))
    assert comparison.drift.kl_divergence == (0, 0, 0)
    assert comparison.gate_limits(max_kl=0, max_changed_rate=0.02)
    assert not comparison.gate_limits(max_changed_rate=0.01)  # 0 of 200 allows 1.9%


def test_significant_score_loss_precedes_drift():
    scores = [np.arange(200) < 100, np.arange(200) < 150]
    comparison = measure_drift(build_results(simulate_log_probabilities(1), scores))
    assert comparison.summary[0] == "old is significantly better than new."
    assert "KL divergence" in comparison.summary[1]
    assert count_words(comparison.summary, MODELS) <= MAX_WORD_COUNT


@pytest.mark.parametrize(
    "limits, failed_quantities",
    [
        ({"max_kl": 0.05, "max_changed_rate": 0.5}, ["kl_divergence"]),
        ({"max_kl": 1, "max_changed_rate": 0.05}, ["changed_rate"]),
        ({"max_kl": 1, "max_changed_rate": 0.5}, []),
    ],
)
def test_gate_fails_on_either_measure(limits, failed_quantities):
    gate = measure_drift(build_results(simulate_log_probabilities(1))).gate_limits(**limits)
    assert [c.quantity for c in gate.limits if c.outcome != "within"] == failed_quantities
    assert gate.failed == bool(failed_quantities)
    assert not re.search(r"(?<!-)(better|worse)", gate.verdict)
    json.dumps(gate.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "limits, match",
    [({}, "Give"), ({"max_changed_rate": 5}, "give 0.05"), ({"max_kl": np.nan}, "max_kl")],
)
def test_invalid_limits_raise(limits, match):
    with pytest.raises(InputError, match=match):
        measure_drift(build_results(simulate_log_probabilities(1))).gate_limits(**limits)


def test_limit_needs_its_quantity():
    comparison = compare(build_results(simulate_log_probabilities(1)), *MODELS)
    with pytest.raises(InputError, match="drift=True"):
        comparison.gate_limits(max_kl=1)
    with pytest.raises(InputError, match="needs `cost`"):
        comparison.gate_limits(max_cost_ratio=1)


def test_suite_drift_is_weighted_average_of_benchmarks():
    stable = build_results(simulate_log_probabilities(0.01, 400))
    shifted = build_results(simulate_log_probabilities(2, 50)[..., :3])
    comparison = measure_drift(Suite({"stable": stable, "shifted": shifted}, {"stable": 99}))
    average, *benchmarks = comparison.by_task["drift.kl_divergence"]
    assert average == pytest.approx(np.average(benchmarks, weights=[99, 1]))
    assert "Average" in comparison.to_markdown()
    gate = comparison.gate_limits(max_kl=0.1)
    assert [(c.task, c.outcome) for c in gate.limits] == [("shifted", "exceeded"), ("", "within")]


def test_clusters_widen_drift_intervals():
    log_probabilities = simulate_log_probabilities(2)
    log_probabilities[0, 60:] = log_probabilities[1, 60:]
    results = build_results(log_probabilities, clusters=np.arange(200) // 20)
    plain, clustered = (measure_drift(results, cluster=c).drift for c in (False, True))
    assert clustered.changed_rate.high > plain.changed_rate.high + 0.05
    assert clustered.kl_divergence.high > 1.2 * plain.kl_divergence.high


@pytest.mark.parametrize(
    "index, value, match",
    [
        ((0, 7, 3), np.nan, "'7', the models have different numbers of options"),
        ((1, 7), np.nan, "old has no log-probabilities"),
        ((0, 7, 3), -np.inf, "infinite"),
        ((slice(None), 7, slice(1, None)), np.nan, "only one option"),
    ],
)
def test_incomparable_options_raise(index, value, match):
    log_probabilities = simulate_log_probabilities(1)
    log_probabilities[index] = value
    with pytest.raises(InputError, match=match):
        measure_drift(build_results(log_probabilities))


def test_repeated_samples_raise():
    scores = np.random.default_rng(0).random((2, 200, 3)) < 0.5
    with pytest.raises(InputError, match="several runs or samples"):
        measure_drift(build_results(simulate_log_probabilities(1), scores))


def test_results_without_log_probabilities_raise_with_advice():
    with pytest.raises(InputError, match="log_probabilities=True"):
        measure_drift(Results([[1, 0], [0, 1]], MODELS))
