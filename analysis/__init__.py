"""How much of a leaderboard gap belongs to the models, and how much to the questions drawn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.data.results import Results, Runs
    from analysis.data.suite import Suite
    from analysis.errors import InputError
    from analysis.published import gap
    from analysis.publishing.build import book
    from analysis.publishing.label_sheet import label
    from analysis.racing import race
    from analysis.readers import load
    from analysis.readers.inventory import read
    from analysis.scoring import score
    from analysis.tables.audit import audit
    from analysis.tables.planning import plan
    from analysis.tables.redraws import redraw
    from analysis.tables.upsets import upset
    from analysis.tables.verbs import compare, rank

__all__ = [
    "InputError",
    "Results",
    "Runs",
    "Suite",
    "audit",
    "book",
    "compare",
    "gap",
    "label",
    "load",
    "plan",
    "race",
    "rank",
    "read",
    "redraw",
    "score",
    "upset",
]

# Imported on first use, so that `whichmodel --help` does not wait for NumPy.
_MODULE_BY_NAME = {
    "InputError": "errors",
    "Results": "data.results",
    "Runs": "data.results",
    "Suite": "data.suite",
    "audit": "tables.audit",
    "book": "publishing.build",
    "compare": "tables.verbs",
    "gap": "published",
    "label": "publishing.label_sheet",
    "load": "readers",
    "plan": "tables.planning",
    "race": "racing",
    "score": "scoring",
    "rank": "tables.verbs",
    "read": "readers.inventory",
    "redraw": "tables.redraws",
    "upset": "tables.upsets",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
