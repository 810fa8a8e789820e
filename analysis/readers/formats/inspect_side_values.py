"""The side values of Inspect's samples: costs, answers and failures."""

from __future__ import annotations

from functools import partial
from typing import Any

from analysis.files.json_paths import get_path
from analysis.readers import side_values
from analysis.readers.formats.inspect_log import Log, Sample, Score, get_question
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import ERRORED, NO_FAILURE, TIMED_OUT, TRUNCATED, UNPARSED

FAILURE_BY_REASON = dict.fromkeys(("invalid_response_format", "no_response"), UNPARSED)
FAILURE_BY_REASON |= dict.fromkeys(("grader_failed", "scoring_failed"), ERRORED)
FAILURE_BY_LIMIT = dict.fromkeys(("time", "working"), TIMED_OUT)
FAILURE_BY_LIMIT |= dict.fromkeys(("context", "cost", "message", "token", "turn"), TRUNCATED)
NO_SCORE = Score()


def extract_side_values(
    log: Log, samples: list[Sample], scorer: str, options: LoadOptions
) -> side_values.SideValues:
    """Return the side values of `samples`, with the answers and reasons of `scorer`."""

    def get_score(sample: Sample) -> Score:
        return (sample.scores or {}).get(scorer, NO_SCORE)

    def get_answer(sample: Sample) -> Any:
        answer = get_score(sample).answer
        return _get_response(sample) if answer is None else answer

    return side_values.extract_side_values(
        samples,
        options,
        (UNPARSED, TRUNCATED, TIMED_OUT, ERRORED),
        failures=lambda sample: _classify_failure(sample, get_score(sample)),
        dollars=partial(_get_usage, model=log.model, field="total_cost"),
        tokens=partial(_get_usage, model=log.model, field="total_tokens"),
        seconds=_get_seconds,
        texts=lambda sample: side_values.append_options(get_question(sample), sample.choices),
        keys=lambda sample: sample.target,
        answers=get_answer,
        responses=_get_response,
        reasons=lambda sample: _get_error(sample) or getattr(get_score(sample), "explanation", ""),
    )


def _classify_failure(sample: Sample, score: Score) -> int:
    if sample.error:
        return side_values.classify_error(_get_error(sample))
    limit = sample.limit.get("type") if isinstance(sample.limit, dict) else sample.limit
    if isinstance(limit, str) and limit in FAILURE_BY_LIMIT:
        return FAILURE_BY_LIMIT[limit]
    if sample.is_truncated:
        return TRUNCATED
    if isinstance(score.reason, str) and score.reason in FAILURE_BY_REASON:
        return FAILURE_BY_REASON[score.reason]
    # Before scores had reasons, the built-in scorers gave the grade N, or an empty answer.
    return (
        UNPARSED if score.value == "N" or (score.value, score.answer) == ("I", "") else NO_FAILURE
    )


def _get_error(sample: Sample) -> str:
    error = sample.error
    return str((error.get("message") if isinstance(error, dict) else error) or "")


def _get_response(sample: Sample) -> str:
    choices = getattr(sample.output, "choices", None)
    content = getattr(choices[0], "message", {}).get("content", "") if choices else ""
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in content if "text" in part)
    return str(content)


def _find_scoring_start(events: list[Any]) -> int:
    """Return the index of the first event of the scorers, or the number of events."""
    starts = (n for n, event in enumerate(events) if event.type in ("scorers", "scorer"))
    return next(starts, len(events))


def _get_usage(sample: Sample, model: str, field: str) -> float | None:
    """Return a field of the model's usage, less its calls as a grader or in any other role."""
    total = getattr(sample.get_usage(model), field, None)
    if total is None:
        return None
    events = getattr(sample, "events", [])
    scoring_start = _find_scoring_start(events)
    for index, event in enumerate(events):
        is_other_role = event.role or index >= scoring_start
        if event.event == "model" and event.model == model and is_other_role:
            # A call that the cache answered adds nothing to the usage.
            total -= 0 if event.cache == "read" else get_path(event.output, f"usage.{field}") or 0
    return float(total)


def _get_seconds(sample: Sample) -> Any:
    """Return the working time until scoring began, which leaves out a grader's."""
    events = getattr(sample, "events", [])
    scoring_events = events[_find_scoring_start(events) :]
    if scoring_events and scoring_events[0].working_start:
        return float(scoring_events[0].working_start)
    return sample.working_time
