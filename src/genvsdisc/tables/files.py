"""From a file to its grid: unpack it, split it into records, find the header, and fill in the rows."""

import fnmatch
import io
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from genvsdisc.settings.errors import InputError, require
from genvsdisc.tables.formats import public_grid, typed_grid
from genvsdisc.tables.grid import Grid, as_text, check_bytes, check_cells, unpacked
from genvsdisc.tables.options import PUBLIC, TableOptions
from genvsdisc.tables.records import (
    HEAD,
    Layout,
    Record,
    Records,
    delimited_records,
    header_index,
    opening_records,
    read_layout,
)
from genvsdisc.tables.words import ERROR_CELLS, counted, find_name, listing, name_key

# Twice the height of a worksheet, which may be saved with all of its empty rows.
MOST_IDLE_LINES = 2**21
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_grid(
    path: str,
    options: TableOptions,
    notes: list[str],
    samples: Callable[[Record], int] | None = None,
    *,
    every_row: bool = False,
) -> Grid:
    """Read a file.

    The header is the line that names the most ``samples`` of a sheet, or without one the label's column.

    With ``every_row``, rows of empty cells stay in, so that what is made of the rows lines up with the file.
    """
    if path.startswith(PUBLIC):
        return public_grid(path, options, notes)
    content, label = unpacked(Path(path)), None if samples else options.label
    if grid := typed_grid(content, options, notes):
        return grid
    if content.startswith(WORKBOOK_STARTS):
        source = workbook_records(content, options.sheet, label)
    else:
        source = delimited_records(content, options, notes)
    skipped: list[int] = []
    blank: list[Record] = []
    records = _content(source, options, skipped, blank)
    head = opening_records(records)
    if len(head) < 2:
        raise InputError(f"the file {'has no rows below its header' if head else 'is empty'}. Export it again.")
    index = header_index(head, options.header_line, label, samples)
    skipped += [record.line for record in head[:index]]
    layout = read_layout(head[:index], head[index], head[index + 1 :], label, notes)
    # In place, since the records that are still to be read add to this list.
    blank[:] = [record for record in blank if record.line > head[index].line]
    grid = _fill(layout, records, source, skipped, blank if every_row else [])
    if every_row and (lost := [line for line in skipped if line > head[index].line]):
        notes.append(f"Warning: {counted(len(lost), 'line')} got no prediction, being no row: {listing(lost)}.")
    notes.insert(0, f"The file is {source.description}, with column names on line {head[index].line}.")
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'line')} of titles or comments: {listing(sorted(skipped))}.")
    # A document may well start with a hashtag.
    if options.comment is None and not (options.text and find_name(options.text, grid.names[:1])):
        _refuse_commented_rows(grid)
    return grid


def _content(source: Records, options: TableOptions, skipped: list[int], blank: list[Record]) -> Iterator[Record]:
    mark = None if options.comment in (None, "", "none") else options.comment
    patience = MOST_IDLE_LINES
    for record in source.records:
        extent = record.extent
        if (patience := patience + (2 if extent > 1 else -1)) < 0:
            raise InputError(
                f"over {MOST_IDLE_LINES:,} lines are blank or have one field. Remove them, or export again."
            )
        if not extent:
            blank.append(record)
            continue
        commented = mark and record.fields[0].lstrip().startswith(mark) and record.line != options.header_line
        if commented or record.line < (options.header_line or 0):
            skipped.append(record.line)
        else:
            yield record


def _fill(layout: Layout, records: Iterator[Record], source: Records, skipped: list[int], blank: list[Record]) -> Grid:
    """Return the grid of the records, with a row of empty cells for the ``blank`` ones."""
    names = layout.names
    width, named = len(names), Record(0, names).extent
    check_cells(source.most - 2, width)
    cells = np.empty((source.most + len(layout.kinds), width), dtype=StringDType())
    lines: list[int] = []
    for record in chain(layout.body, records):
        fields, extent = record.fields, record.extent
        misfit = len(fields) < named or extent > width
        if (misfit and extent == 1) or (record.looks_like_comment and (misfit or extent == 1 < named)):
            skipped.append(record.line)
            continue
        if misfit:
            raise InputError(
                f"line {record.line} has {len(fields)} fields, but the header has {named}. Mend the line, and quote "
                "text or numbers that hold the delimiter; or correct --delimiter or --header-line."
            )
        cells[len(lines), : len(fields)] = fields[:width]
        lines.append(record.line)
    if not lines:
        raise InputError("the file has no rows below its header. Export it again, or correct --header-line.")
    # A workbook's table need not start in the first column, and a line may end in a delimiter.
    used = [j for j, name in enumerate(names) if name or "".join(cells[: len(lines), j].tolist()).strip()]
    # A line with nothing on it is a row only among the rows of a table of one column.
    lone = len(used) == 1
    lines += [line for line, fields in blank if len(fields) > 1 or (lone and (fields or line < lines[-1]))]
    part, places = slice(used[0], used[-1] + 1), np.array(lines)
    cells, numbers = cells[: len(lines), part], None
    if source.numbers is not None:
        numbers = source.numbers[places - 1, part]
        cells[~np.isnan(numbers)] = ""
    rows, columns = np.argsort(places, kind="stable"), np.arange(1, width + 1)[part]
    return Grid(names[part], cells, rows, places, columns, numbers, layout.kinds, layout.missing, source.delimiter)


def _refuse_commented_rows(grid: Grid) -> None:
    marked = [
        i
        for i, text in enumerate(grid.texts(0))
        if text[:1] == "#" and text[:2].upper() != "#N" and text not in ERROR_CELLS
    ]
    if 0 < len(marked) < len(grid.rows) / 2:
        raise InputError(
            f"{grid.row_place(marked[0])} starts with # but has the shape of a row. "
            "Skip such lines with --comment '#', or keep them with --comment none."
        )


def workbook_records(content: bytes, name: str | None, label: str | None) -> Records:
    """Return the worksheet ``name``, or else the only one with data, or else the only one with the column ``label``."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        check_bytes(sum(member.file_size for member in archive.infolist()) if archive else 0)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None:
            require([name], book.sheet_names, "there is no worksheet")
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
    """Put back error cells such as #DIV/0!, which calamine gives as empty. openpyxl is too slow for all cells."""
    from openpyxl import load_workbook

    sheet = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[name]
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        for cell in row:
            if cell.data_type == "e" and cell.value:
                rows[cell.row - 1][cell.column - 1] = cell.value


def _spread_merged_cells(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Fill all that a merged cell covers, unless it is a title or only bridges empty rows and columns."""
    filled = np.array([[value != "" for value in row] for row in rows], ndmin=2)
    in_row, in_column = filled.sum(axis=1), filled.sum(axis=0)
    for (top, left), (bottom, right) in ranges:
        for i, j in product(range(len(in_row))[top : bottom + 1], range(len(in_column))[left : right + 1]):
            if in_row[top] > 1 and in_row[i] and in_column[j]:
                rows[i][j] = rows[top][left]
