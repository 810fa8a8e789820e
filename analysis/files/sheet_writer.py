"""Rows of text as a CSV or xlsx file in which a spreadsheet neither runs nor converts a cell."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from xml.sax.saxutils import escape

Rows = Sequence[Sequence[str]]

MAX_CELL_LENGTH = 32_000  # in UTF-16 code units; Excel's limit is 32,767
TRUNCATION_MARK = " [truncated]"
INVALID_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
PLAIN_NUMBER = re.compile(r"(0|[1-9]\d{0,9})(\.\d{0,4}[1-9])?")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+"
# What a spreadsheet would show as a number, a date or a time.
CONVERTIBLE = re.compile(rf"(?=.*\d)([\d\s.,:/%$()e+-]|{MONTH}|[ap]m)++", re.I | re.S)

NAMESPACE = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{NAMESPACE}/spreadsheetml/2006/main"'
RELATIONSHIP = f"{NAMESPACE}/officeDocument/2006/relationships"
CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
STYLES = (
    f'<styleSheet {MAIN}><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="1"><fill><patternFill patternType="none"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="2"><xf/><xf numFmtId="49" applyNumberFormat="1" applyAlignment="1">'
    '<alignment vertical="top" wrapText="1"/></xf></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)
MAX_COLUMN_WIDTH = 60  # in characters


def encode_csv(rows: Rows) -> bytes:
    """Return UTF-8 with a byte-order mark. A cell that would be converted gains an apostrophe.

    >>> encode_csv([["=1+1", "1/2", "42", "Paris"]]).decode("utf-8-sig").strip()
    "'=1+1,'1/2,42,Paris"
    """
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(escape_csv_cell, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def encode_xlsx(rows: Rows) -> bytes:
    """Return a workbook of one sheet, with wrapped text cells and a frozen first row."""
    content_types = {"workbook": "sheet.main", "sheet": "worksheet", "styles": "styles"}
    overrides = "".join(
        f'<Override PartName="/xl/{part}.xml" ContentType="{CONTENT_TYPE}.{kind}+xml"/>'
        for part, kind in content_types.items()
    )
    members = {
        "[Content_Types].xml": (
            f'<Types xmlns="{NAMESPACE}/package/2006/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f"{overrides}</Types>"
        ),
        "_rels/.rels": _format_relationships(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _format_relationships(
            worksheet="sheet.xml", styles="styles.xml"
        ),
        "xl/workbook.xml": (
            f'<workbook {MAIN} xmlns:r="{RELATIONSHIP}"><sheets>'
            '<sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>'
        ),
        "xl/styles.xml": STYLES,
        "xl/sheet.xml": _format_worksheet(rows),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>{text}')
    return buffer.getvalue()


def _clean_cell(text: str) -> str:
    text = INVALID_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", re.sub(r"\r\n?", "\n", text))
    code_units = text.encode("utf-16-le")
    if len(code_units) <= 2 * MAX_CELL_LENGTH:
        return text
    return code_units[: 2 * MAX_CELL_LENGTH].decode("utf-16-le", "ignore") + TRUNCATION_MARK


def escape_csv_cell(text: str) -> str:
    """Return `text` with an apostrophe first if a spreadsheet would run or convert it."""
    text = _clean_cell(text)
    is_converted = CONVERTIBLE.fullmatch(text) and not PLAIN_NUMBER.fullmatch(text)
    is_formula = text.lstrip().startswith(tuple("=+-@"))
    return f"'{text}" if is_formula or is_converted else text


def _format_relationships(**targets: str) -> str:
    items = "".join(
        f'<Relationship Id="{kind}" Type="{RELATIONSHIP}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{NAMESPACE}/package/2006/relationships">{items}</Relationships>'


def _format_worksheet(rows: Rows) -> str:
    widths = (min(max(map(len, cells)) + 2, MAX_COLUMN_WIDTH) for cells in zip(*rows, strict=True))
    columns = "".join(
        f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
        for number, width in enumerate(widths, 1)
    )
    body = "".join(
        f'<row r="{number}">{"".join(_format_cells(row, number))}</row>'
        for number, row in enumerate(rows, 1)
    )
    return (
        f'<worksheet {MAIN}><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>'
        f"<cols>{columns}</cols><sheetData>{body}</sheetData></worksheet>"
    )


def _format_cells(row: Sequence[str], row_number: int) -> Iterator[str]:
    """A row has at most 26 cells. In this format, _x0041_ would stand for the letter A."""
    for letter, cell in zip(ascii_uppercase, row, strict=False):
        if cell:
            text = re.sub(r"_(?=x[0-9a-fA-F]{4}_)", "_x005F_", escape(_clean_cell(cell)))
            yield (
                f'<c r="{letter}{row_number}" s="1" t="inlineStr">'
                f'<is><t xml:space="preserve">{text}</t></is></c>'
            )
