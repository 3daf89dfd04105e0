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
    widest = max(record.filled for record in head)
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
        candidates = list(islice((i for i in holding if head[i].extent >= full), 3))
        if candidates:
            return max(candidates, key=lambda i: (not head[i].looks_like_comment, head[i].filled))
    enough = max(full if full > 2 else full + 1, 2)
    first = next((i for i, r in enumerate(head) if r in plain and r.extent >= enough and 2 * r.filled > full), 0)
    # NumPy and QIIME put # before the header.
    above = head[max(first - 1, 0)]
    marked = above.looks_like_comment and above.filled > full and _numbers(head[first]) > _numbers(above)
    return first - 1 if marked else first


def _names_columns(record: Record, last: Record) -> bool:
    """Where samples are numbered, a row of data may hold some of their numbers by chance."""
    fields = [field.strip() for field in record.fields if field.strip()]
    return len(set(fields)) > 0.9 * len(fields) or _numbers(record) < _numbers(last)


def _numbers(record: Record) -> int:
    return sum(field.strip().lstrip("+-")[:1].isdigit() for field in record.fields)


def _unmarked(record: Record) -> list[str]:
    first, *others = record.fields
    return [first, first.lstrip("# "), *others]


def column_names(header: Record, body: list[Record], notes: list[str]) -> list[str]:
    names = [field.strip() for field in header.fields]
    if names[0].startswith("# "):
        names[0] = names[0][1:].strip()
    rows = [record for record in body if record.extent > 1 and not record.looks_like_comment]
    longer = [record for record in rows if len(record.fields) == len(names) + 1]
    if 2 * len(longer) > len(rows) and 2 * sum(record.extent > len(names) for record in longer) > len(longer):
        notes.append("The header is one name short, so the first column holds row names, as R writes them.")
        return ["", *names]
    return names
