"""SWE-bench: the harness's reports, submissions' `results.json`, and the leaderboard file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from analysis.data.diagnostics import Diagnostic, create_acceptable, create_note
from analysis.data.names import format_name_list
from analysis.errors import Advice, InputError
from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.readers.batch import MetricSpec, Provenance, ScoreBatch, ScoreStatus, build_long_table
from analysis.readers.formats.completeness import get_errored_score, report_errored_trials
from analysis.readers.formats.side_files import SWEBENCH_TASK
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import ERRORED, NO_FAILURE, extract_side_values

SPLIT_SIZES = {"verified": 500, "bash-only": 500, "lite": 300, "multilingual": 300}
SPLIT_SIZES |= {"multimodal": 517, "full": 2294}
# How near an entry's published score its per-task results must come, to be used.
PUBLISHED_TOLERANCE = 0.01
IdLists = dict[str, set[str]]


class Outcome(Struct):
    resolved: bool
    cost: Any = None  # in dollars, on the leaderboard


class Entry(Struct):
    name: str
    resolved: float | None = None
    per_instance_details: dict[str, Outcome] | None = None


class Leaderboard(Struct):
    name: str
    results: list[Entry]


def can_read(file: InputFile) -> bool:
    if file.keys & {"resolved_ids", "leaderboards"} or file.name.startswith("resolved_by_"):
        return True
    if "resolved" in file.keys:
        return bytes(file.read_first_object()["resolved"]).startswith(b"[")
    is_keyed_by_task = file.keys and all(map(SWEBENCH_TASK.fullmatch, file.keys))
    return bool(is_keyed_by_task) and file.has_leading_keys("resolved")


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    batches, submissions, task_reports = [], [], defaultdict(list)
    detailed_directories = {f.directory for f in files if f.stem == "per_instance_details"}
    for file in files:
        if "leaderboards" in file.keys:
            for name in options.tasks or ["bash-only"]:
                batches += read_leaderboard(file, name, options)
        elif "resolved_ids" in file.keys:
            batches.append(_read_run_report(file, options))
        elif "resolved" in file.keys:
            if file.directory.parent not in detailed_directories:
                submissions.append(file)
        elif file.keys == {file.directory.name}:
            task_reports[file.directory.parent].append(file)
        elif not file.name.startswith("resolved_by_"):
            outcomes = jsonfile.read(file, dict[str, Outcome])
            batches.append(_convert_outcomes(file, _infer_model(file), outcomes, options))
    batches += list(_read_submissions(submissions, batches, options))
    for directory, reports in task_reports.items():
        if not any(_summarizes(batch, directory) for batch in batches):
            batches.append(_read_task_reports(directory, reports, options))
    return batches


def read_leaderboard(file: InputFile, name: str, options: LoadOptions) -> list[ScoreBatch]:
    """Return the entries of one leaderboard whose per-task results give their published score."""
    leaderboards = jsonfile.decode(
        bytes(file.read_first_object()["leaderboards"]), file, list[Leaderboard]
    )
    entries_by_name = {board.name.lower(): board.results for board in leaderboards}
    entries = entries_by_name.get(name.lower(), [])
    batches, messages = [], []
    for entry in entries:
        if not (details := entry.per_instance_details):
            continue
        resolved, published = _list_resolved(details), (entry.resolved or 0) / 100
        score = len(resolved) / len(details)
        if abs(score - published) <= PUBLISHED_TOLERANCE:
            batch = _convert_outcomes(file, entry.name, details, options)
            batches.append(batch.assign_label("task", name).replace_status(reported_mean=published))
        else:
            messages.append(
                f"{entry.name} is left out: its per-task results give {score:.1%}, and its "
                f"published score is {published:.1%}."
            )
    if not batches:
        board_list = format_name_list(entries_by_name)
        message = f"{file}: no per-task results for {name!r}. Boards: {board_list}."
        raise InputError(message, "no_results")
    if count := sum(not entry.per_instance_details for entry in entries):
        messages.append(
            f"Entries without per-task results are left out: {count} of {len(entries)}."
        )
    notes = tuple(create_note("absent_model", message) for message in messages)
    return [batch.replace_status(diagnostics=notes) for batch in batches]


def _build_batch(
    file: InputFile,
    model: str,
    tasks: Iterable[str],
    resolved: Set[str],
    errored: Set[str],
    options: LoadOptions,
) -> ScoreBatch:
    """Return a row for each of `tasks`, sorted. `options` says how the `errored` ones count."""
    ids = sorted(set(tasks))
    if not ids:
        raise InputError(f"{file}: no task was submitted.", "no_results")
    errored = (errored & set(ids)) - resolved
    scores = [get_errored_score(options) if task in errored else task in resolved for task in ids]
    has_repositories = all(map(SWEBENCH_TASK.fullmatch, ids))
    repositories = [task.rpartition("-")[0] for task in ids] if has_repositories else ""
    return ScoreBatch(
        build_long_table(scores, task="SWE-bench", model=model, cluster=repositories, question=ids),
        provenance=Provenance(
            tool="SWE-bench", location=str(file), files=file.paths, settings=LogSettings()
        ),
        metric=MetricSpec(name="resolved", lower_is_better=False),
        status=ScoreStatus(
            missing_reason=f"{model} has tasks that ended in an error.",
            diagnostics=report_errored_trials(file, model, len(errored), len(ids), options),
        ),
        side=extract_side_values(
            ids, options, (ERRORED,), failures=lambda id: ERRORED if id in errored else NO_FAILURE
        ),
    )


def _convert_outcomes(
    file: InputFile, model: str, outcomes: dict[str, Outcome], options: LoadOptions
) -> ScoreBatch:
    """These files have costs, and do not show errors."""
    batch = _build_batch(file, model, outcomes, _list_resolved(outcomes), set(), options)
    rows = [outcomes[task] for task in sorted(outcomes)]
    return replace(batch, side=extract_side_values(rows, options, dollars=attrgetter("cost")))


def _list_resolved(outcomes: dict[str, Outcome]) -> set[str]:
    return {task for task, outcome in outcomes.items() if outcome.resolved}


def _infer_model(file: InputFile) -> str:
    if file.stem not in ("results", "per_instance_details", "report"):
        return file.stem
    return (file.directory.parent if file.directory.name == "results" else file.directory).name


def _read_id_lists(file: InputFile) -> IdLists:
    id_lists: IdLists = defaultdict(set)
    for key, value in file.read_first_object().items():
        if (text := bytes(value)).startswith(b"["):
            id_lists[key] = jsonfile.decode(text, file, set[str])
    return id_lists


def _read_count(file: InputFile, key: str) -> int | None:
    return jsonfile.decode(bytes(file.read_first_object().get(key, b"null")), file, int | None)


def _read_run_report(file: InputFile, options: LoadOptions) -> ScoreBatch:
    ids, model = _read_id_lists(file), _infer_model(file)
    evaluated = ids["resolved_ids"] | ids["unresolved_ids"] | ids["completed_ids"]
    # `submitted_ids` can name predictions for tasks outside the data set, which the others omit.
    submitted = evaluated | ids["empty_patch_ids"] | ids["error_ids"]
    if len(submitted | ids["incomplete_ids"]) != _read_count(file, "total_instances"):
        submitted |= ids["submitted_ids"]
    all_tasks = submitted | ids["incomplete_ids"]
    errored = submitted - evaluated - ids["empty_patch_ids"]
    errored |= ids["error_ids"] | ids["infra_failure_ids"]
    counted = all_tasks if options.missing == "wrong" else submitted
    batch = _build_batch(file, model, counted, ids["resolved_ids"], errored, options)
    diagnostics, denominator = list(batch.status.diagnostics), f"all {len(all_tasks):,} tasks"
    if counted < all_tasks:
        denominator = f"the {len(submitted):,} tasks submitted, of {len(all_tasks):,}"
        advice = Advice(f"To count all {len(all_tasks):,}", {"missing": "wrong"})
        diagnostics.append(
            create_note("submitted_only", "Scores are over submitted tasks.", advice)
        )
    elif submitted < all_tasks:
        denominator += ", those not submitted counted as unresolved"
    reported_count = _read_count(file, "resolved_instances")
    if reported_count not in (None, len(ids["resolved_ids"])):
        message = (
            f"{file}: lists {len(ids['resolved_ids']):,} resolved tasks, which differs from the "
            f"reported {reported_count:,}. The list is used."
        )
        condition = "If the list is complete"
        diagnostics.append(
            create_acceptable("reported_score_differs", message, condition, (model,))
        )
    problem = "nothing was evaluated: no task ran to its end, so there is no score."
    return batch.replace_status(
        denominator=denominator,
        diagnostics=tuple(diagnostics),
        problem="" if evaluated else problem,
    )


def _summarizes(batch: ScoreBatch, directory: Path) -> bool:
    """Whether `batch` is the run report or submission of the task reports under `directory`."""
    if not batch.provenance.files:
        return False
    if directory.name == "logs":
        submission_directories = (directory.parent, directory.parent / "results")
        return InputFile(batch.provenance.files[0]).directory in submission_directories
    return batch.models[0] == f"{directory.name}.{directory.parent.name}"


def _read_task_reports(
    directory: Path, reports: list[InputFile], options: LoadOptions
) -> ScoreBatch:
    """A task that ended in an error leaves a directory with no report; an empty patch, nothing."""
    tasks = {path.name for path in directory.glob("*/") if SWEBENCH_TASK.fullmatch(path.name)}
    outcomes: dict[str, Outcome] = {}
    for file in reports:
        outcomes |= jsonfile.read(file, dict[str, Outcome])
    model = (directory.parent if directory.name == "logs" else directory).name
    errored = tasks - outcomes.keys()
    batch = _build_batch(reports[0], model, tasks, _list_resolved(outcomes), errored, options)
    message = "Tasks with an empty patch have no report of their own; the run report has them."
    paths = tuple(file.path for file in reports)
    batch = batch.replace_provenance(location=str(directory / "*"), files=paths)
    return batch.replace_status(
        denominator=f"the {len(tasks):,} tasks that were run",
        diagnostics=(*batch.status.diagnostics, create_note("submitted_only", message)),
    )


def _read_submissions(
    files: list[InputFile], other_batches: list[ScoreBatch], options: LoadOptions
) -> Iterator[ScoreBatch]:
    """A submission names only its resolved tasks, so the others are known by their number."""
    splits: dict[str, dict[InputFile, IdLists]] = defaultdict(dict)
    for file in files:
        splits[_infer_split(file, options)][file] = _read_id_lists(file)
    for split, submissions in splits.items():
        known = {task for lists in submissions.values() for ids in lists.values() for task in ids}
        known.update(task for batch in other_batches for task in batch.list_labels("question"))
        sizes = {_find_split_size(f, ids, split, other_batches) for f, ids in submissions.items()}
        if len(sizes) > 1 or len(known) > max(sizes):
            submission_list = format_name_list(submissions, 3)
            raise InputError(
                f"{submission_list}: these name {len(known):,} tasks, from benchmarks of "
                f"{format_name_list(sizes)}. They are not all results on the same split."
            )
        tasks = [*known, *(f"(unresolved {n + 1})" for n in range(max(sizes) - len(known)))]
        denominator = f"all {len(tasks):,} tasks, those not listed as resolved counted as wrong"
        for file, ids in submissions.items():
            model = _infer_model(file)
            batch = _build_batch(file, model, tasks, ids["resolved"], ids["no_logs"], options)
            if SPLIT_SIZES.get(split) == len(tasks) and not other_batches:
                batch = batch.assign_label("task", split)
            yield batch.replace_status(denominator=denominator)


def _infer_split(file: InputFile, options: LoadOptions) -> str:
    """Return the split that the nearest directory names, or else `task`, or else ""."""
    directories = "/".join(file.directory.parts[-4:]).replace("evaluation/test", "full").split("/")
    for name in reversed([*options.tasks, *directories]):
        split = name.lower().removeprefix("swe-bench").strip(" _-")
        if split in SPLIT_SIZES:
            return split
    return ""


def _find_split_size(
    file: InputFile, ids: IdLists, split: str, other_batches: list[ScoreBatch]
) -> int:
    """What the submission itself states comes before what its directory's name implies."""
    if total := _read_count(file, "total_instances"):
        return total
    by_repository = file.path.with_name("resolved_by_repo.json")
    if by_repository.is_file():
        counts = jsonfile.read(InputFile(by_repository), dict[str, dict[str, int]])
        return sum(count.get("total", 0) for count in counts.values())
    listed_count = len(ids["generated"] | ids["no_generation"])
    for size in [SPLIT_SIZES.get(split, listed_count), *(len(b.rows) for b in other_batches)]:
        if size in SPLIT_SIZES.values():
            return size
    raise InputError(
        f"{file}: lists the resolved tasks, but not how many tasks there were.",
        "unknown_split",
        (Advice(f"If the split is {name}", {"task": name}) for name in SPLIT_SIZES),
    )
