"""DeepEval's test run: whether each case passed, and its score on each metric."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from analysis.data.diagnostics import Diagnostic, create_skipped
from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    compute_digest,
    hash_texts,
    number_occurrences,
)
from analysis.readers.formats.completeness import report_incomplete_log
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    ERRORED,
    TIMED_OUT,
    SideValues,
    classify_error,
    extract_side_values,
)

# What tells apart the cases that share an input and an expected output, in order of preference.
# The retrieved context comes last, because it is usually an output of the system under test.
TIEBREAKING_FIELDS = ("context", "expected_tools", "retrieval_context")


class Metric(Struct, rename="camel"):
    name: str
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    error: str | None = None
    reason: Any = None
    evaluation_model: str | None = None

    @property
    def lower_is_better(self) -> bool | None:
        """Which side of the threshold passes. Bias and the like changed direction in 4.2."""
        if self.score is None or self.threshold is None or self.success is None:
            return None
        if self.score == self.threshold:
            return None
        return self.success == (self.score < self.threshold)


class Case(Struct, rename="camel"):
    name: str = ""
    input: Any = None
    scenario: Any = None
    turns: list[dict[str, Any]] = []
    actual_output: Any = None
    expected_output: Any = None
    context: Any = None
    expected_tools: Any = None
    retrieval_context: Any = None
    success: bool | None = None
    metrics_data: list[Metric] | None = None
    token_cost: Any = None  # in dollars; `evaluationCost` is the judge's
    completion_time: Any = None

    @property
    def input_digest(self) -> str:
        """By content, since the default names are only positions."""
        user_turns = (turn for turn in self.turns if turn.get("role") != "assistant")
        messages = [turn.get("content", turn.get("input")) for turn in user_turns]
        question = self.input or self.scenario or messages[:1] or self.name
        return compute_digest([question, self.expected_output])


class Run(Struct, rename="camel"):
    test_cases: list[Case] = []
    conversational_test_cases: list[Case] = []
    identifier: str | None = None
    hyperparameters: dict[str, Any] | None = None
    test_passed: int | None = None
    test_failed: int | None = None

    @property
    def cases(self) -> list[Case]:
        return [*self.test_cases, *self.conversational_test_cases]


def can_read(file: InputFile) -> bool:
    return "testRunData" in file.keys or {"testCases", "metricsScores"} <= file.keys


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    runs = {}
    for file in files:
        wrapped = file.read_first_object().get("testRunData")
        run = jsonfile.decode(bytes(wrapped), file, Run) if wrapped else jsonfile.read(file, Run)
        if run.cases:
            runs[file] = run
        else:
            diagnostics.append(create_skipped(file.path, f"{file}: the test run has no cases."))
    for (file, run), ids in zip(runs.items(), _identify_cases(list(runs.values())), strict=True):
        yield from _build_batches(file, run, ids, options)


def _identify_cases(runs: list[Run]) -> list[list[str]]:
    """Return each run's ids. A field joins an id if, within any run, it varies for that id."""
    ids = [[case.input_digest for case in run.cases] for run in runs]
    for field in TIEBREAKING_FIELDS:
        digests = [[compute_digest(getattr(case, field)) for case in run.cases] for run in runs]
        ambiguous_ids = set()
        for run_ids, run_digests in zip(ids, digests, strict=True):
            first_digests: dict[str, str] = {}
            for case_id, digest in zip(run_ids, run_digests, strict=True):
                if first_digests.setdefault(case_id, digest) != digest:
                    ambiguous_ids.add(case_id)
        for run_ids, run_digests in zip(ids, digests, strict=True):
            for index, case_id in enumerate(run_ids):
                if case_id in ambiguous_ids:
                    run_ids[index] = compute_digest([case_id, run_digests[index]])
    return ids


def _build_batches(
    file: InputFile, run: Run, ids: list[str], options: LoadOptions
) -> Iterator[ScoreBatch]:
    cases = run.cases
    hyperparameters = {key.lower(): value for key, value in (run.hyperparameters or {}).items()}
    model = str(hyperparameters.get("model") or run.identifier or file.title)
    columns: dict[str, list[tuple[int, Any]]] = defaultdict(list, success=[])
    directions = {"success": False}
    for index, case in enumerate(cases):
        has_error = any(metric.error for metric in case.metrics_data or ())
        columns["success"].append((index, None if has_error else case.success))
        for metric in case.metrics_data or ():
            columns[metric.name].append((index, metric.score))
            if metric.lower_is_better is not None:
                directions[metric.name] = metric.lower_is_better
    all_metrics = [metric for case in cases for metric in case.metrics_data or ()]
    settings = LogSettings(model=hyperparameters, protocol=_describe_grading(all_metrics))
    for name, rows in columns.items():
        indices, scores = zip(*rows, strict=True)
        row_ids, row_cases = [ids[index] for index in indices], [cases[index] for index in indices]
        yield ScoreBatch(
            build_long_table(
                scores,
                hash_texts(str(case.context or "") for case in row_cases),
                model=model,
                question=row_ids,
                sample=number_occurrences(row_ids),
            ),
            provenance=Provenance(
                tool="DeepEval",
                location=str(file),
                files=file.paths,
                settings=settings,
                time=run.identifier or "",
            ),
            metric=MetricSpec(
                name=name, is_headline=name == "success", lower_is_better=directions.get(name)
            ),
            status=ScoreStatus(
                missing_reason=f"{file} has metrics that ended in an error.",
                diagnostics=tuple(_check_case_count(file, run, model, options)),
            ),
            side=_extract_side_values(row_cases, name, options),
        )


def _extract_side_values(cases: list[Case], metric_name: str, options: LoadOptions) -> SideValues:
    def list_metrics(case: Case) -> list[Metric]:
        return [m for m in case.metrics_data or () if metric_name in ("success", m.name)]

    def get_error(case: Case) -> str:
        return next((metric.error for metric in list_metrics(case) if metric.error), "")

    def get_reason(case: Case) -> str:
        reasons = (m.reason for m in list_metrics(case) if m.reason and not m.success)
        return get_error(case) or " ".join(map(str, reasons))

    return extract_side_values(
        cases,
        options,
        (TIMED_OUT, ERRORED),
        failures=lambda case: classify_error(get_error(case)),
        dollars=lambda case: case.token_cost,
        seconds=lambda case: case.completion_time,
        texts=lambda case: case.input or case.scenario,
        keys=lambda case: case.expected_output,
        answers=lambda case: case.actual_output,
        responses=lambda case: case.actual_output,
        reasons=get_reason,
    )


def _describe_grading(metrics: Iterable[Metric]) -> dict[str, str]:
    """A case passes if all its metrics reach their thresholds, so those must agree between runs."""
    thresholds, judges = set(), set()
    for metric in metrics:
        thresholds.add(
            metric.name if metric.threshold is None else f"{metric.name} {metric.threshold:g}"
        )
        judges.add(metric.evaluation_model or "")
    return {"thresholds": ", ".join(sorted(thresholds)), "judge": ", ".join(sorted(judges - {""}))}


def _check_case_count(
    file: InputFile, run: Run, model: str, options: LoadOptions
) -> Iterator[Diagnostic]:
    expected_count = (run.test_passed or 0) + (run.test_failed or 0)
    if len(run.cases) < expected_count:
        message = f"{file}: holds {len(run.cases):,} of the {expected_count:,} cases that were run."
        yield report_incomplete_log(message, model, options)
