"""A file's bytes, its text and its rectangle of cells, within the limits of size."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes
from xopen import xopen

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.words import find_name, listing, name_key, require_name, split_mark

CATEGORIES, INDEX, ANNOTATION = "categories", "the index", "annotation"
MOST_BYTES = 4 * 2**30
MOST_CELLS = 250_000_000
MOST_LEVELS = 2_000
MOST_COLUMNS = MOST_SPARSE_ROWS = 5_000_000
SMALLER = "Keep fewer features or rows, such as the most variable genes."
_CHUNK = 4 * 2**20
# Longer content is measured before it is held, since a small packed file may unpack to more than the memory.
_UNMEASURED = 2**28
# In order of preference, with the most disorder that charset_normalizer may find. Left to itself it takes some UTF-8
# for cp1252, and refuses French words such as décédé.
_UNICODE = {"ascii": 3, "utf_8": 3, "utf_16": 3, "utf_32": 3}
_UNMARKED = {"cp1252": 3, "utf_16_le": 0.4, "utf_16_be": 0.4}
_NAME_IT = "name its encoding with --encoding, such as cp1251, gbk or shift_jis"


@dataclass(frozen=True)
class Grid:
    """Cells as the file has them.

    Attributes
    ----------
    cells : text. Where the file stores a number, that is in ``numbers`` and the text is empty.
    numbers : an array; or a ``csr_array``, in which case the cells cannot be read until the grid is made ``dense``.
    rows : the rows of ``cells`` that are in use.
    kinds : what the file says that a column holds, by name. All but ``CATEGORIES`` are no features.
    missing : the format's own marks of a missing value, written as for ``--missing``.
    turned : whether a column of the grid is a line of the file.
    orders : the levels of each ordered categorical column, by name.
    omitted : the value of a feature that the file does not mention. libsvm leaves zeros out.
    aliases : other lists of names for the columns, such as gene identifiers beside symbols.
    """

    names: list[str]
    cells: np.ndarray[Any, Any]
    rows: Ints
    row_places: Ints
    column_places: Ints
    numbers: Any = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    delimiter: str | None = None
    turned: bool = False
    orders: Mapping[str, list[str]] = field(default_factory=dict)
    omitted: float = np.nan
    aliases: Sequence[list[str]] = ()

    @cached_property
    def _rows(self) -> slice | Ints:
        in_a_run = len(self.rows) and (np.diff(self.rows) == 1).all()
        return slice(self.rows[0], self.rows[-1] + 1) if in_a_run else self.rows

    @property
    def sparse(self) -> bool:
        return is_sparse(self.numbers)

    def dense(self) -> "Grid":
        check_cells(*self.cells.shape)
        return replace(self, numbers=self.numbers.toarray()) if self.sparse else self

    def written(self, j: int) -> list[str]:
        """Return the cells that are text in the file."""
        return self.cells[self._rows, j].tolist()

    def stored(self, j: int) -> Floats | None:
        """Return the cells that are numbers in the file, if its format has any."""
        return None if self.numbers is None else self.numbers[self._rows, j]

    def texts(self, j: int) -> list[str]:
        """Return all the cells, as a reader would see them."""
        texts, stored = [text.strip() for text in self.written(j)], self.stored(j)
        return texts if stored is None else [t or as_text(x) for t, x in zip(texts, stored.tolist(), strict=True)]

    def missing_marks(self, j: int, asked: Sequence[str]) -> list[str]:
        """Return the column's marks of a missing value. ``age=99`` holds for one column."""
        marks = map(split_mark, (*asked, *self.missing))
        return [mark for column, mark in marks if column is None or name_key(column) == name_key(self.title(j))]

    def keeping(self, kept: Sequence[bool]) -> "Grid":
        return replace(self, rows=self.rows[np.array(kept, dtype=bool)])

    def turn(self, column: int) -> "Grid":
        """Return the transposed grid, whose columns are named by the cells of ``column``."""
        numbers = None if self.numbers is None else self.numbers.T
        places = np.arange(len(self.names)), self.column_places, self.row_places
        return Grid(self.texts(column), self.cells.T, *places, numbers, self.kinds, self.missing, self.delimiter, True)

    def find(self, name: str, option: str) -> int:
        first, *others = require_name(name, self.names, "column", option)
        if others:
            places = self.column_places[[first, *others]].tolist()
            raise InputError(f"columns {listing(places)} are all named {name!r}. Rename all but the one for {option}.")
        return first

    def find_all(self, names: Iterable[str | None]) -> set[int]:
        """Return the columns that have any of these names."""
        return {j for name in names if name is not None for j in find_name(name, self.names)}

    def row_place(self, i: int) -> str:
        return f"{'column' if self.turned else 'line'} {self.row_places[self.rows[i]]}"

    def column_place(self, j: int) -> str:
        return f"{'line' if self.turned else 'column'} {self.column_places[j]}"

    def title(self, j: int) -> str:
        return self.names[j] or self.column_place(j)

    def titles(self, columns: Iterable[int]) -> str:
        return listing(map(self.title, columns))

    def place(self, i: int, j: int) -> str:
        places = sorted([self.row_place(i), self.column_place(j)], reverse=True)
        return f"{', '.join(places)} ({self.title(j)!r})"


def as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: some of this is not text ({error}). Name the right --encoding.") from None


def unpacked(path: Path, first: int | None = None) -> bytes:
    """Return the content, or at least its ``first`` bytes."""
    if not path.is_file():
        raise InputError(f"this is {'not a plain file' if path.exists() else 'no existing file'}. Check the path.")
    check_bytes(path.stat().st_size)
    content = io.BytesIO()
    for chunk in _chunks(path):
        if content.tell() <= _UNMEASURED < content.tell() + len(chunk):
            deque(_chunks(path), maxlen=0)
        content.write(chunk)
        if first is not None and content.tell() >= first:
            break
    return content.getvalue()


def _chunks(path: Path) -> Iterator[bytes]:
    size = 0
    try:
        # Given a file with no name, xopen goes by its content.
        with open(os.open(path, os.O_RDONLY), "rb") as file, xopen(file, "rb", threads=0) as stream:
            while size <= MOST_BYTES and (chunk := stream.read(_CHUNK)):
                size += len(chunk)
                yield chunk
    except MemoryError:
        raise
    except Exception as error:  # Each library behind xopen has an error of its own.
        raise InputError(f"the file cannot be read ({error}). Check it, or copy it again.") from None
    check_bytes(size)


def decoded(content: bytes, encoding: str | None) -> io.TextIOWrapper:
    """Return the text. Unicode is recognised whatever ``encoding`` says, since that also holds for a sample sheet."""
    allowed = _UNICODE | ({} if encoding else _UNMARKED)
    matches = from_bytes(content, cp_isolation=list(allowed), threshold=3)
    disorder = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    found = next((name for name, most in allowed.items() if disorder.get(name, most) < most), encoding)
    if found == "ascii" and encoding and "\n".encode(encoding) == b"\n":
        found = encoding  # ISO 2022 spells Japanese with ASCII's bytes.
    if found is None:
        raise InputError(f"this is not a CSV, TSV, Excel or Parquet file. Save it as one of those, or {_NAME_IT}.")
    # Nearly any bytes decode as cp1252, but Western words hardly ever have three accents in a row.
    if found == "cp1252" != encoding and (foreign := re.search(rb"[\x80-\x9f\xa1-\xff]{3}", content)):
        line = content.count(b"\n", 0, foreign.start()) + 1
        raise InputError(f"line {line} is neither UTF-8 nor Western European. Save the file as UTF-8, or {_NAME_IT}.")
    return io.TextIOWrapper(io.BytesIO(content), found.replace("_", "-"))


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"the file is too large: the limit is {MOST_BYTES / 2**30:g} GiB once unpacked. {SMALLER}")


def check_cells(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"a line has {columns:,} fields, and the limit is {MOST_COLUMNS:,} columns. {SMALLER}")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is too large: it has about {rows:,} lines, blank ones included, of {columns:,} columns, "
            f"and the limit is {MOST_CELLS:,} cells. {SMALLER}"
        )


def check_levels(name: str, levels: int, rows: int) -> None:
    """Refuse too many levels, since most methods take a column for each."""
    if levels > (most := min(MOST_LEVELS, MOST_CELLS // rows)):
        raise InputError(
            f"the column {name!r} has {levels:,} levels, and the limit is {most:,}. Merge its rare levels, or leave it "
            "out with --drop; if it names subjects, use --group."
        )


def check_entries(shape: tuple[int, int], entries: int) -> None:
    """Refuse a sparse table that stores too much."""
    rows, columns = shape
    if entries > MOST_CELLS or rows > MOST_SPARSE_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"the table is too large: it stores {entries:,} values for {rows:,} samples and {columns:,} features, and "
            f"the limits are {MOST_CELLS:,}, {MOST_SPARSE_ROWS:,} and {MOST_COLUMNS:,}. {SMALLER}"
        )
