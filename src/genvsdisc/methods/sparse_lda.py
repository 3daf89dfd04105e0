"""Sparse discriminant analysis (Mai, Zou and Yuan 2012): estimate Σ⁻¹(μ₁ − μ₀) directly, without Σ⁻¹."""

from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.declaration import (
    Tolerance,
    Traits,
    convergence_message,
    method,
)
from genvsdisc.methods.moments import contrasts, discriminant_rules, soft_threshold
from genvsdisc.methods.shrinkage import Residuals, standardised_residuals
from genvsdisc.methods.tuning import tune_bounded, unbounded


@method(
    label="sparse discriminant analysis",
    meaning="It estimates the discriminant direction directly with a lasso, without inverting a covariance.",
    citation="Mai et al. 2012",
    approach="discriminative",
    kind=Traits("linear", correlation=True, sparse=True),
)
def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False, tol: Tolerance = 1e-6) -> Fit:
    """Minimise ½wᵀSw − wᵀ(μ̂₁ − μ̂₀) + λ‖w‖₁ for the pooled covariance S.

    Beyond two classes each has its own w, for the distance of its mean from the mean of the means.

    Parameters
    ----------
    penalty : λ: a number, ``{"rate": c}`` or ``"cv"``.
    standardize : Measure each feature in pooled within-class standard deviations. The fit is in the original units.
    tol : The largest KKT residual accepted.
    """
    path = partial(_path, standardize=standardize, tol=tol)
    if not penalty.tuned:
        return path(sample, np.array([penalty.value]))[0]
    top = _largest_penalty(standardised_residuals(sample), standardize)
    return tune_bounded(sample, penalty, top, np.geomspace(0.95, 1e-3, 43), path, block=8)


def _largest_penalty(residuals: Residuals, standardize: bool) -> float:
    return float(np.abs(contrasts(residuals.means) / (residuals.unit if standardize else 1.0)).max())


def _path(sample: Sample, penalties: Floats, *, standardize: bool, tol: float, looseness: float = 0.0) -> list[Fit]:
    from genvsdisc.solvers.sparse_lda import direction_path

    residuals = standardised_residuals(sample)
    means, unit, flat = residuals.means, residuals.unit, residuals.flat
    gaps, weights = contrasts(means) / unit, np.ones(sample.p) if standardize else 1 / unit
    tol = max(tol, looseness * penalties.min() * max(weights.min(), 1.0))
    Z = residuals.rows.compress(~flat, axis=1)
    paths, limits = zip(*(direction_path(Z, gap[~flat], weights[~flat], penalties, tol) for gap in gaps), strict=True)
    fits = []
    for value, *directions in zip(penalties.tolist(), *paths, strict=False):
        # A feature that is constant within the classes counts as independent of the rest.
        coef = soft_threshold(gaps, value * weights)
        coef[:, ~flat] = [direction.coef for direction in directions]
        (rule,) = discriminant_rules(coef[None] / unit, means, sample.counts)
        kkt = max(direction.kkt for direction in directions)
        status = "ok" if all(direction.status == "ok" for direction in directions) else "not_converged"
        fits.append(Fit(rule, rule.weights.T, value, status, convergence_message(status, kkt), {"kkt": kkt}))
    cause = f"the pooled covariance is singular ({sample.counts.sum():g} rows, p = {sample.p})"
    top = _largest_penalty(residuals, standardize)
    return fits + [unbounded(value, cause, max(limits), top) for value in penalties[len(fits) :].tolist()]
