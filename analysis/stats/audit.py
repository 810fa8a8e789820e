"""Which questions may have a wrong key or a faulty grader, judged from many models' results.

`success_rates` has shape (models, questions): the proportion of a model's samples that were right.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

MAX_EXACT_MODEL_COUNT = 64
MIN_KEY_QUESTION_COUNT = 50


class Flag(StrEnum):
    """Why a question is suspect. The most suspect comes first."""

    SAME_WRONG_ANSWER = "same_wrong_answer"
    INVERTED = "inverted"
    ALL_WRONG = "all_wrong"


class InversionTests(NamedTuple):
    """The tests of the questions that have one null distribution.

    Attributes:
        question_indices: Within their benchmark.
        pvalues: One for each of those questions.
        attainable_pvalues: In ascending order, from 0; None if the distribution is continuous.
    """

    question_indices: NDArray
    pvalues: NDArray
    attainable_pvalues: NDArray | None

    def compute_total_size(self, thresholds: NDArray) -> NDArray:
        """Return the expected number of p-values at most each threshold, if every null is true."""
        if self.attainable_pvalues is None:
            return len(self.pvalues) * thresholds
        indices = np.searchsorted(self.attainable_pvalues, thresholds * (1 + 1e-9), side="right")
        return len(self.pvalues) * self.attainable_pvalues[indices - 1]


def select_correct(success_rates: NDArray) -> NDArray:
    """Return whether each model answers each question correctly in at least half of its samples."""
    return success_rates >= 0.5


def select_all_wrong(success_rates: NDArray) -> NDArray:
    """Return whether no sample of any model answers each question correctly."""
    return ~success_rates.any(axis=0)


def count_agreement(answers: Iterable[str]) -> int:
    """Return how many models gave the most common answer. An empty answer is unknown.

    >>> count_agreement(["B", "", "B", "C", "", ""])
    2
    """
    return max(Counter(filter(None, answers)).values(), default=0)


def run_inversion_tests(
    success_rates: NDArray, keys: Sequence[str] = ()
) -> Iterator[InversionTests]:
    """Yield `_test_questions` for each stratum of questions, with its own ranking of the models.

    A weak model that always answers A is right whenever the key is A, which is no sign of a fault.
    So a key that `MIN_KEY_QUESTION_COUNT` questions share is a stratum, in which such a model ranks
    high. The other questions use the ranking on the whole benchmark. Our own.

    Args:
        success_rates: Of one benchmark.
        keys: Each question's right answer, or "" if it is unknown; empty if none is known.

    >>> success_rates = np.array([[0, 1, 1, 1], [0, 1, 1, 0], [1, 0, 0, 0]])
    >>> [tests] = run_inversion_tests(success_rates)
    >>> tests.question_indices.tolist(), tests.pvalues.tolist()
    ([0], [1.0])
    """
    remaining_mask = np.ones(success_rates.shape[1], bool)
    for key, question_count in Counter(filter(None, keys)).items():
        if question_count >= MIN_KEY_QUESTION_COUNT:
            key_mask = np.array(keys, object) == key
            remaining_mask &= ~key_mask
            key_means = success_rates[:, key_mask].mean(axis=1)
            yield from _test_questions(success_rates, key_mask, key_means)
    yield from _test_questions(success_rates, remaining_mask, success_rates.mean(axis=1))


def _test_questions(
    success_rates: NDArray, question_mask: NDArray, means: NDArray
) -> Iterator[InversionTests]:
    """Test, for each question in the mask, whether the models that get it right are the weaker.

    Models are ranked by `means`, and W is the sum of the ranks of the c that are right.
    Under the null hypothesis they are any c models, so W has Wilcoxon's rank-sum distribution. It
    is exact up to `MAX_EXACT_MODEL_COUNT` models, and approximated as normal for more.

    Most questions favor the stronger models, and would only dilute the adjustment for many tests.
    So only those with W below its null mean are tested, with the p-value conditional on that:
    P(W <= observed) / P(W < mean). Zhao, Small and Su (2019), JASA 114, 1291-1304.
    """
    model_count = len(success_rates)
    ranks = _compute_doubled_ranks(means.round(12))
    question_indices = np.flatnonzero(question_mask)
    correct_mask = select_correct(success_rates[:, question_indices])
    correct_counts = correct_mask.sum(axis=0)
    rank_sums = np.einsum("m,mq->q", ranks, correct_mask)
    is_exact = model_count <= MAX_EXACT_MODEL_COUNT
    subset_counts = _count_subsets(ranks) if is_exact else None
    below_mean_mask = rank_sums < correct_counts * (model_count + 1)
    for correct_count in np.unique(correct_counts[below_mean_mask]):
        indices = np.flatnonzero(below_mean_mask & (correct_counts == correct_count))
        null_mean = correct_count * (model_count + 1)
        if subset_counts is None:
            variance = (
                ranks.var() * correct_count * (model_count - correct_count) / (model_count - 1)
            )
            z = (rank_sums[indices] + 1 - null_mean) / np.sqrt(variance)
            yield InversionTests(question_indices[indices], 2 * ndtr(z), None)
        else:
            cumulative_counts = np.cumsum(subset_counts[correct_count, :null_mean])
            attainable_pvalues = cumulative_counts / cumulative_counts[-1]
            yield InversionTests(
                question_indices[indices],
                attainable_pvalues[rank_sums[indices]],
                attainable_pvalues,
            )


def find_discovery_threshold(tests: Sequence[InversionTests], false_discovery_rate: float) -> float:
    """Return the largest p-value to flag, by Benjamini and Hochberg's step-up rule; 0 for none.

    It is the largest t at which the number of p-values at most t that chance would give is at most
    `false_discovery_rate` times the number observed. That expectation uses each test's attainable
    p-values. Heyse (2011), Recent Advances in Biostatistics, 43-58.

    Args:
        tests: Of every benchmark.
        false_discovery_rate: The expected proportion of flags that may be due to chance.
    """
    if not tests:
        return 0.0
    pvalues = np.concatenate([test.pvalues for test in tests])
    thresholds, counts = np.unique(pvalues, return_counts=True)
    expected_counts = sum(test.compute_total_size(thresholds) for test in tests)
    passing_mask = expected_counts <= false_discovery_rate * np.cumsum(counts)
    return float(thresholds[passing_mask & (thresholds <= false_discovery_rate)].max(initial=0))


def select_inverted(
    benchmarks: Sequence[NDArray], false_discovery_rate: float, keys: Sequence[Sequence[str]] = ()
) -> list[dict[int, float]]:
    """Return, for each benchmark, the p-value of each inverted question by its index.

    Args:
        benchmarks: The `success_rates` of each. The false discovery rate holds over them all.
        false_discovery_rate: The expected proportion of flags that may be due to chance.
        keys: For each benchmark, those of `run_inversion_tests`.
    """
    benchmark_tests = [
        list(run_inversion_tests(success_rates, benchmark_keys))
        for success_rates, benchmark_keys in zip(
            benchmarks, keys or [()] * len(benchmarks), strict=True
        )
    ]
    all_tests = [test for tests in benchmark_tests for test in tests]
    threshold = find_discovery_threshold(all_tests, false_discovery_rate)
    return [
        {
            int(index): float(pvalue)
            for test in tests
            for index, pvalue in zip(test.question_indices, test.pvalues, strict=True)
            if pvalue <= threshold
        }
        for tests in benchmark_tests
    ]


def _compute_doubled_ranks(means: NDArray) -> NDArray:
    """Return twice each midrank, which is an integer. The lowest mean has rank 1."""
    sorted_means = np.sort(means)
    lower_counts = np.searchsorted(sorted_means, means, side="left")
    return lower_counts + 1 + np.searchsorted(sorted_means, means, side="right")


def _count_subsets(ranks: NDArray) -> NDArray:
    """Return, at [c, w], the number of subsets of c `ranks` whose sum is w."""
    subset_counts = np.zeros((len(ranks) + 1, ranks.sum() + 1))
    subset_counts[0, 0] = 1
    for rank in ranks:
        subset_counts[1:, rank:] += subset_counts[:-1, :-rank].copy()
    return subset_counts
