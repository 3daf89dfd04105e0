"""The graphical lasso: min tr(SΘ) − log det Θ + λ Σ_{j≠k} |Θ_jk|, by block coordinate ascent on its dual.

The dual maximises log det W, where W has the diagonal of S and lies within λ of it elsewhere. With the other columns
fixed, the best column j is W₋ⱼβ, where β solves the lasso min ½ βᵀW₋ⱼβ − Sⱼᵀβ + λ‖β‖₁. Then Θ_jj is the reciprocal of
the pivot S_jj − βᵀW₋ⱼβ, and the rest of Θ's column is −βΘ_jj.

The certificate is that Θ⁻¹ − S must be zero on the diagonal, λ·sign(Θ) on the edges, and within ±λ elsewhere.
"""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf, dpotri

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.checks import checked_covariance, checked_penalties
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import MOST_ROUNDS, Lasso, combine_rows, dot, empty_lasso, solve_lasso, violation

ROUNDING, FLOAT32_ROUNDING = 1e-15, 1e-6
# Sweeps without a new smallest change, after which rounding is taken to have won.
PATIENCE = 30
# How loosely the columns are solved at first, and whether they are over-relaxed. Either short cut can cost an
# ill-conditioned W its definiteness, and the solver then starts again with the next pair. The last cannot.
ATTEMPTS = (3e-2, True), (1e-4, False), (0.0, False)
NEWCOMERS, MOST_ADMISSIONS = 24, 40
# Rows are copied into their columns this many at a time, which fills whole cache lines.
BLOCK = 16
# A large matrix is swept in float32 at first. One with under this share of non-zeros is certified without its inverse.
LARGE, DENSE = 200, 0.1


@dataclass(frozen=True)
class GraphicalLassoFit:
    """A positive definite estimate and its convergence record.

    Attributes
    ----------
    precision : (p, p), symmetric, with exact zeros off the graph.
    covariance : its inverse, to within the tolerance.
    kkt : the largest violation of the optimality conditions, in the units of S; an upper bound for a sparse fit.
    iterations : sweeps over the columns.
    status : ``ok`` or ``not_converged``.
    """

    precision: Floats
    covariance: Floats
    penalty: float
    kkt: float
    iterations: int
    status: str

    @property
    def converged(self) -> bool:
        return self.status == "ok"


def graphical_lasso(S: ArrayLike, penalty: float, tol: float = 1e-6, *, max_iter: int = 2000) -> GraphicalLassoFit:
    """Estimate a sparse precision matrix. The diagonal is not penalised.

    Parameters
    ----------
    S : array_like
        A (p, p) covariance or correlation matrix, which may be singular unless the penalty is 0.
    penalty : float
        The weight λ of the ℓ1 penalty.
    tol : float
        The KKT residual to reach, both in the units of S and on the scale of correlations. Where variances are so large
        that rounding rules out the first, the second decides the status.
    max_iter : int
        The most sweeps.

    Returns
    -------
    GraphicalLassoFit
        With ``precision``, ``covariance``, ``kkt``, ``iterations`` and ``status``.

    Examples
    --------
    >>> graphical_lasso([[1, 0.5], [0.5, 1]], 0.1).covariance.round(3)
    array([[1. , 0.4],
           [0.4, 1. ]])
    """
    if np.ndim(penalty):
        raise InputError("graphical_lasso takes one penalty. For several, call graphical_lasso_path.")
    return graphical_lasso_path(S, [penalty], tol, max_iter=max_iter)[0]


def graphical_lasso_path(
    S: ArrayLike, penalties: ArrayLike, tol: float = 1e-6, *, max_iter: int = 2000
) -> list[GraphicalLassoFit]:
    """Return a fit for each penalty, in the order given. Each starts from the fit at the next larger penalty.

    Parameters
    ----------
    S : array_like
        A (p, p) covariance or correlation matrix.
    penalties : array_like
        Numbers of 0 or more, in any order.
    tol : float
        As for ``graphical_lasso``.
    max_iter : int
        The most sweeps for one penalty.

    Returns
    -------
    list of GraphicalLassoFit
        One for each penalty.

    Examples
    --------
    >>> [round(float(fit.covariance[0, 1]), 3) for fit in graphical_lasso_path([[1, 0.5], [0.5, 1]], [0.3, 0.1])]
    [0.2, 0.4]
    """
    values = checked_penalties(penalties, tol, max_iter)
    ascent = Ascent(S, max_iter)
    fits = {penalty: ascent.solve(penalty, tol) for penalty in sorted(set(values.tolist()), reverse=True)}
    return [fits[penalty] for penalty in values.tolist()]


def largest_penalty(S: Floats) -> float:
    """Return the smallest penalty that leaves no edge."""
    off_diagonal = S.ravel()[:-1].reshape(-1, len(S) + 1)[:, 1:]
    return float(max(off_diagonal.max(initial=0.0), -off_diagonal.min(initial=0.0)))


def invert(matrix: Floats, most_inflation: float = inf) -> Floats | None:
    """Return the inverse of a symmetric matrix, or None unless it is positive definite.

    Rounding can let a singular matrix through, with variance inflation factors beyond ``most_inflation``.
    """
    factor, failed = dpotrf(matrix.T, lower=True)
    if failed:
        return None
    triangle = dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(inverse, triangle.diagonal())
    return inverse if (triangle.diagonal() * matrix.diagonal()).max() < most_inflation else None


def inverse_error(precision: Floats, W: Floats, scales: Floats) -> float:
    """Bound each entry of Θ⁻¹ − W on the scale of correlations, in time linear in the edges of Θ.

    With E = ΘW − I, Θ⁻¹ − W = −Θ⁻¹E, and no row of Θ⁻¹ is longer than W's divided by 1 − ‖E‖. The bound is infinite
    unless the powers of Θ's Jacobi matrix, in absolute values, shrink: with a positive diagonal, Θ is then definite.
    """
    rows, columns = np.divmod(np.flatnonzero(precision != 0), p := len(W))
    entries = precision[rows, columns] / scales[rows]
    powers: np.ndarray = np.ones(p)
    jacobi = np.abs(entries) * (rows != columns) * (scales**2 / precision.diagonal())[rows] / scales[columns]
    for _ in range(30):
        if shrunk := (powers := np.bincount(rows, jacobi * powers[columns])).max() < 0.99:
            break
    errors, squares = np.zeros((2, p))
    longest = sqrt(_square_errors(rows.searchsorted(np.arange(p + 1)), columns, entries, W, scales, errors, squares))
    whole = np.linalg.norm(lengths := scales * np.sqrt(squares))
    return float(longest * lengths.max() / (1 - whole)) if shrunk and whole < 0.99 else inf


@kernel
def _square_errors(
    starts: Ints, columns: Ints, entries: Floats, W: Floats, scales: Floats, errors: Floats, squares: Floats
) -> float:
    """Add up the squares in each column of E, a row at a time. Return the largest squared length of a row of W."""
    longest = 0.0
    for j in range(len(W)):
        combine_rows(W, columns[starts[j] : starts[j + 1]], entries[starts[j] :], errors)
        errors[j] -= 1 / scales[j]
        length = 0.0
        for i in range(len(W)):
            squares[i] += errors[i] * errors[i]
            length += (W[j, i] * scales[i]) * (W[j, i] * scales[i])
        longest = max(longest, length * scales[j] * scales[j])
    return longest


@dataclass
class Pace:
    """The next sweep's inner tolerance and over-relaxation, which follow from the changes of the sweeps so far."""

    inner_tol: float
    bold: bool
    relaxation: float = 1.0
    change: float = inf
    smallest: float = inf
    sweeps: int = 0
    stalled: int = 0

    def observe(self, change: float) -> None:
        rate, omega = change / self.change if self.change else 0.0, self.relaxation
        self.change, self.sweeps = change, self.sweeps + 1
        self.smallest, self.stalled = (change, 0) if change < self.smallest else (self.smallest, self.stalled + 1)
        self.inner_tol = min(self.inner_tol, 5e-3 * change)
        self.bold &= self.stalled < 3
        if not self.bold:
            self.relaxation = 1.0
        elif self.sweeps > 2 and omega - 0.85 < rate < 1:
            # Young's formulas give the rate of plain sweeps from that of relaxed ones, and the best factor for it.
            plain = min((rate + omega - 1) ** 2 / (omega**2 * rate), 0.95)
            self.relaxation = max(2 / (1 + sqrt(1 - plain)), omega)
        else:
            self.relaxation = max(omega, 1.17)


class Ascent:
    """The state that one penalty hands to the next, smaller one: W, and each column's regression on the others.

    Each β is kept as ``sizes[j]`` positions in ``members[j]`` and as many ``values[j]``. ``scales`` are inverse
    standard deviations, which put tolerances on the scale of correlations.
    """

    def __init__(self, covariance: ArrayLike, max_iter: int = 2000) -> None:
        S = checked_covariance(covariance, "S")
        p, variances = len(S), S.diagonal()
        if not variances.all():
            raise InputError(f"feature {variances.argmin()} has no variance, so its precision is infinite. Drop it.")
        self.S, self.W, self.max_iter = S, S, max_iter
        self.scales, self.largest_variance = 1 / np.sqrt(variances), float(variances.max())
        self.members, self.values, self.sizes = np.empty((p, p), np.int64), np.empty((p, p)), np.zeros(p, np.int64)
        self.pivots, self.workspace = np.empty(p), (empty_lasso(p + 1), np.zeros(p))
        self.previous: float | None = None

    def solve(self, penalty: float, tol: float) -> GraphicalLassoFit:
        S = self.S
        if not penalty:
            if fit := self._certify(invert(S, 1e12), 0.0, tol, 0)[0]:
                return fit
            raise InputError("S is singular, so there is no maximum likelihood estimate. Choose a penalty above 0.")
        for looseness, bold in ATTEMPTS:
            # A mixture of S and the last solution, or its own diagonal, is positive definite and within λ of S.
            # It is a new array, since the last fit may hold the old one as its covariance.
            if self.previous is None:
                self.sizes[:] = 0
                self.W = S * (1 - penalty / max(largest_penalty(S), penalty))
                np.fill_diagonal(self.W, S.diagonal())
            else:
                self.W = S + (self.W - S) * (penalty / self.previous)
            fit = self._ascend(penalty, tol, Pace(looseness * penalty / self.largest_variance, bold))
            self.previous = penalty if fit else None
            if fit:
                return fit
        smallest = np.linalg.eigvalsh(S * np.outer(self.scales, self.scales))[0]
        if smallest < -1e-8:
            raise InputError(
                f"S is not positive semidefinite: as a correlation matrix it has the eigenvalue {smallest:.3g}. "
                "Compute it from complete rows, or raise the penalty."
            )
        raise InputError(f"S is singular, and the penalty {penalty:g} is lost in rounding. Raise the penalty.")

    def _ascend(self, penalty: float, tol: float, pace: Pace) -> GraphicalLassoFit | None:
        """Sweep until the certificate holds. Return None if W stops being positive definite."""
        goal, columns = tol / max(self.largest_variance, 1.0), (self.members, self.values, self.sizes, self.pivots)
        certify_below, (lasso, column), precision = 1.5 * goal, self.workspace, np.empty_like(self.S)
        if pace.bold and len(self.S) >= LARGE and pace.inner_tol > 1e-4 and np.abs(np.log10(self.scales)).max() < 6:
            S, W, scales, short = (array.astype("f") for array in (self.S, self.W, self.scales, column))
            while (
                pace.change > 10 * max(goal, FLOAT32_ROUNDING) and pace.stalled < 2 and pace.sweeps < self.max_iter - 1
            ):
                inner = max(pace.inner_tol, FLOAT32_ROUNDING)
                pace.observe(sweep(S, W, scales, *columns, lasso, short, penalty, inner, pace.relaxation))
                if pace.change == inf:
                    return None
            self.W[:] = W
            np.fill_diagonal(self.W, self.S.diagonal())
        while True:
            inner = max(pace.inner_tol, ROUNDING)
            change = sweep(self.S, self.W, self.scales, *columns, lasso, column, penalty, inner, pace.relaxation)
            if change == inf:
                return None
            pace.observe(change)
            final = pace.sweeps >= self.max_iter or pace.stalled >= (3 if pace.smallest <= ROUNDING else PATIENCE)
            if change <= certify_below or final:
                precision.fill(0)
                np.fill_diagonal(precision, 1 / self.pivots)
                assemble_precision(*columns, precision)
                fit, residual = self._certify(precision, penalty, tol, pace.sweeps, 0.0 if final else goal)
                if residual <= goal or final:
                    # Where the columns disagree too much to form a definite matrix, W itself should be one.
                    return fit or self._certify(invert(self.W), penalty, tol, pace.sweeps)[0]
                certify_below = change * max(goal / residual, 1e-3)

    def _certify(
        self, precision: Floats | None, penalty: float, tol: float, sweeps: int, goal: float = 0.0
    ) -> tuple[GraphicalLassoFit | None, float]:
        """Return the fit, if it is positive definite, and its residual on the scale of correlations.

        With a ``goal`` for that residual, a bound on the inverse's error may take the place of inverting.
        """
        if precision is None:
            return None, inf
        sparse = goal > 0 and self.sizes.sum() < DENSE * precision.size
        error = inverse_error(precision, self.W, self.scales) if sparse else inf
        # A near miss is cheaper to mend with another sweep than to settle by inverting.
        covariance, error = (self.W, error) if error <= 10 * goal else (invert(precision), 0.0)
        if covariance is None:
            return None, inf
        kkt, residual = kkt_residuals(self.S, covariance, precision, penalty, self.scales)
        kkt, residual = kkt + error * self.largest_variance, residual + error
        out_of_reach = self.largest_variance > max(100, 1e10 * tol)
        status = "ok" if residual <= tol and (kkt <= tol or out_of_reach) else "not_converged"
        return GraphicalLassoFit(precision, covariance, penalty, kkt, sweeps, status), residual


@kernel
def kkt_residuals(
    S: Floats, covariance: Floats, precision: Floats, penalty: float, scales: Floats
) -> tuple[float, float]:
    """Return the largest violation, in the units of S and on the scale of correlations."""
    kkt = scaled = 0.0
    for j in range(len(S)):
        for k in range(j + 1):
            off = violation(S[j, k] - covariance[j, k], precision[j, k], penalty if k < j else 0.0)
            kkt, scaled = max(kkt, off), max(scaled, off * scales[j] * scales[k])
    return kkt, scaled


@kernel
def assemble_precision(members: Ints, values: Floats, sizes: Ints, pivots: Floats, precision: Floats) -> None:
    """Fill in the mean of Θ and Θᵀ, where there are zeros off the diagonal."""
    for j in range(len(sizes)):
        for a in range(sizes[j]):
            k = members[j, a]
            precision[k, j] = precision[j, k] = precision[j, k] - values[j, a] / (2 * pivots[j])


@kernel
def sweep(
    S: Floats,
    W: Floats,
    scales: Floats,
    members: Ints,
    values: Floats,
    sizes: Ints,
    pivots: Floats,
    lasso: Lasso,
    column: Floats,
    penalty: float,
    tol: float,
    relaxation: float,
) -> float:
    """Update every column, and return the length of the largest change; infinity if W stops being positive definite.

    Each column solves the lasso on its non-zeros, scans for violators, and moves ``relaxation`` times its change.
    """
    gram, slack, penalties, x, allowed, _, _ = lasso
    p, change = len(S), 0.0
    for j in range(p):
        active, beta, target, size, limit, first = members[j], values[j], S[j], sizes[j], tol / scales[j], j - j % BLOCK
        for _ in range(MOST_ADMISSIONS):
            for a in range(size):
                k = np.uint64(active[a])
                _catch_up(W, active[a], first, j)
                x[a], penalties[a], allowed[a] = beta[a], penalty, limit / scales[k]
                for b in range(a + 1):
                    gram[a, b] = gram[b, a] = W[k, np.uint64(active[b])]
            for a in range(size):
                slack[a] = target[active[a]] - dot(x[:size], gram[a])
            if not solve_lasso(lasso, size, 6 + size // 3, MOST_ROUNDS):
                return inf
            kept = 0
            for a in range(size):
                active[kept], beta[kept] = active[a], x[a]
                kept += x[a] != 0
            combine_rows(W, active[:kept], beta, column)
            column[j], sizes[j] = target[j], kept
            size = _admit(column, target, penalty, scales, limit, active, beta, kept)
            if size == kept:
                break
        pivots[j] = target[j]
        for a in range(sizes[j]):
            pivots[j] -= beta[a] * column[active[a]]
        if not pivots[j] > 0:
            return inf
        _catch_up(W, j, first, j)
        row, squares, factor = W[j], W.dtype.type(0), W.dtype.type(relaxation)
        for i in range(p):
            step = column[i] - row[i]
            squares += (step * scales[i]) * (step * scales[i])
            row[i] += factor * step
        change = max(change, scales[j] * sqrt(squares))
        if j + 1 == min(first + BLOCK, p):
            for row in range(p):
                _catch_up(W, row, first, j + 1)
    return change


@kernel
def _catch_up(W: Floats, k: int, first: int, last: int) -> None:
    """Give row k its entries from those of the rows ``first`` to ``last`` that were updated after it."""
    row = np.uint64(k)
    for i in range(np.uint64(k + 1 if first <= k < last else first), np.uint64(last)):
        W[row, i] = W[i, row]


@kernel
def _admit(
    column: Floats, target: Floats, penalty: float, scales: Floats, tol: float, active: Ints, beta: Floats, size: int
) -> int:
    """Append the worst positions where |column − target| exceeds the penalty, and return the new size."""
    count = _count_violators(column, target, penalty, scales, tol)
    if count == 0:
        return size
    # Among correlated features nearly all violate at first, and a few newcomers satisfy the rest.
    stride = penalty * scales[0]
    while count > 2 * (NEWCOMERS + size) and stride > 1e-3 * tol:
        fewer = _count_violators(column, target, penalty, scales, tol + stride)
        tol, count, stride = (
            (tol + stride, fewer, 2 * stride) if 2 * fewer > NEWCOMERS + size else (tol, count, stride / 2)
        )
    grown = size
    for i in range(len(column)):
        if (abs(column[i] - target[i]) - penalty) * scales[i] > tol and i not in active[:size]:
            active[grown], beta[grown] = i, 0.0
            grown += 1
    return grown


@kernel
def _count_violators(column: Floats, target: Floats, penalty: float, scales: Floats, tol: float) -> int:
    real = column.dtype.type
    count = real(0)
    for i in range(len(column)):
        count += real((abs(column[i] - target[i]) - real(penalty)) * scales[i] > real(tol))
    return int(count)
