import numpy as np
import pytest

from genvsdisc.theory import BernoulliLoss, DTraceLoss, GMRFLoss, IsotropicLoss, LogisticLoss, PoissonLoss
from genvsdisc.theory.losses.logistic import QuadraticLogisticLoss


@pytest.fixture(scope="session")
def chain():
    return lambda p, rho: np.eye(p) + rho * (np.eye(p, k=1) + np.eye(p, k=-1))


@pytest.fixture(
    scope="session", params=["isotropic", "bernoulli", "poisson", "logistic", "quadratic", "gmrf", "dtrace"]
)
def random_problem(request):
    """A function from a seed to a loss and a sparse truth. The gradient at the truth is of size ``noise``."""

    def build(seed, noise=0.1):
        rng = np.random.default_rng(seed)
        p = int(rng.integers(2, 6))
        truth = rng.normal(size=p) * (np.arange(p) < rng.integers(1, p + 1))
        if request.param in ("gmrf", "dtrace"):
            edges = np.triu(rng.uniform(-0.8, 0.8, (p, p)) * (rng.random((p, p)) < 0.4), 1) / p
            precision, shake = np.diag(rng.uniform(1, 2, p)) + edges + edges.T, noise * rng.uniform(-1, 1, (p, p)) / p
            covariance = np.linalg.inv(precision) + (shake + shake.T) / 2
            if request.param == "gmrf":
                return GMRFLoss(covariance), precision.ravel()
            return DTraceLoss(np.diag(1 / np.diag(precision)), covariance), (edges + edges.T).ravel()
        if request.param in ("logistic", "quadratic"):
            X, family = rng.normal(0.3, 1, (40, p)), LogisticLoss
            features = X
            if request.param == "quadratic":
                family, (j, k) = QuadraticLogisticLoss, np.triu_indices(p)
                features, truth = X[:, j] * X[:, k], np.append(truth, np.zeros(len(j) - p)) / 3
            # Each row appears with both labels, weighted by nearly its true chances.
            chance = 1 / (1 + np.exp(-features @ truth - 0.2 + noise * rng.normal(size=40)))
            loss = family(np.vstack([X, X]), np.repeat([1, 0], 40), np.append(chance, 1 - chance))
            return loss, loss.parameter(truth, 0.2)
        family = {"isotropic": IsotropicLoss, "bernoulli": BernoulliLoss, "poisson": PoissonLoss}[request.param]
        return family(family(truth).mean(truth + noise * rng.normal(size=p))), truth

    return build
