"""The exact 0-1 error of a linear or quadratic rule between two Ising models."""

from functools import reduce

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.evaluation.risk.discrete_error import chances_of_positive_sum
from genvsdisc.models.ising import Ising
from genvsdisc.models.spins import MOST_LISTED, ForestSpins, GibbsSpins, ListedSpins, product_sums
from genvsdisc.rules import LinearRule, QuadraticRule

# Decisions this small, beside a largest coefficient of 1, are zero but for rounding.
_TIE = 1e-11


def ising_error(model: Ising, rule: LinearRule | QuadraticRule) -> float | None:
    """None on a large graph with cycles, and on a forest where the rule ties too many bonds together."""
    zero, one = model.spins
    matrix = np.zeros((model.p, model.p)) if isinstance(rule, LinearRule) else (rule.matrix + rule.matrix.T) / 2
    weights = np.zeros(model.p) if rule.weights is None else rule.weights
    if np.shape(weights) != (model.p,) or isinstance(zero, GibbsSpins):
        return None
    (first, second), singles = np.nonzero(np.triu(matrix, 1)), np.flatnonzero(weights)
    coefficients = np.concatenate([-matrix[first, second], weights[singles]])
    constant = float(np.squeeze(rule.intercept) - matrix.trace() / 2)
    if not len(coefficients):
        return 1 - model.prior if constant > 0 else model.prior
    if len(coefficients) > max(model.p, MOST_LISTED**2) or not np.isfinite([*coefficients, constant]).all():
        return None
    sets = np.vstack([zero.ancestry[first] ^ zero.ancestry[second], zero.ancestry[singles]])
    largest = np.abs(coefficients).max()
    coefficients, constant = coefficients / largest, constant / largest
    says_one = None
    if isinstance(zero, ListedSpins) and isinstance(one, ListedSpins):
        positive = product_sums(sets, coefficients) + constant > _TIE
        says_one = np.array([zero.chances @ positive, one.chances @ positive])
    elif isinstance(zero, ForestSpins) and isinstance(one, ForestSpins):
        says_one = _on_bonds(sets, coefficients, constant, np.stack([zero.agreement, one.agreement]))
    return None if says_one is None else float((1 - model.prior) * says_one[0] + model.prior * (1 - says_one[1]))


def _on_bonds(sets: Bools, coefficients: Floats, constant: float, agreement: Floats) -> Floats | None:
    """Each class's chance of a positive decision. Bonds that only occur together count as one, their product."""
    used = sets.any(axis=0)
    sets, group = np.unique(sets[:, used], axis=1, return_inverse=True)
    means = np.ones((sets.shape[1], 2))
    np.multiply.at(means, group.ravel(), 2 * agreement.T[used] - 1)
    plus = (1 + means.T) / 2
    if (sets.sum(axis=0) == 1).all():
        # No two terms share a bond, so the decision is a sum of independent ones. A sign is twice a bit, less 1.
        return chances_of_positive_sum(plus[:, sets.argmax(axis=1)], coefficients, (constant - coefficients.sum()) / 2)
    if sets.shape[1] > MOST_LISTED:
        return None
    positive = product_sums(sets, coefficients) + constant > _TIE
    chances = (reduce(np.multiply.outer, np.column_stack([q, 1 - q])[::-1]).ravel() for q in plus)
    return np.array([each @ positive for each in chances])
