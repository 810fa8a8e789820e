"""The gate's decision rules, over the tests of `noninferiority.py`.

Each test is one side of a two-sided interval, so it has alpha / 2 false alarms. In a suite, the
average takes one such half, and the blocking benchmarks share the other by Holm's procedure.
Small binary benchmarks cannot use all of their share, and `list_failing_sign_tests` uses the rest.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Context, Decimal

import numpy as np
from numpy.typing import NDArray

from analysis.stats.estimators import estimate_mean
from analysis.stats.evidence import PairedEstimates
from analysis.stats.multitest import (
    classify_with_holm,
    compute_bonferroni_level,
    select_significant_sign_tests,
)
from analysis.stats.noninferiority import Outcome, RegressionTest

MARGIN_DIGIT_COUNT = 3


def has_failed(outcomes: Collection[Outcome], require_no_worse: bool) -> bool:
    """Return whether any regression is significant, or is not ruled out when that is required.

    Args:
        outcomes: Of the blocking benchmarks and their average.
        require_no_worse: Whether an inconclusive outcome fails.
    """
    if require_no_worse and Outcome.INCONCLUSIVE in outcomes:
        return True
    return Outcome.SIGNIFICANT in outcomes


def is_conclusive(outcomes: Collection[Outcome]) -> bool:
    """Return whether any regression is significant, or all are ruled out.

    Args:
        outcomes: Of the blocking benchmarks and their average.
    """
    return Outcome.SIGNIFICANT in outcomes or Outcome.INCONCLUSIVE not in outcomes


def classify_benchmarks(
    tests: Mapping[str, RegressionTest], confidence_level: float
) -> dict[str, Outcome]:
    """Return each benchmark's outcome: SIGNIFICANT after adjustment, or RULED_OUT with none.

    Finding a regression on any benchmark is a union of tests, and needs the adjustment. Ruling one
    out on every benchmark is an intersection, and does not.

    Args:
        tests: Of the blocking benchmarks, by name.
        confidence_level: 1 - alpha.
    """
    outcomes = {name: test.classify(confidence_level) for name, test in tests.items()}
    if Outcome.SIGNIFICANT not in outcomes.values():
        return outcomes
    adjusted = classify_with_holm([test.classify for test in tests.values()], confidence_level)
    failing_names = list_failing_sign_tests(tests, confidence_level)
    for name, adjusted_outcome in zip(tests, adjusted, strict=True):
        if adjusted_outcome == Outcome.SIGNIFICANT or name in failing_names:
            outcomes[name] = Outcome.SIGNIFICANT
        elif outcomes[name] is Outcome.SIGNIFICANT:
            outcomes[name] = Outcome.INCONCLUSIVE
    return outcomes


def list_failing_sign_tests(
    tests: Mapping[str, RegressionTest], confidence_level: float
) -> list[str]:
    """Return the benchmarks that fail when the sign tests pool their shares of alpha / 2.

    A regression adds discordant questions, so each weight is the proportion that are discordant.
    The sign test is conditional on that count, so the weights do not change its size. No threshold
    falls below Holm's first, so the two procedures together still have alpha / 2 false alarms.

    Args:
        tests: Of the blocking benchmarks, by name.
        confidence_level: 1 - alpha.
    """
    sign_tests = {name: test for name, test in tests.items() if test.is_sign_test}
    if not sign_tests:
        return []
    win_counts, loss_counts = np.transpose([test.count_wins() for test in sign_tests.values()])
    discordant_counts = win_counts + loss_counts
    weights = discordant_counts / [test.estimates.question_count for test in sign_tests.values()]
    threshold = (1 - confidence_level) / 2 / len(tests)
    failing_mask = select_significant_sign_tests(loss_counts, discordant_counts, weights, threshold)
    return [name for name, is_failing in zip(sign_tests, failing_mask, strict=True) if is_failing]


def round_margin_up(margin: float, scale_width: float) -> float:
    """Return the next larger number with three significant digits, so that a user can type it.

    Args:
        margin: The margin above which a gate passes.
        scale_width: That of the scores. The result is more than a millionth of it.

    >>> round_margin_up(0.11570, 1), round_margin_up(0.25, 1)
    (0.116, 0.251)
    """
    lower_limit = Decimal(max(margin, 1e-6 * scale_width) * (1 + 1e-9))
    return float(lower_limit.next_plus(Context(prec=MARGIN_DIGIT_COUNT)))


def compute_average_margin(
    margins: Iterable[float], weights: Sequence[float], scale_widths: Iterable[float]
) -> float:
    """Return the margin of an average: the same weighted average of the benchmarks' margins.

    Args:
        margins: Of each benchmark, in its own units.
        weights: Of each benchmark.
        scale_widths: What each benchmark's scores are divided by in the average.

    >>> compute_average_margin([0.25, 5], [1, 1], [1, 10])
    0.375
    """
    average_margin = 0.0
    for margin, weight, scale_width in zip(margins, weights, scale_widths, strict=True):
        average_margin += weight / sum(weights) * margin / scale_width
    return average_margin


def find_detectable_regressions(
    tests: Mapping[str, RegressionTest],
    outcomes: Mapping[str, Outcome],
    confidence_level: float,
    power: float,
) -> dict[str, float | None]:
    """Guard for too little data. Return each inconclusive benchmark's detectable regression.

    It is None if no possible regression on that benchmark alone is detected with probability
    `power`, and a pass then means nothing. The level is Holm's first, which holds whatever the
    other benchmarks' results are. Our own.

    Args:
        tests: Of the blocking benchmarks, by name.
        outcomes: From `classify_benchmarks`.
        confidence_level: 1 - alpha.
        power: The probability of detecting a regression.
    """
    adjusted_level = compute_bonferroni_level(confidence_level, len(tests))
    return {
        name: test.find_detectable_regression(adjusted_level, power)
        for name, test in tests.items()
        if outcomes[name] is Outcome.INCONCLUSIVE
    }


def find_failing_run(
    test: RegressionTest,
    run_scores: Sequence[NDArray],
    confidence_level: float,
    benchmark_count: int = 1,
) -> tuple[int, int] | None:
    """Guard for unmatched runs. Return the indices of a model and of a run that alone would fail.

    If one model has a single run and the other K, a collapsed or stale run among the K only widens
    the interval. So each is tested alone against the single run, at alpha / (K B). Our own.

    Args:
        test: Of one benchmark.
        run_scores: For the candidate and the baseline, shape (runs, questions).
        confidence_level: 1 - alpha.
        benchmark_count: B, the number of blocking benchmarks.
    """
    run_counts = [len(scores) for scores in run_scores]
    if min(run_counts) > 1:
        return None
    model_index = int(np.argmax(run_counts))
    benchmark_level = compute_bonferroni_level(confidence_level, benchmark_count)
    run_level = compute_bonferroni_level(benchmark_level, run_counts[model_index])
    for run_index, run in enumerate(run_scores[model_index]):
        scores = test.estimates.differences.scores.astype(float)
        scores[model_index] = run
        estimates = PairedEstimates.from_estimate(estimate_mean(scores[:, ~np.isnan(run)]))
        run_test = RegressionTest(estimates, test.sign, test.margin)
        if run_test.classify(run_level) is Outcome.SIGNIFICANT:
            return model_index, run_index
    return None
