"""`gap`: published totals, typed or in a table, on their way to `tables.totals`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from analysis.errors import InputError
from analysis.published.parsing import GapOptions, are_percentages, parse_size, parse_total
from analysis.readers.options import DIRECTIONS, get_task_choice
from analysis.tables.totals import CardGaps, Gap, normalize_score_text

UNITS = ("percent", "fraction", "raw")
PerBenchmark = Mapping[str, Any] | Iterable[str] | str | None


def gap(
    *totals: Any,
    questions: int | PerBenchmark = None,
    a: str | None = None,
    b: str | None = None,
    percent: bool = False,
    unit: PerBenchmark = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    direction: PerBenchmark = None,
    level: float = 0.95,
) -> Gap | CardGaps:
    """Whether two published scores show a difference, cannot, or depend on the answers' overlap.

    Args:
        totals: Two scores, as `0.718`, `"71.8%"` or `"1436/2000"`. Or one file or DataFrame, with a
            row for each benchmark, a column for each model, and a column named `questions`.
        questions: How many both models answered. For a table's benchmarks that have no size, a
            mapping or `TASK=N`.
        a: With `b`, the models in a table that has more than two.
        percent: Bare numbers are percentages. That goes without saying for one like 71.8.
        unit: Of one benchmark's bare numbers: `TASK=percent`, `TASK=fraction`, or `TASK=raw` for
            a score that is not a proportion, which is reported and not tested.
        lower_is_better: Or `higher_is_better`: the direction, where a table does not say.
        direction: For one benchmark: `TASK=lower` or `TASK=higher`, or a mapping.
        level: A difference is significant when p < 1 - level.

    >>> gap("71.8%", "70.0%", questions=2000).most_disagreements
    318
    """
    if lower_is_better and higher_is_better:
        raise InputError("Choose one of `lower_is_better` and `higher_is_better`.")
    directions = _parse_option("direction", direction, DIRECTIONS)
    if lower_is_better or higher_is_better:
        directions += ("lower" if lower_is_better else "higher",)
    sizes = _parse_option("questions", questions)
    options = GapOptions(sizes, directions, _parse_option("unit", unit, UNITS), percent, level)
    if len(totals) == 2 and a is None and b is None:
        return _compare_scores([normalize_score_text(total) for total in totals], options)
    if len(totals) != 1:
        raise InputError("Give two scores and `questions`; or one table, and perhaps `a` and `b`.")
    from analysis.published.card import compare_card

    return compare_card(totals[0], a, b, options)


def _parse_option(name: str, value: Any, choices: Sequence[str] = ()) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = [f"{task}={item}" for task, item in value.items()]
    elif isinstance(value, str) or not isinstance(value, Iterable):
        value = [] if value is None else [value]
    texts = tuple(str(item).strip() for item in value)
    for text in texts:
        if choices and text.rpartition("=")[2] not in choices:
            expected = " or ".join(f"TASK={choice}" for choice in choices)
            raise InputError(f"`{name}` takes {expected}, not {text!r}.")
    return texts


def _compare_scores(scores: list[str], options: GapOptions) -> Gap:
    if options.units or "=" in "".join(options.sizes + options.directions):
        raise InputError("`unit`, and values written as TASK=VALUE, are for a table.")
    size = get_task_choice("questions", options.sizes, "", [])
    direction = get_task_choice("direction", options.directions, "", [])
    percent = options.percent or are_percentages(scores)
    first, second = (parse_total(score, percent) for score in scores)
    question_count = parse_size(size) if size else first.questions or second.questions
    if question_count is None:
        raise InputError("Give the number of `questions` that the scores are out of.", "no_size")
    return Gap.from_totals(first, second, question_count, options.level, direction == "lower")
