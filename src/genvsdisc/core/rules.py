"""Decision rules: what a fit predicts with."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from genvsdisc.core.arrays import Floats, Ints


class Rule(Protocol):
    def decision(self, X: Floats) -> Floats:
        """For two classes the log-odds of class 1, (rows,); for more, log-probabilities up to a constant, (rows, K)."""


@dataclass(frozen=True)
class LinearRule:
    """``X @ weights + intercept``, with weights (p,) for two classes and (p, K) for more."""

    weights: Floats
    intercept: float | Floats

    def decision(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept


@dataclass(frozen=True)
class QuadraticRule:
    """``intercept + weights·x − xᵀ matrix x / 2`` for two classes; the matrix is on the scale of Θ₁ − Θ₀."""

    matrix: Floats
    intercept: float
    weights: Floats | None = None

    def decision(self, X: Floats) -> Floats:
        scores = self.intercept - 0.5 * np.einsum("ij,ij->i", X @ self.matrix, X)
        return scores if self.weights is None else scores + X @ self.weights


def checked_decision(rule: Rule, X: Floats, classes: int) -> Floats:
    """The decision of a rule that may be a user's, refused where it would be misread."""
    decision = np.asarray(rule.decision(X), np.float64)
    if classes == 2 and decision.shape == (X.shape[0], 1):
        decision = decision[:, 0]
    if decision.shape != (X.shape[0], classes) and (classes, decision.shape) != (2, (X.shape[0],)):
        raise ValueError(f"the rule's decision has shape {decision.shape} for {X.shape[0]} rows and {classes} classes")
    if np.isnan(decision).any():
        raise ValueError("the rule's decision is NaN on some rows")
    return decision


def predicted_classes(decision: Floats) -> Ints:
    """The class codes that decision values choose; a tie goes to the lower code."""
    return (decision > 0).astype(np.int64) if decision.ndim == 1 else decision.argmax(axis=1)


def log_probabilities(decision: Floats) -> Floats:
    """Normalised log-probabilities, (rows, K), from decision values."""
    if decision.ndim == 1:
        return -np.logaddexp(0.0, np.column_stack([decision, -decision]))
    shifted = decision - decision.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
