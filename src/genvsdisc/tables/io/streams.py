"""A file's bytes and text, within the limits of size."""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

from genvsdisc.settings.errors import InputError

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


def unpacked(path: Path, first: int | None = None) -> bytes:
    """The content, or at least its ``first`` bytes."""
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
    """Unicode speaks for itself, so one ``encoding`` serves a table and a sample sheet of which only one needs it."""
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
    """Most methods take a column for each level."""
    if levels > (most := min(MOST_LEVELS, MOST_CELLS // rows)):
        raise InputError(
            f"the column {name!r} has {levels:,} levels, and the limit is {most:,}. Merge its rare levels, or leave it "
            "out with --drop; if it names subjects, use --group."
        )


def check_entries(shape: tuple[int, int], entries: int) -> None:
    """A sparse table's size is that of what it stores."""
    rows, columns = shape
    if entries > MOST_CELLS or rows > MOST_SPARSE_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"the table is too large: it stores {entries:,} values for {rows:,} samples and {columns:,} features, and "
            f"the limits are {MOST_CELLS:,}, {MOST_SPARSE_ROWS:,} and {MOST_COLUMNS:,}. {SMALLER}"
        )
