"""The subproblem of a proximal Newton step: an elastic net on a Gram matrix G.

Minimise g'(z − w) + (z − w)'G(z − w)/2 + Σ l1ₐ|zₐ| + l2ₐzₐ²/2 over z. Coordinate descent finds the signs and is
usually enough. Once it has cost as much as a factorisation, a Cholesky solve on the support finishes the job, so
collinear columns cost little more than independent ones.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.row_products import add_multiple, copy_into

ROUNDS = 8
SKIP = 0.5
"""A coordinate is left alone while its violation is under this share of the tolerance."""


class Subproblem(NamedTuple):
    """``z`` starts at w, and ``bend`` holds G(z − w). A violation counts in multiples of its variable's ``unit``."""

    gram: np.ndarray
    gradient: Floats
    l1: Floats
    l2: Floats
    unit: Floats
    z: Floats
    bend: np.ndarray


@kernel
def violation(gradient: float, coef: float, l1: float) -> float:
    """The distance from −gradient to the subdifferential of l1·|coef|."""
    low, high = (l1 if coef > 0 else -l1), (-l1 if coef < 0 else l1)
    return max(gradient + low, -gradient - high, 0.0)


@kernel
def sweep(problem: Subproblem, tol: float) -> bool:
    """Update each coordinate whose violation matters. Returns whether none is left above tol."""
    gram, gradient, l1, l2, unit, z, bend = problem
    for a in range(len(z)):
        slope = gradient[a] + bend[a]
        if violation(slope + l2[a] * z[a], z[a], l1[a]) > SKIP * tol * unit[a]:
            pull = gram[a, a] * z[a] - slope
            new = (max(pull - l1[a], 0.0) + min(pull + l1[a], 0.0)) / (gram[a, a] + l2[a])
            amount = gram.dtype.type(new - z[a])
            for b in range(len(z)):
                bend[b] += amount * gram[a, b]
            z[a] = new
    unsolved = 0
    for a in range(len(z)):
        unsolved += violation(gradient[a] + bend[a] + l2[a] * z[a], z[a], l1[a]) > tol * unit[a]
    return unsolved == 0


@kernel
def factorise(upper: Floats) -> None:
    """Overwrite the upper triangle of A with U, where U'U = A. A pivot lost to rounding is replaced by a small one."""
    size = len(upper)
    for a in range(size):
        row = upper[a, a:]
        floor = 1e-14 * row[0]
        for b in range(0, a - 3, 4):
            p, q, r, s = upper[b, a:], upper[b + 1, a:], upper[b + 2, a:], upper[b + 3, a:]
            of_p, of_q, of_r, of_s = p[0], q[0], r[0], s[0]
            for c in range(len(row)):
                row[c] -= of_p * p[c] + of_q * q[c] + of_r * r[c] + of_s * s[c]
        for b in range(a - a % 4, a):
            add_multiple(row, -upper[b, a], upper[b, a:])
        row[0] = max(abs(row[0]), floor)
        shrink = 1 / sqrt(row[0])
        for c in range(len(row)):
            row[c] *= shrink


@kernel
def solve_factored(upper: Floats, x: Floats) -> None:
    """Overwrite x with (U'U)⁻¹x."""
    for a in range(len(x)):
        x[a] /= upper[a, a]
        add_multiple(x[a + 1 :], -x[a], upper[a, a + 1 :])
    for a in range(len(x) - 1, -1, -1):
        row, known = upper[a, a + 1 :], x[a + 1 :]
        total = 0.0
        for b in range(len(known)):
            total += row[b] * known[b]
        x[a] = (x[a] - total) / upper[a, a]


@kernel
def eliminate(upper: Floats, gone: int) -> None:
    """Make U the factor of A without one variable, by rotating its row into the rows below."""
    for a in range(gone + 1, len(upper)):
        row, spare = upper[a, a:], upper[gone, a:]
        length = sqrt(row[0] * row[0] + spare[0] * spare[0])
        cos, sin = row[0] / length, spare[0] / length
        for b in range(len(row)):
            row[b], spare[b] = cos * row[b] + sin * spare[b], cos * spare[b] - sin * row[b]
    for a in range(len(upper)):
        upper[a, gone] = upper[gone, a] = 0.0
    upper[gone, gone] = 1.0


@kernel
def descend_on_support(upper: Floats, downhill: Floats, support: Ints, l1: Floats, z: Floats) -> None:
    """Go to the minimum for the present signs. A coefficient that reaches zero on the way stays there."""
    step = np.empty(len(support))
    for _ in range(len(support)):
        copy_into(step, downhill)
        solve_factored(upper, step)
        length, blocking = 1.0, -1
        for a in range(len(support)):
            coef = z[support[a]]
            if l1[support[a]] > 0 and coef * (coef + length * step[a]) < 0:
                length, blocking = -coef / step[a], a
        for a in range(len(support)):
            z[support[a]] += length * step[a]
            downhill[a] *= 1 - length
        if blocking < 0:
            return
        z[support[blocking]] = downhill[blocking] = 0.0
        eliminate(upper, blocking)


@kernel
def solve_on_support(problem: Subproblem) -> None:
    gram, gradient, l1, l2, _, z, bend = problem
    support, before, size = np.empty(len(z), np.int64), np.empty(len(z)), 0
    for a in range(len(z)):
        support[size], before[a] = a, z[a]
        size += z[a] != 0 or l1[a] == 0
    upper, downhill = np.empty((size, size)), np.empty(size)
    for row in range(size):
        a = support[row]
        for column in range(row, size):
            upper[row, column] = gram[a, support[column]]
        upper[row, row] += l2[a]
        downhill[row] = -(gradient[a] + bend[a] + l2[a] * z[a] + (l1[a] if z[a] > 0 else -l1[a]))
    factorise(upper)
    descend_on_support(upper, downhill, support[:size], l1, z)
    for a in range(len(z)):
        add_multiple(bend, z[a] - before[a], gram[a])


@kernel
def solve_subproblem(problem: Subproblem, tol: float) -> None:
    size = len(problem.z)
    # Among equally good solutions of a smooth problem, the direct solve treats duplicated columns alike.
    sweeps = 0 if problem.l1[size - 1] == 0 and size <= 100 else 3 + size // 6
    for _ in range(ROUNDS):
        for _ in range(sweeps):
            if sweep(problem, tol):
                return
        solve_on_support(problem)
        if sweeps == 0 or sweep(problem, tol):
            return
        sweeps = 2
