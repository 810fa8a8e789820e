"""The steps of reading, in order: sources to batches, batches to benchmarks, those to results."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from analysis.data.diagnostics import Diagnostic, Severity, deduplicate
from analysis.data.results import Results, Source, convert_scores
from analysis.data.suite import Suite
from analysis.errors import Advice, InputError
from analysis.files.labels import build_dictionary_array
from analysis.readers.alignment import align_scores
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    build_long_table,
    list_origins,
)
from analysis.readers.discovery import read_paths
from analysis.readers.options import LoadOptions, get_task_value, parse_bounds
from analysis.readers.public import PUBLIC_NAMES, Fetch, create_fetcher
from analysis.readers.row_filters import filter_batches
from analysis.readers.selection import select_benchmarks

MAX_NOTE_COUNT = 20
PROMPTS_AS_MODELS = {"model": "prompt"}  # the one use of `columns` in a tool's log
Benchmarks = dict[str, list[ScoreBatch]]


def load_results(sources: Sequence[Any], options: LoadOptions) -> Results | Suite:
    """Return what `load` returns."""
    if options.labels:
        from analysis.readers.labels import load_with_labels  # it imports the table readers

        return load_with_labels(partial(_load_scores, sources), options)
    return _load_scores(sources, options)


def _load_scores(sources: Sequence[Any], options: LoadOptions) -> Results | Suite:
    if len(sources) == 1 and isinstance(sources[0], Results):
        results = sources[0]
        bounds = parse_bounds("".join(options.bounds))
        return results.select(options.models or results.models, bounds=bounds)
    diagnostics: list[Diagnostic] = []
    batches = read_batches(sources, options, diagnostics)
    benchmarks = select_benchmarks(batches, options, diagnostics)
    return build_results(benchmarks, options, diagnostics, sources)


def load_public(
    name: str, *, directory: str | Path | None = None, host: str | None = None, cost: str = ""
) -> Results:
    """Return one of `PUBLIC_NAMES`. `cost` is as in `load`, and the rest as in `create_fetcher`."""
    options = LoadOptions(cost=cost)
    diagnostics: list[Diagnostic] = []
    batches = _read_public(name, create_fetcher(directory, host=host), options, diagnostics)
    benchmarks = select_benchmarks(batches, options, diagnostics)
    results = build_results(benchmarks, options, diagnostics)
    assert isinstance(results, Results)
    return results


def _read_public(
    name: str, fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    # Imported here, so that reading a CSV does not import the JSON library.
    from analysis.readers.public_files import read_public

    return read_public(name, fetch, options, diagnostics)


def read_batches(
    sources: Sequence[Any], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """Return the rows of every source that pass `where`, and add to `diagnostics`."""
    sources = _flatten_sources(sources)
    if not sources:
        raise InputError("Name at least one file or directory of results.", "no_results")
    if not all(map(_has_ids, sources)):
        if len(sources) > 1:
            raise InputError("An array has no question ids to pair by, so it must come alone.")
        return [_read_array(sources[0], options)]
    paths = [source for source in sources if _is_path(source)]
    public_names = [name for name in paths if name in PUBLIC_NAMES and not Path(name).exists()]
    batches = read_paths([path for path in paths if path not in public_names], options, diagnostics)
    if in_memory := [source for source in sources if not _is_path(source)]:
        from analysis.readers.formats import table  # reading logs does not need it

        batches += table.read(in_memory, options, diagnostics)
    for name in public_names:
        batches += _read_public(name, create_fetcher(), options, diagnostics)
    _check_columns_apply(batches, options)
    return filter_batches(batches, options.where)


def _check_columns_apply(batches: list[ScoreBatch], options: LoadOptions) -> None:
    """Raise `InputError` if `columns` was given, and no source is a table that could use it."""
    if not (options.columns and batches) or list_origins(batches):
        return
    provenance = batches[0].provenance
    if (
        any(b.provenance.tool == "promptfoo" for b in batches)
        and options.columns == PROMPTS_AS_MODELS
    ):
        return
    raise InputError(
        f"{provenance.location}: `columns` is for plain tables, and the roles in these results are "
        "fixed. To read a file as a table, name its question and score in `columns` too.",
        "unused_option",
        [Advice("To read them as they are", {"columns": None})],
    )


def build_results(
    benchmarks: Benchmarks,
    options: LoadOptions,
    diagnostics: Sequence[Diagnostic],
    sources: Sequence[Any] = (),
) -> Results | Suite:
    """Pair each benchmark's questions. `diagnostics` are those that concern all of them."""
    tasks = list(benchmarks)
    results = {}
    for task, batches in benchmarks.items():
        bounds = parse_bounds(get_task_value("bounds", options.bounds, task, tasks))
        task_diagnostics: list[Diagnostic] = []
        aligned = align_scores(task, batches, options, task_diagnostics, bounds)
        if options.rescale and not bounds and aligned.bounds != (0, 1):
            # For an unbounded score, `aligned.bounds` only sets how numbers are written.
            scale = Results(aligned.scores).bounds
            advice = Advice("If this is its scale", {"bounds": {task: scale}})
            raise InputError(f"`rescale` needs the scale of {task}.", "unknown_scale", [advice])
        labeled = [replace(diagnostic, task=task) for diagnostic in task_diagnostics]
        source = _complete_source(aligned.source, [*diagnostics, *labeled], options, sources)
        results[task] = aligned.replace(source=source)
    if len(results) > 1:
        return Suite(results, options.weights, rescale=options.rescale)
    if options.weights or options.rescale:
        raise InputError("`weights` and `rescale` are for several benchmarks, and there is one.")
    return results[tasks[0]]


def _complete_source(
    source: Source, diagnostics: list[Diagnostic], options: LoadOptions, sources: Sequence[Any]
) -> Source:
    unique = deduplicate(_apply_accept(diagnostic, options) for diagnostic in diagnostics)
    visible = list(dict.fromkeys(d.message for d in unique if d.severity is not Severity.DETAIL))
    notes = hide_directories(_truncate_notes(visible), sources)
    return replace(
        source,
        notes=notes,
        diagnostics=unique,
        accepted_codes=options.accept,
        policy=options.policy,
    )


def _apply_accept(diagnostic: Diagnostic, options: LoadOptions) -> Diagnostic:
    """`accept` resolves only the diagnostics whose advice offers it."""
    is_acceptable = any("accept" in advice.options for advice in diagnostic.advice)
    if is_acceptable and diagnostic.code in options.accept:
        return replace(diagnostic, severity=Severity.NOTE, advice=())
    return diagnostic


def _truncate_notes(notes: list[str]) -> list[str]:
    """The last note, which is on missing questions if there are any, always stays."""
    if len(notes) <= MAX_NOTE_COUNT + 2:
        return notes
    omitted_count = len(notes) - MAX_NOTE_COUNT - 1
    return [*notes[:MAX_NOTE_COUNT], f"{omitted_count:,} more notes like these.", notes[-1]]


def hide_directories(messages: Iterable[str], sources: Sequence[Any]) -> tuple[str, ...]:
    """Return `messages` without the directories above each source, as reports get published."""
    paths = [Path(source).expanduser() for source in _flatten_sources(sources) if _is_path(source)]
    paths += [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (keeps links)
    parents = {str(p) for path in paths if path.is_absolute() for p in path.parents if p.name}
    if not parents:
        return tuple(messages)
    prefixes = "|".join(map(re.escape, sorted(parents, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./])(?:{prefixes})(?:{re.escape(os.sep)}|(?=: ))")
    return tuple(pattern.sub("", message).removeprefix(": ") for message in messages)


def _flatten_sources(sources: Sequence[Any]) -> Sequence[Any]:
    """A lone list of paths or DataFrames stands for its items. A list of dicts is one table."""
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        items = sources[0]
        if all(_is_path(item) or _is_frame(item) for item in items):
            return items
    return sources


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_frame(source: object) -> bool:
    frame_type = getattr(sys.modules.get("pandas"), "DataFrame", ())  # none, if never imported
    return isinstance(source, frame_type)


def _has_ids(source: object) -> bool:
    is_records = isinstance(source, list) and all(isinstance(row, Mapping) for row in source)
    return _is_path(source) or _is_frame(source) or isinstance(source, Mapping) or is_records


def _read_array(scores: Any, options: LoadOptions) -> ScoreBatch:
    """An array has no names to select from, so `options.models` names its rows."""
    values = convert_scores(scores)
    models = Results(np.zeros((len(values), 1)), options.models or None).models
    model_index, *other_indices = np.indices(np.atleast_3d(values).shape, np.int32).reshape(3, -1)
    question, sample = (
        build_dictionary_array(indices, list(map(str, range(indices.max() + 1))))
        for indices in other_indices
    )
    model = build_dictionary_array(model_index, models)
    rows = build_long_table(values.ravel() * 1.0, model=model, question=question, sample=sample)
    return ScoreBatch(
        rows, provenance=Provenance(tool="", location="The array"), metric=MetricSpec(name="score")
    )
