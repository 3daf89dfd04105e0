"""The steps that lassos with a working set share: measure the violations, choose the set, and solve on it."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.linalg.active_set import solve_lasso

NEWCOMERS = 30
# A pull towards the current point keeps a singular working set solvable, and turns "no minimum" into a long step.
DAMPING = 1e-9


def allowed_residuals(weights: Floats, tol: float) -> Floats:
    """``tol`` both on a standardised scale and, as far as rounding allows, in units ``weights`` times as large."""
    return np.clip(tol * weights, min(tol, 1e-11), tol)


def residuals(gradient: Floats, coef: Floats, bounds: float | Floats) -> Floats:
    """How far each entry is from the optimality conditions of a loss plus Σ bounds·|coef|."""
    on_support = np.abs(gradient + np.copysign(bounds, coef))
    return np.where(coef != 0, on_support, np.maximum(np.abs(gradient) - bounds, 0.0))


def working_set(coef: Floats, urgency: Floats) -> Ints:
    """The non-zeros, and the most urgent of the others whose urgency is above 0."""
    held = coef != 0
    chosen = np.flatnonzero(held | (urgency > 0))
    room = NEWCOMERS + 3 * np.count_nonzero(held) // 2
    if len(chosen) <= room:
        return chosen
    return np.sort(chosen[np.argpartition(np.where(held[chosen], -np.inf, -urgency[chosen]), room)[:room]])


def solve_on(hessian: Floats, gradient: Floats, bounds: Floats, start: Floats, tol: float) -> Floats:
    """Minimise the quadratic about ``start`` plus Σ bounds·|x|. The Hessian has a positive diagonal, and is spoilt."""
    scales = 1 / np.sqrt(hessian.diagonal() * (1 + DAMPING))
    hessian *= np.outer(scales, scales)
    np.fill_diagonal(hessian, 1.0)
    x = start / scales
    room = np.empty(len(x), np.int64), np.empty(len(x) * (len(x) + 3))
    solve_lasso(hessian, -gradient * scales, bounds * scales, x, len(x), float(tol * scales.min()), *room)
    return x * scales
