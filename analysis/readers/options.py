"""The options of `load`, validated and in one form, however the caller wrote them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from analysis.data.names import format_name_list
from analysis.data.policy import NO_POLICY, Policy, read_policy
from analysis.errors import InputError

LABEL_ROLES = ("model", "question", "cluster", "run", "sample", "task", "metric", "filter")
COLUMN_ROLES = (*LABEL_ROLES, "score", "key")
DIRECTIONS = ("higher", "lower")
UNITS = ("percent", "raw")
COST_UNITS = ("dollars", "tokens", "seconds")


class RowFilter(NamedTuple):
    """The conditions of `where` on one column. Without `included`, any other value passes."""

    column: str
    included: tuple[str, ...]
    excluded: tuple[str, ...]


@dataclass(frozen=True)
class LoadOptions:
    """See `load`. A sequence of per-benchmark values holds `TASK=VALUE`, or `VALUE` for all."""

    metrics: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    missing: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    where: tuple[RowFilter, ...] = ()
    exclude: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()
    trust_ids: bool = False
    join_runs: bool = False
    runs_as_samples: bool = False
    percent: bool = False
    units: tuple[str, ...] = ()
    lower_is_better: bool | None = None
    directions: tuple[str, ...] = ()
    bounds: tuple[str, ...] = ()
    full_marks: Mapping[str, float] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)
    rescale: bool = False
    policy: Policy = NO_POLICY
    cost: str = ""
    labels: str = ""
    log_probabilities: bool = False
    answers: bool = False
    text: bool = False


def parse_options(
    *,
    metric: Any = None,
    filter: Any = None,
    task: Any = None,
    models: Any = None,
    missing: str | None = None,
    columns: Any = None,
    where: Any = None,
    exclude: Any = None,
    accept: Any = None,
    percent: bool = False,
    unit: Any = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    direction: Any = None,
    bounds: Any = None,
    full_marks: Any = None,
    rename: Any = None,
    weights: Any = None,
    policy: Any = None,
    cost: Any = None,
    labels: Any = None,
    answers: bool = False,
    text: bool = False,
    **flags: bool,
) -> LoadOptions:
    """Validate the keyword arguments of `load`."""
    if missing not in (None, "shared", "wrong"):
        raise InputError(f"`missing` is either shared or wrong, not {missing!r}.")
    if lower_is_better and higher_is_better:
        raise InputError("Choose one of `lower_is_better` and `higher_is_better`.")
    if isinstance(models, str):
        models = map(str.strip, models.split(","))
    return LoadOptions(
        metrics=_as_strings(metric),
        filters=_as_strings(filter),
        tasks=_as_strings(task),
        models=_as_strings(models),
        missing=missing,
        columns=_parse_columns(columns),
        where=_parse_row_filters(where),
        exclude=_as_strings(exclude),
        accept=_as_strings(accept),
        percent=percent,
        units=_parse_choices("unit", unit, UNITS),
        lower_is_better=lower_is_better if lower_is_better or higher_is_better else None,
        directions=_parse_choices("direction", direction, DIRECTIONS),
        bounds=_format_bounds(bounds),
        rename=_parse_mapping("rename", rename),
        full_marks=_parse_numbers("full_marks", full_marks),
        weights=_parse_numbers("weights", weights),
        policy=read_policy(policy),
        cost=_parse_cost_name(cost),
        labels=str(labels or ""),
        answers=answers or text,
        text=text,
        **flags,
    )


def matches_task(task: str, pattern: str) -> bool:
    """Whether `pattern` names `task`. `arc_easy` also names `inspect_evals/arc_easy`."""
    pattern = pattern.strip().lower()
    names = {task.lower(), task.lower().rpartition("/")[2]}
    return pattern in names or any(fnmatchcase(name, pattern) for name in names)


def get_task_value(option: str, values: Iterable[str], task: str, tasks: list[str]) -> str:
    """Return the value that is given as `TASK=VALUE` for `task`, or else the one for all tasks."""
    specific, general = set(), set()
    for text in values:
        splits = [(text[:index], text[index + 1 :]) for index, c in enumerate(text) if c == "="]
        targets = [
            (name, value)
            for prefix, value in splits
            for name in tasks
            if matches_task(name, prefix)
        ]
        specific |= {value for name, value in targets if name == task}
        if not targets:
            general.add(text)
    candidates = specific or general
    if len(candidates) > 1:
        raise InputError(
            f"`{option}` is given twice: {format_name_list(sorted(candidates), 4, ' and ')}."
        )
    return min(candidates, default="")


def get_task_choice(option: str, values: Iterable[str], task: str, tasks: list[str]) -> str:
    """Like `get_task_value`, for an option whose values never hold an equals sign."""
    values = list(values)
    for text in values:
        prefix, equals, _ = text.rpartition("=")
        if equals and not any(matches_task(name, prefix) for name in tasks):
            message = (
                f"`{option}` names {prefix!r}. The benchmarks are: {format_name_list(tasks, 30)}."
            )
            raise InputError(message, "unknown_task")
    return get_task_value(option, values, task, tasks)


def apply_policy(options: LoadOptions, tasks: list[str]) -> LoadOptions:
    """Return `options` with the metric and the direction that the policy gives each task."""
    entries = options.policy.match_benchmarks(tasks).items()
    metrics = [f"{task}={entry.metric}" for task, entry in entries if entry.metric]
    directions = [f"{task}={entry.direction}" for task, entry in entries if entry.direction]
    return replace(
        options, metrics=(*options.metrics, *metrics), directions=(*options.directions, *directions)
    )


def parse_bounds(text: str) -> tuple[float, float] | None:
    """Return the two numbers of `LOW,HIGH`, or None for an empty string."""
    if not text:
        return None
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise InputError(f"`bounds` takes two numbers, such as 1,10, not {text!r}.") from None
    return low, high


def _as_strings(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, Mapping):
        return tuple(f"{name}={item}" for name, item in value.items())
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def _parse_cost_name(value: Any) -> str:
    name = str(value or "").strip()
    return name.lower() if name.lower() in COST_UNITS else name


def _parse_choices(option: str, value: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    texts = _as_strings(value)
    for text in texts:
        if text.rpartition("=")[2] not in choices:
            expected = " or ".join(f"TASK={choice}" for choice in choices)
            raise InputError(f"`{option}` takes {expected}, not {text!r}.")
    return texts


def _format_bounds(bounds: Any) -> tuple[str, ...]:
    if isinstance(bounds, Mapping):
        return tuple(f"{task}={_format_bounds(pair)[0]}" for task, pair in bounds.items())
    texts = _as_strings(bounds)
    is_numeric_pair = texts and not isinstance(bounds, str) and "," not in texts[0]
    return (",".join(texts),) if is_numeric_pair else texts


def _parse_mapping(option: str, value: Any, separator: str = "\n") -> dict[str, str]:
    """Return a mapping from one, or from strings like `NAME=VALUE`."""
    if isinstance(value, Mapping):
        return {str(name): str(item) for name, item in value.items()}
    # A role never holds an equals sign, but a column's or a model's name may.
    split = str.partition if option == "columns" else str.rpartition
    mapping: dict[str, str] = {}
    for pair in (pair for text in _as_strings(value) for pair in text.split(separator)):
        name, _, item = map(str.strip, split(pair, "="))
        if not (name and item):
            expected = "ROLE=NAME" if option == "columns" else "NAME=VALUE"
            raise InputError(f"`{option}` takes {expected}, not {pair!r}.")
        if mapping.setdefault(name, item) != item:
            raise InputError(f"`{option}` gives {name} twice: {mapping[name]} and {item}.")
    return mapping


def _parse_columns(value: Any) -> dict[str, str]:
    columns = _parse_mapping("columns", value, ",")
    for role in columns.keys() - {*COLUMN_ROLES}:
        roles = ", ".join(COLUMN_ROLES)
        raise InputError(f"`columns` takes ROLE=NAME, not {role!r}. Roles: {roles}.")
    return columns


def _parse_numbers(option: str, value: Any) -> dict[str, float]:
    texts = _parse_mapping(option, value, ",")
    try:
        return {name: float(text) for name, text in texts.items()}
    except ValueError:
        raise InputError(f"`{option}` takes numbers, as in a=2,b=1.") from None


def _parse_row_filters(value: Any) -> tuple[RowFilter, ...]:
    if isinstance(value, Mapping):
        value = [f"{column}={item}" for column in value for item in _as_strings(value[column])]
    conditions: dict[str, tuple[list[str], list[str]]] = {}
    for text in _as_strings(value):
        left, equals, right = text.partition("=")
        column = left.removesuffix("!").strip()
        if not (column and equals):
            raise InputError(f"`where` takes COLUMN=VALUE or COLUMN!=VALUE, not {text!r}.")
        included, excluded = conditions.setdefault(column, ([], []))
        (excluded if left.endswith("!") else included).append(right.strip())
    return tuple(
        RowFilter(column, tuple(included), tuple(excluded))
        for column, (included, excluded) in conditions.items()
    )
