"""Means and spreads of the columns of a weighted sample. A constant column comes out exactly constant."""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError

# A spread this small beside a column's size is rounding error.
ROUNDING = 1e-13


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
    return _spread(sample, means[sample.y], max(sample.counts.sum() - sample.classes, 1.0))


def overall_sd(sample: Sample) -> Floats:
    """The standard deviation of all rows together, with divisor N."""
    return _spread(sample, np.average(sample.X, axis=0, weights=sample.weights), sample.counts.sum())


def _spread(sample: Sample, centres: Floats, divisor: float) -> Floats:
    if sample.carries in ("means", "scatter"):
        raise InputError("the spread of a feature cannot be told from these sufficient statistics. Use draw: rows.")
    squares = sample.X - centres
    squares *= squares
    spread = np.sqrt((squares.sum(axis=0) if sample.weights is None else sample.weights @ squares) / divisor)
    return np.where(spread > ROUNDING * np.abs(sample.X[0]), spread, 0.0)
