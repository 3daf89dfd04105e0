"""Records of a worksheet, with its numbers, merged cells and error cells as the workbook has them."""

import fnmatch
import io
import zipfile
from itertools import islice, product
from typing import Any

import numpy as np

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.tables.io.grid import as_text
from genvsdisc.tables.io.records import HEAD, Record, Records
from genvsdisc.tables.io.streams import check_bytes, check_cells
from genvsdisc.tables.words import name_key

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def workbook_records(content: bytes, name: str | None, label: str | None) -> Records:
    """The worksheet ``name``, or else the only one with data, or else the only one with the column ``label``."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        check_bytes(sum(member.file_size for member in archive.infolist()) if archive else 0)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None and name not in book.sheet_names:
            raise InputError(f"there is no worksheet {name!r}. {suggest(name, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(title) for title in book.sheet_names if name in (None, title)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"this is an archive, or a damaged or locked workbook ({error}). Unzip it, or save it again."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(sheets) > 1 and label is not None:
        sheets = [sheet for sheet in sheets if _has_cell(sheet, label)] or sheets
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        raise InputError(f"the table could be in any of the worksheets {names}. Name one with --sheet.")
    (sheet,) = sheets
    check_cells(sheet.total_height, sheet.total_width)
    rows = sheet.to_python(skip_empty_area=False)
    if archive and any(
        b't="e"' in archive.read(part) for part in fnmatch.filter(archive.namelist(), "*/worksheets/*.xml")
    ):
        _restore_errors(rows, content, sheet.name)
    _spread_merged_cells(rows, sheet.merged_cell_ranges or [])
    numbers = np.array([[value if type(value) in (int, float) else np.nan for value in row] for row in rows])
    records = (Record(line, list(map(as_text, row))) for line, row in enumerate(rows, 1))
    return Records(records, len(rows), f"the worksheet {sheet.name!r} of a workbook", numbers=numbers)


def _has_cell(sheet: Any, name: str) -> bool:
    return any(name_key(str(value)) == name_key(name) for row in islice(sheet.iter_rows(), HEAD) for value in row)


def _restore_errors(rows: list[list[Any]], content: bytes, name: str) -> None:
    """calamine gives #DIV/0! as an empty cell. openpyxl tells them apart, but is too slow to read every workbook."""
    from openpyxl import load_workbook

    sheet = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[name]
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        for cell in (cell for cell in row if cell.data_type == "e" and cell.value):
            rows[cell.row - 1][cell.column - 1] = cell.value


def _spread_merged_cells(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A merged cell holds for all that it covers, unless it is a title or only bridges empty rows and columns."""
    filled = np.array([[value != "" for value in row] for row in rows], ndmin=2)
    in_row, in_column = filled.sum(axis=1), filled.sum(axis=0)
    for (top, left), (bottom, right) in ranges:
        for i, j in product(range(len(in_row))[top : bottom + 1], range(len(in_column))[left : right + 1]):
            if in_row[top] > 1 and in_row[i] and in_column[j]:
                rows[i][j] = rows[top][left]
