"""KLIEP (Liu et al. 2014): fit the ratio of two densities, without either one or its normalising constant."""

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
from genvsdisc.methods.moments import class_weights
from genvsdisc.methods.polynomial import Features, design, in_units, unscaled
from genvsdisc.methods.tuning import tune_bounded, unbounded


@method(
    label="KLIEP",
    meaning="It fits the ratio of the two classes' densities directly, with a lasso penalty.",
    citation="Liu et al. 2014",
    approach="discriminative",
    kind=lambda options: Traits(
        "linear" if options["features"] == "linear" else "quadratic", correlation=True, sparse=True
    ),
    two_classes=True,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    features: Features = "linear",
    standardize: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Minimise −mean₁[w·φ(x)] + log mean₀[exp(w·φ(x))] + λ‖w‖₁, for two classes.

    Parameters
    ----------
    penalty : λ: a number, ``{"rate": c}`` or ``"cv"``.
    features : φ is the features, their products x_j x_k with j ≤ k (``"quadratic"``), or both (``"polynomial"``).
    standardize : Divide each feature by its standard deviation first, and centre it for ``"polynomial"``. The fit is
        returned in the original units.
    tol : The largest KKT residual accepted.
    """
    path = partial(_path, features=features, standardize=standardize, tol=tol)
    if not penalty.tuned:
        return path(sample, np.array([penalty.value]))[0]
    top = _Problem(sample, features, standardize).largest_penalty
    return tune_bounded(sample, penalty, top, np.geomspace(0.95, 1e-2, 21), path, block=6)


class _Problem:
    """Class 0's features, the ``reference``, with its rows' ``shares``; and their mean in class 1, the ``target``."""

    def __init__(self, sample: Sample, features: Features, standardize: bool) -> None:
        from genvsdisc.solvers.logistic.solver import FEATURES

        scaled, self.centre, self.unit = in_units(sample, features, standardize)
        X, kind = design(scaled.X, features)
        if features == "linear":
            # Centring changes no linear fit, and spares it rounding.
            X, self.centre = X - (mean := np.average(X, axis=0, weights=sample.weights)), mean * self.unit
        classes = [(FEATURES[kind](X[own > 0]), own[own > 0] / own.sum()) for own in class_weights(sample)]
        base, self.target = (own.correlate(shares[None])[0] for own, shares in classes)
        (self.reference, self.shares), self.largest_penalty = classes[0], np.abs(base - self.target).max()


def _path(
    sample: Sample, penalties: Floats, *, features: Features, standardize: bool, tol: float, looseness: float = 0.0
) -> list[Fit]:
    from genvsdisc.solvers.kliep import ratio_path
    from genvsdisc.solvers.logistic.features import product_matrix

    problem = _Problem(sample, features, standardize)
    centre, unit, top = problem.centre, problem.unit, problem.largest_penalty
    # In tiny units an absolute tolerance would accept anything.
    goal = max(tol * min(top, 1.0), looseness * penalties.min(), 1e-13 * np.abs(problem.target).max())
    ratios, limit = ratio_path(problem.reference, problem.shares, problem.target, penalties, goal)
    fits = []
    for value, ratio in zip(penalties.tolist(), ratios, strict=False):
        estimate, height = ratio.coef, float(np.log(sample.counts[1] / sample.counts[0])) - ratio.log_mean
        if features != "linear":
            estimate = product_matrix(slice(None), ratio.coef, problem.reference.X.shape[1])
        rule, difference, _ = unscaled(estimate, height, features, centre, unit)
        message = convergence_message(ratio.status, ratio.kkt)
        fits.append(Fit(rule, difference, value, ratio.status, message, {"kkt": ratio.kkt}))
    cause = "no weighting of class 0's rows comes near class 1's mean"
    return fits + [unbounded(value, cause, limit, top) for value in penalties[len(fits) :].tolist()]
