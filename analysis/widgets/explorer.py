"""The upset explorer: two models of known accuracy, and a benchmark that may misrank them."""

from typing import Any

import traitlets

from analysis.tables import validation
from analysis.tables.upsets import validate_correlation
from analysis.widgets.base import Widget, bundle_sources, encode_payload

MAX_QUESTION_COUNT = 1_000_000  # equals the limit in numbers.js
SLIDER_VALUES: dict[str, tuple[Any, ...]] = {
    "questions": (
        *(30, 50, 100, 164, 200, 300, 500, 700),
        *(1_000, 1_500, 2_000, 3_000, 5_000, 7_000, 10_000, 14_042),
    ),
    "gap": tuple(half_points / 200 for half_points in range(1, 21)),
    "correlation": (0, 0.15, 0.3, 0.45, 0.6, 0.75),  # 70% and 80% allow at most 0.76
}


class UpsetExplorer(Widget):
    """Curves, simulated runs and the exact probability of an upset, for two known accuracies.

    Attributes:
        questions: The size of the benchmark, from 1 to 1,000,000.
        accuracy: The first model's true accuracy, from 0 to 1.
        gap: The second model's true accuracy minus the first's. It may be negative.
        correlation: Between the two models' right and wrong answers, as in `upset`.

    Each follows the widget's inputs both ways in a live notebook.
    """

    _esm = bundle_sources(
        "base.js",
        "numbers.js",
        "slider.js",
        "explorer-statistics.js",
        "explorer-inputs.js",
        "explorer-chart.js",
        "explorer.js",
    )
    _css = bundle_sources("base.css", "explorer.css")

    questions = traitlets.Int(100).tag(sync=True)
    accuracy = traitlets.Float(0.7).tag(sync=True)
    gap = traitlets.Float(0.03).tag(sync=True)
    correlation = traitlets.Float(0).tag(sync=True)

    def __init__(
        self,
        *,
        questions: int = 100,
        accuracy: float = 0.7,
        gap: float = 0.03,
        correlation: float = 0,
    ) -> None:
        super().__init__(
            packed=encode_payload(SLIDER_VALUES),
            questions=questions,
            accuracy=accuracy,
            gap=gap,
            correlation=correlation,
        )

    @traitlets.validate("questions")
    def _validate_question_count(self, proposal: dict[str, Any]) -> int:
        return validation.validate_count("questions", proposal["value"], 1, MAX_QUESTION_COUNT)

    @traitlets.validate("accuracy", "gap", "correlation")
    def _validate_joint_distribution(self, proposal: dict[str, Any]) -> Any:
        values = {name: getattr(self, name) for name in ("accuracy", "gap", "correlation")}
        values[proposal["trait"].name] = proposal["value"]
        first = validation.validate_fraction("accuracy", values["accuracy"])
        second = validation.validate_fraction("accuracy + gap", round(first + values["gap"], 12))
        validate_correlation(min(first, second), max(first, second), values["correlation"])
        return proposal["value"]
