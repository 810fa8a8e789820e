"""promptfoo's JSON, JSON Lines and CSV. Providers are models, and prompts are templates."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Required, TypedDict

from analysis.data.diagnostics import Diagnostic, create_note, create_skipped
from analysis.errors import Advice, InputError
from analysis.files import delimited
from analysis.files.input_file import InputFile
from analysis.files.json_paths import get_path
from analysis.files.raw_table import parse_score
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    compute_digest,
    number_occurrences,
)
from analysis.readers.formats.completeness import report_incomplete_log
from analysis.readers.formats.directions import get_default_direction
from analysis.readers.formats.promptfoo_columns import OUTPUT_HEADER, find_layout
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    ERRORED,
    TIMED_OUT,
    TRUNCATED,
    SideValues,
    classify_error,
    classify_stop_reason,
    extract_side_values,
)

OUTPUT_CELL = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \(([\d.]+))?")  # up to version 0.120
STATUSES = ("PASS", "FAIL", "ERROR")
ERROR_REASON = 2  # the `failureReason` of a call that ended in an error
# Assertions whose score is whatever the user's code returns.
CUSTOM_ASSERTIONS = ("javascript", "python", "ruby", "webhook")
MATCHING_ASSERTIONS = ("equals", "contains", "icontains", "starts-with", "factuality", "similar")


class Response(TypedDict, total=False):
    output: Any
    finishReason: Any
    cached: Any
    tokenUsage: Any  # the provider's own, without that of the assertions


class Row(TypedDict, total=False):
    provider: Required[dict[str, Any]]
    prompt: Required[dict[str, Any]]
    success: Required[bool]
    score: float | None
    namedScores: dict[str, float | None]
    vars: dict[str, Any]
    testCase: dict[str, Any]
    promptIdx: int
    failureReason: int
    error: Any
    gradingResult: Any
    response: Response | str | list[Any] | None
    cost: Any
    latencyMs: Any


class Results(TypedDict, total=False):
    results: Required[list[Row]]
    stats: dict[str, Any]


class Answer(NamedTuple):
    provider: str
    prompt: str
    column_index: int
    test: str  # by content: promptfoo numbers its tests anew for each repeat and each filter
    variables: object
    scores: dict[str, float | None]
    call: Mapping[str, Any]  # a `Row`, or those of its fields that a CSV has
    provider_id: str = ""
    builtin_metrics: tuple[str, ...] = ()  # the scores of promptfoo's own assertions


def can_read(file: InputFile) -> bool:
    if file.container_type == "text":
        mark = re.search(rb"\[(PASS|FAIL)\] |(?i:Named Scores).*", file.leading_bytes)
        header_end = mark and (mark.start() if mark[1] else mark.end())
        return bool(mark and re.search(rb"\[[^\]\n]+\] ", file.leading_bytes[:header_end]))
    is_eval = "results" in file.keys and file.keys & {"evalId", "shareableUrl", "table", "stats"}
    return bool(is_eval) or {"provider", "prompt", "success", "vars"} <= file.keys


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    for file in files:
        if file.container_type == "text":
            answers, call_count = list(_read_csv(file)), 0
        else:
            answers, call_count = _read_json(file)
        if not answers:
            diagnostics.append(create_skipped(file.path, f"{file}: the eval has no results."))
        for model, model_answers in _group_by_model(answers, options).items():
            model_diagnostics = []
            if len(answers) < call_count:
                message = (
                    f"{file}: holds {len(answers):,} of the {call_count:,} calls that were made."
                )
                model_diagnostics.append(report_incomplete_log(message, model, options))
            yield from _build_batches(file, model, model_answers, model_diagnostics, options)


def _group_by_model(answers: list[Answer], options: LoadOptions) -> dict[str, list[Answer]]:
    """One provider that is configured twice has two columns for a prompt, and is two models."""
    column_indices = defaultdict(set)
    for answer in answers:
        column_indices[answer.provider, answer.prompt].add(answer.column_index)
    groups = defaultdict(list)
    for answer in answers:
        indices = sorted(column_indices[answer.provider, answer.prompt])
        model = answer.provider
        if len(indices) > 1:
            model += f" ({indices.index(answer.column_index) + 1})"
        if options.columns.get("model") == "prompt":
            model = f"[{model}] {answer.prompt}"
        groups[model].append(answer)
    return groups


def _build_batches(
    file: InputFile,
    model: str,
    answers: list[Answer],
    diagnostics: list[Diagnostic],
    options: LoadOptions,
) -> Iterator[ScoreBatch]:
    prompts = sorted({answer.prompt for answer in answers})
    if len(prompts) > 1:
        advice = Advice("To compare them", {"columns": {"model": "prompt"}})
        diagnostics = [*diagnostics, create_note("prompts_as_runs", "Prompts are runs.", advice)]
    builtin_metrics = {name for answer in answers for name in answer.builtin_metrics}
    settings = LogSettings(
        checksums={"provider": answers[0].provider_id}, task={"prompt": "+".join(prompts)}
    )
    side = _extract_side_values(answers, options)
    for metric in dict.fromkeys(name for answer in answers for name in answer.scores):
        rows = [answer for answer in answers if metric in answer.scores]
        is_complete = len(rows) == len(answers)
        lower_is_better = False if metric in builtin_metrics else get_default_direction(metric)
        yield ScoreBatch(
            build_long_table(
                [answer.scores[metric] for answer in rows],
                model=model,
                run=[answer.prompt for answer in rows],
                question=[answer.test for answer in rows],
                sample=number_occurrences((answer.prompt, answer.test) for answer in rows),
            ),
            provenance=Provenance(
                tool="promptfoo", location=str(file), files=file.paths, settings=settings
            ),
            metric=MetricSpec(
                name=metric,
                is_headline=metric == "success",
                lower_is_better=lower_is_better,
            ),
            status=ScoreStatus(
                missing_reason=f"{file} has calls that ended in an error.",
                diagnostics=tuple(diagnostics),
            ),
            side=side if is_complete else _extract_side_values(rows, options),
        )


def _extract_side_values(answers: list[Answer], options: LoadOptions) -> SideValues:
    def get_field(path: str) -> Callable[[Answer], Any]:
        return lambda answer: get_path(answer.call, path)

    def get_reason(answer: Answer) -> Any:
        return answer.call.get("error") or get_path(answer.call, "gradingResult.reason")

    return extract_side_values(
        answers,
        options,
        (TRUNCATED, TIMED_OUT, ERRORED),
        failures=_classify_failure,
        dollars=get_field("cost"),
        tokens=get_field("response.tokenUsage.total"),
        seconds=_get_seconds,
        texts=lambda answer: answer.variables,
        keys=_get_expected_values,
        answers=get_field("response.output"),
        responses=get_field("response.output"),
        reasons=get_reason,
    )


def _classify_failure(answer: Answer) -> int:
    if answer.scores["success"] is None:
        return classify_error(str(answer.call.get("error") or "")) or ERRORED
    response = answer.call.get("response")
    reason = response.get("finishReason") if isinstance(response, dict) else None
    return classify_stop_reason(str(reason))


def _get_seconds(answer: Answer) -> float | None:
    """The latency of a cached response may be that of the cache."""
    latency = answer.call.get("latencyMs")
    if get_path(answer.call, "response.cached") or not isinstance(latency, int | float):
        return None
    return latency / 1000


def _get_expected_values(answer: Answer) -> list[Any] | None:
    assertions = get_path(answer.call, "testCase.assert") or ()
    matching = (item for item in assertions if get_path(item, "type") in MATCHING_ASSERTIONS)
    return [item.get("value") for item in matching] or None


def _identify_test(description: object, *content: object) -> str:
    return f"{description or ''} {compute_digest(content)}".strip()


def _read_json(file: InputFile) -> tuple[list[Answer], int]:
    """Return the answers, and the number of calls that the file says were made, or 0."""
    from analysis.files import jsonfile  # not for every CSV that is offered to `can_read`

    if "results" not in file.keys:
        return [
            _convert_row(row) for block in jsonfile.iterate_blocks(file, Row) for row in block
        ], 0
    content = jsonfile.decode(bytes(file.read_first_object()["results"]), file, Results | list[Row])
    if isinstance(content, list):
        return list(map(_convert_row, content)), 0
    counts = (content.get("stats", {}).get(key) for key in ("successes", "failures", "errors"))
    call_count = sum(count for count in counts if isinstance(count, int))
    return list(map(_convert_row, content["results"])), call_count


def _convert_row(row: Row) -> Answer:
    provider, prompt, case = row["provider"], row["prompt"], row.get("testCase", {})
    scores = {"success": row["success"], "score": row.get("score")} | row.get("namedScores", {})
    is_ungraded = row.get("error") and not row.get("gradingResult")  # a failure sets `error` too
    is_error = row["failureReason"] == ERROR_REASON if "failureReason" in row else is_ungraded
    assertions = [item for item in case.get("assert") or () if isinstance(item, dict)]
    return Answer(
        provider=str(provider.get("label") or provider.get("id")),
        prompt=str(prompt.get("label") or prompt.get("display") or ""),
        column_index=row.get("promptIdx", 0),
        test=_identify_test(case.get("description"), row.get("vars"), case.get("assert")),
        variables=row.get("vars"),
        scores=dict.fromkeys(scores) if is_error else scores,
        call=row,
        provider_id=str(provider.get("id") or ""),
        builtin_metrics=tuple(
            str(assertion.get("metric"))
            for assertion in assertions
            if not str(assertion.get("type")).endswith(CUSTOM_ASSERTIONS)
        ),
    )


def _read_csv(file: InputFile) -> Iterator[Answer]:
    table = delimited.read(file, lambda cell: cell if OUTPUT_HEADER.fullmatch(cell) else None)
    header = [title if OUTPUT_HEADER.fullmatch(title) else title.lower() for title in table.header]
    layout = find_layout(file, header)
    answer_columns = [c for o, details in layout.outputs.items() for c in (o, *details.values())]
    columns = [table.get_labels(index).to_pylist() for index in range(len(header))]
    for row_number, *row in zip(table.row_numbers, *columns, strict=True):
        if not any(row[column] for column in answer_columns):
            continue
        variables = {title: row[column] for title, column in layout.variables.items()}
        test = _identify_test(variables.pop("description", ""), variables)
        for column, details in layout.outputs.items():
            cells = {title: row[detail_column] for title, detail_column in details.items()}
            scores = _parse_cells(row[column], cells)
            if scores is None:
                location = f"{file}, row {row_number}"
                raise InputError(f"{location}: {header[column]} has no PASS, FAIL or ERROR.")
            provider, prompt = header[column][1:].split("] ", 1)
            is_error = scores["success"] is None
            # The fields of the JSON that hold the side values.
            call = {
                "response": {"output": None if is_error else row[column]},
                "error": row[column] if is_error else None,
                "gradingResult": {"reason": cells.get("grader reason")},
                "latencyMs": parse_score(cells.get("latency (ms)", "")),
            }
            yield Answer(provider, prompt, column, test, variables, scores, call)


def _parse_cells(output: str, cells: dict[str, str]) -> dict[str, float | None] | None:
    """Return one answer's scores, or None if it has no status."""
    if "status" not in cells and (match := OUTPUT_CELL.match(output)):
        cells = {"status": match[1], "score": match[2] or ""}
    status = cells.get("status", "").upper()
    if status not in STATUSES:
        return None
    scores: dict[str, float | None] = {"success": status == "PASS"}
    scores["score"] = parse_score(cells.get("score", ""))
    for title, text in cells.items():
        if title.startswith("metric: ") and text:
            scores[title.removeprefix("metric: ")] = parse_score(text)
    return dict.fromkeys(scores) if status == "ERROR" else scores
