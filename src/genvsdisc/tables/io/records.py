"""What every file format is turned into: numbered records of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

# How many records are looked at to find the delimiter and the header, after how many comments at most.
HEAD = 200
LONGEST_PREAMBLE = 5000
COMMENT_MARKS = ("#", "!", "```")


class Record(NamedTuple):
    line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.fields)))

    @property
    def extent(self) -> int:
        """The number of fields up to the last that holds something."""
        extent = len(self.fields)
        while extent and not self.fields[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def looks_like_comment(self) -> bool:
        return self.fields[0].lstrip().startswith(COMMENT_MARKS)


@dataclass(frozen=True)
class Records:
    """``count`` is at least the number of records; ``delimiter`` is None for a format that has typed cells."""

    records: Iterator[Record]
    count: int
    description: str
    delimiter: str | None = None
