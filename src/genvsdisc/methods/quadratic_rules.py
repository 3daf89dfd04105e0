"""Quadratic rules about a centre. Multiplied out about zero, they lose every digit to a large shift in the features."""

from dataclasses import dataclass, field

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import QuadraticRule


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
