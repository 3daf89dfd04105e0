"""Nested draws: the sample of size n is the first rows of one stream per class."""

from collections.abc import Iterable, Iterator

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import Model
from genvsdisc.settings.errors import InputError

# Rows are drawn in chunks of one size, since BLAS may round differently for another shape.
CHUNK_ROWS = 64


def class_sizes(n: int, prior: float) -> tuple[int, int]:
    """2n rows shared out by the prior, with at least one for each class."""
    ones = min(max(round(2 * n * prior), 1), 2 * n - 1)
    return 2 * n - ones, ones


def draw_rows(model: Model, label: int, rows: int, rng: np.random.Generator) -> Floats:
    X = np.empty((rows, model.p))
    for start in range(0, rows, CHUNK_ROWS):
        chunk = np.asarray(model.draw(label, CHUNK_ROWS, rng))
        if chunk.shape != (CHUNK_ROWS, model.p):
            raise InputError(
                f"{type(model).__name__}.draw returned shape {chunk.shape} when asked for {CHUNK_ROWS} rows. "
                f"Return an array of shape (rows, p), here {(CHUNK_ROWS, model.p)}."
            )
        X[start : start + CHUNK_ROWS] = chunk[: rows - start]
    return X


def draw_samples(model: Model, sizes: Iterable[int], stream: list[int], statistics: bool = False) -> Iterator[Sample]:
    """One sample for each n, class 0 first. Each depends on the model, its own n and the stream alone."""
    counts = [class_sizes(n, model.prior) for n in sizes]
    if statistics:
        yield from (_statistics(model, pair, stream) for pair in counts)
        return
    most = np.max(counts, axis=0)
    pools = [draw_rows(model, label, most[label], np.random.default_rng([*stream, label])) for label in (0, 1)]
    for pair in counts:
        X = np.concatenate([pool[:rows] for pool, rows in zip(pools, pair, strict=True)])
        yield Sample(X, np.repeat([0, 1], pair), families=model.family)


def _statistics(model: Model, counts: tuple[int, int], stream: list[int]) -> Sample:
    parts = [
        model.draw_statistics(label, rows, np.random.default_rng([*stream, label, rows]))
        for label, rows in enumerate(counts)
    ]
    X, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    y = np.repeat([0, 1], [len(part[1]) for part in parts])
    return Sample(X, y, weights, model.family, carries=model.statistics or "rows")
