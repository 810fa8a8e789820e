"""The base class of every evaluator whose scores are kept in a `ScoreStore`."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.files.scores import RACE_LOGS, build_file_stem, get_score_paths
from analysis.racing.evaluator import EvaluatorError, RaceTask
from analysis.racing.store import ScoreStore
from analysis.readers.formats.exported import COLUMNS, escape_label, format_hash
from analysis.redaction import find_secrets, get_safe_cause, redact_settings, redact_text
from analysis.scoring.storage import write_atomically


class StoredEvaluator(ABC):
    """Implements `Evaluator`, given `score_questions`.

    Args:
        seed: Of the question order. Another order would test the same scores twice.
        settings: All else that decides a score. Credentials are removed before it is stored.

    Attributes:
        secrets: The credentials in `settings` and in the environment.
    """

    is_free = False

    def __init__(
        self,
        name: str,
        task: RaceTask,
        output_directory: Path,
        *,
        seed: int,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.secrets = find_secrets([name, settings])
        self.name = redact_text(name, self.secrets)
        self.task = task
        self.output_directory = output_directory
        identity = {
            "tool": task.tool,
            "task": task.name,
            "metric": task.metric,
            "filter": task.filter,
            "question_count": len(task.question_ids),
            "content_hash": task.content_hash,
            "seed": seed,
            "settings": settings or {},
        }
        self.store = ScoreStore(
            output_directory, self.name, redact_settings(identity, self.secrets)
        )
        self._scores_path, self._record_path = get_score_paths(output_directory, self.name)

    @abstractmethod
    def score_questions(self, pending_ids: Sequence[str], round_ids: Sequence[str]) -> None:
        """Score `pending_ids`, and call `self.store.add_score` as each score arrives.

        Args:
            pending_ids: Never empty. A question that failed must be left without a score.
            round_ids: The whole round, which is the same for every model and after a resume.
        """

    def create_log_directory(self) -> Path:
        """Return the directory for the tool's own logs, which `load` knows were stopped early."""
        directory = self.output_directory / RACE_LOGS / build_file_stem(self.name)
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def open(self, stack: ExitStack) -> None:
        has_other_scores = self._scores_path.exists() and not self.store.path.exists()
        if has_other_scores or self._record_path.exists():
            raise InputError(
                f"{self.output_directory} has scores of {self.name} that this race cannot resume. "
                "Nothing was changed. Set `out` to another directory.",
                "different_run",
            )
        self.store.open(stack)

    def get_scores(self) -> Mapping[str, float]:
        return self.store.scores

    def evaluate_round(self, question_ids: Sequence[str]) -> None:
        try:
            self.score_questions(self.store.list_pending(question_ids), question_ids)
        except (Exception, SystemExit) as error:
            is_described = isinstance(error, InputError)
            cause = error if is_described else f"{self.name} raised {type(error).__name__}: {error}"
            raise self._create_error(str(cause)) from get_safe_cause(error, self.secrets)
        if pending_ids := self.store.list_pending(question_ids):
            raise self._create_error(f"{self.name} gave no score for question {pending_ids[0]}.")

    def _create_error(self, cause: str) -> EvaluatorError:
        return EvaluatorError(
            f"{redact_text(cause, self.secrets)}\nThe race stopped with no verdict. Its scores "
            f"are stored in {self.output_directory}; fix the cause and run it again to resume."
        )

    def write_results(self, question_ids: Sequence[str]) -> None:
        """Write the long table of `read --csv`, which states that the scores were stopped early."""
        labels = {
            "benchmark": self.task.name,
            "task": self.task.name,
            "model": self.name,
            "metric": self.task.metric,
            "filter": self.task.filter,
            "direction": "lower" if self.task.lower_is_better else "higher",
            "bounds": "0,1",
            "aggregation": "questions stopped",
            "tool": self.task.tool,
        }
        shared_cells = {column: escape_label(label) for column, label in labels.items()}
        buffer = io.StringIO()
        writer = csv.DictWriter(buffer, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for question_id in question_ids:
            cells = {
                "question": escape_label(question_id),
                "score": self.store.scores[question_id],
                "question_hash": format_hash(self.task.question_hashes.get(question_id, 0)),
            }
            writer.writerow(shared_cells | cells)
        write_atomically(self._scores_path, buffer.getvalue(), self.store.directory)
