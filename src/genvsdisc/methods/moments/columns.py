"""Means and spreads of the columns of a weighted sample. A constant column comes out exactly constant."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError

# A spread this small beside a column's size is rounding error.
ROUNDING = 1e-13
# So is a class's spread this small beside the column's, in data that were once single precision.
_FLAT = 1e-6


def class_weights(sample: Sample) -> Floats:
    """(K, rows): each row's weight under its own class, and zero under the others."""
    members = np.arange(sample.classes)[:, None] == sample.y
    return members * (1.0 if sample.weights is None else sample.weights)


def class_means(sample: Sample) -> Floats:
    """(K, p)."""
    means = class_weights(sample) @ sample.X / sample.counts[:, None]
    return np.where(np.abs(means - means[0]) <= ROUNDING * np.abs(means[0]), means[0], means)


def within_class_sd(sample: Sample, means: Floats) -> Floats:
    """The pooled standard deviation about the class means, with divisor N − K."""
    total = sample.counts.sum()
    within = class_variances(_mean_squares(sample, means[sample.y]), means, sample.counts[:, None])[0]
    return np.sqrt(within * (total / max(total - sample.classes, 1.0)))


def overall_sd(sample: Sample) -> Floats:
    """The standard deviation of all rows together, with divisor N."""
    centre = np.average(sample.X, axis=0, weights=sample.weights)
    spread = np.sqrt(_mean_squares(sample, centre))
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


def _mean_squares(sample: Sample, centres: Floats) -> Floats:
    require_rows(sample)
    squares = sample.X - centres
    squares *= squares
    return (squares.sum(axis=0) if sample.weights is None else sample.weights @ squares) / sample.counts.sum()
