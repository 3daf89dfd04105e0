"""Quadratic discriminant analysis, regularised as in Friedman (1989): normal classes, each with its own covariance."""

from typing import Annotated

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import (
    Check,
    Traits,
    is_share,
    method,
)
from genvsdisc.methods.shrinkage import (
    SHRINKAGE_PENALTIES,
    fit_with_shrinkage,
    plugin_shrinkage,
    sampling_noise,
    singular,
    spectrum,
    standardised_residuals,
)
from genvsdisc.rules import ClassQuadraticRule, centred_rule
from genvsdisc.settings.errors import InputError

# The most entries in the classes' covariances. Tuning holds about twenty times as many numbers.
_MOST_ENTRIES = 10**7
Pooling = Annotated[
    float, Check(is_share, "Choose a value from 0 (each class's own covariance) to 1 (the pooled one).")
]


@method(
    label="quadratic discriminant analysis",
    meaning="It fits normal classes that each have their own covariance, shrunk towards a diagonal one.",
    citation="Friedman 1989",
    approach="generative",
    kind=Traits("quadratic", "normal", correlation=True),
    penalties=SHRINKAGE_PENALTIES,
    largest_penalty=1.0,
)
def fit(sample: Sample, penalty: Penalty, *, pooling: Pooling = 0.0, assume_centered: bool = False) -> Fit:
    """Fit Σ̂_k = (1 − γ)[(1 − a)S_k + a·S] + γ·diag(S), for the pooled covariance S, with ``penalty`` as γ.

    Parameters
    ----------
    penalty : γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    pooling : a. At 0 each class has its own covariance, and at 1 this is linear discriminant analysis.
    assume_centered : Take every mean to be zero, so that the rule has no linear term.
    """
    if sample.classes * sample.p**2 > _MOST_ENTRIES:
        raise InputError(
            f"quadratic discriminant analysis needs a {sample.p:,} × {sample.p:,} matrix for each of "
            f"{sample.classes} classes. Use lda, or keep fewer features with top_features."
        )
    return fit_with_shrinkage(sample, penalty, lambda rows: _Decomposition(rows, pooling, assume_centered))


class _Decomposition:
    """The spectrum of each class's covariance. Row k of ``mixture`` weighs the classes' own in class k's."""

    def __init__(self, sample: Sample, pooling: float, assume_centered: bool) -> None:
        self.residuals = residuals = standardised_residuals(sample, assume_centered)
        self.counts, priors = sample.counts, sample.counts / sample.counts.sum()
        # Each class's residuals and shares, as if it were the whole sample.
        self.classes = [
            (residuals.rows[sample.y == label] / np.sqrt(prior), residuals.shares[sample.y == label] / prior)
            for label, prior in enumerate(priors)
        ]
        self.own = np.stack([rows.T @ rows for rows, _ in self.classes])
        self.mixture = (1 - pooling) * np.eye(sample.classes) + pooling * priors
        self.values, self.vectors = spectrum(np.tensordot(self.mixture, self.own, 1) + np.diag(residuals.flat))

    def plugin(self) -> float:
        counts = self.counts
        noises = [
            sampling_noise(*part, (own**2).sum(), count)
            for part, own, count in zip(self.classes, self.own, counts, strict=True)
        ]
        distances = ((self.values - 1) ** 2).sum(axis=1)
        return plugin_shrinkage(float(counts @ self.mixture**2 @ noises), float(counts @ distances), counts.sum())

    def path(self, shrinkages: Floats) -> list[Fit]:
        counts, means = self.counts, self.residuals.means
        centre = means.mean(axis=0)
        directions = self.vectors / self.residuals.unit[:, None]
        along = np.einsum("kj,kjv->kv", means - centre, directions)
        log_priors = np.log(counts / counts.sum())
        fits = []
        for shrinkage in shrinkages.tolist():
            values = (1 - shrinkage) * self.values + shrinkage
            if not values.all():
                label = values.min(axis=1).argmin()
                fits.append(singular(f"the covariance of class {label}", counts[label], len(centre)))
                continue
            roots = directions / np.sqrt(values)[:, None]
            precisions = roots @ roots.transpose(0, 2, 1)
            slopes = np.einsum("kjv,kv->kj", directions, along / values)
            heights = log_priors - (np.log(values) + along**2 / values).sum(axis=1) / 2
            if len(counts) == 2:
                difference = precisions[1] - precisions[0]
                rule = centred_rule(difference, heights[1] - heights[0], slopes[1] - slopes[0], centre)
                fits.append(Fit(rule, difference, shrinkage))
            else:
                precisions -= precisions.mean(axis=0)
                fits.append(Fit(ClassQuadraticRule(precisions, heights, slopes, centre), precisions, shrinkage))
        return fits
