"""What stops a gate that would pass on too few labels, or on reversed ones."""

from numpy.typing import NDArray

from analysis.data.diagnostics import create_acceptable
from analysis.data.results import Results
from analysis.errors import InputError
from analysis.stats import label_gate
from analysis.stats.noninferiority import RegressionTest
from analysis.stats.prediction_powered import is_opposed
from analysis.tables.context import AnalysisContext
from analysis.tables.gate_checks import raise_blocking

OPPOSED_LABELS = "opposed_labels"


def check_gate_labels(test: RegressionTest, context: AnalysisContext, level: float) -> None:
    """Raise `InputError` if `context` has labels that are too doubtful for `test` to pass on."""
    if context.labels is None:
        return
    _check_label_direction(context.results, context.labels)
    label_count = label_gate.count_gate_labels(context.labels)
    if label_count is None:
        return
    task = "average" if context.results.tasks else context.results.source.task
    location = f" on {task}" if task else ""
    uncorrected = RegressionTest(context.uncorrected.evidence, test.sign, test.margin)
    if label_count < label_gate.MIN_GATE_LABEL_COUNT:
        cause = (
            f"It needs at least {label_gate.MIN_GATE_LABEL_COUNT} labels for each model"
            f"{location}, and one has {label_count}."
        )
    elif label_gate.has_unrefuted_regression(test, uncorrected, level):
        cause = (
            f"The judge finds a significant regression{location}, and {label_count:,} labels for "
            "each model are too few to confirm or refute it."
        )
    else:
        return
    raise InputError(
        f"The gate stopped. {cause} Label more questions: `whichmodel label` extends a sheet.",
        "too_few_labels",
    )


def _check_label_direction(results: Results, labels: NDArray) -> None:
    if OPPOSED_LABELS in results.source.accepted_codes or not is_opposed(results.scores, labels):
        return
    message = (
        "The labels fall as the judge's scores rise. A label must measure what the score does: "
        "1 or yes where the judge should give 1."
    )
    raise_blocking([create_acceptable(OPPOSED_LABELS, message, "If the judge is that wrong")])
