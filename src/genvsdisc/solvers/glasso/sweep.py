"""One sweep of block coordinate ascent on W, the graphical lasso's estimate of the covariance.

Column j of W becomes W₋ⱼ β, where β solves the lasso min ½ βᵀW₋ⱼβ − Sⱼᵀβ + penalty·‖β‖₁. Each β is kept between
sweeps as ``sizes[j]`` positions in ``members[j]`` and as many ``values[j]``. ``scales`` are inverse standard
deviations, which put tolerances on the scale of correlations. S, W and ``scales`` are all float64 or all float32.
"""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.active_set import solve_lasso

# Rows are copied into their columns this many at a time, which fills whole cache lines.
BLOCK = 16
NEWCOMERS, MOST_ADMISSIONS = 24, 40
INDEFINITE, OUT_OF_ROOM = -1.0, -2.0
Room = tuple[Floats, Floats, Floats, Floats, Floats, Ints, Floats]


def room_for(W: Floats, members: Ints) -> Room:
    """What a sweep works in."""
    size = members.shape[1]
    slack, penalties, x = np.empty((3, size))
    matrices = np.empty((size, size)), np.empty(size * (size + 3))
    return np.empty(len(W), W.dtype), matrices[0], slack, penalties, x, np.empty(size, np.int64), matrices[1]


@bare_kernel
def sweep(
    S: Floats,
    W: Floats,
    scales: Floats,
    members: Ints,
    values: Floats,
    sizes: Ints,
    pivots: Floats,
    penalty: float,
    tol: float,
    relaxation: float,
    room: Room,
) -> float:
    """Update every column, and return the length of the largest change, or INDEFINITE or OUT_OF_ROOM.

    ``pivots`` receives the Schur complements, the reciprocals of the precision's diagonal. Each column moves
    ``relaxation`` times its change.
    """
    column, gram, slack, penalties, x, support, spare = room
    p, change = len(S), 0.0
    for first in range(0, p, BLOCK):
        last = min(first + BLOCK, p)
        for j in range(first, last):
            active, beta, target, size, allowed = members[j], values[j], S[j], sizes[j], tol / scales[j]
            for _ in range(MOST_ADMISSIONS):
                for a in range(size):
                    _catch_up(W, active[a], first, j)
                _gather(W, target, penalty, scales, active, beta, size, gram, slack, penalties, x)
                if not solve_lasso(gram, slack, penalties, x, size, allowed, support, spare):
                    return INDEFINITE
                sizes[j] = kept = _keep_non_zeros(x, scales, active, beta, size)
                combine_rows(W, active, beta, kept, column)
                column[j] = target[j]
                size = _admit(column, target, penalty, scales, allowed, active, beta, kept)
                if size > len(active):
                    for k in range(p):
                        _catch_up(W, k, first, j)
                    return OUT_OF_ROOM
                if size == kept:
                    break
            pivots[j] = target[j]
            for a in range(sizes[j]):
                pivots[j] -= beta[a] * column[active[a]]
            if not pivots[j] > 0:
                return INDEFINITE
            _catch_up(W, j, first, j)
            change = max(change, scales[j] * _move_row(W[j], column, scales, relaxation))
        for k in range(p):
            _catch_up(W, k, first, last)
    return change


@bare_kernel
def _catch_up(W: Floats, k: int, first: int, last: int) -> None:
    """Give row k its entries from those of the rows ``first`` to ``last`` that were updated after it."""
    row = np.uint64(k)
    for i in range(np.uint64(k + 1 if first <= k < last else first), np.uint64(last)):
        W[row, i] = W[i, row]


@bare_kernel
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
        scale = np.float64(scales[k])
        slack[a], penalties[a], x[a], gram[a, a] = target[k] * scale, penalty * scale, beta[a] / scale, 1.0
        for b in range(a):
            i = np.uint64(active[b])
            gram[a, b] = gram[b, a] = W[k, i] * scale * scales[i]
    for a in range(size):
        fitted = 0.0
        for b in range(size):
            fitted += gram[a, b] * x[b]
        slack[a] -= fitted


@bare_kernel
def _keep_non_zeros(x: Floats, scales: Floats, active: Ints, beta: Floats, size: int) -> int:
    kept = 0
    for a in range(size):
        active[kept], beta[kept] = active[a], x[a] * scales[active[a]]
        kept += x[a] != 0
    return kept


@bare_kernel
def combine_rows(W: Floats, rows: Ints, weights: Floats, size: int, out: Floats) -> None:
    """out = Σ weights[a]·W[rows[a]], four rows to a pass. The last pass repeats a row with weight zero."""
    real = W.dtype.type
    for i in range(len(out)):
        out[i] = 0.0
    for a in range(0, size, 4):
        b, c, d = min(a + 1, size - 1), min(a + 2, size - 1), min(a + 3, size - 1)
        ka, kb, kc, kd = rows[a], rows[b], rows[c], rows[d]
        wa, wb, wc, wd = (
            real(weights[a]),
            real(weights[b] * (b > a)),
            real(weights[c] * (c > b)),
            real(weights[d] * (d > c)),
        )
        for i in range(len(out)):
            out[i] += wa * W[ka, i] + wb * W[kb, i] + wc * W[kc, i] + wd * W[kd, i]


@bare_kernel
def _admit(
    column: Floats, target: Floats, penalty: float, scales: Floats, tol: float, active: Ints, beta: Floats, size: int
) -> int:
    """Append the worst positions where |column − target| exceeds the penalty, if they fit. Return the size needed."""
    real = column.dtype.type
    count = _count_violators(column, target, penalty, scales, tol)
    if count == 0:
        return size
    if count > NEWCOMERS + size:
        # Among correlated features nearly all violate at first, and a few newcomers satisfy the rest.
        high = max(penalty * scales[0], tol)
        while _count_violators(column, target, penalty, scales, high) > NEWCOMERS + size:
            high *= 2
        for _ in range(6):
            middle = (tol + high) / 2
            crowded = _count_violators(column, target, penalty, scales, middle) > NEWCOMERS + size
            tol, high = (middle, high) if crowded else (tol, middle)
    grown = size
    for i in range(len(column)):
        if (abs(column[i] - target[i]) - real(penalty)) * scales[i] > real(tol):
            present = False
            for a in range(size):
                present |= active[a] == i
            if not present and grown < len(active):
                active[grown], beta[grown] = i, 0.0
            grown += not present
    return grown


@bare_kernel
def _count_violators(column: Floats, target: Floats, penalty: float, scales: Floats, tol: float) -> int:
    real = column.dtype.type
    count = real(0)
    for i in range(len(column)):
        count += real(1) if (abs(column[i] - target[i]) - real(penalty)) * scales[i] > real(tol) else real(0)
    return int(count)


@bare_kernel
def _move_row(row: Floats, new: Floats, scales: Floats, relaxation: float) -> float:
    """Move the row towards ``new``, and return how far apart they were."""
    real = row.dtype.type
    squares = real(0)
    for i in range(len(row)):
        change = new[i] - row[i]
        squares += (change * scales[i]) * (change * scales[i])
        row[i] += real(relaxation) * change
    return np.sqrt(squares)


@bare_kernel
def assemble_precision(members: Ints, values: Floats, sizes: Ints, pivots: Floats, precision: Floats) -> None:
    """Add to a zero matrix the mean of Θ and Θᵀ, where Θⱼⱼ = 1 / pivotⱼ and Θₖⱼ = −βₖ Θⱼⱼ."""
    for j in range(len(sizes)):
        precision[j, j] = 1 / pivots[j]
        for a in range(sizes[j]):
            k = members[j, a]
            precision[k, j] = precision[j, k] = precision[j, k] - values[j, a] / (2 * pivots[j])
