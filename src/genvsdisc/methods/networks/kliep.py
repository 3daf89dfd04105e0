"""KLIEP (Liu et al. 2014): fit the ratio of two densities, without either one or its normalising constant."""

from functools import partial
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, Rule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.moments.columns import overall_sd, require_rows
from genvsdisc.methods.quadratic_rules import centred_rule
from genvsdisc.methods.tuning.search import MOSTLY_RESCALED, tune
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.method_options import check_options
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.kliep import Products, ratio_path

# In the folds, the residual allowed as a share of the smallest penalty.
_FOLD_TOLERANCE = 1e-3


def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    features: Literal["linear", "quadratic", "polynomial"] = "linear",
    standardize: bool = False,
    tol: float = 1e-6,
) -> Fit:
    """Minimise −mean₁[w·φ(x)] + log mean₀[exp(w·φ(x))] + λ‖w‖₁, for two classes.

    Parameters
    ----------
    features : φ is the features, their products x_j x_k with j ≤ k (``quadratic``), or both (``polynomial``).
    standardize : divide each feature by its standard deviation first, and centre it for ``polynomial``. The fit is
        returned in the original units.
    tol : the largest KKT residual accepted.
    """
    check_options(features=features, tol=tol)
    require_rows(sample)
    if sample.classes != 2:
        raise InputError(f"a ratio of densities needs two classes, not {sample.classes}. Compare them two at a time.")
    if penalty.form == "plugin":
        raise InputError("KLIEP has no plug-in penalty. Use cv, a number or {rate: c}.")
    path = partial(_path, features=features, standardize=standardize, tol=tol)
    if penalty.form not in ("cv", "oracle"):
        return path(sample, np.array([penalty.value]))[0]
    top = _largest_penalty(*_problem(sample, features, *_units(sample, features, standardize)))
    # A fold of a few rows can be unbounded even at the penalty that leaves the whole sample no feature.
    grid = top * np.append(4.0, np.geomspace(0.95, 1e-2, 21)) if top else np.ones(1)
    fold_path = partial(path, looseness=_FOLD_TOLERANCE)
    return tune(sample, penalty, grid, path, fold_path=fold_path, rescale=MOSTLY_RESCALED, block=6)


def _units(sample: Sample, features: str, standardize: bool) -> tuple[Floats, Floats]:
    """Each feature's centre and unit. Centring changes no linear fit, and spares it rounding."""
    centred = features == "linear" or (features == "polynomial" and standardize)
    centre = np.average(sample.X, axis=0, weights=sample.weights) if centred else np.zeros(sample.p)
    unit = overall_sd(sample) if standardize else np.ones(sample.p)
    return centre, np.where(unit > 0, unit, 1.0)


def _problem(sample: Sample, features: str, centre: Floats, unit: Floats) -> tuple[Products, Floats]:
    """Class 0's rows, and class 1's mean. The features themselves are their products with a last column of ones."""
    columns = {"linear": 1, "quadratic": sample.p, "polynomial": sample.p + 1}[features]
    first, second = np.triu_indices(sample.p, 0, columns)
    if features == "linear":
        first, second = np.arange(sample.p), np.zeros(sample.p, dtype=np.int64)
    weights, classes = np.ones(len(sample.y)) if sample.weights is None else sample.weights, []
    for label in (0, 1):
        members = (sample.y == label) & (weights > 0)
        X = (sample.X[members] - centre) / unit
        right = X if features == "quadratic" else np.column_stack([X, np.ones(len(X))])[:, -columns:]
        classes.append(Products(X, right, first, second, weights[members] / sample.counts[label]))
    return classes[0], classes[1].means(classes[1].shares)


def _largest_penalty(reference: Products, target: Floats) -> float:
    return float(np.abs(reference.means(reference.shares) - target).max())


def _path(
    sample: Sample, penalties: Floats, *, features: str, standardize: bool, tol: float, looseness: float = 0.0
) -> list[Fit]:
    centre, unit = _units(sample, features, standardize)
    reference, target = _problem(sample, features, centre, unit)
    top = _largest_penalty(reference, target)
    # In tiny units an absolute tolerance would accept anything.
    goal = max(tol * min(top, 1.0), looseness * penalties.min())
    ratios, limit = ratio_path(reference, target, penalties, max(goal, 1e-13 * np.abs(target).max()))
    fits = []
    for value, ratio in zip(penalties.tolist(), ratios, strict=False):
        rule: Rule
        height = float(np.log(sample.counts[1] / sample.counts[0])) - ratio.log_mean
        if features == "linear":
            difference = ratio.coef / unit
            rule = LinearRule(difference, height - difference @ centre)
        else:
            upper = np.zeros((sample.p, sample.p + 1))
            upper[reference.first, reference.second] = ratio.coef
            difference = (0.0 - upper[:, :-1] - upper[:, :-1].T) / np.outer(unit, unit)
            rule = centred_rule(difference, height, upper[:, -1] / unit, centre)
        message = f"the KKT residual stopped at {ratio.kkt:.1e}, above tol. Raise the penalty or tol, or standardize."
        fits.append(Fit(rule, difference, value, ratio.status, message * (ratio.status != "ok"), {"kkt": ratio.kkt}))
    for value in penalties[len(fits) :].tolist():
        message = (
            f"the loss is unbounded below at the penalty {value:g}, because no weighting of class 0's rows comes near "
            f"class 1's mean. Use cv, or a larger penalty: all below {limit:.3g} are unbounded, and {top:.3g} keeps "
            "no feature."
        )
        fits.append(Fit(None, None, value, "unbounded", message))
    return fits
