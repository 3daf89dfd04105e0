"""The D-trace estimate of Θ₁ − Θ₀: min ½ tr(S₀DS₁D) − tr(D(S₀ − S₁)) + penalty·Σ_jk |D_jk| over symmetric D.

The gradient is (S₀DS₁ + S₁DS₀)/2 − (S₀ − S₁), and the p² by p² Hessian is never formed. Each round computes the full
gradient, which is also the certificate, adds the worst violators to the non-zeros, and minimises over those entries.

The objective has no minimum exactly when some symmetric N has S₀NS₁ = 0, so that the loss is linear along N, and
tr(N(S₀ − S₁)) > penalty·‖N‖₁, so that it falls faster than the penalty rises. A step that meets little curvature is
projected on those directions, and the inequality is checked.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dsyr2k

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.checks import checked_pair, checked_penalties
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import (
    add_multiple,
    allowed_residuals,
    copy_into,
    dot,
    kkt_violations,
    soft_threshold,
    solve_on,
    working_set,
)

# Up to this many entries, a Cholesky factorisation finishes what coordinate descent is slow to.
LARGEST_FACTORED = 1500
# Sweeps before a larger set is first checked for newcomers, and for a direction without a minimum.
FIRST_CHECK = 100


@dataclass(frozen=True)
class DTracePath:
    """One estimate for each penalty, in the order given.

    Attributes
    ----------
    differences : (k, p, p); NaN where the status is ``unbounded`` or ``skipped``.
    kkt : the largest violation of the optimality conditions, in the units of the covariances.
    status : ``ok``, ``not_converged``, ``unbounded`` where the objective was proved to have no minimum, or
        ``skipped`` beyond ``max_entries``.
    unbounded_below : all smaller penalties are proved unbounded; 0 if none was. Some larger ones may be, too.
    """

    penalties: Floats
    differences: Floats
    kkt: Floats
    status: tuple[str, ...]
    unbounded_below: float


def dtrace_path(
    S0: ArrayLike,
    S1: ArrayLike,
    penalties: ArrayLike,
    tol: float = 1e-6,
    *,
    max_iter: int = 20_000,
    max_entries: int | None = None,
) -> DTracePath:
    """Estimate Θ₁ − Θ₀ from the covariances of classes 0 and 1, starting each penalty from the next larger one.

    Parameters
    ----------
    S0 : array_like
        The covariance of class 0, (p, p).
    S1 : array_like
        That of class 1.
    penalties : array_like
        Numbers of 0 or more, in any order.
    tol : float
        The KKT residual to reach, both in the units of the covariances and on the scale of correlations. Where
        variances are so large that rounding rules out the first, the second decides the status.
    max_iter : int
        The most sweeps of coordinate descent for one penalty.
    max_entries : int or None
        End the path after the first estimate with more non-zeros than this in its upper triangle.

    Returns
    -------
    DTracePath
        With ``differences``, ``kkt`` and ``status`` for each penalty, and ``unbounded_below``.

    Examples
    --------
    >>> import numpy as np
    >>> dtrace_path(np.eye(2), np.diag([0.5, 1.0]), [0.1]).differences[0].round(3)
    array([[0.8, 0. ],
           [0. , 0. ]])
    """
    values = checked_penalties(penalties, tol, max_iter)
    descent = Descent(S0, S1, tol, max_iter)
    differences, kkt = np.zeros((len(values), *descent.gap.shape)), np.full(len(values), np.nan)
    status = ["skipped"] * len(values)
    for index in np.argsort(-values, kind="stable"):
        status[index], kkt[index] = descent.solve(values[index], differences[index])
        if status[index] == "unbounded" or (max_entries is not None and descent.entries > max_entries):
            break
    for index, penalty in enumerate(values):
        status[index] = "unbounded" if penalty < descent.unbounded_below else status[index]
        if status[index] in ("unbounded", "skipped"):
            differences[index] = kkt[index] = np.nan
    return DTracePath(values, differences, kkt, tuple(status), descent.unbounded_below)


def largest_penalty(S0: Floats, S1: Floats) -> float:
    """Return the smallest penalty whose estimate is zero."""
    return float(np.abs(S0 - S1).max())


class Descent:
    """One pair of covariances, solved at any penalties. Each solution starts from the one before.

    The problem is rescaled to unit average variances, where entry (j, k) has the penalty times ``weights[j, k]``.
    The estimate ``x`` and the other vectors list the entries of a lower triangle, row by row.

    Attributes
    ----------
    entries : the non-zeros in a triangle of the last solution.
    unbounded_below : all smaller penalties are proved unbounded.
    """

    def __init__(self, S0: ArrayLike, S1: ArrayLike, tol: float, max_iter: int = 20_000) -> None:
        S0, S1 = checked_pair(S0, S1)
        variances = (S0.diagonal() + S1.diagonal()) / 2
        scales = 1 / np.sqrt(np.where(variances > 0, variances, 1.0))
        self.weights = weights = np.outer(scales, scales)
        self.S0, self.S1 = S0, S1 = _semidefinite(S0 * weights, "S0"), _semidefinite(S1 * weights, "S1")
        self.gap, self.lower = S0 - S1, np.tri(len(S0), dtype=bool)
        self.rows, self.columns = self.lower.nonzero()
        self.gaps, self.costs = self.gap[self.lower], weights[self.lower]
        self.x, self.gradient, self.allowed = np.zeros(len(self.gaps)), -self.gaps, allowed_residuals(self.costs, tol)
        self.max_iter, self.entries, self.stiff = max_iter, 0, False
        # How fast each entry's gradient changes with it and its mirror image. One without curvature is flat.
        crossed = np.outer(S0.diagonal(), S1.diagonal())
        self.curvatures = ((crossed + crossed.T) / 2 + np.tril(S0 * S1, -1))[self.lower]
        self.unbounded_below = float(np.abs(self.gaps / self.costs)[self.curvatures <= 0].max(initial=0.0))

    @cached_property
    def flat(self) -> "FlatDirections":
        return FlatDirections(self.S0, self.S1)

    def solve(self, penalty: float, out: Floats) -> tuple[str, float]:
        """Write the estimate into a matrix of zeros, and return its status and KKT residual."""
        if penalty == 0:
            self._try_direction(self.gap)
            if not self.flat.exist:
                D = np.linalg.inv(self.S1) - np.linalg.inv(self.S0)
                self._move_to(np.arange(len(self.x)), (D + D.T)[self.lower] / 2)
        left, bounds = self.max_iter, penalty * self.costs
        while penalty >= self.unbounded_below:
            listed = np.flatnonzero((np.abs(self.gradient) > bounds) | (self.x != 0))
            x, curvatures = self.x[listed], self.curvatures[listed]
            violations = kkt_violations(self.gradient[listed], x, bounds[listed])
            unmet = np.where(violations > self.allowed[listed], violations, 0.0)
            chosen = listed[working_set(x, unmet**2 / np.where(curvatures > 0, curvatures, np.inf))]
            worst = unmet.max(initial=0.0)
            if worst == 0 or left <= 0 or not len(chosen):
                rows, columns, costs = self.rows[listed], self.columns[listed], self.costs[listed]
                out[rows, columns] = out[columns, rows] = x * costs
                self.entries = int(np.count_nonzero(x))
                return "not_converged" if worst else "ok", float((violations / costs).max(initial=0.0))
            # A large set is solved roughly until it is seen to be the right one.
            tol = max(0.3 * self.allowed.min(), 1e-2 * worst if len(chosen) > 100 and not x.all() else 0.0)
            left -= self._solve_on(chosen, bounds[chosen], tol, left)
        return "unbounded", np.nan

    def _solve_on(self, chosen: Ints, bounds: Floats, tol: float, left: int) -> int:
        """Minimise over these entries, and return the sweeps that it took."""
        rows, columns, curvatures = self.rows[chosen], self.columns[chosen], self.curvatures[chosen]
        start, before, twice, size = self.x[chosen], self.gradient[chosen], 1.0 + (rows != columns), len(chosen)
        if self.stiff and size <= LARGEST_FACTORED:
            hessian, sweeps = np.empty((size, size)), 10
            fill_hessian(self.S0, self.S1, rows, columns, hessian)
            x = solve_on(hessian, before, bounds, start * twice, tol) / twice
        else:
            used, first, second = self._features(chosen)
            both = np.hstack([S[used].take(used, axis=1) for S in (self.S0, self.S1)])
            # About the cost of a factorisation; else ever longer runs, since each check loses the momentum.
            longer = max(FIRST_CHECK, self.max_iter - left)
            most = min(30 + size**2 // (50 * len(used)) if size <= LARGEST_FACTORED else longer, left)
            state, x = np.zeros((3, size + both.size)), start.copy()
            sweeps = descend(both, first, second, self.gaps[chosen], bounds, curvatures, x, state, tol, most)
            self.stiff = sweeps > most
        self._move_to(chosen, x)
        step = x - start
        if (twice * step) @ (self.gradient[chosen] - before) < 1e-2 * (twice * step) @ (step * curvatures):
            direction = np.zeros_like(self.gap)
            direction[rows, columns] = direction[columns, rows] = step
            self._try_direction(direction)
        return sweeps

    def _features(self, chosen: Ints) -> tuple[Ints, Ints, Ints]:
        """Return the features that these entries involve, and each entry's row and column among them."""
        rows, columns, involved = self.rows[chosen], self.columns[chosen], np.zeros(len(self.gap), dtype=bool)
        involved[rows] = involved[columns] = True
        place = involved.cumsum() - 1
        return involved.nonzero()[0], place[rows], place[columns]

    def _move_to(self, chosen: Ints, x: Floats) -> None:
        """Set these entries, which include all the non-zeros, and update the gradient."""
        self.x[chosen] = x
        used, rows, columns = self._features(chosen)
        block = np.zeros((len(used), len(used)))
        block[rows, columns] = block[columns, rows] = x
        self.gradient = dsyr2k(0.5, self.S0[used].T, (block @ self.S1[used]).T).T[self.lower] - self.gaps

    def _try_direction(self, guess: Floats) -> None:
        self.unbounded_below = max(self.unbounded_below, self.flat.unbounded_below(guess, self.gap, self.weights))


class FlatDirections:
    """The symmetric matrices N with S₀NS₁ = 0, described by the principal vectors of the two column spaces."""

    def __init__(self, S0: Floats, S1: Floats) -> None:
        first, second = _column_space(S0), _column_space(S1)
        self.exist = min(first.shape[1], second.shape[1]) < len(S0)
        left, cosines, right = np.linalg.svd(first.T @ second)
        size = max(first.shape[1], second.shape[1])
        self.first = np.pad(first @ left, [(0, 0), (0, size - first.shape[1])])
        self.second = np.pad(second @ right.T, [(0, 0), (0, size - second.shape[1])])
        cosines = np.pad(cosines, (0, size - len(cosines)))
        self.overlap = np.outer(cosines, cosines)

    def project(self, N: Floats) -> Floats:
        """Return the nearest flat direction. In principal vectors, the normal equations couple only (i, j), (j, i)."""
        M = self.first.T @ N @ self.second
        apart = 1 - self.overlap
        multipliers = (M + M.T) / (1 + self.overlap) + (M - M.T) / np.where(apart > 1e-12, apart, np.inf)
        removed = self.first @ multipliers @ self.second.T
        return N - (removed + removed.T) / 2

    def unbounded_below(self, guess: Floats, gap: Floats, weights: Floats) -> float:
        """Return the penalty under which the flat direction nearest to ``guess`` proves that there is no minimum."""
        if not self.exist:
            return 0.0
        N = self.project(self.project(guess))
        size = np.linalg.norm(N)
        if size <= 1e-8 * np.linalg.norm(guess) or np.linalg.norm(self.first.T @ N @ self.second) > 1e-9 * size:
            return 0.0
        fall = np.vdot(N, gap) - 1e-9 * size * np.linalg.norm(gap)
        return float(max(fall, 0.0) / np.vdot(np.abs(N), weights))


def _column_space(S: Floats) -> Floats:
    values, vectors = np.linalg.eigh(S)
    return vectors[:, values > 1e-15 * (len(S) + 10) * values[-1]]


def _semidefinite(S: Floats, name: str) -> Floats:
    try:
        np.linalg.cholesky(S + 1e-10 * np.eye(len(S)))
    except np.linalg.LinAlgError:
        raise InputError(f"{name} is not positive semidefinite. Compute it in float64, from complete rows.") from None
    return S


@kernel
def descend(
    both: Floats,
    rows: Ints,
    columns: Ints,
    gaps: Floats,
    bounds: Floats,
    curvatures: Floats,
    x: Floats,
    state: Floats,
    tol: float,
    most: int,
) -> int:
    """Do coordinate descent on the entries x. Return the sweeps, which exceed ``most`` if it did not reach ``tol``.

    A sweep forwards and one backwards make a symmetric step, which Nesterov's momentum can then speed up. ``both`` is
    [S₀ S₁]. With [U V] = D·both, the gradient at (j, k) is (S₀[k]·V[:, j] + S₁[k]·U[:, j])/2 − gap, which costs O(p).
    ``state`` is three rows of zeros: for x and [U V] with the momentum, for both after the last step, and to work in.
    """
    p, size, now, last, spare = len(both), len(x), state[0], state[1], state[2]
    UV, ahead, gathered = now[size:].reshape(both.shape), spare[:size], spare[size : size + 2 * p]
    for a in range(size):
        _shift(UV, both, rows[a], columns[a], x[a])
    copy_into(now, x)
    copy_into(last, now)
    age = 0
    for sweeps in range(1, most + 1):
        forwards, worst, j = sweeps % 2 == 1, 0.0, -1
        if forwards:
            copy_into(ahead, now[:size])
        for count in range(size):
            a = count if forwards else size - 1 - count
            k = columns[a]
            if rows[a] != j:
                j = rows[a]
                for i in range(p):
                    gathered[i], gathered[p + i] = UV[i, p + j], UV[i, j]
            pull = curvatures[a] * now[a] - dot(both[k], gathered) / 2 + gaps[a]
            x[a] = soft_threshold(pull, bounds[a]) / curvatures[a]
            step, now[a] = x[a] - now[a], x[a]
            if step != 0:
                _shift(UV, both, j, k, step)
                for i in (j, k):
                    gathered[i], gathered[p + i] = UV[i, p + j], UV[i, j]
                worst = max(worst, abs(step) * curvatures[a])
        if worst <= tol:
            return sweeps
        if not forwards:
            # The momentum starts afresh if the sweeps turned against it.
            along = 0.0
            for a in range(size):
                along += (x[a] - ahead[a]) * (x[a] - last[a]) * curvatures[a]
            age = age + 1 if along > 0 else 0
            for i in range(len(now)):
                now[i], last[i] = now[i] + age / (age + 3) * (now[i] - last[i]), now[i]
    return most + 1


@kernel
def _shift(UV: Floats, both: Floats, j: int, k: int, step: float) -> None:
    """Follow a step in D[j, k] and D[k, j]."""
    add_multiple(UV[j], step, both[k])
    if j != k:
        add_multiple(UV[k], step, both[j])


@kernel
def fill_hessian(S0: Floats, S1: Floats, rows: Ints, columns: Ints, hessian: Floats) -> None:
    """Fill in the Hessian among the entries, where an off-diagonal variable stands for D_jk + D_kj."""
    for a in range(len(rows)):
        j, k = np.uint64(rows[a]), np.uint64(columns[a])
        for b in range(a + 1):
            u, v = np.uint64(rows[b]), np.uint64(columns[b])
            total = S0[j, u] * S1[k, v] + S0[j, v] * S1[k, u] + S0[k, u] * S1[j, v] + S0[k, v] * S1[j, u]
            hessian[a, b] = hessian[b, a] = total / 4
