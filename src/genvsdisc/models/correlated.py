"""Gaussian classes with one non-diagonal covariance: logistic regression is right, and naive Bayes is wrong."""

from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.rules import LinearRule
from genvsdisc.models.directions import about_mean, directions
from genvsdisc.models.model import GaussianModel
from genvsdisc.settings.errors import InputError, suggest


class Correlated(GaussianModel):
    """N(∓Σw/2, Σ) with unit variances, where w is constant on the first s coordinates.

    Parameters
    ----------
    rho : the correlation of any two features (``equal``), or of neighbours, falling as rho^|j − k| (``chain``).
    distance : the Mahalanobis distance between the means, so the Bayes error does not depend on rho.
    classes, truth_seed : as in ``Isotropic``.

    Attributes
    ----------
    naive_rule : what naive Bayes converges to. Its weights are μ₁ − μ₀ = Σw, where the truth is w. Two classes only.
    """

    holds_matrices = True
    theory = "misspecified"

    def __init__(
        self,
        p: int,
        s: int,
        *,
        rho: float = 0.5,
        structure: Literal["equal", "chain"] = "equal",
        distance: float = 2.0,
        prior: float = 0.5,
        classes: int = 2,
        truth_seed: int | None = None,
    ) -> None:
        super().__init__(p, s, prior=prior, classes=classes)
        if structure not in ("equal", "chain"):
            raise InputError(f"unknown structure {structure!r}. {suggest(structure, ('equal', 'chain'))}")
        lowest = -1 / max(p - 1, 1) if structure == "equal" else -1.0
        if not lowest < rho < 1:
            raise InputError(
                f"rho is {rho}, and the covariance is not positive definite. "
                f"Choose a value strictly between {lowest:.4g} and 1."
            )
        lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
        covariance = float(rho) ** (lags if structure == "chain" else np.minimum(lags, 1))
        self.difference = difference = directions(p, s, classes, distance, covariance, truth_seed)
        self.means = about_mean(difference @ covariance)
        self.covariances = (covariance,) * classes
        self.bayes_rule = LinearRule(difference.T, self.prior_log_odds + np.zeros(difference.shape[:-1])[()])
        self.naive_rule = LinearRule(self.means[1] - self.means[0], self.prior_log_odds) if classes == 2 else None
        self._factor = np.linalg.cholesky(covariance).T

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((rows, self.p)) @ self._factor + self.means[label]
