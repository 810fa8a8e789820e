"""A scored model's two files: its answers as CSV, and its run record as JSON. Format version 1."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from analysis.errors import InputError
from analysis.files.dialect import ENCODING, iterate_named_rows

FORMAT_VERSION = 1
COLUMNS = ("subject", "row", "answer", "correct")  # and then logp_A, logp_B...
NO_SUBJECT = "questions"
CHECKPOINTS = ".checkpoints"
RACE_LOGS = "race-logs"  # the directory of a tool's own logs, in a race's output directory
RECORD_TYPES = {"format_version": int, "model": str, "questions": int}
RECORD_TYPES |= {"protocol": str, "shots": int, "sample_hash": str}


class Answer(NamedTuple):
    subject: str
    row: int
    letter: str
    correct: int
    logps: Sequence[float]  # one for each option
    cluster: str = ""  # in a last column, if the questions have groups other than subjects

    @property
    def id(self) -> str:
        return f"{self.subject}/{self.row}"


def build_file_stem(model: str) -> str:
    """Return `model` as a file name that is valid on every system, and is not hidden."""
    return re.sub(r"[^\w.+@-]|^\.", "_", model.replace("/", "__"))


def get_score_paths(output_directory: Path, model: str) -> tuple[Path, Path]:
    """Return the paths of `model`'s answers and of its run record."""
    stem = build_file_stem(model)
    return output_directory / f"{stem}.csv", output_directory / f"{stem}.json"


def get_option_letters(answers: Sequence[Answer]) -> str:
    """Return the letter of each `logp_` column: at least A to D."""
    option_count = max(4, *(len(answer.logps) for answer in answers))
    return ascii_uppercase[:option_count]


def format_answers_csv(answers: Sequence[Answer]) -> str:
    """Return the text of the CSV file."""
    option_letters = get_option_letters(answers)
    has_clusters = any(answer.cluster for answer in answers)
    header = [*COLUMNS, *(f"logp_{letter}" for letter in option_letters)]
    if has_clusters:
        header.append("cluster")
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    for answer in answers:
        cells = [answer.subject, answer.row, answer.letter, answer.correct]
        cells += [f"{logp:.6f}" for logp in answer.logps]
        cells += [""] * (len(option_letters) - len(answer.logps))
        if has_clusters:
            cells.append(answer.cluster)
        writer.writerow(cells)
    return buffer.getvalue()


def read_answers(path: Path, question_count: int) -> list[Answer]:
    """Return a run's `question_count` answers. A spreadsheet may have saved the file again."""
    answers: list[Answer] = []
    logp_columns: list[str] = []
    required_columns = (*COLUMNS, "logp_a", "logp_b")
    for line_number, row in iterate_named_rows(path, path.read_text(ENCODING), required_columns):
        logp_columns = logp_columns or [name for name in row if name.startswith("logp_")]
        values = []
        for column in (*COLUMNS, *logp_columns):
            try:
                values.append(_parse_cell(column, row[column].strip()))
            except (KeyError, ValueError):
                message = f"{path}, line {line_number}: {column} is absent or malformed."
                raise InputError(message) from None
        subject, row_index, letter, correct, *logps = values
        logps = [logp for logp in logps if logp is not None]
        cluster = row.get("cluster", "").strip()
        answers.append(Answer(subject, row_index, letter, correct, logps, cluster))
    if len(answers) != question_count or not answers:
        raise InputError(
            f"{path}: holds {len(answers):,} questions, but its run record says "
            f"{question_count:,}. The file is malformed, incomplete or from another run."
        )
    return answers


def _parse_cell(column: str, text: str) -> Any:
    """Return the value of a cell in `column`, or raise `ValueError`."""
    if column in ("subject", "answer") and text:
        return text
    if not text and column > "logp_b" and column.startswith("logp_"):
        return None  # a question may have only two options
    if column == "row":
        return int(text)
    value = float(text.replace(",", "."))
    if not math.isfinite(value) or (column == "correct" and value not in (0, 1)):
        raise ValueError
    return int(value) if column == "correct" else value


def read_record(path: Path) -> dict[str, Any]:
    """Return the run record at `path`, after validating its version and `RECORD_TYPES`."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise InputError(f"{path} is not a run record.") from None
    version = record.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade whichmodel."
        )
    invalid_keys = [key for key in RECORD_TYPES if type(record.get(key)) is not RECORD_TYPES[key]]
    if invalid_keys:
        raise InputError(f"{path} is not a run record: it lacks a valid {', '.join(invalid_keys)}.")
    return record
