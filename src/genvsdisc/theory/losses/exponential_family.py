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
    log_partition : callable
        A, a function of the natural parameter.
    statistic : array_like
        The sample mean of the sufficient statistic.
    mean, covariance : callable or None
        ∇A and ∇²A. Where left out they are finite differences, which suit parameters of order one.
    constants : Separability or None
        Proved separability constants, if any are known.

    Examples
    --------
    >>> import numpy as np
    >>> counts = ExponentialFamilyLoss(lambda theta: np.exp(theta).sum(), [3.0])
    >>> counts.gradient(np.zeros(1)).round(3)
    array([-2.])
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


class ProductLoss(ExponentialFamilyLoss):
    """Independent coordinates of one family: the Hessian is diagonal, and no constant depends on p or s.

    A subclass defines ``log_partition`` and ``mean`` as methods.
    """

    analytic = True

    def __init__(self, statistic: ArrayLike) -> None:
        self.statistic = parameter(statistic, "the statistic")

    def variances(self, theta: Floats) -> Floats:
        raise NotImplementedError

    def minimiser(self) -> Floats:
        """The parameter whose mean is the statistic; infinite where the statistic is at the edge of its range."""
        raise NotImplementedError

    def covariance(self, theta: Floats) -> Floats:
        return np.diag(self.variances(theta))

    def hessian_product(self, theta: Floats, step: Floats) -> Floats:
        return self.variances(theta) * step

    def curvature(self, truth: Floats, support: Ints) -> Curvature:
        smallest = float(self.variances(truth)[support].min(initial=inf))
        return Curvature(1 / smallest if smallest > 0 else inf)


class IsotropicLoss(ProductLoss):
    """‖θ‖²/2 − θ·statistic, for a sample mean or a difference of two. Its ℓ1 estimator is the soft threshold.

    Parameters
    ----------
    statistic : array_like
        The sample mean of each feature.

    Examples
    --------
    >>> import numpy as np
    >>> IsotropicLoss([1.0, 2.0]).gradient(np.zeros(2))
    array([-1., -2.])
    """

    name = "isotropic"
    constants = Separability(2, inf, inf, "lemma2")

    def log_partition(self, theta: Floats) -> float:
        return (theta**2 / 2).sum()

    def mean(self, theta: Floats) -> Floats:
        return theta

    def variances(self, theta: Floats) -> Floats:
        return np.ones(len(theta))

    def minimiser(self) -> Floats:
        return self.statistic


class BernoulliLoss(ProductLoss):
    """Features that are 0 or 1; θ holds their log-odds.

    Parameters
    ----------
    statistic : array_like
        The sample mean of each feature.

    Examples
    --------
    >>> BernoulliLoss([0.5, 0.75]).minimiser().round(3)
    array([0.   , 1.099])
    """

    name = "bernoulli"
    constants = Separability(2, 1 / SIGMOID_BEND, inf, "product")

    def log_partition(self, theta: Floats) -> float:
        return np.logaddexp(0.0, theta).sum()

    def mean(self, theta: Floats) -> Floats:
        return sigmoid(theta)

    def variances(self, theta: Floats) -> Floats:
        return sigmoid(theta) * sigmoid(-theta)

    def minimiser(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self.statistic) - np.log1p(-self.statistic)


class PoissonLoss(ProductLoss):
    """Counts; θ holds their log-means.

    Parameters
    ----------
    statistic : array_like
        The sample mean of each feature.

    Examples
    --------
    >>> PoissonLoss([1.0, 2.0]).minimiser().round(3)
    array([0.   , 0.693])
    """

    name = "poisson"

    def log_partition(self, theta: Floats) -> float:
        return np.exp(theta).sum()

    def mean(self, theta: Floats) -> Floats:
        return np.exp(theta)

    variances = mean

    def minimiser(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.statistic)

    def separability(self, truth: Floats, support: Ints) -> Separability:
        # e^t − 1 − t ≤ (e − 2) t² for |t| ≤ 1.
        return Separability(2, 1 / ((e - 2) * float(np.exp(truth.max()))), 1.0, "product")
