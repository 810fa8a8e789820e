"""Named columns of cells, read as labels or as scores, each distinct cell only once."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.files.labels import (
    build_dictionary_array,
    get_codes,
    get_dictionary,
    replace_labels,
    take_rows,
)

NOT_A_SCORE = np.inf
UNCALCULATED = "=?"  # stands for a formula that has no value
# The last few of each are how spreadsheets in other languages write TRUE and FALSE.
TRUE_WORDS = (
    "true yes y t pass passed correct right success resolved ✓ ✔ ✅ wahr vrai verdadero vero"
)
FALSE_WORDS = "false no n f fail failed incorrect wrong failure unresolved ✗ ✘ ❌ falsch faux falso"
EMPTY_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "—")
SCORE_BY_WORD = dict.fromkeys(TRUE_WORDS.split(), 1.0) | dict.fromkeys(FALSE_WORDS.split(), 0.0)
SCORE_BY_WORD |= dict.fromkeys(EMPTY_WORDS, np.nan)
NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)", re.ASCII)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MAX_SCORE_LENGTH = 400  # in characters


@dataclass
class RawTable:
    """A table before its columns have roles.

    Attributes:
        location: The file, and perhaps the sheet, for messages.
        row_numbers: The number that the user sees beside each row.
        sheet_name: Empty unless a workbook has several sheets.
        nested_fields: Dotted paths that could be requested as columns.
        nested_scores: Those of `nested_fields` that hold numbers or Booleans.
        has_key_ids: Whether the ids are a JSON object's keys.
    """

    location: str
    header: list[str]
    columns: list[pa.ChunkedArray]
    row_numbers: Sequence[int]
    files: tuple[Path, ...] = ()
    sheet_name: str = ""
    nested_fields: Sequence[str] = ()
    nested_scores: Sequence[str] = ()
    has_key_ids: bool = False
    _label_cache: dict[int, tuple[pa.DictionaryArray, list[str]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.header = [" ".join(str(name).split()) for name in self.header]

    @property
    def fields(self) -> tuple[str, ...]:
        """Every name that the option `columns` can take."""
        return *map(self.get_title, range(len(self.header))), *self.nested_fields

    def filter_rows(self, mask: NDArray) -> RawTable:
        columns = [column.filter(pa.array(mask)) for column in self.columns]
        row_numbers = np.asarray(self.row_numbers)[mask].tolist()
        return replace(self, columns=columns, row_numbers=row_numbers, _label_cache={})

    def drop_columns(self, dropped: Collection[int]) -> RawTable:
        if not dropped:
            return self
        retained = [column for column in range(len(self.header)) if column not in dropped]
        header, columns = [self.header[c] for c in retained], [self.columns[c] for c in retained]
        return replace(self, header=header, columns=columns, _label_cache={})

    def describe_cell(self, row: int, column: int) -> str:
        return f"row {self.row_numbers[row]}, column {self.get_title(column)!r}"

    def get_title(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def get_labels(self, column: int) -> pa.DictionaryArray:
        """Return each row's label in `column`, stripped and in Unicode's form NFC."""
        return self._encode_labels(column)[0]

    def get_dictionary(self, column: int) -> list[str]:
        """Return the distinct labels in `column`, in the order of their codes."""
        return self._encode_labels(column)[1]

    def _encode_labels(self, column: int) -> tuple[pa.DictionaryArray, list[str]]:
        if column not in self._label_cache:
            array = take_rows(_encode_cells(self.columns[column]), slice(None))
            labels = get_dictionary(array)
            if re.search(r"[^!-~]", "".join(labels)):  # whitespace, or not ASCII
                array = replace_labels(array, list(map(_normalize_label, labels)))
                labels = get_dictionary(array)
            self._label_cache[column] = array, labels
        return self._label_cache[column]

    def iterate_score_texts(self, column: int) -> Iterator[str]:
        """Yield the cells that are scores. The first is tried before the column is encoded."""
        first_cell = str(self.columns[column][0].as_py())
        if _is_score_text(first_cell):
            yield first_cell
        yield from filter(_is_score_text, self.get_dictionary(column))

    def holds_scores(self, column: int) -> bool:
        return any(self.iterate_score_texts(column))

    def holds_only_scores(self, column: int) -> bool:
        values = map(parse_score, self.get_dictionary(column))
        return self.holds_scores(column) and NOT_A_SCORE not in values

    def parse_scores(self, columns: Sequence[int]) -> NDArray:
        """Return an array of shape (columns, rows), with the values of `parse_score`."""
        arrays = [self.columns[column] for column in columns]
        if len({array.type for array in arrays}) > 1:
            arrays = [array.cast(pa.string()) for array in arrays]
        cells = pa.chunked_array([chunk for array in arrays for chunk in array.chunks])
        values = _parse_plain_numbers(cells)
        if values is not None:
            return values.reshape(len(columns), -1)
        encoded = _encode_cells(cells)
        texts = get_dictionary(encoded)
        cell_codes = get_codes(encoded).reshape(len(columns), -1)
        values = np.array([parse_score(text) for text in texts])
        stripped_texts = [text.strip() for text in texts]
        for code, cause in _find_ambiguous_numbers(stripped_texts, values, cell_codes):
            for column_index, row in np.argwhere(cell_codes == code)[:1].tolist():
                location = f"{self.location}, {self.describe_cell(row, columns[column_index])}"
                raise InputError(f"{location}: {texts[code]!r} {cause}")
        is_binary = np.isin(values, (0, 1)).all()
        return values.astype(np.uint8 if is_binary else float)[cell_codes]


def parse_score(text: str) -> float:
    """Return the value of a cell: NaN if it is empty, and `NOT_A_SCORE` for other text.

    >>> [parse_score(text) for text in ("0,5", "33.3%", "PASS", "n/a", "maybe")]
    [0.5, 0.333, 1.0, nan, inf]
    """
    if len(text) >= MAX_SCORE_LENGTH:
        return NOT_A_SCORE
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text.startswith("[") and text.endswith("]") and "," not in text:
        text = text[1:-1]  # a list of one score
    match = NUMBER.fullmatch(" ".join(text.split()))
    if not match:
        return SCORE_BY_WORD.get(text, NOT_A_SCORE)
    digits = match[1].replace(",", ".")
    is_percent = bool(match[2])
    if is_percent and "e" not in digits:
        return float(f"{digits}e-2")  # so that 33.3% is exactly 0.333
    value = float(digits) / (100 if is_percent else 1)
    return value if np.isfinite(value) else NOT_A_SCORE


def _is_score_text(text: str) -> bool:
    return bool(np.isfinite(parse_score(text))) or text == UNCALCULATED


def _normalize_label(label: str) -> str:
    return normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ").strip()


def _encode_cells(cells: pa.ChunkedArray) -> pa.DictionaryArray:
    """Return `cells` as one dictionary array of strings, with "" for null."""
    if cells.type == pa.null():
        cells = cells.cast(pa.string())
    if not pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_encode()
    array = cells.combine_chunks()
    if not array.null_count and array.type == pa.dictionary(pa.int32(), pa.string()):
        return array
    labels = [text or "" for text in array.dictionary.cast(pa.string()).to_pylist()]
    null_code = len(labels)
    labels.append("")
    row_codes = np.from_dlpack(array.indices.cast(pa.int32()).fill_null(null_code))
    return replace_labels(build_dictionary_array(row_codes, labels), labels)


def _parse_plain_numbers(cells: pa.ChunkedArray) -> NDArray | None:
    """The fast path, for single digits and for what Arrow can cast. Return None for other cells."""
    if cells.type == pa.string() and all(map(_has_one_byte_cells, cells.chunks)):
        data = [np.frombuffer(chunk.buffers()[2], np.uint8, len(chunk)) for chunk in cells.chunks]
        digits = np.concatenate(data)
        digits -= ord("0")
        if digits.max() <= 9:
            return digits
    if not pa.types.is_dictionary(cells.type):
        with suppress(pa.ArrowException):
            numbers = cells.cast(pa.float64()).combine_chunks()
            values = np.from_dlpack(numbers.fill_null(np.nan) if numbers.null_count else numbers)
            return np.where(np.isinf(values), NOT_A_SCORE, values)
    return None


def _has_one_byte_cells(chunk: pa.StringArray) -> bool:
    offsets = np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1)
    if chunk.offset or not 0 < len(chunk) == offsets[-1]:
        return False
    return bool((offsets[1:] > offsets[:-1]).all())


def _find_ambiguous_numbers(
    texts: list[str], values: NDArray, cell_codes: NDArray
) -> Iterator[tuple[int, str]]:
    """Yield the code of each text that has two numeric readings, with the cause."""
    finite_mask = np.isfinite(values)
    numeric_codes = np.flatnonzero(finite_mask).tolist()
    comma_codes = [code for code in numeric_codes if "," in texts[code]]
    if comma_codes:
        if all(THOUSANDS.fullmatch(texts[code]) for code in comma_codes):
            cause = "could hold a decimal comma or a thousands mark. Write it with neither."
            yield comma_codes[0], cause
        for code in numeric_codes:
            if "." in texts[code] and THOUSANDS.fullmatch(texts[code]):
                yield code, "could be a thousand or more, as other scores have decimal commas."
    percent_mask = np.array([text.endswith("%") for text in texts]) & finite_mask
    if percent_mask.any():
        bare_number_mask = (~percent_mask & (values > 1) & finite_mask)[cell_codes]
        percent_column_mask = percent_mask[cell_codes].any(axis=1, keepdims=True)
        for code in cell_codes[bare_number_mask & percent_column_mask][:1]:
            yield code, "has no % sign, though other scores in its column have one."
