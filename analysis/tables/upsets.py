"""`upset`: the exact probability that a benchmark misorders two models of known accuracy."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from analysis.errors import InputError
from analysis.stats import rank_reversal
from analysis.tables import validation
from analysis.tables.base import AnalysisResult, build_frame

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 1e-12  # for floating-point error at the end of a range
MIN_RELATIVE_PROBABILITY = 1e-4  # of a score that is drawn, to that of the likeliest


@dataclass(frozen=True)
class Upset(AnalysisResult):
    """The result of `upset`.

    Attributes:
        upset: The probability that the weak model ties or wins.
        tie: The part of that which is a tie.
        independent_upset: With `independent_tie`, the same with no correlation.
        correlation_range: The lowest and highest correlation that these accuracies allow.
        smallest_benchmark: The size from which upsets stay rarer than `under`; None if ten
            million questions are not enough.
    """

    questions: int
    weak: float
    strong: float
    correlation: float
    upset: float
    tie: float
    independent_upset: float
    independent_tie: float
    correlation_range: tuple[float, float]
    under: float
    smallest_benchmark: int | None

    @property
    def score_distributions(self) -> "pd.DataFrame":
        """The probability of each plausible `score`, for the `weak` and the `strong` model."""
        weak, strong = (
            rank_reversal.compute_score_distribution(self.questions, accuracy)
            for accuracy in (self.weak, self.strong)
        )
        counts = np.flatnonzero(weak + strong > MIN_RELATIVE_PROBABILITY * weak.max())
        return build_frame(
            {"score": counts / self.questions, "weak": weak[counts], "strong": strong[counts]}
        )


def upset(
    questions: int, weak: float, strong: float, correlation: float = 0.0, *, under: float = 0.05
) -> Upset:
    """How often the truly weaker model ties or wins.

    Args:
        questions: The size of the benchmark.
        weak: The weaker model's true accuracy, from 0 to 1.
        strong: The stronger model's.
        correlation: Between the two models' right and wrong answers to the same questions.
        under: The probability of an upset that `smallest_benchmark` gets below.

    >>> round(upset(100, 0.70, 0.73).upset, 3)
    0.347
    """
    questions = validation.validate_count(
        "questions", questions, 1, rank_reversal.MAX_QUESTION_COUNT
    )
    weak = validation.validate_fraction("weak", weak)
    strong = validation.validate_fraction("strong", strong)
    under = validation.validate_fraction("under", under, 1e-9, 0.5)
    if weak > strong:
        raise InputError(f"`weak` ({weak:g}) is above `strong` ({strong:g}). Swap them.")
    correlation = validate_correlation(weak, strong, correlation)
    probability, tie = rank_reversal.compute_reversal_probability(
        questions, weak, strong, correlation
    )
    independent, independent_tie = rank_reversal.compute_reversal_probability(
        questions, weak, strong
    )
    return Upset(
        questions=questions,
        weak=weak,
        strong=strong,
        correlation=correlation,
        upset=probability,
        tie=tie,
        independent_upset=independent,
        independent_tie=independent_tie,
        correlation_range=rank_reversal.compute_correlation_range(weak, strong),
        under=under,
        smallest_benchmark=rank_reversal.find_minimum_benchmark_size(
            weak, strong, correlation, under
        ),
    )


def validate_correlation(weak: float, strong: float, correlation: float) -> float:
    """Return `correlation` if binary scores with means `weak` and `strong` can have it."""
    correlation = validation.validate_number("correlation", correlation, -inf, inf)
    minimum, maximum = rank_reversal.compute_correlation_range(weak, strong)
    if not minimum - TOLERANCE <= correlation <= maximum + TOLERANCE:
        # Rounded inward, so that either end is a valid value.
        raise InputError(
            f"Models with accuracies {weak:g} and {strong:g} cannot have answers correlated "
            f"{correlation:g}. The possible range is {_round_bound(minimum, ROUND_CEILING):g} to "
            f"{_round_bound(maximum, ROUND_FLOOR):g}."
        )
    return correlation


def _round_bound(bound: float, rounding: str) -> float:
    return float(Decimal(f"{bound:z.12f}").quantize(Decimal("0.001"), rounding))
