"""The lines of a text file or a worksheet: their fields, the header among them, and what the lines around it say."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.grid import ANNOTATION, CATEGORIES, SMALLER, check_cells, decoded
from genvsdisc.tables.options import TableOptions
from genvsdisc.tables.words import find_name, listing, name_key

# How many records are looked at to find the delimiter and the header, after how many comments at most.
HEAD = 200
LONGEST_PREAMBLE = 5000
COMMENT_MARKS = ("#", "!", "```")
# Ties go to the earlier one: commas also turn up inside numbers.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_HEAD_CHARACTERS = 4 * 2**20
_LONGEST_LINE = 64 * 2**20
# The words in QIIME 2's and Orange's lines of types, and in Orange's line of roles.
_TYPES = {"#q2:types": "identifiers", "categorical": CATEGORIES, "discrete": CATEGORIES, "d": CATEGORIES}
_TYPES |= {"string": "free text", "s": "free text", "text": "free text", "time": "dates", "t": "dates"}
_TYPES |= {"numeric": "", "continuous": "", "c": ""}
_ROLES = dict.fromkeys(("meta", "m", "ignore", "i", "weight", "w"), ANNOTATION) | {"class": "", "c": ""}
_PLINK_NAMES = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_GEO_LINE = "!Sample_characteristics"


class Record(NamedTuple):
    line: int
    fields: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.fields)))

    @property
    def extent(self) -> int:
        """The number of fields up to the last that holds something."""
        extent = len(self.fields)
        while extent and not self.fields[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def numerals(self) -> int:
        return sum(field.lstrip("+-")[:1].isdigit() for field in self.filled)

    @property
    def looks_like_comment(self) -> bool:
        return self.fields[0].lstrip().startswith(COMMENT_MARKS)


class Records(NamedTuple):
    """``most`` is at least the number of records. A worksheet has ``numbers``: those of its cells, and else NaN."""

    records: Iterator[Record]
    most: int
    description: str
    delimiter: str | None = None
    numbers: Floats | None = None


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
    """Return the character that gives the most lines one number of fields, unless only spaces set off the label."""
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


def opening_records(records: Iterator[Record]) -> list[Record]:
    head = []
    for record in islice(records, LONGEST_PREAMBLE):
        head.append(record)
        if not record.looks_like_comment:
            break
    return head + list(islice(records, HEAD))


def header_index(
    head: list[Record], line: int | None, label: str | None, samples: Callable[[Record], int] | None
) -> int:
    if line is not None:
        if head[0].line != line:
            raise InputError(f"line {line} is blank, so it is not the header. Correct --header-line.")
        return 0
    widest = max(len(record.filled) for record in head)
    if samples is not None:
        named = [samples(record) for record in head[:-1]]
        # featureCounts and GEO repeat the samples' names in comments above the header.
        best = max(range(len(named)), key=lambda i: (named[i] > max(named) / 2, not head[i].looks_like_comment, -i))
        if named[best] > 1 and _names_columns(head[best], head[-1]):
            return best
    plain = [record for record in head if not record.looks_like_comment] or head
    width = Counter(record.extent for record in plain if record.extent > 1 or widest == 1).most_common(1)
    full = width[0][0] - 1 if width else 1
    if label is not None:
        unmarked = ([*fields, fields[0].lstrip("# ")] for _, fields in head[:-1])
        holding = (i for i, fields in enumerate(unmarked) if name_key(label) in map(name_key, fields))
        naming = (i for i in holding if head[i].extent >= full and not is_row_of_labels(head[i], head, label))
        candidates = list(islice(naming, 3))
        if candidates:
            return max(candidates, key=lambda i: (not head[i].looks_like_comment, len(head[i].filled)))
    enough = max(full if full > 2 else full + 1, 2)
    first = next((i for i, r in enumerate(head) if r in plain and r.extent >= enough and 2 * len(r.filled) > full), 0)
    # NumPy and QIIME put # before the header.
    above = head[max(first - 1, 0)]
    marked = above.looks_like_comment and len(above.filled) > full and head[first].numerals > above.numerals
    return first - 1 if marked else first


def _names_columns(record: Record, last: Record) -> bool:
    """Return whether a line is a header.

    Where samples are numbered, a row of data may hold some of their numbers by chance.
    """
    return len(set(record.filled)) > 0.9 * len(record.filled) or record.numerals < last.numerals


def is_row_of_labels(record: Record, others: list[Record], label: str) -> bool:
    """Return whether the classes run along the line that starts with ``label``, rather than down from it."""
    if name_key(record.fields[0]) != name_key(label):
        return False
    along, down = record.filled[1:], [other.fields[0] for other in others]
    return 0 < len(set(along)) <= len(along) / 2 and len(set(down)) > 0.9 * len(down)


class Layout(NamedTuple):
    """The first rows of the table under their names. ``kinds`` and ``missing`` are as in a ``Grid``."""

    names: list[str]
    body: list[Record]
    kinds: dict[str, str]
    missing: Sequence[str] = ()


def read_layout(above: list[Record], header: Record, body: list[Record], label: str | None, notes: list[str]) -> Layout:
    if label and is_row_of_labels(header, body, label):
        return Layout([""] * len(header.fields), [header, *body], {})
    names = _names(header, body, notes)
    if names[:6] == _PLINK_NAMES:
        notes.append("The columns are PLINK's, so a phenotype of -9 is missing.")
        return Layout(names, body, dict.fromkeys(names[:4], "identifiers"), ["PHENOTYPE=-9"])
    if label and (described := _geo_characteristics(above, len(names))):
        return Layout(names, described + body, {record.fields[0]: ANNOTATION for record in described})
    if typed := _lines_of_types(body):
        notes.append(f"The columns' types were taken from line {body[0].line}.")
        kinds = {name: kind for line in typed for name, kind in zip(names, line, strict=False) if kind}
        return Layout(names, body[len(typed) :], kinds)
    if body and (joined := _second_tier(names, body[0], label)):
        notes.append(f"The header has two rows, lines {header.line} and {body[0].line}, whose names were joined.")
        # pandas names the index on a third line.
        index = body[1].filled if body[1:] and not any(joined[: body[1].extent]) else []
        return Layout([*index, *joined[len(index) :]], body[1 + bool(index) :], {})
    if above and (joined := _first_tier(above[-1], names)):
        notes.append(f"Repeated names were told apart by the headings on line {above[-1].line}.")
        return Layout(joined, body, {})
    return Layout(names, body, {})


def _names(header: Record, body: list[Record], notes: list[str]) -> list[str]:
    names = [field.strip() for field in header.fields]
    if names[0].startswith("# "):
        names[0] = names[0][1:].strip()
    rows = [record for record in body if record.extent > 1 and not record.looks_like_comment]
    longer = [record for record in rows if len(record.fields) == len(names) + 1]
    if 2 * len(longer) > len(rows) and 2 * sum(record.extent > len(names) for record in longer) > len(longer):
        notes.append("The header is one name short, so the first column holds row names, as R writes them.")
        return ["", *names]
    return names


def _geo_characteristics(above: list[Record], width: int) -> list[Record]:
    """Return a row for each key of a series matrix's ``key: value`` cells, which need not keep to one line.

    A key that both channels have is named as GEOquery names it, such as ``tissue:ch1``.
    """
    rows: dict[tuple[str, str], Record] = {}
    for line, fields in (record for record in above if record.fields[0].startswith(_GEO_LINE)):
        channel = fields[0].rpartition("_")[2]
        for j, (key, colon, value) in enumerate((field.partition(":") for field in fields[1:width]), 1):
            if colon:
                rows.setdefault((key, channel), Record(line, [key] + [""] * (width - 1))).fields[j] = value
    channels = Counter(key for key, _ in rows)
    for (key, channel), record in rows.items():
        record.fields[0] = key if channels[key] == 1 else f"{key}:{channel}"
    return list(rows.values())


def _lines_of_types(body: list[Record]) -> list[list[str]]:
    """Return the kinds that each of those lines gives. Orange may write a category's type as the list of its levels."""
    if len(body) < 3:
        return []
    types, roles = ([field.strip().lower() for field in record.fields] for record in body[:2])
    lines = [[_TYPES.get(word, CATEGORIES if " " in word else "") for word in types]]
    known = {*types} <= {"", *_TYPES}
    if {*roles} <= {"", *_ROLES} and ({*roles} & {"class", "meta", "ignore"} or (known and {"", "c"} <= {*roles})):
        return [*lines, [_ROLES.get(word, "") for word in roles]]
    return lines if known and max(map(len, types)) > 1 and len(body[0].filled) > 1 else []


def _second_tier(top: list[str], below: Record, label: str | None) -> list[str] | None:
    """Return the joined names, if the next line has no class and tells apart columns that the header does not."""
    bottom = [field.strip() for field in below.fields]
    anchor = (find_name(label or "", top) or [0])[0]
    if len(bottom) != len(top) or bottom[anchor] not in ("", top[anchor]) or (below.numerals and not bottom[anchor]):
        return None
    over = _spread(top)
    if not any(over[j] == over[j - 1] and "" != bottom[j] != bottom[j - 1] for j in range(1, len(top))):
        return None
    return [top[j] if own in ("", top[j]) else f"{over[j]} {own}".strip() for j, own in enumerate(bottom)]


def _first_tier(above: Record, names: list[str]) -> list[str] | None:
    """Return the joined names, if the line above tells apart all those that the header repeats."""
    over, counts = _spread(above.fields + [""] * len(names)), Counter(names)
    joined = [f"{over[j]} {name}".strip() if name and counts[name] > 1 else name for j, name in enumerate(names)]
    given = list(filter(None, joined))
    return joined if joined != names and len(set(given)) == len(given) and not above.looks_like_comment else None


def _spread(names: list[str]) -> list[str]:
    """Return the heading over each column. A heading over several columns stands in the first of them."""
    return list(accumulate(names, lambda last, name: name.strip() or last, initial=""))[1:]
