"""The graphical lasso: min tr(SΘ) − log det Θ + penalty·Σ_{j≠k} |Θ_jk|. docs/networks.md derives the method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.arrays import Floats
from genvsdisc.errors import InputError
from genvsdisc.solvers.covariance_input import checked_covariance, checked_penalties
from genvsdisc.solvers.glasso_certificate import inverse_error_bound, invert, kkt_residual
from genvsdisc.solvers.glasso_sweep import assemble_precision, sweep

ROUNDING = 1e-15
# Sweeps without a new smallest change, after which rounding is taken to have won.
PATIENCE = 30
# Inverting is the cheaper certificate for a matrix that is small, or has more than this share of non-zeros.
SMALL, DENSE = 64, 0.15


@dataclass(frozen=True)
class GraphicalLassoFit:
    """A positive definite estimate and its convergence record.

    Attributes
    ----------
    precision : (p, p), symmetric, with exact zeros off the graph.
    covariance : its inverse, to within the tolerance.
    kkt : the largest violation of the optimality conditions, in the units of S; an upper bound for a large sparse fit.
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
    S : a (p, p) covariance or correlation matrix, which may be singular unless the penalty is 0.
    tol : the KKT residual to reach, both in the units of S and on the scale of correlations. Where variances are so
        large that rounding rules out the first, the second decides the status.
    max_iter : the most sweeps.
    """
    if np.ndim(penalty):
        raise InputError("graphical_lasso takes one penalty. For several, call graphical_lasso_path.")
    return graphical_lasso_path(S, [penalty], tol, max_iter=max_iter)[0]


def graphical_lasso_path(
    S: ArrayLike, penalties: ArrayLike, tol: float = 1e-6, *, max_iter: int = 2000
) -> list[GraphicalLassoFit]:
    """One fit for each penalty, in the order given. Each starts from the fit at the next larger penalty."""
    values = checked_penalties(penalties, tol, max_iter)
    ascent = _Ascent(checked_covariance(S, "S"), tol, max_iter)
    fits = {
        penalty: ascent.solve(penalty) if penalty else ascent.maximum_likelihood()
        for penalty in sorted(set(values.tolist()), reverse=True)
    }
    return [fits[penalty] for penalty in values.tolist()]


def largest_penalty(S: Floats) -> float:
    """The smallest penalty that leaves no edge."""
    p = len(S)
    off_diagonal = S.reshape(-1)[1:].reshape(p - 1, p + 1)[:, :p]
    return float(max(off_diagonal.max(initial=0.0), -off_diagonal.min(initial=0.0)))


class _Ascent:
    """The state that one penalty hands to the next: W, and each column's regression on the others."""

    def __init__(self, S: Floats, tol: float, max_iter: int) -> None:
        p, variances = len(S), S.diagonal()
        if not variances.all():
            raise InputError(f"feature {variances.argmin()} has no variance, so its precision is infinite. Drop it.")
        self.S, self.tol, self.max_iter = S, tol, max_iter
        self.scales, self.largest_variance = 1 / np.sqrt(variances), float(variances.max())
        self.goal = tol / max(self.largest_variance, 1.0)
        self.members, self.values, self.gram = np.empty((p, p), np.int64), np.empty((p, p)), np.empty((p, p))
        self.sizes, self.pivots = np.zeros(p, np.int64), variances.copy()
        self.W: Floats
        self.previous: float | None = None

    def solve(self, penalty: float) -> GraphicalLassoFit:
        # Loose inner solves can cost an ill-conditioned W its definiteness. Exact ones cannot.
        for looseness in (3e-2, 1e-5, 0.0):
            self._start(penalty)
            if fit := self._iterate(penalty, looseness * penalty / self.largest_variance):
                self.previous = penalty
                return fit
            self.previous = None
        smallest = np.linalg.eigvalsh(self.S * np.outer(self.scales, self.scales))[0]
        if smallest < -1e-8:
            raise InputError(
                f"S is not positive semidefinite: as a correlation matrix it has the eigenvalue {smallest:.3g}. "
                "Compute it from complete rows, or raise the penalty."
            )
        raise InputError(
            f"S is singular, and the penalty {penalty:g} is lost in rounding beside it. Raise the penalty."
        )

    def maximum_likelihood(self) -> GraphicalLassoFit:
        precision = invert(self.S)
        # Rounding can let a singular matrix through the factorisation, with enormous variance inflation factors.
        if precision is not None and (precision.diagonal() * self.S.diagonal()).max() < 1e12:
            covariance, residual = self._certify_by_inverting(precision, 0.0)
            if covariance is not None:
                return self._record(precision, covariance, 0.0, residual, 0)
        raise InputError("S is singular, so there is no maximum likelihood estimate. Choose a penalty above 0.")

    def _start(self, penalty: float) -> None:
        """Mix S with the last solution, or with its own diagonal: positive definite, and within the penalty of S."""
        if self.previous is None:
            self.sizes[:] = 0
            self.W = self.S * (1 - penalty / max(largest_penalty(self.S), penalty))
            np.fill_diagonal(self.W, self.S.diagonal())
        else:
            self.W = self.S + (self.W - self.S) * (penalty / self.previous)

    def _iterate(self, penalty: float, loosest: float) -> GraphicalLassoFit | None:
        """Sweep until the certificate holds. None means that W stopped being positive definite."""
        change, smallest, stalled, inner = np.inf, np.inf, 0, loosest
        certify_below = 3 * self.goal
        for sweeps in range(1, self.max_iter + 1):
            inner = max(min(inner, change * 3e-3), ROUNDING)
            change = sweep(
                self.S,
                self.W,
                penalty,
                self.scales,
                self.members,
                self.values,
                self.sizes,
                self.pivots,
                self.gram,
                inner,
            )
            if np.isnan(change):
                return None
            smallest, stalled = (change, 0) if change < smallest else (smallest, stalled + 1)
            final = sweeps == self.max_iter or stalled >= PATIENCE or (change <= ROUNDING and inner == ROUNDING)
            if change > certify_below and not final:
                continue
            precision, covariance, residual = self._certify(penalty)
            if covariance is not None and (residual <= self.goal or final):
                return self._record(precision, covariance, penalty, residual, sweeps)
            certify_below = change * max(0.7 * self.goal / residual, 1e-3)
            if final:
                break
        # The columns disagree too much to form a definite matrix, but W itself is one.
        fallback = invert(self.W)
        if fallback is None:
            return None
        residual = kkt_residual(self.S, self.W, fallback, penalty, self.scales)
        return self._record(fallback, self.W, penalty, residual, sweeps)

    def _certify(self, penalty: float) -> tuple[Floats, Floats | None, float]:
        p = len(self.S)
        precision = np.zeros((p, p))
        assemble_precision(self.members, self.values, self.sizes, self.pivots, precision)
        entries = int(self.sizes.sum())
        if p > SMALL and entries < DENSE * p * p:
            residual = inverse_error_bound(precision, self.W, self.scales, 2 * entries + p)
            residual += kkt_residual(self.S, self.W, precision, penalty, self.scales)
            if residual <= self.goal:
                return precision, self.W, residual
        return precision, *self._certify_by_inverting(precision, penalty)

    def _certify_by_inverting(self, precision: Floats, penalty: float) -> tuple[Floats | None, float]:
        covariance = invert(precision)
        if covariance is None:
            return None, np.inf
        return covariance, kkt_residual(self.S, covariance, precision, penalty, self.scales)

    def _record(
        self, precision: Floats, covariance: Floats, penalty: float, residual: float, sweeps: int
    ) -> GraphicalLassoFit:
        if covariance is self.__dict__.get("W"):
            kkt = residual * self.largest_variance
        else:
            kkt = kkt_residual(self.S, covariance, precision, penalty, np.ones(len(self.S)))
        at_rounding = residual <= self.tol and self.goal < 1e-10
        status = "ok" if residual <= self.goal or at_rounding else "not_converged"
        return GraphicalLassoFit(precision, covariance, penalty, kkt, sweeps, status)
