"""KLIEP (Liu et al. 2014): fit the ratio of two densities, without either one or its normalising constant."""

from functools import partial
from typing import Literal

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
from genvsdisc.methods.moments import class_weights, overall_sd
from genvsdisc.methods.tuning import tune_bounded, unbounded
from genvsdisc.rules import LinearRule, Rule, centred_rule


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
    features: Literal["linear", "quadratic", "polynomial"] = "linear",
    standardize: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Minimise −mean₁[w·φ(x)] + log mean₀[exp(w·φ(x))] + λ‖w‖₁, for two classes.

    Parameters
    ----------
    features : φ is the features, their products x_j x_k with j ≤ k (``quadratic``), or both (``polynomial``).
    standardize : divide each feature by its standard deviation first, and centre it for ``polynomial``. The fit is
        returned in the original units.
    tol : the largest KKT residual accepted.
    """
    path = partial(_path, features=features, standardize=standardize, tol=tol)
    if not penalty.tuned:
        return path(sample, np.array([penalty.value]))[0]
    top = _Problem(sample, features, standardize).largest_penalty
    return tune_bounded(sample, penalty, top, np.geomspace(0.95, 1e-2, 21), path, block=6)


class _Problem:
    """Class 0's products, the ``reference``, and their mean in class 1, the ``target``, in standardised units.

    The features themselves are their products with a last column of ones.
    """

    def __init__(self, sample: Sample, features: str, standardize: bool) -> None:
        from genvsdisc.solvers.kliep import Products

        # Centring changes no linear fit, and spares it rounding.
        centred = features == "linear" or (features == "polynomial" and standardize)
        self.centre = np.average(sample.X, axis=0, weights=sample.weights) if centred else np.zeros(sample.p)
        self.unit = overall_sd(sample) if standardize else np.ones(sample.p)
        self.unit[self.unit == 0] = 1.0
        columns = {"linear": 1, "quadratic": sample.p, "polynomial": sample.p + 1}[features]
        first, second = np.triu_indices(sample.p, 0, columns)
        if features == "linear":
            first, second = np.arange(sample.p), np.zeros(sample.p, dtype=np.int64)
        classes = []
        for weights, count in zip(class_weights(sample), sample.counts, strict=True):
            X = (sample.X[weights > 0] - self.centre) / self.unit
            right = X if features == "quadratic" else np.column_stack([X, np.ones(len(X))])[:, -columns:]
            classes.append(Products(X, right, first, second, weights[weights > 0] / count))
        base, self.target = (products.means(products.shares) for products in classes)
        self.reference, self.largest_penalty = classes[0], np.abs(base - self.target).max()


def _path(
    sample: Sample, penalties: Floats, *, features: str, standardize: bool, tol: float, looseness: float = 0.0
) -> list[Fit]:
    from genvsdisc.solvers.kliep import ratio_path

    problem = _Problem(sample, features, standardize)
    centre, unit, top = problem.centre, problem.unit, problem.largest_penalty
    # In tiny units an absolute tolerance would accept anything.
    goal = max(tol * min(top, 1.0), looseness * penalties.min(), 1e-13 * np.abs(problem.target).max())
    ratios, limit = ratio_path(problem.reference, problem.target, penalties, goal)
    fits = []
    for value, ratio in zip(penalties.tolist(), ratios, strict=False):
        rule: Rule
        height = float(np.log(sample.counts[1] / sample.counts[0])) - ratio.log_mean
        if features == "linear":
            difference = ratio.coef / unit
            rule = LinearRule(difference, height - difference @ centre)
        else:
            upper = np.zeros((sample.p, sample.p + 1))
            upper[problem.reference.first, problem.reference.second] = ratio.coef
            difference = (0.0 - upper[:, :-1] - upper[:, :-1].T) / np.outer(unit, unit)
            rule = centred_rule(difference, height, upper[:, -1] / unit, centre)
        message = convergence_message(ratio.status, ratio.kkt)
        fits.append(Fit(rule, difference, value, ratio.status, message, {"kkt": ratio.kkt}))
    cause = "no weighting of class 0's rows comes near class 1's mean"
    return fits + [unbounded(value, cause, limit, top) for value in penalties[len(fits) :].tolist()]
