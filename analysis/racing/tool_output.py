"""Storing what another tool produces during a race, without credentials."""

import json
import logging
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from analysis.racing.store import ScoreStore
from analysis.readers.batch import compute_digest
from analysis.redaction import replace_secrets


def get_journal_path(store: ScoreStore, name: str) -> Path:
    """Return the path of the file `name` for the settings and questions of `store`.

    These may change while the store has no score. Earlier answers are then invalid, unless only
    the metric or the question order has changed.
    """
    digest = compute_digest([store.identity[key] for key in ("task", "content_hash", "settings")])
    return store.directory / f"{name}-{digest.removeprefix('#')}.jsonl"


def replace_nested_secrets(value: Any, secrets: Collection[str]) -> Any:
    """Return JSON data with `secrets` replaced in every string."""
    if isinstance(value, dict):
        return {key: replace_nested_secrets(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [replace_nested_secrets(item, secrets) for item in value]
    return replace_secrets(value, secrets) if isinstance(value, str) else value


def is_error_response(response: Any) -> bool:
    """Return whether the JSON of an API's response reports an error, as some do with status 200."""
    if not isinstance(response, dict):
        return False
    choices = response.get("choices") or ()
    return bool(response.get("error")) or any(c.get("finish_reason") == "error" for c in choices)


def append_record(path: Path, record: Any, secrets: Collection[str]) -> None:
    """Append one line of JSON, which outlives this process once the function returns."""
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(replace_nested_secrets(record, secrets)) + "\n")


def recover_records(path: Path) -> Iterator[Any]:
    """Yield the records of a JSON Lines file, and remove a last line that a kill left partial."""
    with path.open("a+b") as file:
        file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):
                file.truncate(file.tell() - len(line))
                return
            yield json.loads(line)


@contextmanager
def redirect_tool_output(secrets: Collection[str]) -> Iterator[None]:
    """Keep standard output for the race's result, and replace `secrets` in `logging` records.

    A tool logs the errors of a server, which may quote a key. In a notebook, rich would also
    display each traceback that Inspect formats for its log.
    """
    make_record = logging.Logger.makeRecord

    def make_redacted_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        record.msg, record.args = record.getMessage(), ()
        # Inspect's trace file also has the record's extra attributes, such as `stacktrace`.
        texts = {name: value for name, value in vars(record).items() if isinstance(value, str)}
        vars(record).update(replace_nested_secrets(texts, secrets))
        return record

    with (
        patch.object(logging.Logger, "makeRecord", make_redacted_record),
        patch("rich.console._is_jupyter", lambda: False),
        redirect_stdout(sys.stderr),
    ):
        yield
