"""Finding the column names among titles and comments."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.io.records import HEAD, LONGEST_PREAMBLE, Record
from genvsdisc.tables.words import name_key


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
        key = name_key(label)
        holding = (i for i, record in enumerate(head[:-1]) if key in map(name_key, _unmarked(record)))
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
    """Where samples are numbered, a row of data may hold some of their numbers by chance."""
    return len(set(record.filled)) > 0.9 * len(record.filled) or record.numerals < last.numerals


def _unmarked(record: Record) -> list[str]:
    first, *others = record.fields
    return [first, first.lstrip("# "), *others]


def is_row_of_labels(record: Record, others: list[Record], label: str) -> bool:
    """Whether the classes run along the line that starts with ``label``, rather than down from it."""
    if name_key(record.fields[0]) != name_key(label):
        return False
    along, down = record.filled[1:], [other.fields[0] for other in others]
    return 0 < len(set(along)) <= len(along) / 2 and len(set(down)) > 0.9 * len(down)
