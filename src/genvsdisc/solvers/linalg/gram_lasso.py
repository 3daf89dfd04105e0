"""The subproblem of a proximal Newton step: an elastic net on a Gram matrix G.

Minimise g'(z − w) + (z − w)'G(z − w)/2 + Σ l1ₐ|zₐ| + l2ₐzₐ²/2 over z. Coordinate descent finds the signs and is
usually enough. Once it has cost as much as a factorisation, a Cholesky solve on the support finishes the job, so
collinear columns cost little more than independent ones.
"""

from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import LANES, add_multiple, aligned, four_after
from genvsdisc.solvers.linalg.support_step import descend_on_support, factorise

ROUNDS = 8


class Subproblem(NamedTuple):
    """Arrays with room to spare, of which the first ``size`` entries count.

    ``z`` starts at w, and ``bend`` holds G(z − w). A violation counts in multiples of its variable's ``unit``.
    ``support`` and ``spare`` are room to work in.
    """

    gram: np.ndarray
    gradient: Floats
    l1: Floats
    l2: Floats
    unit: Floats
    z: Floats
    bend: np.ndarray
    support: Ints
    spare: Floats


def empty_subproblem(room: int, precision: type) -> Subproblem:
    """``room`` is a multiple of LANES."""
    matrix, (gradient, l1, l2, unit, z) = aligned(room + 1, room, precision), np.empty((5, room))
    support, spare = np.empty(room, np.int64), np.empty(room * (room + 3))
    return Subproblem(matrix[1:], gradient, l1, l2, unit, z, matrix[0], support, spare)


@bare_kernel
def violation(gradient: float, coef: float, l1: float) -> float:
    """The distance from −gradient to the subdifferential of l1·|coef|."""
    above, below = gradient + (l1 if coef > 0 else -l1), -gradient - (-l1 if coef < 0 else l1)
    return above if above > 0 else below if below > 0 else 0.0


@bare_kernel
def update(problem: Subproblem, a: np.uint64, bend: float) -> float:
    """Move coordinate a to its minimum, given its entry of G(z − w). Returns the change."""
    old, l1 = problem.z[a], problem.l1[a]
    pull = problem.gram[a, a] * old - problem.gradient[a] - bend
    clipped = pull if pull < l1 else l1
    problem.z[a] = new = (pull - (clipped if clipped > -l1 else -l1)) * problem.spare[a]
    return new - old


@bare_kernel
def sweep(problem: Subproblem, size: int, tol: float) -> bool:
    """Update each coordinate, with 1/(Gₐₐ + l2ₐ) in ``spare``. Returns whether no violation is left above tol.

    Four at a time, each allowing for those before it, so that one pass over ``bend`` serves all four.
    """
    gram, gradient, l1, l2, unit, z, bend, _, _ = problem
    for first in range(0, size, 4):
        a, b, c, d = four_after(first, size)
        of_a = update(problem, a, bend[a] + 0.0)
        of_b = update(problem, b, bend[b] + of_a * gram[a, b])
        of_c = update(problem, c, bend[c] + of_a * gram[a, c] + of_b * gram[b, c])
        of_d = update(problem, d, bend[d] + of_a * gram[a, d] + of_b * gram[b, d] + of_c * gram[c, d])
        rounded = gram.dtype.type
        p, q, r, s = rounded(of_a), rounded(of_b), rounded(of_c), rounded(of_d)
        for i in range((size + LANES - 1) & -LANES):
            bend[i] += p * gram[a, i] + q * gram[b, i] + r * gram[c, i] + s * gram[d, i]
    unsolved = 0
    for i in range(size):
        unsolved += violation(gradient[i] + bend[i] + l2[i] * z[i], z[i], l1[i]) > tol * unit[i]
    return unsolved == 0


@bare_kernel
def solve_on_support(problem: Subproblem, size: int) -> None:
    gram, gradient, l1, l2, _, z, bend, support, spare = problem
    count = 0
    for a in range(size):
        support[count] = a
        count += z[a] != 0 or l1[a] == 0
    parts = spare[: count * (count + 3)].reshape(count + 3, count)
    upper, downhill, before = parts[:count], parts[count], parts[count + 1]
    for row in range(count):
        a = support[row]
        for column in range(row, count):
            upper[row, column] = gram[a, support[column]]
        upper[row, row] += l2[a]
        downhill[row], before[row] = -(gradient[a] + bend[a] + l2[a] * z[a] + (l1[a] if z[a] > 0 else -l1[a])), z[a]
    factorise(upper)
    descend_on_support(upper, downhill, support[:count], l1, z, parts[count + 2])
    for row in range(count):
        add_multiple(bend[:size], z[support[row]] - before[row], gram[support[row]])


@bare_kernel
def solve_subproblem(problem: Subproblem, size: int, tol: float) -> None:
    # Among equally good solutions of an unpenalised problem, the direct solve treats duplicated columns alike.
    direct = problem.l1[size - 1] == 0 and size <= 100
    sweeps = 3 * (problem.l2[size - 1] > 0) if direct else 3 + size // 6
    for _ in range(ROUNDS):
        for a in range(size):
            problem.spare[a] = 1 / (problem.gram[a, a] + problem.l2[a])
        for _ in range(sweeps):
            if sweep(problem, size, tol):
                return
        solve_on_support(problem, size)
        sweeps = 3
        if direct:
            return
