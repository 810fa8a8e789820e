"""Which of an Inspect task's scores a race uses, and how a question's epochs become one score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from inspect_ai._util.registry import registry_info
from inspect_ai.log._shards._write import _task_score_names
from inspect_ai.scorer._reducer.registry import reducer_log_name
from inspect_ai.scorer._scorer import scorer_metrics

from analysis.data.metric_names import get_named_direction
from analysis.errors import InputError
from analysis.racing.evaluator import EvaluatorError
from analysis.racing.tool_arguments import MetricChoice, select_metric
from analysis.readers.formats.inspect_ai import convert_value


@dataclass(frozen=True)
class Metric:
    """One scorer's value, or one `key` of it. Without a `reducer`, epochs are averaged."""

    choice: MetricChoice
    scorer_name: str
    key: str
    reducer: Any
    lower_is_better: bool

    def is_unscored(self, sample: Any) -> bool:
        """Return whether the scorer gave no value, as when a grader's reply cannot be parsed."""
        score = (sample.scores or {}).get(self.scorer_name)
        return score is None or math.isnan(self._convert_score(score, sample.id))

    def compute_score(self, question_id: str, epoch_scores: Sequence[Any]) -> float:
        if self.reducer:
            return self._convert_score(self.reducer(list(epoch_scores)), question_id)
        return fmean(self._convert_score(score, question_id) for score in epoch_scores)

    def _convert_score(self, score: Any, question_id: object) -> float:
        value = score.value
        if isinstance(value, dict) and self.key not in value:
            names = " or ".join(f"{self.scorer_name}/{key}" for key in value)
            raise EvaluatorError(
                f"{self.scorer_name} gives several values. Set `metric` to {names}."
            )
        value = value[self.key] if isinstance(value, dict) else value
        number = convert_value(value)
        if number is None or number < 0 or number > 1:
            raise EvaluatorError(
                f"A race needs scores from 0 to 1, and {self.choice.metric} for question "
                f"{question_id} is {str(value)[:60]}."
            )
        return number


def get_scorers(task: Any) -> dict[str, Any]:
    """Return the task's scorers by the names that their scores have in a log."""
    return dict(zip(_task_score_names(task), task.scorer or [], strict=True))


def create_metric(
    task: Any, requested: str | None, reducer_name: str | None, direction: str | None
) -> Metric:
    """Select as `load` does: the requested score, the task's headline, or its only one."""
    scorers = get_scorers(task)
    reducers = {reducer_log_name(reducer): reducer for reducer in task.epochs_reducer or ()}
    filters = [""] if set(reducers) <= {"mean"} else list(reducers)
    statistics = {
        "/".join(filter(None, (name, key))): [registry_info(metric).name for metric in metrics]
        for name, scorer in scorers.items()
        for key, metrics in _iterate_metrics(scorer_metrics(scorer))
    }
    if requested and requested.partition("/")[0] in scorers:  # keys need not be declared
        statistics.setdefault(requested.partition(",")[0], [])
    choices = [MetricChoice(name, filter_name) for name in statistics for filter_name in filters]
    default_choices = [choice for choice in choices if _is_headline(choice, task, filters)]
    choice = select_metric(task.name, choices, default_choices, requested, reducer_name)
    scorer_name, _, key = choice.metric.partition("/")
    is_accuracy = "inspect_ai/accuracy" in statistics[choice.metric]
    is_built_in = registry_info(scorers[scorer_name]).name.startswith("inspect_ai/")
    lower_is_better = _is_lower_better(choice.metric, is_accuracy or is_built_in, direction)
    reducer = None if choice.filter == "mean" else reducers.get(choice.filter)
    return Metric(choice, scorer_name, key, reducer, lower_is_better)


def _iterate_metrics(metrics: Any) -> Iterator[tuple[str, list[Any]]]:
    """Yield each key that a scorer declares, with its metrics. The key of a plain value is ""."""
    entries = [metrics] if isinstance(metrics, dict) else metrics
    keyed = [item for entry in entries if isinstance(entry, dict) for item in entry.items()]
    yield from [item for item in keyed if "*" not in item[0]] or [
        ("", [entry for entry in entries if not isinstance(entry, dict)])
    ]


def _is_headline(choice: MetricChoice, task: Any, filters: list[str]) -> bool:
    scorer_name, _, key = choice.metric.partition("/")
    headline = task.headline_metric.model_dump(exclude_none=True) if task.headline_metric else {}
    default_reducer = "mean" if "mean" in filters else choice.filter
    return (
        headline.get("scorer", scorer_name) == scorer_name
        and headline.get("score", key or scorer_name) == (key or scorer_name)
        and choice.filter in ("", headline.get("reducer", default_reducer))
    )


def _is_lower_better(name: str, measures_correctness: bool, direction: str | None) -> bool:
    """Inspect records no direction, so it comes from `direction` or from a name without doubt."""
    named_direction = get_named_direction(name)
    resolved = direction or named_direction or ("higher" if measures_correctness else None)
    if resolved not in ("lower", "higher"):
        raise InputError(
            f"Nothing says whether higher or lower is better for {name}. "
            "Set direction=higher or direction=lower in `tool_options`.",
            "unknown_direction",
        )
    return resolved == "lower"
