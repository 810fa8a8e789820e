"""A hash of each item of a race between functions, which is equal for equal content."""

import hashlib
import json
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from operator import itemgetter
from typing import Any

from analysis.readers.log_settings import MEMORY_ADDRESS


def hash_items(items: Mapping[str, Any]) -> dict[str, str]:
    """Return the SHA-256 of each item, by question id. It is the same in any process."""
    hasher = _ItemHasher(items)
    return {question_id: hasher.hash_value(item) for question_id, item in items.items()}


class _ItemHasher:
    """Hashes each object that items refer to once, so that a shared parent takes linear time."""

    def __init__(self, items: Mapping[str, Any]) -> None:
        # By `id`. An object that is itself an item has its own hash, so a reference to it is empty.
        self._digests = dict.fromkeys(map(id, items.values()), "")
        self._hashed_objects: list[Any] = []  # keeps them alive, so that no `id` is reused

    def hash_value(self, value: Any) -> str:
        return hashlib.sha256(json.dumps(self._convert(value, frozenset())).encode()).hexdigest()

    def _convert(self, value: Any, ancestor_ids: frozenset[int]) -> Any:
        """Return JSON types that are equal for equal content."""
        if value is None or isinstance(value, str | int | float):
            return value
        if id(value) in ancestor_ids:  # a reference cycle
            return None
        convert = partial(self._convert, ancestor_ids=ancestor_ids | {id(value)})
        if isinstance(value, Mapping):
            return sorted(([str(key), convert(value[key])] for key in value), key=itemgetter(0))
        if isinstance(value, Set):
            return sorted(json.dumps(convert(item)) for item in value)
        if isinstance(value, list | tuple):
            return list(map(convert, value))
        if hasattr(value, "tolist"):  # an array, whose repr omits values
            return convert(value.tolist())
        has_default_repr = type(value).__repr__ is object.__repr__  # it shows no attribute
        if not (is_dataclass(value) or has_default_repr):
            return MEMORY_ADDRESS.sub(">", repr(value))
        if ancestor_ids:
            return self._hash_reference(value)
        if is_dataclass(value):
            return [convert(getattr(value, field.name)) for field in fields(value)]
        return [type(value).__name__, convert(object.__getstate__(value))]

    def _hash_reference(self, value: Any) -> str:
        if id(value) not in self._digests:
            self._digests[id(value)] = ""  # for a cycle that leads back to `value`
            self._digests[id(value)] = self.hash_value(value)
            self._hashed_objects.append(value)
        return self._digests[id(value)]
