"""A file as a rectangle of cells under a header, with every cell traceable to its line and column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.words import listing, name_key, require_name, split_mark

CATEGORIES, INDEX, ANNOTATION = "categories", "the index", "annotation"


@dataclass(frozen=True)
class Grid:
    """Cells as the file has them.

    Attributes
    ----------
    cells : text. Where the file stores a number, that is in ``numbers`` and the text is empty.
    rows : the rows of ``cells`` that are in use.
    kinds : what the file says that a column holds, by name. All but ``CATEGORIES`` are no features.
    missing : the format's own marks of a missing value, written as for ``--missing``.
    turned : whether a column of the grid is a line of the file.
    orders : the levels of each ordered categorical column, by name.
    omitted : the value of a feature that the file does not mention. libsvm leaves zeros out.
    aliases : other lists of names for the columns, such as gene identifiers beside symbols.
    """

    names: list[str]
    cells: np.ndarray[Any, Any]
    rows: Ints
    row_places: Ints
    column_places: Ints
    numbers: Floats | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    delimiter: str | None = None
    turned: bool = False
    orders: Mapping[str, list[str]] = field(default_factory=dict)
    omitted: float = np.nan
    aliases: Sequence[list[str]] = ()

    @cached_property
    def _rows(self) -> slice | Ints:
        in_a_run = len(self.rows) and (np.diff(self.rows) == 1).all()
        return slice(self.rows[0], self.rows[-1] + 1) if in_a_run else self.rows

    def written(self, j: int) -> list[str]:
        """The cells that are text in the file."""
        return self.cells[self._rows, j].tolist()

    def stored(self, j: int) -> Floats | None:
        """The cells that are numbers in the file, if its format has any."""
        return None if self.numbers is None else self.numbers[self._rows, j]

    def texts(self, j: int) -> list[str]:
        """All the cells, as a reader would see them."""
        texts, stored = [text.strip() for text in self.written(j)], self.stored(j)
        return texts if stored is None else [t or as_text(x) for t, x in zip(texts, stored.tolist(), strict=True)]

    def missing_marks(self, j: int, asked: Sequence[str]) -> list[str]:
        """``age=99`` holds for one column."""
        marks = map(split_mark, (*asked, *self.missing))
        return [mark for column, mark in marks if column is None or name_key(column) == name_key(self.title(j))]

    def keeping(self, kept: Sequence[bool]) -> "Grid":
        return replace(self, rows=self.rows[np.array(kept, dtype=bool)])

    def turn(self, column: int) -> "Grid":
        """Rows for columns, named by the cells of ``column``."""
        numbers = None if self.numbers is None else self.numbers.T
        places = np.arange(len(self.names)), self.column_places, self.row_places
        return Grid(self.texts(column), self.cells.T, *places, numbers, self.kinds, self.missing, self.delimiter, True)

    def find(self, name: str, option: str) -> int:
        first, *others = require_name(name, self.names, "column", option)
        if others:
            places = self.column_places[[first, *others]].tolist()
            raise InputError(f"columns {listing(places)} are all named {name!r}. Rename all but the one for {option}.")
        return first

    def row_place(self, i: int) -> str:
        return f"{'column' if self.turned else 'line'} {self.row_places[self.rows[i]]}"

    def column_place(self, j: int) -> str:
        return f"{'line' if self.turned else 'column'} {self.column_places[j]}"

    def title(self, j: int) -> str:
        return self.names[j] or self.column_place(j)

    def place(self, i: int, j: int) -> str:
        places = sorted([self.row_place(i), self.column_place(j)], reverse=True)
        return f"{', '.join(places)} ({self.title(j)!r})"


def as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)
