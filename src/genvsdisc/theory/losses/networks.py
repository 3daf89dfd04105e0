"""Losses of a symmetric p by p matrix, flattened row by row, so that an edge counts twice.

Their Hessians are Kronecker products, which are applied and sliced but never formed.
"""

from functools import lru_cache, reduce
from math import inf, isqrt
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.losses.loss import (
    QUADRATIC,
    Curvature,
    Loss,
    Separability,
    definite_inverse,
    row_sum_norm,
    sup_norm,
)

Factors = list[tuple[Floats, Floats]]
_BLOCK_ENTRIES = 2**17


def _square(theta: Floats) -> Floats:
    return theta.reshape(isqrt(theta.size), -1)


def _covariance(values: ArrayLike) -> Floats:
    matrix = np.asarray(values, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError(f"a covariance must be a finite square matrix; this one has shape {matrix.shape}.")
    return matrix


def _block(factors: Factors, rows: Ints, columns: Ints) -> Floats:
    """Some rows and columns of the sum of the Kronecker products of ``factors``."""
    p = len(factors[0][0])
    return reduce(add, (left[:, columns // p][rows // p] * right[:, columns % p][rows % p] for left, right in factors))


def _curvature(factors: Factors, support: Ints, weights: Floats) -> Curvature:
    inverse = definite_inverse(_block(factors, support, support))
    if inverse is None:
        return Curvature(inf, inf, inf)
    p = len(factors[0][0])
    outside = np.delete(np.arange(p * p), support)
    # The entries (j, k) and (k, j) leak alike, unless the support tells them apart.
    marks = np.zeros((p, p))
    marks.flat[support] = 1 + weights[support]
    if (marks == marks.T).all():
        outside = outside[outside // p <= outside % p]
    whole = penalised = 0.0
    for rows in np.array_split(outside, 1 + len(outside) * len(support) // _BLOCK_ENTRIES):
        leak = np.abs(_block(factors, rows, support) @ inverse)
        whole, penalised = max(whole, sup_norm(leak.sum(axis=1))), max(penalised, sup_norm(leak @ weights[support]))
    return Curvature(row_sum_norm(inverse), whole, penalised)


def _true_covariance(precision: Floats) -> Floats:
    covariance = definite_inverse(_square(precision))
    if covariance is None:
        raise InputError("the true precision matrix is not positive definite. Give the inverse of a covariance.")
    return covariance


# The truth is the same in every fit of a scenario, so its constants are kept. Bytes make it hashable.
@lru_cache(maxsize=4)
def _gmrf_curvature(precision: bytes, support: bytes, weights: bytes) -> Curvature:
    covariance = _true_covariance(np.frombuffer(precision))
    return _curvature([(covariance, covariance)], np.frombuffer(support, np.int64), np.frombuffer(weights))


class KroneckerLoss(Loss):
    """A loss whose Hessian is a sum of Kronecker products of symmetric p by p matrices."""

    analytic = True
    p: int

    def factors(self, theta: Floats) -> Factors:
        raise NotImplementedError

    def admissible(self, step: Floats) -> Floats:
        return ((_square(step) + _square(step).T) / 2).ravel()

    def hessian(self, theta: Floats) -> Floats:
        """Return the whole p² by p² matrix, for the reference solver on small problems. No constant needs it."""
        return self.hessian_columns(theta, np.arange(theta.size))

    def hessian_columns(self, theta: Floats, columns: Ints) -> Floats:
        return _block(self.factors(theta), np.arange(theta.size), columns)

    def hessian_product(self, theta: Floats, step: Floats) -> Floats:
        return reduce(add, (left @ _square(step) @ right for left, right in self.factors(theta))).ravel()

    def curvature(self, truth: Floats, support: Ints) -> Curvature:
        return _curvature(self.factors(truth), support, self.penalty_weights(truth.size))

    def cost(self, support: Ints) -> float:
        # A support of most pairs would amount to the whole Hessian.
        too_dense = len(support) > max(self.p**2 / 2, 256)
        return inf if too_dense else float(self.p**2) * len(support) ** 2


class GMRFLoss(KroneckerLoss):
    """tr(Θ covariance) − log det Θ: twice the negative log-likelihood of a Gaussian Markov random field.

    Parameters
    ----------
    covariance : array_like
        The sample covariance, (p, p).
    penalise_diagonal : bool
        Whether the ℓ1 penalty covers the diagonal.

    Examples
    --------
    >>> import numpy as np
    >>> GMRFLoss(np.eye(2)).value(np.eye(2).ravel())
    2.0
    """

    name = "gmrf"

    def __init__(self, covariance: ArrayLike, *, penalise_diagonal: bool = False) -> None:
        self.covariance = _covariance(covariance)
        self.p = len(self.covariance)
        self.unpenalised = () if penalise_diagonal else tuple(range(0, self.p**2, self.p + 1))

    def value(self, theta: Floats) -> float:
        try:
            root = np.linalg.cholesky(_square(theta))
        except np.linalg.LinAlgError:
            return inf
        return float(theta @ self.covariance.ravel() - 2 * np.log(root.diagonal()).sum())

    def optimality_residual(self, theta: Floats, penalty: float) -> float:
        return super().optimality_residual(theta, penalty) if self.value(theta) < inf else inf

    def gradient(self, theta: Floats) -> Floats:
        return (self.covariance - np.linalg.inv(_square(theta))).ravel()

    def factors(self, theta: Floats) -> Factors:
        inverse = np.asarray(np.linalg.inv(_square(theta)), dtype=float)
        return [(inverse, inverse)]

    def covariance_norm(self, truth: Floats) -> float:
        """κ_Σ, the largest absolute row sum of the true covariance."""
        return row_sum_norm(_true_covariance(truth))

    def degree(self, support: Ints) -> int:
        """d, the most entries of the support in one row, the diagonal included."""
        return int(np.bincount(support // self.p).max())

    def separability(self, truth: Floats, support: Ints) -> Separability:
        degree, norm = self.degree(support), self.covariance_norm(truth)
        return Separability(2, 2 / (3 * degree * norm**3), 1 / (3 * degree * norm), "lemma3")

    def curvature(self, truth: Floats, support: Ints) -> Curvature:
        if len(support) == truth.size:
            return Curvature(row_sum_norm(_square(truth)) ** 2)
        weights = self.penalty_weights(truth.size)
        return _gmrf_curvature(truth.tobytes(), support.astype(np.int64).tobytes(), weights.tobytes())

    def optimistic(self, truth: Floats, support: Ints) -> tuple[Curvature, Separability]:
        variances = np.diag(_true_covariance(truth))
        diagonal = variances[support // self.p] * variances[support % self.p]
        return Curvature(1 / float(diagonal.min())), self.separability(truth, support)

    def cost(self, support: Ints) -> float:
        return 0.0 if len(support) == self.p**2 else super().cost(support)


class DTraceLoss(KroneckerLoss):
    """tr(Σ₀ D Σ₁ D)/2 − tr(D(Σ₀ − Σ₁)) for two sample covariances. It is quadratic, so its remainder is zero.

    Parameters
    ----------
    covariance0 : array_like
        Of class 0, (p, p).
    covariance1 : array_like
        Of class 1.

    Examples
    --------
    >>> import numpy as np
    >>> DTraceLoss([[1.0]], [[0.5]]).gradient(np.array([1.0]))
    array([0.])
    """

    name = "dtrace"

    def __init__(self, covariance0: ArrayLike, covariance1: ArrayLike) -> None:
        self.covariances = _covariance(covariance0), _covariance(covariance1)
        self.p = len(self.covariances[0])
        self.gap = (self.covariances[0] - self.covariances[1]).ravel()

    def value(self, theta: Floats) -> float:
        return float(theta @ (self.hessian_product(theta, theta) / 2 - self.gap))

    def gradient(self, theta: Floats) -> Floats:
        return self.hessian_product(theta, theta) - self.gap

    def factors(self, theta: Floats) -> Factors:
        first, second = self.covariances
        return [(first / 2, second), (second / 2, first)]

    def separability(self, truth: Floats, support: Ints) -> Separability:
        return QUADRATIC
