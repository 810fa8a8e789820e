"""Whether a file that gave no scores could have held a model's results.

A name alone cannot settle that: `news_summary` may be a benchmark. So the content must agree.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from analysis.data.diagnostics import Diagnostic, Severity, create_skipped
from analysis.errors import Advice, InputError
from analysis.files.input_file import InputFile
from analysis.readers.options import LoadOptions

if TYPE_CHECKING:
    from analysis.files.raw_table import RawTable

# Names that say what the file is. "Log" does not, as results are called logs too.
SIDE_NAME = re.compile(
    r"config(uration)?|settings|args|arguments|h?params|meta(data)?|manifest|readme|licen[cs]e"
    r"|requirements|environment|requests|about|notes|summary|(.*[-_. ])?train(er|ing)?[-_. ]log",
    re.IGNORECASE,
)
SIDE_SUFFIX = re.compile(rf"(.*[-_. ])?({SIDE_NAME.pattern}|log)", re.IGNORECASE)
CONSOLE_OUTPUT = re.compile(r"((.*[-_. ])?std(out|err)|log)\.txt", re.IGNORECASE)  # may be empty
EMPTY_JSON = re.compile(
    rb'^(\{\s*\}|\[\s*\])|"(results|samples|rows|records|predictions|scores)"\s*:\s*\[\s*\]'
)
FAILED_JSON = re.compile(
    rb'"(error|exception|traceback)"\s*:\s*(true|"[^"]|\{\s*")|"status"\s*:\s*"(error|fail)',
    re.IGNORECASE,
)


def report_skipped(
    file: InputFile, reason: str, advice: tuple[Advice, ...] = (), fields: tuple[str, ...] = ()
) -> Diagnostic:
    """Return the diagnostic for `file`. It blocks a gate unless `file` is a side file."""
    if is_side_file(file):
        return create_skipped(file.path, reason, Severity.NOTE, fields=fields)
    return create_skipped(file.path, reason, advice=advice, fields=fields)


def has_side_name(name: str) -> bool:
    """Whether the last word of a file's stem or a sheet's name is like `config` or `summary`."""
    return bool(SIDE_SUFFIX.fullmatch(name))


def is_side_file(file: InputFile) -> bool:
    """Whether both the name and the structure of `file` show that it holds no results."""
    from analysis.readers.tabular.table_files import read_tables  # reading logs does not need it

    if CONSOLE_OUTPUT.fullmatch(file.name):
        return True
    if not has_side_name(file.stem):
        return False
    content = file.leading_bytes
    if not content or EMPTY_JSON.search(content) or FAILED_JSON.search(content):
        return False
    try:
        tables = read_tables(file, LoadOptions())
    except (InputError, UnicodeError):
        return _is_side_document(file)
    return all(is_side_table(file.stem, table) for table in tables)


def _is_side_document(file: InputFile) -> bool:
    """For a file that is no table. A CSV file that is none was emptied or damaged."""
    if file.suffix == ".txt":
        return True
    is_object = file.suffix == ".json" and file.leading_bytes.startswith(b"{")
    return is_object and not file.stem.lower().endswith("log")


def is_side_table(name: str, table: RawTable) -> bool:
    """Whether a table with this `name` has no row for each question, or is named exactly."""
    from analysis.readers.tabular.column_aliases import get_default_role
    from analysis.readers.tabular.question_column import has_one_row_per_key

    if not has_side_name(name):
        return False
    roles = {get_default_role(field.rpartition(".")[2]) for field in table.fields}
    is_object = len(table.row_numbers) == 1 and table.location.lower().endswith(".json")
    if is_object and not name.lower().endswith("log"):
        return True
    if SIDE_NAME.fullmatch(name):
        return not roles >= {"question", "score"}
    if "question" in roles:
        return False
    return (
        len(table.row_numbers) == 1 or has_one_row_per_key(table) or not roles & {"model", "score"}
    )
