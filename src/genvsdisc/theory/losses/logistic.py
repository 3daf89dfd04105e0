"""The logistic loss, with Lemma 1's constant and three tighter ones."""

from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError, require
from genvsdisc.theory.losses.exponential_family import SIGMOID_BEND, sigmoid
from genvsdisc.theory.losses.loss import QUADRATIC, Curvature, Loss, Separability, sup_norm

SOURCES = ("lemma1", "scaled", "row", "gram")


class LogisticLoss(Loss):
    """The weighted mean of log(1 + e^η) − yη, for labels 0 and 1.

    With an intercept, the features are centred and the last coordinate is the free intercept of the centred features.
    That leaves the fitted slopes as they are and improves every constant; ``parameter`` converts to these coordinates.

    Parameters
    ----------
    X : array_like
        The rows, (rows, p).
    y : array_like
        A label for each row.
    weights : array_like or None
        How many observations each row stands for.
    intercept : bool
        Whether the model has an intercept.

    Examples
    --------
    >>> import numpy as np
    >>> LogisticLoss([[-1.0], [1.0]], [0, 1]).gradient(np.zeros(2))
    array([-0.5,  0. ])
    """

    name = "logistic"
    analytic = True

    def __init__(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, *, intercept: bool = True) -> None:
        self.X, self.y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        counts = np.ones(self.y.shape) if weights is None else np.asarray(weights, dtype=float)
        if self.X.ndim != 2 or not self.y.shape == counts.shape == self.X.shape[:1]:
            raise InputError(f"X has shape {self.X.shape}. Give a matrix, with one label and one weight for each row.")
        if not ((self.y == 0) | (self.y == 1)).all():
            raise InputError("y holds something other than 0 and 1. Code the two classes as 0 and 1.")
        if not ((counts >= 0).all() and 0 < counts.sum() < inf):
            raise InputError("the weights must be finite, 0 or more, and not all 0.")
        if not counts.all():
            self.X, self.y, counts = self.X[counts > 0], self.y[counts > 0], counts[counts > 0]
        self.weights, self.intercept = counts / counts.sum(), intercept
        means = self._raw_sums(self.weights)
        if not np.isfinite(means).all():
            raise InputError("X has an entry that is not finite. Remove or fill in that row.")
        self.centre = means if intercept else np.zeros_like(means)
        self.unpenalised = (len(means),) if intercept else ()
        self.size = len(means) + intercept

    def _raw_columns(self, columns: Ints) -> Floats:
        return self.X.take(columns, axis=1)

    def _raw_sums(self, factors: Floats) -> Floats:
        return factors @ self.X

    def _raw_scores(self, slopes: Floats) -> Floats:
        return self.X @ slopes

    def _sums(self, factors: Floats) -> Floats:
        total = factors.sum()
        sums = self._raw_sums(factors) - total * self.centre
        return np.append(sums, total) if self.intercept else sums

    @cached_property
    def features(self) -> Floats:
        """Every feature as the constants see it, (rows, size)."""
        features, slopes = np.ones((len(self.y), self.size)), np.arange(len(self.centre))
        features[:, slopes] = self._raw_columns(slopes) - self.centre
        return features

    def parameter(self, slopes: ArrayLike, intercept: float = 0.0) -> Floats:
        """Return the coordinates of the rule ``slopes·features + intercept``, given for the features as they came."""
        vector = np.asarray(slopes, dtype=float)
        return np.append(vector, intercept + vector @ self.centre) if self.intercept else vector

    def _scores(self, theta: Floats) -> Floats:
        if len(theta) != self.size:
            raise InputError(
                f"the parameter has {len(theta)} entries and the loss {self.size}. "
                "Build it with loss.parameter(slopes, intercept)."
            )
        slopes = theta[: len(self.centre)]
        return self._raw_scores(slopes) + (theta[-1] - self.centre @ slopes if self.intercept else 0.0)

    def _bends(self, theta: Floats) -> Floats:
        decay = np.exp(-np.abs(self._scores(theta)))
        return self.weights * decay / (1 + decay) ** 2

    def value(self, theta: Floats) -> float:
        scores = self._scores(theta)
        return float(self.weights @ (np.logaddexp(0.0, scores) - self.y * scores))

    def gradient(self, theta: Floats) -> Floats:
        return self._sums(self.weights * (sigmoid(self._scores(theta)) - self.y))

    def hessian(self, theta: Floats) -> Floats:
        return self.hessian_columns(theta, np.arange(self.size))

    def hessian_columns(self, theta: Floats, columns: Ints) -> Floats:
        return self.features.T @ (self._bends(theta)[:, None] * self.features[:, columns])

    def hessian_product(self, theta: Floats, step: Floats) -> Floats:
        return self._sums(self._bends(theta) * self._scores(step))

    def separability(self, truth: Floats, support: Ints, source: str = "gram") -> Separability:
        """(2, β, ∞) from one of ``SOURCES``, each at least as tight as the one before."""
        require([source], SOURCES, "unknown constant")
        active, sizes = self.features[:, support], np.abs(self.features)
        if source == "gram":
            # One product gives row k of every feature's Gram matrix, from its diagonal on.
            weighted, totals = sizes.T * self.weights, np.zeros(self.size)
            for k in range(len(support)):
                entries = np.abs(weighted @ (active[:, k:] * active[:, k, None]))
                totals += 2 * entries.sum(axis=1) - entries[:, 0]
            inverse = SIGMOID_BEND * totals.max()
        elif source == "row":
            inverse = SIGMOID_BEND * sup_norm((self.weights * np.abs(active).sum(axis=1) ** 2) @ sizes)
        else:
            inverse = len(support) * sizes.max() * (active**2).sum(axis=1).max()
            inverse *= SIGMOID_BEND if source == "scaled" else 1
        return Separability(2, 1 / float(inverse) if inverse else inf, inf, source)

    def lemma1(self, truth: Floats, support: Ints) -> Separability:
        return self.separability(truth, support, "lemma1")

    def optimistic(self, truth: Floats, support: Ints) -> tuple[Curvature, Separability]:
        if not self.intercept:
            return super().optimistic(truth, support)
        if len(support) > len(self.y):
            return Curvature(inf), QUADRATIC
        # κ ≥ 1 / H_jj for the intercept, and the Gram constant is at least the trace of the intercept's Gram matrix.
        slopes, bend = support[support < len(self.centre)], float(self._bends(truth).sum())
        active = self._raw_columns(slopes) - self.centre[slopes]
        trace = float(self.weights @ np.einsum("ij,ij->i", active, active)) + len(support) - len(slopes)
        return Curvature(1 / bend if bend else inf), Separability(2, 1 / (SIGMOID_BEND * trace))

    def cost(self, support: Ints) -> float:
        return float(len(self.y)) * self.size * len(support) ** 2


class QuadraticLogisticLoss(LogisticLoss):
    """The same on the products x_j x_k for j ≤ k, in the order of ``numpy.triu_indices``.

    Parameters
    ----------
    X : array_like
        The rows, (rows, p).
    y : array_like
        A label for each row.
    weights : array_like or None
        How many observations each row stands for.
    intercept : bool
        Whether the model has an intercept.

    Examples
    --------
    >>> import numpy as np
    >>> QuadraticLogisticLoss([[1.0, 0.0], [1.0, 2.0]], [0, 1]).gradient(np.zeros(4))
    array([ 0. , -0.5, -1. ,  0. ])
    """

    @cached_property
    def _pairs(self) -> tuple[Ints, ...]:
        return np.triu_indices(self.X.shape[1])

    def _raw_columns(self, columns: Ints) -> Floats:
        first, second = self._pairs
        return self.X[:, first[columns]] * self.X[:, second[columns]]

    def _raw_sums(self, factors: Floats) -> Floats:
        return ((self.X.T * factors) @ self.X)[self._pairs]

    def _raw_scores(self, slopes: Floats) -> Floats:
        upper = np.zeros((self.X.shape[1],) * 2)
        upper[self._pairs] = slopes
        return np.einsum("ij,ij->i", self.X @ upper, self.X)

    def parameter(self, slopes: ArrayLike, intercept: float = 0.0) -> Floats:
        """Also takes the p by p matrix D of the rule ``intercept − xᵀDx/2``."""
        given = np.asarray(slopes, dtype=float)
        if given.ndim == 2:
            given = (np.diag(np.diag(given)) / 2 - given)[self._pairs]
        return super().parameter(given, intercept)
