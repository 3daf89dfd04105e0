"""The graphical lasso: min tr(SΘ) − log det Θ + penalty·Σ_{j≠k} |Θ_jk|. docs/solvers.md derives the method."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.covariance_input import checked_covariance, checked_penalties
from genvsdisc.solvers.glasso.certificate import inverse_error_bound, invert, kkt_residual
from genvsdisc.solvers.glasso.pace import PATIENCE, Pace
from genvsdisc.solvers.glasso.sweep import INDEFINITE, OUT_OF_ROOM, assemble_precision, room_for, sweep

ROUNDING, SINGLE_ROUNDING = 1e-15, 3e-7
# From this size on, sweeps are bound by memory, and the early ones run in float32.
LARGE = 200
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
    """One fit for each penalty, in the order given. Each starts from the fit at the next larger penalty.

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
    """The smallest penalty that leaves no edge."""
    p = len(S)
    off_diagonal = S.reshape(-1)[1:].reshape(p - 1, p + 1)[:, :p]
    return float(max(off_diagonal.max(initial=0.0), -off_diagonal.min(initial=0.0)))


class Ascent:
    """The state that one penalty hands to the next, smaller one: W, and each column's regression on the others."""

    def __init__(self, covariance: ArrayLike, max_iter: int = 2000) -> None:
        S = checked_covariance(covariance, "S")
        p, variances = len(S), S.diagonal()
        if not variances.all():
            raise InputError(f"feature {variances.argmin()} has no variance, so its precision is infinite. Drop it.")
        self.S, self.max_iter = S, max_iter
        self.scales, self.largest_variance = 1 / np.sqrt(variances), float(variances.max())
        self.fits_single = p >= LARGE and variances.min() > 1e-12 and self.largest_variance < 1e12
        self.members, self.values = np.empty((p, min(p, 64)), np.int64), np.empty((p, min(p, 64)))
        self.sizes, self.pivots = np.zeros(p, np.int64), variances.copy()
        self.W = S
        self.previous: float | None = None

    @cached_property
    def single(self) -> tuple[Floats, Floats]:
        """S and the scales in float32."""
        return self.S.astype(np.float32), self.scales.astype(np.float32)

    def solve(self, penalty: float, tol: float) -> GraphicalLassoFit:
        self.tol, self.goal = tol, tol / max(self.largest_variance, 1.0)
        if not penalty:
            return self._maximum_likelihood()
        # Loose inner solves and over-relaxation can cost an ill-conditioned W its definiteness. Exact ones cannot.
        for looseness, bold in ((3e-2, True), (1e-4, False), (0.0, False)):
            pace = Pace(looseness * penalty / self.largest_variance, bold)
            rough = bold and self.fits_single and pace.inner_tol > 100 * SINGLE_ROUNDING
            self._start(self.single[0] if rough else self.S, penalty)
            if (not rough or self._approach(penalty, pace)) and (fit := self._finish(penalty, pace)):
                self.previous = penalty
                return fit
            self.previous = None
        smallest = np.linalg.eigvalsh(self.S * np.outer(self.scales, self.scales))[0]
        if smallest < -1e-8:
            raise InputError(
                f"S is not positive semidefinite: as a correlation matrix it has the eigenvalue {smallest:.3g}. "
                "Compute it from complete rows, or raise the penalty."
            )
        raise InputError(f"S is singular, and the penalty {penalty:g} is lost in rounding. Raise the penalty.")

    def _maximum_likelihood(self) -> GraphicalLassoFit:
        precision = invert(self.S)
        # Rounding can let a singular matrix through the factorisation, with enormous variance inflation factors.
        plausible = precision is not None and (precision.diagonal() * self.S.diagonal()).max() < 1e12
        if precision is None or not plausible or not (fit := self._certify_by_inverting(precision, 0.0, 0)):
            raise InputError("S is singular, so there is no maximum likelihood estimate. Choose a penalty above 0.")
        return fit[0]

    def _start(self, S: Floats, penalty: float) -> None:
        """Mix S with the last solution, or with its own diagonal: positive definite, and within the penalty of S."""
        if self.previous is None:
            self.sizes[:] = 0
            self.W = S * (1 - penalty / max(largest_penalty(S), penalty))
            np.fill_diagonal(self.W, S.diagonal())
        else:
            self.W = S + (self.W.astype(S.dtype, copy=False) - S) * (penalty / self.previous)

    def _sweep(self, S: Floats, scales: Floats, penalty: float, pace: Pace, rounding: float) -> bool:
        """False means that W stopped being positive definite."""
        while True:
            columns, tol = (self.members, self.values, self.sizes, self.pivots), max(pace.inner_tol, rounding)
            change = sweep(S, self.W, scales, *columns, penalty, tol, pace.relaxation, room_for(self.W, self.members))
            if change != OUT_OF_ROOM:
                pace.observe(change)
                return change != INDEFINITE
            room = self.members.shape[1]
            widths = [(0, 0), (0, min(2 * room, len(S) - room))]
            self.members, self.values = np.pad(self.members, widths), np.pad(self.values, widths)

    def _approach(self, penalty: float, pace: Pace) -> bool:
        """Sweep in float32 for as long as that helps."""
        enough = 10 * max(self.goal, SINGLE_ROUNDING)
        while pace.change > enough and pace.stalled < 2 and pace.sweeps < self.max_iter - 1:
            if not self._sweep(*self.single, penalty, pace, SINGLE_ROUNDING):
                return False
        self.W = self.W.astype(np.float64)
        np.fill_diagonal(self.W, self.S.diagonal())
        return True

    def _finish(self, penalty: float, pace: Pace) -> GraphicalLassoFit | None:
        """Sweep until the certificate holds. None means that W stopped being positive definite."""
        certify_below = 1.5 * self.goal
        while self._sweep(self.S, self.scales, penalty, pace, ROUNDING):
            final = (
                pace.sweeps >= self.max_iter
                or pace.stalled >= PATIENCE
                or (pace.smallest <= ROUNDING and pace.stalled > 2)
            )
            if pace.change > certify_below and not final:
                continue
            fit, residual = self._certify(penalty, pace.sweeps, final) or (None, inf)
            if fit and (residual <= self.goal or final):
                return fit
            if final:
                # The columns disagree too much to form a definite matrix, but W itself should be one.
                fallback = invert(self.W)
                certified = None if fallback is None else self._certify_by_inverting(fallback, penalty, pace.sweeps)
                return certified[0] if certified else None
            certify_below = pace.change * max(self.goal / residual, 1e-3)
        return None

    def _certify(self, penalty: float, sweeps: int, final: bool) -> tuple[GraphicalLassoFit, float] | None:
        """The current fit, and its residual on the scale of correlations; None if it is not positive definite."""
        p, entries = len(self.S), int(self.sizes.sum())
        precision = np.zeros((p, p))
        assemble_precision(self.members, self.values, self.sizes, self.pivots, precision)
        if p > SMALL and entries < DENSE * p * p and not final:
            residual = inverse_error_bound(precision, self.W, self.scales, 2 * entries + p)
            # A near miss is cheaper to mend with another sweep than to settle by inverting.
            if residual <= 10 * self.goal:
                residual += kkt_residual(self.S, self.W, precision, penalty, self.scales)
                kkt = residual * self.largest_variance
                return GraphicalLassoFit(precision, self.W, penalty, kkt, sweeps, self._status(residual)), residual
        return self._certify_by_inverting(precision, penalty, sweeps)

    def _certify_by_inverting(
        self, precision: Floats, penalty: float, sweeps: int
    ) -> tuple[GraphicalLassoFit, float] | None:
        covariance = invert(precision)
        if covariance is None:
            return None
        residual = kkt_residual(self.S, covariance, precision, penalty, self.scales)
        kkt = kkt_residual(self.S, covariance, precision, penalty, np.ones(len(precision)))
        return GraphicalLassoFit(precision, covariance, penalty, kkt, sweeps, self._status(residual, kkt)), residual

    def _status(self, residual: float, kkt: float = 0.0) -> str:
        out_of_reach = self.tol < 1e-10 * self.largest_variance and self.largest_variance > 100
        return "ok" if residual <= self.tol and (kkt <= self.tol or out_of_reach) else "not_converged"
