"""Look up the records of single cells in the store."""

from collections.abc import Iterator

from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import CacheChangedError, Record, RecordReader
from genvsdisc.study.cache.store import Store

Computed = Iterator[tuple[int, list[Record]]]
"""What a stage yields for one seed: each size n with its records."""

_MOST_OPEN = 4


class CellReader:
    """Keeps the last few pieces open, since jobs go through cells in order."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open: list[tuple[Recipe, dict[int, frozenset[int]], RecordReader]] = []

    def records(self, recipe: Recipe, n: int, seed: int) -> list[Record]:
        for index, (owner, cells, reader) in enumerate(self._open):
            if owner is recipe and n in cells.get(seed, ()):
                self._open.insert(0, self._open.pop(index))
                return reader.records(n, seed)
        for piece in self.store.cover(recipe, {seed: frozenset([n])}).found:
            self._open = [(recipe, piece.cells, RecordReader(piece)), *self._open[: _MOST_OPEN - 1]]
            return self.records(recipe, n, seed)
        raise CacheChangedError(f"A file in {self.store.block_folder(recipe, seed)}")

    def record(self, recipe: Recipe, n: int, seed: int) -> Record:
        (record,) = self.records(recipe, n, seed)
        return record
