"""A file as a rectangle of text under a header, with every cell traceable to its line and column."""

import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.delimited import delimited_records
from genvsdisc.tables.io.header import column_names, header_index, opening_records
from genvsdisc.tables.io.records import Record, Records
from genvsdisc.tables.io.streams import check_cells, open_bytes
from genvsdisc.tables.io.typed_formats import PARQUET_START, WORKBOOK_STARTS, parquet_records, workbook_records
from genvsdisc.tables.words import counted, listing, require_name

Texts = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Grid:
    """Cells as written. Only ``rows`` are in use; where ``turned``, a column of the grid is a line of the file."""

    names: list[str]
    cells: Texts
    rows: Ints
    row_places: Ints
    column_places: Ints
    delimiter: str | None = None
    turned: bool = False

    @cached_property
    def _pick_rows(self) -> Callable[[list[str]], list[str]]:
        rows = self.rows.tolist()
        if rows and rows == list(range(rows[0], rows[-1] + 1)):
            return itemgetter(slice(rows[0], rows[-1] + 1))
        return lambda column: [column[row] for row in rows]

    def column(self, j: int) -> list[str]:
        return self._pick_rows(self.cells[:, j].tolist())

    def texts(self, j: int) -> list[str]:
        return [text.strip() for text in self.column(j)]

    def keeping(self, kept: Sequence[bool]) -> "Grid":
        return replace(self, rows=self.rows[np.array(kept, dtype=bool)])

    def find(self, name: str, option: str) -> int:
        first, *others = require_name(name, self.names, "column", option)
        if others:
            places = self.column_places[[first, *others]].tolist()
            raise InputError(f"columns {listing(places)} are all named {name!r}. Rename all but the one for {option}.")
        return first

    def row_place(self, i: int) -> str:
        return f"{'column' if self.turned else 'line'} {self.row_places[self.rows[i]]}"

    def column_place(self, j: int) -> str:
        return f"{'line' if self.turned else 'column'} {self.column_places[j]}"

    def title(self, j: int) -> str:
        return self.names[j] or self.column_place(j)

    def place(self, i: int, j: int) -> str:
        places = sorted([self.row_place(i), self.column_place(j)], reverse=True)
        return f"{', '.join(places)} ({self.title(j)!r})"


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: the file cannot be read ({error}). Check it, or copy it again.") from None


def read_grid(
    path: str,
    options: TableOptions,
    notes: list[str],
    *,
    label: str | None = None,
    samples: Callable[[Record], int] | None = None,
) -> Grid:
    """The header is the line that has the column ``label``, or that names the most ``samples``."""
    with open_bytes(Path(path)) as stream:
        start = stream.read(4)
        stream.seek(0)
        if start in WORKBOOK_STARTS:
            source = workbook_records(stream, options, label)
        else:
            source = parquet_records(stream, options) if start == PARQUET_START else delimited_records(stream, options)
        skipped: list[int] = []
        records = _content(source, options, skipped)
        head = opening_records(records)
        if len(head) < 2:
            raise InputError(f"the file {'has no rows below its header' if head else 'is empty'}. Export it again.")
        index = header_index(head, options.header_line, label, samples)
        skipped += [record.line for record in head[:index]]
        header = head[index]
        names = column_names(header, head[index + 1 :], notes)
        grid = _fill(names, chain(head[index + 1 :], records), source, skipped)
    notes.insert(0, f"The file is {source.description}, with column names on line {header.line}.")
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'line')} of titles or comments: {listing(sorted(skipped))}.")
    if options.comment is None:
        _refuse_commented_rows(grid)
    return grid


def _content(source: Records, options: TableOptions, skipped: list[int]) -> Iterator[Record]:
    mark = None if options.comment in (None, "", "none") else options.comment
    for record in source.records:
        if not record.extent:
            continue
        commented = mark and record.fields[0].lstrip().startswith(mark) and record.line != options.header_line
        if commented or record.line < (options.header_line or 0):
            skipped.append(record.line)
        else:
            yield record


def _fill(names: list[str], records: Iterator[Record], source: Records, skipped: list[int]) -> Grid:
    width = len(names)
    named = Record(0, names).extent
    check_cells(source.count - 2, width)
    cells = np.empty((source.count, width), dtype=StringDType())
    lines: list[int] = []
    for record in records:
        fields = record.fields
        misfit = len(fields) < named or record.extent > width
        if (misfit and record.extent == 1) or (record.looks_like_comment and (misfit or record.extent == 1)):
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
    cells = cells[: len(lines)]
    # A workbook's table need not start in the first column, and a line may end in a delimiter.
    used = [j for j, name in enumerate(names) if name or any(text.strip() for text in cells[:, j].tolist())]
    part = slice(used[0], used[-1] + 1)
    places = np.arange(1, width + 1)[part]
    return Grid(names[part], cells[:, part], np.arange(len(lines)), np.array(lines), places, source.delimiter)


def _refuse_commented_rows(grid: Grid) -> None:
    marked = [i for i, text in enumerate(grid.texts(0)) if text[:1] == "#" and not text.upper().startswith("#N")]
    if 0 < len(marked) < len(grid.rows) / 2:
        raise InputError(
            f"{grid.row_place(marked[0])} starts with # but has the shape of a row. "
            "Skip such lines with --comment '#', or keep them with --comment none."
        )
