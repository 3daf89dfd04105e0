"""The subproblem of a proximal Newton step: an elastic net on a Gram matrix G.

Minimise g'(z − w) + (z − w)'G(z − w)/2 + Σ l1ₐ|zₐ| + l2ₐzₐ²/2 over z. Coordinate descent finds the signs and is
usually enough. Once it has cost as much as a factorisation, a Cholesky solve on the support finishes the job, so
collinear columns cost little more than independent ones.
"""

from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.row_products import add_multiple
from genvsdisc.solvers.linalg.support_step import descend_on_support, factorise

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
