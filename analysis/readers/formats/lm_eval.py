"""lm-evaluation-harness and lmms-eval: a samples file per task, and a results file per run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from analysis.data.diagnostics import Diagnostic, create_acceptable, create_note
from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.files import jsonfile
from analysis.files.input_file import InputFile, translate_io_errors
from analysis.files.labels import dictionary_encode
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    hash_texts,
)
from analysis.readers.formats import lm_eval_samples
from analysis.readers.formats.completeness import (
    Totals,
    report_absent_samples,
    report_incomplete_log,
)
from analysis.readers.formats.lm_eval_answers import AnswerReader, select_fields
from analysis.readers.formats.lm_eval_results import Run, TaskConfig, match_group_averages
from analysis.readers.options import LoadOptions, matches_task
from analysis.readers.side_values import SideValues
from analysis.readers.tabular.column_aliases import get_default_role

HEADLINES = ("acc", "exact_match", "pass@1", "pass_at_1", "prompt_level_strict_acc", "acc_norm")
# lm-eval ends a file's name with the time, and lmms-eval starts it so.
TIME = re.compile(r"_(\d{4}-\d\d-\d\dT[\d.:_-]+)$|^(\d{8}_\d{6})_")
NUMBER_TYPES = {int, float, bool, type(None)}
# Every model has the same ids and hashes.
_encode_ids = lru_cache(maxsize=256)(dictionary_encode)
_hash_docs = lru_cache(maxsize=256)(hash_texts)


@dataclass(frozen=True)
class Samples:
    """A samples file and its run. `results_file` is None, and `run` empty, if that is lost."""

    file: InputFile
    task: str
    results_file: InputFile | None
    run: Run

    @property
    def model(self) -> str:
        return self.run.model or self.file.directory.name


def can_read(file: InputFile) -> bool:
    has_answers = file.keys & {"resps", "filtered_resps", "doc_hash"}
    is_samples = "doc_id" in file.keys and has_answers and "model" not in file.keys
    return bool(is_samples) or _is_results(file)


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    runs = _read_runs(files)
    runs_by_directory: dict[Path, dict[InputFile, Run]] = defaultdict(dict)
    for results_file, run in runs.items():
        runs_by_directory[results_file.parent][results_file] = run
    batches_by_run: dict[InputFile | None, list[ScoreBatch]] = defaultdict(list)
    for file in _find_samples_files(files):
        samples = _identify_samples(file, runs_by_directory[file.parent])
        batches_by_run[samples.results_file] += _build_batches(samples, options)
        if samples.results_file is None:
            diagnostics.append(_report_lost_results(file, runs))
    batches = _apply_group_averages(batches_by_run, runs, options)
    for file in filter(_is_results, files):
        totals = _describe_totals(file, runs[file], batches_by_run[file])
        diagnostics += report_absent_samples(
            totals, batches, options, "Run lm-eval with --log_samples."
        )
    return batches


def _is_results(file: InputFile) -> bool:
    if "results" not in file.keys:
        return False
    has_run_keys = bool(file.keys & {"n-shot", "configs", "group_subtasks"})
    return has_run_keys or file.has_leading_keys("model_args")


def _parse_time(name: str) -> str:
    match = TIME.search(name)
    return (match[1] or match[2]) if match else ""


def _list_siblings(directory: Path, suffix: str) -> dict[Path, str]:
    """Return the files with this suffix, gzipped or not, each with the name before it."""
    paths = [*directory.glob(f"[!.]*{suffix}"), *directory.glob(f"[!.]*{suffix}.gz")]
    return {path: path.name.removesuffix(".gz").removesuffix(suffix) for path in sorted(paths)}


def _read_runs(files: list[InputFile]) -> dict[InputFile, Run]:
    """Return the results files among `files`, and those that their samples files need."""
    results_files = {file.path: file for file in files if _is_results(file)}
    times_by_directory = defaultdict(set)
    for file in files:
        times_by_directory[file.parent].add(_parse_time(file.stem))
    for directory, times in times_by_directory.items():
        for path, stem in _list_siblings(directory, ".json").items():
            is_needed = "" in times or _parse_time(stem) in {"", *times}
            if is_needed and path not in results_files:
                file = InputFile(path)
                if file.has_leading_keys("results") and _is_results(file):
                    results_files[path] = file
    return {file: jsonfile.read(file, Run) for file in results_files.values()}


def _find_samples_files(files: list[InputFile]) -> list[InputFile]:
    """A results file that is named without any of its samples files stands for them all."""
    samples_files = [file for file in files if not _is_results(file)]
    covered = {(file.parent, _parse_time(file.stem)) for file in samples_files}
    for file in files:
        time = _parse_time(file.stem)
        if not file.in_directory and (file.parent, time) not in covered:
            covered.add((file.parent, time))
            siblings = _list_siblings(file.parent, ".jsonl").items()
            paths = (path for path, stem in siblings if _parse_time(stem) == time)
            samples_files += [InputFile(path, labels=file.labels) for path in paths]
    return samples_files


def _parse_task(stem: str, run: Run) -> str:
    name = TIME.sub("", stem).removeprefix("samples_")
    if name in run.results:
        return name
    # Up to 0.4.2, the name is the model's arguments and then the task.
    return name.removeprefix(re.sub("[/=]", "__", str(run.config.get("model_args"))) + "_")


def _identify_samples(file: InputFile, runs: dict[InputFile, Run]) -> Samples:
    """A samples file names its task and time; the results file of that time names the model."""
    time = _parse_time(file.stem)
    same_time: list[Samples] = []
    untimed: list[Samples] = []
    for results_file, run in runs.items():
        results_time = _parse_time(results_file.stem)
        if results_time == time or not (time and results_time):
            task = _parse_task(file.stem, run)
            if task in run.results:
                matches = same_time if results_time == time else untimed
                matches.append(Samples(file, task, results_file, run))
    matches = same_time or untimed
    if len(matches) == 1:
        return matches[0]
    if not (time or file.name.startswith("samples_")):
        raise InputError(
            f"{file}: cannot tell this file's model and task. Keep the name that lm-eval gave it, "
            "with its run's results file beside it.",
            "unidentified_log",
        )
    return Samples(file, _parse_task(file.stem, Run()), None, Run())


def _report_lost_results(file: InputFile, runs: dict[InputFile, Run]) -> Diagnostic:
    """The samples may be the latest of a model whose other runs have their results files."""
    name = file.directory.name
    message = f"{file.parent}: samples without a results file are taken as the model {name}."
    related_runs = (run for other, run in runs.items() if name in (other.directory.name, run.model))
    models = {run.model or name for run in related_runs}
    if not models or "model" in file.labels:
        return create_note("unidentified_log", message)
    return create_acceptable("unidentified_log", message, "If that is right", tuple(sorted(models)))


def _describe_totals(file: InputFile, run: Run, batches: list[ScoreBatch]) -> Totals:
    """A samples file that exists but was not read is reported elsewhere, or was left out."""
    time = _parse_time(file.stem)
    absent_tasks = set(run.tasks) - {batch.tasks[-1] for batch in batches}
    has_samples = bool(batches)
    if absent_tasks:
        stems = _list_siblings(file.parent, ".jsonl").values()
        unread_tasks = {_parse_task(stem, run) for stem in stems if _parse_time(stem) == time}
        has_samples = has_samples or bool(absent_tasks & unread_tasks)
        absent_tasks -= unread_tasks
    settings = {(*run.get_groups(t), t): run.get_settings(t) for t in sorted(absent_tasks)}
    return Totals(file, run.model or file.directory.name, time, settings, has_samples)


def _build_batches(samples: Samples, options: LoadOptions) -> list[ScoreBatch]:
    file, task, run = samples.file, samples.task, samples.run
    totals = run.get_totals(task)
    # To read the selected models' files again is faster than to decode every model's answers.
    is_deferred = bool(options.models) and (options.answers or options.log_probabilities)
    metrics, readers = _read_filters(samples, LoadOptions() if is_deferred else options)
    headline = next((metric for metric in HEADLINES if metric in metrics), None)
    results_paths = samples.results_file.paths if samples.results_file else ()
    provenance = Provenance(
        tool="lm-eval",
        location=str(file),
        files=file.paths + results_paths,
        settings=run.get_settings(task),
        time=_parse_time(file.stem),
    )
    batches = []
    for filter_name, reader in readers.items():
        rows = reader.rows
        question_ids = _encode_ids(tuple(map(attrgetter("doc_id"), rows)))
        doc_hashes = tuple(map(attrgetter("doc_hash"), rows))
        # One hash for all rows, with no document behind it, identifies no question.
        is_placeholder = "doc" not in file.keys and len(set(doc_hashes)) == 1
        content = None if is_placeholder else _hash_docs(doc_hashes)
        diagnostics = tuple(_check_sample_count(samples, len(question_ids.dictionary), options))
        for metric_index, metric in enumerate(metrics):
            values = lm_eval_samples.get_values(rows, metric_index)
            side = reader.read(metric)
            if is_deferred:
                read_later = partial(_read_side_values, samples, filter_name, metric, options)
                side = replace(side, read_later=read_later)
            for name, scores, problem in _extract_scores(metric, values, options):
                batch = ScoreBatch(
                    build_long_table(
                        scores, content, task=task, model=samples.model, question=question_ids
                    ),
                    provenance=provenance,
                    metric=MetricSpec(
                        name=name,
                        filter=filter_name,
                        is_headline=metric == headline,
                        lower_is_better=run.is_lower_better(task, metric),
                    ),
                    status=ScoreStatus(
                        reported_mean=totals.get((metric, filter_name)),
                        missing_reason=f"{file} has no {name} for some questions.",
                        problem=problem,
                        diagnostics=diagnostics,
                    ),
                    groups=run.get_groups(task),
                    side=side,
                )
                aggregation = run.get_metric_config(task, metric).get("aggregation")
                is_mean = aggregation in (None, "mean", "nanmean")
                if name == metric and not is_mean and batch.differs_from_reported:
                    batch = batch.replace_status(problem=problem or _describe_non_mean(metric))
                batches.append(batch)
    if not batches:
        raise InputError(f"{file}: the samples hold no metric.", "no_results")
    return batches


def _read_filters(
    samples: Samples, options: LoadOptions
) -> tuple[tuple[str, ...], dict[str, AnswerReader]]:
    """Return the metrics' names, and each filter's rows with the side values of `options`."""
    file, totals = samples.file, samples.run.get_totals(samples.task)
    has_images = bool(samples.run.configs.get(samples.task, TaskConfig()).doc_to_image)
    filters = list(dict.fromkeys(name for _, name in totals))
    first_row = file.read_first_object()
    side_fields = select_fields(first_row, filters, options)
    metrics, all_rows = lm_eval_samples.read_rows(
        file, first_row, [name for name, _ in totals], has_images, side_fields
    )
    groups = lm_eval_samples.group_by_filter(all_rows, filters).items()
    return metrics, {
        name: AnswerReader(file, rows, name, metrics, options) for name, rows in groups
    }


def _read_side_values(
    samples: Samples, filter_name: str, metric: str, options: LoadOptions
) -> SideValues:
    with translate_io_errors(samples.file):
        return _read_filters(samples, options)[1][filter_name].read(metric)


def _check_sample_count(
    samples: Samples, question_count: int, options: LoadOptions
) -> Iterator[Diagnostic]:
    expected_count = samples.run.sample_counts.get(samples.task, {}).get("effective")
    if isinstance(expected_count, int) and question_count < expected_count:
        message = (
            f"{samples.file}: holds {question_count:,} of the {expected_count:,} questions that "
            "its results file says were run."
        )
        yield report_incomplete_log(message, samples.model, options)


def _extract_scores(
    metric: str, values: list[Any], options: LoadOptions
) -> Iterator[tuple[str, list[Any], str]]:
    """Yield a metric's name, its scores, and why they cannot be ranked.

    lmms-eval logs objects. A numeric field is a metric if it is named as a score, or requested.
    """
    value_types = set(map(type, values))
    if value_types == {type(None)}:
        return
    if value_types <= NUMBER_TYPES:
        problems = {
            "bypass": "the run was made with lm-eval's --predict_only, so it has no scores.",
            "perplexity": _describe_non_mean(metric),
        }
        yield metric, values, problems.get(metric, "")
        return
    objects = [value if isinstance(value, dict) else {} for value in values]
    numeric_names = []
    for field in dict.fromkeys(key for value in objects for key in value):
        name, scores = f"{metric}.{field}", [value.get(field) for value in objects]
        if set(map(type, scores)) <= NUMBER_TYPES:
            numeric_names.append(name)
            is_requested = any(name in requested for requested in options.metrics)
            if is_requested or get_default_role(field) == "score":
                yield name, scores, ""
    hint = (
        f" `metric` takes its fields: {format_name_list(numeric_names)}." if numeric_names else ""
    )
    yield metric, [0] * len(values), _describe_non_mean(metric) + hint


def _describe_non_mean(metric: str) -> str:
    return f"{metric} is not an average over questions."


def _apply_group_averages(
    batches_by_run: dict[InputFile | None, list[ScoreBatch]],
    runs: dict[InputFile, Run],
    options: LoadOptions,
) -> list[ScoreBatch]:
    """Mark the groups whose totals are means over their tasks, and note any that is no mean."""
    members = defaultdict(list)
    for results_file, batches in batches_by_run.items():
        for batch in batches:
            group = _select_group(batch, options)
            members[results_file, group, batch.metric.name, batch.metric.filter].append(batch)
    matches: dict[tuple[str, str, str], list[set[str]]] = defaultdict(list)
    for (results_file, group, metric, filter_name), batches in members.items():
        run = runs[results_file] if results_file else Run()
        total = run.get_totals(group).get((metric, filter_name))
        if not isinstance(total, int | float) or batches[0].status.problem:
            continue
        averages = match_group_averages(total, ((b.mean, len(b.rows)) for b in batches))
        matches[group, metric, filter_name].append(averages)
        if not averages:
            message = (
                f"{batches[0].models[0]} on {group}: no mean of the tasks that were read gives the "
                f"reported {total:.6g}."
            )
            note = create_note("group_score_differs", message)
            batches[0] = batches[0].replace_status(
                diagnostics=(*batches[0].status.diagnostics, note)
            )
    # A run in which both averages are equal says nothing.
    macro_keys = {
        k for k, sets in matches.items() if {"subjects"} in sets and {"questions"} not in sets
    }
    return [
        batch.replace_metric(average="subjects") if key[1:] in macro_keys else batch
        for key, batches in members.items()
        for batch in batches
    ]


def _select_group(batch: ScoreBatch, options: LoadOptions) -> str:
    """Return the group of `batch` that is its benchmark, or "" if there is none."""
    for group in batch.groups:
        if not options.tasks or any(matches_task(group, task) for task in options.tasks):
            return group
    return ""
