"""Records of a CSV or TSV file, whatever separates its fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.records import COMMENT_MARKS, HEAD, LONGEST_PREAMBLE, Record, Records
from genvsdisc.tables.io.streams import open_text

# Ties go to the earlier one: commas also turn up inside numbers.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_HEAD_CHARACTERS = 4 * 2**20


def delimited_records(stream: IO[bytes], options: TableOptions) -> Records:
    text, count = open_text(stream, options.encoding)
    head = _head(text)
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
    delimiter = options.delimiter or (declared[1] if declared else _delimiter(head[(options.header_line or 1) - 1 :]))
    name = (_DELIMITERS | {" ": "spaces"}).get(delimiter, repr(delimiter))
    description = f"{text.encoding} text separated by {name}"  # type: ignore[attr-defined]
    return Records(_records(chain(head, text), delimiter), count, description, delimiter)


def _head(text: IO[str]) -> list[str]:
    head: list[str] = []
    lines = size = 0
    while lines < HEAD and (size < _HEAD_CHARACTERS or lines < 10) and (line := text.readline()):
        head.append(line if head else line.lstrip("\ufeff"))
        if len(head) > LONGEST_PREAMBLE or not line.startswith(COMMENT_MARKS):
            lines, size = lines + 1, size + len(line)
    return head


def _delimiter(head: list[str]) -> str:
    """The character that cuts the most lines into one number of fields."""
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines]

    def agreement(delimiter: str) -> int:
        counts = [line.count(delimiter) for line in bare]
        count, agreeing = Counter(filter(None, counts)).most_common(1)[0] if any(counts) else (0, 0)
        # R leaves the column of row names out of the header.
        return agreeing + int(count > 1 and counts[0] == count - 1)

    best = max(_DELIMITERS, key=agreement)
    spaced = sum(" " in line.strip() for line in bare)
    return " " if 2 * sum(best in line for line in bare) < spaced else best


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader((_cleaned(line, delimiter) for line in lines), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for fields in reader:
            if reader.line_num > line and _swallows_rows(fields, delimiter):
                raise csv.Error
            yield Record(line, fields)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {line} opens a quotation mark that is not closed, or has an overlong field. "
            "Close or remove the mark, or name the right --delimiter."
        ) from None


def _cleaned(line: str, delimiter: str) -> str:
    # A comment ends with its line, even inside quotes.
    if line.startswith(COMMENT_MARKS) and next(csv.reader([line], delimiter=delimiter))[-1].endswith("\n"):
        line = line.replace('"', "")
    return line.strip() + "\n" if delimiter == " " else line.replace("\0", "")


def _swallows_rows(fields: list[str], delimiter: str) -> bool:
    """Whether a field that runs over several lines holds whole rows, rather than wrapped text."""
    later_lines = (line for field in fields for line in field.split("\n")[1:])
    return any(line.count(delimiter) >= max(len(fields) - 1, 1) for line in later_lines)
