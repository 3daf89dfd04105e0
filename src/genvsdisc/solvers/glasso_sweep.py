"""One sweep of block coordinate ascent on W, the graphical lasso's estimate of the covariance.

Column j of W becomes W₋ⱼ β, where β solves the lasso min ½ βᵀW₋ⱼβ − Sⱼᵀβ + penalty·‖β‖₁. Each β is kept between
sweeps as ``sizes[j]`` positions in ``members[j]`` and as many ``values[j]``. ``scales`` are inverse standard
deviations, which put tolerances on the scale of correlations.
"""

import numpy as np

from genvsdisc.arrays import Floats, Ints
from genvsdisc.solvers.active_set import solve_lasso
from genvsdisc.solvers.compilation import kernel

# Rows are copied into their columns this many at a time, which fills whole cache lines.
BLOCK = 16
NEWCOMERS = 24


@kernel
def sweep(
    S: Floats,
    W: Floats,
    penalty: float,
    scales: Floats,
    members: Ints,
    values: Floats,
    sizes: Ints,
    pivots: Floats,
    gram: Floats,
    tol: float,
) -> float:
    """Update every column, and return the largest change; NaN if W stopped being positive definite.

    ``pivots`` receives the Schur complements, which are the reciprocals of the precision's diagonal.
    """
    p = len(S)
    column, slack, penalties, x = np.empty(p), np.empty(p), np.empty(p), np.empty(p)
    change = 0.0
    for first in range(0, p, BLOCK):
        last = min(first + BLOCK, p)
        for j in range(first, last):
            active, beta, target, size = members[j], values[j], S[j], sizes[j]
            for _ in range(p):
                for a in range(size):
                    _catch_up(W, active[a], first, j)
                _gather(W, target, penalty, scales, active, beta, size, gram, slack, penalties, x)
                if not solve_lasso(gram, slack, penalties, x, size, tol / scales[j]):
                    return np.nan
                kept = _keep_non_zeros(x, scales, active, beta, size)
                combine_rows(W, active, beta, kept, column)
                column[j] = target[j]
                size = _admit(column, target, penalty, scales, tol / scales[j], active, beta, kept, slack)
                if size == kept:
                    break
            sizes[j], pivots[j] = size, target[j]
            for a in range(size):
                pivots[j] -= beta[a] * column[active[a]]
            if not pivots[j] > 0:
                return np.nan
            _catch_up(W, j, first, j)
            change = max(change, scales[j] * _replace_row(W[j], column, scales))
        for k in range(p):
            _catch_up(W, k, first, last)
    return change


@kernel
def _catch_up(W: Floats, k: int, first: int, last: int) -> None:
    """Give row k its entries from those of the rows ``first`` to ``last`` that were updated after it."""
    row = np.uint64(k)
    for i in range(np.uint64(k + 1 if first <= k < last else first), np.uint64(last)):
        W[row, i] = W[i, row]


@kernel
def _gather(
    W: Floats,
    target: Floats,
    penalty: float,
    scales: Floats,
    active: Ints,
    beta: Floats,
    size: int,
    gram: Floats,
    slack: Floats,
    penalties: Floats,
    x: Floats,
) -> None:
    """Write out the lasso of the active positions, rescaled to a unit diagonal."""
    for a in range(size):
        k = np.uint64(active[a])
        fitted = 0.0
        for b in range(size):
            i = np.uint64(active[b])
            gram[a, b] = W[k, i] * scales[k] * scales[i]
            fitted += W[k, i] * beta[b]
        slack[a], penalties[a], x[a] = (target[k] - fitted) * scales[k], penalty * scales[k], beta[a] / scales[k]


@kernel
def _keep_non_zeros(x: Floats, scales: Floats, active: Ints, beta: Floats, size: int) -> int:
    kept = 0
    for a in range(size):
        active[kept], beta[kept] = active[a], x[a] * scales[active[a]]
        kept += x[a] != 0
    return kept


@kernel
def combine_rows(W: Floats, rows: Ints, weights: Floats, size: int, out: Floats) -> None:
    """out = Σ weights[a]·W[rows[a]], four rows to a pass."""
    for i in range(len(out)):
        out[i] = 0.0
    whole = size - size % 4
    for a in range(0, whole, 4):
        k0, k1, k2, k3 = rows[a], rows[a + 1], rows[a + 2], rows[a + 3]
        c0, c1, c2, c3 = weights[a], weights[a + 1], weights[a + 2], weights[a + 3]
        for i in range(len(out)):
            out[i] += c0 * W[k0, i] + c1 * W[k1, i] + c2 * W[k2, i] + c3 * W[k3, i]
    for a in range(whole, size):
        k0, c0 = rows[a], weights[a]
        for i in range(len(out)):
            out[i] += c0 * W[k0, i]


@kernel
def _admit(
    column: Floats,
    target: Floats,
    penalty: float,
    scales: Floats,
    tol: float,
    active: Ints,
    beta: Floats,
    size: int,
    excess: Floats,
) -> int:
    """Append the worst of the positions where |column − target| exceeds the penalty, and return the new size."""
    for i in range(len(column)):
        excess[i] = (abs(column[i] - target[i]) - penalty) * scales[i]
    for a in range(size):
        excess[active[a]] = 0.0
    count = _count_above(excess, tol)
    if count == 0:
        return size
    room = NEWCOMERS + size
    if count > room:
        # Among correlated features nearly all violate at first, and a few newcomers satisfy the rest.
        high = max(penalty * scales[0], tol)
        while _count_above(excess, high) > room:
            high *= 2
        for _ in range(6):
            middle = (tol + high) / 2
            tol, high = (middle, high) if _count_above(excess, middle) > room else (tol, middle)
    for i in range(len(excess)):
        if excess[i] > tol:
            active[size], beta[size] = i, 0.0
            size += 1
    return size


@kernel
def _count_above(numbers: Floats, level: float) -> int:
    count = 0
    for i in range(len(numbers)):
        count += numbers[i] > level
    return count


@kernel
def _replace_row(row: Floats, new: Floats, scales: Floats) -> float:
    """Overwrite the row, and return the length of its change."""
    squares = 0.0
    for i in range(len(row)):
        squares += ((new[i] - row[i]) * scales[i]) ** 2
        row[i] = new[i]
    return np.sqrt(squares)


@kernel
def assemble_precision(members: Ints, values: Floats, sizes: Ints, pivots: Floats, precision: Floats) -> None:
    """Add to a zero matrix the mean of Θ and Θᵀ, where Θⱼⱼ = 1 / pivotⱼ and Θₖⱼ = −βₖ Θⱼⱼ."""
    for j in range(len(sizes)):
        precision[j, j] = 1 / pivots[j]
        for a in range(sizes[j]):
            k = members[j, a]
            precision[k, j] = precision[j, k] = precision[j, k] - values[j, a] / (2 * pivots[j])
