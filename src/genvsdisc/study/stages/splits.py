"""A table's splits: redrawn from their seeds, and checked against the generate stage's record."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.preparation import split
from genvsdisc.tables.table import Table

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


@lru_cache(maxsize=1)
def table_of(recipe: "Recipe", reader: "CellReader") -> Table:
    """The table that is upstream of a recipe."""
    return Table.from_record(reader.record(recipe.upstream["table"], 0, 0))


def stream_of(data: "Recipe", seed: int) -> list[int]:
    return [data.settings["seed"], seed]


def record_checksums(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    sample = table_of(recipe, reader).sample()
    for n in sizes:
        yield n, [{"checksum": _checksum(split(sample, n, stream_of(recipe, seed))[0])}]


def splits(data: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> Iterator[tuple[int, Ints, Ints]]:
    """Each size, with its training rows and test rows."""
    sample = table_of(data, reader).sample()
    for n in sizes:
        train, test = split(sample, n, stream_of(data, seed))
        if _checksum(train) != reader.record(data, n, seed)["checksum"]:
            raise InputError(
                f"the split with {n} training rows and seed {seed} differs from the one first drawn. "
                "Draw afresh with --config recompute=generate."
            )
        yield n, train, test


def _checksum(rows: Ints) -> int:
    return zlib.crc32(rows.astype("<i8").tobytes())
