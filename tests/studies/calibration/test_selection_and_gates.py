"""The leader's interval, the gate on suites and the audit: stored results, and quick reruns."""

import numpy as np
import pandas as pd
import pytest

from analysis import Results, Suite, compare
from analysis.paths import DATA
from analysis.studies.calibration import designs, leaders, suite_gates

pytestmark = pytest.mark.slow


def read_table(name):
    return pd.read_csv(DATA / "calibration" / f"{name}.csv")


def simulate_default_suite(rng):
    return suite_gates.simulate_suite(rng, np.array([suite_gates.DISCORDANT_RATE]))


def test_the_stored_tables_meet_their_targets():
    table = read_table("leader")
    assert table.coverage.min() >= 0.94 and (table.width / table.usual_width).max() < 1.5
    table = read_table("gate").set_index("design")
    assert table.gate_power[["12% differ", "real subjects"]].min() >= 0.45
    assert table.gate_false_alarms.max() <= 0.05
    assert table.benchmarks_false_alarms.max() <= 0.025
    assert read_table("audit").false_discovery_rate.max() <= 0.05


def test_the_leaders_interval_holds_among_close_models_and_the_usual_one_does_not():
    accuracies, rng = leaders.ACCURACIES["24 close"], np.random.default_rng(1)
    trials = leaders.observe_leaders(designs.simulate_binary, accuracies, 500, 150, rng)
    means = pd.DataFrame(trials).mean()
    assert means.usual_coverage < 0.9 < 0.94 <= means.coverage
    assert means.width < 1.4 * means.usual_width


def test_the_suite_gate_has_its_power_and_false_alarm_rate():
    rates = suite_gates.measure_suite_gate(simulate_default_suite, 200, np.random.default_rng(1))
    assert rates["holm_power"] < 0.4 and rates["gate_power"] >= 0.45
    assert rates["gate_false_alarms"] <= 0.08  # 5%, and two standard errors


def test_the_studys_decisions_are_those_of_the_gate():
    rng = np.random.default_rng(0)
    decisions = []
    for _ in range(8):
        scores, question_ids = simulate_default_suite(rng)
        scores = scores[:, :12]
        scores[0, 0, :10] = 0
        suite = Suite({str(index): Results(scores[:, index], "ab") for index in range(12)})
        decisions.append(suite_gates.decide_gate(scores, question_ids[:12]))
        assert compare(suite, "a", "b").gate().failed == decisions[-1].gate
    assert {(False, False), (True, False)} <= {(gate, holm) for gate, holm, _ in decisions}


def test_prompts_on_the_same_questions_do_not_inflate_false_alarms(shared_data):
    table = pd.read_csv(shared_data / "structured/templates/scores.csv")
    table = table.pivot(index=["subset", "question"], columns=["model", "order"]).dropna(axis=1)
    models = [table.xs(model, axis=1, level="model") for model in table.columns.unique("model")]
    scores = np.array([model.T for model in models if model.shape[1] == 20], np.uint8)

    def sample_prompts(rng):
        pair = rng.permutation(scores)[:2, :, rng.choice(scores.shape[2], 50, replace=False)]
        return np.where(rng.random(50) < 0.5, pair[::-1], pair), suite_gates.POSITION_IDS[:20]

    rates = suite_gates.measure_suite_gate(sample_prompts, 150, np.random.default_rng(0))
    assert rates["benchmarks_false_alarms"] <= 0.05  # 2.5%, and two standard errors
    assert rates["gate_false_alarms"] <= 0.08  # 5%, and two standard errors
    assert rates["gate_power"] > rates["holm_power"]
