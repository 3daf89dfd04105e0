"""Quadratic discriminant analysis, regularised as in Friedman (1989): normal classes, each with its own covariance."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import require_rows
from genvsdisc.methods.moments.shrinkage import (
    Residuals,
    plugin_shrinkage,
    sampling_noise,
    spectrum,
    standardised_residuals,
)
from genvsdisc.methods.quadratic_rules import ClassQuadraticRule, centred_rule
from genvsdisc.methods.tuning.shrinkage import fit_with_shrinkage
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty

# The most entries in the classes' covariances. Tuning holds about twenty times as many numbers.
_MOST_ENTRIES = 10**7


def fit(sample: Sample, penalty: Penalty, *, pooling: float = 0.0, assume_centered: bool = False) -> Fit:
    """Σ̂_k = (1 − γ)[(1 − a)S_k + a·S] + γ·diag(S), for the pooled covariance S, with ``penalty`` as γ.

    Parameters
    ----------
    pooling : a. At 0 each class has its own covariance, and at 1 this is linear discriminant analysis.
    assume_centered : take every mean to be zero.
    """
    check_options(pooling=pooling)
    require_rows(sample)
    if sample.classes * sample.p**2 > _MOST_ENTRIES:
        raise InputError(
            f"quadratic discriminant analysis needs a {sample.p:,} × {sample.p:,} matrix for each of "
            f"{sample.classes} classes. Use lda, or keep fewer features with top_features."
        )
    decompose = partial(_decompose, pooling=pooling, assume_centered=assume_centered)
    return fit_with_shrinkage(sample, penalty, decompose)


@dataclass(frozen=True)
class _Decomposition:
    """Row k of ``mixture`` says how much of each class's covariance is in class k's, whose spectrum this holds."""

    sample: Sample
    residuals: Residuals
    mixture: Floats
    values: Floats
    vectors: Floats

    def plugin(self) -> float:
        counts, noises = self.sample.counts, []
        for label, count in enumerate(counts):
            rows, shares = _class_rows(self.sample, self.residuals, label)
            noises.append(sampling_noise(rows, shares, float(((rows.T @ rows) ** 2).sum()), count))
        distances = ((self.values - 1) ** 2).sum(axis=1)
        return plugin_shrinkage(float(counts @ self.mixture**2 @ noises), float(counts @ distances), counts.sum())

    def path(self, shrinkages: Floats) -> list[Fit]:
        counts, means = self.sample.counts, self.residuals.means
        centre = means.mean(axis=0)
        directions = self.vectors / self.residuals.unit[:, None]
        along = np.einsum("kj,kjv->kv", means - centre, directions)
        log_priors = np.log(counts / counts.sum())
        fits = []
        for shrinkage in shrinkages.tolist():
            values = (1 - shrinkage) * self.values + shrinkage
            if not values.all():
                fits.append(self._singular())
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

    def _singular(self) -> Fit:
        label = int(self.values.min(axis=1).argmin())
        message = (
            f"the covariance of class {label} is singular (n = {self.sample.counts[label]:g}, p = {self.sample.p}), so "
            "there is no estimate without shrinkage. Use a penalty above 0, cv or plugin."
        )
        return Fit(None, None, 0.0, "singular", message)


def _decompose(sample: Sample, pooling: float, assume_centered: bool) -> _Decomposition:
    residuals = standardised_residuals(sample, assume_centered)
    members = (_class_rows(sample, residuals, label)[0] for label in range(sample.classes))
    own = np.stack([rows.T @ rows for rows in members])
    mixture = (1 - pooling) * np.eye(sample.classes) + pooling * sample.counts / sample.counts.sum()
    covariances = np.tensordot(mixture, own, 1) + np.diag(residuals.flat)
    return _Decomposition(sample, residuals, mixture, *spectrum(covariances))


def _class_rows(sample: Sample, residuals: Residuals, label: int) -> tuple[Floats, Floats]:
    """One class's residuals and shares, as if it were the whole sample."""
    members, share = sample.y == label, sample.counts[label] / sample.counts.sum()
    return residuals.rows[members] / np.sqrt(share), residuals.shares[members] / share
