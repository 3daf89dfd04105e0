"""Records of a CSV or TSV file, whatever separates its fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from genvsdisc.settings.errors import InputError
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.tables.io.records import COMMENT_MARKS, HEAD, LONGEST_PREAMBLE, Record, Records
from genvsdisc.tables.io.streams import SMALLER, check_cells, decoded
from genvsdisc.tables.words import find_name, listing

# Ties go to the earlier one: commas also turn up inside numbers.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_HEAD_CHARACTERS = 4 * 2**20
_LONGEST_LINE = 64 * 2**20


def delimited_records(content: bytes, options: TableOptions, notes: list[str]) -> Records:
    text = decoded(content, options.encoding)
    count = 1 + sum(chunk.count("\n") for chunk in iter(lambda: text.read(_HEAD_CHARACTERS), ""))
    text.seek(0)
    lines = iter(lambda: text.readline(_LONGEST_LINE), "")
    head = _head(lines)
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
    table = head[(options.header_line or 1) - 1 :]
    # Documents alone have nothing to set apart, and their spaces and commas are part of them.
    lone = options.text and table and find_name(options.text, [table[0].strip().strip('"')])
    delimiter = options.delimiter or ("\t" if lone else declared[1] if declared else _delimiter(table, options.label))
    name = (_DELIMITERS | {" ": "spaces"}).get(delimiter, repr(delimiter))
    records = _records(chain(head, lines), delimiter, notes)
    return Records(records, count, f"{text.encoding} text separated by {name}", delimiter)


def _head(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    count = size = 0
    while count < HEAD and (size < _HEAD_CHARACTERS or count < 10) and (line := next(lines, "")):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"line {len(head) + 1} is too large: the limit is {len(line) // 2**20} MiB. {SMALLER}")
        head.append(line if head else line.lstrip("\ufeff"))
        if len(head) > LONGEST_PREAMBLE or not line.startswith(COMMENT_MARKS):
            count, size = count + 1, size + len(line)
    return head


def _delimiter(head: list[str], label: str) -> str:
    """The character that cuts the most lines into one number of fields, unless only spaces set the label apart."""
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    bare = re.sub(r'(?<!\w)"[^"]*"', "x", "".join(lines)).strip("\n").split("\n")

    def agreement(delimiter: str) -> int:
        counts = [line.count(delimiter) for line in bare]
        check_cells(1, max(counts) + 1)
        count, agreeing = Counter(filter(None, counts)).most_common(1)[0] if any(counts) else (0, 0)
        # R leaves the column of row names out of the header.
        return agreeing + int(count > 1 and counts[0] == count - 1)

    best = max(_DELIMITERS, key=agreement)
    if 2 * sum(best in line for line in bare) < sum(" " in line.strip() for line in bare):
        return " "
    spaced_header = best not in bare[0] and lines and find_name(label, lines[0].replace('"', "").split())
    return " " if spaced_header and agreement(" ") == len(bare) else best


def _records(lines: Iterator[str], delimiter: str, notes: list[str]) -> Iterator[Record]:
    csv.field_size_limit(_LONGEST_LINE)
    lines = (line.strip() + "\n" if delimiter == " " else line.replace("\0", "") for line in lines)
    taken: list[str] = []
    number, wrapped = 1, []

    def following() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    for line in lines:
        if line == "\n":
            yield Record(number, [])
            number += 1
            continue
        taken[:] = [line]
        # A comment ends with its line, whatever quotation marks it holds.
        comment = line.startswith(COMMENT_MARKS) and line[1:2] != delimiter
        source = chain([line], () if comment else following())
        try:
            fields = next(csv.reader(source, delimiter=delimiter, skipinitialspace=True))
            if len(taken) > 1:
                # Only a record that is valid to the letter may span lines: a stray mark would swallow rows.
                next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
                wrapped.append(number)
        except csv.Error:
            raise InputError(
                f"line {number} opens a quotation mark that is not closed. "
                "Close or remove the mark, or name the right --delimiter."
            ) from None
        check_cells(1, len(fields))
        yield Record(number, fields)
        number += len(taken)
    if wrapped:
        notes.append(f"Quoted text runs over several lines, and makes one row each time, from line {listing(wrapped)}.")
