"""Gaussian classes with one non-diagonal covariance: logistic regression is right, and naive Bayes is wrong."""

from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.models.directions import about_mean, directions
from genvsdisc.models.model import GaussianModel, radial, with_tails
from genvsdisc.rules import LinearRule
from genvsdisc.settings.errors import InputError, require


class Correlated(GaussianModel):
    """Normal classes that share correlated features of variance 1, and whose best rule uses s of the p features.

    They are N(∓Σw/2, Σ), where w is constant on the first s coordinates.

    Parameters
    ----------
    rho : the correlation between two features.
    structure : which features have that correlation: all pairs (``equal``), or neighbours, from which it falls as
        rho^|j − k| (``chain``).
    distance : the size of the signal: the Mahalanobis distance between the class means.
    classes : the number of classes.
    truth_seed : the seed from which the s features, and the size of each one's coefficient, are drawn at random.
    df : the degrees of freedom of heavy tails: the classes are multivariate t, with the same covariance.
    coefficients : the best rule's leading coefficients, in place of ``distance``. The rest are zero.
    mean_difference : the leading differences of the class means, in place of ``distance``. The rest are zero.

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
        df: float | None = None,
        coefficients: list[float] | None = None,
        mean_difference: list[float] | None = None,
    ) -> None:
        super().__init__(p, s, prior=prior, classes=classes)
        require([structure], ("equal", "chain"), "unknown structure")
        lowest = -1 / max(p - 1, 1) if structure == "equal" else -1.0
        if not lowest < rho < 1:
            raise InputError(
                f"rho is {rho}, and the covariance is not positive definite. "
                f"Choose a value strictly between {lowest:.4g} and 1."
            )
        lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
        covariance = float(rho) ** (lags if structure == "chain" else np.minimum(lags, 1))
        if coefficients is None and mean_difference is None:
            difference = directions(p, s, classes, distance, covariance, truth_seed)
        elif (coefficients and mean_difference) or (classes, distance, truth_seed) != (2, 2, None):
            raise InputError(
                "coefficients or mean_difference fixes the means of two classes by itself. "
                "Give one of the two, and leave out distance, classes and truth_seed."
            )
        elif coefficients is not None:
            difference = _padded("coefficients", coefficients, p, s)
        else:
            gap = _padded("mean_difference", mean_difference or [], p, s)
            difference = np.asarray(np.linalg.solve(covariance, gap), np.float64)
            # A chain's precision is banded, and rounding must not count as a true entry.
            difference[np.abs(difference) < 1e-10 * np.abs(difference).max()] = 0
        self.difference = difference
        self.means = about_mean(difference @ covariance)
        self.covariances = (covariance,) * classes
        self.bayes_rule = LinearRule(difference.T, self.prior_log_odds + np.zeros(difference.shape[:-1])[()])
        self.naive_rule = LinearRule(self.means[1] - self.means[0], self.prior_log_odds) if classes == 2 else None
        self._factor = np.linalg.cholesky(covariance).T
        with_tails(self, df)

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        return radial(self, rng.standard_normal((rows, self.p)), rng) @ self._factor + self.means[label]


def _padded(name: str, leading: list[float], p: int, s: int) -> Floats:
    if len(leading) > p or np.count_nonzero(leading) != s or not np.isfinite(leading).all():
        raise InputError(
            f"{name} has {len(leading)} entries, of which {np.count_nonzero(leading)} are not zero. "
            f"Give at most p = {p} finite numbers, and set s, now {s}, to the count of those that are not zero."
        )
    return np.pad(np.asarray(leading, dtype=float), (0, p - len(leading)))
