"""Generative losses A(θ) − θ·statistic. Their remainder does not depend on the data."""

from collections.abc import Callable
from math import e, inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.theory.losses.loss import Curvature, Loss, Separability, parameter

# Half the largest |σ''| of the logistic function σ.
SIGMOID_BEND = 1 / (12 * sqrt(3))
_DIFFERENCE_STEP = 1e-3


def sigmoid(scores: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-scores, 700)))


def _derivative(function: Callable[[Floats], float | Floats], theta: Floats) -> Floats:
    """Five-point central differences along every coordinate."""
    rows = [
        8 * (function(theta + step) - function(theta - step)) - function(theta + 2 * step) + function(theta - 2 * step)
        for step in _DIFFERENCE_STEP * np.eye(len(theta))
    ]
    return np.array(rows) / (12 * _DIFFERENCE_STEP)


class ExponentialFamilyLoss(Loss):
    """The negative log-likelihood of any exponential family, from its log-partition function A.

    Parameters
    ----------
    statistic : the sample mean of the sufficient statistic.
    mean, covariance : ∇A and ∇²A. Where left out they are finite differences, which suit parameters of order one.
    constants : proved separability constants, if any are known.
    """

    name = "exponential_family"

    def __init__(
        self,
        log_partition: Callable[[Floats], float],
        statistic: ArrayLike,
        *,
        mean: Callable[[Floats], Floats] | None = None,
        covariance: Callable[[Floats], Floats] | None = None,
        constants: Separability | None = None,
    ) -> None:
        self.log_partition, self.statistic = log_partition, parameter(statistic, "the statistic")
        self.mean = mean or (lambda theta: _derivative(log_partition, theta))
        self.covariance = covariance or (lambda theta: _derivative(self.mean, theta))
        self.constants = constants

    def value(self, theta: Floats) -> float:
        return float(self.log_partition(theta) - theta @ self.statistic)

    def gradient(self, theta: Floats) -> Floats:
        return self.mean(theta) - self.statistic

    def hessian(self, theta: Floats) -> Floats:
        return self.covariance(theta)

    def separability(self, truth: Floats, support: Ints) -> Separability | None:
        return self.constants


class ProductLoss(Loss):
    """Independent coordinates of one family: the Hessian is diagonal, and no constant depends on p or s."""

    analytic = True

    def __init__(self, statistic: ArrayLike) -> None:
        self.statistic = parameter(statistic, "the statistic")

    def log_partitions(self, theta: Floats) -> Floats:
        raise NotImplementedError

    def means(self, theta: Floats) -> Floats:
        raise NotImplementedError

    def variances(self, theta: Floats) -> Floats:
        raise NotImplementedError

    def minimiser(self) -> Floats:
        """The parameter whose mean is the statistic; infinite where the statistic is at the edge of its range."""
        raise NotImplementedError

    def value(self, theta: Floats) -> float:
        return float(self.log_partitions(theta).sum() - theta @ self.statistic)

    def gradient(self, theta: Floats) -> Floats:
        return self.means(theta) - self.statistic

    def hessian(self, theta: Floats) -> Floats:
        return np.diag(self.variances(theta))

    def hessian_product(self, theta: Floats, step: Floats) -> Floats:
        return self.variances(theta) * step

    def curvature(self, truth: Floats, support: Ints) -> Curvature:
        smallest = float(self.variances(truth)[support].min(initial=inf))
        return Curvature(1 / smallest if smallest > 0 else inf)


class IsotropicLoss(ProductLoss):
    """‖θ‖²/2 − θ·statistic, for a sample mean or a difference of two. Its ℓ1 estimator is the soft threshold."""

    name = "isotropic"

    def log_partitions(self, theta: Floats) -> Floats:
        return theta**2 / 2

    def means(self, theta: Floats) -> Floats:
        return theta

    def variances(self, theta: Floats) -> Floats:
        return np.ones(len(theta))

    def minimiser(self) -> Floats:
        return self.statistic

    def separability(self, truth: Floats, support: Ints) -> Separability:
        return Separability(2, inf, inf, "lemma2")


class BernoulliLoss(ProductLoss):
    """Features that are 0 or 1; θ holds their log-odds."""

    name = "bernoulli"

    def log_partitions(self, theta: Floats) -> Floats:
        return np.logaddexp(0.0, theta)

    def means(self, theta: Floats) -> Floats:
        return sigmoid(theta)

    def variances(self, theta: Floats) -> Floats:
        return sigmoid(theta) * sigmoid(-theta)

    def minimiser(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self.statistic) - np.log1p(-self.statistic)

    def separability(self, truth: Floats, support: Ints) -> Separability:
        return Separability(2, 1 / SIGMOID_BEND, inf, "product")


class PoissonLoss(ProductLoss):
    """Counts; θ holds their log-means."""

    name = "poisson"

    def log_partitions(self, theta: Floats) -> Floats:
        return np.exp(theta)

    means = variances = log_partitions

    def minimiser(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.statistic)

    def separability(self, truth: Floats, support: Ints) -> Separability:
        # e^t − 1 − t ≤ (e − 2) t² for |t| ≤ 1.
        return Separability(2, 1 / ((e - 2) * float(np.exp(truth.max()))), 1.0, "product")
