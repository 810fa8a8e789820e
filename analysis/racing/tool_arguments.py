"""Validating the arguments of a race on another tool's task."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.racing.tool_output import redirect_tool_output
from analysis.redaction import find_secrets, get_safe_cause, redact_text


class MetricChoice(NamedTuple):
    """A way to score a task. The `filter` of Inspect's metrics is the reducer of their epochs."""

    metric: str
    filter: str


def require_extra(module_name: str, extra_name: str) -> None:
    if not find_spec(module_name):
        raise InputError(f'This race needs the `{extra_name}` extra: pip install ".[{extra_name}]"')


def check_option_names(tool_options: Mapping[str, Any], supported_names: Collection[str]) -> None:
    if unsupported_names := sorted(set(tool_options) - set(supported_names)):
        raise InputError(
            f"`tool_options` does not take {format_name_list(unsupported_names)}. "
            f"It takes {', '.join(sorted(supported_names))}."
        )


def check_model_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{count} models are named {redact_text(name)}. "
                "Add the argument name=NAME to each of them."
            )


def select_metric(
    task_name: str,
    choices: Sequence[MetricChoice],
    default_choices: Sequence[MetricChoice],
    metric: str | None,
    filter_name: str | None,
) -> MetricChoice:
    """Return the one choice that matches `metric` and `filter_name`, or the default among several.

    As in `load`, `metric` may be "metric,filter", and letter case is ignored.
    """
    matches = [
        choice
        for choice in choices
        if (metric or choice.metric).lower() in (choice.metric.lower(), ",".join(choice).lower())
        and (filter_name or choice.filter).lower() == choice.filter.lower()
    ]
    candidates = [choice for choice in matches if choice in default_choices] or matches
    if len(candidates) == 1:
        return candidates[0]
    labels = [",".join(filter(None, choice)).removesuffix(",none") for choice in matches or choices]
    requested = ",".join(filter(None, (metric, filter_name)))
    cause = "can be scored in several ways" if matches else f"cannot be raced on {requested!r}"
    raise InputError(
        f"{task_name} {cause}. Set `metric` to {format_name_list(labels, 20, ' or ')}.",
        "ambiguous_metric" if matches else "unknown_metric",
    )


@contextmanager
def translate_loading_errors(task: str, settings: Any) -> Iterator[None]:
    """A task's own code runs as it loads, so any exception means that the task is unusable."""
    secrets = find_secrets(settings)
    try:
        with redirect_tool_output(secrets):
            yield
    except InputError:
        raise
    except Exception as error:
        message = f"Could not load the task {task}: {type(error).__name__}: {error}"
        raise InputError(redact_text(message, secrets)) from get_safe_cause(error, secrets)
