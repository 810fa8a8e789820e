"""The unit of a benchmark's metric, and the check that all of its scores are on one scale."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic, create_note
from analysis.data.metric_names import is_cost_metric
from analysis.data.names import format_name_list, resolve_name
from analysis.data.results import UNBOUNDED, find_scale_end
from analysis.errors import Advice, InputError
from analysis.files.labels import convert_to_arrow
from analysis.readers.batch import COLUMNS, ScoreBatch
from analysis.readers.options import LoadOptions, get_task_choice, get_task_value

# Two highest scores suggest two scales if one is this many times the other, or if it is the second
# figure times the other and they fall under different usual ends of a scale, such as 5 and 10.
SCALE_RATIO, SCALE_END_RATIO = 8, 1.5
RATE_NAME = re.compile(r"(?i)rate|err|[wct]er|toxic|bias|halluc|refus")
Benchmarks = dict[str, list[ScoreBatch]]


def apply_units(benchmarks: Benchmarks, options: LoadOptions) -> Benchmarks:
    """Return `benchmarks` with percentages as fractions."""
    tasks = list(benchmarks)
    if options.full_marks:
        return _apply_full_marks(benchmarks, options)
    converted = {}
    for task, batches in benchmarks.items():
        unit = get_task_choice("unit", options.units, task, tasks)
        is_suite_cost = len(tasks) > 1 and is_cost_metric(batches[0].metric.name)
        if not unit and options.percent and not is_suite_cost:
            unit = "percent"
        if not unit and get_task_value("bounds", options.bounds, task, tasks):
            unit = "raw"
        percentages = [batch for batch in batches if (unit or batch.metric.unit) == "percent"]
        if percentages and not any(map(_exceeds_one, percentages)):
            raise _create_fraction_error(task, benchmarks, options, is_requested=bool(unit))
        divided = {batch: _divide_scores(batch, 100) for batch in percentages}
        converted[task] = [divided.get(batch, batch) for batch in batches]
    return converted


def _apply_full_marks(benchmarks: Benchmarks, options: LoadOptions) -> Benchmarks:
    if len(benchmarks) > 1 or options.percent or options.units:
        raise InputError("`full_marks` is for one benchmark, and replaces `percent` and `unit`.")
    if not all(0 < maximum < np.inf for maximum in options.full_marks.values()):
        raise InputError("`full_marks` must be above 0.")
    ((task, batches),) = benchmarks.items()
    models = list(dict.fromkeys(model for batch in batches for model in batch.models))
    divisors = {resolve_name(name, models): maximum for name, maximum in options.full_marks.items()}
    divided = [
        _divide_scores(selected, divisors.get(model, 1)).replace_metric(unit="")
        for batch in batches
        for model in batch.models
        if (selected := batch.select_models({model}))
    ]
    return {task: divided}


def _exceeds_one(batch: ScoreBatch) -> bool:
    return any((np.from_dlpack(chunk) > 1).any() for chunk in batch.rows["score"].chunks)


def _divide_scores(batch: ScoreBatch, divisor: float) -> ScoreBatch:
    chunks = [
        convert_to_arrow(np.from_dlpack(chunk) / divisor) for chunk in batch.rows["score"].chunks
    ]
    rows = batch.rows.set_column(COLUMNS.index("score"), "score", pa.chunked_array(chunks))
    if isinstance(batch.status.reported_mean, int | float):
        batch = batch.replace_status(reported_mean=batch.status.reported_mean / divisor)
    return replace(batch, rows=rows).divide_labels(divisor).replace_metric(unit="fraction")


def _create_fraction_error(
    task: str, benchmarks: Benchmarks, options: LoadOptions, is_requested: bool
) -> InputError:
    batch = benchmarks[task][0]
    change: dict[str, object] = {"unit": {task: "raw"} if len(benchmarks) > 1 else "raw"}
    if options.percent and len(benchmarks) == 1:
        change = {"percent": None}
    cause = "is said to be" if is_requested else "is named as"
    return InputError(
        f"{batch.provenance.location}: {batch.metric.name!r} {cause} a percentage, but no score of "
        f"{task or 'it'} is above 1.",
        "not_percentages",
        [Advice("If 1 is full marks", change)],
    )


def check_scale(
    task: str,
    runs: Sequence[tuple[str, str]],
    run_maxima: NDArray,
    batches: list[ScoreBatch],
    diagnostics: list[Diagnostic],
) -> None:
    """Report runs whose highest scores suggest different scales. `bounds` makes this needless."""
    batch = batches[0]
    run_names = [" ".join(run).strip() for run in runs]
    multiplier = 100 if all(b.metric.unit == "fraction" for b in batches) else 1
    maxima = {
        n: multiplier * m for n, m in zip(run_names, run_maxima.tolist(), strict=True) if m > 0
    }
    if not maxima:
        return
    overall_maximum = max(maxima.values())
    scale_end = find_scale_end(overall_maximum)
    if overall_maximum > 1 and multiplier == 1:
        is_percent_like = 10 < overall_maximum <= 100 and not is_cost_metric(batch.metric.name)
        change: dict[str, object] = {"unit": {task: "percent"}} if task else {"percent": True}
        advice = [Advice("If they are percentages", change)] if is_percent_like else []
        message = f"Scores run up to {overall_maximum:g}, and are kept in their own units."
        diagnostics.append(create_note("raw_units", message, *advice))
    smaller = [
        name for name, maximum in maxima.items() if _is_smaller_scale(maximum, overall_maximum)
    ]
    if not smaller or is_cost_metric(batch.metric.name):
        return
    larger = [name for name in maxima if name not in smaller]
    smaller_maximum = max(maxima[name] for name in smaller)
    bounds = (0.0, scale_end / multiplier)
    advice = [Advice("If they are on one scale", {"bounds": {task: bounds} if task else bounds})]
    is_near_scale_end = 2 * overall_maximum > scale_end
    if is_near_scale_end and not any(run for _, run in runs):
        full_marks = dict.fromkeys(larger, scale_end)
        full_marks |= dict.fromkeys(smaller, find_scale_end(smaller_maximum))
        if len(set(full_marks.values())) > 1:
            change = {"full_marks": full_marks} | ({"percent": None} if multiplier > 1 else {})
            advice.insert(0, Advice("If these are the tops of their scales", change))
    locations = format_name_list((b.provenance.location for b in batches), 3)
    smaller_list = format_name_list(smaller, 4)
    message = (
        f"{locations}: {format_name_list(larger, 4)} has values up to {overall_maximum:g}, but "
        f"{smaller_list} none above {smaller_maximum:g}. The scores must be on one scale."
    )
    if not (
        batch.provenance.origin
        and smaller_maximum <= 1 < overall_maximum
        and (len(smaller) >= len(larger) or overall_maximum > 10)
    ):
        diagnostics.append(Diagnostic("mixed_scales", message, tuple(advice)))
        return
    # In a table, a column on another scale may be no model at all.
    if batch.provenance.origin.column_role == "model" and len(smaller) > 1:
        condition = f"If {format_name_list(larger, 4)} is not a model"
        advice.insert(0, Advice(condition, {"models": ",".join(smaller)}))
    raise InputError(message, "mixed_scales", advice)


def _is_smaller_scale(maximum: float, overall_maximum: float) -> bool:
    has_other_end = find_scale_end(maximum) != find_scale_end(overall_maximum)
    return overall_maximum >= maximum * (SCALE_END_RATIO if has_other_end else SCALE_RATIO)


def infer_cost_bounds(scores: NDArray, batch: ScoreBatch) -> tuple[float, float] | None:
    """Return `UNBOUNDED` for a cost or a loss, whose intervals must not depend on its unit."""
    metric = batch.metric
    is_rate = not is_cost_metric(metric.name) and RATE_NAME.search(metric.name)
    if not metric.lower_is_better or is_rate or metric.unit == "fraction":
        return None
    return None if scores.min() < 0 or np.isin(scores, (0, 1)).all() else UNBOUNDED
