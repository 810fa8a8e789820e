"""From the tests of all pairs to ranks, tiers and the models that could be best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.stats.decisions import PairTest, compute_consistent_interval, is_significant
from analysis.stats.evidence import PairedEstimates
from analysis.stats.multitest import adjust_holm, compute_holm_level


@dataclass(frozen=True, eq=False)
class AllPairTests:
    """The test of every pair, with Holm's adjustment. The leader's pairs come first, best first.

    Attributes:
        estimates: Of every model.
        order: The model indices, best first.
        confidence_level: 1 - alpha, for all the tests together.
        a, b: The model indices of each pair, with a ranked above b.
        pvalues: Of each pair alone.
        adjusted_pvalues: Holm's.
    """

    estimates: PairedEstimates
    order: NDArray
    confidence_level: float
    a: NDArray
    b: NDArray
    pvalues: NDArray
    adjusted_pvalues: NDArray

    @classmethod
    def from_estimates(
        cls, estimates: PairedEstimates, order: NDArray, confidence_level: float
    ) -> AllPairTests:
        """Test every pair.

        Args:
            estimates: Of every model.
            order: The model indices, best first.
            confidence_level: 1 - alpha, for all the tests together.
        """
        a, b = order[np.array(np.triu_indices(len(order), 1))]
        pvalues = estimates.compute_pvalue(a, b)
        return cls(estimates, order, confidence_level, a, b, pvalues, adjust_holm(pvalues))

    @cached_property
    def significant_mask(self) -> NDArray:
        return is_significant(self.adjusted_pvalues, self.confidence_level)

    @property
    def holm_level(self) -> float:
        """The confidence level at which intervals agree with `significant_mask`."""
        return compute_holm_level(self.significant_mask, self.confidence_level)

    @cached_property
    def dominance_mask(self) -> NDArray:
        """Entry [i, j] says that order[i] is significantly better than order[j]."""
        dominance_mask = np.zeros((len(self.order),) * 2, bool)
        dominance_mask[np.triu_indices(len(self.order), 1)] = self.significant_mask
        return dominance_mask

    @cached_property
    def could_be_best_mask(self) -> NDArray:
        """For each model in `order`, whether its range from `compute_rank_ranges` starts at 1."""
        best_ranks, _ = compute_rank_ranges(self.dominance_mask)
        return best_ranks == 1

    def run_lead_test(self) -> tuple[NDArray, NDArray, PairTest]:
        """Return the leader, its closest rival, and their test with Holm's p-value and interval.

        That rival is the best model that is not significantly worse, or else the runner-up.
        """
        index = int(self.significant_mask[: len(self.order) - 1].argmin())
        a, b = np.array(self.a[index]), np.array(self.b[index])
        significant = self.significant_mask[index]
        lower, upper = compute_consistent_interval(
            self.estimates, a, b, self.holm_level, significant
        )
        mean_difference = float(self.estimates.means[a] - self.estimates.means[b])
        pvalue = float(self.adjusted_pvalues[index])
        test = PairTest(mean_difference, float(lower), float(upper), pvalue, bool(significant))
        return a, b, test


def order_models(merits: NDArray, names: Sequence[str]) -> NDArray:
    """Return the model indices, best first. Ties go by name, so input order never matters.

    Args:
        merits: Each model's mean, negated if lower is better.
        names: Each model's name.
    """
    return np.lexsort((np.array(names), -merits))


def count_better_models(sorted_merits: NDArray) -> NDArray:
    """Return each model's zero-based rank, which tied models share.

    Args:
        sorted_merits: The means in descending order, negated first if lower is better.

    >>> count_better_models(np.array([0.9, 0.5, 0.5, 0.1])).tolist()
    [0, 1, 1, 3]
    """
    return np.searchsorted(-sorted_merits, -sorted_merits)


def compute_rank_ranges(dominance_mask: NDArray) -> tuple[NDArray, NDArray]:
    """Return each model's best and worst plausible rank among M.

    They are 1 + the models significantly better, and M - those significantly worse. If no test
    errs, every range holds its true rank at once. Mogstad, Romano, Shaikh and Wilhelm,
    doi:10.1093/restud/rdad006.

    Args:
        dominance_mask: Entry [a, b] says that a is significantly better than b.

    >>> dominance_mask = np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]], dtype=bool)
    >>> [ranks.tolist() for ranks in compute_rank_ranges(dominance_mask)]
    [[1, 1, 2], [2, 3, 3]]
    """
    return 1 + dominance_mask.sum(axis=0), len(dominance_mask) - dominance_mask.sum(axis=1)


def assign_tiers(dominance_mask: NDArray) -> NDArray:
    """Return tier numbers. Each model is significantly better than all those in later tiers.

    Args:
        dominance_mask: Entry [a, b] says that a is significantly better than b; best model first.

    >>> assign_tiers(np.array([[0, 1, 1], [0, 0, 0], [0, 0, 0]], dtype=bool)).tolist()
    [1, 2, 2]
    """
    indices = np.arange(len(dominance_mask))
    last_undominated_index = np.where(dominance_mask, 0, indices).max(axis=1)
    tier_end_mask = np.maximum.accumulate(last_undominated_index) == indices
    return 1 + np.cumsum(tier_end_mask) - tier_end_mask


def find_leave_one_out_leaders(merits: NDArray, weights: NDArray) -> NDArray:
    """Return the index of the leader without each benchmark. A tie goes to the earlier model.

    Args:
        merits: Shape (benchmarks, models); higher is better.
        weights: Of the benchmarks.

    >>> find_leave_one_out_leaders(np.array([[0.9, 0.1], [0.4, 0.5]]), np.ones(2)).tolist()
    [1, 0]
    """
    weights = weights / weights.sum()
    remaining_totals = weights @ merits - weights[:, None] * merits
    return remaining_totals.round(12).argmax(axis=1)
