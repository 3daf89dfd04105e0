"""Training samples and test rows, each drawn from the start of one random stream per class.

A built-in model's rows are independent, so its sample of size n is the first rows of a larger one. A user's ``draw``
may treat rows by their place or their number, so it is called once for each size.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import Model
from genvsdisc.rules import Rule, checked_decision
from genvsdisc.settings.errors import InputError

# Built-in rows are drawn in chunks of one size, since BLAS may round differently for another shape.
CHUNK_ROWS = 64
# The streams 0 and 1 are the first two classes' training rows, 2 and 3 their test rows, and 4 is the fit's.
_FURTHER_TRAINING, _FURTHER_TEST = 5, 6
_BLOCK_ROWS = 1024
# Many classes share about 40 blocks, so that the cost does not grow with their number.
_BLOCKS_PER_CLASS, _BLOCKS = 10, 40
_MOST_KEPT = 2**25


def class_stream(stream: list[int], label: int, test: bool = False) -> list[int]:
    if label < 2:
        return [*stream, label + 2 * test]
    return [*stream, _FURTHER_TEST if test else _FURTHER_TRAINING, label]


def class_sizes(n: int, prior: float) -> tuple[int, int]:
    """2n rows shared out by the prior, with at least one for each class."""
    ones = min(max(round(2 * n * prior), 1), 2 * n - 1)
    return 2 * n - ones, ones


def is_nested(model: Model) -> bool:
    return str(getattr(model.draw, "__module__", "")).startswith("genvsdisc.")


def draw_rows(model: Model, label: int, rows: int, rng: np.random.Generator) -> Floats:
    X, step = np.empty((rows, model.p)), CHUNK_ROWS if is_nested(model) else rows
    for start in range(0, rows, step):
        chunk = np.asarray(model.draw(label, step, rng))
        if chunk.shape != (step, model.p):
            raise InputError(
                f"{type(model).__name__}.draw returned shape {chunk.shape} when asked for {step} rows. "
                f"Return an array of shape (rows, p), here {(step, model.p)}."
            )
        X[start : start + step] = chunk[: rows - start]
    return X


def draw_samples(model: Model, sizes: Iterable[int], stream: list[int], statistics: bool = False) -> Iterator[Sample]:
    """Return one sample for each n, class 0 first. Each depends on the model, its own n and the stream alone."""
    sizes, draws = list(sizes), Draws(model, stream, statistics)
    return (draws.sample(n, max(sizes)) for n in sizes)


class Draws:
    def __init__(self, model: Model, stream: list[int], statistics: bool = False) -> None:
        self.model, self.stream, self.statistics = model, stream, statistics
        self._pools: list[Floats] = []
        self._largest = 0

    def sample(self, n: int, largest: int) -> Sample:
        """Return the sample of size n. Nested rows are drawn once, for the ``largest`` size that will be asked for."""
        counts, nested = self._counts(n), is_nested(self.model)
        if self.statistics:
            return _statistics(self.model, counts, self.stream)
        if largest > self._largest or not nested:
            self._pools = [
                draw_rows(self.model, label, rows, np.random.default_rng(class_stream(self.stream, label)))
                for label, rows in enumerate(self._counts(largest if nested else n))
            ]
            self._largest = largest
        X = np.concatenate([pool[:rows] for pool, rows in zip(self._pools, counts, strict=True)])
        return Sample(X, np.repeat(np.arange(len(counts)), counts), families=self.model.family)

    def _counts(self, n: int) -> tuple[int, ...]:
        classes = len(self.model.class_shares)
        return class_sizes(n, self.model.prior) if classes == 2 else (n,) * classes


def _statistics(model: Model, counts: tuple[int, ...], stream: list[int]) -> Sample:
    parts = [
        model.draw_statistics(label, rows, np.random.default_rng([*class_stream(stream, label), rows]))
        for label, rows in enumerate(counts)
    ]
    X, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    y = np.repeat(np.arange(len(counts)), [len(part[1]) for part in parts])
    return Sample(X, y, weights, model.family, carries=model.statistics or "rows")


class FreshRows:
    """The same rows for every rule of one seed, so that comparisons stay paired. They come class by class."""

    def __init__(self, model: Model, stream: list[int]) -> None:
        self.model, self.stream, self.shares = model, stream, model.class_shares
        self.rows_per_class = _BLOCK_ROWS * min(_BLOCKS_PER_CLASS, -(-_BLOCKS // len(self.shares)))
        self.y = np.repeat(np.arange(len(self.shares)), self.rows_per_class)

    def decisions(self, rule: Rule) -> Floats:
        blocks = self._kept if len(self.y) * self.model.p <= _MOST_KEPT else self._blocks()
        return np.concatenate([checked_decision(rule, X.copy(), len(self.shares)) for X in blocks])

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
