"""What the elimination loop knows of a task, and of the models that are scored on it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol

from analysis.errors import InputError


class EvaluatorError(InputError):
    """An evaluator failed to score a question. The race stops, and can be resumed."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "evaluator_failed")


@dataclass(frozen=True)
class RaceTask:
    """The questions of a race, and the metric that scores them from 0 to 1.

    `name`, `metric`, `filter` and the ids are those that `load` reports for the tool's own logs,
    so that stored results pair with the race's.

    Attributes:
        question_ids: Unique, in any order. The race shuffles them by its seed.
        content_hash: Changes whenever a question's content does, which prevents a resume.
        question_hashes: By id, the `content` that the tool's reader computes, if it is known.
        key_hashes: Likewise, of the answer key, where that is no part of the content.
        has_positional_ids: Whether the ids only count the items of a sequence.
        protocol: What that reader requires to be equal between models, such as the shots.
    """

    question_ids: Sequence[str]
    content_hash: str
    tool: str
    name: str = ""
    metric: str = "score"
    filter: str = ""
    lower_is_better: bool = False
    question_hashes: Mapping[str, int] = field(default_factory=dict)
    key_hashes: Mapping[str, int] = field(default_factory=dict)
    has_positional_ids: bool = False
    protocol: Mapping[str, Any] = field(default_factory=dict)


class Evaluator(Protocol):
    """One model's source of scores. `StoredEvaluator` implements all but `evaluate_round`."""

    @property
    def name(self) -> str:
        """The model's name in the results."""

    @property
    def is_free(self) -> bool:
        """Whether its scores existed before the race, and so are not counted as evaluations."""

    def open(self, stack: ExitStack) -> None:
        """Load the stored scores, and lock them until `stack` exits."""

    def get_scores(self) -> Mapping[str, float]:
        """Return every stored score, by question id."""

    def evaluate_round(self, question_ids: Sequence[str]) -> None:
        """Score and store those of `question_ids` that have no score, or raise.

        Args:
            question_ids: The whole round, including questions that were scored before an
                interruption. Every model gets the same rounds.
        """

    def write_results(self, question_ids: Sequence[str]) -> None:
        """Write the file from which `load` reads the scores of `question_ids`."""
