"""Quadratic rules about a centre. Multiplied out about zero, they lose every digit to a large shift in the features."""

from dataclasses import dataclass, field

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import QuadraticRule

# Products that are formed at once.
_AT_ONCE = 500_000


@dataclass(frozen=True)
class CentredQuadraticRule(QuadraticRule):
    """``height + slope·u − uᵀ matrix u / 2`` with u = x − centre. The inherited fields state it about zero."""

    centre: Floats = field(kw_only=True)
    height: float = field(kw_only=True)
    slope: Floats = field(kw_only=True)

    def decision(self, X: Floats) -> Floats:
        return QuadraticRule(self.matrix, self.height, self.slope).decision(X - self.centre)


@dataclass(frozen=True)
class ClassQuadraticRule:
    """Class k scores ``heights[k] + slopes[k]·u − uᵀ matrices[k] u / 2`` with u = x − centre."""

    matrices: Floats
    heights: Floats
    slopes: Floats
    centre: Floats

    def decision(self, X: Floats) -> Floats:
        U = X - self.centre
        return self.heights + U @ self.slopes.T - 0.5 * np.einsum("kij,ij->ik", U @ self.matrices, U)

    def by_class(self) -> list[QuadraticRule]:
        """Each class's score, as a rule of its own."""
        return [centred_rule(*part, self.centre) for part in zip(self.matrices, self.heights, self.slopes, strict=True)]


def centred_rule(matrix: Floats, height: float, slope: Floats, centre: Floats) -> QuadraticRule:
    """The rule of two classes."""
    if not centre.any():
        return QuadraticRule(matrix, float(height), slope if slope.any() else None)
    pull = matrix @ centre
    intercept = float(height - centre @ (slope + pull / 2))
    return CentredQuadraticRule(matrix, intercept, slope + pull, centre=centre, height=float(height), slope=slope)


def quadratic_scores(entries: Floats, X: Floats) -> Floats:
    """−xᵀDx/2 as [matrix, row], for many symmetric D, each given as its upper triangle in the order of the rows.

    The products x_j·x_k are formed once for all of them, which halves the arithmetic and makes it one matrix product.
    """
    columns, (rows, p) = X.T.copy(), X.shape
    scores, products = np.zeros((len(entries), rows)), np.empty((p + _AT_ONCE // rows, rows))
    done = formed = 0
    for j in range(p):
        np.multiply(columns[j:], columns[j], out=products[formed : formed + p - j])
        products[formed] /= 2
        formed += p - j
        if formed * rows > _AT_ONCE or j == p - 1:
            scores -= entries[:, done : done + formed] @ products[:formed]
            done, formed = done + formed, 0
    return scores
