"""Linear discriminant analysis: normal classes that share one covariance."""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import require_rows
from genvsdisc.methods.moments.shrinkage import (
    Residuals,
    plugin_shrinkage,
    sampling_noise,
    spectrum,
    standardised_residuals,
)
from genvsdisc.methods.tuning.shrinkage import fit_with_shrinkage
from genvsdisc.settings.penalty import Penalty


def fit(sample: Sample, penalty: Penalty) -> Fit:
    """w = Σ̂⁻¹(μ̂₁ − μ̂₀), with Σ̂ = (1 − γ)S + γ·diag(S) for the pooled covariance S, and ``penalty`` as γ.

    It costs N·p·min(N, p) for the whole path in γ, and forms no p × p matrix when the rows are fewer.
    """
    return fit_with_shrinkage(sample, penalty, _decompose)


def path(sample: Sample, shrinkages: Floats) -> list[Fit]:
    """The fit at each γ, from one decomposition."""
    return _decompose(sample).path(np.asarray(shrinkages, dtype=np.float64))


@dataclass(frozen=True)
class _Decomposition:
    """The eigenvalues and eigenvectors of ZᵀZ for the residuals Z, or of ZZᵀ if that is smaller."""

    residuals: Residuals
    counts: Floats
    values: Floats
    vectors: Floats

    def plugin(self) -> float:
        squared_norm, count = float(self.values @ self.values), float(self.counts.sum())
        noise = sampling_noise(self.residuals.rows, self.residuals.shares, squared_norm, count)
        return plugin_shrinkage(noise, squared_norm - np.count_nonzero(~self.residuals.flat), count)

    def path(self, shrinkages: Floats) -> list[Fit]:
        means, unit, flat = self.residuals.means, self.residuals.unit, self.residuals.flat
        binary, log_priors = len(means) == 2, np.log(self.counts / self.counts.sum())
        offsets = means - means[0]
        contrasts = offsets[1:] if binary else offsets - offsets.mean(axis=0)
        midpoints = means.mean(axis=0) if binary else (means + means.mean(axis=0)) / 2
        weights = self._solve(contrasts / unit * ~flat, shrinkages)
        weights[:, :, flat] = (contrasts / unit)[:, flat]
        weights /= unit
        intercepts = (np.diff(log_priors) if binary else log_priors) - np.vecdot(weights, midpoints)
        if binary:
            weights, intercepts = weights[:, 0], intercepts[:, 0]
        return [
            self._singular() if np.isnan(b).any() else Fit(LinearRule(w.T, b), w, shrinkage)
            for w, b, shrinkage in zip(weights, intercepts, shrinkages.tolist(), strict=True)
        ]

    def _solve(self, contrasts: Floats, shrinkages: Floats) -> Floats:
        """((1 − γ)ZᵀZ + γI)⁻¹ times each contrast, (γ, contrasts, p); NaN where that has no limit at γ = 0."""
        Z, values, vectors = self.residuals.rows, self.values[self.values > 0], self.vectors[:, self.values > 0]
        wide = len(Z) < Z.shape[1]
        if wide:
            # The eigenvectors of ZᵀZ are then Zᵀ times these, and are never formed.
            vectors = vectors / np.sqrt(values)
        along = (contrasts @ Z.T if wide else contrasts) @ vectors
        factors = np.vstack([np.ones(len(values)), 1 / (np.outer(1 - shrinkages, values) + shrinkages[:, None])])
        parts = (factors[:, None] * along).reshape(len(factors) * len(along), len(values)) @ vectors.T
        parts = (parts @ Z if wide else parts).reshape(len(factors), *contrasts.shape)
        # Collinear columns, such as the indicators of a category, leave nothing outside the residuals' span.
        outside, solutions = contrasts - parts[0], parts[1:]
        if np.abs(outside).max() > 1e-7 * np.abs(contrasts).max():
            for solution, shrinkage in zip(solutions, shrinkages, strict=True):
                solution += outside / shrinkage if shrinkage else np.nan
        return solutions

    def _singular(self) -> Fit:
        message = (
            f"the pooled covariance is singular ({self.counts.sum():g} rows, p = {len(self.residuals.unit)}), so there "
            "is no estimate without shrinkage. Use a penalty above 0, cv or plugin."
        )
        return Fit(None, None, 0.0, "singular", message)


def _decompose(sample: Sample) -> _Decomposition:
    require_rows(sample)
    residuals = standardised_residuals(sample)
    Z = residuals.rows
    return _Decomposition(residuals, sample.counts, *spectrum(Z @ Z.T if len(Z) < Z.shape[1] else Z.T @ Z))
