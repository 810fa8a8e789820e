"""How many questions people must label for the prediction-powered test to detect a difference."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.stats import prediction_powered
from analysis.stats.arrays import FIRST, SECOND, VARIANCE_FLOOR
from analysis.stats.binomial import find_minimum_sample_size
from analysis.stats.differences import PairedDifferences
from analysis.stats.power import MAX_QUESTION_COUNT, compute_t_power
from analysis.stats.prediction_powered import MIN_LABEL_COUNT, PARAMETER_COUNT


@dataclass(frozen=True)
class LabelDesign:
    """The variances of one question's difference between two models.

    Attributes:
        label_variance: Of the difference in labels.
        residual_variance: Of the part of it that the judge's scores do not predict.
        score_range: R, the range of the labels.
        variance_slope: How fast `residual_variance` grows as the difference under test shrinks, for
            the skew guard of `paired_t.py`.
    """

    label_variance: float
    residual_variance: float
    score_range: float = 1.0
    variance_slope: float = 0.0

    @classmethod
    def from_pilot(cls, scores: NDArray, labels: NDArray) -> LabelDesign:
        """Return the variances on the questions that are labeled for both models.

        Args:
            scores: The judge's, with shape (2, questions).
            labels: With NaN where there is none.
        """
        shared_mask = ~np.isnan(labels).any(axis=0)
        fit = prediction_powered.fit_labels(scores, labels)
        residuals = np.subtract(*fit.residuals[:, shared_mask])
        residuals -= residuals.mean()
        skew = (residuals**3).sum() / max((residuals**2).sum(), VARIANCE_FLOOR)
        differences = PairedDifferences(prediction_powered.merge_labels(scores, labels))
        return cls(
            label_variance=float(np.var(np.subtract(*labels[:, shared_mask]), ddof=1)),
            residual_variance=float(np.var(residuals, ddof=PARAMETER_COUNT)),
            score_range=float(differences.compute_score_range(FIRST, SECOND)),
            variance_slope=max(float(-skew * np.sign(np.subtract(*fit.means))), 0),
        )

    @classmethod
    def from_agreement(cls, agreement: float, accuracy: float, variance: float) -> LabelDesign:
        """Return the variances for binary labels, if the judge errs on each answer independently.

        With agreement A and k = 2 A - 1, the judge's accuracy is q = 1 - A + k p, its slope is
        b = k p (1 - p) / (q (1 - q)), and the residual variance is
        (1 - b k)^2 `variance` + 2 b^2 A (1 - A). Our own.

        Args:
            agreement: A, the probability that the judge's score equals the label.
            accuracy: p, the mean label.
            variance: Of one question's difference in labels.

        >>> [LabelDesign.from_agreement(a, 0.5, 0.4).residual_variance for a in (0.5, 1)]
        [0.4, 0.0]
        """
        k = 2 * agreement - 1
        judge_accuracy = 1 - agreement + k * accuracy
        slope = k * accuracy * (1 - accuracy) / (judge_accuracy * (1 - judge_accuracy))
        error_variance = 2 * slope**2 * agreement * (1 - agreement)
        return cls(variance, (1 - slope * k) ** 2 * variance + error_variance)

    def remove_judge(self) -> LabelDesign:
        """Return the design in which the judge predicts nothing."""
        return replace(self, residual_variance=self.label_variance, variance_slope=0)

    def compute_power(
        self, label_count: int, question_count: int, difference: float, confidence_level: float
    ) -> float:
        """Return the t test's power for V = residual (1 / n - 1 / N) + label variance / N.

        The inflation and the guards are those of `prediction_powered.py`.

        Args:
            label_count: n.
            question_count: N.
            difference: The true difference in mean label.
            confidence_level: 1 - alpha.
        """
        n = label_count
        inflation = prediction_powered.compute_residual_inflation(n, question_count)
        null_variance = self.residual_variance + self.variance_slope * difference
        variance = inflation * null_variance * (1 / n - 1 / question_count)
        variance += self.label_variance / question_count
        variance += prediction_powered.compute_unobserved_error_variance(
            self.score_range, n, question_count
        )
        return compute_t_power(
            difference, float(variance), confidence_level, n - PARAMETER_COUNT, n, self.score_range
        )

    def find_label_count(
        self, question_count: int | None, difference: float, confidence_level: float, power: float
    ) -> int | None:
        """Return the fewest labeled questions that reach `power`; None if all of them do not.

        Args:
            question_count: N; None if there is no limit.
            difference: The true difference in mean label.
            confidence_level: 1 - alpha.
            power: The target.
        """
        limit = question_count or MAX_QUESTION_COUNT

        def has_power(label_count: int) -> bool:
            if label_count < MIN_LABEL_COUNT:
                return False
            n = min(label_count, limit)
            return self.compute_power(n, limit, difference, confidence_level) >= power

        return find_minimum_sample_size(has_power, limit, 1) if has_power(limit) else None
