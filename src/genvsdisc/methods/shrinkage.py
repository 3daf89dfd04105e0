"""Shrinking a covariance to its diagonal, as linear and quadratic discriminant analysis do.

In units of the pooled standard deviations the diagonal is the identity, so shrinkage by γ turns each eigenvalue v into
(1 − γ)v + γ, and one decomposition serves every γ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments import class_means, class_variances, row_weights
from genvsdisc.methods.tuning import MOSTLY_RESCALED, tune

# An eigenvalue this small beside the largest is rounding error.
_RANK_TOLERANCE = 1e-13
_LARGEST_ODDS = 1e4
SHRINKAGE_PENALTIES = ("number", "cv", "plugin", "oracle")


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
    shares = row_weights(sample) / sample.counts.sum()
    rows = sample.X - means[sample.y]
    rows *= np.sqrt(shares)[:, None]
    within, between = class_variances(np.einsum("ij,ij->j", rows, rows), means, sample.counts[:, None])
    flat = within == 0
    unit = np.sqrt(np.where(flat, np.where(between > 0, between, 1.0), within))
    rows *= ~flat / unit
    return Residuals(rows, shares, means, unit, flat)


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues and eigenvectors of a covariance or a stack of them, with rounding errors set to 0."""
    values, vectors = np.linalg.eigh(matrices)
    values[values <= _RANK_TOLERANCE * max(values.max(), 1.0)] = 0.0
    return values, vectors


def shrinkage_grid(values: Floats) -> Floats:
    """Return shrinkages from 1 down to where less would change nothing. The odds (1 − γ)/γ go in half decades."""
    if not values.any():
        return np.ones(1)
    lowest, highest = 0.1 / values.max(), min(30 / values[values > 0].min(), _LARGEST_ODDS)
    odds = 10 ** (np.arange(np.ceil(2 * np.log10(lowest)), np.floor(2 * np.log10(highest)) + 1) / 2)
    return np.concatenate([[1.0], 1 / (1 + odds), [0.0] if values.all() else []])


def sampling_noise(rows: Floats, shares: Floats, squared_norm: float, count: float) -> float:
    """Return the variances of a covariance's entries, summed.

    It is rowsᵀrows, of ``count`` observations with these shares.
    """
    lengths = np.einsum("ij,ij->i", rows, rows)
    return max(float((lengths[shares > 0] ** 2 / shares[shares > 0]).sum()) - squared_norm, 0.0) / count


def plugin_shrinkage(noise: float, distance: float, count: float) -> float:
    """Return Ledoit and Wolf's (2004) shrinkage: the share of the squared distance from the target that is noise.

    It is at least 1/N, because two rows of a class show no noise at all.
    """
    return 1.0 if distance <= noise else min(max(noise / distance, 1 / count), 1.0)


class Decomposition(Protocol):
    """A sample's covariance in a form that gives the fit at any shrinkage. ``values`` are its eigenvalues."""

    values: Floats

    def plugin(self) -> float: ...

    def path(self, shrinkages: Floats) -> list[Fit]: ...


def fit_with_shrinkage(sample: Sample, penalty: Penalty, decompose: Callable[[Sample], Decomposition]) -> Fit:
    whole = decompose(sample)

    def path(rows: Sample, shrinkages: Floats) -> list[Fit]:
        return (whole if rows is sample else decompose(rows)).path(shrinkages)

    if penalty.tuned:
        return tune(sample, penalty, shrinkage_grid(whole.values), path, rescale=MOSTLY_RESCALED)
    shrinkage = whole.plugin() if penalty.form == "plugin" else penalty.value
    return whole.path(np.array([shrinkage]))[0]


def singular(covariance: str, rows: float, p: int) -> Fit:
    message = (
        f"{covariance} is singular ({rows:g} rows, p = {p}), so there is no estimate without shrinkage. "
        "Use a penalty above 0, cv or plugin."
    )
    return Fit(None, None, 0.0, "singular", message)
