"""Means and spreads of the columns of a weighted sample. A constant column comes out exactly constant."""

from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse, with_stored
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError

# A spread this small beside a column's size is rounding error.
ROUNDING = 1e-13
# So is a class's spread this small beside the column's, in data that were once single precision.
_FLAT = 1e-6


def row_weights(sample: Sample) -> Floats:
    return np.ones(len(sample.y)) if sample.weights is None else sample.weights


def class_weights(sample: Sample) -> Floats:
    """Return (K, rows) weights: each row's own under its class, and zero under the others."""
    return (np.arange(sample.classes)[:, None] == sample.y) * row_weights(sample)


def class_means(sample: Sample) -> Floats:
    """Return the (K, p) means of the classes. Those that differ only by rounding are made equal."""
    # For a matrix product BLAS first repacks X, which takes longer than reading it once for each of a few classes.
    means = np.array([weights @ sample.X for weights in class_weights(sample)]) / sample.counts[:, None]
    return np.where(np.abs(means - means[0]) <= ROUNDING * np.abs(means[0]), means[0], means)


def contrasts(means: Floats) -> Floats:
    """Return μ₁ − μ₀ as a single row; beyond two classes, each mean less the mean of the means."""
    offsets = means - means[0]
    return offsets[1:] if len(means) == 2 else offsets - offsets.mean(axis=0)


def discriminant_rules(weights: Floats, means: Floats, counts: Floats) -> list[LinearRule]:
    """Return a rule for each of ``weights[candidate, contrast, feature]``.

    Its boundaries pass through the midpoints of the means, shifted by the prior log-odds.
    """
    log_priors, centre = np.log(counts / counts.sum()), means.mean(axis=0)
    if len(means) == 2:
        return list(map(LinearRule, weights[:, 0], log_priors[1] - log_priors[0] - weights[:, 0] @ centre))
    return list(map(LinearRule, weights.mT, log_priors - np.vecdot(weights, means + centre) / 2))


def degrees_of_freedom(sample: Sample) -> float:
    return max(sample.counts.sum() - sample.classes, 1.0)


def within_class_sd(sample: Sample, means: Floats) -> Floats:
    """Return the pooled standard deviation about the class means, with divisor N − K."""
    within = class_variances(_mean_squares(sample, sample.y, means), means, sample.counts[:, None])[0]
    return np.sqrt(within * sample.counts.sum() / degrees_of_freedom(sample))


def overall_sd(sample: Sample) -> Floats:
    """Return the standard deviation of all rows together, with divisor N."""
    centre = row_weights(sample) @ sample.X / sample.counts.sum()
    spread = np.sqrt(_mean_squares(sample, np.zeros_like(sample.y), centre[None]))
    return np.where(spread > ROUNDING * np.abs(centre), spread, 0.0)


def class_variances(squares: Floats, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return the variances within the classes, zero where they are only rounding, and the variances between them.

    ``squares`` are mean squares about ``means``, pooled or by class; ``counts`` are (K, 1) or (K, p) observations.
    """
    shares, offsets = counts / np.maximum(counts.sum(axis=0), 1e-300), means - means[0]
    between = (shares * (offsets - (shares * offsets).sum(axis=0)) ** 2).sum(axis=0)
    rounding = (ROUNDING * np.abs(means).max(axis=0)) ** 2 + _FLAT**2 * (between + np.atleast_2d(squares).max(axis=0))
    return np.where(squares > rounding, squares, 0.0), between


def sparse_squares(X: Any, members: Floats, centres: Floats) -> Floats:
    """Return the (K, p) weighted sums of squares of sparse rows about their class's centre.

    ``members`` are (K, rows) weights.
    """
    squares = np.empty(centres.shape)
    for k, (weights, centre) in enumerate(zip(members, centres, strict=True)):
        rows, weights = (X, weights) if weights.all() else (X[weights > 0], weights[weights > 0])
        of_zeros = weights.sum() - weights @ with_stored(rows, np.ones(rows.nnz))
        of_zeros[of_zeros < weights.min(initial=np.inf) / 2] = 0.0
        squares[k] = weights @ with_stored(rows, (rows.data - centre[rows.indices]) ** 2) + of_zeros * centre**2
    return squares


def _mean_squares(sample: Sample, labels: Ints, centres: Floats) -> Floats:
    """Return each column's mean squared distance from the centres that the rows' labels name."""
    if sample.carries in ("means", "scatter"):
        raise InputError("the spread of a feature cannot be told from these sufficient statistics. Use draw: rows.")
    shares = row_weights(sample) / sample.counts.sum()
    if is_sparse(sample.X):
        return sparse_squares(sample.X, (np.arange(len(centres))[:, None] == labels) * shares, centres).sum(axis=0)
    deviations = centres[labels]
    deviations -= sample.X
    return shares @ np.square(deviations, out=deviations)


def soft_threshold(values: Floats, threshold: float | Floats) -> Floats:
    """Return sign(v)·max(|v| − threshold, 0), entry by entry."""
    return values - np.maximum(np.minimum(values, threshold), -threshold)


def threshold_grid(values: Floats, fine: bool = False) -> Floats:
    """Return falling thresholds, from one that removes every value to zero, closer together where they are small."""
    # The margin keeps the first candidate empty despite rounding.
    return (1 + 1e-12) * np.abs(values).max() * np.linspace(1, 0, 61 if fine else 25) ** 2
