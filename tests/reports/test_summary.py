"""The three lines: their length, their agreement with the numbers, and the reference cases."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from analysis import InputError, Results, Suite, compare, gap, load, plan, rank, redraw, upset
from analysis.reports.document import Status
from tests.reports.sentences import MAX_WORD_COUNT, count_words
from tests.tables.helpers import build_pair_from_counts, generate_results

NAMES = ["m0", "m1", "m2", "m3", "m4", "m5"]


@st.composite
def generate_suites(draw):
    """Simulated: up to four benchmarks of five subjects, on each of which either model may lead."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    lower_is_better = bool(rng.integers(2))
    subjects = np.arange(300) % 5

    def build_benchmark():
        effects = rng.choice([-0.2, 0, 0, 0.2]) + rng.choice([-0.3, 0, 0, 0, 0.3], 5)[subjects]
        scores = rng.random((2, 300)) < [0.5 + effects, np.full(300, 0.5)]
        clusters = [f"subject_{index}" for index in subjects]
        return Results(scores, NAMES[:2], clusters=clusters, lower_is_better=lower_is_better)

    benchmarks = {f"task_{index}": build_benchmark() for index in range(rng.integers(1, 5))}
    return Suite(benchmarks) if len(benchmarks) > 1 else benchmarks["task_0"]


def assert_three_lines(result):
    assert len(result.summary) == 3
    assert all(line.endswith(".") and "\n" not in line for line in result.summary)
    lines = [re.sub(r"task_\d/?|subject_\d", "", line) for line in result.summary]
    assert count_words(lines, NAMES) <= MAX_WORD_COUNT, result.summary
    assert result.to_dict()["summary"] == result.summary


@given(generate_results(), st.sampled_from([None, 0.05]))
def test_first_line_claims_a_winner_exactly_when_the_test_does(case, margin):
    results, options = case
    comparison = compare(results, "m0", "m1", margin=margin, **options)
    leaderboard = rank(results, **options)
    assert_three_lines(comparison)
    assert_three_lines(leaderboard)
    winner = "m0" if comparison.gap > 0 else "m1"
    has_claim = f"{winner} is significantly better" in comparison.summary[0]
    assert has_claim == (comparison.different and not comparison.equivalent)
    assert ("significantly better" in leaderboard.summary[0]) == leaderboard.lead.different


@settings(max_examples=60)
@given(generate_suites(), st.sampled_from([None, 0.02, 0.3]), st.booleans())
def test_gate_never_opens_with_a_plain_pass_over_a_significant_loss(results, margin, is_strict):
    comparison = compare(results, "m0", "m1", margin=margin, by="cluster")
    assert_three_lines(comparison)
    assert_three_lines(rank(results))
    try:
        gate = comparison.gate(require_no_worse=is_strict)
    except InputError:
        assume(False)
    assert_three_lines(gate)
    assert gate.summary[0].startswith("Failed: " if gate.failed else "Passed")
    assert (gate.full_summary.status is Status.FAILED) == gate.failed
    sign = -1 if comparison.lower_is_better else 1
    clusters = comparison.breakdown
    losses = clusters[clusters["different"] & (sign * clusters["gap"] < 0)]
    if len(losses):
        assert not gate.summary[0].startswith("Passed:")
        largest_loss = losses["gap"].abs().max()
        sizes = re.findall(r"(?:by|loses) ([\d.]+) points", " ".join(gate.summary[:2]))
        assert max(map(float, sizes)) >= 100 * largest_loss - 0.05


def test_every_other_verb_has_three_lines():
    results = build_pair_from_counts(50, 12, 2, 36)
    for result in (
        redraw(results, draws=10),
        upset(100, 0.7, 0.73, 0.45),
        plan(margin=0.02, comparisons=45, sample_variance=0.1, variance=0.1),
        plan(gap=0.02, pilot=results),
        gap("71.8%", "70.0%", questions=2000),
        gap("71.8%", "70.0%", questions=30, lower_is_better=True),
        compare(results, "a", "b", anytime=True),
    ):
        assert_three_lines(result)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_interval_is_stated_from_the_leaders_side(names, lower_is_better):
    results = build_pair_from_counts(59, 6, 16, 80, lower_is_better=lower_is_better)
    comparison = compare(results, *names)
    behind, ahead = sorted(100 * abs(end) for end in (comparison.low, comparison.high))
    assert comparison.summary[1].startswith("a leads" if lower_is_better else "b leads")
    assert f"{behind:.1f} behind to {ahead:.1f} ahead" in comparison.summary[1]


def test_impossible_proof_names_the_smallest_margin():
    comparison = compare(build_pair_from_counts(20, 0, 0, 10), "a", "b")
    # Clopper-Pearson for 0 of 30: 1 - 0.025^(1/30) = 0.1157.
    assert "a margin of 11.6 points" in comparison.gate(0.01, require_no_worse=True).summary[2]
    assert comparison.gate(0.116, require_no_worse=True)


def test_advised_margin_passes():
    comparison = compare(build_pair_from_counts(500, 40, 45, 415), "a", "b")
    action = comparison.gate(0.01, require_no_worse=True).summary[2]
    margin = float(re.search(r"--margin ([\d.]+\d)", action)[1])
    assert comparison.gate(margin, require_no_worse=True)


def test_short_names_identify_a_model_among_all_that_were_read():
    models = ["dpo/alpha", "dpo/beta", "sft/alpha", "sft/beta"]
    frame = pd.DataFrame(
        {"model": model, "question": question, "score": question < 90 - 20 * index}
        for index, model in enumerate(models)
        for question in range(100)
    )
    for results in (load(frame), load(frame, models=["dpo/alpha", "sft/beta"])):
        decision = compare(results, "dpo/alpha", "sft/beta").summary[0]
        assert decision == "dpo/alpha is significantly better than sft/beta."


def test_adjustments_reach_every_format():
    rng = np.random.default_rng(0)
    suite = Suite(
        {
            "quiz": Results(rng.random((3, 40)) < 0.6, "abc"),
            "errors": Results(rng.integers(0, 9, (2, 40)), "ab", lower_is_better=True),
        },
        {"quiz": 3},
        rescale=True,
    )
    for result in (rank(suite), redraw(suite, draws=10)):
        assert result.adjustments == [
            "c lacks errors, and is left out of the average.",
            "The weights in the average are quiz 3; each other benchmark has 1.",
            "The average rescales to a percentage: errors from 10 (worst) to 0 (best).",
            "Lower is better on errors.",
        ]
        footnote = result.plot().texts[-1].get_text().replace("\n", " ")
        outputs = result.to_markdown(), result.to_latex(), result.to_html(), result._repr_html_()
        for output in (*outputs, footnote, str(result.to_dict())):
            assert all(sentence in output for sentence in result.adjustments)


class TestReferenceCases:
    @pytest.fixture
    def cases(self, shared_data):
        return shared_data / "cases" / "reports"

    @pytest.fixture
    def suite_frame(self, shared_data):
        return pd.read_csv(shared_data / "structured" / "suite" / "scores.csv")

    def test_loss_on_one_subject_opens_a_passed_gate_and_has_a_row(self, cases):
        gate = compare(load(cases / "rel_cl.csv"), "candidate", "baseline").gate()
        assert "medical, by 42.0 points" in gate.summary[0]
        assert re.search(r"\| mmlu/medical \|.* \\-42\.0", gate.to_markdown())

    def test_worst_of_many_failures_comes_first(self, cases):
        frame = pd.read_csv(cases / "rel_many.csv")
        means = frame.pivot_table("score", "benchmark", "model")
        expected = list((means["candidate"] - means["baseline"]).nsmallest(3).index)
        gate = compare(load(frame), "candidate", "baseline").gate()
        report = gate.to_report()
        assert f"on {expected[0]}, " in gate.summary[0]
        assert list(report.tables[0].columns[0].cells[:3]) == expected
        assert report.list_charts()[0].labels[:3] == expected

    def test_retries_option_gives_the_promised_verdict(self, cases):
        path = cases / "two_trials_as_run.csv"
        columns = re.search(r"add --columns (\S+)\.$", compare(load(path), "a", "b").summary[2])[1]
        assert compare(load(path, columns=columns), "a", "b").p < 0.001

    def test_incomplete_best_model_is_named_in_the_first_line(self, suite_frame):
        model = "gpt-4o-2024-05-13"
        rows = suite_frame.melt(list(suite_frame)[:2], var_name="model", value_name="score")
        suite = load(rows[(rows["model"] != model) | (rows.iloc[:, 0] != "math-l5")])
        for leaderboard in (rank(suite), rank(suite.average)):
            assert f"{model} lacks results" in leaderboard.summary[0]

    def test_margin_gate_has_one_message(self, suite_frame):
        names = "gemini-1.5-flash", "Meta-Llama-3-70B-Instruct"
        gate = compare(load(suite_frame), *names, margin=0.01).gate()
        assert count_words(gate.summary, [*names, "gsm"]) <= MAX_WORD_COUNT
        assert gate.summary[0].endswith("on gsm, by 1.7 points.")
        assert "5.3 points ahead on average" in gate.summary[1]
        assert "66 questions" in gate.summary[2]
        assert "equivalen" not in gate.to_markdown().lower()
