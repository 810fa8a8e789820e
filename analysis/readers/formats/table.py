"""Tables: long, with a score in each row, or wide, with a column for each model or question."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from analysis.data.diagnostics import Diagnostic, Severity, create_skipped
from analysis.errors import Advice, InputError
from analysis.files import frame
from analysis.files.input_file import (
    InputFile,
    UnsupportedInputError,
    translate_io_errors,
)
from analysis.files.json_paths import iterate_leaves
from analysis.files.raw_table import RawTable
from analysis.readers.batch import ScoreBatch
from analysis.readers.options import LoadOptions
from analysis.readers.skipping import has_side_name, is_side_table, report_skipped
from analysis.readers.tabular import json_table
from analysis.readers.tabular.column_aliases import get_default_role, get_label_role
from analysis.readers.tabular.file_sets import TableOutcome, combine_batches, combine_errors
from analysis.readers.tabular.nested_fields import expand_json_cells
from analysis.readers.tabular.table_batches import build_batches
from analysis.readers.tabular.table_files import read_tables


def can_read(file: InputFile) -> bool:
    """Any file, except that a directory's .txt files are mostly not tables."""
    if file.in_directory and file.suffix == ".txt":
        start = file.leading_bytes[:2000].decode(errors="replace")
        cells = start.translate(dict.fromkeys(b',;\t|\r"', "\n")).split("\n")
        if not {"question", "model"} & set(map(get_default_role, cells)):
            raise UnsupportedInputError(f"{file}: no header names a question or a model.")
    return True


def read(
    sources: list[Any], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """Read files, DataFrames or dicts. A workbook's sheets are tasks, or else each is a model."""
    outcomes = [outcome for source in sources for outcome in _read_source(source, options)]
    outcomes = _retry_with_default_ids(outcomes, options)
    failures = [outcome for outcome in outcomes if outcome.error]
    readable_files = {outcome.file for outcome in outcomes if not outcome.error}
    fatal = []
    for outcome in failures:
        file, error = outcome.file, outcome.error
        assert error
        is_optional = file and (file.in_directory or file in readable_files)
        may_be_side_file = file and file.in_directory and has_side_name(file.stem)
        if file and is_optional and (may_be_side_file or isinstance(error, UnsupportedInputError)):
            diagnostics.append(_report_skipped_table(outcome, file in readable_files))
            continue
        fatal.append(outcome)
        if file:  # for `read`, which shows every field
            detail = create_skipped(
                file.path, error.message, Severity.DETAIL, fields=outcome.fields
            )
            diagnostics.append(detail)
    advised = [outcome for outcome in failures if outcome.error and outcome.error.advice]
    if fatal or (advised and not readable_files):
        raise combine_errors(outcomes, (fatal or advised)[0])
    return combine_batches(outcomes, options, diagnostics)


def _retry_with_default_ids(
    outcomes: list[TableOutcome], options: LoadOptions
) -> list[TableOutcome]:
    """If some files have the stated question column, the others may use one of the usual names."""
    name = options.columns.get("question")
    if not any(name in outcome.fields for outcome in outcomes):
        return outcomes
    columns = {role: column for role, column in options.columns.items() if role != "question"}
    lacking = {o.file for o in outcomes if o.file and o.error and name not in o.fields}
    lacking -= {outcome.file for outcome in outcomes if name in outcome.fields}
    retried = [o for file in lacking for o in _read_source(file, replace(options, columns=columns))]
    combined = [*(outcome for outcome in outcomes if outcome.file not in lacking), *retried]
    files = [outcome.file for outcome in outcomes]
    return sorted(combined, key=lambda outcome: files.index(outcome.file))


def _report_skipped_table(outcome: TableOutcome, is_sheet: bool) -> Diagnostic:
    assert outcome.file and outcome.error
    # Pairing by position would also apply to the files that have ids.
    by_position = {"columns": {"question": "row"}}
    advice = tuple(
        a for a in outcome.error.advice if a.function == "load" and a.options != by_position
    )
    if not is_sheet:
        return report_skipped(outcome.file, outcome.error.message, advice, outcome.fields)
    # Excluding the workbook would lose its other sheets.
    code = "skipped_sheet"
    is_explained = outcome.table and is_side_table(outcome.table.sheet_name, outcome.table)
    return Diagnostic(
        code,
        f"Skipped {outcome.error.message}",
        () if is_explained else (*advice, Advice("If it holds no results", {"accept": [code]})),
        Severity.NOTE if is_explained else Severity.BLOCKING,
        path=outcome.file.path,
        fields=outcome.fields,
    )


def _read_source(source: Any, options: LoadOptions) -> Iterator[TableOutcome]:
    """Yield an outcome for each table. A damaged file raises at once."""
    file = source if isinstance(source, InputFile) else None
    with translate_io_errors(file):
        try:
            tables = read_tables(file, options) if file else [_convert_to_table(source, options)]
        except InputError as error:
            if not (error.advice or isinstance(error, UnsupportedInputError)):
                raise
            yield TableOutcome(file, _list_json_fields(file), error=error)
            return
        for table in tables:
            try:
                if not (file and file.container_type == "json"):
                    table = expand_json_cells(table, options)
                batches = list(build_batches(table, file, options))
            except InputError as error:
                yield TableOutcome(file, table.fields, error=error, table=table)
            else:
                yield TableOutcome(file, table.fields, batches)


def _list_json_fields(file: InputFile | None) -> tuple[str, ...]:
    """Return the dotted paths in the first object of a JSON file that is no table."""
    if file is None or file.container_type != "json" or not file.keys:
        return ()
    from analysis.files import jsonfile

    first: Any = next(chain.from_iterable(jsonfile.iterate_blocks(file, Any)), {})
    return tuple(path for path, _ in iterate_leaves(first))


def _convert_to_table(source: Any, options: LoadOptions) -> RawTable:
    if not isinstance(source, Mapping | list):
        return frame.read(source, get_label_role)
    records = source if isinstance(source, list) else [source]
    block = [{str(key): _convert_to_list(value) for key, value in r.items()} for r in records]
    return json_table.build_table([block], "The dict", (), options)


def _convert_to_list(value: Any) -> Any:
    """Tuples, ranges, arrays and Series are columns, as lists are."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range) else value
