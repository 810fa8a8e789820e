"""What reading has to report although it succeeded, and whether a gate may ignore it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from analysis.errors import Advice, append_advice

EXCLUDED_COSTS = "excluded_costs"  # a note from reading, on which a gate on cost stops


class Severity(StrEnum):
    DETAIL = "detail"  # only `read` shows it
    NOTE = "note"  # every command shows it; it cannot hide a regression
    BLOCKING = "blocking"  # every command shows it, and a gate stops on it


@dataclass(frozen=True)
class Diagnostic:
    """Something that was skipped, assumed or inconsistent in the input.

    A diagnostic blocks a gate unless it is declared harmless, so a new one fails closed.

    Attributes:
        code: A stable identifier of the cause, such as "skipped_file".
        message: The cause. A keyword argument is written in backticks, as in `missing`.
        advice: The alternative `Advice` that resolves it.
        severity: "detail", "note" or "blocking".
        models: The models that it concerns; empty if it could concern any.
        task: The benchmark that it concerns; empty if it could concern any.
        path: The file that was skipped, if any.
        fields: Every column or dotted path of a skipped file.
        variant: A model that holds other results of `models`. A gate that judges it omits nothing.
    """

    code: str
    message: str
    advice: tuple[Advice, ...] = ()
    severity: Severity = Severity.BLOCKING
    models: tuple[str, ...] = ()
    task: str = ""
    path: Path | None = None
    fields: tuple[str, ...] = ()
    variant: str = ""

    def __str__(self) -> str:
        return append_advice(self.message, self.advice)

    def blocks_gate(self, models: Collection[str], ignored_tasks: Collection[str] = ()) -> bool:
        """Whether it could hide a regression between `models` outside `ignored_tasks`."""
        concerns_models = not self.models or any(model in models for model in self.models)
        is_irrelevant = self.variant in models or (self.task and self.task in ignored_tasks)
        return self.severity is Severity.BLOCKING and concerns_models and not is_irrelevant


def deduplicate(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Return each diagnostic once. Two with one message differ if they concern other results."""
    return tuple({(d.message, d.models, d.task, d.variant): d for d in diagnostics}.values())


def create_note(code: str, message: str, *advice: Advice) -> Diagnostic:
    """Return a diagnostic that cannot hide a regression."""
    return Diagnostic(code, message, advice, Severity.NOTE)


def create_acceptable(
    code: str, message: str, condition: str, models: tuple[str, ...] = ()
) -> Diagnostic:
    """Return a blocking diagnostic that only `accept` resolves, if `condition` holds."""
    return Diagnostic(code, message, (Advice(condition, {"accept": [code]}),), models=models)


def create_skipped(
    path: Path,
    reason: str,
    severity: Severity = Severity.BLOCKING,
    *,
    models: tuple[str, ...] = (),
    advice: tuple[Advice, ...] = (),
    fields: tuple[str, ...] = (),
) -> Diagnostic:
    """Return the diagnostic for a file or directory that gave no scores. `reason` names `path`."""
    if severity is Severity.BLOCKING:
        advice = (*advice, advise_excluding("If it holds no results that count", path))
    message = f"Skipped {reason}"
    return Diagnostic("skipped_file", message, advice, severity, models, path=path, fields=fields)


def advise_excluding(condition: str, *paths: Path) -> Advice:
    """Return the advice to leave out these files or directories."""
    return Advice(condition, {"exclude": [str(path) for path in paths]})
