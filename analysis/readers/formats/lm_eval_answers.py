"""The side values of lm-eval's samples: answers, failures and the options' log-probabilities."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from string import ascii_uppercase
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.files.input_file import InputFile
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    NO_FAILURE,
    UNPARSED,
    SideValues,
    append_options,
    convert_texts,
    extract_side_values,
    format_text,
    stack_vectors,
)

QUESTION_FIELDS = ("question", "problem", "query", "prompt", "input", "goal", "text")
INVALID = "[invalid]"  # what a filter gives if it finds no answer
NO_FILTER = "none"
LETTERS = tuple(ascii_uppercase)
# The start of `filtered_resps` in a task that generates no text: a log-likelihood and a Boolean.
# In a multiple choice, a comma and more such pairs follow.
LIKELIHOOD = re.compile(rb'\[\s*\[\s*"?[-\w.+]+"?,\s*"?(?i:true|false)"?\s*\]\s*(,?)')
Fields = tuple[tuple[str, Any, Any], ...]  # of a row: a name, a type and a default
DOC_FIELD = ("doc", Any, None)


class Request(msgspec.Struct, gc=False):
    arg_1: str = ""  # the continuation; the context is skipped


def select_fields(
    first_row: dict[str, msgspec.Raw], filters: list[str], options: LoadOptions
) -> Fields:
    """Return the fields of a row that its side values need. No other is decoded."""
    fields: list[tuple[str, Any, Any]] = []
    likelihood = LIKELIHOOD.match(bytes(first_row.get("filtered_resps", b"")))
    if not likelihood:
        has_filter = bytes(first_row.get("filter", b"")) not in (b"", b'"none"')
        if options.answers or has_filter or {*filters} - {NO_FILTER}:
            fields.append(("filtered_resps", Any, None))
        if options.text:
            fields.append(("resps", Any, None))
    elif likelihood[1] and (options.answers or options.log_probabilities):
        fields.append(("filtered_resps", list[tuple[str | float | None, Any]], ()))
        fields.append(("arguments", dict[str, Request] | list[tuple[Any, str]], ()))
    if options.answers:
        fields.append(("target", Any, None))
    if options.text:
        fields.append(DOC_FIELD)
    return tuple(fields)


@dataclass(frozen=True)
class AnswerReader:
    """The side values of one filter's rows, which hold the fields of `select_fields`."""

    file: InputFile
    rows: list[Any]
    filter_name: str
    metrics: tuple[str, ...]
    options: LoadOptions

    def read(self, metric: str) -> SideValues:
        """Return the side values for `metric`, which decides the answer to a multiple choice."""
        if not (self.options.answers and hasattr(self.rows[0], "arguments")):
            return self._shared_values
        scores = self._log_probabilities
        if metric in ("acc_norm", "acc_bytes"):
            scores = scores / self._measure_options(in_bytes=metric == "acc_bytes")
        elif metric == "acc_mutual_info":
            return self._shared_values
        indices = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1).tolist()
        answers = (names[index] for names, index in zip(self._option_names, indices, strict=True))
        return self._shared_values.assign(answers=convert_texts(answers))

    @cached_property
    def _shared_values(self) -> SideValues:
        if not hasattr(self.rows[0], "arguments"):
            return self._read_generations()
        arrays = {}
        if self.options.log_probabilities:
            arrays["log_probabilities"] = self._log_probabilities
            arrays["option_hashes"] = np.fromiter(map(hash, self._option_names), np.int64)
        if self.options.answers:
            arrays["keys"] = self._read_choice_keys()
        if self.options.text:
            arrays["texts"] = convert_texts(map(_format_choices, self.rows, self._option_names))
        return SideValues(arrays)

    def _read_generations(self) -> SideValues:
        getters: dict[str, Callable[[Any], Any]] = {
            "texts": lambda row: _get_question(row.doc),
            "keys": attrgetter("target"),
        }
        if not hasattr(self.rows[0], "filtered_resps"):
            return extract_side_values(self.rows, self.options, (), **getters)
        return extract_side_values(
            self.rows,
            self.options,
            () if self.filter_name == NO_FILTER else (UNPARSED,),
            failures=lambda row: UNPARSED if _is_invalid(row.filtered_resps) else NO_FAILURE,
            answers=lambda row: None if _is_invalid(row.filtered_resps) else row.filtered_resps,
            responses=lambda row: row.resps[0] if isinstance(row.resps, list) and row.resps else "",
            **getters,
        )

    @cached_property
    def _option_names(self) -> list[tuple[str, ...]]:
        if isinstance(self.rows[0].arguments, dict):
            get_continuation = attrgetter("arg_1")
            texts = (tuple(map(get_continuation, row.arguments.values())) for row in self.rows)
        else:  # up to 0.4.2
            texts = (tuple(map(itemgetter(1), row.arguments)) for row in self.rows)
        has_copies = (
            "acc_mutual_info" in self.metrics
        )  # each option is asked again, with no context
        return [_name_options(continuations, has_copies) for continuations in texts]

    @cached_property
    def _log_probabilities(self) -> NDArray:
        pairs = list(map(attrgetter("filtered_resps"), self.rows))
        lengths = np.fromiter(map(len, pairs), np.intp)
        try:
            values = np.array(list(map(itemgetter(0), chain.from_iterable(pairs))), float)
        except ValueError as error:
            raise InputError(f"{self.file}: `filtered_resps` must hold numbers: {error}.") from None
        stacked = stack_vectors(values, lengths)
        option_counts = np.fromiter(map(len, self._option_names), np.intp)
        if (lengths < option_counts).any() or not option_counts.all():
            raise InputError(f"{self.file}: some options have no log-probability.")
        stacked[np.arange(stacked.shape[1]) >= option_counts[:, np.newaxis]] = np.nan
        return stacked[:, : option_counts.max()]

    def _measure_options(self, in_bytes: bool) -> NDArray:
        names = chain.from_iterable(self._option_names)
        sizes = [len(name.encode(errors="replace") if in_bytes else name) or 1 for name in names]
        return stack_vectors(sizes, np.fromiter(map(len, self._option_names), np.intp))

    def _read_choice_keys(self) -> NDArray:
        """A task's targets are all indices of options, or else all texts."""
        targets = [str(row.target).strip() for row in self.rows]
        pairs = list(zip(targets, self._option_names, strict=True))
        if all(target.isdecimal() and int(target) < len(names) for target, names in pairs):
            return convert_texts(names[int(target)] for target, names in pairs)
        return convert_texts(targets)


@lru_cache(maxsize=2**10)
def _name_options(continuations: tuple[str, ...], has_copies: bool) -> tuple[str, ...]:
    """Options that share their continuation differ in their context, and are numbered from 1."""
    option_count = len(continuations) // 2 if has_copies else len(continuations)
    names = tuple(text.removeprefix(" ") for text in continuations[:option_count])
    return names if len(set(names)) > 1 else tuple(str(n + 1) for n in range(option_count))


def _is_invalid(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_is_invalid, value))
    return bool(value == INVALID)


def _get_question(doc: Any) -> str:
    for name in QUESTION_FIELDS if isinstance(doc, dict) else ():
        if isinstance(text := doc.get(name), str) and text:
            return text
    return format_text(doc)


def _format_choices(row: Any, option_names: tuple[str, ...]) -> str:
    """An answer that is a letter means nothing without the options."""
    choices = row.doc.get("choices") if isinstance(row.doc, dict) else None
    is_lettered = isinstance(choices, list) and option_names == LETTERS[: len(choices)]
    return append_options(_get_question(row.doc), choices if is_lettered else None)
