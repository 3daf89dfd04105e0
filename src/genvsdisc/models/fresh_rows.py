"""A large test set, for rules whose error has no formula."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.rules import Rule, checked_decision, predicted_classes
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import draw_rows

ROWS_PER_CLASS = 10_240
_BLOCK_ROWS = 1024
_WIDEST_KEPT = 1024
# Training rows use the streams 0 and 1.
_STREAM = 2


class FreshRows:
    """The same rows for every rule of one seed, so that comparisons stay paired."""

    def __init__(self, model: Model, stream: list[int]) -> None:
        self.model, self.stream = model, stream

    def mistakes(self, rule: Rule) -> Bools:
        """Which rows the rule gets wrong: (2, ROWS_PER_CLASS)."""
        wrong = []
        for label, X in self._kept if self.model.p <= _WIDEST_KEPT else self._blocks():
            wrong.append(predicted_classes(checked_decision(rule, X.copy(), 2)) != label)
        return np.concatenate(wrong).reshape(2, ROWS_PER_CLASS)

    @cached_property
    def _kept(self) -> list[tuple[int, Floats]]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[tuple[int, Floats]]:
        for label in (0, 1):
            rng = np.random.default_rng([*self.stream, _STREAM + label])
            for _ in range(ROWS_PER_CLASS // _BLOCK_ROWS):
                yield label, draw_rows(self.model, label, _BLOCK_ROWS, rng)
