"""One sweep of block coordinate ascent on W₀ and W₁, the fused graphical lasso's estimates of the covariances.

Each pair of entries is written (common + own₀, common + own₁). The cheapest such split costs exactly
λ₁(|θ₀| + |θ₁|) + λ₂|θ₁ − θ₀| if a unit of ``common`` costs 2λ₁ and a unit of either ``own`` λ₁ + λ₂. So a column of
both classes is one plain lasso in these three parts:

    min Σ_y share_y (β_yᵀW_yβ_y / 2τ_y − S_y[j]ᵀβ_y) + Σ cost·|part|,   and then W_y[j] = W_yβ_y / τ_y.

τ₁/τ₀ must equal Θ₁[j, j] / Θ₀[j, j]. It is 1 where the diagonal is fused, and else the root of a monotone function.
"""

from math import exp, inf, log

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel, kernel
from genvsdisc.solvers.linalg.active_set import solve_lasso
from genvsdisc.solvers.linalg.working_lasso import DAMPING

COMMON = 2
NEWCOMERS, MOST_ROUNDS = 48, 200


@kernel
def sweep(
    S: Floats,
    W: Floats,
    shares: Floats,
    scales: Floats,
    costs: Floats,
    diagonal_cost: float,
    parts: Floats,
    tilts: Floats,
    pivots: Floats,
    tol: float,
    relaxation: float,
) -> float:
    """Update every column, and return the largest change of an entry; infinity if a W stopped being positive definite.

    Column j keeps ``parts[j]``, (3, p), and ``tilts[j]`` = log(τ₁/τ₀). ``pivots[j]`` receives each class's 1/Θ[j, j].
    Entry (j, k) costs ``scales[j] * scales[k]`` times ``costs``. Each column moves ``relaxation`` times its change.
    """
    p = len(scales)
    columns, slack, bounds = np.empty((2, p)), np.empty((3, p)), np.empty((3, p))
    kinds, places, inverse_tau = np.empty(3 * p, np.int64), np.empty(3 * p, np.int64), np.empty(2)
    change = 0.0
    for j in range(p):
        for kind in range(3):
            for k in range(p):
                bounds[kind, k] = costs[kind] * scales[j] * scales[k]
        last_tilt, last_miss, low, high = inf, 0.0, -inf, inf
        for attempt in range(MOST_ROUNDS + 1):
            inverse_tau[0], inverse_tau[1] = exp(tilts[j] / 2), exp(-tilts[j] / 2)
            _multiply(W, parts[j], inverse_tau, columns)
            for k in range(p):
                slack[0, k] = shares[0] * (S[0, j, k] - columns[0, k])
                slack[1, k] = shares[1] * (S[1, j, k] - columns[1, k])
                slack[COMMON, k] = slack[0, k] + slack[1, k]
            slack[0, j] = slack[1, j] = slack[COMMON, j] = 0.0
            size = _choose(parts[j], slack, bounds, tol, kinds, places)
            if size and attempt < MOST_ROUNDS:
                _solve(W, shares, inverse_tau, slack, bounds, kinds, places, size, parts[j], tol / 2)
                continue
            _set_diagonal(S, j, shares, diagonal_cost * scales[j] ** 2, parts[j], inverse_tau, columns, pivots[j])
            miss = log(max(pivots[j, 0], 1e-300) / max(pivots[j, 1], 1e-300)) - tilts[j]
            low, high = (tilts[j], high) if miss > 0 else (low, tilts[j])
            if abs(miss) <= tol or high - low <= tol or attempt == MOST_ROUNDS:
                break
            # The miss falls at least as fast as the tilt rises. Take a secant step inside the bracket.
            slope = 1.0 if last_tilt == inf else max((last_miss - miss) / (tilts[j] - last_tilt), 1.0)
            last_tilt, last_miss = tilts[j], miss
            tilts[j] += min(max(miss / slope, -2.0), 2.0)
            if not low < tilts[j] < high:
                tilts[j] = (max(low, last_tilt - 2) + min(high, last_tilt + 2)) / 2
        if not (pivots[j, 0] > 0 and pivots[j, 1] > 0):
            return inf
        for y in range(2):
            for k in range(p):
                step = columns[y, k] - W[y, j, k]
                change = max(change, abs(step))
                W[y, j, k] = W[y, k, j] = W[y, j, k] + relaxation * step
    return change


@bare_kernel
def _multiply(W: Floats, parts: Floats, inverse_tau: Floats, columns: Floats) -> None:
    """columns[y] = W_yβ_y / τ_y."""
    p = parts.shape[1]
    for y in range(2):
        for i in range(p):
            columns[y, i] = 0.0
        for k in range(p):
            beta = (parts[y, k] + parts[COMMON, k]) * inverse_tau[y]
            if beta != 0:
                for i in range(p):
                    columns[y, i] += beta * W[y, k, i]


@bare_kernel
def _choose(parts: Floats, slack: Floats, bounds: Floats, tol: float, kinds: Ints, places: Ints) -> int:
    """List the non-zero parts, and each pair's worst violator. Return how many, or 0 if the column is optimal."""
    size, unsolved, violators, worst = 0, False, 0, 0.0
    for k in range(parts.shape[1]):
        for kind in range(3):
            excess = abs(slack[kind, k]) - bounds[kind, k]
            if parts[kind, k] != 0:
                kinds[size], places[size] = kind, k
                size += 1
                unsolved |= abs(slack[kind, k] - np.copysign(bounds[kind, k], parts[kind, k])) > tol
            elif excess > tol:
                violators, worst = violators + 1, max(worst, excess)
    if not violators:
        return size if unsolved else 0
    # Among correlated features nearly all violate at first, and a few newcomers satisfy the rest.
    cutoff = max(tol, worst / 2) if violators > 3 * (NEWCOMERS + size) else tol
    for k in range(parts.shape[1]):
        largest = cutoff
        for kind in range(3):
            excess = abs(slack[kind, k]) - bounds[kind, k]
            if parts[kind, k] == 0 and excess > largest:
                kinds[size], places[size], largest = kind, k, excess
        size += largest > cutoff
    return size


@kernel
def _solve(
    W: Floats,
    shares: Floats,
    inverse_tau: Floats,
    slack: Floats,
    bounds: Floats,
    kinds: Ints,
    places: Ints,
    size: int,
    parts: Floats,
    tol: float,
) -> None:
    """Solve the lasso of the listed parts, rescaled to a unit diagonal."""
    gram, x, downhill, penalties = np.empty((size, size)), np.empty(size), np.empty(size), np.empty(size)
    units, in_zero, in_one = np.empty(size), np.empty(size), np.empty(size)
    zero, one, smallest = shares[0] * inverse_tau[0], shares[1] * inverse_tau[1], inf
    for a in range(size):
        kind, k = kinds[a], np.uint64(places[a])
        units[a] = ((zero * W[0, k, k] * (kind != 1) + one * W[1, k, k] * (kind != 0)) * (1 + DAMPING)) ** -0.5
        in_zero[a], in_one[a], smallest = units[a] * (kind != 1), units[a] * (kind != 0), min(smallest, units[a])
        x[a], downhill[a] = parts[kind, k] / units[a], slack[kind, k] * units[a]
        penalties[a], gram[a, a] = bounds[kind, k] * units[a], 1.0
        of_zero, of_one = zero * in_zero[a], one * in_one[a]
        for b in range(a):
            i = np.uint64(places[b])
            gram[a, b] = gram[b, a] = of_zero * in_zero[b] * W[0, k, i] + of_one * in_one[b] * W[1, k, i]
    solve_lasso(
        gram, downhill, penalties, x, size, tol * smallest, np.empty(size, np.int64), np.empty(size * (size + 3))
    )
    for a in range(size):
        parts[kinds[a], places[a]] = x[a] * units[a]


@bare_kernel
def _set_diagonal(
    S: Floats, j: int, shares: Floats, cost: float, parts: Floats, inverse_tau: Floats, columns: Floats, pivots: Floats
) -> None:
    """Move variance from one class to the other, to make the two Schur complements as equal as ``cost`` allows."""
    for y in range(2):
        explained = 0.0
        for k in range(parts.shape[1]):
            explained += (parts[y, k] + parts[COMMON, k]) * columns[y, k]
        pivots[y] = S[y, j, j] - explained * inverse_tau[y]
    wanted = (pivots[1] - pivots[0]) * shares[0] * shares[1]
    moved = min(max(wanted, -cost), cost)
    columns[0, j], columns[1, j] = S[0, j, j] + moved / shares[0], S[1, j, j] - moved / shares[1]
    pivots[0] += moved / shares[0]
    pivots[1] = pivots[0] if moved == wanted else pivots[1] - moved / shares[1]
