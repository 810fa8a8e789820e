"""`SideColumns`: what each answer carries beside its score, such as a cost or a person's label."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError

FAILURES = ("unparsed", "truncated", "timed_out", "errored")
SCORE_FIELDS = ("labels", "labeled_scores", "failed_scores")  # in the unit of the scores
TEXT_FIELDS = ("keys", "answers", "responses", "reasons")
VECTOR_FIELDS = ("log_probabilities", "failure_counts")  # with a third axis
# For each array, the element that stands for no value. Its type decides the dtype.
EMPTY_VALUES: dict[str, float | str] = {
    **dict.fromkeys(("costs", "log_probabilities", *SCORE_FIELDS), np.nan),
    **dict.fromkeys(TEXT_FIELDS, ""),
    "missing_cost_counts": 0,
    "failure_counts": 0,
    "failure_rates": 0.0,
    "filled_rates": 0.0,
    "failed_or_filled_rates": 0.0,
}


@dataclass(frozen=True, eq=False, repr=False)
class SideColumns:
    """Arrays of shape (models, questions), each None unless it was requested and a log has it.

    An absent number is NaN, and an absent text is empty.

    Attributes:
        costs: Of one answer: the mean over the samples and runs that have a cost.
        missing_cost_counts: The number of scored answers that have no cost.
        cost_name: `dollars`, `tokens`, `seconds` or a column.
        run_costs: For each model, its costs in the shape of its `Runs.scores`.
        labels: A person's label: the mean over the samples that were labelled.
        labeled_scores: The mean score of those same samples.
        log_probabilities: Of shape (models, questions, options), and not normalized. They are those
            of a question's first sample.
        keys: The right answer. This and the next three are those of the worst-scored sample.
        answers: The model's answer, as it was extracted for comparison with the key.
        responses: The model's whole output.
        reasons: Why the answer failed, or the grader's explanation.
        failure_counts: Of shape (models, questions, 4): the number of answers with each of
            `FAILURES`.
        recorded_failures: Those of `FAILURES` that the logs can show.
        failure_rates: The proportion of the scored samples that have any failure.
        failed_scores: The mean score of those samples.
        filled_rates: The proportion of the samples that had no score, and count as wrong.
        failed_or_filled_rates: The proportion that are either. It is present with `filled_rates`.
    """

    costs: NDArray | None = None
    missing_cost_counts: NDArray | None = None
    cost_name: str = ""
    run_costs: tuple[NDArray, ...] | None = None
    labels: NDArray | None = None
    labeled_scores: NDArray | None = None
    log_probabilities: NDArray | None = None
    keys: NDArray | None = None
    answers: NDArray | None = None
    responses: NDArray | None = None
    reasons: NDArray | None = None
    failure_counts: NDArray | None = None
    recorded_failures: tuple[str, ...] = ()
    failure_rates: NDArray | None = None
    failed_scores: NDArray | None = None
    filled_rates: NDArray | None = None
    failed_or_filled_rates: NDArray | None = None

    def __repr__(self) -> str:
        return f"<SideColumns: {', '.join(self.arrays) or 'none'}>"

    @property
    def arrays(self) -> dict[str, NDArray]:
        """The arrays of shape (models, questions, ...) that are present, by field name."""
        return {name: array for name in EMPTY_VALUES if (array := getattr(self, name)) is not None}

    def validate(self, scores: NDArray) -> SideColumns:
        """Return a read-only copy, or raise `InputError` unless every array matches `scores`."""
        arrays = {name: _freeze_field(name, a, scores.shape) for name, a in self.arrays.items()}
        if "labels" in arrays and "labeled_scores" not in arrays:
            labeled_scores = np.where(np.isnan(arrays["labels"]), np.nan, scores)
            arrays["labeled_scores"] = _freeze_field("labeled_scores", labeled_scores, scores.shape)
        if "costs" in arrays and ((arrays["costs"] < 0) | np.isinf(arrays["costs"])).any():
            raise InputError("`costs` must be finite and at least 0, or NaN where one is missing.")
        return self._replace_arrays(arrays)

    def select_models(self, indices: Sequence[int]) -> SideColumns:
        selected = self._replace_arrays({n: a[list(indices)] for n, a in self.arrays.items()})
        run_costs = self.run_costs and tuple(self.run_costs[index] for index in indices)
        return replace(selected, run_costs=run_costs)

    def select_questions(self, indices: NDArray) -> SideColumns:
        selected = self._replace_arrays({n: a[:, indices] for n, a in self.arrays.items()})
        run_costs = self.run_costs and tuple(costs[:, indices] for costs in self.run_costs)
        return replace(selected, run_costs=run_costs)

    def map_scores(self, transform: Callable[[NDArray], NDArray]) -> SideColumns:
        """Return a copy with `transform` applied to each of `SCORE_FIELDS`."""
        arrays = self.arrays.items()
        return self._replace_arrays({n: transform(a) for n, a in arrays if n in SCORE_FIELDS})

    def _replace_arrays(self, arrays: dict[str, NDArray]) -> SideColumns:
        return replace(self, **arrays)  # type: ignore[arg-type]


def concatenate_side_columns(
    parts: Sequence[SideColumns], shapes: Sequence[tuple[int, ...]]
) -> SideColumns:
    """Return `parts` joined along the questions. `shapes` are those of their scores."""
    arrays = {}
    for name in dict.fromkeys(name for part in parts for name in part.arrays):
        blocks = [getattr(part, name) for part in parts]
        trailing_shape = max(block.shape[2:] for block in blocks if block is not None)
        padded_blocks = []
        for block, shape in zip(blocks, shapes, strict=True):
            padded = create_empty_array(name, (*shape, *trailing_shape))
            if block is not None:
                padded[tuple(map(slice, block.shape))] = block
            padded_blocks.append(padded)
        arrays[name] = np.concatenate(padded_blocks, axis=1)
    recorded = {failure for part in parts for failure in part.recorded_failures}
    joined = SideColumns(
        cost_name=max(part.cost_name for part in parts),
        recorded_failures=tuple(failure for failure in FAILURES if failure in recorded),
    )
    return joined._replace_arrays(arrays)


def create_empty_array(name: str, shape: tuple[int, ...]) -> NDArray:
    """Return an array for the field `name` that holds no values."""
    return np.full(shape, EMPTY_VALUES[name], _get_dtype(name))


def _get_dtype(name: str) -> type:
    return {str: object, int: np.int32, float: np.float64}[type(EMPTY_VALUES[name])]


def _freeze_field(name: str, values: NDArray, shape: tuple[int, ...]) -> NDArray:
    try:
        frozen: NDArray = np.array(values, _get_dtype(name))
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be a rectangular array of numbers: {error}") from None
    if frozen.shape[:2] != shape or frozen.ndim != (3 if name in VECTOR_FIELDS else 2):
        raise InputError(f"`{name}` has shape {frozen.shape}, and the scores have {shape}.")
    frozen.flags.writeable = False
    return frozen
