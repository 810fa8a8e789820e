"""The names that figures give models, which must not change when a figure shows only some."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from analysis.data.names import shorten_names

_DISPLAY_NAMES: ContextVar[Mapping[str, str]] = ContextVar("display_names")


@contextmanager
def use_display_names(display_names: Mapping[str, str]) -> Iterator[None]:
    """Make every plot in the block label a model with its value in `display_names`."""
    token = _DISPLAY_NAMES.set(display_names)
    try:
        yield
    finally:
        _DISPLAY_NAMES.reset(token)


def label_models(models: Iterable[str]) -> dict[str, str]:
    """Return each distinct model's name from `use_display_names`, or else its shortened name."""
    display_names = _DISPLAY_NAMES.get({})
    return {model: display_names.get(model, name) for model, name in shorten_names(models).items()}
