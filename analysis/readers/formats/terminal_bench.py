"""Terminal-Bench's runs, from before Harbor took its place. Attempts are samples."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from analysis.data.diagnostics import Diagnostic, create_skipped
from analysis.files import jsonfile, limits
from analysis.files.input_file import InputFile
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    number_occurrences,
)
from analysis.readers.formats.completeness import (
    get_errored_score,
    get_model_name,
    report_errored_trials,
)
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    ERRORED,
    NO_FAILURE,
    TIMED_OUT,
    TRUNCATED,
    UNPARSED,
    SideValues,
    add_counts,
    classify_error,
    classify_stop_reason,
    extract_side_values,
    measure_seconds,
)

TOOL = "Terminal-Bench"
METADATA_NAME = "run_metadata.json"
WILDCARD = re.compile(r"[*?\[]")


class Trial(Struct):
    task_id: str
    instruction: str = ""
    is_resolved: bool | None = None
    failure_mode: str | None = None
    total_input_tokens: Any = None
    total_output_tokens: Any = None
    agent_started_at: Any = None
    agent_ended_at: Any = None

    @property
    def failure_name(self) -> str:
        return "" if self.failure_mode in (None, "unset", "none") else str(self.failure_mode)


class Run(Struct):
    results: list[Trial]
    accuracy: float | None = None


class Metadata(Struct):
    model_name: str | None = None
    agent_name: str | None = None
    agent_kwargs: dict[str, Any] | None = None
    dataset_name: str | None = None
    dataset_version: str | None = None
    task_ids: list[str] | None = None
    n_attempts: int = 1


def can_read(file: InputFile) -> bool:
    return _is_run(file) or _is_metadata(file) or _is_trial(file)


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    run_directories = set()
    for file in filter(_is_run, files):
        run = jsonfile.read(file, Run)
        if run.results:
            run_directories.add(file.directory)
            yield _build_batch([file], file.path.parent, file.title, run, options)
        else:
            diagnostics.append(_report_empty_run(file))
    trial_files = defaultdict(list)
    for file in filter(_is_trial, files):
        trial_files[file.directory.parent.parent].append(file)  # RUN/TASK/TRIAL/results.json
    for directory, run_files in trial_files.items():
        if directory not in run_directories:
            run = Run([jsonfile.read(file, Trial) for file in run_files])
            yield _build_batch(run_files, directory, directory.name, run, options)
    for file in filter(_is_metadata, files):
        is_read = file.directory in run_directories or file.directory in trial_files
        if not (is_read or file.path.with_name("results.json").exists()):
            diagnostics.append(_report_empty_run(file))


def _is_run(file: InputFile) -> bool:
    return {"results", "n_resolved"} <= file.keys


def _is_metadata(file: InputFile) -> bool:
    return {"run_id", "agent_name", "n_attempts"} <= file.keys


def _is_trial(file: InputFile) -> bool:
    return {"trial_name", "task_id"} <= file.keys and file.stem == "results"


def _read_metadata(directory: Path) -> Metadata:
    path = directory / METADATA_NAME
    return jsonfile.read(InputFile(path), Metadata) if path.is_file() else Metadata()


def _report_empty_run(file: InputFile) -> Diagnostic:
    metadata = _read_metadata(file.path.parent)
    model = get_model_name(file, metadata.model_name or metadata.agent_name or "")
    reason = f"{file}: the run has no finished trial."
    return create_skipped(file.path, reason, models=(model,) if model else ())


def _build_batch(
    files: list[InputFile], directory: Path, title: str, run: Run, options: LoadOptions
) -> ScoreBatch:
    metadata = _read_metadata(directory)
    model = metadata.model_name or metadata.agent_name or title
    location = files[0] if _is_run(files[0]) else directory / "*"
    errored_score = get_errored_score(options)
    outcomes = [trial.is_resolved for trial in run.results]
    error_count = outcomes.count(None)
    unreached_ids = _list_unreached_attempts(directory, run, metadata)
    ids = [trial.task_id for trial in run.results] + unreached_ids
    scores = [errored_score if outcome is None else outcome for outcome in outcomes]
    unreached_trials = [Trial(task_id, is_resolved=False) for task_id in unreached_ids]
    # The tool's accuracy is a mean over trials, with errors as 0.
    is_comparable = not unreached_ids and (errored_score == 0 or not error_count)
    return ScoreBatch(
        build_long_table(
            scores + [None] * len(unreached_ids),
            task=metadata.dataset_name or TOOL,
            model=model,
            question=ids,
            sample=number_occurrences(ids),
        ),
        provenance=Provenance(
            tool=TOOL,
            location=str(location),
            files=tuple(path for file in files for path in file.paths),
            settings=LogSettings(
                model={"agent": metadata.agent_name, "arguments": metadata.agent_kwargs},
                protocol={"version": metadata.dataset_version},
            ),
        ),
        metric=MetricSpec(name="resolved", aliases=("accuracy", "reward"), lower_is_better=False),
        status=ScoreStatus(
            reported_mean=run.accuracy if is_comparable else None,
            missing_reason=f"{title} has trials that were not reached or not graded.",
            diagnostics=report_errored_trials(location, model, error_count, len(outcomes), options),
        ),
        side=_extract_side_values([*run.results, *unreached_trials], options),
    )


def _extract_side_values(trials: list[Trial], options: LoadOptions) -> SideValues:
    return extract_side_values(
        trials,
        options,
        (UNPARSED, TRUNCATED, TIMED_OUT, ERRORED),
        failures=_classify_failure,
        tokens=lambda trial: add_counts(trial.total_input_tokens, trial.total_output_tokens),
        seconds=lambda trial: measure_seconds(trial.agent_started_at, trial.agent_ended_at),
        texts=lambda trial: trial.instruction,
        reasons=lambda trial: trial.failure_name,
    )


def _classify_failure(trial: Trial) -> int:
    name = trial.failure_name
    if not name:
        return ERRORED if trial.is_resolved is None else NO_FAILURE
    if name == "fatal_llm_parse_error":  # `parse_error` is about the output of the tests
        return UNPARSED
    return classify_stop_reason(name) or classify_error(name)


def _list_unreached_attempts(directory: Path, run: Run, metadata: Metadata) -> list[str]:
    """Return a task's id for each of its attempts that a run which stopped early never made."""
    task_ids = sorted({task for task in metadata.task_ids or () if not WILDCARD.search(task)})
    limits.check_limit(directory, len(task_ids) * metadata.n_attempts, limits.SCORES, "trials")
    counts = Counter(trial.task_id for trial in run.results)
    return [task for task in task_ids for _ in range(counts[task], metadata.n_attempts)]
