"""Whether the models of a benchmark were evaluated alike: same shots, same version of the tests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from analysis.data.diagnostics import Diagnostic, create_acceptable
from analysis.data.names import format_name_list, match_names
from analysis.readers.batch import ScoreBatch
from analysis.readers.options import LoadOptions


def list_protocol_entries(batches: list[ScoreBatch]) -> Iterator[tuple[str, str, str]]:
    """Yield the model, key and value of each known entry of `LogSettings.protocol`."""
    for batch in batches:
        for key, value in (batch.provenance.settings or {}).get("protocol", {}).items():
            if value not in (None, ""):
                yield batch.models[0], key, str(value)


def compare_protocols(batches: list[ScoreBatch], options: LoadOptions) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each entry of `LogSettings.protocol` on which the models disagree."""
    values: dict[tuple[tuple[str, ...], str], dict[str, set[str]]] = defaultdict(dict)
    for batch in batches:
        for model, key, value in list_protocol_entries([batch]):
            values[batch.tasks, key].setdefault(model, set()).add(value)
    models = sorted({model for by_model in values.values() for model in by_model})
    selected = {model for name in options.models for model in match_names(name, models)}
    for (tasks, key), values_by_model in values.items():
        models_by_value = defaultdict(list)
        for model, model_values in sorted(values_by_model.items()):
            if model in selected or not options.models:
                models_by_value[" and ".join(sorted(model_values))].append(model)
        if len(models_by_value) > 1:
            yield report_different_protocol(tasks[0], key, models_by_value)


def report_different_protocol(
    task: str, key: str, models_by_value: dict[str, list[str]]
) -> Diagnostic:
    """Return a diagnostic that concerns all models but those with the most common value."""
    groups = sorted(models_by_value.items())
    details = format_name_list(
        (f"{value} for {format_name_list(models, 3)}" for value, models in groups), 4, "; "
    )
    majority = max((models for _, models in groups), key=len)
    diagnostic = create_acceptable(
        "different_protocol",
        f"The logs{f' of {task}' if task else ''} differ in their {key}: {details}.",
        "If that difference is intended",
        tuple(model for _, models in groups if models is not majority for model in models),
    )
    return replace(diagnostic, task=task)
