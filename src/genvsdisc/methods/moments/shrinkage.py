"""Shrinking a covariance to its diagonal, as linear and quadratic discriminant analysis do.

In units of the pooled standard deviations the diagonal is the identity, so shrinkage by γ turns each eigenvalue v into
(1 − γ)v + γ, and one decomposition serves every γ.
"""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import class_means, class_variances

# An eigenvalue this small beside the largest is rounding error.
_RANK_TOLERANCE = 1e-13
_LARGEST_ODDS = 1e4


@dataclass(frozen=True)
class Residuals:
    """The rows about their class means.

    Attributes
    ----------
    rows : in units of ``unit``, and multiplied by the root of ``shares``: rowsᵀrows is the pooled correlation matrix.
    shares : each row's share of the observations.
    means : (K, p), in the original units.
    unit : the pooled standard deviations, with divisor N.
    flat : the features that are constant within every class. They are taken as independent of the others, with their
        overall standard deviation, lest they overrule the rest.
    """

    rows: Floats
    shares: Floats
    means: Floats
    unit: Floats
    flat: Bools


def standardised_residuals(sample: Sample, assume_centered: bool = False) -> Residuals:
    means = np.zeros((sample.classes, sample.p)) if assume_centered else class_means(sample)
    total = sample.counts.sum()
    shares = (np.ones(len(sample.y)) if sample.weights is None else sample.weights) / total
    rows = means[sample.y]
    np.subtract(sample.X, rows, out=rows)
    rows *= np.sqrt(shares)[:, None]
    within, between = class_variances(np.einsum("ij,ij->j", rows, rows), means, sample.counts[:, None])
    flat = within == 0
    unit = np.sqrt(np.where(flat, np.where(between > 0, between, 1.0), within))
    rows *= ~flat / unit
    return Residuals(rows, shares, means, unit, flat)


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of one covariance or a stack of them, with rounding errors set to zero."""
    values, vectors = np.linalg.eigh(matrices)
    values[values <= _RANK_TOLERANCE * max(values.max(), 1.0)] = 0.0
    return values, vectors


def shrinkage_grid(values: Floats) -> Floats:
    """Falling from 1 to where less would change nothing; the odds (1 − γ)/γ go in half decades."""
    if not values.any():
        return np.ones(1)
    lowest, highest = 0.1 / values.max(), min(30 / values[values > 0].min(), _LARGEST_ODDS)
    odds = 10 ** (np.arange(np.ceil(2 * np.log10(lowest)), np.floor(2 * np.log10(highest)) + 1) / 2)
    return np.concatenate([[1.0], 1 / (1 + odds), [0.0] if values.all() else []])


def sampling_noise(rows: Floats, shares: Floats, squared_norm: float, count: float) -> float:
    """The variances of a covariance's entries, summed. It is rowsᵀrows, of ``count`` observations with these shares."""
    lengths = np.einsum("ij,ij->i", rows, rows)
    return max(float((lengths[shares > 0] ** 2 / shares[shares > 0]).sum()) - squared_norm, 0.0) / count


def plugin_shrinkage(noise: float, distance: float, count: float) -> float:
    """Ledoit and Wolf (2004): the share of the squared distance from the target that is noise.

    It is at least 1/N, because two rows of a class show no noise at all.
    """
    return 1.0 if distance <= noise else min(max(noise / distance, 1 / count), 1.0)
