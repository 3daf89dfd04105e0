"""Look up the records of single cells in the store."""

from collections.abc import Iterator

from genvsdisc.study.cache.recipe import Recipe
from genvsdisc.study.cache.records import CacheChangedError, Record, RecordReader
from genvsdisc.study.cache.store import Piece, Store

Computed = Iterator[tuple[int, list[Record]]]
"""What a stage yields for one seed: each size n with its records."""

# Enough for the estimators that a job takes side by side, and their data.
_MOST_OPEN = 20


class CellReader:
    """Keeps the last few pieces open, since jobs go through cells in order.

    ``pieces_read`` is for the caller to clear: what is made from a piece inherits its conditions.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open: list[tuple[Recipe, Piece, RecordReader]] = []
        self.pieces_read: set[Piece] = set()

    def records(self, recipe: Recipe, n: int, seed: int) -> list[Record]:
        for index, (owner, piece, reader) in enumerate(self._open):
            if owner is recipe and n in piece.cells.get(seed, ()):
                self.pieces_read.add(piece)
                self._open.insert(0, self._open.pop(index))
                return reader.records(n, seed)
        for piece in self.store.cover(recipe, {seed: frozenset([n])}).found:
            self._open = [(recipe, piece, RecordReader(piece)), *self._open[: _MOST_OPEN - 1]]
            return self.records(recipe, n, seed)
        raise CacheChangedError(f"A file in {self.store.block_folder(recipe, seed)}")

    def record(self, recipe: Recipe, n: int, seed: int) -> Record:
        (record,) = self.records(recipe, n, seed)
        return record
