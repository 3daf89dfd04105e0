"""The fused graphical lasso of two classes, by the graphical lasso's ascent on two matrices W₀ and W₁ at once.

    min Σ_y share_y (tr(S_yΘ_y) − log det Θ_y) + λ₁ Σ_y Σ_{j≠k} |Θ_y[j, k]| + λ₂ Σ_jk |Θ₁ − Θ₀|[j, k]

Here λ₁ is ``class_penalty`` and λ₂ is ``penalty``. Each pair of entries is written (common + own₀, common + own₁).
The cheapest such split costs exactly λ₁(|θ₀| + |θ₁|) + λ₂|θ₁ − θ₀| if a unit of ``common`` costs 2λ₁ and a unit of
either ``own`` λ₁ + λ₂. So a column of both classes is one plain lasso in these three parts:

    min Σ_y share_y (β_yᵀW_yβ_y / 2τ_y − S_y[j]ᵀβ_y) + Σ cost·|part|,   and then W_y[j] = W_yβ_y / τ_y.

τ₁/τ₀ must equal Θ₁[j, j] / Θ₀[j, j]. It is 1 where the diagonal is fused, and else the root of a monotone function.

The certificate inverts both estimates. With U_y = share_y (Θ_y⁻¹ − S_y), each of U₀, U₁ and U₀ + U₁ must be at most
the cost of its part in size, and equal to it with the part's sign where that is not zero.
"""

from dataclasses import dataclass
from math import exp, inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.checks import checked_pair, checked_penalties
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.glasso import ATTEMPTS, PATIENCE, Pace, invert
from genvsdisc.solvers.lasso import (
    DAMPING,
    MOST_ROUNDS,
    Lasso,
    add_multiple,
    allowed_residuals,
    dot,
    empty_lasso,
    kkt_violations,
    solve_lasso,
    violation,
)

ROUNDING = 1e-14
COMMON = 2
NEWCOMERS, MOST_ATTEMPTS = 48, 200
SINGULAR = "the covariances are singular or indefinite at these penalties. Raise the class penalty."


class Column(NamedTuple):
    """Workspace for one column: each class's new column and 1/τ, each part's slack, and the parts being solved for."""

    columns: Floats
    inverse_tau: Floats
    slack: Floats
    kinds: Ints
    places: Ints


@dataclass(frozen=True)
class FusedFit:
    """Two positive definite estimates and their convergence record.

    Attributes
    ----------
    precisions : (2, p, p), exactly equal where they are fused.
    covariances : their inverses.
    kkt : the largest violation of the optimality conditions, in the units of the covariances.
    status : ``ok`` or ``not_converged``.
    """

    precisions: Floats
    covariances: Floats
    kkt: float
    status: str


class FusedLasso:
    """One pair of covariances, solved at any penalties. Each solution starts from the one before.

    Parameters
    ----------
    share : class 1's share of the rows.
    fuse_diagonal : False leaves the diagonal of the difference unpenalised.
    max_iter : the most sweeps for one solution.
    """

    def __init__(
        self, S0: ArrayLike, S1: ArrayLike, share: float = 0.5, *, fuse_diagonal: bool = True, max_iter: int = 2000
    ) -> None:
        S0, S1 = checked_pair(S0, S1)
        if not (S0.diagonal().all() and S1.diagonal().all()):
            raise InputError("a feature has no variance in one class, so its precision can be infinite. Drop it.")
        self.shares = np.array([1 - share, share])
        self.scales = 1 / np.sqrt((1 - share) * S0.diagonal() + share * S1.diagonal())
        self.weights = np.outer(self.scales, self.scales)
        self.S = np.stack([S0, S1]) * self.weights
        self.fuse_diagonal, self.max_iter = fuse_diagonal, max_iter
        self.W: Floats | None = None
        p = len(S0)
        column = Column(np.empty((2, p)), np.empty(2), np.empty((3, p)), *np.empty((2, 3 * p), np.int64))
        self.workspace = column, empty_lasso(3 * p + 1)

    def solve(self, penalty: float, class_penalty: float, tol: float = 1e-6) -> FusedFit:
        """Solve to the KKT residual ``tol``, both in the units of the covariances and on the scale of correlations."""
        penalty, class_penalty = checked_penalties([penalty, class_penalty], tol, self.max_iter)
        costs = np.array([class_penalty + penalty, class_penalty + penalty, 2 * class_penalty])
        diagonal_cost = float(penalty) if self.fuse_diagonal else 0.0
        for looseness, bold in ATTEMPTS:
            if self.W is None:
                self._start(penalty, class_penalty, diagonal_cost)
            pace = Pace(looseness * min(costs[0] * self.weights.min(), 0.1), bold)
            if fit := self._ascend(costs, diagonal_cost, tol, pace):
                return fit
            self.W = None
        raise InputError(SINGULAR)

    def _start(self, penalty: float, class_penalty: float, diagonal_cost: float) -> None:
        """Move each S towards the pooled one, and then towards its diagonal, as far as the dual's bounds allow."""
        p, gap = len(self.scales), self.S[1] - self.S[0]
        apart = np.abs(gap) / self.weights * self.shares.prod()
        pull = min(_share_within(penalty, apart), _share_within(diagonal_cost, apart.diagonal()))
        W = self.S + pull * np.multiply.outer([self.shares[1], -self.shares[0]], gap)
        edges = W * (1 - np.eye(p))
        W -= edges * _share_within(class_penalty, np.abs(edges) / self.weights * self.shares[:, None, None])
        if any(invert(matrix, 1e12) is None for matrix in W):
            raise InputError(SINGULAR)
        self.W, self.parts, self.tilts, self.pivots = W, np.zeros((p, 3, p)), np.zeros(p), np.ones((p, 2))

    def _ascend(self, costs: Floats, diagonal_cost: float, tol: float, pace: Pace) -> FusedFit | None:
        """Sweep until the certificate holds. Return None if a W stops being positive definite."""
        assert self.W is not None
        allowed = allowed_residuals(self.weights, tol)
        certify_below = 5 * allowed.min()
        problem, columns = (self.shares, self.scales, costs, diagonal_cost), (self.parts, self.tilts, self.pivots)
        for sweeps in range(1, self.max_iter + 1):
            change = sweep(
                self.S, self.W, *problem, *columns, *self.workspace, max(pace.inner_tol, ROUNDING), pace.relaxation
            )
            if change == inf:
                return None
            final = sweeps == self.max_iter or pace.stalled >= PATIENCE or max(change, pace.inner_tol) <= ROUNDING
            pace.observe(change)
            if change > certify_below and not final:
                continue
            precisions = self._precisions()
            inverses = [inverse for matrix in precisions if (inverse := invert(matrix)) is not None]
            miss = inf
            if len(inverses) == 2:
                covariances = np.stack(inverses)
                violations = self._violations(precisions, covariances, costs, diagonal_cost)
                miss = float((violations / allowed).max())
                if miss <= 1 or final:
                    kkt, status = float((violations / self.weights).max()), "ok" if miss <= 1 else "not_converged"
                    return FusedFit(precisions * self.weights, covariances / self.weights, kkt, status)
            if final:
                break
            certify_below = change * max(1 / miss, 1e-2)
        return None

    def _precisions(self) -> Floats:
        """Return Θ_y, whose diagonal is 1 / pivot. The rest of a column is −β_y times the geometric mean of those."""
        betas = self.parts[:, :COMMON] + self.parts[:, COMMON:]
        halves = betas / np.sqrt(4 * self.pivots.prod(axis=1))[:, None, None]
        precisions = 0.0 - halves.transpose(1, 0, 2) - halves.transpose(1, 2, 0)
        np.einsum("yjj->jy", precisions)[:] = 1 / self.pivots
        return precisions

    def _violations(self, precisions: Floats, covariances: Floats, costs: Floats, diagonal_cost: float) -> Floats:
        """Return each pair's distance from the optimality conditions of its three parts, split in the cheapest way."""
        gradients = self.shares[:, None, None] * (self.S - covariances)
        common = np.clip(0.0, precisions.min(axis=0), precisions.max(axis=0))
        own_bounds, common_bounds = costs[0] * self.weights, costs[COMMON] * self.weights
        np.fill_diagonal(own_bounds, diagonal_cost * self.weights.diagonal())
        np.fill_diagonal(common_bounds, 0.0)
        own = kkt_violations(gradients, precisions - common, own_bounds).max(axis=0)
        return np.maximum(own, kkt_violations(gradients.sum(axis=0), common, common_bounds))


def _share_within(bound: float, moves: Floats) -> float:
    """Return the largest share of the moves, at most all, that keeps each within the bound."""
    largest = float(moves.max())
    return 1.0 if largest <= bound else bound / largest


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
    column: Column,
    lasso: Lasso,
    tol: float,
    relaxation: float,
) -> float:
    """Update every column, and return the largest change of an entry; infinity if a W stops being positive definite.

    Column j keeps ``parts[j]``, (3, p), and ``tilts[j]`` = log(τ₁/τ₀). ``pivots[j]`` receives each class's 1/Θ[j, j].
    Entry (j, k) costs ``scales[j] * scales[k]`` times ``costs``. Each column moves ``relaxation`` times its change.
    """
    (columns, inverse_tau, slack, _, _), p, change = column, len(scales), 0.0
    for j in range(p):
        last_tilt, last_miss, low, high = inf, 0.0, -inf, inf
        for attempt in range(MOST_ATTEMPTS + 1):
            inverse_tau[0], inverse_tau[1] = exp(tilts[j] / 2), exp(-tilts[j] / 2)
            for y in range(2):
                _multiply(W[y], parts[j, y], parts[j, COMMON], inverse_tau[y], columns[y])
                for k in range(p):
                    slack[y, k] = shares[y] * (S[y, j, k] - columns[y, k])
                slack[y, j] = 0.0
            for k in range(p):
                slack[COMMON, k] = slack[0, k] + slack[1, k]
            size = _choose(parts[j], column, costs, scales, j, tol)
            if size and attempt < MOST_ATTEMPTS:
                _solve(W, shares, parts[j], column, costs, scales, j, lasso, size, tol / 2)
                continue
            for y in range(2):
                explained = dot(parts[j, y], columns[y]) + dot(parts[j, COMMON], columns[y])
                pivots[j, y] = S[y, j, j] - explained * inverse_tau[y]
            # Move variance from one class to the other, to make the two pivots as equal as the cost allows.
            (zero, one), cost = pivots[j], diagonal_cost * scales[j] ** 2
            wanted = (one - zero) * shares[0] * shares[1]
            moved = min(max(wanted, -cost), cost)
            columns[0, j], columns[1, j] = S[0, j, j] + moved / shares[0], S[1, j, j] - moved / shares[1]
            pivots[j, 0] = zero = zero + moved / shares[0]
            pivots[j, 1] = one = zero if moved == wanted else one - moved / shares[1]
            miss = log(max(zero, 1e-300) / max(one, 1e-300)) - tilts[j]
            low, high = (tilts[j], high) if miss > 0 else (low, tilts[j])
            if abs(miss) <= tol or high - low <= tol or attempt == MOST_ATTEMPTS:
                break
            # The miss falls at least as fast as the tilt rises. Take a secant step inside the bracket.
            slope = 1.0 if last_tilt == inf else max((last_miss - miss) / (tilts[j] - last_tilt), 1.0)
            last_tilt, last_miss = tilts[j], miss
            tilts[j] += min(max(miss / slope, -2.0), 2.0)
            if not low < tilts[j] < high:
                tilts[j] = (max(low, last_tilt - 2) + min(high, last_tilt + 2)) / 2
        if not (zero > 0 and one > 0):
            return inf
        for y in range(2):
            for k in range(p):
                step = columns[y, k] - W[y, j, k]
                change = max(change, abs(step))
                W[y, j, k] = W[y, k, j] = W[y, j, k] + relaxation * step
    return change


@kernel
def _multiply(W: Floats, own: Floats, common: Floats, factor: float, out: Floats) -> None:
    """Set out = factor·W(own + common)."""
    for k in range(len(out)):
        out[k] = 0.0
    for k in range(len(out)):
        beta = own[k] + common[k]
        if beta != 0:
            add_multiple(out, factor * beta, W[k])


@kernel
def _choose(parts: Floats, column: Column, costs: Floats, scales: Floats, j: int, tol: float) -> int:
    """List the non-zero parts, and each pair's worst violator. Return how many, or 0 if the column is optimal."""
    _, _, slack, kinds, places = column
    size, unsolved, violators, worst = 0, False, 0, 0.0
    for k in range(len(scales)):
        for kind in range(3):
            off = violation(-slack[kind, k], parts[kind, k], costs[kind] * scales[j] * scales[k])
            if parts[kind, k] != 0:
                kinds[size], places[size] = kind, k
                size += 1
                unsolved |= off > tol
            elif off > tol:
                violators, worst = violators + 1, max(worst, off)
    if not violators:
        return size if unsolved else 0
    # Among correlated features nearly all violate at first, and a few newcomers satisfy the rest.
    cutoff = max(tol, worst / 2) if violators > 3 * (NEWCOMERS + size) else tol
    for k in range(len(scales)):
        largest = cutoff
        for kind in range(3):
            off = abs(slack[kind, k]) - costs[kind] * scales[j] * scales[k]
            if parts[kind, k] == 0 and off > largest:
                kinds[size], places[size], largest = kind, k, off
        size += largest > cutoff
    return size


@kernel
def _solve(
    W: Floats,
    shares: Floats,
    parts: Floats,
    column: Column,
    costs: Floats,
    scales: Floats,
    j: int,
    lasso: Lasso,
    size: int,
    tol: float,
) -> None:
    """Solve the lasso of the listed parts. A part of kind y is absent from the other class."""
    _, inverse_tau, slack, kinds, places = column
    for a in range(size):
        kind, k = kinds[a], np.uint64(places[a])
        lasso.x[a], lasso.slack[a] = parts[kind, k], slack[kind, k]
        lasso.penalties[a], lasso.allowed[a] = costs[kind] * scales[j] * scales[k], tol
        zero, one = shares[0] * inverse_tau[0] * (kind != 1), shares[1] * inverse_tau[1] * (kind != 0)
        for b in range(a + 1):
            i = np.uint64(places[b])
            entry = zero * (kinds[b] != 1) * W[0, k, i] + one * (kinds[b] != 0) * W[1, k, i]
            lasso.gram[a, b] = lasso.gram[b, a] = entry
        lasso.gram[a, a] *= 1 + DAMPING
    solve_lasso(lasso, size, 6 + size // 3, MOST_ROUNDS)
    for a in range(size):
        parts[kinds[a], places[a]] = lasso.x[a]
