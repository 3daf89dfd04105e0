"""The variables that a Newton step may move, and their Gram matrix.

A variable is one candidate feature's coefficient in one score. Candidate 0 is the constant, so the intercepts are
variables like any other, but for their penalty.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import LANES, aligned, copy_into, cross_rows, dot_rows
from genvsdisc.solvers.logistic.loss import Point

PANEL = 24
"""Rows of the Gram matrix that are computed together."""


class Pool(NamedTuple):
    """The candidates' centred columns, in float32 or float64, the units of their violations, and their variables.

    ``coef``, ``gradient`` and ``working`` are [score, candidate]. ``earlier`` holds the first two at the penalty before
    the last, with zeros for candidates that came later. ``listed`` and ``amounts`` are room to work in.
    """

    columns: np.ndarray
    unit: Floats
    coef: Floats
    gradient: Floats
    working: Bools
    earlier: Floats
    listed: Ints
    amounts: Floats


class WorkingSet(NamedTuple):
    """Lists with room to spare, of which the first ``size[0]`` entries count.

    The Gram matrix covers the first ``size[1]``. It is the Hessian at an earlier point, whose ``chance`` and
    ``curvature`` are kept so that newcomers get matching entries. ``panel`` is room for rows of the columns' type.
    """

    size: Ints
    candidate: Ints
    score: Ints
    chance: Floats
    curvature: Floats
    panel: np.ndarray


def empty_working_set(room: int, scores: int, observations: int, precision: type) -> WorkingSet:
    (candidate, score), (chance, curvature) = np.empty((2, room), np.int64), np.empty((2, scores, observations))
    panel = aligned(min(room, PANEL), observations, precision)
    return WorkingSet(np.zeros(2, np.int64), candidate, score, chance, curvature, panel)


@bare_kernel
def members(working: WorkingSet, size: int, k: int, candidates: Ints, positions: Ints) -> int:
    """List those of the first ``size`` variables that belong to score k, and count them."""
    count = 0
    for a in range(size):
        candidates[count], positions[count] = working.candidate[a], a
        count += working.score[a] == k
    return count


@bare_kernel
def update_gradient(working: WorkingSet, pool: Pool, residual: Floats) -> None:
    listed, rounded = pool.listed[0], working.panel[0]
    for k in range(len(residual)):
        copy_into(rounded, residual[k])
        count = members(working, working.size[0], k, listed, pool.listed[1])
        dot_rows(pool.columns, listed[:count], rounded, pool.gradient[k])


@bare_kernel
def scan(pool: Pool, residual: Floats, rounded: np.ndarray) -> None:
    """Update the gradients outside the working set."""
    listed = pool.listed[0]
    for k in range(len(residual)):
        copy_into(rounded, residual[k])
        count = 0
        for j in range(len(pool.unit)):
            listed[count] = j
            count += not pool.working[k, j]
        dot_rows(pool.columns, listed[:count], rounded, pool.gradient[k])


@bare_kernel
def count_above(pool: Pool, cut: float, units: float) -> int:
    """How many outsiders have a gradient more than so many of their units above the cut."""
    count = 0
    for k in range(len(pool.gradient)):
        for j in range(len(pool.unit)):
            count += (abs(pool.gradient[k, j]) > cut + units * pool.unit[j]) & ~pool.working[k, j]
    return count


@bare_kernel
def raise_cut(pool: Pool, cut: float, limit: int) -> tuple[float, int]:
    """A cut that about ``limit`` outsiders pass at most, unless they tie, and the number that pass."""
    count, factor = count_above(pool, cut, 0.0), 2.0
    while count > limit and factor > 1.001:
        fewer = count_above(pool, cut * factor, 0.0)
        if 2 * fewer > limit:
            cut, count = cut * factor, fewer
        else:
            factor = sqrt(factor)
    return cut, count


@bare_kernel
def admit(working: WorkingSet, pool: Pool, cut: float) -> None:
    """Add the outsiders whose gradient passes the cut."""
    for k in range(len(pool.gradient)):
        for j in range(len(pool.unit)):
            if abs(pool.gradient[k, j]) > cut and not pool.working[k, j]:
                working.candidate[working.size[0]], working.score[working.size[0]] = j, k
                pool.working[k, j] = True
                working.size[0] += 1


@bare_kernel
def dismiss(working: WorkingSet, pool: Pool, cut: float) -> None:
    """Drop the zero coefficients whose gradient is under the cut. This voids the Gram matrix."""
    kept = 0
    for a in range(working.size[0]):
        j, k = working.candidate[a], working.score[a]
        stays = (pool.coef[k, j] != 0) | (abs(pool.gradient[k, j]) >= cut) | (j == 0)
        working.candidate[kept], working.score[kept], pool.working[k, j] = j, k, stays
        kept += stays
    working.size[0], working.size[1] = kept, 0


@bare_kernel
def complete_gram(gram: np.ndarray, working: WorkingSet, pool: Pool, weights: Floats, point: Point) -> None:
    """Compute the rows that the Gram matrix lacks. If it lacks all, it becomes the Hessian at this point."""
    size, covered = working.size[0], working.size[1]
    _, candidate, score, chance, curvature, panel = working
    columns, candidates, positions = pool.columns, pool.listed[0], pool.listed[1]
    for k in range(0 if covered else len(chance)):
        copy_into(chance[k], point.chance[k])
        copy_into(curvature[k], point.curvature[k])
    for start in range(covered, size, PANEL):
        stop = min(start + PANEL, size)
        for k in range(len(chance)):
            # Each column times the second derivative of the loss in its own score and score k.
            for a in range(start, stop):
                column, own, weighted = columns[candidate[a]], score[a], panel[a - start]
                if own == k:
                    for i in range(len(weights)):
                        weighted[i] = column[i] * curvature[k, i]
                else:
                    for i in range(len(weights)):
                        weighted[i] = -column[i] * weights[i] * chance[own, i] * chance[k, i]
            count = members(working, stop, k, candidates, positions)
            cross_rows(panel[: stop - start], columns, candidates[:count], gram[start:stop], positions[:count])
        for b in range(stop):
            for a in range(start if start > b else b + 1, stop):
                gram[b, a] = gram[a, b]
        for a in range(start, stop):
            # Rounding must not make the matrix indefinite.
            gram[a, a] += 1e-6 * gram[a, a] + 1e-30 if gram.itemsize == 4 else 1e-13 * gram[a, a] + 1e-200
    # Sweeps run on to a whole vector, and leftovers there could be slow to multiply.
    for a in range(size if covered < size else 0):
        for b in range(size, (size + LANES - 1) & -LANES):
            gram[a, b] = 0.0
    working.size[1] = size
