"""The lasso on a small Gram matrix: min ½ xᵀGx − bᵀx + Σ penalty_k |x_k|.

Coordinate descent finds the signs cheaply, but crawls when G is ill-conditioned. So whenever it has cost as much as
a factorisation, the equations of the current signs are solved exactly.

Every function works on the first ``size`` entries of its arrays, so that callers can reuse one buffer.
The descent is that of gram_lasso.py without its ridge term, units and records, which would slow the many tiny
problems of a graphical lasso.
"""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import four_after
from genvsdisc.solvers.linalg.support_step import descend_on_support, factorise

MOST_ROUNDS = 50


@bare_kernel
def solve_lasso(
    gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int, tol: float, support: Ints, spare: Floats
) -> bool:
    """Improve x, and ``slack`` = b − Gx with it. G has a unit diagonal; False means it is not positive definite.

    ``support`` and ``spare`` are room to work in, for size and size·(size + 3) numbers.
    """
    for _ in range(MOST_ROUNDS):
        for _ in range(6 + size // 3):
            _descend(gram, slack, penalties, x, size)
            if _is_optimal(slack, penalties, x, size, tol):
                return True
        if not _solve_for_signs(gram, slack, penalties, x, size, support, spare):
            return False
        if _is_optimal(slack, penalties, x, size, tol):
            break
    return True


@bare_kernel
def _is_optimal(slack: Floats, penalties: Floats, x: Floats, size: int, tol: float) -> bool:
    for k in range(size):
        residual = abs(slack[k]) - penalties[k] if x[k] == 0 else abs(slack[k] - np.copysign(penalties[k], x[k]))
        if not residual <= tol:
            return False
    return True


@bare_kernel
def _move(x: Floats, penalties: Floats, k: np.uint64, slack: float) -> float:
    """Move one coordinate to its minimum, and return the change."""
    old, free, penalty = x[k], x[k] + slack, penalties[k]
    clipped = free if free < penalty else penalty
    x[k] = new = free - (clipped if clipped > -penalty else -penalty)
    return new - old


@bare_kernel
def _descend(gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int) -> None:
    """One pass of coordinate descent, four coordinates at a time."""
    for first in range(0, size, 4):
        a, b, c, d = four_after(first, size)
        p = _move(x, penalties, a, slack[a])
        q = _move(x, penalties, b, slack[b] - p * gram[a, b])
        r = _move(x, penalties, c, slack[c] - p * gram[a, c] - q * gram[b, c])
        s = _move(x, penalties, d, slack[d] - p * gram[a, d] - q * gram[b, d] - r * gram[c, d])
        for i in range(size):
            slack[i] -= p * gram[a, i] + q * gram[b, i] + r * gram[c, i] + s * gram[d, i]


@bare_kernel
def _solve_for_signs(
    gram: Floats, slack: Floats, penalties: Floats, x: Floats, size: int, support: Ints, spare: Floats
) -> bool:
    """Minimise over the non-zeros of x without letting one change sign: an entry that reaches zero stays there."""
    count = 0
    for k in range(size):
        support[count] = k
        count += x[k] != 0
    parts = spare[: count * (count + 3)].reshape(count + 3, count)
    upper, downhill, before = parts[:count], parts[count], parts[count + 1]
    for a in range(count):
        k = support[a]
        before[a] = x[k]
        downhill[a] = slack[k] - np.copysign(penalties[k], x[k])
        for b in range(a, count):
            upper[a, b] = gram[k, support[b]]
    if not factorise(upper):
        return False
    descend_on_support(upper, downhill, support[:count], penalties, x, parts[count + 2])
    for a in range(count):
        k = support[a]
        moved = x[k] - before[a]
        for i in range(size):
            slack[i] -= moved * gram[k, i]
    return True
