"""Check that the features outside the pool are right to be zero, and rank them for the next penalties.

A screen's ``pressure`` is each outsider's |gradient| as it would be at the screen's ``penalty``, and zero for a
candidate. ``excess`` returns the largest |gradient| − l1 among outsiders at each penalty, or zero if none is positive.
"""

from collections.abc import Callable
from math import sqrt

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.thin_products import column_sums
from genvsdisc.solvers.logistic.features import (
    DenseFeatures,
    Features,
    LinearFeatures,
    QuadraticFeatures,
    SparseFeatures,
    check_magnitude,
    weighted_scatter,
)

LARGEST_BASIS = 32
SUSPECTS_AT_ONCE = 2_000_000
"""The most entries of suspect features that are formed together."""
BEYOND_CACHE = 4_000_000
"""The entries from which a pass over X is bound by memory."""
Scaled = Callable[[Floats], np.ndarray]


def null_pressure(features: Features, residual: Floats) -> tuple[Floats, float]:
    """Each feature's largest |gradient|, and the largest of all. This first pass also checks that X is finite."""
    with np.errstate(all="ignore"):
        gradient = np.abs(features.correlate(residual))
    pressure = gradient[0] if len(gradient) == 1 else gradient.max(axis=0)
    largest = float(pressure[pressure.argmax()])
    check_magnitude(features, largest)
    return pressure, largest


def summarise(gradients: Floats, l1: Floats) -> tuple[Floats, Floats]:
    """The excess at each penalty and each feature's pressure, from gradients[penalty, score, feature]."""
    sizes = np.abs(gradients, out=gradients)
    sizes = sizes[:, 0] if sizes.shape[1] == 1 else sizes.max(axis=1)
    excess = np.maximum(sizes.max(axis=1) - l1, 0.0)
    if len(l1) == 1:
        return excess, sizes[0]
    sizes *= (l1[-1] / l1)[:, None]
    return excess, sizes.max(axis=0)


class ExactScreen:
    """Computes every gradient, for a block of penalties in one pass."""

    def __init__(self, features: LinearFeatures | SparseFeatures, null_residual: Floats) -> None:
        self.features = features
        self.pressure, self.penalty = null_pressure(features, null_residual)

    def excess(self, residuals: Floats, l1: Floats, chosen: Ints) -> Floats:
        gradients = self.features.correlate(residuals.reshape(-1, residuals.shape[2]))
        gradients[:, chosen] = 0.0
        self.penalty = l1[-1]
        excess, self.pressure = summarise(gradients.reshape(*residuals.shape[:2], -1), l1)
        return excess


@bare_kernel
def bound_gradients(
    estimates: np.ndarray, slack: Floats, l1: Floats, norms: Floats, pressure: Floats, suspect: Bools, bound: Floats
) -> None:
    """Mark the features for which norm·(|estimate| + slack) passes l1 in some row, and fill in the pressure.

    ``bound`` is room for as many features as stay in the cache together.
    """
    for start in range(0, len(norms), len(bound)):
        stop = min(start + len(bound), len(norms))
        part = pressure[start:stop]
        for j in range(len(part)):
            part[j] = bound[j] = 0.0
        for t in range(len(l1)):
            row, factor, extra = estimates[t, start:stop], 1 / l1[t], slack[t] / l1[t]
            for j in range(len(part)):
                part[j] = max(part[j], factor * abs(row[j]))
                bound[j] = max(bound[j], factor * abs(row[j]) + extra)
        for j in range(len(part)):
            part[j] *= norms[start + j] * l1[-1]
            suspect[start + j] = bound[j] * norms[start + j] > 1


class BoundingScreen:
    """Clears most features by a bound, and computes the gradients of the rest in float64.

    The residuals of a path lie close to a few directions q, whose gradients are kept. If r = Σ c·q + e, a feature f has
    |f'r| ≤ |Σ c·f'q| + ‖f‖‖e‖. Gradients are divided by ``norms``, which are at least ‖f‖, so float32 cannot overflow.
    Its worst rounding error joins ‖e‖.

    Parameters
    ----------
    scaled : gives those gradients, for directions in rows.
    first : those of ``null_residual``.
    at_once : how many directions cost little more than one.
    """

    offset = 0.0
    """For ``norms`` about the means, the largest mean over its norm: r is centred, and offset·|Σr| joins ‖e‖."""

    def __init__(
        self,
        features: DenseFeatures,
        null_residual: Floats,
        norms: Floats,
        scaled: Scaled,
        first: np.ndarray,
        at_once: int,
    ) -> None:
        self.features, self.norms, self.scaled, self.at_once = features, norms, scaled, at_once
        lengths = np.linalg.norm(null_residual, axis=1, keepdims=True)
        self.size = len(lengths)
        self.directions = np.empty((LARGEST_BASIS + self.size, features.rows))
        self.gradients = np.empty((len(self.directions), features.count), first.dtype)
        self.directions[: self.size], self.gradients[: self.size] = null_residual / lengths, first / lengths
        self.rounding = (features.rows + LARGEST_BASIS + 16) * float(np.finfo(first.dtype).eps)
        self.pressure = np.abs(first).max(axis=0) * norms
        self.penalty = float(self.pressure.max())

    def extend(self, missed: Floats) -> None:
        """Add the directions in which these rows are largest."""
        values, vectors = np.linalg.eigh(missed @ missed.T)
        count = min(self.at_once, len(self.directions) - self.size, int((values >= 1e-12 * values[-1]).sum()))
        new, directions = slice(self.size, self.size + count), vectors[:, -count:].T @ missed
        self.directions[new] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.gradients[new], self.size = self.scaled(self.directions[new]), new.stop

    def suspects(self, residuals: Floats, l1: Floats) -> Ints:
        """Add directions until it is cheaper to compute the remaining suspects than one more pass."""
        if self.size > LARGEST_BASIS - 8:
            self.size = 1
        totals = residuals.sum(axis=1) * bool(self.offset)
        residuals = residuals - totals[:, None] / residuals.shape[1]
        while True:
            basis = self.directions[: self.size]
            shares = np.linalg.solve(basis @ basis.T + 1e-12 * np.eye(self.size), basis @ residuals.T).T
            missed = residuals - shares @ basis
            lengths, rounding = np.linalg.norm(missed, axis=1), self.rounding * np.abs(shares).sum(axis=1)
            rounding += self.offset * np.abs(totals)
            estimates = shares.astype(self.gradients.dtype) @ self.gradients[: self.size]
            suspect = np.empty(len(self.norms), bool)
            bound_gradients(estimates, lengths + rounding, l1, self.norms, self.pressure, suspect, np.empty(1024))
            found = np.flatnonzero(suspect)
            # Features that pass the penalty by their estimate stay suspects whatever is added.
            avoidable = np.count_nonzero(self.pressure[found] < l1[-1])
            few = avoidable * (len(l1) + 12) <= self.features.count
            if few or self.size == len(self.directions) or (lengths <= rounding).all():
                return found
            self.extend(missed * (l1[-1] / l1)[:, None])

    def excess(self, residuals: Floats, l1: Floats, chosen: Ints) -> Floats:
        count, scores, rows = residuals.shape
        self.norms[chosen] = 0.0
        residuals = residuals.reshape(-1, rows)
        suspects, excess = self.suspects(residuals, np.repeat(l1, scores)), np.zeros(count)
        at_once = max(1, SUSPECTS_AT_ONCE // rows)
        for start in range(0, len(suspects), at_once):
            part = suspects[start : start + at_once]
            columns = np.empty((len(part), rows))
            self.features.form(part, columns)
            found, self.pressure[part] = summarise((residuals @ columns.T).reshape(count, scores, -1), l1)
            excess = np.maximum(excess, found)
        self.penalty = l1[-1]
        return excess


@bare_kernel
def normalise(columns: Floats, factors: Floats, rows: np.ndarray, norms: Floats) -> None:
    """Write the columns, transposed and of unit 4-norm, into ``rows``. ``norms`` gets those of factors·columns."""
    for j in range(len(columns)):
        total = 0.0
        for i in range(len(rows)):
            square = (columns[j, i] * factors[j]) * (columns[j, i] * factors[j])
            total += square * square
        norms[j] = sqrt(sqrt(total))
        factors[j] = factors[j] / norms[j] if total else 0.0
    for start in range(0, len(columns), 16):
        for i in range(len(rows)):
            for j in range(start, min(start + 16, len(columns))):
                rows[i, j] = columns[j, i] * factors[j]


def product_screen(features: QuadraticFeatures, null_residual: Floats) -> BoundingScreen:
    """The norm of a product is at most the product of its columns' 4-norms."""
    with np.errstate(all="ignore"):
        scale = np.maximum(features.columns.max(axis=1), -features.columns.min(axis=1))
        check_magnitude(features, scale.max() ** 2)
    scale[scale == 0] = 1.0
    rows, lengths = (
        np.empty(features.X.shape, np.float32 if features.rows <= 20_000 else np.float64),
        np.empty(len(scale)),
    )
    normalise(features.columns, 1 / scale, rows, lengths)

    def scaled(directions: Floats) -> np.ndarray:
        return np.array([weighted_scatter(rows, direction).take(features.upper) for direction in directions])

    norms = np.outer(scale * lengths, scale * lengths).take(features.upper)
    return BoundingScreen(features, null_residual, norms, scaled, scaled(null_residual), at_once=1)


def column_screen(features: LinearFeatures, null_residual: Floats) -> BoundingScreen:
    """For a null residual that sums to zero. Reading a large X takes as long as multiplying it by three vectors."""
    sums, squares, first = column_sums(null_residual[0], features.X)
    check_magnitude(features, sqrt(squares.max()))
    # About the mean. What is left of the square covers its rounding.
    norms = np.sqrt(squares - (1 - 1e-6) * (means := sums / features.rows) * sums + 1e-300)

    def scaled(directions: Floats) -> np.ndarray:
        return (features.correlate(directions) / norms).astype(np.float32)

    screen = BoundingScreen(features, null_residual, norms.copy(), scaled, (first / norms).astype(np.float32)[None], 3)
    screen.offset = float(np.abs(means / norms).max())
    return screen


Screen = ExactScreen | BoundingScreen


def screen_for(features: Features, null_residual: Floats, long: bool) -> Screen:
    """``long`` says that there is an intercept, and that many penalties will follow to repay the columns' norms."""
    if isinstance(features, QuadraticFeatures):
        return product_screen(features, null_residual)
    large = features.rows >= 500 and features.rows * features.count >= BEYOND_CACHE
    if isinstance(features, LinearFeatures) and large and long and len(null_residual) == 1:
        return column_screen(features, null_residual)
    return ExactScreen(features, null_residual)
