"""Sparse discriminant analysis (Mai, Zou and Yuan 2012): estimate Σ⁻¹(μ₁ − μ₀) directly, without Σ⁻¹."""

from functools import partial

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import require_rows
from genvsdisc.methods.moments.shrinkage import Residuals, standardised_residuals
from genvsdisc.methods.moments.soft_threshold import soft_threshold
from genvsdisc.methods.tuning.search import MOSTLY_RESCALED, tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.sparse_lda import direction_path

# In the folds, the residual allowed as a share of the smallest penalty.
_FOLD_TOLERANCE = 1e-3


def fit(sample: Sample, penalty: Penalty, *, standardize: bool = False, tol: float = 1e-6) -> Fit:
    """Minimise ½wᵀSw − wᵀ(μ̂₁ − μ̂₀) + λ‖w‖₁ for the pooled covariance S.

    Beyond two classes each has its own w, for the distance of its mean from the mean of the means.

    Parameters
    ----------
    standardize : measure each feature in pooled within-class standard deviations. The fit is in the original units.
    tol : the largest KKT residual accepted.
    """
    check_options(tol=tol)
    require_rows(sample)
    if penalty.form == "plugin":
        raise InputError("sparse LDA has no plug-in penalty. Use cv, a number or {rate: c}.")
    path = partial(_path, standardize=standardize, tol=tol)
    if penalty.form not in ("cv", "oracle"):
        return path(sample, np.array([penalty.value]))[0]
    top = _largest_penalty(standardised_residuals(sample), standardize)
    # A fold of a few rows can be unbounded even at the penalty that leaves the whole sample no feature.
    grid = top * np.append(4.0, np.geomspace(0.95, 1e-3, 43)) if top else np.ones(1)
    fold_path = partial(path, looseness=_FOLD_TOLERANCE)
    return tune(sample, penalty, grid, path, fold_path=fold_path, rescale=MOSTLY_RESCALED, block=8)


def _contrasts(means: Floats) -> Floats:
    offsets = means - means[0]
    return offsets[1:] if len(means) == 2 else offsets - offsets.mean(axis=0)


def _largest_penalty(residuals: Residuals, standardize: bool) -> float:
    return float(np.abs(_contrasts(residuals.means) / (residuals.unit if standardize else 1.0)).max())


def _path(sample: Sample, penalties: Floats, *, standardize: bool, tol: float, looseness: float = 0.0) -> list[Fit]:
    residuals = standardised_residuals(sample)
    means, unit, flat = residuals.means, residuals.unit, residuals.flat
    gaps, weights = _contrasts(means) / unit, np.ones(sample.p) if standardize else 1 / unit
    tol = max(tol, looseness * penalties.min() * max(weights.min(), 1.0))
    Z = residuals.rows[:, ~flat] if flat.any() else residuals.rows
    paths, limits = zip(*(direction_path(Z, gap[~flat], weights[~flat], penalties, tol) for gap in gaps), strict=True)
    log_priors, fits = np.log(sample.counts / sample.counts.sum()), []
    for value, *directions in zip(penalties.tolist(), *paths, strict=False):
        # A feature that is constant within the classes counts as independent of the rest.
        coef = soft_threshold(gaps, value * weights)
        coef[:, ~flat] = [direction.coef for direction in directions]
        coef /= unit
        if sample.classes == 2:
            coef = coef[0]
            rule = LinearRule(coef, float(log_priors[1] - log_priors[0] - coef @ means.mean(axis=0)))
        else:
            rule = LinearRule(coef.T, log_priors - np.vecdot(coef, means + means.mean(axis=0)) / 2)
        kkt, status, message = max(direction.kkt for direction in directions), "ok", ""
        if any(direction.status != "ok" for direction in directions):
            status = "not_converged"
            message = f"the KKT residual stopped at {kkt:.1e}, above tol. Raise the penalty or tol, or standardize."
        fits.append(Fit(rule, coef, value, status, message, {"kkt": kkt}))
    for value in penalties[len(fits) :].tolist():
        message = (
            f"the loss is unbounded below at the penalty {value:g}, because the pooled covariance is singular "
            f"({sample.counts.sum():g} rows, p = {sample.p}). Use cv, or a larger penalty: all below {max(limits):.3g} "
            f"are unbounded, and {_largest_penalty(residuals, standardize):.3g} keeps no feature."
        )
        fits.append(Fit(None, None, value, "unbounded", message))
    return fits
