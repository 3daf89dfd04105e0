"""Sparse discriminant directions: min ½‖Zw‖² − gᵀw + penalty·Σ weights_j |w_j|, where Z has columns of length 1.

ZᵀZ is formed only among a working set, so the features may be many.
"""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.lasso import DAMPING, allowed_residuals, kkt_violations, solve_on, working_set

MOST_ROUNDS = 200


@dataclass(frozen=True)
class Direction:
    """``kkt`` is the largest violation over ``weights``. The status is ``ok`` or ``not_converged``."""

    coef: Floats
    kkt: float
    status: str


def direction_path(
    Z: Floats, gap: Floats, weights: Floats, penalties: Floats, tol: float, max_iter: int = MOST_ROUNDS
) -> tuple[list[Direction], float]:
    """Return the solutions at falling penalties, and the penalty under which there is provably no minimum, or 0."""
    if len(Z) > Z.shape[1]:
        Z = np.asarray(np.linalg.qr(Z, mode="r"))
    allowed, coef, gradient = allowed_residuals(weights, tol), np.zeros(len(gap)), -gap
    path: list[Direction] = []
    for penalty in penalties:
        bounds = penalty * weights
        violations = kkt_violations(gradient, coef, bounds)
        for _ in range(max_iter):
            if (violations <= allowed).all():
                break
            chosen = working_set(coef, np.where(violations > allowed, violations, 0.0))
            columns, start = Z[:, chosen], coef[chosen]
            gram, inner = columns.T @ columns, max(1e-3 * violations.max(), 0.3 * allowed.min())
            coef[chosen] = solve_on(gram, gradient[chosen], bounds[chosen], start, inner)
            step = coef[chosen] - start
            if np.linalg.norm(columns @ step) ** 2 < 1e3 * DAMPING * (step @ step):
                limit = _unbounded_below(Z, gap, weights, chosen[step != 0], step[step != 0])
                if penalty < limit:
                    return path, limit
            gradient = (columns @ coef[chosen]) @ Z - gap
            violations = kkt_violations(gradient, coef, bounds)
        status = "ok" if (violations <= allowed).all() else "not_converged"
        path.append(Direction(coef.copy(), float((violations / weights).max(initial=0.0)), status))
    return path, 0.0


def _unbounded_below(Z: Floats, gap: Floats, weights: Floats, moved: Ints, step: Floats) -> float:
    """Along the part v of the step that has Zv = 0, the objective falls for ever if gᵀv > penalty·Σ weights_j |v_j|."""
    _, values, vectors = np.linalg.svd(Z[:, moved], full_matrices=False)
    curved = vectors[values > 1e-7 * values[0]]
    flat = step - (curved @ step) @ curved
    size = np.linalg.norm(flat)
    if size <= 1e-6 * np.linalg.norm(step):
        return 0.0
    return float((gap[moved] @ flat - 1e-9 * size * np.linalg.norm(gap)) / (weights[moved] @ np.abs(flat)))
