"""A large test set, for rules whose error has no formula and for users' metrics."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import class_stream, draw_rows, is_nested
from genvsdisc.rules import Rule, checked_decision, predicted_classes

_BLOCK_ROWS = 1024
# Many classes share about 40 blocks, so that the cost does not grow with their number.
_BLOCKS_PER_CLASS, _BLOCKS = 10, 40
_MOST_KEPT = 2**25


class FreshRows:
    """The same rows for every rule of one seed, so that comparisons stay paired. They come class by class."""

    def __init__(self, model: Model, stream: list[int]) -> None:
        self.model, self.stream, self.shares = model, stream, model.class_shares
        self.rows_per_class = _BLOCK_ROWS * min(_BLOCKS_PER_CLASS, -(-_BLOCKS // len(self.shares)))
        self.y = np.repeat(np.arange(len(self.shares)), self.rows_per_class)

    def decisions(self, rule: Rule) -> Floats:
        blocks = self._kept if len(self.y) * self.model.p <= _MOST_KEPT else self._blocks()
        return np.concatenate([checked_decision(rule, X.copy(), len(self.shares)) for X in blocks])

    def mistakes(self, decisions: Floats) -> Bools:
        """Which rows they get wrong: (classes, rows_per_class)."""
        return np.asarray(predicted_classes(decisions) != self.y).reshape(-1, self.rows_per_class)

    @cached_property
    def sample(self) -> tuple[Sample, Ints]:
        """As many of the rows as hold the classes in their true shares and fit in memory, and their places."""
        rows = min(self.rows_per_class / self.shares.max(), _MOST_KEPT / self.model.p)
        counts = np.maximum(np.round(rows * self.shares), 1).astype(np.int64)
        parts, places = [], []
        for label, count in enumerate(counts):
            # A user's rows may differ by their place in a block, so a part of one is taken at random.
            among = count if is_nested(self.model) else count + -count % _BLOCK_ROWS
            chosen = np.sort(np.random.default_rng(label).permutation(among)[:count])
            parts.append(np.concatenate([*self._class_blocks(label, among)])[chosen])
            places.append(label * self.rows_per_class + chosen)
        place = np.concatenate(places)
        return Sample(np.concatenate(parts), self.y[place], families=self.model.family), place

    @cached_property
    def _kept(self) -> list[Floats]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[Floats]:
        for label in range(len(self.shares)):
            yield from self._class_blocks(label, self.rows_per_class)

    def _class_blocks(self, label: int, rows: int) -> Iterator[Floats]:
        rng = np.random.default_rng(class_stream(self.stream, label, test=True))
        for start in range(0, rows, _BLOCK_ROWS):
            yield draw_rows(self.model, label, min(_BLOCK_ROWS, rows - start), rng)
