"""The `Evaluator` of a model whose scores were stored before the race, and so cost nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from analysis.data.diagnostics import Diagnostic
from analysis.data.names import find_exact_name, format_name_list
from analysis.data.results import Fingerprint, Results
from analysis.data.suite import Suite
from analysis.errors import Advice, InputError
from analysis.racing.evaluator import RaceTask
from analysis.readers.missing import MAX_UNSCORED_PROPORTION
from analysis.readers.options import parse_options
from analysis.readers.pipeline import build_results, read_batches
from analysis.readers.selection import select_benchmarks
from analysis.tables import gate_checks
from analysis.tables.hidden_loss import HIDDEN_LOSS, accepts_failures, get_failure_rates

PLAIN_TOOLS = ("", "table")
SHARED_ADVICE = Advice("To race on the other questions", {"missing": "shared"}, function="race")
READING_HINT = (
    "A race lacks the options that this needs. Run `whichmodel read RESULTS`, follow its advice, "
    "save its --csv output, and give that file as `baseline`."
)


@dataclass(frozen=True)
class BaselineEvaluator:
    """Has a score for every question of the race, and writes nothing."""

    name: str
    scores: Mapping[str, float]
    is_free = True

    def open(self, stack: ExitStack) -> None:
        """There is nothing to load or to lock."""

    def get_scores(self) -> Mapping[str, float]:
        return self.scores

    def evaluate_round(self, question_ids: Sequence[str]) -> None:
        raise AssertionError(f"The baseline {self.name} lacks a question of the race.")

    def write_results(self, question_ids: Sequence[str]) -> None:
        """The scores are stored already."""


class Baseline(NamedTuple):
    """The stored models, and the questions of the race that they all have."""

    evaluators: list[BaselineEvaluator]
    question_ids: list[str]
    diagnostics: tuple[Diagnostic, ...]


def load_baseline(
    source: Any,
    task: RaceTask,
    question_ids: Sequence[str],
    *,
    model: str | None,
    missing: str | None,
    candidate_names: Collection[str],
    is_gate: bool,
) -> Baseline:
    """Read stored scores, and check that they pair with the race's.

    Args:
        source: `Results`, or a source that `load` takes.
        model: The one model to keep; by default all.
        missing: "shared" to drop the questions that the baseline lacks.
        candidate_names: A stored model with one of these names gets the suffix " (baseline)".
    """
    if missing not in (None, "shared"):
        raise InputError(f"In a race, `missing` can only be 'shared', got {missing!r}.")
    results = source
    if not isinstance(source, Results | Suite):
        with _replace_reading_advice():
            results = _read_results(source, task, model, missing)
    if isinstance(results, Suite):
        raise InputError(
            f"`baseline` must hold one benchmark, got {format_name_list(results)}. {READING_HINT}"
        )
    if model is not None:
        results = results.select([_resolve_exact_name(model, results.models)])
    _check_same_benchmark(results, task)
    _check_same_questions(results, task)
    _check_scale(results, task)
    if is_gate:
        _check_gate(results)
    shared_ids = _select_shared_ids(results, question_ids, missing)
    if is_gate:
        shared_ids = _exclude_failed_answers(results, shared_ids, missing)
    evaluators = [
        BaselineEvaluator(
            f"{name} (baseline)" if name in candidate_names else name,
            dict(zip(results.questions, scores.tolist(), strict=True)),
        )
        for name, scores in zip(results.models, results.scores, strict=True)
    ]
    return Baseline(evaluators, shared_ids, results.source.diagnostics)


@contextmanager
def _replace_reading_advice() -> Iterator[None]:
    """The advice of the readers names options that `race` does not have."""
    try:
        yield
    except InputError as error:
        message = f"In `baseline`: {error.message}"
        if any(advice.options == {"missing": "shared"} for advice in error.advice):
            # Counting them as wrong would lower the baseline, and so could hide a regression.
            message += " Score the baseline again."
            raise InputError(message, error.code, [SHARED_ADVICE]) from None
        raise InputError(
            f"{message} {READING_HINT}" if error.advice else message, error.code
        ) from None


def _read_results(
    source: Any, task: RaceTask, model: str | None, missing: str | None
) -> Results | Suite:
    """From a tool's logs, select the race's task, metric and filter."""
    diagnostics: list[Diagnostic] = []
    keywords: dict[str, Any] = {"models": model and [model], "missing": missing}
    batches = read_batches([source], parse_options(**keywords), diagnostics)
    if task.name and any(batch.provenance.tool not in PLAIN_TOOLS for batch in batches):
        keywords |= {"task": task.name, "metric": task.metric, "filter": task.filter or None}
    options = parse_options(**keywords)
    benchmarks = select_benchmarks(batches, options, diagnostics)
    return build_results(benchmarks, options, diagnostics, [source])


def _check_same_benchmark(results: Results, task: RaceTask) -> None:
    """Compare what both sides state. A plain table has its own name for the metric."""
    source = results.source
    if source.task and task.name and _normalize_name(source.task) != _normalize_name(task.name):
        raise InputError(
            f"In `baseline`: task is {source.task}, and {task.name} in the race. Give results of "
            "that task, or correct its name in the table.",
            "different_protocol",
        )
    if source.tool != task.tool:
        return
    entries: list[tuple[str, str, Any]] = [
        ("metric", source.metric, task.metric),
        ("filter", source.filter, task.filter),
    ]
    for model, key, stored_value in source.fingerprint.protocols:
        if model in results.models:
            entries.append((key, stored_value, task.protocol.get(key)))
    for key, stored_value, value in entries:
        if stored_value and value not in (None, "") and stored_value != str(value):
            raise InputError(
                f"In `baseline`: {key} is {stored_value}, and {value} in the race. "
                "Score both with the same settings.",
                "different_protocol",
            )


def _normalize_name(task_name: str) -> str:
    """Return `task_name` without its package, letter case and punctuation."""
    return "".join(filter(str.isalnum, task_name.rpartition("/")[2].lower()))


def _check_same_questions(results: Results, task: RaceTask) -> None:
    fingerprint = results.source.fingerprint if results.source.tool == task.tool else Fingerprint()
    for subject, stored_hashes, race_hashes in (
        ("question", fingerprint.content_hashes, task.question_hashes),
        ("the answer key of question", fingerprint.key_hashes, task.key_hashes),
    ):
        for question_id, stored_hash in zip(fingerprint.questions, stored_hashes, strict=True):
            race_hash = race_hashes.get(question_id)
            if stored_hash and race_hash and stored_hash != race_hash:
                raise InputError(
                    f"In `baseline`: {subject} {question_id} differs from the race's. "
                    "Score the baseline again on the current questions.",
                    "different_questions",
                )
    has_other_ids = set(task.question_ids) < set(results.questions)
    if task.has_positional_ids and has_other_ids and not any(fingerprint.content_hashes):
        raise InputError(
            f"`baseline` has {len(results.questions):,} questions, and `questions` is a sequence "
            f"of {len(task.question_ids):,}, whose indices may not be their ids. Give `questions` "
            "as a mapping from the baseline's ids to items.",
            "ambiguous_ids",
        )


def _resolve_exact_name(typed_name: str, names: Sequence[str]) -> str:
    if name := find_exact_name(typed_name, names):
        return name
    raise InputError(
        f"`baseline_model` must be a whole name, got {typed_name!r}. "
        f"The baseline holds {format_name_list(names)}.",
        "inexact_name",
    )


def _check_scale(results: Results, task: RaceTask) -> None:
    if results.bounds != (0, 1):
        raise InputError(
            "A race needs scores from 0 to 1, and those of `baseline` run from "
            f"{results.bounds[0]:g} to {results.bounds[1]:g}. {READING_HINT}"
        )
    if results.lower_is_better != task.lower_is_better:
        directions = ["higher", "lower"]
        raise InputError(
            f"In `baseline` {directions[results.lower_is_better]} is better, and in the race "
            f"{directions[task.lower_is_better]} is.",
            "conflicting_direction",
        )


def _check_gate(results: Results) -> None:
    if len(results.models) > 1:
        raise InputError(
            f"A gate needs one baseline, and `baseline` holds {format_name_list(results.models)}. "
            "Name one with `baseline_model`.",
            "ambiguous_model",
        )
    if results.runs:
        raise InputError(
            f"`baseline` holds {len(results.runs[0].names)} runs, and a race scores the candidate "
            "once, so one collapsed run could hide a regression. Give a single run.",
            gate_checks.UNMATCHED_RUNS,
        )
    if results.side.filled_rates is not None and results.side.filled_rates.any():
        raise InputError(
            "In `baseline`, missing answers count as wrong, which could hide a regression. Score "
            "it again, or read it with `missing` set to shared.",
            "missing_scores",
        )
    with _replace_reading_advice():
        gate_checks.check_source(results.source, results.models, [results.source.task])


def _exclude_failed_answers(
    results: Results, question_ids: list[str], missing: str | None
) -> list[str]:
    """A race cannot see its candidate's failures, so many in the baseline could hide a loss."""
    rates = dict(zip(results.questions, get_failure_rates(results)[0].tolist(), strict=True))
    failure_rate = sum(map(rates.__getitem__, question_ids)) / len(question_ids)
    if failure_rate <= MAX_UNSCORED_PROPORTION or accepts_failures(results.source):
        return question_ids
    valid_ids = [question_id for question_id in question_ids if not rates[question_id]]
    if missing and valid_ids:
        return valid_ids
    raise InputError(
        f"In `baseline`, {failure_rate:.0%} of the answers were unparsed, truncated or errored, "
        "which could hide a regression. Score the baseline again.",
        HIDDEN_LOSS,
        [SHARED_ADVICE] if valid_ids else [],
    )


def _select_shared_ids(
    results: Results, question_ids: Sequence[str], missing: str | None
) -> list[str]:
    stored_ids = set(results.questions)
    absent_ids = [key for key in question_ids if key not in stored_ids]
    if not absent_ids:
        return list(question_ids)
    cause = f"`baseline` lacks {len(absent_ids):,} of the race's {len(question_ids):,} questions"
    if len(absent_ids) == len(question_ids):
        raise InputError(
            f"{cause}. Its ids are like {results.questions[0]!r}, and the race's are like "
            f"{absent_ids[0]!r}.",
            "no_shared_questions",
        )
    if results.source.stopped:
        raise InputError(
            f"{cause}, because it comes from a race that stopped on the data. Give the results of "
            "a whole run.",
            "missing_scores",
        )
    if missing is None:
        raise InputError(
            f"{cause}, such as {absent_ids[0]!r}. If its ids name the same questions, set "
            "`missing` to shared to race on those that it has.",
            "missing_scores",
        )
    return [key for key in question_ids if key in stored_ids]
