"""One feature at a time: each family's estimates for naive Bayes.

Each function takes columns X, which are sparse or have NaN for what is missing; ``members``, each row's weight under
each class, (K, rows); and the prior's pseudo-count.
"""

from dataclasses import dataclass, fields

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse, stored
from genvsdisc.methods.moments.columns import ROUNDING, class_variances, sparse_squares
from genvsdisc.settings.errors import InputError

# Maximum likelihood can give a chance of zero. It is taken as the limit of a vanishing pseudo-count.
_VANISHING_COUNT = 1e-10
# The smallest standard deviation given to a feature that is constant in one class, as a share of the pooled one.
_NARROWEST = 0.01


@dataclass(frozen=True)
class Evidence:
    """Log-likelihoods ``constant + slope·z + curvature·z²`` with z = x − centre, up to a term that all classes share.

    Attributes
    ----------
    centre : (p,); the other arrays of floats are (K, p).
    natural : the natural parameter that goes with x, up to a term that all classes share.
    infinite : (p,), where maximum likelihood has no finite answer.
    """

    centre: Floats
    constant: Floats
    slope: Floats
    curvature: Floats
    natural: Floats
    infinite: Bools

    @classmethod
    def none(cls, classes: int, p: int) -> "Evidence":
        constant, slope, curvature, natural = np.zeros((4, classes, p))
        return cls(np.zeros(p), constant, slope, curvature, natural, np.zeros(p, dtype=bool))

    def place(self, columns: Ints, part: "Evidence") -> None:
        for field in fields(self):
            getattr(self, field.name)[..., columns] = getattr(part, field.name)


def gaussian(X: Floats, members: Floats, count: float, variances: str) -> Evidence:
    """A variance that comes out as zero is replaced: a class's by a share of the pooled one, that by the overall one.

    Being constant in one class is evidence, so the share falls with the rows that show it. It stops at a floor, lest a
    slight departure from the constant overrule every other feature.
    """
    totals, sizes = _totals(X, members)
    observed = np.maximum(sizes.sum(axis=0), 1e-300)
    centre = totals.sum(axis=0) / observed
    shifts = _ratio(totals, sizes, centre) - centre
    shifts[:, (np.abs(shifts) <= ROUNDING * np.abs(centre)).all(axis=0)] = 0.0
    pooled, own = np.ones(X.shape[1]), None
    if variances != "unit":
        if is_sparse(X):
            squares = sparse_squares(X, members, centre + shifts)
        else:
            squares = _totals((X - centre - shifts[members.argmax(axis=0)]) ** 2, members)[0]
        within, between = class_variances(_ratio(squares, sizes, np.zeros(1)), centre + shifts, sizes)
        squares[within == 0] = 0.0
        pooled = squares.sum(axis=0) / observed
        pooled = np.where(pooled > 0, pooled, between)
        pooled[pooled == 0] = 1.0
        if variances == "per_class":
            own = _ratio(squares + count * pooled, sizes + count, pooled)
            narrowing = np.maximum(1 / (1 + sizes / max(count, 1.0)), _NARROWEST)
            own = np.where(squares > 0, own, pooled * np.where(squares.any(axis=0), narrowing**2, 1.0))
    variance = np.broadcast_to(pooled, shifts.shape) if own is None else own
    constant = -(shifts**2 / variance + np.log(variance / pooled)) / 2
    curvature = (1 / pooled - 1 / variance) / 2
    return Evidence(centre, constant, shifts / variance, curvature, shifts / pooled, np.zeros(len(centre), dtype=bool))


def bernoulli(X: Floats, members: Floats, count: float) -> Evidence:
    """q = (ones + count) / (rows + 2·count)."""
    if ((stored(X) < 0) | (stored(X) > 1)).any():
        raise InputError("a Bernoulli feature has a value other than 0 or 1. Recode it, or make it categorical.")
    ones, sizes = _totals(X, members)
    zeros = np.where(sizes - ones > ROUNDING * sizes, sizes - ones, 0.0) if is_sparse(X) else _totals(1 - X, members)[0]
    logs, infinite = _log_chances(np.stack([zeros, ones], axis=1), count)
    return _linear(logs[:, 0], logs[:, 1] - logs[:, 0], infinite)


def poisson(X: Floats, members: Floats, count: float) -> Evidence:
    """μ = (total + count) / rows."""
    if (stored(X) < 0).any():
        raise InputError("a Poisson feature has a negative value. Give counts, or make it Gaussian.")
    totals, sizes = _totals(X, members)
    seen = totals.any(axis=0)
    smoothed = np.maximum(totals + count, _VANISHING_COUNT)
    overall = (totals.sum(axis=0) + max(count, _VANISHING_COUNT)) / np.maximum(sizes.sum(axis=0), 1.0)
    means = np.where(seen, _ratio(smoothed, sizes, overall), 1.0)
    return _linear(-means, np.log(means), seen & ((totals + count == 0) & (sizes > 0)).any(axis=0))


def multinomial(X: Floats, members: Floats, count: float) -> Evidence:
    """The columns are the counts of one draw: q = (total + count) / (all totals + count·columns)."""
    if (stored(X) < 0).any():
        raise InputError("Negative values in data for the multinomial family. Give counts that are not standardised.")
    cells = _totals(X, members)[0] + count
    seen = cells.any(axis=0)
    smoothed = np.maximum(cells, _VANISHING_COUNT)
    logs = np.log(smoothed / smoothed.sum(axis=1, keepdims=True)) * seen
    return _linear(np.zeros_like(logs), logs, seen & (cells == 0).any(axis=0))


def categorical(codes: Floats, members: Floats, count: float) -> tuple[Floats, bool]:
    """(K, levels) logs of (rows at the level + count) / (rows + count·levels seen); and whether any is infinite."""
    observed = ~np.isnan(codes)
    if (codes[observed] < 0).any() or (codes[observed] % 1).any():
        raise InputError("a categorical feature must hold level codes 0, 1, 2 and so on. Recode it.")
    levels = codes[observed].astype(np.int64)
    cells = np.array([np.bincount(levels, weights[observed]) for weights in members], dtype=np.float64)
    table, seen = np.zeros(cells.shape), cells.any(axis=0)
    if not seen.any():
        return table, False
    logs, infinite = _log_chances(cells[:, seen, None], count)
    table[:, seen] = logs[:, :, 0]
    return table, bool(infinite[0])


def _log_chances(cells: Floats, count: float) -> tuple[Floats, Bools]:
    """From (K, levels, p) counts. A class in which the feature was never observed takes everyone's counts."""
    cells = np.where(cells.any(axis=1, keepdims=True), cells, cells.sum(axis=0)) + count
    seen = cells.any(axis=0)
    infinite = ((cells == 0) & seen).any(axis=(0, 1))
    cells = np.maximum(cells, _VANISHING_COUNT)
    return np.log(cells / cells.sum(axis=1, keepdims=True)) * seen.all(axis=0), infinite


def _linear(constant: Floats, slope: Floats, infinite: Bools) -> Evidence:
    return Evidence(np.zeros(len(infinite)), constant, slope, np.zeros_like(slope), slope, infinite)


def _totals(X: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Each class's weighted sum and number of observed values, both (K, p)."""
    missing = np.isnan(stored(X))
    if missing.any():
        return members @ np.where(missing, 0.0, X), members @ ~missing
    return members @ X, np.repeat(members.sum(axis=1, keepdims=True), X.shape[1], axis=1)


def _ratio(totals: Floats, sizes: Floats, fallback: Floats) -> Floats:
    return np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1.0), fallback)
