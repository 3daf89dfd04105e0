"""Whether the unpenalised logistic loss has a minimum.

It has none exactly when some direction lowers no observation's margin over any rival class, and raises one. A small
gradient does not tell, since the gradient also vanishes along such a direction. The fitted scores usually give a proof
one way or the other; a linear program settles the rest.
"""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.logistic.loss import Labels


def margins(scores: Floats, codes: Ints) -> Floats:
    """Each observation's own score less each rival's, from scores[observation, class]."""
    rivals = np.arange(scores.shape[1]) != codes[:, None]
    return (scores[np.arange(len(codes)), codes][:, None] - scores)[rivals]


def with_reference(scores: Floats) -> Floats:
    """scores[observation, class] from the solver's scores[score, observation]."""
    return np.column_stack((np.zeros(scores.shape[1]), scores[0])) if len(scores) == 1 else scores.T


def classifies_all(scores: Floats, codes: Ints) -> bool:
    return bool(margins(with_reference(scores), codes).min() > 1e-6)


def orthonormal_span(columns: Floats, intercept: bool) -> Floats:
    """A basis of the scores that the columns can produce, whatever their units."""
    if intercept:
        columns = np.column_stack((np.ones(len(columns)), columns - columns[0]))
    norms = np.linalg.norm(columns, axis=0)
    basis, values, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], full_matrices=False)
    return basis[:, values > 1e-11]


def newton_move(basis: Floats, chance: Floats, labels: Labels) -> Floats | None:
    """The change of scores in a Newton step, with class 0 held still. None if the Hessian is too near singular."""
    free, size = chance.shape[1] - 1, basis.shape[1]
    hessian = np.empty((free, size, free, size))
    for k in range(free):
        for m in range(k + 1):
            other = np.delete(chance, k + 1, axis=1).sum(axis=1) if m == k else -chance[:, m + 1]
            hessian[k, :, m] = hessian[m, :, k] = (basis.T * (labels.weights * chance[:, k + 1] * other)) @ basis
    values, vectors = np.linalg.eigh(hessian.reshape(free * size, -1))
    if values[0] <= 1e-12 * values[-1]:
        return None
    residual = (chance[:, 1:] - (labels.codes[:, None] == np.arange(1, free + 1))) * labels.weights[:, None]
    step = -vectors @ ((residual.T @ basis).ravel() @ vectors / values)
    return np.column_stack((np.zeros(len(basis)), basis @ step.reshape(free, size).T))


def separable_by_linear_program(basis: Floats, codes: Ints, classes: int) -> bool:
    """Maximise the sum of margins, each within [0, 1]. The optimum is 0, or else at least 1."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    rows, rivals = (np.arange(classes) != codes[:, None]).nonzero()
    signs = np.eye(classes)[codes[rows]] - np.eye(classes)[rivals]
    constraints = (signs[:, 1:, None] * basis[rows, None, :]).reshape(len(rows), -1) * np.sqrt(len(basis))
    result = milp(-constraints.sum(axis=0), constraints=LinearConstraint(constraints, 0, 1), bounds=Bounds())
    return not result.success or bool(result.fun < -0.5)


def is_separated(columns: Floats, scores: Floats, labels: Labels, intercept: bool) -> bool:
    """Decide from columns[observation, feature] and the scores of a nearly stationary fit."""
    if classifies_all(scores, labels.codes):
        return True
    basis, scores = orthonormal_span(columns, intercept), with_reference(scores)
    if basis.shape[1] == 0:
        return False
    for _ in range(3):
        chance = np.exp(scores - scores.max(axis=1, keepdims=True))
        chance /= chance.sum(axis=1, keepdims=True)
        move = newton_move(basis, chance, labels)
        if move is None:
            break
        # The linearised probabilities after a Newton step satisfy the score equations exactly. If they are all
        # positive, no separating direction exists (Stiemke's theorem).
        if (move - (chance * move).sum(axis=1, keepdims=True)).min() > -0.5:
            return False
        gains = margins(move, labels.codes)
        if gains.min() > -1e-9 * gains.max():
            return True
        scores = scores + move
    return separable_by_linear_program(basis, labels.codes, scores.shape[1])
