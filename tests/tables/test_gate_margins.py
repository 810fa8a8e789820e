"""A gate's checks, and the margins at which `require_no_worse` passes."""

import numpy as np
import pytest
from hypothesis import assume, given

from analysis import Results, Runs, Suite, compare
from analysis.stats.noninferiority import RegressionTest
from tests.tables.helpers import build_pair_from_counts, generate_results


def require_no_worse(results, margin, a="a", b="b", **options):
    return compare(results, a, b, **options).gate(margin, require_no_worse=True)


@pytest.mark.parametrize(
    ("question_count", "expected"), [(30, 0.116), (367, 0.0101), (368, None), (1000, None)]
)
def test_minimum_margin_matches_the_clopper_pearson_limit(question_count, expected):
    gate = require_no_worse(build_pair_from_counts(question_count - 5, 0, 0, 5), 0.01)
    assert (gate.failed, gate.minimum_margin) == (expected is not None, expected)


def test_minimum_margin_is_unset_if_the_size_is_not_the_cause():
    gate = require_no_worse(build_pair_from_counts(800, 50, 50, 100), 0.01)
    assert (gate.failed, gate.minimum_margin) == (True, None)
    assert gate.passing_margin > 0.01


def build_copies(kind):
    rng = np.random.default_rng(0)
    run_scores = rng.random((3, 40)) < np.array([[0.3], [0.6], [0.5]])
    if kind == "percentages":
        return Results([100 * run_scores[0]] * 2, "ab")
    names = {"samples": None, "seeds": "123", "templates": "xyz"}[kind]
    runs = names and [Runs(tuple(names), run_scores)] * 2
    return Results([run_scores.mean(axis=0)] * 2, "ab", runs=runs)


@pytest.mark.parametrize("kind", ["percentages", "samples", "seeds", "templates"])
def test_minimum_margin_is_the_smallest_at_which_a_copy_passes(kind):
    results = build_copies(kind)
    margin = require_no_worse(results, 0).minimum_margin
    assert require_no_worse(results, margin)
    assert not require_no_worse(results, 0.99 * margin)


@given(generate_results())
def test_passing_margin_is_the_smallest_at_which_the_results_pass(case):
    results, options = case
    comparison = compare(results, "m0", "m1", **options)
    assume(comparison.low < 0 < comparison.high)
    margin = comparison.gate(require_no_worse=True).passing_margin
    assume(margin)
    assert comparison.gate(margin, require_no_worse=True)
    assert not comparison.gate(0.99 * margin, require_no_worse=True)


def test_a_suites_margins_are_those_of_its_most_demanding_benchmark():
    small, large = build_pair_from_counts(25, 0, 0, 5), build_pair_from_counts(40, 9, 15, 36)
    suite = Suite({"small": small, "large": large})
    gate = require_no_worse(suite, 0.01)
    assert gate.minimum_margin == 0.116 < gate.passing_margin
    assert require_no_worse(suite, gate.passing_margin)
    # `margin` does not override a policy, so only each check names a margin.
    gate = require_no_worse(suite, 0.01, policy={"benchmarks": {"small": {"margin": 0.02}}})
    assert (gate.minimum_margin, gate.passing_margin) == (None, None)
    assert {check.task: check.minimum_margin for check in gate.checks}["small"] == 0.116


def test_checks_list_regressions_first_and_worst_first():
    loss_counts = {"mild": 20, "tied": 0, "severe": 40, "unclear": 3}
    suite = Suite(
        {task: build_pair_from_counts(100 - n, 0, n, 0) for task, n in loss_counts.items()}
    )
    gate = compare(suite, "a", "b").gate()
    assert gate.worse == ("severe", "mild", "the average")
    assert [(check.task, check.outcome) for check in gate.checks[2:]] == [
        ("the average", "regression"),
        ("unclear", "inconclusive"),
        ("tied", "inconclusive"),
    ]
    assert gate.to_dict()["checks"][0]["advantage"] == pytest.approx(-0.4)


def test_an_inconclusive_gate_computes_its_detectable_regression_once(monkeypatch):
    regressions = []
    find_regression = RegressionTest.find_detectable_regression

    def record_regression(*arguments):
        regressions.append(find_regression(*arguments))
        return regressions[-1]

    monkeypatch.setattr(RegressionTest, "find_detectable_regression", record_regression)
    [check] = compare(build_pair_from_counts(80, 5, 5, 10), "a", "b").gate().checks
    assert regressions == [check.detectable_regression]
