"""Means and spreads of the columns of a weighted sample. A constant column comes out exactly constant."""

from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse, with_stored
from genvsdisc.settings.errors import InputError

# A spread this small beside a column's size is rounding error.
ROUNDING = 1e-13
# So is a class's spread this small beside the column's, in data that were once single precision.
_FLAT = 1e-6
# Entries whose deviations are held at once: they stay in the cache, and X is never copied.
_AT_ONCE = 32_768


def row_weights(sample: Sample) -> Floats:
    return np.ones(len(sample.y)) if sample.weights is None else sample.weights


def class_weights(sample: Sample) -> Floats:
    """(K, rows): each row's weight under its own class, and zero under the others."""
    return (np.arange(sample.classes)[:, None] == sample.y) * row_weights(sample)


def class_means(sample: Sample) -> Floats:
    """(K, p)."""
    return class_means_under(sample, row_weights(sample)[None])[0][0]


def class_means_under(sample: Sample, weightings: Floats) -> tuple[Floats, Floats]:
    """The means, (weightings, K, p), and the classes' totals, (weightings, K), under other weights for the rows."""
    members = (np.arange(sample.classes)[:, None] == sample.y) * weightings[:, None]
    counts = members.sum(axis=2)
    members = members.reshape(counts.size, -1)
    # For a matrix product BLAS first repacks X, which takes longer than reading it twice.
    sums = np.array([row @ sample.X for row in members]) if len(members) == 2 else members @ sample.X
    means = sums.reshape(*counts.shape, -1) / counts[..., None]
    first = means[:, :1]
    return np.where(np.abs(means - first) <= ROUNDING * np.abs(first), first, means), counts


def within_class_sd(sample: Sample, means: Floats) -> Floats:
    """The pooled standard deviation about the class means, with divisor N − K."""
    total = sample.counts.sum()
    within = class_variances(_mean_squares(sample, sample.y, means), means, sample.counts[:, None])[0]
    return np.sqrt(within * (total / max(total - sample.classes, 1.0)))


def noise_level(sample: Sample, means: Floats) -> float:
    """The root mean square of ``within_class_sd``: from the rows' norms, unless that would cancel most digits."""
    require_rows(sample)
    if not is_sparse(sample.X):
        whole = row_weights(sample) @ np.vecdot(sample.X, sample.X)
        if (within := whole - sample.counts @ np.vecdot(means, means)) > 1e-4 * whole:
            return float(np.sqrt(within / (sample.p * max(sample.counts.sum() - sample.classes, 1.0))))
    return float(np.sqrt(np.mean(within_class_sd(sample, means) ** 2)))


def overall_sd(sample: Sample) -> Floats:
    """The standard deviation of all rows together, with divisor N."""
    centre = row_weights(sample) @ sample.X / sample.counts.sum()
    spread = np.sqrt(_mean_squares(sample, np.zeros_like(sample.y), centre[None]))
    return np.where(spread > ROUNDING * np.abs(centre), spread, 0.0)


def class_variances(squares: Floats, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The variances within the classes, zero where they are only rounding, and the variances between them.

    ``squares`` are mean squares about ``means``, pooled or by class; ``counts`` are (K, 1) or (K, p) observations.
    """
    shares, offsets = counts / np.maximum(counts.sum(axis=0), 1e-300), means - means[0]
    between = (shares * (offsets - (shares * offsets).sum(axis=0)) ** 2).sum(axis=0)
    rounding = (ROUNDING * np.abs(means).max(axis=0)) ** 2 + _FLAT**2 * (between + np.atleast_2d(squares).max(axis=0))
    return np.where(squares > rounding, squares, 0.0), between


def require_rows(sample: Sample) -> None:
    if sample.carries in ("means", "scatter"):
        raise InputError("the spread of a feature cannot be told from these sufficient statistics. Use draw: rows.")


def sparse_squares(X: Any, members: Floats, centres: Floats) -> Floats:
    """(K, p) weighted sums of squares of sparse rows about their class's centre. ``members`` are (K, rows) weights."""
    squares = np.empty(centres.shape)
    for k, (weights, centre) in enumerate(zip(members, centres, strict=True)):
        rows, weights = (X, weights) if weights.all() else (X[weights > 0], weights[weights > 0])
        of_zeros = weights.sum() - weights @ with_stored(rows, np.ones(rows.nnz))
        of_zeros[of_zeros < weights.min(initial=np.inf) / 2] = 0.0
        squares[k] = weights @ with_stored(rows, (rows.data - centre[rows.indices]) ** 2) + of_zeros * centre**2
    return squares


def _mean_squares(sample: Sample, labels: Ints, centres: Floats) -> Floats:
    """Of each row's distance from the centre that its label names."""
    require_rows(sample)
    shares = row_weights(sample) / sample.counts.sum()
    if is_sparse(sample.X):
        return sparse_squares(sample.X, (np.arange(len(centres))[:, None] == labels) * shares, centres).sum(axis=0)
    total, step = np.zeros(sample.p), max(4, _AT_ONCE // sample.p)
    for start in range(0, len(labels), step):
        rows = slice(start, start + step)
        squares = centres[labels[rows]]
        squares -= sample.X[rows]
        squares *= squares
        total += shares[rows] @ squares
    return total
