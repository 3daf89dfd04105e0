"""The D-trace estimate of Θ₁ − Θ₀: min ½ tr(S₀DS₁D) − tr(D(S₀ − S₁)) + penalty·Σ_jk |D_jk| over symmetric D.

The p² by p² Hessian is never formed. docs/networks.md derives the method.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.covariance_input import checked_covariance, checked_penalties
from genvsdisc.solvers.dtrace.recession import FlatDirections
from genvsdisc.solvers.linalg.active_set import solve_lasso

# Beyond this many entries, or this many rounds, gradient steps take over from the working set.
LARGEST_WORKING_SET, MOST_ROUNDS = 1500, 100
NEWCOMERS = 30
# A pull towards the current point keeps a singular working set solvable, and turns "no minimum" into a long step.
DAMPING = 1e-9
STEPS_BETWEEN_CHECKS = 25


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
    tol : the KKT residual to reach, both in the units of the covariances and on the scale of correlations. Where
        variances are so large that rounding rules out the first, the second decides the status.
    max_iter : the most rounds and gradient steps for one penalty.
    max_entries : end the path after the first estimate with more non-zeros than this in its upper triangle.
    """
    values = checked_penalties(penalties, tol, max_iter)
    descent = _Descent(checked_covariance(S0, "S0"), checked_covariance(S1, "S1"), tol, max_iter)
    differences, kkt = np.full((len(values), *descent.D.shape), np.nan), np.full(len(values), np.nan)
    status = ["skipped"] * len(values)
    for index in np.argsort(-values, kind="stable"):
        penalty = values[index]
        descent.solve(penalty)
        if penalty < descent.unbounded_below:
            break
        residuals = descent.residuals(penalty)
        differences[index], kkt[index] = descent.D * descent.weights, (residuals / descent.weights).max()
        status[index] = "ok" if (residuals <= descent.allowed).all() else "not_converged"
        if max_entries is not None and np.count_nonzero(np.triu(descent.D)) > max_entries:
            break
    for index in np.flatnonzero(values < descent.unbounded_below):
        status[index], differences[index], kkt[index] = "unbounded", np.nan, np.nan
    return DTracePath(values, differences, kkt, tuple(status), descent.unbounded_below)


def largest_penalty(S0: Floats, S1: Floats) -> float:
    """The smallest penalty whose estimate is zero."""
    return float(np.abs(S0 - S1).max())


class _Descent:
    """The problem rescaled to unit average variances, where entry (j, k) has the penalty times ``weights[j, k]``."""

    def __init__(self, S0: Floats, S1: Floats, tol: float, max_iter: int) -> None:
        if S0.shape != S1.shape:
            raise InputError(f"S0 is {len(S0)} by {len(S0)} and S1 is {len(S1)} by {len(S1)}. Use the same features.")
        variances = (S0.diagonal() + S1.diagonal()) / 2
        scales = 1 / np.sqrt(np.where(variances > 0, variances, 1.0))
        self.weights = np.outer(scales, scales)
        self.S0, self.S1 = _semidefinite(S0 * self.weights, "S0"), _semidefinite(S1 * self.weights, "S1")
        self.gap = self.S0 - self.S1
        self.gap = (self.gap + self.gap.T) / 2
        self.allowed = np.clip(tol * self.weights, min(tol, 1e-11), tol)
        curvatures = np.outer(self.S0.diagonal(), self.S1.diagonal())
        self.curvatures = (curvatures + curvatures.T + 2 * self.S0 * self.S1) / 4
        self.D, self.gradient = np.zeros_like(self.gap), -self.gap
        self.max_iter = max_iter
        # An entry without curvature is a flat direction by itself.
        self.unbounded_below = float((np.abs(self.gap) / self.weights)[self.curvatures <= 0].max(initial=0.0))

    @cached_property
    def flat(self) -> FlatDirections:
        return FlatDirections(self.S0, self.S1)

    @cached_property
    def step_length(self) -> float:
        return float(1 / (np.linalg.eigvalsh(self.S0)[-1] * np.linalg.eigvalsh(self.S1)[-1]))

    def residuals(self, penalty: float) -> Floats:
        bounds = penalty * self.weights
        on_support = np.abs(self.gradient + np.copysign(bounds, self.D))
        return np.where(self.D != 0, on_support, np.maximum(np.abs(self.gradient) - bounds, 0.0))

    def solve(self, penalty: float) -> None:
        if penalty == 0:
            self._try_direction(self.gap)
            if not self.flat.exist:
                D = np.linalg.inv(self.S1) - np.linalg.inv(self.S0)
                self._move_to((D + D.T) / 2)
        for iteration in range(self.max_iter):
            residuals = self.residuals(penalty)
            if penalty < self.unbounded_below or (residuals <= self.allowed).all():
                return
            rows, columns = self._working_set(residuals)
            if len(rows) > LARGEST_WORKING_SET or iteration >= MOST_ROUNDS:
                return self._accelerate(penalty, self.max_iter - iteration)
            self._solve_on(rows, columns, penalty, max(1e-3 * residuals.max(), 0.3 * self.allowed.min()))

    def _gradient_at(self, D: Floats) -> Floats:
        used = np.flatnonzero(D.any(axis=0))
        product = (self.S0 @ D[:, used]) @ self.S1[used]
        return (product + product.T) / 2 - self.gap

    def _move_to(self, D: Floats) -> None:
        self.D, self.gradient = D, self._gradient_at(D)

    def _try_direction(self, guess: Floats) -> None:
        self.unbounded_below = max(self.unbounded_below, self.flat.unbounded_below(guess, self.gap, self.weights))

    def _inspect_step(self, start: Floats, start_gradient: Floats) -> None:
        """A step that met little curvature may point along a direction that has none."""
        step = self.D - start
        if np.vdot(step, self.gradient - start_gradient) < 1e-2 * np.vdot(step, step * self.curvatures):
            self._try_direction(step)

    def _working_set(self, residuals: Floats) -> tuple[Ints, Ints]:
        """The upper triangle's non-zeros, and its worst violators."""
        rows, columns = np.nonzero((self.D != 0) | (residuals > self.allowed) & (self.curvatures > 0))
        upper = rows <= columns
        rows, columns = rows[upper], columns[upper]
        held = self.D[rows, columns] != 0
        room = NEWCOMERS + 3 * int(held.sum()) // 2
        if len(rows) <= room:
            return rows, columns
        urgency = np.where(held, np.inf, residuals[rows, columns] ** 2 / self.curvatures[rows, columns])
        chosen = np.sort(np.argpartition(-urgency, room)[:room])
        return rows[chosen], columns[chosen]

    def _solve_on(self, rows: Ints, columns: Ints, penalty: float, tol: float) -> None:
        """Minimise over these entries. An off-diagonal variable stands for D_jk + D_kj."""
        entries = (rows, columns)
        scales = 1 / np.sqrt(self.curvatures[entries] * (1 + DAMPING))
        to_entry = scales * np.where(rows == columns, 1.0, 0.5)
        gram, x = np.empty((len(rows), len(rows))), self.D[entries] / to_entry
        _fill_gram(self.S0, self.S1, rows, columns, scales, gram)
        slack, bounds = -self.gradient[entries] * scales, penalty * self.weights[entries] * scales
        solve_lasso(gram, slack, bounds, x, len(x), float(tol * scales.min(initial=1.0)))
        start, start_gradient, D = self.D, self.gradient, np.zeros_like(self.D)
        D[rows, columns] = D[columns, rows] = x * to_entry
        self._move_to(D)
        self._inspect_step(start, start_gradient)

    def _accelerate(self, penalty: float, steps: int) -> None:
        """Proximal gradient steps with Nesterov's momentum, restarted whenever it points uphill."""
        bounds = self.step_length * penalty * self.weights
        ahead, ahead_gradient, age = self.D, self.gradient, 0
        start, start_gradient = self.D, self.gradient
        for count in range(1, steps + 1):
            before, before_gradient = self.D, self.gradient
            free = ahead - self.step_length * ahead_gradient
            self._move_to(free - np.clip(free, -bounds, bounds))
            step = self.D - before
            age = 0 if np.vdot(ahead - self.D, step) > 0 else age + 1
            momentum = age / (age + 3)
            ahead, ahead_gradient = (
                self.D + momentum * step,
                self.gradient + momentum * (self.gradient - before_gradient),
            )
            if count % STEPS_BETWEEN_CHECKS == 0:
                self._inspect_step(start, start_gradient)
                if penalty < self.unbounded_below or (self.residuals(penalty) <= self.allowed).all():
                    return
                start, start_gradient = self.D, self.gradient


def _semidefinite(S: Floats, name: str) -> Floats:
    try:
        np.linalg.cholesky(S + 1e-10 * np.eye(len(S)))
    except np.linalg.LinAlgError:
        raise InputError(f"{name} is not positive semidefinite. Compute it in float64, from complete rows.") from None
    return S


@kernel
def _fill_gram(S0: Floats, S1: Floats, rows: Ints, columns: Ints, scales: Floats, gram: Floats) -> None:
    """The Hessian among the chosen entries, with a unit diagonal."""
    for a in range(len(rows)):
        j, k = np.uint64(rows[a]), np.uint64(columns[a])
        for b in range(a):
            u, v = np.uint64(rows[b]), np.uint64(columns[b])
            total = S0[j, u] * S1[k, v] + S0[j, v] * S1[k, u] + S0[k, u] * S1[j, v] + S0[k, v] * S1[j, u]
            gram[a, b] = gram[b, a] = total * scales[a] * scales[b] / 4
        gram[a, a] = 1.0
