"""The values that a row carries beside its score, from a log's fields to a `ScoreBatch`.

A format names a getter for each field that its tool logs, and only the requested ones are called.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.data.side_columns import FAILURES
from analysis.files.labels import dictionary_encode, get_codes
from analysis.readers.options import COST_UNITS, LoadOptions
from analysis.stats.repeats import average_repeats

# A failure is coded as its position in `FAILURES`, from 1.
NO_FAILURE, UNPARSED, TRUNCATED, TIMED_OUT, ERRORED = range(len(FAILURES) + 1)
TIMEOUT = re.compile(r"time[d _-]*out|deadline.?exceeded", re.IGNORECASE)
TRUNCATION = re.compile(
    r"(model_|context_|output_)?length(_exceeded)?|max_(output_|new_)?tokens", re.IGNORECASE
)
ANSWER_FIELDS = ("keys", "answers")
TEXT_FIELDS = (*ANSWER_FIELDS, "texts", "responses", "reasons")


@dataclass(frozen=True, eq=False)
class SideValues:
    """One batch's values beside its scores.

    Attributes:
        arrays: One element for each row, by name: `costs`, `labels`, `log_probabilities` (a vector
            for each row), `option_hashes`, `key_hashes`, `failures`, `filled_mask`
            and each of `TEXT_FIELDS`.
        recorded_failures: The codes that `arrays["failures"]` can hold for this tool.
        cost_names: The values of `cost` that the file has, for advice.
        read_later: Returns more of `arrays`, which are slow to read and so wait for `resolve`.
    """

    arrays: Mapping[str, NDArray] = field(default_factory=dict)
    recorded_failures: tuple[int, ...] = ()
    cost_names: tuple[str, ...] = ()
    read_later: Callable[[], SideValues] | None = None

    def resolve(self) -> SideValues:
        """Return these values with those of `read_later`."""
        if self.read_later is None:
            return self
        return replace(self.assign(**self.read_later().arrays), read_later=None)

    def take(self, rows: NDArray | slice | Sequence[int]) -> SideValues:
        """Return the values of `rows`."""
        resolved = self.resolve()
        return replace(resolved, arrays={name: a[rows] for name, a in resolved.arrays.items()})

    def reduce(self, questions: list[str]) -> SideValues:
        """Return a row for each distinct one of `questions`, where a tool has reduced its samples.

        It has their mean cost, the texts of the first, and a failure only if all of them failed.
        """
        codes = get_codes(dictionary_encode(questions))
        first_rows = np.unique(codes, return_index=True)[1]
        reduced = self.take(first_rows)
        if "failures" in self.arrays:
            failures = reduced.arrays["failures"].copy()
            np.minimum.at(failures, codes, self.arrays["failures"])
            reduced = reduced.assign(failures=failures)
        if "costs" in self.arrays:
            costs = average_repeats(codes, self.arrays["costs"], len(first_rows))[0]
            reduced = reduced.assign(costs=costs)
        return reduced

    def assign(self, **arrays: NDArray) -> SideValues:
        """Return a copy with these arrays added or replaced."""
        return replace(self, arrays={**self.arrays, **arrays})


NO_SIDE_VALUES = SideValues()


def extract_side_values(
    items: Sequence[Any],
    options: LoadOptions,
    recorded_failures: tuple[int, ...] = (),
    **getters: Callable[[Any], Any],
) -> SideValues:
    """Return the values that `options` requests, with a row for each of `items`.

    Args:
        recorded_failures: The codes that the getter `failures` can return.
        getters: For `failures` and any of `COST_UNITS` and `TEXT_FIELDS`, a function from an item
            to its value, or to None.
    """
    arrays = {}
    if recorded_failures:
        arrays["failures"] = np.fromiter(map(getters["failures"], items), np.int8, len(items))
    if options.cost in getters.keys() & COST_UNITS:
        arrays["costs"] = convert_costs(map(getters[options.cost], items))
    for name in list_text_fields(options):
        if name in getters:
            arrays[name] = convert_texts(map(getters[name], items))
    units = [unit for unit in COST_UNITS if unit in getters] if options.cost else []
    cost_names = tuple(u for u in units if any(map(_is_cost, map(getters[u], items))))
    return SideValues(arrays, recorded_failures, cost_names)


def list_text_fields(options: LoadOptions) -> tuple[str, ...]:
    """Return those of `TEXT_FIELDS` that `options` requests."""
    if options.text:
        return TEXT_FIELDS
    return ANSWER_FIELDS if options.answers else ()


def convert_costs(values: Iterable[Any]) -> NDArray:
    """Return the costs in a tool's log, with NaN for any that is absent.

    Tools write 0 where they know no price, and for a cached or failed call, so 0 is absent too.

    >>> convert_costs([0.5, 0, None, "free"]).tolist()
    [0.5, nan, nan, nan]
    """
    return np.array([value if _is_cost(value) else np.nan for value in values], float)


def _is_cost(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


def stack_vectors(values: ArrayLike, lengths: NDArray) -> NDArray:
    """Return consecutive vectors of these `lengths` as the rows of an array, padded with NaN.

    >>> stack_vectors([1, 2, 3], np.array([2, 1])).tolist()
    [[1.0, 2.0], [3.0, nan]]
    """
    stacked = np.full((len(lengths), lengths.max(initial=1)), np.nan)
    stacked[np.arange(stacked.shape[1]) < lengths[:, np.newaxis]] = values
    return stacked


def measure_seconds(start: Any, end: Any) -> float | None:
    """Return the time between two ISO 8601 timestamps, or None unless both are valid."""
    try:
        return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    except (TypeError, ValueError):
        return None


def add_counts(*counts: Any) -> float | None:
    """Return the sum of token counts, or None unless each of them is a number."""
    return sum(counts) if all(isinstance(count, int | float) for count in counts) else None


def convert_texts(values: Iterable[Any]) -> NDArray:
    """Return an array of strings: empty for None, and JSON for a list or an object."""
    return np.array([v if isinstance(v, str) else format_text(v) for v in values], object)


def format_text(value: Any) -> str:
    """Return `value` as a string. A list of one item stands for that item.

    >>> format_text(None), format_text(["4"]), format_text({"a": 1})
    ('', '4', '{"a": 1}')
    """
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def append_options(question: str, options: Iterable[Any] | None) -> str:
    """Return `question`, and then any `options` with their letters, one to a line."""
    return question + "".join(map("\n{}. {}".format, ascii_uppercase, options or ()))


def classify_error(message: str) -> int:
    """Return the code of an error with this message or type, which is empty if there was none."""
    if not message:
        return NO_FAILURE
    return TIMED_OUT if TIMEOUT.search(message) else ERRORED


@lru_cache(maxsize=256)
def classify_stop_reason(reason: str | None) -> int:
    """Return the code of an API's reason for ending a generation, such as `length`."""
    return TRUNCATED if reason and TRUNCATION.fullmatch(reason) else NO_FAILURE
