"""A file of any container type as raw tables."""

from typing import Any

from analysis.files import delimited, parquet, workbook
from analysis.files.dialect import RoleResolver
from analysis.files.input_file import SAVE_AS_CSV_ADVICE, InputFile, UnsupportedInputError
from analysis.files.raw_table import RawTable
from analysis.readers.options import LoadOptions
from analysis.readers.tabular import json_table
from analysis.readers.tabular.column_aliases import get_label_role


def read_tables(
    file: InputFile, options: LoadOptions, resolve_role: RoleResolver = get_label_role
) -> list[RawTable]:
    """Return the file's tables. `resolve_role` recognizes the cells of a header row."""
    if file.container_type == "zip":
        return workbook.read(file, resolve_role)
    if file.container_type == "parquet":
        return [parquet.read(file)]
    if file.container_type == "text":
        return [delimited.read(file, resolve_role)]
    from analysis.files import jsonfile

    if not file.keys:
        message = f"{file}: valid JSON, but not rows of named scores. {SAVE_AS_CSV_ADVICE}"
        raise UnsupportedInputError(message, "no_results")
    blocks = jsonfile.iterate_blocks(file, dict[str, Any])
    return [json_table.build_table(blocks, str(file), file.paths, options)]
