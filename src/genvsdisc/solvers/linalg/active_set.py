"""The lasso on a small Gram matrix: min ½ xᵀGx − bᵀx + Σ penalty_k |x_k|.

Coordinate descent finds the signs cheaply, but crawls when G is ill-conditioned. So whenever it has cost as much as
a factorisation, the equations of the current signs are solved exactly.

Every function works on the first ``size`` entries of its arrays, so that callers can reuse one buffer.
The descent is that of gram_lasso.py without its ridge term, units and records, which would slow the many tiny
problems of a graphical lasso.
"""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.support_step import descend_on_support, factorise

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
    support = np.empty(size, np.int64)
    count = 0
    for k in range(size):
        support[count] = k
        count += x[k] != 0
    upper, downhill, before = np.empty((count, count)), np.empty(count), np.empty(count)
    for a in range(count):
        k = support[a]
        before[a] = x[k]
        downhill[a] = slack[k] - np.copysign(penalties[k], x[k])
        for b in range(a, count):
            upper[a, b] = gram[k, support[b]]
    if not factorise(upper):
        return False
    descend_on_support(upper, downhill, support[:count], penalties, x, np.empty(count))
    for a in range(count):
        k = support[a]
        moved = x[k] - before[a]
        for i in range(size):
            slack[i] -= moved * gram[k, i]
    return True
