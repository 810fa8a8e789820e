"""Sort what was read into benchmarks, each with the selected models and one metric."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from analysis.data.diagnostics import Diagnostic, create_note
from analysis.data.names import find_exact_name, format_name_list, match_names, resolve_name
from analysis.errors import Advice, InputError
from analysis.readers import run_identity
from analysis.readers.batch import ScoreBatch
from analysis.readers.direction import assign_directions
from analysis.readers.metrics import select_metric
from analysis.readers.options import LoadOptions, apply_policy, matches_task
from analysis.readers.scale import apply_units
from analysis.readers.side_metrics import join_side_metrics
from analysis.readers.templates import merge_templates

Benchmarks = dict[str, list[ScoreBatch]]


def select_benchmarks(
    batches: list[ScoreBatch], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Benchmarks:
    """Return each benchmark's rows for one metric, with its direction and unit applied."""
    batches = join_side_metrics(batches, options)
    batches = _rename_models(batches, options, diagnostics)
    benchmarks = _group_by_task(batches, options)
    _report_absent_models(batches, benchmarks, options, diagnostics)
    benchmarks = _select_models(benchmarks, options, diagnostics)
    benchmarks = merge_templates(benchmarks, diagnostics)
    benchmarks = _drop_unscorable(benchmarks, options, diagnostics)
    tasks = list(benchmarks)
    options = apply_policy(options, tasks)
    benchmarks = {
        task: select_metric(task_batches, task, tasks, options, diagnostics)
        for task, task_batches in benchmarks.items()
    }
    return apply_units(assign_directions(benchmarks, options, diagnostics), options)


def _rename_models(
    batches: list[ScoreBatch], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    if not options.rename:
        return batches
    models = sorted({model for batch in batches for model in batch.models})
    new_names = {}
    for typed_name, new_name in options.rename.items():
        old_name = resolve_name(typed_name, models)
        new_names[old_name] = new_name
        if find_exact_name(typed_name, models) is None:
            message = f"`rename` took {typed_name!r} to mean {old_name}."
            change = {"rename": {typed_name: None, old_name: new_name}}
            advice = (Advice("If that is the model", change),)
            diagnostics.append(Diagnostic("inexact_name", message, advice, models=(new_name,)))
    # A diagnostic about a model must follow it to its new name.
    diagnostics[:] = [_rename_diagnostic(diagnostic, new_names) for diagnostic in diagnostics]
    return [
        batch.map_labels("model", lambda name: new_names.get(name, name)).replace_status(
            diagnostics=tuple(_rename_diagnostic(d, new_names) for d in batch.status.diagnostics)
        )
        for batch in batches
    ]


def _rename_diagnostic(diagnostic: Diagnostic, new_names: dict[str, str]) -> Diagnostic:
    models = tuple(new_names.get(name, name) for name in diagnostic.models)
    return replace(diagnostic, models=models)


def _group_by_task(batches: list[ScoreBatch], options: LoadOptions) -> Benchmarks:
    """Each value of `task` is one benchmark, pooled if it names several tasks."""
    benchmarks = defaultdict(list)
    if not options.tasks:
        for batch in batches:
            benchmarks[batch.tasks[0]].append(batch)
        return dict(sorted(benchmarks.items()))
    selector_by_batch: dict[ScoreBatch, str] = {}
    for selector in dict.fromkeys(options.tasks):
        selected = _match_tasks(selector, batches)
        name = min(selected) if len(selected) == 1 else selector
        for batch in batches:
            depth = next((n for n, task in enumerate(batch.tasks) if task in selected), None)
            if depth is None:
                continue
            previous = selector_by_batch.setdefault(batch, selector)
            if previous != selector:
                raise InputError(f"{batch.tasks[-1]} is in both {previous} and {selector}.")
            benchmarks[name].append(replace(batch, groups=batch.groups[depth:]))
    return dict(benchmarks)


def _match_tasks(selector: str, batches: list[ScoreBatch]) -> set[str]:
    all_tasks = {task for batch in batches for task in batch.tasks}
    selected: set[str] = set()
    for pattern in [selector] if selector in all_tasks else selector.split(","):
        matches = {pattern} & all_tasks or {t for t in all_tasks if matches_task(t, pattern)}
        if not matches:
            outermost = {batch.tasks[0] for batch in batches}
            ordered = sorted(all_tasks, key=lambda task: (task not in outermost, task))
            message = f"No task is named {pattern!r}. Tasks: {format_name_list(ordered, 30)}."
            raise InputError(message, "unknown_task")
        selected |= matches
    return selected


def _report_absent_models(
    batches: list[ScoreBatch],
    benchmarks: Benchmarks,
    options: LoadOptions,
    diagnostics: list[Diagnostic],
) -> None:
    present = {m for selected in benchmarks.values() for batch in selected for m in batch.models}
    absent = [model for batch in batches for model in batch.models if model not in present]
    if absent and not options.models:
        model_list = format_name_list(absent)
        message = f"Left out, with no results for {format_name_list(options.tasks)}: {model_list}."
        diagnostics.append(create_note("absent_model", message))


def _select_models(
    benchmarks: Benchmarks, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Benchmarks:
    batches = [batch for task_batches in benchmarks.values() for batch in task_batches]
    named = dict(
        zip(batches, run_identity.identify_runs(batches, options, diagnostics), strict=True)
    )
    models = tuple(sorted({model for batch in named.values() for model in batch.models}))
    selected = _resolve_models(models, options)
    filtered = {}
    for task, task_batches in benchmarks.items():
        candidates = (named[batch].select_models(selected) for batch in task_batches)
        if retained := [batch for batch in candidates if batch is not None]:
            filtered[task] = [batch.replace_provenance(all_models=models) for batch in retained]
    return filtered


def _resolve_models(models: tuple[str, ...], options: LoadOptions) -> set[str]:
    """A name selects every variant of one model, such as `llama @ revision=v2`."""
    if not options.models:
        return set(models)
    selected: set[str] = set()
    for short_name in options.models:
        matches = match_names(short_name, models)
        is_one_model = len({name.partition(" @ ")[0] for name in matches}) == 1
        selected.update(matches if is_one_model else [resolve_name(short_name, models)])
    return selected


def _drop_unscorable(
    benchmarks: Benchmarks, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Benchmarks:
    """Leave out of a suite the benchmarks of which no logged metric is a mean over questions."""
    unscorable = {
        task: batches[0]
        for task, batches in benchmarks.items()
        if all(
            batch.metric.name and batch.status.problem and not batch.provenance.origin
            for batch in batches
        )
    }
    retained = {task: batches for task, batches in benchmarks.items() if task not in unscorable}
    if options.tasks or not retained:
        return benchmarks
    advice = (Advice("To judge only the other benchmarks", {"task": list(retained)}),)
    for task, batch in unscorable.items():
        message = f"Left out {task}: {batch.status.problem}"
        diagnostics.append(Diagnostic("skipped_benchmark", message, advice, task=task))
    return retained
