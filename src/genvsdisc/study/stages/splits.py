"""A table's splits: redrawn from their seeds, and checked against the generate stage's record."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.preparation import split
from genvsdisc.tables.table import Table

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe
    from genvsdisc.study.cache.records import CellReader


def table_of(recipe: "Recipe", reader: "CellReader", role: str = "table") -> Table:
    """Return the table, or the test set, that is upstream of a recipe."""
    return _stored(recipe.upstream[role], reader)


@lru_cache(maxsize=2)
def _stored(recipe: "Recipe", reader: "CellReader") -> Table:
    return Table.from_record(reader.record(recipe, 0, 0))


def stream_of(data: "Recipe", seed: int) -> list[int]:
    return [data.settings["seed"], seed]


@lru_cache(maxsize=1)
def draw_split(data: "Recipe", seed: int, n: int, reader: "CellReader") -> tuple[Ints, Ints, int]:
    """Return a split's training rows and test rows, and a checksum. The last is kept for the job's other estimators."""
    table = table_of(data, reader)
    train, test = split(table.sample(), n, stream_of(data, seed))
    if further := data.settings.get("unlabelled"):
        test = split(table.sample(), n + further, stream_of(data, seed))[1]
    return train, test, zlib.crc32(train.astype("<i8").tobytes())


def training_rows(table: Table, train: Ints, test: Ints) -> Table:
    """Return a split's training rows. Any rows that neither train nor test go with them, without their classes."""
    others = np.flatnonzero(np.bincount(np.concatenate([train, test]), minlength=len(table.y)) == 0)
    return table.rows(train).with_unlabelled(table.rows(others)) if len(others) else table.rows(train)


def splits(data: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> Iterator[tuple[int, Ints, Ints]]:
    """Yield each size, with its training rows and test rows."""
    for n in sizes:
        train, test, checksum = draw_split(data, seed, n, reader)
        if checksum != reader.record(data, n, seed)["checksum"]:
            raise InputError(
                f"the split with {n} training rows and seed {seed} differs from the one first drawn. "
                "Draw afresh with --config recompute=generate."
            )
        yield n, train, test
