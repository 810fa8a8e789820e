"""Whether a candidate is worse than a baseline by more than a margin, on one benchmark.

In every `PairedEstimates` here, row 0 is the candidate and row 1 is the baseline.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from analysis.stats.arrays import FIRST, SECOND, ZERO_MODEL
from analysis.stats.binomial import compute_binomial_support, compute_binomial_tail
from analysis.stats.decisions import run_pair_test
from analysis.stats.evidence import PairedEstimates
from analysis.stats.intervals import compute_unobserved_mass_bound
from analysis.stats.melded import compute_melded_interval
from analysis.stats.power import build_power_curve, find_detectable_difference
from analysis.stats.variance_components import compute_run_half_width


class Outcome(IntEnum):
    """What the data says about a regression larger than the margin."""

    SIGNIFICANT = -1
    INCONCLUSIVE = 0
    RULED_OUT = 1


@dataclass(frozen=True)
class RegressionTest:
    """The test for a regression on one benchmark, or on an average.

    Attributes:
        estimates: Of the candidate and the baseline.
        sign: -1 if lower is better, and otherwise 1.
        margin: The largest regression that does not matter.
    """

    estimates: PairedEstimates
    sign: int = 1
    margin: float = 0.0

    @cached_property
    def variants(self) -> list[PairedEstimates]:
        """The estimates, and then any from `assume_baseline_run_variance`."""
        assumed = assume_baseline_run_variance(self.estimates)
        return [self.estimates] if assumed is None else [self.estimates, assumed]

    @property
    def is_sign_test(self) -> bool:
        """Whether the test is McNemar's exact one alone: binary scores, with no margin."""
        has_random_effects = self.estimates.runs or self.estimates.estimate.cluster_moments
        is_exact = bool(self.estimates.is_exact(FIRST, SECOND))
        return is_exact and not has_random_effects and not self.margin

    @property
    def advantage(self) -> float:
        """How much better the candidate scored."""
        return self.sign * float(self.estimates.means[FIRST] - self.estimates.means[SECOND])

    def count_wins(self) -> tuple[int, int]:
        """Return the number of questions on which the candidate does better, and worse."""
        counts = self.estimates.differences.count_discordant(FIRST, SECOND)
        win_count, loss_count = map(int, counts[:: self.sign])
        return win_count, loss_count

    def classify(self, confidence_level: float) -> Outcome:
        """Return the outcome of `select_interval`.

        Args:
            confidence_level: 1 - alpha. A false regression has probability alpha / 2.
        """
        interval, _ = self.select_interval(confidence_level)
        return classify_noninferiority(*interval, self.margin)

    def select_interval(self, confidence_level: float) -> tuple[tuple[float, float], bool]:
        """Return the deciding interval for the advantage, and whether it is the second variant's.

        The second variant decides only if it alone finds a significant regression.

        Args:
            confidence_level: The coverage probability.
        """
        intervals = self._get_intervals(confidence_level)
        for index, interval in enumerate(intervals):
            if classify_noninferiority(*interval, self.margin) is Outcome.SIGNIFICANT:
                return interval, index > 0
        return intervals[0], False

    def find_detectable_regression(self, confidence_level: float, power: float) -> float | None:
        """Return the smallest regression that any variant detects; None if it exceeds the scale.

        Args:
            confidence_level: 1 - alpha.
            power: The probability of detecting it.
        """
        scale_min, scale_max = self.estimates.bounds
        regressions = (
            find_minimum_detectable_regression(variant, self.margin, confidence_level, power)
            for variant in self.variants
        )
        possible = (r for r in regressions if r is not None and r <= scale_max - scale_min)
        return min(possible, default=None)

    def compute_passing_margin(self, confidence_level: float) -> float:
        """Return the margin above which these results rule out a regression.

        Args:
            confidence_level: 1 - alpha.
        """
        lower_bound, _ = self._get_intervals(confidence_level)[0]
        return -lower_bound

    def _get_intervals(self, confidence_level: float) -> list[tuple[float, float]]:
        if confidence_level not in self._intervals_by_level:
            self._intervals_by_level[confidence_level] = [
                compute_advantage_interval(variant, self.sign, confidence_level)
                for variant in self.variants
            ]
        return self._intervals_by_level[confidence_level]

    @cached_property
    def _intervals_by_level(self) -> dict[float, list[tuple[float, float]]]:
        return {}


def classify_noninferiority(lower_bound: float, upper_bound: float, margin: float) -> Outcome:
    """Return SIGNIFICANT if the interval is below -margin, and RULED_OUT if it is above.

    Args:
        lower_bound, upper_bound: The interval for the candidate's advantage.
        margin: The largest regression that does not matter.

    >>> [classify_noninferiority(lower, lower + 0.03, 0.01).name for lower in (-0.05, -0.02, 0)]
    ['SIGNIFICANT', 'INCONCLUSIVE', 'RULED_OUT']
    """
    if upper_bound < -margin:
        return Outcome.SIGNIFICANT
    return Outcome.RULED_OUT if lower_bound > -margin else Outcome.INCONCLUSIVE


def compute_advantage_interval(
    estimates: PairedEstimates, sign: int, confidence_level: float
) -> tuple[float, float]:
    """Return the interval for how much better the candidate is.

    Args:
        estimates: Of the candidate and the baseline.
        sign: -1 if lower is better, and otherwise 1.
        confidence_level: The coverage probability.
    """
    test = run_pair_test(estimates, confidence_level)
    lower_bound, upper_bound = sorted([sign * test.lower_bound, sign * test.upper_bound])
    return lower_bound, upper_bound


def compute_minimum_margin(estimates: PairedEstimates, confidence_level: float) -> float:
    """Return the margin above which a copy of the baseline's scores rules out a regression.

    It is the half-width of the interval when no question differs. For binary scores that is
    R (1 - (alpha / 2)^(1/n)), and for others R (1 - alpha^(1/N)). Runs that are not paired keep
    their variance in the copy, which doubles the baseline's.

    Args:
        estimates: Of the candidate and the baseline.
        confidence_level: 1 - alpha.
    """
    score_range = float(estimates.differences.compute_score_range(SECOND, SECOND))
    side_count = 2 if estimates.is_exact(SECOND, SECOND) else 1
    sample_size = estimates.estimate.question_moments.effective_sample_size
    probability = (1 - confidence_level) / side_count
    half_width = score_range * compute_unobserved_mass_bound(sample_size, probability)
    runs = estimates.runs
    if runs is None or runs.paired_mask[FIRST, SECOND]:
        return half_width
    run_variance = 2 * runs.variance[SECOND, ZERO_MODEL]
    degrees_of_freedom = 2 * runs.degrees_of_freedom[SECOND, ZERO_MODEL]
    run_half_width = compute_run_half_width(0, run_variance, degrees_of_freedom, confidence_level)
    return min(max(half_width, float(run_half_width)), score_range)


def assume_baseline_run_variance(estimates: PairedEstimates) -> PairedEstimates | None:
    """Guard for a collapsed run. Return the estimates if both models vary as the baseline does.

    Welch's test lets one collapsed run of the candidate widen the interval until it holds zero.
    With s^2 the variance between the baseline's Kb runs, and Ka runs of the candidate, the variance
    over runs is here s^2 (1/Ka + 1/Kb), on Kb - 1 degrees of freedom. Two runs can agree by chance,
    so s^2 is at least the residual variance that single answers give a run. Our own.

    Args:
        estimates: Of the candidate and the baseline. The result is None if either has one run.
    """
    runs = estimates.runs
    if runs is None or min(map(len, runs.run_means)) < 2:
        return None
    candidate_run_count, baseline_run_count = map(len, runs.run_means)
    baseline_mean_variance = max(
        runs.variance[SECOND, ZERO_MODEL], runs.residual_variance[SECOND, ZERO_MODEL]
    )
    variance = baseline_mean_variance * (1 + baseline_run_count / candidate_run_count)
    assumed = replace(
        runs,
        variance=np.full_like(runs.variance, variance),
        degrees_of_freedom=np.full_like(runs.degrees_of_freedom, baseline_run_count - 1),
    )
    return replace(estimates, runs=assumed)


def find_minimum_detectable_regression(
    estimates: PairedEstimates, margin: float, confidence_level: float, power: float
) -> float | None:
    """Return the smallest true regression that is significant with probability `power`, if any.

    It is the margin plus the detectable difference. For binary scores, a regression adds discordant
    questions and with them variance, so the probability is instead computed at the margin.

    Args:
        estimates: Of the candidate and the baseline.
        margin: The largest regression that does not matter.
        confidence_level: 1 - alpha.
        power: The probability of detecting it.
    """
    score_range = float(estimates.differences.compute_score_range(FIRST, SECOND))
    curve = build_power_curve(estimates, FIRST, SECOND, confidence_level)
    difference = find_detectable_difference(curve, estimates.question_count, power, score_range)
    if difference is None:
        return None
    if not estimates.is_exact(FIRST, SECOND):
        return margin + difference
    win_count = min(map(int, estimates.differences.count_discordant(FIRST, SECOND)))
    unit_regression = _find_binary_regression(
        win_count, estimates.question_count, margin / score_range, confidence_level, power
    )
    if unit_regression is None:
        return None
    if estimates.estimate.cluster_moments or estimates.runs:
        return max(unit_regression * score_range, margin + difference)
    return unit_regression * score_range


@lru_cache(maxsize=1024)  # a suite's benchmarks often have the same counts
def _find_binary_regression(
    win_count: int, question_count: int, margin: float, confidence_level: float, power: float
) -> float | None:
    """The candidate wins at the smaller observed rate r, and loses at r plus the regression."""
    win_rate = win_count / question_count
    wins, pmf = compute_binomial_support(question_count, win_rate, min_pmf=1e-5)
    grid = np.unique(np.linspace(wins[0], wins[-1], 9).round().astype(int))
    grid_losses = _find_critical_losses(grid, question_count, margin, confidence_level)
    critical_losses = np.interp(wins, grid, grid_losses).round()

    def compute_power(_: int, regression: float) -> float:
        loss_rate = min(1, (win_rate + regression) / (1 - win_rate))  # given no win
        return float(pmf @ compute_binomial_tail(critical_losses, question_count - wins, loss_rate))

    return find_detectable_difference(compute_power, question_count, power, 1 - 2 * win_rate)


def _find_critical_losses(
    wins: NDArray, question_count: int, margin: float, confidence_level: float
) -> NDArray:
    """Return, by bisection, the fewest losses that put the melded interval below -margin."""
    insufficient = wins.copy()
    sufficient = question_count - wins + 1
    while (sufficient - insufficient > 1).any():
        midpoint = (insufficient + sufficient) // 2
        losses = np.minimum(midpoint, question_count - wins)
        _, upper_bound = compute_melded_interval(wins, losses, question_count, confidence_level)
        significant_mask = upper_bound < -margin
        insufficient = np.where(significant_mask, insufficient, midpoint)
        sufficient = np.where(significant_mask, midpoint, sufficient)
    return sufficient
