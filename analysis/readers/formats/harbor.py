"""Harbor's jobs: a directory with a `result.json` for each trial. Attempts are samples."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from analysis.data.diagnostics import Diagnostic, create_acceptable, create_skipped
from analysis.files import jsonfile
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
    report_errored_trials,
    report_incomplete_log,
)
from analysis.readers.formats.directions import get_default_direction
from analysis.readers.formats.terminal_bench import TOOL
from analysis.readers.log_settings import LogSettings, describe_all_settings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    ERRORED,
    NO_FAILURE,
    TIMED_OUT,
    TRUNCATED,
    SideValues,
    add_counts,
    classify_error,
    extract_side_values,
    measure_seconds,
)

# The fields of a trial's agent that decide its score, beside its time limits.
AGENT_FIELDS = ("kwargs", "import_path", "base_url", "skills", "mcp_servers")
LENGTH_ERRORS = (
    "ContextLengthExceededError",
    "ContextWindowExceededError",
    "OutputLengthExceededError",
)


class Model(Struct):
    name: str = ""
    provider: str | None = None


class Agent(Struct, frozen=True):
    name: str = ""
    version: str | None = None
    model_info: Model | None = None


class Verdict(Struct):
    rewards: dict[str, float | None] | None = None


class Usage(Struct, frozen=True):
    n_input_tokens: Any = None
    n_output_tokens: Any = None
    cost_usd: Any = None


class Interval(Struct, frozen=True):
    started_at: Any = None
    finished_at: Any = None


class Error(Struct):
    exception_type: str = ""
    exception_message: Any = ""


class Trial(Struct):
    task_name: str
    source: str | None = None
    task_checksum: str = ""
    config: dict[str, Any] = {}
    agent_info: Agent = Agent()
    verifier_result: Verdict | None = None
    reward_valid: bool | None = None
    agent_result: Usage | None = None
    agent_execution: Interval | None = None
    exception_info: Error | None = None

    @property
    def rewards(self) -> dict[str, float | None]:
        """Empty if an error kept the trial from being graded, or voids its grade."""
        if self.reward_valid is False or self.verifier_result is None:
            return {}
        return self.verifier_result.rewards or {}

    @property
    def model_settings(self) -> dict[str, Any]:
        agent = self.config.get("agent") or {}
        settings = {field: agent.get(field) for field in AGENT_FIELDS}
        # In a list, a variable's value is shown as a digest: it may be a secret under any name.
        settings["env"] = {name: [value] for name, value in (agent.get("env") or {}).items()}
        settings["agent"] = self.agent_info.name
        settings["provider"] = (self.agent_info.model_info or Model()).provider
        return settings

    @property
    def time_limits(self) -> dict[str, Any]:
        config = self.config | (self.config.get("agent") or {})
        return {key: value for key, value in config.items() if "timeout_" in key}


@dataclass(frozen=True)
class Entry:
    """The trials of one job that share a model, an agent, its settings and a data set."""

    model: str
    location: str
    trials: dict[InputFile, Trial]

    @property
    def first_trial(self) -> Trial:
        return next(iter(self.trials.values()))


def can_read(file: InputFile) -> bool:
    is_config = file.name == "config.json" and file.keys & {"trial_name", "job_name", "jobs_dir"}
    return bool(is_config) or _is_job(file) or _is_trial(file)


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    files_by_job = defaultdict(list)
    for file in files:
        directory = file.path.parent / ".." if "trial_name" in file.keys else file.path.parent
        files_by_job[Path(os.path.normpath(directory))].append(file)
    entries_by_job = {job: _collect_entries(job, group) for job, group in files_by_job.items()}
    all_entries = [entry for entries in entries_by_job.values() for entry in entries]
    usual_checksums = _find_usual_checksums(all_entries)
    for job, entries in entries_by_job.items():
        if not entries:
            diagnostics.append(create_skipped(job, f"{job}: the job has no finished trial."))
        trial_count = sum(len(entry.trials) for entry in entries)
        planned_count = _count_planned_trials(files_by_job[job])
        for entry in entries:
            entry_diagnostics = list(_check_checksums(entry, usual_checksums))
            if trial_count < planned_count:
                message = (
                    f"{job}: {trial_count:,} of the job's {planned_count:,} trials have a result."
                )
                entry_diagnostics.append(report_incomplete_log(message, entry.model, options))
            yield from _build_batches(entry, tuple(entry_diagnostics), options)


def _is_job(file: InputFile) -> bool:
    return "n_total_trials" in file.keys


def _is_trial(file: InputFile) -> bool:
    return {"trial_name", "task_name"} <= file.keys and file.stem in ("result", "results")


def _collect_entries(job: Path, files: list[InputFile]) -> list[Entry]:
    groups: dict[tuple[str, str, str], dict[InputFile, Trial]] = defaultdict(dict)
    for file in filter(_is_trial, files):
        trial = jsonfile.read(file, Trial)
        model = (trial.agent_info.model_info or Model()).name or trial.agent_info.name or job.name
        settings = describe_all_settings({"model": trial.model_settings, "task": trial.time_limits})
        groups[model, trial.source or "", json.dumps(settings)][file] = trial
    entries = []
    model_counts: Counter[str] = Counter()
    for (model, *_), trials in sorted(groups.items()):
        model_counts[model] += 1
        suffix = f" ({model_counts[model]})" if model_counts[model] > 1 else ""
        entries.append(Entry(model, f"{job / '*'}{suffix}", trials))
    return entries


def _count_planned_trials(files: list[InputFile]) -> int:
    """Return the job's own count, or else the number of trials that were started."""
    for file in filter(_is_job, files):
        return jsonfile.decode(bytes(file.read_first_object()["n_total_trials"]), file, int)
    return len({file.directory for file in files if "trial_name" in file.keys})


def _find_usual_checksums(entries: list[Entry]) -> dict[tuple[str | None, str], str]:
    counts: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for entry in entries:
        for trial in entry.trials.values():
            counts[trial.source, trial.task_name][trial.task_checksum] += 1
    return {task: counter.most_common(1)[0][0] for task, counter in counts.items()}


def _check_checksums(
    entry: Entry, usual_checksums: dict[tuple[str | None, str], str]
) -> Iterator[Diagnostic]:
    changed_tasks = {
        trial.task_name
        for trial in entry.trials.values()
        if trial.task_checksum != usual_checksums[trial.source, trial.task_name]
    }
    if changed_tasks:
        message = (
            f"{entry.location}: {entry.model} ran another version of {len(changed_tasks):,} of the "
            f"tasks than other trials did (first: {min(changed_tasks)!r})."
        )
        condition = "If that difference is intended"
        yield create_acceptable("different_protocol", message, condition, (entry.model,))


def _build_batches(
    entry: Entry, diagnostics: tuple[Diagnostic, ...], options: LoadOptions
) -> Iterator[ScoreBatch]:
    trials, first = list(entry.trials.values()), entry.first_trial
    ids = [trial.task_name for trial in trials]
    # An agent whose installation failed has no version, so the most common one stands for all.
    version = Counter(trial.agent_info.version for trial in trials).most_common(1)[0][0]
    reward_names = sorted({name for trial in trials for name in trial.rewards}) or ["reward"]
    errored_score = get_errored_score(options)
    side = _extract_side_values(trials, options)
    for name in reward_names:
        rewards = [trial.rewards.get(name) for trial in trials]
        errors = report_errored_trials(
            entry.location, entry.model, rewards.count(None), len(trials), options
        )
        is_main = name == "reward" or len(reward_names) == 1
        is_accuracy = is_main and "accuracy" not in reward_names
        yield ScoreBatch(
            build_long_table(
                [errored_score if reward is None else reward for reward in rewards],
                task=first.source or TOOL,
                model=entry.model,
                question=ids,
                sample=number_occurrences(ids),
            ),
            provenance=Provenance(
                tool=TOOL,
                location=entry.location,
                files=tuple(path for file in entry.trials for path in file.paths),
                settings=LogSettings(
                    model=first.model_settings,
                    checksums={"agent_version": version},
                    task=first.time_limits,
                ),
            ),
            metric=MetricSpec(
                name="resolved" if name == "reward" else name,
                aliases=("accuracy", "reward") if is_accuracy else (name,),
                is_headline=is_main,
                lower_is_better=get_default_direction(name),
            ),
            status=ScoreStatus(
                missing_reason=f"{entry.model} has trials that ended in an error.",
                diagnostics=diagnostics + errors,
            ),
            side=side,
        )


def _extract_side_values(trials: list[Trial], options: LoadOptions) -> SideValues:
    def count_tokens(trial: Trial) -> float | None:
        usage = trial.agent_result or Usage()
        return add_counts(usage.n_input_tokens, usage.n_output_tokens)

    def measure_agent_time(trial: Trial) -> float | None:
        interval = trial.agent_execution or Interval()
        return measure_seconds(interval.started_at, interval.finished_at)

    def describe_error(trial: Trial) -> str:
        error = trial.exception_info
        return f"{error.exception_type}: {error.exception_message}" if error else ""

    return extract_side_values(
        trials,
        options,
        (TRUNCATED, TIMED_OUT, ERRORED),
        failures=_classify_failure,
        dollars=lambda trial: (trial.agent_result or Usage()).cost_usd,
        tokens=count_tokens,
        seconds=measure_agent_time,
        reasons=describe_error,
    )


def _classify_failure(trial: Trial) -> int:
    if trial.exception_info is None:
        return NO_FAILURE if trial.rewards else ERRORED
    error_type = trial.exception_info.exception_type
    return TRUNCATED if error_type in LENGTH_ERRORS else classify_error(error_type) or ERRORED
