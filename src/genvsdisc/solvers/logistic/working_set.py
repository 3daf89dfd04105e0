"""The variables that a Newton step may move, and their Gram matrix.

A variable is one candidate feature's coefficient in one score. Candidate 0 is the constant, so the intercepts are
variables like any other, but for their penalty.
"""

from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.row_products import copy_into, cross_rows, dot_rows
from genvsdisc.solvers.logistic.loss import Labels, Point

PANEL = 24
"""Rows of the Gram matrix that are computed together."""


class Pool(NamedTuple):
    """The candidates: a centred column in each row, the unit of its violation, and its gradient for each score."""

    columns: Floats
    unit: Floats
    gradient: Floats
    working: Bools


class WorkingSet(NamedTuple):
    """Arrays with room to spare, of which the first ``size[0]`` entries count.

    ``rows`` and ``gram`` are float32 or float64. The Gram matrix is the Hessian at an earlier point, whose ``chance``
    and ``curvature`` are kept so that newcomers get matching entries. It covers the first ``size[1]`` variables.
    """

    size: Ints
    candidate: Ints
    score: Ints
    coef: Floats
    gradient: Floats
    rows: np.ndarray
    gram: np.ndarray
    chance: Floats
    curvature: Floats


def empty_working_set(room: int, scores: int, observations: int, dtype: type) -> WorkingSet:
    return WorkingSet(
        np.zeros(2, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room),
        np.empty(room),
        np.empty((room, observations), dtype),
        np.empty((room, room), dtype),
        np.empty((scores, observations)),
        np.empty((scores, observations)),
    )


def with_room(old: WorkingSet, room: int) -> WorkingSet:
    size, covered = old.size
    scores, observations = old.chance.shape
    new = empty_working_set(room, scores, observations, old.rows.dtype.type)
    for name in ("candidate", "score", "coef", "gradient", "rows"):
        getattr(new, name)[:size] = getattr(old, name)[:size]
    new.gram[:covered, :covered] = old.gram[:covered, :covered]
    return new._replace(size=old.size, chance=old.chance, curvature=old.curvature)


@kernel
def positions_of(values: np.ndarray, wanted: int | np.int64) -> Ints:
    found, count = np.empty(len(values), np.int64), 0
    for a in range(len(values)):
        found[count] = a
        count += values[a] == wanted
    return found[:count]


@kernel
def scan(pool: Pool, residual: Floats, l1: float) -> float:
    """Update the gradients outside the working set. Returns the largest violation there."""
    worst = 0.0
    for k in range(len(residual)):
        outside = positions_of(pool.working[k], np.int64(0))
        dot_rows(pool.columns, outside, residual[k], pool.gradient[k])
        for j in outside:
            worst = max(worst, (abs(pool.gradient[k, j]) - l1) / pool.unit[j])
    return worst


@kernel
def count_above(pool: Pool, cut: float) -> int:
    count = 0
    for k in range(pool.gradient.shape[0]):
        for j in range(pool.gradient.shape[1]):
            count += (abs(pool.gradient[k, j]) > cut) & ~pool.working[k, j]
    return count


@kernel
def raise_cut(pool: Pool, cut: float, limit: int) -> tuple[float, int]:
    """A cut that about ``limit`` outsiders pass at most, unless they tie, and the number that pass."""
    count, factor = count_above(pool, cut), 2.0
    while count > limit and factor > 1.001:
        fewer = count_above(pool, cut * factor)
        if fewer > limit // 2:
            cut, count = cut * factor, fewer
        else:
            factor = np.sqrt(factor)
    return cut, count


@kernel
def admit(working: WorkingSet, pool: Pool, cut: float) -> None:
    """Add the outsiders whose gradient passes the cut."""
    for k in range(pool.gradient.shape[0]):
        for j in range(pool.gradient.shape[1]):
            if abs(pool.gradient[k, j]) > cut and not pool.working[k, j]:
                a = working.size[0]
                working.candidate[a], working.score[a] = j, k
                working.coef[a], working.gradient[a] = 0.0, pool.gradient[k, j]
                copy_into(working.rows[a], pool.columns[j])
                pool.working[k, j] = True
                working.size[0] += 1


@kernel
def dismiss(working: WorkingSet, pool: Pool, cut: float) -> None:
    """Drop the zero coefficients whose gradient is under the cut. This voids the Gram matrix."""
    size, candidate, score, coef, gradient, rows = working[:6]
    for a in range(size[0] - 1, -1, -1):
        if coef[a] == 0 and abs(gradient[a]) < cut and candidate[a] != 0:
            pool.working[score[a], candidate[a]] = False
            pool.gradient[score[a], candidate[a]] = gradient[a]
            size[0] -= 1
            last = size[0]
            candidate[a], score[a], coef[a], gradient[a] = candidate[last], score[last], coef[last], gradient[last]
            copy_into(rows[a], rows[last])
    size[1] = 0


@kernel
def weigh_row(working: WorkingSet, weights: Floats, a: int, k: int, out: np.ndarray) -> None:
    """Variable a's column times the second derivative of the loss in its own score and score k."""
    own, rows, chance, curvature = working.score[a], working.rows, working.chance, working.curvature
    if own == k:
        for i in range(len(out)):
            out[i] = rows[a, i] * curvature[k, i]
    else:
        for i in range(len(out)):
            out[i] = -rows[a, i] * weights[i] * chance[own, i] * chance[k, i]


@kernel
def complete_gram(working: WorkingSet, labels: Labels, point: Point) -> None:
    """Compute the rows that the Gram matrix lacks. If it lacks all, it becomes the Hessian at this point."""
    size, covered, gram = working.size[0], working.size[1], working.gram
    if covered == 0:
        for k in range(len(point.chance)):
            copy_into(working.chance[k], point.chance[k])
            copy_into(working.curvature[k], point.curvature[k])
    # Rounding must not make the matrix indefinite.
    damping = 1e-6 if gram.itemsize == 4 else 1e-13
    weighted = np.empty((min(PANEL, size - covered), working.rows.shape[1]), gram.dtype)
    for start in range(covered, size, PANEL):
        stop = min(start + PANEL, size)
        for k in range(len(point.chance)):
            for a in range(start, stop):
                weigh_row(working, labels.weights, a, k, weighted[a - start])
            cross_rows(weighted[: stop - start], working.rows, positions_of(working.score[:stop], k), gram[start:stop])
        for b in range(stop):
            for a in range(max(start, b + 1), stop):
                gram[b, a] = gram[a, b]
        for a in range(start, stop):
            gram[a, a] = gram[a, a] * (1 + damping) + (1e-30 if gram.itemsize == 4 else 1e-200)
    working.size[1] = size
