"""Reads the one sheet of an Excel workbook that holds cases."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from adapters.cases import table
from adapters.cases.entry import Entry
from domain.errors import UsageError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,10})"[^<>]*(?<!/)>')
_BROKEN = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


def read_workbook(data: bytes, placeholders: frozenset[str]) -> Iterator[Entry]:
    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except _BROKEN as error:
        raise UsageError(
            f"It cannot be read as an Excel workbook ({error}). Save it again as .xlsx or CSV, with no password."
        ) from None
    headers = {name: header for name, rows in sheets.items() if (header := table.find_header(rows, placeholders))}
    if not headers:
        raise table.no_header((row for rows in sheets.values() for row in rows), placeholders)
    if len(headers) > 1:
        raise UsageError(f"Several sheets hold cases: {', '.join(headers)}. Hide or delete all but one.")
    [(name, header)] = headers.items()
    return table.entries(sheets[name], header)


def _check_size(data: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UsageError(f"Unpacked, it is over the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB. Split it.")
        for part in archive.infolist():
            if part.filename.endswith(".xml") and (cells := _FILLED_CELL.findall(archive.read(part))):
                column = max({letters for letters, _ in cells}, key=_column_number)
                row = max(int(digits) for _, digits in cells)
                if _column_number(column) * row > MAX_CELLS:
                    raise UsageError(
                        f"A sheet reaches column {column.decode()} and row {row}, which is over the limit of "
                        f"{MAX_CELLS:,} cells. Delete the cells that lie outside the table."
                    )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def _rows(sheet: CalamineSheet) -> list[table.Row]:
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    # A cell that is merged downwards, as a group often is, is stored in its first row only.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if any(row) and column < len(row):
                row[column] = rows[top][column]
    return list(enumerate(rows, 1))


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # Excel shows fifteen digits, which hides the noise of binary fractions.
        return str(int(cell)) if cell.is_integer() else format(Decimal(f"{cell:.15g}"), "f")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
