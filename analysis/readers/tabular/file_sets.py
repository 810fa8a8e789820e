"""Several tables at once: what their paths say, and advice that selects among them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.data.diagnostics import Diagnostic, advise_excluding, create_note
from analysis.data.names import format_name_list
from analysis.errors import Advice, InputError
from analysis.files.input_file import InputFile
from analysis.files.raw_table import RawTable
from analysis.readers.batch import ScoreBatch
from analysis.readers.options import LoadOptions
from analysis.readers.patterns import build_pattern
from analysis.readers.tabular.column_aliases import PLAIN_SCORES, fold_name

SEEDED_NAME = re.compile(r"(.+?)([-_. ](?:seed|rs|run|trial|rep)[-_= ]?)\d+", re.IGNORECASE)


@dataclass(frozen=True)
class TableOutcome:
    """What one file gave: its batches, or else the error. `file` is None for a DataFrame."""

    file: InputFile | None
    fields: tuple[str, ...] = ()
    batches: Sequence[ScoreBatch] = ()
    error: InputError | None = None
    table: RawTable | None = None  # behind the error


def combine_errors(outcomes: list[TableOutcome], first: TableOutcome) -> InputError:
    """Return the error of `first`, with advice for each kind of file that is beside it."""
    assert first.error
    by_fields = defaultdict(list)
    for outcome in outcomes:
        by_fields[outcome.fields].append(outcome)
    all_paths = [outcome.file.path for outcome in outcomes if outcome.file]
    is_selectable = all(outcome.file and outcome.file.in_directory for outcome in outcomes)
    advice = list(first.error.advice)
    if is_selectable and len(by_fields) > 1 and len(by_fields) < len(outcomes):
        advice = [item for group in by_fields.values() for item in _advise_on_group(group)]
    elif pattern := _build_seed_pattern(all_paths, "sample"):
        advice[:0] = [
            replace(
                item, condition=f"{item.condition}, and the files are repeats", sources=(pattern,)
            )
            for item in advice
            if item.function == "load"
        ]
    if is_selectable and len(by_fields) > 1:
        paths = [outcome.file.path for outcome in by_fields[first.fields] if outcome.file]
        advice.append(advise_excluding("If such files hold no results that count", *paths))
    return type(first.error)(first.error.message, first.error.code, advice)


def _advise_on_group(group: list[TableOutcome]) -> Iterator[Advice]:
    """Files that have the same fields are read by one pattern, with the options that they need."""
    paths = [outcome.file.path for outcome in group if outcome.file]
    has_model = any(fold_name(field).startswith("model") for field in group[0].fields)
    pattern = build_pattern(paths, [] if has_model else ["model"])
    if len(paths) < 2 or pattern is None:
        return
    condition = f"To read only files like {paths[0].name}"
    if group[0].error is None:
        yield Advice(condition, sources=(pattern,))
    for item in group[0].error.advice if group[0].error else ():
        if item.function == "load":
            lowered = item.condition[0].lower() + item.condition[1:]
            yield replace(item, condition=f"{condition}, {lowered}", sources=(pattern,))


def _build_seed_pattern(paths: list[Path], role: str) -> str | None:
    """Return a pattern for names like `big_seed1.csv` and `big_seed2.csv`, if all are so."""
    matches = [SEEDED_NAME.fullmatch(path.stem) for path in paths]
    seeded = [match for match in matches if match]
    shapes = {(path.parent, path.suffix) for path in paths}
    if len(seeded) < len(paths) or len(shapes) != 1 or len({m[2] for m in seeded}) != 1:
        return None
    if len({match[1] for match in seeded}) == len(paths):
        return None
    return paths[0].with_name(f"{{model}}{seeded[0][2]}{{{role}}}{paths[0].suffix}").as_posix()


def combine_batches(
    outcomes: list[TableOutcome], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """Return all batches, with models named by their directories if nothing else names them."""
    pairs = [(batch, outcome.file) for outcome in outcomes for batch in outcome.batches]
    batches = [batch for batch, _ in pairs]
    _check_have_ids(batches)
    _check_sheets_differ(batches, options)
    files = [file for _, file in pairs if file]
    is_labeled = any(file.labels for file in files) or options.join_runs
    is_labeled |= bool({"file", "folder", "directory"} & {*options.columns.values()})
    if len(files) == len(pairs) and not is_labeled:
        if all(batch.models == [file.title] for batch, file in zip(batches, files, strict=True)):
            batches = _name_by_directory(batches, files, diagnostics)
        else:
            diagnostics += _report_pooled_files(batches)
    return _unify_metric_names(batches)


def _name_by_directory(
    batches: list[ScoreBatch], files: list[InputFile], diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """For files that each hold one model, and are named for it or else all alike."""
    directories_by_name = defaultdict(set)
    for file in files:
        directories_by_name[file.title].add(file.directory)
    paths = list(dict.fromkeys(file.path for file in files))
    if pattern := _build_seed_pattern(paths, "run"):
        advice = Advice("If they are runs of one model", sources=(pattern,))
        model_list = format_name_list(directories_by_name, 3)
        message = f"Each file is a model, though {model_list} look like runs."
        diagnostics.append(create_note("files_as_models", message, advice))
    repeated = [name for name, directories in directories_by_name.items() if len(directories) > 1]
    if not repeated:
        return batches
    if len(directories_by_name) > 1:
        raise _create_directory_error(repeated, paths)
    root = os.path.commonpath([file.directory for file in files])
    return [
        batch.assign_label("model", file.directory.relative_to(root).as_posix())
        for batch, file in zip(batches, files, strict=True)
    ]


def _create_directory_error(repeated: list[str], paths: list[Path]) -> InputError:
    readings = {
        "If the directories are benchmarks": ["task", "model"],
        "If the directories are models, and the files benchmarks": ["model", "task"],
        "If the directories are runs": ["run", "model"],
        "If the directories are models, and the files runs": ["model", "run"],
        "If the directories are subjects or shards of one benchmark": ["cluster", "model"],
    }
    patterns = {condition: build_pattern(paths, roles) for condition, roles in readings.items()}
    name_list = format_name_list(repeated, 4)
    return InputError(
        f"{name_list}: each is in several directories, and those could be anything. "
        "State the layout with a path pattern.",
        "ambiguous_directories",
        [Advice(condition, sources=(text,)) for condition, text in patterns.items() if text],
    )


def _report_pooled_files(batches: list[ScoreBatch]) -> Iterator[Diagnostic]:
    """Files that hold the same models, and name no benchmark, may each be one."""
    paths_by_models: dict[frozenset[str], list[Path]] = defaultdict(list)
    for batch in batches:
        if batch.tasks == ("",) and len(batch.models) > 1 and batch.list_labels("run") == [""]:
            paths_by_models[frozenset(batch.models)] += batch.provenance.files
    for paths in (list(dict.fromkeys(paths)) for paths in paths_by_models.values()):
        if len(paths) > 1:
            label = "file" if len({path.name for path in paths}) > 1 else "folder"
            yield Diagnostic(
                "pooled_files",
                f"The questions of {format_name_list(paths, 4)} are pooled as one benchmark.",
                (
                    Advice(f"If each {label} is a benchmark", {"columns": {"task": label}}),
                    Advice("If they are shards of one", {"accept": ["pooled_files"]}),
                ),
            )


def _check_have_ids(batches: list[ScoreBatch]) -> None:
    if len({batch.provenance.location for batch in batches}) < 2:
        return
    for batch in batches:
        if batch.status.denominator:
            condition = "If all hold the same questions in the same order"
            raise InputError(
                f"{batch.provenance.location}: has no question ids, and tables are not paired "
                "by position unasked.",
                "no_question_column",
                [Advice(condition, {"columns": {"question": "row"}})],
            )


def _check_sheets_differ(batches: list[ScoreBatch], options: LoadOptions) -> None:
    """A sheet and its pivot table hold the same models and questions, in two layouts."""
    if options.tasks or "sheet" in options.columns.values():
        return
    first_by_content: dict[object, ScoreBatch] = {}
    for batch in batches:
        if not (batch.provenance.origin and batch.provenance.origin.table.sheet_name):
            continue
        content = (
            batch.provenance.files,
            frozenset(batch.models),
            frozenset(batch.list_labels("question")),
        )
        first = first_by_content.setdefault(content, batch)
        assert first.provenance.origin
        if first.provenance.origin.column_role != batch.provenance.origin.column_role:
            tasks = [first.tasks[0], batch.tasks[0]]
            advice = [Advice(f"To read only {task}", {"task": task}) for task in tasks]
            advice.append(Advice("If they are two benchmarks", {"columns": {"task": "sheet"}}))
            raise InputError(
                f"{batch.provenance.location}: has the models and questions of {tasks[0]!r} "
                "in another layout, so it may be a copy.",
                "copied_sheet",
                advice,
            )


def _unify_metric_names(batches: list[ScoreBatch]) -> list[ScoreBatch]:
    """One file's `correct` and another's `score` are one metric, if neither has a second."""
    metrics = sorted({batch.metric.name for batch in batches})
    spellings = set(map(fold_name, metrics))
    locations = {batch.provenance.location for batch in batches}
    located_metrics = {(batch.provenance.location, batch.metric.name) for batch in batches}
    has_one_each = len(located_metrics) == len(locations)
    if not (has_one_each and (len(spellings) == 1 or spellings <= PLAIN_SCORES)):
        return batches
    return [batch.replace_metric(name=metrics[0], aliases=tuple(metrics)) for batch in batches]
