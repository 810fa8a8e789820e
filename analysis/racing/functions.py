"""The `Evaluator` that calls a Python function with a list of items, for a score of each."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.racing.evaluator import Evaluator, EvaluatorError, RaceTask
from analysis.racing.item_digests import hash_items
from analysis.racing.stored_evaluator import StoredEvaluator

type ScoreFunction = Callable[[list[Any]], Iterable[float]]

MAX_BATCH_SIZE = 100  # bounds the work that is lost when a call raises


def create_evaluators(
    functions: Mapping[str, ScoreFunction], questions: Any, output_directory: Path, *, seed: int
) -> tuple[RaceTask, list[Evaluator]]:
    """Return the task and the evaluators. `questions` is a sequence, or a mapping from ids."""
    for name, function in functions.items():
        if not (isinstance(name, str) and name.strip() and callable(function)):
            raise InputError(
                "`models` must map each name to a function, got "
                f"{name!r} with a value of type {type(function).__name__}."
            )
    items = _index_items(questions)
    digests = hash_items(items)
    task = RaceTask(
        list(items),
        hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest(),
        tool="functions",
        question_hashes={key: int(digest[:8], 16) for key, digest in digests.items()},
        has_positional_ids=not _has_ids(questions),
    )
    return task, [
        FunctionEvaluator(name, function, items, task, output_directory, seed=seed)
        for name, function in functions.items()
    ]


class FunctionEvaluator(StoredEvaluator):
    """A function is identified by its name alone, so that it can be repaired before a resume."""

    def __init__(
        self,
        name: str,
        function: ScoreFunction,
        items: Mapping[str, Any],
        task: RaceTask,
        output_directory: Path,
        *,
        seed: int,
    ) -> None:
        super().__init__(name, task, output_directory, seed=seed)
        self._function = function
        self._items = items

    def score_questions(self, pending_ids: Sequence[str], round_ids: Sequence[str]) -> None:
        for batch_ids in batched(pending_ids, MAX_BATCH_SIZE):
            returned = self._function([self._items[question_id] for question_id in batch_ids])
            try:
                self._store_scores(batch_ids, returned)
            except _InvalidScoresError:
                self.store.remove_scores(batch_ids)
                raise
            if unscored_ids := self.store.list_pending(batch_ids):
                raise EvaluatorError(
                    f"{self.name} returned None or NaN for question {unscored_ids[0]}."
                )

    def _store_scores(self, batch_ids: Sequence[str], returned: Any) -> None:
        """Store a generator's scores as it yields them, and others once all are validated."""
        pairs = (pair for pair in self._pair_scores(batch_ids, returned) if not math.isnan(pair[1]))
        if isinstance(returned, Iterator):
            for question_id, score in pairs:
                self.store.add_score(question_id, score)
        else:
            self.store.add_scores(dict(pairs))

    def _pair_scores(self, batch_ids: Sequence[str], returned: Any) -> Iterator[tuple[str, float]]:
        expected = f"{self.name} must return one score for each of its {len(batch_ids):,} items"
        if not _is_ordered_collection(returned):
            raise _InvalidScoresError(f"{expected}, got a value of type {type(returned).__name__}.")
        score_count = 0
        for score_count, value in enumerate(returned, start=1):
            if score_count > len(batch_ids):
                raise _InvalidScoresError(f"{expected}, got more.")
            question_id = batch_ids[score_count - 1]
            yield question_id, self._convert_score(value, question_id)
        if score_count < len(batch_ids):
            raise _InvalidScoresError(f"{expected}, got {score_count:,}.")

    def _convert_score(self, value: Any, question_id: str) -> float:
        """Return `value` as a float, which is NaN for a question that failed."""
        if value is None or value is pd.NA:
            return math.nan
        is_number = hasattr(value, "__float__") and not isinstance(value, str | bytes)
        if is_number and not (value < 0 or value > 1):
            return float(value)
        actual = value if is_number else f"a value of type {type(value).__name__}"
        raise _InvalidScoresError(
            f"{self.name}'s score for question {question_id} must be a number from 0 to 1, "
            f"got {actual}."
        )


class _InvalidScoresError(EvaluatorError):
    """A call's scores are misaligned or on another scale, so none of them can be trusted."""


def _is_ordered_collection(value: Any) -> bool:
    """Return whether iterating over `value` gives its items in order, and not keys or letters."""
    is_excluded = isinstance(value, str | bytes | Mapping | Set) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not is_excluded


def _has_ids(questions: Any) -> bool:
    return isinstance(questions, Mapping | pd.Series)


def _index_items(questions: Any) -> dict[str, Any]:
    """Return the items by id, which for a sequence is the index."""
    if _has_ids(questions):
        pairs = [(str(key), item) for key, item in questions.items()]
    elif _is_ordered_collection(questions) or hasattr(questions, "column_names"):  # a Dataset
        pairs = [(str(index), item) for index, item in enumerate(questions)]
    else:
        raise InputError(
            "For functions, `questions` must be a sequence of items or a mapping from ids to "
            f"items, got {type(questions).__name__}. For a DataFrame, pass `.to_dict('records')`."
        )
    if not pairs:
        raise InputError("`questions` is empty.")
    question_id, count = Counter(key for key, _ in pairs).most_common(1)[0]
    if count > 1:
        raise InputError(f"`questions` has {count} ids that are {question_id!r} as text.")
    return dict(pairs)
