"""Decision rules: what a fit predicts with."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from genvsdisc.core.arrays import Floats, Ints

__all__ = ["LinearRule", "QuadraticRule", "Rule", "checked_decision", "log_probabilities", "predicted_classes"]


class Rule(Protocol):
    """Anything with a ``decision``. It need not inherit from this class.

    Examples
    --------
    >>> import numpy as np
    >>> class Ring:
    ...     def decision(self, X):
    ...         return np.linalg.norm(X, axis=1) - 1
    >>> predicted_classes(Ring().decision(np.array([[0.1, 0.1], [3.0, 4.0]])))
    array([0, 1])
    """

    def decision(self, X: Floats) -> Floats:
        """Return the log-odds of class 1, (rows,), or for K classes log-probabilities up to a constant, (rows, K)."""


@dataclass(frozen=True)
class LinearRule:
    """The rule ``X @ weights + intercept``, with weights (p,) for two classes and (p, K) for more.

    Parameters
    ----------
    weights : ndarray
        One for each feature.
    intercept : float or ndarray
        The decision at zero.

    Examples
    --------
    >>> import numpy as np
    >>> LinearRule(np.array([1.0, -2.0]), 0.5).decision(np.array([[3.0, 1.0]]))
    array([1.5])
    """

    weights: Floats
    intercept: float | Floats

    def decision(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept


@dataclass(frozen=True)
class QuadraticRule:
    """The rule ``intercept + weights·x − xᵀ matrix x / 2`` for two classes; the matrix is on the scale of Θ₁ − Θ₀.

    Parameters
    ----------
    matrix : ndarray
        (p, p), symmetric.
    intercept : float
        The decision at zero.
    weights : ndarray or None
        The linear term, if there is one.

    Examples
    --------
    >>> import numpy as np
    >>> QuadraticRule(np.eye(2), 3.0).decision(np.array([[1.0, 1.0]]))
    array([2.])
    """

    matrix: Floats
    intercept: float
    weights: Floats | None = None

    def decision(self, X: Floats) -> Floats:
        scores = self.intercept - 0.5 * np.einsum("ij,ij->i", X @ self.matrix, X)
        return scores if self.weights is None else scores + X @ self.weights


def checked_decision(rule: Rule, X: Floats, classes: int) -> Floats:
    """Return the decision of a rule that may be a user's, refused where it would be misread.

    Parameters
    ----------
    rule : Rule
        Anything with a ``decision``.
    X : ndarray
        The rows, (rows, p).
    classes : int
        The number of classes.

    Returns
    -------
    ndarray
        (rows,) for two classes, or else (rows, classes).

    Examples
    --------
    >>> import numpy as np
    >>> checked_decision(LinearRule(np.ones(2), 0.0), np.ones((1, 2)), classes=2)
    array([2.])
    """
    decision = np.asarray(rule.decision(X), np.float64)
    if classes == 2 and decision.shape == (X.shape[0], 1):
        decision = decision[:, 0]
    if decision.shape != (X.shape[0], classes) and (classes, decision.shape) != (2, (X.shape[0],)):
        raise ValueError(f"the rule's decision has shape {decision.shape} for {X.shape[0]} rows and {classes} classes")
    if np.isnan(decision).any():
        raise ValueError("the rule's decision is NaN on some rows")
    return decision


def predicted_classes(decision: Floats) -> Ints:
    """Return the class codes that decision values choose; a tie goes to the lower code.

    Parameters
    ----------
    decision : ndarray
        As a rule's ``decision`` gives them.

    Returns
    -------
    ndarray
        A code for each row.

    Examples
    --------
    >>> import numpy as np
    >>> predicted_classes(np.array([-1.0, 0.0, 2.0]))
    array([0, 0, 1])
    """
    return (decision > 0).astype(np.int64) if decision.ndim == 1 else decision.argmax(axis=1)


def log_probabilities(decision: Floats) -> Floats:
    """Return normalised log-probabilities, (rows, K), from decision values.

    Parameters
    ----------
    decision : ndarray
        As a rule's ``decision`` gives them.

    Returns
    -------
    ndarray
        (rows, K).

    Examples
    --------
    >>> import numpy as np
    >>> np.exp(log_probabilities(np.log([3.0]))).round(6)
    array([[0.25, 0.75]])
    """
    if decision.ndim == 1:
        return -np.logaddexp(0.0, np.column_stack([decision, -decision]))
    shifted = decision - decision.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def class_scores(decision: Floats) -> Floats:
    """Return decision values as a finite score for each class, (rows, K). A row's scores add up to zero."""
    decision = np.clip(decision, -1e100, 1e100)
    scores = np.column_stack([np.zeros(len(decision)), decision]) if decision.ndim == 1 else decision
    return scores - scores.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class CentredQuadraticRule(QuadraticRule):
    """The rule ``height + slope·u − uᵀ matrix u / 2`` with u = x − centre.

    The inherited fields state it about zero, where a large shift in the features would cancel every digit.
    """

    centre: Floats = field(kw_only=True)
    height: float = field(kw_only=True)
    slope: Floats = field(kw_only=True)

    def decision(self, X: Floats) -> Floats:
        return QuadraticRule(self.matrix, self.height, self.slope).decision(X - self.centre)


@dataclass(frozen=True)
class ClassQuadraticRule:
    """A rule in which class k scores ``heights[k] + slopes[k]·u − uᵀ matrices[k] u / 2`` with u = x − centre."""

    matrices: Floats
    heights: Floats
    slopes: Floats
    centre: Floats

    def decision(self, X: Floats) -> Floats:
        U = X - self.centre
        return self.heights + U @ self.slopes.T - 0.5 * np.einsum("kij,ij->ik", U @ self.matrices, U)

    def by_class(self) -> list[QuadraticRule]:
        """Return each class's score, as a rule of its own."""
        return [centred_rule(*part, self.centre) for part in zip(self.matrices, self.heights, self.slopes, strict=True)]


def centred_rule(matrix: Floats, height: float, slope: Floats, centre: Floats) -> QuadraticRule:
    """Return the rule of two classes."""
    if not centre.any():
        return QuadraticRule(matrix, float(height), slope if slope.any() else None)
    pull = matrix @ centre
    intercept = float(height - centre @ (slope + pull / 2))
    return CentredQuadraticRule(matrix, intercept, slope + pull, centre=centre, height=float(height), slope=slope)
