"""Tables that have two readings, or whose scores include placeholders. The user settles each."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from analysis.data.diagnostics import Diagnostic
from analysis.data.names import format_name_list
from analysis.data.results import find_scale_end
from analysis.errors import Advice, InputError
from analysis.files.labels import get_codes
from analysis.files.raw_table import RawTable, parse_score
from analysis.readers.options import LoadOptions
from analysis.readers.tabular import column_aliases as aliases
from analysis.readers.tabular.columns import (
    Schema,
    compute_label_mask,
    find_named_columns,
    has_repeated_keys,
    list_labels,
)

SENTINELS = (-1, -9, -99, -100, -999, -9999)
# A run that is named by a number, a seed, a date or a hash says nothing of its model.
ANONYMOUS_RUN = re.compile(
    r"(.*(seed|run|trial|rep\w*|attempt)|[rs])?[ _#=-]*[\d:T. _-]+|[0-9a-f-]{6,}", re.IGNORECASE
)


def check_schema(table: RawTable, schema: Schema, options: LoadOptions) -> None:
    """Raise `InputError` if the labels could be repeats of one model, or different models."""
    _check_training_steps(table, schema, options)
    _check_run_names(table, schema, options)
    if schema.column_role == "model" and "key" not in schema.roles:
        _check_not_predictions(table, schema, options)


def _advise_as_models(table: RawTable, schema: Schema, column: int, role: str) -> list[Advice]:
    name, labels = table.get_title(column), list_labels(table, column)
    advice = []
    if schema.column_role != "model":
        model_column = schema.roles.get("model")
        has_models = model_column is not None and len(list_labels(table, model_column)) > 1
        model = f"{table.get_title(model_column or 0)}+{name}" if has_models else name
        advice.append(Advice(f"If each {name} is a model", {"columns": {"model": model}}))
    repeats = "independent retries" if role == "sample" else "runs of one model"
    advice.append(Advice(f"If they are {repeats}", {"columns": {role: name}}))
    advice.append(Advice(f"To read only {name} {labels[-1]}", {"where": [f"{name}={labels[-1]}"]}))
    return advice


def _check_training_steps(table: RawTable, schema: Schema, options: LoadOptions) -> None:
    column = schema.roles.get("sample")
    if column is None or "sample" in options.columns or len(list_labels(table, column)) < 2:
        return
    if aliases.fold_name(table.header[column]) in aliases.TRAINING_STEPS:
        raise InputError(
            f"{table.location}: {table.get_title(column)!r} could number retries of each "
            "question, or checkpoints of a training run.",
            "ambiguous_repeats",
            _advise_as_models(table, schema, column, "sample"),
        )


def _check_run_names(table: RawTable, schema: Schema, options: LoadOptions) -> None:
    """Runs of one model that are called `new` and `old` are what the user wants to compare."""
    column = schema.roles.get("run")
    if column is None or "run" in options.columns or "question" not in schema.roles:
        return
    labels = list_labels(table, column)
    is_setup = aliases.fold_name(table.header[column]) in aliases.SETUPS
    if not is_setup or len(labels) < 2 or all(map(ANONYMOUS_RUN.fullmatch, labels)):
        return
    key_roles = ("question", "model", "cluster", "task", "sample", "metric", "filter")
    if has_repeated_keys(table, [schema.roles[role] for role in key_roles if role in schema.roles]):
        label_list = format_name_list(labels, 4)
        raise InputError(
            f"{table.location}: {table.get_title(column)!r} has {label_list}, which "
            "could be different models.",
            "ambiguous_repeats",
            _advise_as_models(table, schema, column, "run"),
        )


def _check_not_predictions(table: RawTable, schema: Schema, options: LoadOptions) -> None:
    """Beside a key that has the same values, the models' columns may hold predicted classes."""
    code = "scores_beside_key"
    if code in options.accept:
        return
    for column in schema.list_unused_columns(table):
        name = table.get_title(column)
        if not (
            aliases.matches_words(aliases.ANSWER_KEY, name) and table.holds_only_scores(column)
        ):
            continue
        key_values = _collect_values(table, [column])
        values = _collect_values(table, schema.score_columns)
        if values <= {0, 1} and not key_values <= {0, 1}:
            continue
        is_class_like = all(value.is_integer() for value in values) or values <= key_values
        is_model_like = name.lower() in ("reference", "gold", "target")
        if not (values & key_values and (is_class_like or is_model_like)):
            continue
        titles = [table.get_title(score_column) for score_column in schema.score_columns]
        as_model = Advice(f"If {name} is a model too", {"models": ",".join([name, *titles])})
        title_list = format_name_list(titles, 4)
        raise InputError(
            f"{table.location}: {name!r} has the same kind of values as {title_list}.",
            code,
            [
                Advice(f"If they predict {name}", {"columns": {"key": name}}),
                *([as_model] if is_model_like else []),
                Advice(f"If they are scores, and {name} is not", {"accept": [code]}),
            ],
        )


def _collect_values(table: RawTable, columns: list[int]) -> set[float]:
    values = (parse_score(text) for column in columns for text in table.get_dictionary(column))
    return {value for value in values if np.isfinite(value)}


def check_scores(
    table: RawTable, schema: Schema, values: NDArray, data_mask: NDArray, options: LoadOptions
) -> Iterator[Diagnostic]:
    """Raise, or yield a diagnostic, if some rows or some scores are not results."""
    scored_mask = data_mask
    if values.dtype.kind == "f":
        scored_mask = data_mask & np.isfinite(values).any(axis=0)
        _check_event_types(table, schema, data_mask, scored_mask)
        if not options.bounds:
            yield from _check_sentinels(table, schema, values, data_mask)
    for column in schema.list_unused_columns(table):
        yield from _check_failure_flags(table, column, scored_mask)


def _check_event_types(
    table: RawTable, schema: Schema, data_mask: NDArray, scored_mask: NDArray
) -> None:
    """In a log of events, only some types of row are results."""
    if "question" not in schema.roles:
        return
    for column in find_named_columns(table, ["type", "event", "eventtype", "kind"]):
        type_codes = get_codes(table.get_labels(column))
        scored_types = np.unique(type_codes[scored_mask])
        other_mask = data_mask & ~np.isin(type_codes, scored_types)
        questions = get_codes(table.get_labels(schema.roles["question"]))
        if column in schema.roles.values() or not other_mask.any():
            continue
        if np.isin(questions[other_mask], questions[scored_mask]).any():
            name, types = (
                table.get_title(column),
                [table.get_dictionary(column)[n] for n in scored_types],
            )
            type_list = format_name_list(types)
            raise InputError(
                f"{table.location}: only rows whose {name!r} is {type_list} have scores.",
                "event_log",
                [Advice("To read only those", {"where": [f"{name}={text}" for text in types]})],
            )


def _check_sentinels(
    table: RawTable, schema: Schema, values: NDArray, data_mask: NDArray
) -> Iterator[Diagnostic]:
    """A lone negative value, such as -1 among ratings, often marks a failed judgement."""
    with np.errstate(invalid="ignore"):
        negative_mask = (values < 0) & data_mask
    negatives = np.unique(values[negative_mask])
    if len(negatives) != 1 or negatives[0] not in SENTINELS:
        return
    sentinel = negatives[0]
    columns = [schema.score_columns[n] for n in np.flatnonzero(negative_mask.any(axis=1))]
    top = values[np.isfinite(values) & data_mask].max()
    conditions = [f"{table.get_title(column)}!={sentinel:g}" for column in columns]
    message = (
        f"{table.location}: {np.count_nonzero(negative_mask):,} scores are {sentinel:g}, and no "
        "other is below 0."
    )
    advice = (
        Advice("If it marks a failure", {"where": conditions, "missing": "shared"}),
        Advice("If it is a score", {"bounds": (float(sentinel), find_scale_end(float(top)))}),
    )
    if top != -sentinel and top > 0:  # as opposed to a loss, a tie and a win
        raise InputError(message, "sentinel_scores", advice)
    yield Diagnostic("sentinel_scores", message, advice)


def _check_failure_flags(
    table: RawTable, column: int, scored_mask: NDArray
) -> Iterator[Diagnostic]:
    name = table.get_title(column)
    if aliases.matches_words(aliases.FAILURE_FLAG, name):
        flags = [text for text in list_labels(table, column) if parse_score(text) > 0]
        passing = [text for text in table.get_dictionary(column) if text not in flags]
        conditions = [f"{name}={text}" for text in passing]
    elif aliases.fold_name(name).endswith("status"):
        flags = [
            text for text in list_labels(table, column) if aliases.FAILED_STATUS.fullmatch(text)
        ]
        conditions = [f"{name}!={text}" for text in flags]
    else:
        return
    flagged_count = np.count_nonzero(scored_mask & compute_label_mask(table, column, flags))
    if flagged_count:
        code = "flagged_rows"
        yield Diagnostic(
            code,
            f"{table.location}: {flagged_count:,} rows are flagged in {name!r}, and have a score.",
            (
                Advice("To leave out those questions", {"where": conditions, "missing": "shared"}),
                Advice("If those scores are real", {"accept": [code]}),
            ),
        )
