"""A metric that `cost` or `labels` names is no score: it joins the other metrics' rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis.errors import InputError
from analysis.readers.batch import ScoreBatch
from analysis.readers.options import LoadOptions

ROW_KEY = ("model", "run", "cluster", "question", "sample")


def join_side_metrics(batches: list[ScoreBatch], options: LoadOptions) -> list[ScoreBatch]:
    """Return `batches` without the metrics that became side values of the rest."""
    for field, name in (("costs", options.cost), ("labels", options.labels)):
        if not name:
            continue
        batches_by_log = defaultdict(list)
        for batch in batches:
            batches_by_log[batch.provenance.location, batch.tasks].append(batch)
        joined: dict[ScoreBatch, ScoreBatch] = {}
        for log_batches in batches_by_log.values():
            joined |= _join_metric(log_batches, field, name)
        batches = [joined[batch] for batch in batches if batch in joined]
    return batches


def _join_metric(batches: list[ScoreBatch], field: str, name: str) -> dict[ScoreBatch, ScoreBatch]:
    """Return the replacement of each of one log's batches that stays."""
    sources = [batch for batch in batches if batch.metric.name.casefold() == name.casefold()]
    targets = [batch for batch in batches if batch not in sources]
    if not (sources and targets):
        return {batch: batch for batch in batches}
    values_by_filter: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for source in sources:
        values = np.concatenate([np.from_dlpack(chunk) for chunk in source.rows["score"].chunks])
        if np.isinf(values).any() or (field == "costs" and (values < 0).any()):
            cause = source.status.problem or f"{name!r} has a negative cost."
            raise InputError(f"{source.provenance.location}: {cause}", "unusable_metric")
        values_by_filter[source.metric.filter] |= zip(_iterate_keys(source), values, strict=True)
    joined = {}
    for target in targets:
        value_by_key = values_by_filter[target.metric.filter]
        values = np.array([value_by_key.get(key, np.nan) for key in _iterate_keys(target)], float)
        joined[target] = replace(target, side=target.side.assign(**{field: values}))
    return joined


def _iterate_keys(batch: ScoreBatch) -> Iterator[tuple[str, ...]]:
    return zip(*(batch.rows[column].to_pylist() for column in ROW_KEY), strict=True)
