"""The loops of the D-trace solver. A working set lists entries (rows[a], columns[a]) with column ≤ row, row by row."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel, kernel
from genvsdisc.solvers.linalg.row_products import copy_into


@bare_kernel
def scan(
    product: Floats,
    gap: Floats,
    D: Floats,
    scales: Floats,
    penalty: float,
    tol: float,
    places: Ints,
    violations: Floats,
) -> tuple[int, float]:
    """List the lower triangle's non-zeros and violators by flat position, for the gradient ``product`` − ``gap``.

    A violation within the tolerance is listed as 0. Returns the count, and the KKT residual in the data's units.
    """
    count, kkt, p = 0, 0.0, len(scales)
    for j in range(p):
        for k in range(j + 1):
            gradient, weight = product[j, k] - gap[j, k], scales[j] * scales[k]
            if abs(gradient) <= penalty * weight and D[j, k] == 0:
                continue
            violation = abs(gradient + np.copysign(penalty * weight, -gradient if D[j, k] == 0 else D[j, k]))
            kkt = max(kkt, violation / weight)
            allowed = violation <= min(max(tol * weight, 1e-11), tol)
            if D[j, k] != 0 or not allowed:
                places[count], violations[count] = j * p + k, 0.0 if allowed else violation
                count += 1
    return count, kkt


@kernel
def descend(
    S0: Floats,
    S1: Floats,
    rows: Ints,
    columns: Ints,
    gaps: Floats,
    bounds: Floats,
    curvatures: Floats,
    x: Floats,
    tol: float,
    most: int,
) -> int:
    """Coordinate descent on the entries x. Returns the sweeps, which exceed ``most`` if it did not reach ``tol``.

    A sweep forwards and one backwards make a symmetric step, which Nesterov's momentum can then speed up.
    With U = DS₀ and V = DS₁, the gradient at (j, k) is (S₁[k]·U[:, j] + S₀[k]·V[:, j])/2 − gap, which costs O(p).
    """
    p = len(S0)
    UV, last_UV, last, u, v = np.zeros((2, p, p)), np.zeros((2, p, p)), np.empty(len(x)), np.empty(p), np.empty(p)
    U, V = UV[0], UV[1]
    for a in range(len(x)):
        last[a] = x[a]
        _shift(U, V, S0, S1, rows[a], columns[a], x[a])
    _extrapolate(UV.reshape(-1), last_UV.reshape(-1), 0.0)
    age, ahead = 0, np.empty(len(x))
    for sweeps in range(1, most + 1):
        forwards, worst, j = sweeps % 2 == 1, 0.0, -1
        if forwards:
            copy_into(ahead, x)
        for count in range(len(x)):
            a = count if forwards else len(x) - 1 - count
            k = columns[a]
            if rows[a] != j:
                j = rows[a]
                for i in range(p):
                    u[i], v[i] = U[i, j], V[i, j]
            total = 0.0
            for i in range(p):
                total += S1[k, i] * u[i] + S0[k, i] * v[i]
            pull = curvatures[a] * x[a] - (total / 2 - gaps[a])
            new = (pull - min(max(pull, -bounds[a]), bounds[a])) / curvatures[a]
            step, x[a] = new - x[a], new
            if step != 0:
                _shift(U, V, S0, S1, j, k, step)
                u[j], u[k], v[j], v[k] = U[j, j], U[k, j], V[j, j], V[k, j]
                worst = max(worst, abs(step) * curvatures[a])
        if worst <= tol:
            return sweeps
        if not forwards and sweeps < most:
            # The momentum starts afresh if the sweeps turned against it.
            along = 0.0
            for a in range(len(x)):
                along += (x[a] - ahead[a]) * (x[a] - last[a]) * curvatures[a]
            age = age + 1 if along > 0 else 0
            _extrapolate(x, last, age / (age + 3))
            _extrapolate(UV.reshape(-1), last_UV.reshape(-1), age / (age + 3))
    return most + 1


@bare_kernel
def _shift(U: Floats, V: Floats, S0: Floats, S1: Floats, j: int, k: int, step: float) -> None:
    """Follow a step in D[j, k] and D[k, j]."""
    other = step if j != k else 0.0
    for i in range(len(U)):
        U[j, i] += step * S0[k, i]
        V[j, i] += step * S1[k, i]
    for i in range(len(U)):
        U[k, i] += other * S0[j, i]
        V[k, i] += other * S1[j, i]


@bare_kernel
def _extrapolate(now: Floats, last: Floats, momentum: float) -> None:
    for i in range(len(now)):
        now[i], last[i] = now[i] + momentum * (now[i] - last[i]), now[i]


@bare_kernel
def fill_hessian(S0: Floats, S1: Floats, rows: Ints, columns: Ints, hessian: Floats) -> None:
    """Among the entries, where an off-diagonal variable stands for D_jk + D_kj."""
    for a in range(len(rows)):
        j, k = np.uint64(rows[a]), np.uint64(columns[a])
        for b in range(a + 1):
            u, v = np.uint64(rows[b]), np.uint64(columns[b])
            total = S0[j, u] * S1[k, v] + S0[j, v] * S1[k, u] + S0[k, u] * S1[j, v] + S0[k, v] * S1[j, u]
            hessian[a, b] = hessian[b, a] = total / 4
