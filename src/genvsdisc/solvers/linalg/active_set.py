"""The lasso on a small Gram matrix: min ½ xᵀGx − bᵀx + Σ penalty_k |x_k|.

Coordinate descent finds the signs cheaply, but crawls when G is ill-conditioned. So whenever it has cost as much as
a factorisation, the equations of the current signs are solved exactly.

Every function works on the first ``size`` entries of its arrays, so that callers can reuse one buffer.
"""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.compilation import kernel

MOST_ROUNDS = 50


@kernel
def solve_lasso(gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int, tol: float) -> bool:
    """Improve x, and ``slack`` = b − Gx with it. G has a unit diagonal; False means it is not positive definite."""
    for _ in range(MOST_ROUNDS):
        for _ in range(6 + size // 8):
            _descend(gram, slack, penalties, x, size)
            if _is_optimal(slack, penalties, x, size, tol):
                return True
        if not _solve_for_signs(gram, slack, penalties, x, size):
            return False
        if _is_optimal(slack, penalties, x, size, tol):
            break
    return True


@kernel
def _is_optimal(slack: Floats, penalties: Floats, x: Floats, size: int, tol: float) -> bool:
    for k in range(size):
        residual = abs(slack[k]) - penalties[k] if x[k] == 0 else abs(slack[k] - np.copysign(penalties[k], x[k]))
        if not residual <= tol:
            return False
    return True


@kernel
def _descend(gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int) -> None:
    """One pass of coordinate descent."""
    for k in range(size):
        free = x[k] + slack[k]
        value = free - min(max(free, -penalties[k]), penalties[k])
        step = value - x[k]
        if step != 0:
            x[k] = value
            for i in range(size):
                slack[i] -= step * gram[k, i]


@kernel
def _solve_for_signs(gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int) -> bool:
    """Minimise over the non-zeros of x without letting one change sign: an entry that reaches zero stays there."""
    support = np.empty(size, np.uint64)
    count = 0
    for k in range(size):
        support[count] = k
        count += x[k] != 0
    factor, pull, values, step = np.empty((count, count)), np.empty(count), np.empty(count), np.empty(count)
    for a in range(count):
        k = support[a]
        values[a] = x[k]
        pull[a] = slack[k] - np.copysign(penalties[k], x[k])
        for b in range(a, count):
            factor[a, b] = gram[k, support[b]]
    if not _factorise(factor):
        return False
    for _ in range(count):
        _substitute(factor, pull, step)
        length, blocking = 1.0, -1
        for a in range(count):
            if values[a] * (values[a] + length * step[a]) < 0:
                length, blocking = -values[a] / step[a], a
        for a in range(count):
            values[a] += length * step[a]
            pull[a] *= 1 - length
        if blocking < 0:
            break
        values[blocking] = pull[blocking] = 0.0
        _remove(factor, blocking)
    for a in range(count):
        k = support[a]
        moved, x[k] = values[a] - x[k], values[a]
        for i in range(size):
            slack[i] -= moved * gram[k, i]
    return True


@kernel
def _factorise(R: Floats) -> bool:
    """Overwrite the upper triangle of a matrix with its Cholesky factor. Unsigned indices let the loops vectorise."""
    size = np.uint64(len(R))
    for a in range(size):
        whole = a - a % np.uint64(4)
        for k in range(np.uint64(0), whole, np.uint64(4)):
            k1, k2, k3 = k + np.uint64(1), k + np.uint64(2), k + np.uint64(3)
            c0, c1, c2, c3 = R[k, a], R[k1, a], R[k2, a], R[k3, a]
            for b in range(a, size):
                R[a, b] -= c0 * R[k, b] + c1 * R[k1, b] + c2 * R[k2, b] + c3 * R[k3, b]
        for k in range(whole, a):
            c0 = R[k, a]
            for b in range(a, size):
                R[a, b] -= c0 * R[k, b]
        if not R[a, a] > 0:
            return False
        inverse = 1 / np.sqrt(R[a, a])
        for b in range(a, size):
            R[a, b] *= inverse
    return True


@kernel
def _substitute(R: Floats, right: Floats, out: Floats) -> None:
    """Solve RᵀR out = right."""
    size = len(R)
    for a in range(size):
        out[a] = right[a]
    for a in range(size):
        out[a] = value = out[a] / R[a, a]
        for b in range(np.uint64(a + 1), np.uint64(size)):
            out[b] -= value * R[a, b]
    for a in range(size - 1, -1, -1):
        value = out[a]
        for b in range(np.uint64(a + 1), np.uint64(size)):
            value -= R[a, b] * out[b]
        out[a] = value / R[a, a]


@kernel
def _remove(R: Floats, gone: int) -> None:
    """Make R the factor of a matrix whose row and column ``gone`` are the identity's, by rotating that row away."""
    size = len(R)
    for a in range(gone + 1, size):
        radius = np.sqrt(R[a, a] ** 2 + R[gone, a] ** 2)
        cosine, sine = R[a, a] / radius, R[gone, a] / radius
        kept, spare = R[a, a:], R[gone, a:]
        for b in range(len(kept)):
            kept[b], spare[b] = cosine * kept[b] + sine * spare[b], cosine * spare[b] - sine * kept[b]
    for a in range(size):
        R[a, gone] = R[gone, a] = 0.0
    R[gone, gone] = 1.0
