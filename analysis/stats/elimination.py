"""The rule of a race: which models to eliminate after each round, and when to stop.

Each of M models has an e-value against each rival, from `betting`. A model is eliminated when a
rival's e-value for "better than it" reaches (M - 1) / alpha. With a margin, the race also stops
when one model's e-value for "not worse by the margin" reaches that against every survivor.

The e-value decreases in the null mean. So a rival can eliminate a best model, or win although it
is more than the margin behind, only if its e-value at their true difference reaches the threshold.
For the M - 1 rivals together, that has probability at most alpha.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.stats import betting
from analysis.stats.sequential import create_beta_bets

MIN_ROUND_SIZE = 10
ROUND_GROWTH_FACTOR = 1.05
LONG_FIRST_ROUND_DIVISOR = 8
MIN_LONG_FIRST_ROUND_SIZE, MAX_LONG_FIRST_ROUND_SIZE = 25, 250
LONG_ROUND_GROWTH_FACTOR = 1.5
BLOCK_ELEMENT_COUNT = 2**13  # of the paired differences that are in memory at once


@dataclass(frozen=True)
class RaceRule:
    """The settings of a race. They and the scores decide its result, so a race can be resumed.

    Attributes:
        question_count: N, the number of questions available.
        confidence_level: 1 - alpha.
        margin: The largest difference that does not matter.
        finite_population: Whether the means are those of exactly these N questions.
        is_gate: Whether model 0 is a candidate and model 1 its baseline. The candidate then loses
            if it is worse by more than the margin, and wins if it is not; alpha / 2 for each.
        has_long_rounds: Whether each round has a fixed cost, as when it loads every model again.
    """

    question_count: int
    confidence_level: float = 0.95
    margin: float = 0.0
    finite_population: bool = False
    is_gate: bool = False
    has_long_rounds: bool = False

    @property
    def population_size(self) -> int | None:
        return self.question_count if self.finite_population else None

    @cached_property
    def round_sizes(self) -> list[int]:
        """The cumulative number of questions at the end of each round.

        >>> RaceRule(1000).round_sizes[:3], RaceRule(1000).round_sizes[-3:]
        ([10, 20, 30], [908, 953, 1000])
        >>> RaceRule(1000, has_long_rounds=True).round_sizes
        [125, 188, 282, 423, 634, 951, 1000]
        """
        size, growth_factor = MIN_ROUND_SIZE, ROUND_GROWTH_FACTOR
        if self.has_long_rounds:
            size = max(self.question_count // LONG_FIRST_ROUND_DIVISOR, MIN_LONG_FIRST_ROUND_SIZE)
            size, growth_factor = min(size, MAX_LONG_FIRST_ROUND_SIZE), LONG_ROUND_GROWTH_FACTOR
        sizes = []
        while size < self.question_count:
            sizes.append(size)
            size = max(round(size * growth_factor), size + MIN_ROUND_SIZE)
        return [*sizes, self.question_count]

    @cached_property
    def bets(self) -> betting.Bets:
        """The prior on the bet. Stored races with long rounds and no option used the beta prior."""
        has_option = self.margin or self.finite_population or self.is_gate
        if self.has_long_rounds and not has_option:
            return create_beta_bets()
        return betting.create_geometric_bets(self.question_count)

    def compute_log_threshold(self, model_count: int) -> float:
        """Return the logarithm of the e-value that decides a pair, among `model_count` models."""
        test_count = 2 if self.is_gate else model_count - 1
        return float(np.log(test_count / (1 - self.confidence_level)))

    def build_null_means(self, model_count: int) -> NDArray:
        """Return the null means of row minus column, with shape (tests, models, models).

        The first test eliminates the column. A second one lets the row win within the margin.
        """
        if self.is_gate:
            return np.array([[[0, -self.margin], [self.margin, 0]]])
        null_means = [0, -self.margin] if self.margin else [0]
        return np.multiply.outer(null_means, 1 - np.eye(model_count))


class RaceState:
    """The progress of a race. A higher score is better.

    Attributes:
        survivors: The indices of the models that are not eliminated.
        question_count: The number of questions that the survivors have answered.
        question_counts: The same, for each model.
        round_sizes: `question_count` after each round so far.
        eliminated_by: The index of the model that eliminated each one, or -1.
        winner: A model's index, or None.
    """

    def __init__(self, rule: RaceRule, model_count: int) -> None:
        self.rule = rule
        self.survivors = np.arange(model_count)
        self.question_count = 0
        self.question_counts = np.zeros(model_count, int)
        self.round_sizes: list[int] = []
        self.eliminated_by = np.full(model_count, -1)
        self.winner: int | None = None
        self._log_threshold = rule.compute_log_threshold(model_count)
        # The last two axes of these are the survivors, as row and column.
        self._null_means = rule.build_null_means(model_count)
        self._sums = np.zeros((model_count, model_count))
        self._log_wealth = np.zeros((len(rule.bets.sizes), *self._null_means.shape))

    @property
    def is_finished(self) -> bool:
        return self.winner is not None or self.question_count == self.rule.question_count

    @property
    def next_size(self) -> int:
        """`question_count` at the end of the next round."""
        return self.rule.round_sizes[bisect_right(self.rule.round_sizes, self.question_count)]

    def add_round(self, scores: NDArray) -> None:
        """Eliminate models and look for a winner, given the survivors' scores on new questions.

        Args:
            scores: From 0 to 1, with shape (survivors, questions).
        """
        block_size = max(BLOCK_ELEMENT_COUNT // len(scores) ** 2, 1)
        for start in range(0, scores.shape[1], block_size):
            self._add_scores(scores[:, start : start + block_size].astype(float))
        self.question_counts[self.survivors] = self.question_count
        self.round_sizes.append(self.question_count)
        log_e_values = self._compute_log_e_values()
        if log_e_values.max() >= self._log_threshold or self.is_finished:
            self._eliminate_models(log_e_values[0])
            self.winner = self._find_winner()

    def _add_scores(self, scores: NDArray) -> None:
        differences = scores[:, None] - scores
        returns = betting.compute_returns(
            differences,
            self._null_means,
            self.rule.bets,
            self.rule.population_size,
            self._sums,
            self.question_count,
        )
        self._log_wealth += betting.compute_log_wealth(returns)
        self._sums += differences.sum(axis=-1)
        self.question_count += scores.shape[1]

    def _compute_log_e_values(self) -> NDArray:
        """Return the evidence that the row's lead exceeds each null mean.

        There is none unless the observed lead does, so models cannot eliminate each other in a
        cycle. It is infinite if the rest of a finite population cannot change the answer.
        """
        null_means = self._null_means + betting.SUM_TOLERANCE / self.question_count
        log_e_values = betting.mix_log_wealth(self._log_wealth, self.rule.bets)
        if population_size := self.rule.population_size:
            minimum = betting.compute_minimum_mean(self._sums, self.question_count, population_size)
            log_e_values[minimum > null_means] = np.inf
        return np.where(self._sums / self.question_count > null_means, log_e_values, -np.inf)

    def _eliminate_models(self, log_e_values: NDArray) -> None:
        eliminated_mask = log_e_values.max(axis=0) >= self._log_threshold
        if not eliminated_mask.any():
            return
        # The rival with the most evidence; of several that are certain, the one that leads most.
        ranking = np.lexsort((-self._sums, -log_e_values.round(9)), axis=0)
        eliminators = self.survivors[ranking[0]]
        self.eliminated_by[self.survivors[eliminated_mask]] = eliminators[eliminated_mask]
        self.survivors = self.survivors[~eliminated_mask]
        pair_indices = (..., *np.ix_(~eliminated_mask, ~eliminated_mask))
        self._null_means = self._null_means[pair_indices]
        self._sums = self._sums[pair_indices]
        self._log_wealth = self._log_wealth[pair_indices]

    def _find_winner(self) -> int | None:
        if len(self.survivors) == 1 or self.question_count == self.rule.population_size:
            return int(self.survivors[0])  # the survivors of a whole population are exactly tied
        if len(self._null_means) == 1:
            return None
        within_margin_mask = self._compute_log_e_values()[1] >= self._log_threshold
        np.fill_diagonal(within_margin_mask, True)
        candidates = np.flatnonzero(within_margin_mask.all(axis=1))
        if not len(candidates):
            return None
        return int(self.survivors[candidates[self._sums[candidates, 0].argmax()]])


def compute_lead_bounds(
    differences: NDArray, rule: RaceRule, model_count: int
) -> tuple[float, float]:
    """Return the lower and the upper bound on a mean difference, each at the race's threshold.

    Args:
        differences: Of two models' scores, in the order of the race.
        rule: The settings.
        model_count: M, the number of models at the start of the race.
    """
    arguments = rule.compute_log_threshold(model_count), rule.bets, rule.population_size
    lower_bound = betting.compute_lower_bound(differences, *arguments)
    upper_bound = -betting.compute_lower_bound(-differences, *arguments)
    return lower_bound, upper_bound


def replay_race(scores: NDArray, rule: RaceRule) -> RaceState:
    """Return the end of a race in which every score is known.

    Args:
        scores: With shape (models, questions), in the order of the race.
        rule: The settings.

    >>> state = replay_race(np.array([[0] * 100, [1] * 100]), RaceRule(100))
    >>> state.winner, state.question_counts.tolist()
    (1, [10, 10])
    """
    state = RaceState(rule, len(scores))
    while not state.is_finished:
        state.add_round(scores[state.survivors, state.question_count : state.next_size])
    return state
