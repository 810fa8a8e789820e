"""What the logs say of a question on which two models differ."""

from typing import Any

from analysis.data.results import Results
from analysis.data.side_columns import FAILURES

SUFFIXES = ("a", "b")
FLIP_COLUMNS = ("task", "cluster", "question", "score_a", "score_b", "outcome")
TEXT_COLUMNS = ["text", "key", "answer_a", "answer_b", "reason_a", "reason_b"]
TEXT_COLUMNS += ["response_a", "response_b"]


def list_flip_columns(flips: list[dict[str, Any]]) -> list[str]:
    """Return `FLIP_COLUMNS`, and each of `TEXT_COLUMNS` whose name, or pair, any flip fills."""
    filled = {name.partition("_")[0] for flip in flips for name in TEXT_COLUMNS if flip[name]}
    return [*FLIP_COLUMNS, *(name for name in TEXT_COLUMNS if name.partition("_")[0] in filled)]


def describe_flip(results: Results, index: int) -> dict[str, str]:
    """Return `TEXT_COLUMNS` for the question `index`, in the `results` of two models."""
    side = results.side
    columns = dict.fromkeys(TEXT_COLUMNS, "")
    if results.texts:
        columns["text"] = results.texts[index]
    if side.keys is not None:
        columns["key"] = " | ".join(dict.fromkeys(filter(None, side.keys[:, index])))
    if side.answers is not None:
        columns |= _name_pair("answer", side.answers[:, index].tolist())
    if side.reasons is not None or side.failure_rates is not None:
        columns |= _name_pair("reason", [_describe_reason(results, row, index) for row in (0, 1)])
    if side.responses is not None:
        responses = side.responses[:, index].tolist()
        # A response that is its own answer is not repeated.
        for row, suffix in enumerate(SUFFIXES):
            if responses[row] != columns[f"answer_{suffix}"]:
                columns[f"response_{suffix}"] = responses[row]
    return columns


def _name_pair(name: str, values: list[str]) -> dict[str, str]:
    return {f"{name}_{suffix}": value for suffix, value in zip(SUFFIXES, values, strict=True)}


def _describe_reason(results: Results, row: int, index: int) -> str:
    """Return the failures, with their counts if there are samples, and the log's own reason."""
    side = results.side
    failures = []
    if side.failure_counts is not None:
        for name, count in zip(FAILURES, side.failure_counts[row, index].tolist(), strict=True):
            if count:
                label = name.replace("_", " ")
                failures.append(label if results.repeats is None else f"{count} {label}")
    reason = "" if side.reasons is None else side.reasons[row, index]
    # Some scorers give the response itself as their explanation.
    if side.responses is not None and reason == side.responses[row, index]:
        reason = ""
    return ": ".join(filter(None, [", ".join(failures), reason]))
