"""Inspect logs: one batch for each scorer and reducer. Epochs are samples."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic, create_note
from analysis.files import limits
from analysis.files.input_file import InputFile
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    hash_texts,
    replace_scores,
)
from analysis.readers.formats.completeness import report_incomplete_log
from analysis.readers.formats.directions import get_default_direction
from analysis.readers.formats.inspect_attempts import Attempt, select_attempts
from analysis.readers.formats.inspect_log import (
    Log,
    Sample,
    Total,
    build_settings,
    get_question,
    read_log,
)
from analysis.readers.formats.inspect_side_values import extract_side_values
from analysis.readers.options import LoadOptions

GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
INDEX_NAMES = ("logs.json", "listing.json", "eval-set.json")
OPTION_INDICES = {letter: index for index, letter in enumerate(ascii_uppercase)}
KEY_LENGTH = 500  # the characters of a target that are compared; summaries truncate longer ones
ScoreKey = tuple[str, str]  # a scorer, and a key of the dictionary that it returns or ""


def can_read(file: InputFile) -> bool:
    is_archive = bool(file.keys & {"header.json", "_journal/start.json"})
    return is_archive or {"eval", "status"} <= file.keys or _is_index(file)


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    attempts = []
    for file in files:
        if not _is_index(file):
            log = read_log(file, options)
            attempts.append(Attempt.from_log(file, log, list(_build_batches(file, log, options))))
    return select_attempts(attempts)


def _is_index(file: InputFile) -> bool:
    if file.name not in INDEX_NAMES or not file.keys:
        return False
    return all(
        key.endswith((".eval", ".json")) or "eval_set" in key or key == "tasks" for key in file.keys
    )


def _build_batches(file: InputFile, log: Log, options: LoadOptions) -> Iterator[ScoreBatch]:
    # A sample that was run again appears twice, and the later one counts.
    logged = list({(str(s.id), s.epoch): s for s in log.samples or []}.values())
    samples = [*logged, *_list_absent_samples(file, log, logged)] or [Sample("")]
    cluster_key = _find_cluster_key(samples, log.totals.scores)

    def build_rows(row_samples: list[Sample], is_reduced: bool) -> pa.Table:
        return build_long_table(
            [None] * len(row_samples),
            hash_questions(row_samples),
            task=str(log.eval.get("task")),
            model=log.model,
            cluster=[str(dict(s.metadata or {}).get(cluster_key, "")) for s in row_samples],
            question=[str(sample.id) for sample in row_samples],
            sample="1" if is_reduced else [sample.epoch for sample in row_samples],
        )

    base = ScoreBatch(
        build_rows(samples, is_reduced=False),
        provenance=Provenance(
            tool="Inspect",
            location=str(file),
            files=file.paths,
            settings=build_settings(log),
            time=str(log.eval.get("created"))[:19],
        ),
        status=ScoreStatus(
            missing_reason=_explain_missing_scores(file, log),
            diagnostics=tuple(_check_completeness(file, log, len(logged), options)),
        ),
    )
    columns = _collect_values(samples)
    key_hashes = hash_keys(samples)
    if not columns:
        cause = "is unscored: run `inspect score` on it" if logged else "has no samples"
        yield base.replace_status(problem=f"the log (status {log.status}) {cause}.")
    for key, epoch_values in columns.items():
        totals = _find_totals(log, key)
        epoch_side = extract_side_values(log, samples, key[0], options)
        epoch_side = epoch_side.assign(key_hashes=key_hashes)
        for reducer, total in totals.items():
            row_samples, values, rows, side = samples, epoch_values, base.rows, epoch_side
            if reducer != "mean":  # such as max or pass_at_2, which Inspect has computed
                row_samples, values = _get_reduced_values(log, samples, key, reducer)
                rows = build_rows(row_samples, is_reduced=True)
                side = epoch_side.reduce([str(sample.id) for sample in samples])
            scores = list(map(convert_value, values))
            metric = MetricSpec(
                name="/".join(filter(None, key)),
                filter="" if list(totals) == ["mean"] else reducer,
                is_headline=_is_headline(log, key[0], total, reducer, "mean" in totals),
            )
            problem = _describe_invalid_value(row_samples, values, scores)
            batch = replace(base, rows=replace_scores(rows, scores), metric=metric, side=side)
            yield _apply_total(batch.replace_status(problem=problem), total, log)


def hash_questions(samples: list[Sample]) -> NDArray:
    """Return a hash of each sample's question and options, whatever the order of the options."""
    return hash_texts("\n".join([get_question(s), *sorted(s.choices or ())]) for s in samples)


def hash_keys(samples: list[Sample]) -> NDArray:
    """Return a hash of each sample's targets, whatever the order of the options; 0 for none."""
    return hash_texts(_describe_key(sample.target, sample.choices) for sample in samples)


def _describe_key(target: Any, choices: list[str] | None) -> str:
    """Return the targets, with each letter replaced by its option."""
    if isinstance(target, list):
        return "\n".join(sorted(_describe_key(item, choices) for item in target))
    text = str(target or "")
    if choices and OPTION_INDICES.get(text, math.inf) < len(choices):
        text = choices[OPTION_INDICES[text]]
    return text[:KEY_LENGTH]


def _list_absent_samples(file: InputFile, log: Log, logged: list[Sample]) -> list[Sample]:
    """Return an unscored sample for each planned question and epoch that the log lacks."""
    first_epochs = {str(sample.id): sample for sample in reversed(logged)}
    planned = log.get_section("dataset").get("sample_ids")
    planned_ids = list(map(str, planned)) if isinstance(planned, list) else []
    if not first_epochs.keys() <= set(planned_ids):  # R's vitals only counts from 1 to n
        planned_ids = list(first_epochs)
    epoch_count = log.get_section("config").get("epochs")
    epoch_count = epoch_count if isinstance(epoch_count, int) else 1
    limits.check_limit(file, len(planned_ids) * epoch_count, limits.SCORES, "samples")
    accounted = {(str(sample.id), sample.epoch) for sample in logged}
    # An epoch that was stopped early is not lost, provided that the question has another.
    accounted |= {stop for stop in log.early_stops if stop[0] in first_epochs}
    return [
        Sample(question_id, epoch, metadata=first_epochs.get(question_id, Sample("")).metadata)
        for question_id in planned_ids
        for epoch in range(1, epoch_count + 1)
        if (question_id, epoch) not in accounted
    ]


def _explain_missing_scores(file: InputFile, log: Log) -> str:
    if log.status != "success":
        return f"{file}: the run's status is {log.status}."
    if log.early_stops:
        return f"In {file.name}, early stopping skipped {len(log.early_stops):,} samples."
    return f"{file.name} has samples that failed, were invalidated or are unscored."


def _check_completeness(
    file: InputFile, log: Log, sample_count: int, options: LoadOptions
) -> Iterator[Diagnostic]:
    model = log.model
    expected_count = log.totals.total_samples - len(log.early_stops)
    if log.status != "success":
        yield report_incomplete_log(_explain_missing_scores(file, log), model, options)
    elif sample_count < expected_count:
        message = f"{file}: holds {sample_count:,} of the {expected_count:,} samples that were run."
        yield report_incomplete_log(message, model, options)
    elif log.early_stops:
        yield create_note("early_stopping", _explain_missing_scores(file, log))


def _collect_values(samples: list[Sample]) -> dict[ScoreKey, list[Any]]:
    """Return every sample's value for each scorer, or for each key of its dictionary."""
    columns: dict[ScoreKey, list[Any]] = defaultdict(lambda: [None] * len(samples))
    for index, sample in enumerate(samples):
        for scorer, score in (sample.scores or {}).items():
            for field in score.value if isinstance(score.value, dict) else [""]:
                value = _get_field(score.value, field)
                if convert_value(value) is not math.nan:
                    columns[scorer, field][index] = None if sample.invalidation else value
    return columns


def _find_totals(log: Log, key: ScoreKey) -> dict[str, Total]:
    """Return the log's total of this score for each reducer."""
    totals = {
        total.reducer or "mean": total
        for total in reversed(log.totals.scores)
        if key in ((total.scorer, total.name), (total.name, ""))
    }
    return totals or {"mean": Total(key[1] or key[0])}


def _get_reduced_values(
    log: Log, samples: list[Sample], key: ScoreKey, reducer: str
) -> tuple[list[Sample], list[Any]]:
    """Return one sample of each question, and the value to which Inspect reduced its epochs."""
    scorer, field = key
    values = {
        str(score.sample_id): _get_field(score.value, field)
        for reduction in log.reductions or log.totals.sample_reductions
        if (reduction.scorer, reduction.reducer) == (scorer, reducer)
        for score in reduction.samples
    }
    values |= {str(sample.id): None for sample in samples if sample.invalidation}
    first_epochs: dict[str, Sample] = {}
    for sample in samples:
        first_epochs.setdefault(str(sample.id), sample)
    return list(first_epochs.values()), list(map(values.get, first_epochs))


def _is_headline(log: Log, scorer: str, total: Total, reducer: str, has_mean: bool) -> bool:
    headline = log.get_section("headline_metric")
    names = {"scorer": scorer, "score": total.name, "reducer": reducer}
    if any(headline.get(field) not in (None, name) for field, name in names.items()):
        return False
    return reducer == "mean" or not has_mean or "reducer" in headline


def _apply_total(batch: ScoreBatch, total: Total, log: Log) -> ScoreBatch:
    """Return `batch` with what the log's own figures say about its metric."""
    statistic = next((name for name in ("accuracy", "mean") if name in total.metrics), "")
    diagnostics = batch.status.diagnostics
    if total.metrics and not statistic:
        message = f"Inspect reports {', '.join(total.metrics)}; this is the plain mean."
        diagnostics += (create_note("plain_mean", message),)
    aliases = (total.name, statistic, f"{total.name}/{statistic}")
    lower_is_better = get_default_direction(batch.metric.name) if statistic == "accuracy" else None
    batch = batch.replace_metric(aliases=aliases, lower_is_better=lower_is_better)
    reported_mean = None if log.invalidated else total.metrics.get(statistic, {}).get("value")
    return batch.replace_status(reported_mean=reported_mean, diagnostics=diagnostics)


def _get_field(value: Any, field: str) -> Any:
    return value.get(field) if isinstance(value, dict) else value


def convert_value(value: Any) -> float | None:
    """Convert as Inspect does, but return None for what it would warn about and score 0."""
    if isinstance(value, str):
        value = GRADES.get(value, GRADES.get(value.lower(), value))
    try:
        return float(value) if value is not None and math.isfinite(float(value)) else math.nan
    except (TypeError, ValueError):
        return None


def _describe_invalid_value(samples: list[Sample], values: list[Any], scores: list[Any]) -> str:
    if None not in scores:
        return ""
    index = scores.index(None)
    return f"sample {samples[index].id}: {str(values[index])[:60]!r} is not a number."


def _find_cluster_key(samples: list[Sample], totals: list[Total]) -> str:
    """Return the metadata by which the task's own metrics cluster or group, or else the subject."""
    parameters = [m.get("params") or {} for total in totals for m in total.metrics.values()]
    explicit = [str(values.get(name)) for name in ("cluster", "group_key") for values in parameters]
    present = {key for sample in samples for key in dict(sample.metadata or {})}
    return next((key for key in [*explicit, "subject", "category"] if key in present), "")
