import json

import pytest

from analysis.paths import DATA
from tests.tables.test_cost import build_table

SCORES = DATA / "scores" / "laptop" / "letter"
PAIR = ("--a", "SmolLM2-1.7B-Instruct", "--b", "SmolLM2-1.7B")


@pytest.fixture
def costs(tmp_path):
    build_table().to_csv(tmp_path / "costs.csv", index=False)
    return tmp_path / "costs.csv"


def test_rank_writes_cost_keys_figure_and_page(run, costs, tmp_path):
    figure, page = tmp_path / "costs.svg", tmp_path / "costs.html"
    options = ("--margin", 0.05, "--json", "--figure", figure, "--html", page)
    output = json.loads(run("rank", costs, "--cost", "dollars", *options).stdout)
    assert output["cheapest"] == "medium"
    assert {"cost", "cost_low", "cost_high", "pareto_optimal"} <= output["models"][0].keys()
    assert "Pareto frontier" in figure.read_text()
    assert "Score against cost" in page.read_text()


@pytest.mark.parametrize(
    "candidate, options, status",
    [
        ("medium", ["--max-cost-ratio", 0.5], 0),
        ("medium", ["--max-cost-ratio", 0.2], 1),
        ("medium", ["--max-cost-ratio", 0.2, "--fail-if-worse"], 1),
        ("small", ["--max-cost-ratio", 0.5], 0),
        ("small", ["--max-cost-ratio", 0.5, "--fail-if-worse"], 1),
    ],
)
def test_cost_gate_sets_exit_status(run, costs, candidate, options, status):
    arguments = ("compare", costs, "--a", candidate, "--b", "large", "--cost", "dollars", "--json")
    output = json.loads(run(*arguments, *options, status=status).stdout)
    assert output["gate"]["failed"] == bool(status)
    assert output["gate"]["limits"][0]["high"] == output["cost_ratio_high"]


@pytest.mark.parametrize(
    "options, status",
    [(["--drift"], 0), (["--max-kl", 0.5], 0), (["--max-changed-rate", 0.1], 1)],
)
def test_drift_gate_sets_exit_status(run, options, status):
    output = json.loads(run("compare", SCORES, *PAIR, "--json", *options, status=status).stdout)
    assert output["drift"]["changed_count"] == 635


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--max-cost-ratio", 1], "--cost"),
        (["--max-kl", 1], "log-probability"),
        (["--cost", "dollars", "--anytime"], "--anytime"),
    ],
)
def test_unavailable_quantity_exits_with_status_2(run, costs, options, cause):
    arguments = ("compare", costs, "--metric", "score", "--a", "medium", "--b", "large")
    assert cause in run(*arguments, *options, status=2).stderr
