"""Check that the features outside the pool are right to be zero, and rank them for the next penalties.

A screen's ``pressure`` is each outsider's |gradient| as it would be at the screen's ``penalty``, and zero for a
candidate. ``excess`` returns the largest |gradient| − l1 among outsiders at each penalty, or zero if none is positive.
"""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.logistic.features import (
    Features,
    LinearFeatures,
    QuadraticFeatures,
    check_magnitude,
    weighted_scatter,
)

LARGEST_BASIS = 32
SUSPECTS_AT_ONCE = 2_000_000
"""The most entries of suspect features that are formed together."""


def null_pressure(features: Features, residual: Floats) -> tuple[Floats, float]:
    """Each feature's largest |gradient|, and the largest of all. This first pass also checks that X is finite."""
    with np.errstate(all="ignore"):
        gradient = np.abs(features.correlate(residual))
    pressure = gradient[0] if len(gradient) == 1 else gradient.max(axis=0)
    largest = float(pressure[pressure.argmax()])
    check_magnitude(features, largest)
    return pressure, largest


@kernel
def summarise(gradients: Floats, l1: Floats, pressure: Floats) -> Floats:
    """The excess at each penalty, from gradients[penalty, score, feature]. Also fills in the pressure."""
    excess = np.empty(len(l1))
    for j in range(len(pressure)):
        pressure[j] = 0.0
    for t in range(len(l1)):
        excess[t], factor = 0.0, l1[-1] / l1[t]
        for k in range(gradients.shape[1]):
            violators = 0
            for j in range(len(pressure)):
                size = abs(gradients[t, k, j])
                pressure[j] = max(pressure[j], factor * size)
                violators += size > l1[t]
            for j in range(len(pressure) if violators else 0):
                excess[t] = max(excess[t], abs(gradients[t, k, j]) - l1[t])
    return excess


class ExactScreen:
    """Computes every gradient, for a block of penalties in one pass."""

    def __init__(self, features: LinearFeatures, null_residual: Floats) -> None:
        self.features = features
        self.pressure, self.penalty = null_pressure(features, null_residual)

    def excess(self, residuals: Floats, l1: Floats, chosen: Ints) -> Floats:
        gradients = self.features.correlate(residuals.reshape(-1, residuals.shape[2]))
        gradients[:, chosen] = 0.0
        self.penalty = l1[-1]
        return summarise(gradients.reshape(*residuals.shape[:2], -1), l1, self.pressure)


@kernel
def find_suspects(estimates: np.ndarray, slack: Floats, l1: Floats, norms: Floats, pressure: Floats) -> Ints:
    """The features for which norm·(|estimate| + slack) passes l1 in some row. Also fills in the pressure."""
    suspects, count, bound = np.empty(len(norms), np.int64), 0, np.empty(1024)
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
            suspects[count] = start + j
            count += bound[j] * norms[start + j] > 1
    return suspects[:count]


class BoundingScreen:
    """Clears most products by a bound, and computes the gradients of the rest in float64.

    The residuals of a path lie close to a few directions q, whose gradients are kept. If r = Σ c·q + e, a feature f has
    |f'r| ≤ |Σ c·f'q| + ‖f‖‖e‖. Columns are scaled to unit 4-norm, so that ‖f‖ ≤ 1 and float32 cannot overflow. Its
    worst rounding error joins ‖e‖.
    """

    def __init__(self, features: QuadraticFeatures, null_residual: Floats) -> None:
        self.features, rows = features, len(features.X)
        with np.errstate(all="ignore"):
            scale = np.maximum(features.columns.max(axis=1), -features.columns.min(axis=1))
            check_magnitude(features, scale.max() ** 2)
        scale[scale == 0] = 1.0
        precision = np.float32 if rows <= 20_000 else np.float64
        self.rows = np.empty(features.X.shape, precision)
        scale *= normalise(features.columns, 1 / scale, self.rows)
        self.norms = np.outer(scale, scale).take(features.upper)
        self.rounding = (rows + LARGEST_BASIS + 16) * float(np.finfo(precision).eps)
        self.directions = np.empty((LARGEST_BASIS + len(null_residual), rows))
        self.gradients = np.empty((len(self.directions), features.count), precision)
        self.size = 0
        for residual in null_residual:
            self.extend(residual)
        lengths = np.linalg.norm(null_residual, axis=1, keepdims=True)
        self.pressure = np.abs(self.gradients[: self.size] * lengths).max(axis=0) * self.norms
        self.penalty = float(self.pressure.max())

    def extend(self, direction: Floats) -> None:
        self.directions[self.size] = direction / np.linalg.norm(direction)
        self.gradients[self.size] = weighted_scatter(self.rows, self.directions[self.size]).take(self.features.upper)
        self.size += 1

    def suspects(self, residuals: Floats, l1: Floats) -> Ints:
        """Add directions until it is cheaper to compute the remaining suspects than one more full product."""
        if self.size > LARGEST_BASIS - 8:
            self.size = 1
        while True:
            basis = self.directions[: self.size]
            shares = np.linalg.solve(basis @ basis.T + 1e-12 * np.eye(self.size), basis @ residuals.T).T
            missed = residuals - shares @ basis
            lengths, rounding = np.linalg.norm(missed, axis=1), self.rounding * np.abs(shares).sum(axis=1)
            estimates = shares.astype(self.gradients.dtype) @ self.gradients[: self.size]
            found = find_suspects(estimates, lengths + rounding, l1, self.norms, self.pressure)
            # Features that pass the penalty by their estimate stay suspects whatever is added.
            avoidable = np.count_nonzero(self.pressure[found] < l1[-1])
            few = avoidable * (len(l1) + 12) <= self.features.count
            if few or self.size == len(self.directions) or (lengths <= rounding).all():
                return found
            self.extend(missed[(lengths / l1).argmax()])

    def excess(self, residuals: Floats, l1: Floats, chosen: Ints) -> Floats:
        count, scores, rows = residuals.shape
        self.norms[chosen] = 0.0
        residuals = residuals.reshape(-1, rows)
        suspects, excess = self.suspects(residuals, np.repeat(l1, scores)), np.zeros(count)
        at_once = max(1, SUSPECTS_AT_ONCE // rows)
        for start in range(0, len(suspects), at_once):
            part = suspects[start : start + at_once]
            columns, pressure = np.empty((len(part), rows)), np.empty(len(part))
            self.features.form(part, columns)
            excess = np.maximum(excess, summarise((residuals @ columns.T).reshape(count, scores, -1), l1, pressure))
            self.pressure[part] = pressure
        self.penalty = l1[-1]
        return excess


@kernel
def normalise(columns: Floats, shrink: Floats, rows: np.ndarray) -> Floats:
    """Write the columns, transposed and of unit 4-norm, into ``rows``. Returns the 4-norms of shrink·columns."""
    norms, factors = np.empty(len(columns)), np.empty(len(columns))
    for j in range(len(columns)):
        total = 0.0
        for i in range(len(rows)):
            square = (columns[j, i] * shrink[j]) * (columns[j, i] * shrink[j])
            total += square * square
        norms[j] = np.sqrt(np.sqrt(total))
        factors[j] = shrink[j] / norms[j] if total else 0.0
    for start in range(0, len(columns), 16):
        for i in range(len(rows)):
            for j in range(start, min(start + 16, len(columns))):
                rows[i, j] = columns[j, i] * factors[j]
    return norms


Screen = ExactScreen | BoundingScreen


def screen_for(features: Features, null_residual: Floats) -> Screen:
    if isinstance(features, LinearFeatures):
        return ExactScreen(features, null_residual)
    return BoundingScreen(features, null_residual)
