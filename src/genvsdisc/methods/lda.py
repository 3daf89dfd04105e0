"""Linear discriminant analysis: normal classes that share one covariance."""

from dataclasses import replace

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import (
    Traits,
    method,
)
from genvsdisc.methods.em import with_unlabelled
from genvsdisc.methods.moments import contrasts, discriminant_rules
from genvsdisc.methods.shrinkage import (
    SHRINKAGE_PENALTIES,
    fit_with_shrinkage,
    plugin_shrinkage,
    sampling_noise,
    singular,
    spectrum,
    standardised_residuals,
)


@method(
    label="linear discriminant analysis",
    meaning="It fits normal classes that share one covariance, shrunk towards its diagonal.",
    citation="",
    approach="generative",
    kind=Traits("linear", "normal", correlation=True),
    penalties=SHRINKAGE_PENALTIES,
    largest_penalty=1.0,
)
def fit(sample: Sample, penalty: Penalty, *, semi_supervised: bool = False) -> Fit:
    """Fit w = Σ̂⁻¹(μ̂₁ − μ̂₀), with Σ̂ = (1 − γ)S + γ·diag(S) for the pooled covariance S, and ``penalty`` as γ.

    It costs N·p·min(N, p) for the whole path in γ, and forms no p × p matrix when the rows are fewer.

    Parameters
    ----------
    penalty : γ, from 0 (maximum likelihood) to 1 (naive Bayes); ``"cv"``; or ``"plugin"``, Ledoit and Wolf's estimate.
    semi_supervised : Go on by EM with the unlabelled rows. A tuned γ suits the labelled rows alone, so it gives only
        the start, and the steps take the plug-in's.
    """
    fitted = fit_with_shrinkage(sample, penalty, _Decomposition)
    if not semi_supervised:
        return fitted
    later = penalty if penalty.form == "number" else replace(penalty, form="plugin")
    return with_unlabelled(fitted, lambda rows: fit_with_shrinkage(rows, later, _Decomposition), sample)


class _Decomposition:
    """The eigenvalues and eigenvectors of ZᵀZ for the residuals Z, or of ZZᵀ if that is smaller."""

    def __init__(self, sample: Sample) -> None:
        self.residuals, self.counts = standardised_residuals(sample), sample.counts
        Z = self.residuals.rows
        self.values, self.vectors = spectrum(Z @ Z.T if len(Z) < sample.p else Z.T @ Z)

    def plugin(self) -> float:
        squared_norm, count = float(self.values @ self.values), float(self.counts.sum())
        noise = sampling_noise(self.residuals.rows, self.residuals.shares, squared_norm, count)
        return plugin_shrinkage(noise, squared_norm - np.count_nonzero(~self.residuals.flat), count)

    def path(self, shrinkages: Floats) -> list[Fit]:
        means, unit, flat = self.residuals.means, self.residuals.unit, self.residuals.flat
        gaps = contrasts(means) / unit
        weights = np.where(flat, gaps, self._solve(gaps * ~flat, shrinkages)) / unit
        rules = discriminant_rules(weights, means, self.counts)
        return [
            singular("the pooled covariance", self.counts.sum(), len(unit))
            if np.isnan(rule.intercept).any()
            else Fit(rule, rule.weights.T, shrinkage)
            for rule, shrinkage in zip(rules, shrinkages.tolist(), strict=True)
        ]

    def _solve(self, gaps: Floats, shrinkages: Floats) -> Floats:
        """Return ((1 − γ)ZᵀZ + γI)⁻¹ times each gap, (γ, gaps, p); NaN where that has no limit at γ = 0."""
        Z, values, vectors = self.residuals.rows, self.values[self.values > 0], self.vectors[:, self.values > 0]
        wide = len(Z) < Z.shape[1]
        if wide:
            # The eigenvectors of ZᵀZ are then Zᵀ times these, and are never formed.
            vectors = vectors / np.sqrt(values)
        along = (gaps @ Z.T if wide else gaps) @ vectors
        factors = np.vstack([np.ones(len(values)), 1 / (np.outer(1 - shrinkages, values) + shrinkages[:, None])])
        parts = (factors[:, None] * along).reshape(len(factors) * len(along), len(values)) @ vectors.T
        parts = (parts @ Z if wide else parts).reshape(len(factors), *gaps.shape)
        # Collinear columns, such as the indicators of a category, leave nothing outside the residuals' span.
        outside, solutions = gaps - parts[0], parts[1:]
        if np.abs(outside).max() > 1e-7 * np.abs(gaps).max():
            for solution, shrinkage in zip(solutions, shrinkages, strict=True):
                solution += outside / shrinkage if shrinkage else np.nan
        return solutions
