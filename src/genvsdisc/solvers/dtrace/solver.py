"""The D-trace estimate of Θ₁ − Θ₀: min ½ tr(S₀DS₁D) − tr(D(S₀ − S₁)) + penalty·Σ_jk |D_jk| over symmetric D.

The p² by p² Hessian is never formed. docs/solvers.md derives the method.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dsyr2k

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.covariance_input import checked_covariance, checked_penalties
from genvsdisc.solvers.dtrace.kernels import descend, fill_hessian, scan
from genvsdisc.solvers.dtrace.recession import FlatDirections
from genvsdisc.solvers.linalg.working_lasso import solve_on, working_set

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
    differences, kkt = np.zeros((len(values), *descent.D.shape)), np.full(len(values), np.nan)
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
    """The smallest penalty whose estimate is zero."""
    return float(np.abs(S0 - S1).max())


class Descent:
    """One pair of covariances, solved at any penalties. Each solution starts from the one before.

    The problem is rescaled to unit average variances, where entry (j, k) has the penalty times ``weights[j, k]``.
    ``D`` and ``product`` = (S₀DS₁ + S₁DS₀)/2 hold only their lower triangles.

    Attributes
    ----------
    entries : the non-zeros in a triangle of the last solution.
    unbounded_below : all smaller penalties are proved unbounded.
    """

    def __init__(self, S0: ArrayLike, S1: ArrayLike, tol: float, max_iter: int = 20_000) -> None:
        S0, S1 = checked_covariance(S0, "S0"), checked_covariance(S1, "S1")
        if S0.shape != S1.shape:
            raise InputError(f"S0 is {len(S0)} by {len(S0)} and S1 is {len(S1)} by {len(S1)}. Use the same features.")
        p, variances = len(S0), (S0.diagonal() + S1.diagonal()) / 2
        self.scales = 1 / np.sqrt(np.where(variances > 0, variances, 1.0))
        self.weights = np.outer(self.scales, self.scales)
        self.S0, self.S1 = _semidefinite(S0 * self.weights, "S0"), _semidefinite(S1 * self.weights, "S1")
        self.gap, self.D, self.product = self.S0 - self.S1, np.zeros((p, p)), np.zeros((p, p))
        self.places, self.violations = np.empty(p * (p + 1) // 2, np.int64), np.empty(p * (p + 1) // 2)
        self.tol, self.max_iter, self.entries, self.stiff = float(tol), max_iter, 0, False
        self.finest = max(min(tol * self.scales.min() ** 2, tol), min(tol, 1e-11))
        # An entry without curvature is a flat direction by itself.
        flat = np.flatnonzero((S0.diagonal() == 0) | (S1.diagonal() == 0))
        rows, columns = np.repeat(flat, p), np.tile(np.arange(p), len(flat))
        falls = np.abs(S0[rows, columns] - S1[rows, columns])
        self.unbounded_below = float(falls[self._curvatures(rows, columns) <= 0].max(initial=0.0))

    @cached_property
    def flat(self) -> FlatDirections:
        return FlatDirections(self.S0, self.S1)

    def solve(self, penalty: float, out: Floats) -> tuple[str, float]:
        """Write the estimate into a matrix of zeros, and return its status and KKT residual."""
        if penalty == 0:
            self._try_direction(self.gap)
            if not self.flat.exist:
                rows, columns = np.tril_indices(len(self.D))
                D = np.linalg.inv(self.S1) - np.linalg.inv(self.S0)
                self._move_to(rows, columns, (D + D.T)[rows, columns] / 2)
        left = self.max_iter
        while penalty >= self.unbounded_below:
            state = (self.product, self.gap, self.D, self.scales)
            count, kkt = scan(*state, float(penalty), self.tol, self.places, self.violations)
            (rows, columns), violations = np.divmod(self.places[:count], len(self.D)), self.violations[:count]
            x, worst = self.D[rows, columns], violations.max(initial=0.0)
            if worst == 0 or left <= 0:
                out[rows, columns] = out[columns, rows] = x * self.weights[rows, columns]
                self.entries = int(np.count_nonzero(x))
                return "ok" if worst == 0 else "not_converged", kkt
            curvatures = self._curvatures(rows, columns)
            chosen = working_set(x, violations**2 / np.where(curvatures > 0, curvatures, np.inf))
            if not len(chosen):
                left = 0
                continue
            # A large set is solved roughly until it is seen to be the right one.
            tol = max(0.3 * self.finest, 1e-2 * worst if len(chosen) > 100 and not x.all() else 0.0)
            left -= self._solve_on(rows[chosen], columns[chosen], curvatures[chosen], penalty, tol, left)
        return "unbounded", np.nan

    def _curvatures(self, rows: Ints, columns: Ints) -> Floats:
        """How fast each entry's gradient changes with it and its mirror image."""
        first, second = self.S0.diagonal(), self.S1.diagonal()
        mixed = self.S0[rows, columns] * self.S1[rows, columns] * (rows != columns)
        return (first[rows] * second[columns] + first[columns] * second[rows]) / 2 + mixed

    def _solve_on(self, rows: Ints, columns: Ints, curvatures: Floats, penalty: float, tol: float, left: int) -> int:
        """Minimise over these entries, and return the sweeps that it took."""
        start, gaps, bounds = self.D[rows, columns], self.gap[rows, columns], penalty * self.weights[rows, columns]
        before, twice, size = self.product[rows, columns], 1.0 + (rows != columns), len(rows)
        if self.stiff and size <= LARGEST_FACTORED:
            hessian, sweeps = np.empty((size, size)), 10
            fill_hessian(self.S0, self.S1, rows, columns, hessian)
            x = solve_on(hessian, before - gaps, bounds, start * twice, tol) / twice
        else:
            used, place = self._features(rows, columns)
            S0, S1 = (S if len(used) == len(S) else S[used].take(used, axis=1) for S in (self.S0, self.S1))
            # About the cost of a factorisation; else ever longer runs, since each check loses the momentum.
            longer = max(FIRST_CHECK, self.max_iter - left)
            most = 30 + size**2 // (50 * len(used)) if size <= LARGEST_FACTORED else longer
            x, most = start.copy(), min(most, left)
            sweeps = descend(S0, S1, place[rows], place[columns], gaps, bounds, curvatures, x, tol, most)
            self.stiff = sweeps > most
        self._move_to(rows, columns, x)
        # A step that met little curvature may point along a direction that has none.
        step = x - start
        if (twice * step) @ (self.product[rows, columns] - before) < 1e-2 * (twice * step) @ (step * curvatures):
            direction = np.zeros_like(self.D)
            direction[rows, columns] = direction[columns, rows] = step
            self._try_direction(direction)
        return sweeps

    def _features(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """The features that these entries involve, and each feature's place among them."""
        involved = np.zeros(len(self.D), dtype=bool)
        involved[rows] = involved[columns] = True
        return involved.nonzero()[0], involved.cumsum() - 1

    def _move_to(self, rows: Ints, columns: Ints, x: Floats) -> None:
        """The entries include all the non-zeros, old and new."""
        self.D[rows, columns] = x
        used, place = self._features(rows, columns)
        block = np.zeros((len(used), len(used)))
        block[place[rows], place[columns]] = block[place[columns], place[rows]] = x
        self.product = dsyr2k(0.5, self.S0[used].T, (block @ self.S1[used]).T, 0.0, self.product.T, overwrite_c=True).T

    def _try_direction(self, guess: Floats) -> None:
        self.unbounded_below = max(self.unbounded_below, self.flat.unbounded_below(guess, self.gap, self.weights))


def _semidefinite(S: Floats, name: str) -> Floats:
    try:
        np.linalg.cholesky(S + 1e-10 * np.eye(len(S)))
    except np.linalg.LinAlgError:
        raise InputError(f"{name} is not positive semidefinite. Compute it in float64, from complete rows.") from None
    return S
