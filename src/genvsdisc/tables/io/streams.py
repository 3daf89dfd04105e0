"""A file's bytes and text: compression, size limits and encodings."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from genvsdisc.settings.errors import InputError

MOST_BYTES = 4 * 2**30
MOST_CELLS = 250_000_000
_LONGEST_LINE = 64 * 2**20
_CHUNK = 4 * 2**20
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SMALLER = "Keep fewer features or rows, such as the most variable genes."


def open_bytes(path: Path) -> IO[bytes]:
    """The content, unpacked if it starts like a gzip, bzip2 or xz file."""
    if not path.is_file():
        raise InputError(f"this is {'not a plain file' if path.exists() else 'no existing file'}. Check the path.")
    check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.open(path))
    if start.startswith(b"BZh") and start[4:] == b"1AY&SY":
        return bz2.open(path)
    return lzma.open(path) if start.startswith(b"\xfd7zXZ\0") else path.open("rb")


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"the file is too large: the limit is {MOST_BYTES / 2**30:g} GiB once unpacked. {_SMALLER}")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is too large: it has at least {rows:,} rows of {columns:,} columns, "
            f"and the limit is {MOST_CELLS:,} cells. {_SMALLER}"
        )


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(_CHUNK):
        check_bytes(stream.tell())
        yield chunk


def open_text(stream: IO[bytes], encoding: str | None) -> tuple[IO[str], int]:
    """The stream as text, once all of it is known to decode, and at least its number of lines."""
    start = stream.read(4096)
    evident = next((name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)), None)
    evident = evident or encoding or _unmarked_utf16(start)
    if not evident and start.count(0) > len(start) / 20:
        raise InputError("this is not a CSV, TSV, Excel or Parquet file. Save the table as one of those.")
    for candidate in [evident] if evident else ["utf-8", "cp1252"]:
        lines, decodes = _count_lines(stream, candidate, guessed=not evident and candidate == "cp1252")
        if decodes:
            stream.seek(0)
            return io.TextIOWrapper(stream, candidate), lines
    tried = evident or "UTF-8 or Western European (cp1252)"
    raise InputError(
        f"line {lines} is not {tried} text. Name the encoding with --encoding, such as cp1251, gbk, shift_jis or "
        "cp949, or save the file as UTF-8."
    )


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _count_lines(stream: IO[bytes], encoding: str, guessed: bool) -> tuple[int, bool]:
    """The number of lines and True, or the first line that does not decode and False."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    lines, unbroken = 1, 0
    try:
        for chunk in chunks(stream):
            text = decoder.decode(chunk)
            # Nearly any bytes decode as cp1252, but Western words hardly ever have three accents in a row.
            if guessed and (foreign := re.search(r"[^\x00-\x7f\xa0]{3}", text)):
                return lines + text.count("\n", 0, foreign.start()), False
            lines += text.count("\n")
            unbroken = 0 if "\n" in text else unbroken + len(text)
            if unbroken > _LONGEST_LINE:
                raise InputError(f"line {lines} is too large: the limit is {_LONGEST_LINE // 2**20} MiB. {_SMALLER}")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        return lines + before.count(b"\n"), False
    return lines + 1, True
