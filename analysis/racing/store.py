"""One model's scores in a race, in OUT/.race/<model>/scores.jsonl. Format version 1.

The first line is the identity of the run. Each later line is `[question id, score]`, appended as
the score arrives; a null score withdraws an earlier one. A killed process can leave only an
incomplete last line, which is removed when the store is next opened.
"""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from analysis.errors import InputError
from analysis.files.scores import build_file_stem
from analysis.racing.evaluator import EvaluatorError

FORMAT_VERSION = 1
STORE_DIRECTORY = ".race"
JOURNAL_NAME = "scores.jsonl"


class ScoreStore:
    """An append-only journal of scores. Scores may be added from any thread.

    Attributes:
        identity: All that decides a score, as JSON types. A resumed run must match it.
        scores: By question id.
    """

    def __init__(self, output_directory: Path, model: str, identity: Mapping[str, Any]) -> None:
        self.model = model
        self.directory = output_directory / STORE_DIRECTORY / build_file_stem(model)
        self.path = self.directory / JOURNAL_NAME
        self.identity = {"format_version": FORMAT_VERSION, "model": model, **identity}
        self.scores: dict[str, float] = {}
        self._file: BinaryIO
        self._thread_lock = threading.Lock()

    def open(self, stack: ExitStack) -> None:
        """Load the journal, and lock it against other processes until `stack` exits."""
        with self._translate_errors():
            self.directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(self.directory / "lock", timeout=0))
            self._file = stack.enter_context(self.path.open("a+b"))
            stack.callback(os.fsync, self._file)
            self._file.seek(0)
            complete_lines, newline, _ = self._file.read().rpartition(b"\n")
            self._load_lines(complete_lines.splitlines())
            # With no scores there is nothing to resume, so corrected settings are accepted.
            self._file.truncate(len(complete_lines + newline) if self.scores else 0)
        if not self.scores:
            self._append_lines([self.identity])

    def list_pending(self, question_ids: Iterable[str]) -> list[str]:
        """Return those of `question_ids` that have no score."""
        return [question_id for question_id in question_ids if question_id not in self.scores]

    def add_score(self, question_id: str, score: float) -> None:
        """Store one score, as `add_scores` does."""
        self.add_scores({question_id: score})

    def add_scores(self, scores: Mapping[str, float]) -> None:
        """Store scores by question id, before returning. A question's first score is final.

        Raises:
            EvaluatorError: Unless each score is from 0 to 1.
        """
        for question_id, score in scores.items():
            if not 0 <= score <= 1:
                raise EvaluatorError(
                    f"{self.model}'s score for question {question_id} must be from 0 to 1, "
                    f"got {score}."
                )
        with self._thread_lock:
            new_scores = {key: float(scores[key]) for key in self.list_pending(scores)}
            self._append_lines(new_scores.items())
            self.scores |= new_scores

    def remove_scores(self, question_ids: Iterable[str]) -> None:
        """Withdraw scores that proved invalid after they were stored."""
        with self._thread_lock:
            removed_ids = [key for key in question_ids if self.scores.pop(key, None) is not None]
            self._append_lines((question_id, None) for question_id in removed_ids)

    def _append_lines(self, values: Iterable[Any]) -> None:
        with self._translate_errors():
            self._file.write("".join(f"{json.dumps(value)}\n" for value in values).encode())
            self._file.flush()

    def _load_lines(self, lines: list[bytes]) -> None:
        stored_identity = {}
        for line_number, line in enumerate(lines, start=1):
            try:
                if line_number == 1:
                    stored_identity = {**json.loads(line)}
                    self._check_version(stored_identity["format_version"])
                else:
                    self._load_score(*json.loads(line))
            except InputError:
                raise
            except (KeyError, TypeError, ValueError):
                raise InputError(
                    f"{self.path}, line {line_number}, is corrupt. Nothing was changed. "
                    "Restore the file, or set `out` to another directory."
                ) from None
        if self.scores:
            self._check_identity(stored_identity)

    def _load_score(self, question_id: str, score: float | None) -> None:
        if score is None:
            del self.scores[question_id]
        elif 0 <= score <= 1:
            self.scores[question_id] = score
        else:
            raise ValueError

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this release reads version "
                f"{FORMAT_VERSION}. Upgrade whichmodel."
            )

    def _check_identity(self, stored_identity: Mapping[str, Any]) -> None:
        stored, current = _flatten_settings(stored_identity), _flatten_settings(self.identity)
        differences = [
            f"{key} was {stored.get(key, 'unset')}, now {current.get(key, 'unset')}"
            for key in stored | current
            if stored.get(key) != current.get(key)
        ]
        if differences:
            raise InputError(
                f"{self.directory} contains a different run: {'; '.join(differences)}. Nothing was "
                "changed. Use the earlier settings, or set `out` to another directory.",
                "different_run",
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise InputError(
                f"Another process is scoring {self.model} into {self.directory.parents[1]}. "
                "Let it finish, or set `out` to another directory."
            ) from None
        except OSError as error:
            raise InputError(
                f"Could not write {self.path}: {error.strerror}. The stored scores are intact; "
                "fix the cause and run again.",
                "write_failed",
            ) from error


def _flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Return each value as JSON text, by its dotted path."""
    flattened: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flattened |= _flatten_settings(value, f"{prefix}{key}.")
        else:
            flattened[f"{prefix}{key}"] = json.dumps(value, sort_keys=True)
    return flattened
