"""The lines of a text file or a worksheet, before the header is known."""

from collections.abc import Iterator
from typing import NamedTuple

from genvsdisc.core.arrays import Floats

# How many records are looked at to find the delimiter and the header, after how many comments at most.
HEAD = 200
LONGEST_PREAMBLE = 5000
COMMENT_MARKS = ("#", "!", "```")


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
