"""Names that people type or read: matching, shortening and listing them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import accumulate

from analysis.errors import InputError

MAX_NAME_WIDTH = 40  # columns of a shortened name, which then fits a phone
# Only what reads as a path: the slash of "w/o" or "k=50/p=0.9" belongs to the name.
_DIRECTORIES = re.compile(r"^[\w.~:@+/-]*[^\W_]{2}/(?=\w)")
# A part of a path that trainers give to every model, and that so identifies none.
_GENERIC_PART = re.compile(
    r"(checkpoints?|ckpt|global|steps?|epoch|iter(ation)?|runs?|seed|v(ersion)?|hf|huggingface"
    r"|final|best|last|latest|models?|merged|outputs?|adapter|actor|weights|[-_.\d])*+",
    re.IGNORECASE,
)


def format_name_list(names: Iterable[object], max_count: int = 12, separator: str = ", ") -> str:
    """Return the distinct `names` for a message, truncated to `max_count`."""
    distinct_names = list(dict.fromkeys(map(str, names)))
    text = separator.join(distinct_names[:max_count])
    omitted_count = len(distinct_names) - max_count
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def match_names(typed_name: str, names: Sequence[str]) -> list[str]:
    """Return the closest matches: the whole name, its part after a slash, or else whole words.

    >>> match_names("T5", ["google/t5", "google/flan-t5"]), match_names("gpt-4", ["gpt-4.1"])
    (['google/t5'], [])
    """
    if typed_name in names:
        return [typed_name]
    if not typed_name.strip():
        return []
    literal = re.escape(typed_name.strip())
    whole_words = rf".*(?<![^\W_])(?<!\d\.){literal}(?![^\W_]|\.\d).*"
    for pattern in (literal, rf"(.*/)?{literal}", rf"(.*/)?{literal} @ .*", whole_words):
        if matches := [name for name in names if re.fullmatch(pattern, name, re.I | re.S)]:
            return matches
    return []


def shorten_names(names: Iterable[str], max_length: int = 32) -> dict[str, str]:
    """Return a distinct display name for each of `names`, for prose, figures and widgets.

    A name loses the directories that it does not need; past `max_length`, the words that all
    names share; and past `MAX_NAME_WIDTH`, all but its ends and the part that distinguishes it.

    >>> list(shorten_names(["org/big", "org/small", "other/small"]).values())
    ['big', 'org/small', 'other/small']
    >>> list(shorten_names(["runs/dpo/checkpoint-500", "runs/sft/step_12000/hf"]).values())
    ['dpo/checkpoint-500', 'sft/step_12000/hf']
    >>> list(shorten_names([f"llama-3-70b-temperature-{t}" for t in (0.0, 0.7)], 20).values())
    ['llama…temperature-0.0', 'llama…temperature-0.7']
    """
    base_names = _drop_directories(names)
    word_sets = [set(_split_words(base_name)) for base_name in base_names.values()]
    shared_words = set.intersection(*word_sets) if len(word_sets) > 1 else set()
    elided_names = {
        name: _elide_words(base_name, shared_words) if len(base_name) > max_length else base_name
        for name, base_name in base_names.items()
    }
    display_names = {name: name for name in base_names}
    display_names |= _select_unambiguous(base_names)
    display_names |= _select_unambiguous(elided_names)
    return _truncate_wide_names(display_names)


def measure_display_width(text: str) -> int:
    """Return the width of `text` in columns. An East Asian wide character takes two."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _drop_directories(names: Iterable[str]) -> dict[str, str]:
    """Return the shortest end of each path that no other has, and that is not generic."""
    suffixes_by_name = {name: _list_path_suffixes(name) for name in names}
    counts = Counter(
        suffix.casefold() for suffixes in suffixes_by_name.values() for suffix in suffixes
    )

    def is_identifying(suffix: str) -> bool:
        is_generic = all(map(_GENERIC_PART.fullmatch, suffix.split("/")))
        return counts[suffix.casefold()] == 1 and not is_generic

    return {
        name: next(filter(is_identifying, suffixes), name)
        for name, suffixes in suffixes_by_name.items()
    }


def _list_path_suffixes(name: str) -> list[str]:
    """Return `name` without each number of its leading directories, the shortest first."""
    directories = _DIRECTORIES.match(name)
    slashes = re.finditer("/", directories[0] if directories else "")
    return [*(name[slash.end() :] for slash in reversed(list(slashes))), name]


def _split_words(name: str) -> list[str]:
    """Return the words of `name`, each with its trailing separator."""
    return re.findall(r"[^-_ /]*[-_ /]?", name)[:-1]


def _elide_words(name: str, shared_words: set[str]) -> str:
    """Replace each shared word by an ellipsis, except the first and one before a distinct word."""
    words = _split_words(name)
    parts = [
        "…" if index > 0 and shared_words.issuperset(words[index : index + 2]) else word
        for index, word in enumerate(words)
    ]
    return re.sub(r"[-_ /]?…+", "…", "".join(parts))


def _select_unambiguous(candidates: dict[str, str]) -> dict[str, str]:
    """Return the short forms that equal neither another short form nor another whole name."""
    counts = Counter(candidates.values())
    counts.update(name for name, candidate in candidates.items() if name != candidate)
    return {name: candidate for name, candidate in candidates.items() if counts[candidate] == 1}


def _truncate_wide_names(display_names: dict[str, str]) -> dict[str, str]:
    """Return `display_names` within `MAX_NAME_WIDTH`, numbering any that then coincide."""
    sorted_texts = sorted(display_names.values())
    counts = Counter(text for text in sorted_texts if measure_display_width(text) <= MAX_NAME_WIDTH)
    truncated_names = {}
    for name, text in display_names.items():
        if measure_display_width(text) <= MAX_NAME_WIDTH:
            continue
        index = sorted_texts.index(text)
        neighbors = sorted_texts[max(index - 1, 0) : index] + sorted_texts[index + 1 : index + 2]
        label = _truncate_name(text, neighbors)
        counts[label] += 1
        truncated_names[name] = f"{label} #{counts[label]}" if counts[label] > 1 else label
    return display_names | truncated_names


def _truncate_name(name: str, neighbors: list[str]) -> str:
    """Return the ends of `name`, and its middle where the ends equal a neighbor's."""
    prefix, suffix = _take_prefix(name, 20), _take_suffix(name, 16)
    similar = [other for other in neighbors if other.startswith(prefix) and other.endswith(suffix)]
    if not similar:
        return f"{prefix}…{suffix}"
    difference_index = max(count_shared_prefix(name, other) for other in similar)
    word_start = len(re.sub(r"[^\W_]*$", "", name[:difference_index]))
    middle = name[max(difference_index - 6, word_start) :]
    return f"{_take_prefix(name, 12)}…{_take_prefix(middle, 14)}…{_take_suffix(name, 8)}"


def _take_prefix(text: str, max_width: int) -> str:
    cumulative_widths = accumulate(map(measure_display_width, text))
    return text[: sum(width <= max_width for width in cumulative_widths)]


def _take_suffix(text: str, max_width: int) -> str:
    return _take_prefix(text[::-1], max_width)[::-1]


def count_shared_prefix(first: str, second: str) -> int:
    """Return the number of characters with which both strings start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def find_exact_name(typed_name: str, names: Sequence[str]) -> str | None:
    """Return the one name that is `typed_name`, or ends in it after a slash, in any letter case.

    >>> find_exact_name("GPT-4o", ["openai/gpt-4o"]), find_exact_name("gpt-4o", ["gpt-4o-mini"])
    ('openai/gpt-4o', None)
    """
    if typed_name in names:
        return typed_name
    typed = typed_name.strip().casefold()
    equal_names = [name for name in names if name.casefold() == typed]
    matches = equal_names or [name for name in names if name.casefold().endswith(f"/{typed}")]
    return matches[0] if len(matches) == 1 else None


def resolve_name(typed_name: str, names: Sequence[str], kind: str = "model") -> str:
    """Return the one name that `typed_name` matches, or raise `InputError` about this `kind`."""
    matches = match_names(typed_name, names)
    if len(matches) > 1:
        alternatives = format_name_list(matches, 8, " or ")
        message = f"{typed_name!r} could be {alternatives}. Give more of the name."
        raise InputError(message, f"ambiguous_{kind}")
    if not matches:
        nearest = format_name_list(get_close_matches(typed_name, names, n=8, cutoff=0))
        raise InputError(
            f"No {kind} is named {typed_name!r}. Nearest: {nearest}.", f"unknown_{kind}"
        )
    return matches[0]
