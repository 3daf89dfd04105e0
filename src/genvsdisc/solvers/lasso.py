"""The lasso on a small Gram matrix, min ½ xᵀGx − bᵀx + Σ penalty_k |x_k|, on which every solver's step rests.

Coordinate descent finds the signs cheaply, but crawls when G is ill-conditioned. So whenever it has cost as much as a
factorisation, the equations of the current signs are solved by Cholesky's method, and collinear columns cost little
more than independent ones.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel

NEWCOMERS, MOST_ROUNDS = 30, 50
# A pull towards the current point keeps a singular working set solvable, and turns "no minimum" into a long step.
DAMPING = 1e-9


class Lasso(NamedTuple):
    """A problem in reusable buffers, of which only the first ``size`` entries count.

    ``slack`` is b − Gx, and ``allowed`` is each variable's tolerance. ``support`` and ``spare`` are workspace.
    """

    gram: np.ndarray
    slack: np.ndarray
    penalties: Floats
    x: Floats
    allowed: Floats
    support: Ints
    spare: Floats


def empty_lasso(room: int, precision: type = np.float64) -> Lasso:
    """Return buffers for so many variables. ``precision`` is that of G and the slack."""
    penalties, x, allowed = np.empty((3, room))
    support, spare = np.empty(room, np.int64), np.empty(room * (room + 3))
    return Lasso(np.empty((room, room), precision), np.empty(room, precision), penalties, x, allowed, support, spare)


def solve_on(hessian: Floats, gradient: Floats, penalties: Floats, start: Floats, tol: float) -> Floats:
    """Minimise the quadratic about ``start`` plus Σ penalties·|x|. The Hessian must have a positive diagonal."""
    size = len(start)
    lasso = empty_lasso(size)._replace(gram=hessian, slack=-gradient, penalties=penalties, x=start.copy())
    lasso.allowed[:] = tol
    np.fill_diagonal(hessian, hessian.diagonal() * (1 + DAMPING))
    solve_lasso(lasso, size, 6 + size // 3, MOST_ROUNDS)
    return lasso.x


def allowed_residuals(weights: Floats, tol: float) -> Floats:
    """Return tolerances that mean ``tol`` on the standardised scale and, if rounding allows, in the original units."""
    return np.clip(tol * weights, min(tol, 1e-11), tol)


def kkt_violations(gradient: Floats, coef: Floats, penalties: float | Floats) -> Floats:
    """Return each entry's distance from the optimality conditions of a loss plus Σ penalties·|coef|."""
    signs = np.sign(coef)
    return np.maximum(np.abs(gradient + penalties * signs) - penalties * (signs == 0), 0.0)


def working_set(coef: Floats, priority: Floats) -> Ints:
    """Return the non-zeros, and those of the others that have the highest priority above 0."""
    held = coef != 0
    chosen = np.flatnonzero(held | (priority > 0))
    room = NEWCOMERS + 3 * np.count_nonzero(held) // 2
    if len(chosen) <= room:
        return chosen
    return np.sort(chosen[np.argpartition(np.where(held[chosen], -np.inf, -priority[chosen]), room)[:room]])


@kernel
def violation(gradient: float, coef: float, penalty: float) -> float:
    """Return ``kkt_violations`` for one entry, or a negative number in place of zero."""
    return abs(gradient) - penalty if coef == 0 else abs(gradient + np.copysign(penalty, coef))


@kernel
def soft_threshold(value: float, threshold: float) -> float:
    clipped = value if value < threshold else threshold
    return value - (clipped if clipped > -threshold else -threshold)


@kernel
def four_after(start: int, stop: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Return four indices that repeat the last at ``stop``. Being unsigned spares them the test for a negative one."""
    last = stop - 1
    return (
        np.uint64(start),
        np.uint64(min(start + 1, last)),
        np.uint64(min(start + 2, last)),
        np.uint64(min(start + 3, last)),
    )


@kernel
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Do ``target[:] = source``, which Numba would take seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def add_multiple(target: np.ndarray, amount: float, source: np.ndarray) -> None:
    factor = source.dtype.type(amount)
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def dot(left: Floats, right: Floats) -> float:
    """Return the inner product over the length of ``left``. Numba's own would load SciPy."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def combine_rows(matrix: np.ndarray, rows: Ints, amounts: Floats, out: np.ndarray) -> None:
    """Set out = amounts @ matrix[rows] in the matrix's precision, four rows to a pass."""
    real = matrix.dtype.type
    for i in range(len(out)):
        out[i] = 0
    for start in range(0, len(rows), 4):
        a, b, c, d = four_after(start, len(rows))
        p, q, r, s = (
            real(amounts[a]),
            real(amounts[b] * (b > a)),
            real(amounts[c] * (c > b)),
            real(amounts[d] * (d > c)),
        )
        e, f, g, h = rows[a], rows[b], rows[c], rows[d]
        for i in range(len(out)):
            out[i] += p * matrix[e, i] + q * matrix[f, i] + r * matrix[g, i] + s * matrix[h, i]


@kernel
def multiply_rows(left: np.ndarray, matrix: np.ndarray, rows: Ints, out: np.ndarray, places: Ints) -> None:
    """Set out[:, places] = left @ matrix[rows[places]].T, in tiles of three by four that fill the vector registers."""
    for start in range(0, len(places), 4):
        # A gradient follows ``combine_rows``, which has left the last rows in the cache.
        a, b, c, d = four_after(start if len(left) > 1 else ((len(places) - 1) & -4) - start, len(places))
        e, f, g, h = places[a], places[b], places[c], places[d]
        p, q, r, s = matrix[rows[e]], matrix[rows[f]], matrix[rows[g]], matrix[rows[h]]
        for u in range(0, len(left), 3):
            _, v, w, _ = four_after(u, len(left))
            up = uq = ur = us = vp = vq = vr = vs = wp = wq = wr = ws = matrix.dtype.type(0)
            if v == u:
                for i in range(len(p)):
                    x = left[u, i]
                    up, uq, ur, us = up + x * p[i], uq + x * q[i], ur + x * r[i], us + x * s[i]
            else:
                for i in range(len(p)):
                    x, y, z = left[u, i], left[v, i], left[w, i]
                    up, uq, ur, us = up + x * p[i], uq + x * q[i], ur + x * r[i], us + x * s[i]
                    vp, vq, vr, vs = vp + y * p[i], vq + y * q[i], vr + y * r[i], vs + y * s[i]
                    wp, wq, wr, ws = wp + z * p[i], wq + z * q[i], wr + z * r[i], ws + z * s[i]
                out[w, e], out[w, f], out[w, g], out[w, h] = wp, wq, wr, ws
                out[v, e], out[v, f], out[v, g], out[v, h] = vp, vq, vr, vs
            out[u, e], out[u, f], out[u, g], out[u, h] = up, uq, ur, us


@kernel
def solve_lasso(lasso: Lasso, size: int, sweeps: int, rounds: int) -> bool:
    """Improve x and its slack, in rounds of so many sweeps and one exact step.

    Return False if G turns out not to be positive definite.
    """
    for _ in range(rounds):
        for k in range(size):
            lasso.spare[k] = 1 / lasso.gram[k, k]
        for _ in range(sweeps):
            if _sweep(lasso, size):
                return True
        if not _solve_for_signs(lasso, size):
            return False
    return True


@kernel
def _move(lasso: Lasso, k: np.uint64, slack: float) -> float:
    """Move one coordinate to its minimum, and return the change. ``spare`` holds the reciprocals of G's diagonal."""
    old, inverse = lasso.x[k], lasso.spare[k]
    lasso.x[k] = new = soft_threshold(old + slack * inverse, lasso.penalties[k] * inverse)
    return lasso.gram.dtype.type(new - old)


@kernel
def _sweep(lasso: Lasso, size: int) -> bool:
    """Update each coordinate, and return whether x is then optimal. One pass over the slack serves four updates."""
    gram, slack, penalties, x, allowed, _, _ = lasso
    for first in range(0, size, 4):
        a, b, c, d = four_after(first, size)
        p = _move(lasso, a, slack[a])
        q = _move(lasso, b, slack[b] - p * gram[a, b])
        r = _move(lasso, c, slack[c] - p * gram[a, c] - q * gram[b, c])
        s = _move(lasso, d, slack[d] - p * gram[a, d] - q * gram[b, d] - r * gram[c, d])
        for i in range(size):
            slack[i] -= p * gram[a, i] + q * gram[b, i] + r * gram[c, i] + s * gram[d, i]
    unsolved = 0
    for k in range(size):
        unsolved += not violation(-slack[k], x[k], penalties[k]) <= allowed[k]
    return unsolved == 0


@kernel
def _solve_for_signs(lasso: Lasso, size: int) -> bool:
    """Minimise over the non-zeros of x without letting one change sign: an entry that reaches zero stays there."""
    gram, slack, penalties, x, _, support, spare = lasso
    count = 0
    for k in range(size):
        support[count] = k
        count += x[k] != 0 or penalties[k] == 0
    parts = spare[: count * (count + 3)].reshape(count + 3, count)
    upper, downhill, before, step = parts[:count], parts[-1], parts[-2], parts[-3]
    for a in range(count):
        k = support[a]
        before[a], downhill[a] = x[k], slack[k] - np.copysign(penalties[k], x[k])
        for b in range(a, count):
            upper[a, b] = gram[k, support[b]]
    definite = _factorise(upper)
    for _ in range(count):
        copy_into(step, downhill)
        _solve_factored(upper, step)
        length, blocking = 1.0, -1
        for a in range(count):
            coef = x[support[a]]
            if penalties[support[a]] > 0 and coef * (coef + length * step[a]) < 0:
                length, blocking = -coef / step[a], a
        for a in range(count):
            x[support[a]] += length * step[a]
            downhill[a] *= 1 - length
        if blocking < 0:
            break
        x[support[blocking]] = downhill[blocking] = 0.0
        _eliminate(upper, blocking)
    for a in range(count):
        add_multiple(slack[:size], before[a] - x[support[a]], gram[support[a]])
    return definite


@kernel
def _factorise(upper: Floats) -> bool:
    """Overwrite the upper triangle of A with U, where UᵀU = A, and return whether A is positive definite.

    A pivot that is lost to rounding is replaced by a small one.
    """
    definite = True
    for a in range(len(upper)):
        row = upper[a, a:]
        floor = 1e-14 * row[0]
        for b in range(a):
            add_multiple(row, -upper[b, a], upper[b, a:])
        definite &= row[0] > 0
        row[0] = max(abs(row[0]), floor)
        shrink = 1 / sqrt(row[0])
        for c in range(len(row)):
            row[c] *= shrink
    return definite


@kernel
def _solve_factored(upper: Floats, x: Floats) -> None:
    """Overwrite x with (UᵀU)⁻¹x."""
    for a in range(len(x)):
        x[a] /= upper[a, a]
        add_multiple(x[a + 1 :], -x[a], upper[a, a + 1 :])
    for a in range(len(x) - 1, -1, -1):
        x[a] = (x[a] - dot(upper[a, a + 1 :], x[a + 1 :])) / upper[a, a]


@kernel
def _eliminate(upper: Floats, gone: int) -> None:
    """Make U the factor of A without one variable, by rotating its row into the rows below."""
    for a in range(gone + 1, len(upper)):
        row, spare = upper[a, a:], upper[gone, a:]
        length = sqrt(row[0] ** 2 + spare[0] ** 2)
        cos, sin = row[0] / length, spare[0] / length
        for b in range(len(row)):
            row[b], spare[b] = cos * row[b] + sin * spare[b], cos * spare[b] - sin * row[b]
    for a in range(len(upper)):
        upper[a, gone] = upper[gone, a] = 0.0
    upper[gone, gone] = 1.0
