"""EvalPlus's `eval_results.json`, in its list layout and in the one of 2023."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from analysis.data.diagnostics import Diagnostic
from analysis.errors import InputError
from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.readers.batch import MetricSpec, Provenance, ScoreBatch, build_long_table
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import NO_FAILURE, TIMED_OUT, SideValues, extract_side_values

PASSING_STATUSES = ("pass", "success")
TIMEOUT_STATUSES = ("timeout", "timed out")
STATUSES = {*PASSING_STATUSES, *TIMEOUT_STATUSES, "fail", "failed"}
RESULTS_INFIXES = ("_", ".", "-sanitized_", "-sanitized.")  # after the solutions' name


class Attempt(msgspec.Struct):
    base_status: str
    plus_status: str | None = None


class AttemptWithSolution(Attempt):
    solution: Any = None


class Attempts(msgspec.Struct):
    """The old layout: a (status, details) pair for each sample."""

    base: list[tuple[str, Any]]
    plus: list[tuple[str, Any]] | None = None


class Log(msgspec.Struct):
    eval: dict[str, list[Attempt] | Attempts]
    hash: str = ""  # of the problems and their tests


class LogWithSolutions(Log):
    eval: dict[str, list[AttemptWithSolution] | Attempts]  # type: ignore[assignment]


class Row(NamedTuple):
    problem: str
    sample_index: int
    base_status: str
    plus_status: str | None
    solution: Any = None


def can_read(file: InputFile) -> bool:
    return _is_results(file) or _is_evaluated_solutions(file)


def _is_evaluated_solutions(file: InputFile) -> bool:
    """Generated solutions that have no results beside them are not claimed, so a gate stops."""
    if "task_id" not in file.keys or not file.keys & {"solution", "completion"}:
        return False
    stem = file.stem.removesuffix(".raw")
    paths = (file.path.with_name(f"{stem}{infix}eval_results.json") for infix in RESULTS_INFIXES)
    return any(path.is_file() and _is_results(InputFile(path)) for path in paths)


def _is_results(file: InputFile) -> bool:
    if "eval" not in file.keys:
        return False
    return (
        "hash" in file.keys or file.has_leading_keys("base_status") or file.has_leading_keys("base")
    )


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    for file in filter(_is_results, files):
        log = jsonfile.read(file, LogWithSolutions if options.text else Log)
        yield from _build_batches(file, log, options)


def _build_batches(file: InputFile, log: Log, options: LoadOptions) -> Iterator[ScoreBatch]:
    rows = [row for problem, entry in log.eval.items() for row in _list_rows(problem, entry)]
    if not rows:
        raise InputError(f"{file}: holds no evaluated problem.", "no_results")
    problems, sample_indices, base_statuses, plus_statuses, _ = zip(*rows, strict=True)
    if unknown_statuses := {*base_statuses, *plus_statuses} - {*STATUSES, None}:
        raise InputError(f"{file}: {min(unknown_statuses)!r} is not a status that EvalPlus writes.")
    benchmark = problems[0].partition("/")[0].lower()
    scores = {"base": np.array([status in PASSING_STATUSES for status in base_statuses], float)}
    if any(plus_statuses):  # both sets of tests must pass
        extra = [np.nan if s is None else s in PASSING_STATUSES for s in plus_statuses]
        scores = {"plus": scores["base"] * np.array(extra), **scores}
    for metric, values in scores.items():
        yield ScoreBatch(
            build_long_table(
                values,
                task=benchmark,
                model=_infer_model(file, benchmark),
                question=problems,
                sample=sample_indices,
            ),
            provenance=Provenance(
                tool="EvalPlus",
                location=str(file),
                files=file.paths,
                settings=LogSettings(protocol={"version": log.hash[:8]}),
            ),
            metric=MetricSpec(
                name=metric,
                aliases=("pass@1", f"pass@1 {metric}"),
                is_headline=metric == "plus",
                lower_is_better=False,
            ),
            side=_extract_side_values(rows, metric, options),
        )


def _extract_side_values(rows: list[Row], metric: str, options: LoadOptions) -> SideValues:
    def get_status(row: Row) -> str | None:
        is_decided_by_base = metric == "base" or row.base_status not in PASSING_STATUSES
        return row.base_status if is_decided_by_base else row.plus_status

    return extract_side_values(
        rows,
        options,
        (TIMED_OUT,),
        failures=lambda row: TIMED_OUT if get_status(row) in TIMEOUT_STATUSES else NO_FAILURE,
        answers=lambda row: row.solution,
        responses=lambda row: row.solution,
    )


def _list_rows(problem: str, entry: list[Attempt] | Attempts) -> list[Row]:
    if isinstance(entry, list):
        return [
            Row(problem, n, a.base_status, a.plus_status, getattr(a, "solution", None))
            for n, a in enumerate(entry)
        ]
    plus = {index: status for index, (status, _) in enumerate(entry.plus or [])}
    return [Row(problem, n, status, plus.get(n)) for n, (status, _) in enumerate(entry.base)]


def _infer_model(file: InputFile, benchmark: str) -> str:
    """The content does not name the model: the file's name does, or else a directory's."""
    stem = file.stem.removesuffix("eval_results").rstrip("_.-")
    generic_names = ("", "samples", "results", benchmark)
    for name in [stem, *(path.name for path in (file.directory, *file.directory.parents))]:
        if name.lower().removesuffix("sanitized").rstrip("_.-") not in generic_names:
            return name
    return stem
