"""Whether the unpenalised logistic loss has a minimum.

It has none exactly when some direction lowers no observation's margin over any rival class, and raises one. A small
gradient does not tell, since the gradient also vanishes along such a direction. The fitted scores usually give a proof
one way or the other; a linear program settles the rest.
"""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.features import Features
from genvsdisc.solvers.logistic.loss import Labels


def margins(scores: Floats, codes: Ints) -> Floats:
    """Return each observation's own score less each rival's, from scores[class, observation]."""
    return (scores[codes, np.arange(len(codes))] - scores)[np.arange(len(scores))[:, None] != codes]


def orthonormal_span(columns: Floats, intercept: bool) -> Floats:
    """Return a basis of the scores that the columns can produce, whatever their units, as [vector, observation]."""
    rows = np.vstack((np.ones(len(columns)), columns.T - columns[0, :, None])) if intercept else columns.T
    inner = rows @ rows.T
    norms = np.sqrt(inner.diagonal())
    if len(rows) and norms.all():
        # The inner products square the condition, but are far quicker than an SVD.
        values, vectors = np.linalg.eigh(inner / np.outer(norms, norms))
        if values[0] > 1e-4:
            return (vectors / np.outer(norms, np.sqrt(values))).T @ rows
    _, values, basis = np.linalg.svd(rows[norms > 0] / norms[norms > 0, None], full_matrices=False)
    return basis[values > 1e-11]


def newton_move(basis: Floats, chance: Floats, labels: Labels) -> Floats | None:
    """Return the change of scores in a Newton step with class 0 held still, or None for a nearly singular Hessian."""
    free, size = len(chance) - 1, len(basis)
    hessian = np.empty((free, size, free, size))
    for k in range(free):
        for m in range(k + 1):
            other = np.delete(chance, k + 1, axis=0).sum(axis=0) if m == k else -chance[m + 1]
            hessian[k, :, m] = hessian[m, :, k] = (basis * (labels.weights * chance[k + 1] * other)) @ basis.T
    values, vectors = np.linalg.eigh(hessian.reshape(free * size, -1))
    if values[0] <= 1e-12 * values[-1]:
        return None
    residual = (chance[1:] - (labels.codes == np.arange(1, free + 1)[:, None])) * labels.weights
    step = -vectors @ ((residual @ basis.T).ravel() @ vectors / values)
    return np.vstack((np.zeros(basis.shape[1]), step.reshape(free, size) @ basis))


def separable_by_linear_program(basis: Floats, codes: Ints, classes: int) -> bool:
    """Maximise the sum of margins, each within [0, 1]. The optimum is 0, or else at least 1."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    rows, rivals = (np.arange(classes) != codes[:, None]).nonzero()
    signs = np.eye(classes)[codes[rows]] - np.eye(classes)[rivals]
    constraints = (signs[:, 1:, None] * basis.T[rows, None, :]).reshape(len(rows), -1) * np.sqrt(len(codes))
    result = milp(-constraints.sum(axis=0), constraints=LinearConstraint(constraints, 0, 1), bounds=Bounds())
    return not result.success or bool(result.fun < -0.5)


def is_separated(features: Features, scores: Floats, labels: Labels, intercept: bool) -> bool:
    """Return whether the loss has no minimum, given the scores of a nearly stationary fit."""
    if len(scores) == 1:
        scores = np.vstack((np.zeros_like(scores), scores))
    if margins(scores, labels.codes).min() > 1e-6:
        return True
    wide = features.count > features.rows
    columns = features.row_space(intercept)[0] if wide else features.form(np.arange(features.count)).T
    basis = orthonormal_span(columns, intercept)
    if not len(basis):
        return False
    for _ in range(3):
        chance = np.exp(scores - scores.max(axis=0))
        chance /= chance.sum(axis=0)
        move = newton_move(basis, chance, labels)
        if move is None:
            break
        # The linearised probabilities after a Newton step satisfy the score equations exactly. If they are all
        # positive, no separating direction exists (Stiemke's theorem).
        if (move - (chance * move).sum(axis=0)).min() > -0.5:
            return False
        gains = margins(move, labels.codes)
        if gains.min() > -1e-9 * gains.max():
            return True
        scores = scores + move
    return separable_by_linear_program(basis, labels.codes, len(scores))
