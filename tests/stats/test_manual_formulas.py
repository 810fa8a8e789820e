"""`compare`, `rank` and the gate against the manual's formulas, on seeded synthetic cases."""

from zlib import crc32

import numpy as np
import pytest

from analysis import Results, Runs, Suite, compare, rank
from tests.stats import oracle

SCORE_KINDS = ("binary", "fractional", "ratings", "sparse", "mixed", "near constant", "signed")
CASE_COUNTS = {
    "questions": 1000,
    "subjects": 350,
    "clusters": 350,
    "clustered subjects": 140,
    "runs": 210,
    "clustered runs": 70,
    "suite": 280,
    "suite of subjects": 70,
    "clustered suite": 70,
    "suite with runs": 70,
    "suite sharing questions": 70,
    "clustered suite sharing questions": 70,
}


def sample_scores(rng, kind, question_count):
    """Return two models' scores, with a true difference of either sign."""
    latent = rng.normal(size=question_count) + rng.normal(size=(2, question_count))
    latent[0] += rng.choice([-1.5, -0.5, 0, 0.5, 1.5])
    fractional = 1 / (1 + np.exp(-latent))
    match kind:
        case "binary":
            return (latent > rng.choice([-1, 0, 2])) * 1.0
        case "fractional":
            return fractional ** rng.choice([1, 6])
        case "ratings":
            return np.ceil(10 * fractional)
        case "signed":
            return latent - rng.choice([0, 8])
        case "sparse":
            changed_mask = rng.random(question_count) < rng.choice([2, 6, 12]) / question_count
            shifts = rng.choice([0.02, 0.3]) * rng.uniform(-0.1, 1, question_count)
            return np.array([fractional[1] * (1 - shifts * changed_mask), fractional[1]])
        case "mixed":
            passed_mask = latent[0] > rng.choice([-9, 0, 9])
            return np.array([passed_mask * 1.0, 0.1 + fractional[1] * rng.choice([0.1, 0.8])])
        case "near constant":
            constants = rng.choice([0, 0.5, 0.75, 1], (2, 1))
            return np.where(latent > rng.choice([2, 9]), rng.choice([0.25, 1]), constants)


def build_benchmark(rng, name, kind, question_count, run_names, has_clusters):
    """Return one benchmark as the package's `Results`, and as the oracle's questions."""
    scores = sample_scores(rng, kind, question_count)
    clusters = np.zeros(question_count, int)
    if has_clusters:
        clusters = np.minimum(rng.geometric(0.4, question_count), 6)
        clusters[:2] = 1, 2
    run_scores = [row[None] for row in scores]
    for row, names in enumerate(run_names):
        if len(names) > 1:
            noise = rng.normal(0, 0.1, (len(names), question_count))
            run_effects = rng.normal(0, rng.choice([0.01, 0.2]), (len(names), 1))
            run_scores[row] = 0.5 + 0.4 * np.tanh(scores[row] + noise + run_effects)
            run_scores[row][0, 2:][rng.random(question_count - 2) < 0.2] = np.nan
    questions = [
        oracle.Question(tuple(x_runs), tuple(y_runs), name, cluster, index)
        for index, (x_runs, y_runs, cluster) in enumerate(
            zip(run_scores[0].T.tolist(), run_scores[1].T.tolist(), clusters.tolist(), strict=True)
        )
    ]
    results = Results(
        [[q.x for q in questions], [q.y for q in questions]],
        ["x", "y"],
        clusters=clusters if has_clusters else None,
        runs=map(Runs, run_names, run_scores),
    )
    return results, questions


def build_case(layout, case_index):
    """Return the results, the options for them, and the oracle's questions and design."""
    rng = np.random.default_rng([crc32(layout.encode()), case_index])
    kind = SCORE_KINDS[case_index % len(SCORE_KINDS)]
    average_subjects, cluster = "subjects" in layout, "cluster" in layout
    run_names, paired_runs = [("1",), ("1",)], False
    if "runs" in layout:
        run_counts = [(3, 3), (3, 3), (2, 5), (4, 2), (1, 4), (3, 1)][case_index % 6]
        paired_runs = case_index % 6 == 0
        run_names = [tuple(("abcde" if paired_runs else "12345")[:count]) for count in run_counts]

    kinds, weights = {"": kind}, {"": 1.0}
    if "suite" in layout:  # benchmarks with an average share a scale
        unit_kinds = ["binary", "binary", "fractional", "sparse", "mixed", "near constant"]
        kinds = {name: rng.choice(unit_kinds) for name in "uvw"[: rng.integers(2, 4)]}
        weights = {name: float(rng.integers(1, 4)) for name in kinds}
    benchmarks, questions = {}, []
    for name, kind in kinds.items():
        if "sharing" in layout:  # each benchmark starts from the same latent scores
            rng = np.random.default_rng(case_index)
        question_count = rng.choice([3, 8, 20, 45, 400], p=[0.1, 0.3, 0.3, 0.27, 0.03])
        has_clusters = (average_subjects or cluster) and name != "v"
        benchmarks[name], benchmark_questions = build_benchmark(
            rng, name, kind, question_count, run_names, has_clusters
        )
        questions += benchmark_questions

    level = float(rng.choice([0.95, 0.95, 0.8, 0.99]))
    average = "subjects" if average_subjects else "questions"
    options = {"level": level, "cluster": cluster, "average": average}
    design = oracle.Design(weights, 1 - level, average_subjects, cluster, paired_runs)
    results = Suite(benchmarks, weights) if "suite" in layout else benchmarks[""]
    return results, options, questions, design


@pytest.mark.parametrize("layout", CASE_COUNTS)
def test_comparisons_and_score_intervals_match_the_manual(layout):
    decisions = set()
    for case_index in range(CASE_COUNTS[layout]):
        results, options, questions, design = build_case(layout, case_index)
        expected = oracle.compare_pair(questions, design)
        actual = compare(results, "x", "y", **options)
        assert actual.gap == pytest.approx(expected["gap"], abs=1e-12), case_index
        assert actual.se == pytest.approx(expected["se"], rel=1e-7, abs=1e-9), case_index
        assert actual.p == pytest.approx(expected["p"], rel=1e-6, abs=1e-20), case_index
        assert actual.different == (expected["p"] < design.alpha), case_index
        # Both sides integrate the melded interval numerically; all else is in closed form.
        is_melded = oracle.is_binary(questions) and oracle.has_equal_weights(questions, design)
        tolerance = (expected["high"] - expected["low"]) * (1e-3 if is_melded else 1e-7)
        expected_interval = pytest.approx((expected["low"], expected["high"]), abs=tolerance)
        assert (actual.low, actual.high) == expected_interval, case_index
        decisions.add(actual.different)

        row = rank(results, **options).table.set_index("model").loc["x"]
        expected_interval = oracle.compute_score_interval(questions, design, actual.bounds)
        actual_interval = row["low"], row["high"]
        assert actual_interval == pytest.approx(expected_interval, abs=1e-7), case_index
    assert decisions == {False, True}


def test_the_gate_with_runs_fails_up_to_the_margin_that_the_manual_gives():
    second_interval_count = 0
    for case_index in range(CASE_COUNTS["runs"]):
        results, options, questions, design = build_case("runs", case_index)
        expected = oracle.compare_pair(questions, design)
        critical_margin = -expected["gate_high"]
        if critical_margin > 0:
            comparison = compare(results, "x", "y", **options)
            below, above = (
                comparison.gate(critical_margin * factor, require_no_worse=True)
                for factor in (0.9999, 1.0001)
            )
            assert below.conclusive and not above.conclusive, case_index
            second_interval_count += expected["gate_high"] < expected["high"]
    assert second_interval_count >= 5
