"""lighteval's details: `details/MODEL/TIME/details_TASK_TIME.parquet`, with `results/` beside."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from analysis.data.diagnostics import Diagnostic
from analysis.errors import InputError
from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.files.json_paths import get_path
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    compute_digest,
    hash_texts,
    number_occurrences,
)
from analysis.readers.formats.completeness import Totals, report_absent_samples
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import extract_side_values

DETAILS_NAME = re.compile(r"details_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)")
SHOTS = re.compile(r"\|(\d+)$")  # the end of a task's name
FIELDS = ["doc.id", "doc.query", "doc.choices", "doc.task_name", "metric"]
FIELDS += ["example", "choices", "metrics"]  # before 0.11
ANSWER_FIELDS = ["doc.gold_index", "model_response.logprobs", "model_response.text"]
ANSWER_FIELDS += ["model_response.text_post_processed"]
HEADLINES = ("acc", "em", "extractive_match", "qem", "acc_norm")
MAX_CELL_LENGTH = 2**16


class Run(Struct):
    """A results file."""

    config_general: dict[str, Any] = {}
    config_tasks: dict[str, dict[str, Any]] = {}
    results: dict[str, dict[str, Any]] = {}

    def get_task_config(self, task: str) -> dict[str, Any]:
        return self.config_tasks.get(task) or self.config_tasks.get(SHOTS.sub("", task), {})

    def get_settings(self, task: str) -> LogSettings:
        general, config, shots = self.config_general, self.get_task_config(task), SHOTS.search(task)
        return LogSettings(
            model=general.get("model_config") or {"dtype": general.get("model_dtype")},
            checksums={"sha": str(general.get("model_sha") or "")[:8]},
            protocol={"shots": shots and shots[1], "version": config.get("version")},
        )

    def is_lower_better(self, task: str, metric: str) -> bool | None:
        config = self.get_task_config(task)
        directions: dict[str, Any] = {}
        for entry in config.get("metrics") or config.get("metric") or ():
            direction = entry.get("higher_is_better")
            is_grouping = isinstance(direction, dict)
            directions |= direction if is_grouping else {str(entry.get("metric_name")): direction}
        return None if directions.get(metric) is None else not directions[metric]


def can_read(file: InputFile) -> bool:
    has_detail_keys = {"doc", "metric", "model_response"} <= file.keys
    return bool(DETAILS_NAME.fullmatch(file.stem)) or has_detail_keys or _is_results(file)


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    results_files = [file for file in files if _is_results(file)]
    details_files = [file for file in files if not _is_results(file)]
    labels = _label_tasks((_parse_name(file.name)[0] for file in details_files), options)
    runs: dict[Path, Run] = {}
    batches: list[ScoreBatch] = []
    for file in details_files:
        model, results_path = _locate_run(file, results_files)
        if results_path and results_path not in runs:
            runs[results_path] = jsonfile.read(InputFile(results_path), Run)
        run = runs[results_path] if results_path else Run()
        batches += _build_batches(file, model, run, results_path, labels, options)
    for file in results_files:
        totals = _describe_totals(file, details_files, labels)
        remedy = "Run lighteval with --save-details."
        diagnostics += report_absent_samples(totals, batches, options, remedy)
    return batches


def _is_results(file: InputFile) -> bool:
    return "config_general" in file.keys


def _parse_name(name: str) -> tuple[str, str]:
    """Return the task and the time in a details file's name, or two empty strings."""
    match = DETAILS_NAME.fullmatch(name.removesuffix(".gz").rpartition(".")[0])
    return (match[1], match[2]) if match else ("", "")


def _label_tasks(tasks: Iterable[str], options: LoadOptions) -> dict[str, str]:
    """Return a label without the shots for each task that was run with several numbers of them."""
    variants = defaultdict(set)
    for task in tasks:
        variants[SHOTS.sub("", task)].add(task)
    return {
        task: label
        for label, names in variants.items()
        if len(names & set(options.tasks) or names) > 1
        for task in names
    }


def _get_groups(task: str) -> tuple[str, ...]:
    match = re.search(r"([^|:]+):", task)
    return (match[1],) if match else ()


def _split_path(directory: Path, root_name: str) -> tuple[Path, str]:
    """Return the output directory, and the model's name, which is its path under `root_name`."""
    root = next((p for p in directory.parents if p.name == root_name), directory.parent)
    return root.parent, directory.relative_to(root).as_posix()


def _locate_run(file: InputFile, results_files: list[InputFile]) -> tuple[str, Path | None]:
    """Return the model of a details file, and its results file if there is one."""
    time = _parse_name(file.name)[1]
    directory = file.directory.parent if file.directory.name == time else file.directory
    output_directory, model = _split_path(directory, "details")
    expected = output_directory / "results" / model / f"results_{time}.json"
    # lighteval's `results_path_template` puts it elsewhere.
    moved = [other for other in results_files if other.name == expected.name]
    for other in moved:
        if other.directory == expected.parent or (len(moved) == 1 and not expected.is_file()):
            return model, other.path
    return model, expected if expected.is_file() else None


def _describe_totals(
    file: InputFile, details_files: list[InputFile], labels: dict[str, str]
) -> Totals:
    """A details file that exists but was not read is reported elsewhere, or was left out."""
    run, time = jsonfile.read(file, Run), file.stem.removeprefix("results_")
    output_directory, model = _split_path(file.directory, "results")
    names = [path.name for path in (output_directory / "details" / model / time).glob("*")]
    moved = [other.name for other in details_files if _locate_run(other, [file])[1] == file.path]
    present = {_parse_name(name)[0] for name in [*names, *moved]}
    tasks = [task for task in run.results if task != "all" and ":_average" not in task]
    absent = {
        (*_get_groups(task), labels.get(task, task)): run.get_settings(task)
        for task in tasks
        if task not in present
    }
    model = str(run.config_general.get("model_name") or model).strip("/")
    return Totals(file, model, time, absent, bool(present))


def _build_batches(
    file: InputFile,
    model: str,
    run: Run,
    results_path: Path | None,
    labels: dict[str, str],
    options: LoadOptions,
) -> Iterator[ScoreBatch]:
    rows = _read_rows(file, options)
    docs = [row.get("doc") or {"query": row.get("example"), **row} for row in rows]
    task, time = _parse_name(file.name)
    task = task or docs[0].get("task_name", "")
    queries = [str(doc.get("query") or "") for doc in docs]
    contents = ["\n".join([q, *_list_choices(doc)]) for q, doc in zip(queries, docs, strict=True)]
    # Before 0.11 there are no ids, and rows come in any order.
    ids = [
        str(doc.get("id") or f"{compute_digest(content)}/{number}")
        for doc, content, number in zip(docs, contents, number_occurrences(contents), strict=True)
    ]
    columns = _collect_values(file, rows)
    headline = next((name for name in HEADLINES if name in columns), None)
    for metric, values in columns.items():
        side = extract_side_values(
            list(values),
            options,
            texts=queries.__getitem__,
            keys=lambda index: _get_key(docs[index]),
            answers=partial(_get_answer, rows, metric),
            responses=lambda index: get_path(rows[index], "model_response.text.0"),
        )
        is_numeric = all(isinstance(value, int | float) for value in values.values())
        yield ScoreBatch(
            build_long_table(
                list(values.values()) if is_numeric else [0] * len(values),
                hash_texts(contents[index] for index in values),
                task=labels.get(task, task),
                model=model,
                question=[ids[index] for index in values],
            ),
            provenance=Provenance(
                tool="lighteval",
                location=str(file),
                files=(*file.paths, results_path) if results_path else file.paths,
                settings=run.get_settings(task),
                time=time,
            ),
            metric=MetricSpec(
                name=metric,
                is_headline=metric == headline,
                lower_is_better=run.is_lower_better(task, metric),
                average="subjects" if _get_groups(task) else "questions",
            ),
            status=ScoreStatus(
                reported_mean=run.results.get(task, {}).get(metric),
                problem="" if is_numeric else f"{metric} is not an average over questions.",
            ),
            groups=_get_groups(task),
            side=side,
        )


def _read_rows(file: InputFile, options: LoadOptions) -> list[dict[str, Any]]:
    if file.container_type == "json":
        return jsonfile.read(file, list[dict[str, Any]])
    from analysis.files import parquet

    fields = FIELDS + ANSWER_FIELDS if options.answers else FIELDS
    return parquet.read_columns(file, fields).to_pylist()


def _get_key(doc: dict[str, Any]) -> list[Any] | None:
    gold = doc.get("gold_index")
    indices = gold if isinstance(gold, list) else [gold]
    keys = [get_path(doc, f"choices.{index}") for index in indices if isinstance(index, int)]
    return [str(key).strip() for key in keys if key is not None] or None


def _get_answer(rows: list[dict[str, Any]], metric: str, index: int) -> Any:
    """The most probable option is the answer only for `acc`, which is not normalized."""
    response = rows[index].get("model_response")
    if text := get_path(response, "text_post_processed.0") or get_path(response, "text.0"):
        return text
    scores = get_path(response, "logprobs")
    if metric != "acc" or not scores or not all(isinstance(s, int | float) for s in scores):
        return None
    return str(get_path(rows[index], f"doc.choices.{scores.index(max(scores))}") or "").strip()


def _list_choices(doc: dict[str, Any]) -> list[str]:
    choices = doc.get("choices") or []
    return [choices] if isinstance(choices, str) else sorted(map(str, choices))


def _collect_values(file: InputFile, rows: list[dict[str, Any]]) -> dict[str, dict[int, Any]]:
    """Return each metric's values by row index. A question has a row for each kind of metric."""
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    for index, row in enumerate(rows):
        cell = row.get("metric") or row.get("metrics") or {}
        for metric, value in _parse_metrics(file, cell).items():
            if value is not None:
                columns[metric][index] = value
    if not columns:
        raise InputError(f"{file}: the details hold no metric.", "no_results")
    return columns


def _parse_metrics(file: InputFile, cell: Any) -> dict[str, Any]:
    """Up to 0.7, each cell is the text of a Python value."""
    try:
        return dict(ast.literal_eval(cell[:MAX_CELL_LENGTH]) if isinstance(cell, str) else cell)
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{file}: cannot read the metrics {str(cell)[:60]!r}.") from None
