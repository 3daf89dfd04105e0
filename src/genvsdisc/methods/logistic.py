"""Penalised logistic regression, on the features, their products or both: the discriminative estimator."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense
from genvsdisc.methods.declaration import Check, Options, Tolerance, Traits, convergence_message, is_share, method
from genvsdisc.methods.moments import overall_sd
from genvsdisc.methods.polynomial import Features, design, in_units, unscaled
from genvsdisc.methods.tuning import MOSTLY_RESCALED, Decisions, Fold, tune
from genvsdisc.settings.errors import InputError

L1Ratio = Annotated[float, Check(is_share, "Choose a value from 0 (ridge) to 1 (lasso).")]

_DEGREES = {"linear": (1,), "quadratic": (2,), "polynomial": (1, 2)}
# In the folds, the residual allowed as a share of the smallest penalty: far below what moves a held-out loss.
_FOLD_TOLERANCE = 0.02
# The same as a share of each penalty, where the folds go down the grid together.
_PATH_TOLERANCE = 0.001
_SEPARATED = "the classes are separable, so the unpenalised coefficients are infinite. Use a penalty above 0."


def _traits(options: Options) -> Traits:
    linear = options["features"] == "linear"
    return Traits(
        "linear" if linear else "quadratic", correlation=True, sparse=options["l1_ratio"] != 0, sparse_rows=linear
    )


@method(
    label="logistic regression",
    meaning="It fits the log-odds of the classes directly, with no model of the features.",
    citation="",
    approach="discriminative",
    kind=_traits,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    l1_ratio: L1Ratio = 1.0,
    features: Features = "linear",
    standardize: bool = False,
    tol: Tolerance = 1e-6,
) -> Fit:
    """Minimise the mean log-loss plus λ (l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), with a free intercept.

    Parameters
    ----------
    penalty : λ: a number, ``{"rate": c}``, ``{"per_row": c}`` or ``"cv"``.
    l1_ratio : The penalty's mix: 1 is the lasso and 0 is ridge.
    features : ``"quadratic"`` regresses two classes on the products x_j x_k, squares included and all penalised alike,
        and estimates Θ₁ − Θ₀. ``"polynomial"`` regresses any number of classes on the features and their products.
    standardize : Divide each feature by its standard deviation first, and centre it for ``"polynomial"``. The fit is
        returned in the original units.
    tol : The solver's tolerance, as the largest KKT residual accepted.
    """
    if features == "quadratic" and sample.classes != 2:
        raise InputError(f"quadratic features need two classes, not {sample.classes}. Use features: polynomial.")
    if features != "linear":
        sample = replace(sample, X=dense(sample.X, f"logistic regression on {features} features"))
    path = partial(_path, l1_ratio=l1_ratio, features=features, standardize=standardize, tol=tol)
    if not penalty.tuned:
        return path(sample, np.array([penalty.value]))[0]

    def fold_path(train: Sample, penalties: Floats) -> list[Fit]:
        # Ridge has no threshold for the residual to be small beside.
        return path(train, penalties, tol=max(tol, _FOLD_TOLERANCE * l1_ratio * penalties.min()))

    grid = _grid(in_units(sample, features, standardize)[0], l1_ratio, features)
    # Ridge keeps every feature however hard it shrinks, so the plain log-loss costs it no accuracy.
    rescale = MOSTLY_RESCALED if l1_ratio > 0 else 0.0
    # Standardised features differ from fold to fold.
    together = None if standardize else partial(_all_folds, sample, l1_ratio, features, tol, grid[-1])
    # With products, each penalty past the best costs as much as many before it, so the stop is looked for more often.
    block = 3 if features == "polynomial" and together else 10
    return tune(sample, penalty, grid, path, fold_path=fold_path, rescale=rescale, block=block, all_folds=together)


def _all_folds(
    sample: Sample, l1_ratio: float, features: Features, tol: float, lowest: float, folds: list[Fold]
) -> Decisions:
    from genvsdisc.solvers.logistic.solver import FoldPaths

    (trained, held), (X, kind) = np.stack(folds, axis=1), design(sample.X, features)
    paths, (fold, rows) = FoldPaths(X, sample.y, trained, l1_ratio, lowest, kind), held.nonzero()

    def decisions(penalties: Floats) -> Floats:
        share = _PATH_TOLERANCE if features == "linear" else _FOLD_TOLERANCE
        scores = paths.scores(penalties, np.maximum(tol, share * l1_ratio * penalties))
        return np.ascontiguousarray(scores[fold, :, :, rows].T)

    return decisions


def _grid(sample: Sample, l1_ratio: float, features: Features) -> Floats:
    """Return falling penalties, from one that leaves next to nothing to one that hardly matters."""
    from genvsdisc.solvers.logistic.solver import largest_penalty

    rows, (X, kind) = sample.counts.sum(), design(sample.X, features)
    tops, bottoms = [], []
    if l1_ratio > 0:
        largest = largest_penalty(X, sample.y, l1_ratio=l1_ratio, weights=sample.weights, features=kind)
        columns = X.shape[1] * (X.shape[1] + 1) // 2 if kind == "quadratic" else sample.p
        tops.append(largest)
        bottoms.append(largest * l1_ratio * (1e-4 if rows > 2 * columns else 1e-2))
    # The ridge term has other units: it competes with the features' variances.
    if l1_ratio < 1 and (variances := overall_sd(sample) ** 2).any():
        degrees = _DEGREES[features]
        tops.append(4 * sum(variances.sum() ** degree for degree in degrees) / (1 - l1_ratio))
        bottoms.append(0.01 * min(np.median(variances[variances > 0]) ** degree for degree in degrees) / rows)
    if not tops or not min(tops) > 0:
        return np.ones(1)
    top, bottom, ratio = min(tops), min(bottoms), 0.75 if l1_ratio > 0 else 0.5
    return np.geomspace(top, bottom, min(int(np.log(bottom / top) / np.log(ratio)) + 2, 63))


def _path(
    sample: Sample, penalties: Floats, *, l1_ratio: float, features: Features, standardize: bool, tol: float
) -> list[Fit]:
    from genvsdisc.solvers.logistic.solver import logistic_path

    scaled, centre, unit = in_units(sample, features, standardize)
    X, kind = design(scaled.X, features)
    path = logistic_path(X, sample.y, penalties, tol, l1_ratio=l1_ratio, weights=sample.weights, features=kind)
    fits = []
    for index, status in enumerate(path.status):
        rule, difference, details = unscaled(path.difference(index), path.intercepts[index], features, centre, unit)
        details["kkt"] = kkt = float(path.kkt[index])
        message = _SEPARATED if status == "separated" else convergence_message(status, kkt)
        fits.append(Fit(rule, difference, float(penalties[index]), status, message, details))
    return fits
