"""The Newton step of an elastic net that keeps far more coefficients than there are observations.

The Gram matrix would be huge and singular, so each subproblem is solved in its dual, which has one unknown per score
and observation. Write the loss's Hessian in the scores as LL', and the model's residual as θ = r + Lu. Then the new
coefficients are z = −soft(X'θ, l1)/l2, where u minimises

    ‖u‖²/2 + u'L'Xw + ‖soft(X'θ, l1)‖²/(2·l2),

subject to each score's θ summing to zero if there are intercepts. This is convex and piecewise quadratic.
"""

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.logistic.candidates import Candidates
from genvsdisc.solvers.logistic.loss import Labels, Point

DUAL_STEPS = 200


def soft(values: Floats, threshold: float) -> Floats:
    return values - np.clip(values, -threshold, threshold)


def hessian_root(point: Point, weights: Floats) -> Floats:
    """L[k, m, observation], such that Σₘ L[k, m]·L[l, m] is the second derivative in scores k and l."""
    if len(point.chance) == 1:
        return np.sqrt(point.curvature)[None]
    return (np.eye(len(point.chance))[:, :, None] - point.chance[:, None]) * np.sqrt(weights * point.chance)


def dual_length(start: float, bend: float, gradient: Floats, change: Floats, l1: float, l2: float) -> float:
    """Halve a step until the dual still falls at its end, which gains at least half of what the best length would."""
    length, before = 1.0, soft(gradient, l1)
    for _ in range(60):
        if start + length * bend + np.vdot(soft(gradient + length * change, l1) - before, change) / l2 <= -1e-6 * start:
            break
        length /= 2
    return length


def dual_direction(
    pool: Candidates, labels: Labels, point: Point, coefs: Floats, gradient: Floats, l1: float, l2: float, tol: float
) -> tuple[Floats, Floats]:
    """The step to the subproblem's exact solution, with the intercepts' step in column 0, and the scores' move."""
    columns, root, intercept = pool.columns(np.float64), hessian_root(point, labels.weights), pool.intercept
    scores, rows = point.residual.shape
    X, w, size = columns[1:], coefs[:, 1:], scores * rows
    # Adding one number to every class's intercept changes nothing, so beyond two classes the last is held still.
    free = max(scores - 1, 1) if intercept else 0
    border = root.reshape(scores, size)[:free]
    u = -border.T @ np.linalg.lstsq(border @ border.T, point.residual[:free].sum(axis=1))[0] if free else np.zeros(size)
    gradient = (point.residual + np.einsum("kmi,mi->ki", root, u.reshape(scores, rows))) @ X.T
    for _ in range(DUAL_STEPS):
        z = -soft(gradient, l1) / l2
        slope = u - np.einsum("kmi,ki->mi", root, (z - w) @ X).ravel()
        system = np.zeros((size + free, size + free))
        system[:size, :size], system[size:, :size], system[:size, size:] = np.eye(size), border, border.T
        for k in range(scores):
            active, scale = X[z[k] != 0], root[k].ravel()
            system[:size, :size] += np.outer(scale, scale / l2) * np.tile(active.T @ active, (scores, scores))
        solution = np.linalg.solve(system, np.concatenate((-slope, np.zeros(free))))
        step = solution[:size]
        change = np.einsum("kmi,mi->ki", root, step.reshape(scores, rows)) @ X.T
        if np.array_equal(np.sign(soft(gradient + change, l1)), -np.sign(z)):
            z -= np.where(z != 0, change / l2, 0.0)
            break
        length = dual_length(float(slope @ step), float(step @ step), gradient, change, l1, l2)
        u, gradient = u + length * step, gradient + length * change
    step = np.column_stack((np.pad(-solution[size:], (0, scores - free)), z - w))
    return step, step @ columns
