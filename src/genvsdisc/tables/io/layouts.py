"""What the lines around a header say about the columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from genvsdisc.tables.io.grid import ANNOTATION, CATEGORIES
from genvsdisc.tables.io.header import is_row_of_labels
from genvsdisc.tables.io.records import Record
from genvsdisc.tables.words import find_name

# The words in QIIME 2's and Orange's lines of types, and in Orange's line of roles.
_TYPES = {"#q2:types": "identifiers", "categorical": CATEGORIES, "discrete": CATEGORIES, "d": CATEGORIES}
_TYPES |= {"string": "free text", "s": "free text", "text": "free text", "time": "dates", "t": "dates"}
_TYPES |= {"numeric": "", "continuous": "", "c": ""}
_ROLES = dict.fromkeys(("meta", "m", "ignore", "i", "weight", "w"), ANNOTATION) | {"class": "", "c": ""}
_PLINK_NAMES = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_GEO_LINE = "!Sample_characteristics"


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
    """A row for each key of a series matrix's ``key: value`` cells, which need not keep to one line.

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
    """The kinds that each of those lines gives. Orange may write a category's type as the list of its levels."""
    if len(body) < 3:
        return []
    types, roles = ([field.strip().lower() for field in record.fields] for record in body[:2])
    lines = [[_TYPES.get(word, CATEGORIES if " " in word else "") for word in types]]
    known = {*types} <= {"", *_TYPES}
    if {*roles} <= {"", *_ROLES} and ({*roles} & {"class", "meta", "ignore"} or (known and {"", "c"} <= {*roles})):
        return [*lines, [_ROLES.get(word, "") for word in roles]]
    return lines if known and max(map(len, types)) > 1 and len(body[0].filled) > 1 else []


def _second_tier(top: list[str], below: Record, label: str | None) -> list[str] | None:
    """The joined names, if the next line has no class and tells apart columns that the header does not."""
    bottom = [field.strip() for field in below.fields]
    anchor = (find_name(label or "", top) or [0])[0]
    if len(bottom) != len(top) or bottom[anchor] not in ("", top[anchor]) or (below.numerals and not bottom[anchor]):
        return None
    over = _spread(top)
    if not any(over[j] == over[j - 1] and "" != bottom[j] != bottom[j - 1] for j in range(1, len(top))):
        return None
    return [top[j] if own in ("", top[j]) else f"{over[j]} {own}".strip() for j, own in enumerate(bottom)]


def _first_tier(above: Record, names: list[str]) -> list[str] | None:
    """The joined names, if the line above tells apart all those that the header repeats."""
    over, counts = _spread(above.fields + [""] * len(names)), Counter(names)
    joined = [f"{over[j]} {name}".strip() if name and counts[name] > 1 else name for j, name in enumerate(names)]
    given = list(filter(None, joined))
    return joined if joined != names and len(set(given)) == len(given) and not above.looks_like_comment else None


def _spread(names: list[str]) -> list[str]:
    """A heading over several columns stands in the first of them."""
    return list(accumulate(names, lambda last, name: name.strip() or last, initial=""))[1:]
