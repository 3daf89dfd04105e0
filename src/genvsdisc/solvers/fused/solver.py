"""The fused graphical lasso of two classes. docs/solvers.md derives the method.

min Σ_y share_y (tr(S_yΘ_y) − log det Θ_y) + class_penalty·Σ_y Σ_{j≠k} |Θ_y[j, k]| + penalty·Σ_jk |Θ₁ − Θ₀|[j, k]
"""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.covariance_input import checked_covariance, checked_penalties
from genvsdisc.solvers.fused.sweep import COMMON, sweep
from genvsdisc.solvers.glasso.certificate import invert
from genvsdisc.solvers.glasso.pace import PATIENCE, Pace
from genvsdisc.solvers.linalg.working_lasso import allowed_residuals, residuals

ROUNDING = 1e-14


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
    iterations: int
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
        S0, S1 = checked_covariance(S0, "S0"), checked_covariance(S1, "S1")
        if S0.shape != S1.shape:
            raise InputError(f"S0 is {len(S0)} by {len(S0)} and S1 is {len(S1)} by {len(S1)}. Use the same features.")
        if not (S0.diagonal().all() and S1.diagonal().all()):
            raise InputError("a feature has no variance in one class, so its precision can be infinite. Drop it.")
        self.shares = np.array([1 - share, share])
        self.scales = 1 / np.sqrt((1 - share) * S0.diagonal() + share * S1.diagonal())
        self.weights = np.outer(self.scales, self.scales)
        self.S = np.stack([S0, S1]) * self.weights
        self.fuse_diagonal, self.max_iter = fuse_diagonal, max_iter
        self.W: Floats | None = None

    def solve(self, penalty: float, class_penalty: float, tol: float = 1e-6) -> FusedFit:
        """``tol`` is the KKT residual to reach, in the units of the covariances and on the scale of correlations."""
        penalty, class_penalty = checked_penalties([penalty, class_penalty], tol, self.max_iter)
        costs = np.array([class_penalty + penalty, class_penalty + penalty, 2 * class_penalty])
        diagonal_cost = float(penalty) if self.fuse_diagonal else 0.0
        # A warm start, loose inner solves and over-relaxation can cost a W its definiteness. Exact solves cannot.
        for looseness, bold in ((3e-2, True), (1e-4, False), (0.0, False)):
            if self.W is None:
                self._start(penalty, class_penalty, diagonal_cost)
            pace = Pace(looseness * min(costs[0] * self.weights.min(), 0.1), bold)
            if fit := self._ascend(costs, diagonal_cost, tol, pace):
                return fit
            self.W = None
        raise _singular()

    def _start(self, penalty: float, class_penalty: float, diagonal_cost: float) -> None:
        """Move each S towards the pooled one, and then towards its diagonal, as far as the dual's bounds allow."""
        p, gap = len(self.scales), self.S[1] - self.S[0]
        apart = np.abs(gap) / self.weights * self.shares.prod()
        pull = min(_share_within(penalty, apart), _share_within(diagonal_cost, apart.diagonal()))
        W = self.S + pull * np.multiply.outer([self.shares[1], -self.shares[0]], gap)
        edges = W * (1 - np.eye(p))
        W -= edges * _share_within(class_penalty, np.abs(edges) / self.weights * self.shares[:, None, None])
        for matrix in W:
            # Rounding can let a singular matrix through the factorisation, with enormous variance inflation factors.
            if (inverse := invert(matrix)) is None or (inverse.diagonal() * matrix.diagonal()).max() > 1e12:
                raise _singular()
        self.W, self.parts, self.tilts, self.pivots = W, np.zeros((p, 3, p)), np.zeros(p), np.ones((p, 2))

    def _ascend(self, costs: Floats, diagonal_cost: float, tol: float, pace: Pace) -> FusedFit | None:
        """Sweep until the certificate holds. None means that a W stopped being positive definite."""
        assert self.W is not None
        allowed = allowed_residuals(self.weights, tol)
        certify_below = 5 * allowed.min()
        problem, columns = (self.shares, self.scales, costs, diagonal_cost), (self.parts, self.tilts, self.pivots)
        for sweeps in range(1, self.max_iter + 1):
            change = sweep(self.S, self.W, *problem, *columns, max(pace.inner_tol, ROUNDING), pace.relaxation)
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
                    return FusedFit(precisions * self.weights, covariances / self.weights, kkt, sweeps, status)
            if final:
                break
            certify_below = change * max(1 / miss, 1e-2)
        return None

    def _precisions(self) -> Floats:
        """Θ_y[j, j] = 1 / pivot, and the rest of the column is −β_y times the geometric mean of those."""
        betas = self.parts[:, :COMMON] + self.parts[:, COMMON:]
        halves = betas / np.sqrt(4 * self.pivots.prod(axis=1))[:, None, None]
        precisions = 0.0 - halves.transpose(1, 0, 2) - halves.transpose(1, 2, 0)
        np.einsum("yjj->jy", precisions)[:] = 1 / self.pivots
        return precisions

    def _violations(self, precisions: Floats, covariances: Floats, costs: Floats, diagonal_cost: float) -> Floats:
        """Each pair's distance from the optimality conditions of its three parts, split in the cheapest way."""
        gradients = self.shares[:, None, None] * (self.S - covariances)
        common = np.clip(0.0, precisions.min(axis=0), precisions.max(axis=0))
        own_bounds, common_bounds = costs[0] * self.weights, costs[COMMON] * self.weights
        np.fill_diagonal(own_bounds, diagonal_cost * self.weights.diagonal())
        np.fill_diagonal(common_bounds, 0.0)
        own = residuals(gradients, precisions - common, own_bounds).max(axis=0)
        return np.maximum(own, residuals(gradients.sum(axis=0), common, common_bounds))


def _share_within(bound: float, moves: Floats) -> float:
    """The largest share of the moves, at most all, that keeps each within the bound."""
    largest = float(moves.max())
    return 1.0 if largest <= bound else bound / largest


def _singular() -> InputError:
    return InputError("the covariances are singular or indefinite at these penalties. Raise the class penalty.")
