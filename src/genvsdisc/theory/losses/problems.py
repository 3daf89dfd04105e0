"""The losses that a model and a sample give rise to, each with its true parameter.

Models are recognised by what they declare, so a user's model gets the same checks as a built-in one.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.models.model import GaussianModel, Model
from genvsdisc.rules import LinearRule, QuadraticRule
from genvsdisc.theory.losses.exponential_family import BernoulliLoss, IsotropicLoss, PoissonLoss, ProductLoss
from genvsdisc.theory.losses.logistic import LogisticLoss, QuadraticLogisticLoss
from genvsdisc.theory.losses.loss import Loss
from genvsdisc.theory.losses.networks import DTraceLoss, GMRFLoss

L = TypeVar("L", bound=Loss, covariant=True)


@dataclass(frozen=True)
class Problem(Generic[L]):
    """A loss and its true parameter. ``part`` names the class, where each class is estimated on its own."""

    loss: L
    truth: Floats
    part: str = ""


def _shares(sample: Sample) -> Floats:
    """Return each row's share of each class, (2, rows)."""
    members = sample.y == np.arange(2)[:, None]
    return members * (1.0 if sample.weights is None else sample.weights) / sample.counts[:, None]


def _class_covariances(sample: Sample, assume_centered: bool) -> list[Floats]:
    covariances = []
    for label, shares in enumerate(_shares(sample)):
        rows, weights = sample.X[sample.y == label], shares[sample.y == label]
        rows = rows if assume_centered else rows - weights @ rows
        covariances.append((rows.T * weights) @ rows)
    return covariances


def isotropic_means(model: Model) -> Floats | None:
    """Return the class means, if the classes are Gaussian with identity covariance."""
    isotropic = isinstance(model, GaussianModel) and model.covariances is None
    return getattr(model, "means", None) if isotropic else None


def mean_difference_problem(model: Model, sample: Sample) -> Problem[IsotropicLoss] | None:
    """Return the isotropic loss of μ̂₁ − μ̂₀, whose penalised minimiser is the thresholded difference of the means."""
    if (means := isotropic_means(model)) is None:
        return None
    shares = _shares(sample)
    return Problem(IsotropicLoss((shares[1] - shares[0]) @ sample.X), means[1] - means[0])


def product_problems(model: Model, sample: Sample, pseudo_count: float = 0.0) -> list[Problem[ProductLoss]]:
    """Return each class's loss. A conjugate prior adds pseudo-observations, so the MAP estimate minimises one too."""
    natural = getattr(model, "natural", None)
    family = {"bernoulli": BernoulliLoss, "poisson": PoissonLoss}.get(model.family)
    if natural is None or family is None:
        return []
    added = pseudo_count / sample.counts[:, None]
    statistics = (_shares(sample) @ sample.X + added) / (1 + 2 * added if family is BernoulliLoss else 1)
    return [Problem(family(statistic), natural[k], f"class {k}") for k, statistic in enumerate(statistics)]


def gmrf_problems(model: Model, sample: Sample, assume_centered: bool = True) -> list[Problem]:
    if (precisions := getattr(model, "precisions", None)) is None:
        return []
    return [
        Problem(GMRFLoss(covariance), np.asarray(precisions[k], dtype=float).ravel(), f"class {k}")
        for k, covariance in enumerate(_class_covariances(sample, assume_centered))
    ]


def dtrace_problem(model: Model, sample: Sample, assume_centered: bool = True) -> Problem | None:
    if model.difference is None or np.ndim(model.difference) != 2:
        return None
    return Problem(DTraceLoss(*_class_covariances(sample, assume_centered)), np.ravel(model.difference))


def logistic_problem(model: Model, sample: Sample) -> Problem[LogisticLoss] | None:
    """Return the logistic loss on the features in which the true log-odds are linear, and their coefficients."""
    rule = model.bayes_rule
    if sample.carries not in ("rows", "counts"):
        return None
    if isinstance(rule, LinearRule):
        loss = LogisticLoss(sample.X, sample.y, sample.weights)
        return Problem(loss, loss.parameter(rule.weights, float(rule.intercept)))
    if isinstance(rule, QuadraticRule) and rule.weights is None:
        loss = QuadraticLogisticLoss(sample.X, sample.y, sample.weights)
        return Problem(loss, loss.parameter(rule.matrix, rule.intercept))
    return None
