"""The project's own scores: one CSV per model, with its run record as JSON beside it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from analysis.data.diagnostics import Diagnostic, create_note, create_skipped
from analysis.data.names import format_name_list, match_names
from analysis.errors import Advice, InputError
from analysis.files.input_file import InputFile
from analysis.files.scores import COLUMNS, NO_SUBJECT, Answer, read_answers, read_record
from analysis.readers.batch import MetricSpec, Provenance, ScoreBatch, ScoreStatus, build_long_table
from analysis.readers.formats.completeness import get_model_name
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import SideValues, extract_side_values, stack_vectors

# Keys of a run record that must be equal on one benchmark, each with its description.
PROTOCOL_KEYS = {"protocol": "protocol", "shots": "number of shots"}
SAMPLE_KEYS = {"sample_hash": "sample of questions", "prompt_hash": "wording of the prompts"}
Records = dict[Path, dict[str, Any]]  # by the path of the CSV


def can_read(file: InputFile) -> bool:
    if file.container_type == "json":
        return file.has_leading_keys("format_version", "protocol")
    if file.leading_bytes.startswith(f"{','.join(COLUMNS)},logp_A,".encode()):
        return True
    record_path = file.path.with_suffix(".json")
    has_record = file.suffix == ".csv" and record_path.is_file()
    return has_record and InputFile(record_path).has_leading_keys("sample_hash")


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    records = _read_records(files, diagnostics)
    models = [record["model"] for record in records.values()]
    selected = {model for name in options.models for model in match_names(name, models)} or models
    # The same questions are one benchmark, whatever their file was called.
    benchmarks: dict[str, str] = {}
    records_by_benchmark: dict[str, Records] = {}
    for path, record in records.items():
        benchmark = benchmarks.setdefault(record["sample_hash"], str(record.get("benchmark", "")))
        if record["model"] in selected:
            records_by_benchmark.setdefault(benchmark, {})[path] = record
    for benchmark, benchmark_records in records_by_benchmark.items():
        # MMLU's ids name the same questions in every sample; ids in a user's own file need not.
        _check_comparable(benchmark_records, options, has_stable_ids=benchmark == "mmlu")
    for path, record in records.items():
        yield _build_batch(path, record, benchmarks[record["sample_hash"]], options)


def _read_records(files: list[InputFile], diagnostics: list[Diagnostic]) -> Records:
    records = {}
    for path, file in {file.path.with_suffix(".csv"): file for file in files}.items():
        record_path = path.with_suffix(".json")
        if not record_path.is_file():
            raise InputError(f"{path}: its run record, {record_path.name}, is missing.")
        record = read_record(record_path)
        if path.is_file():
            records[path] = record
        else:  # the record is written first
            reason = (
                f"{record_path}: {record['model']} is not finished, as there is no {path.name}."
            )
            models = (get_model_name(file, record["model"]),)
            diagnostics.append(create_skipped(record_path, reason, models=models))
    return records


def _check_comparable(records: Records, options: LoadOptions, has_stable_ids: bool) -> None:
    pairs_by_id = options.trust_ids or (has_stable_ids and options.missing)
    for key, description in (PROTOCOL_KEYS if pairs_by_id else PROTOCOL_KEYS | SAMPLE_KEYS).items():
        paths = {str(record[key])[:40]: path for path, record in records.items() if key in record}
        if len(paths) > 1:
            examples = format_name_list((f"{value} in {path}" for value, path in paths.items()), 4)
            advice = Advice("To keep the questions that all have", {"missing": "shared"})
            raise InputError(
                f"These scores differ in their {description}, so they are not one leaderboard: "
                f"{examples}. Name the directory or files of one run.",
                "different_protocol",
                [advice] if has_stable_ids and key == "sample_hash" else [],
            )


def _build_batch(
    path: Path, record: dict[str, Any], benchmark: str, options: LoadOptions
) -> ScoreBatch:
    answers = read_answers(path, record["questions"])
    subjects = ("" if answer.subject == NO_SUBJECT else answer.subject for answer in answers)
    return ScoreBatch(
        build_long_table(
            [answer.correct for answer in answers],
            task=benchmark,
            model=record["model"],
            cluster=[a.cluster or subject for a, subject in zip(answers, subjects, strict=True)],
            question=[answer.id for answer in answers],
        ),
        provenance=Provenance(
            tool="whichmodel",
            location=str(path),
            files=(path, path.with_suffix(".json")),
            settings=LogSettings(model={key: record.get(key) for key in ("revision", "dtype")}),
        ),
        metric=MetricSpec(
            name="accuracy",
            filter=f"{record['protocol']}, {record['shots']}-shot",
            aliases=("correct", "acc"),
            lower_is_better=False,
        ),
        status=ScoreStatus(
            diagnostics=tuple(_report_truncation(record, len(answers))),
            is_stopped="race_seed" in record,
        ),
        side=_extract_side_values(answers, options),
    )


def _extract_side_values(answers: list[Answer], options: LoadOptions) -> SideValues:
    """The file holds no key, but a right answer equals it."""
    side = extract_side_values(
        answers,
        options,
        keys=lambda answer: answer.letter if answer.correct else None,
        answers=lambda answer: answer.letter,
    )
    if not options.log_probabilities:
        return side
    values = [logp for answer in answers for logp in answer.logps]
    option_counts = np.array([len(answer.logps) for answer in answers])
    return side.assign(log_probabilities=stack_vectors(values, option_counts))


def _report_truncation(record: dict[str, Any], prompt_count: int) -> Iterator[Diagnostic]:
    if truncated := record.get("tokens_cut"):
        yield create_note(
            "truncated_prompts",
            f"{record['model']}: {len(truncated):,} of {prompt_count:,} prompts were truncated to "
            "fit its context.",
        )
