"""A graphical lasso for each class, and the ways to choose its penalty from that class alone."""

from functools import partial
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty, parse_penalty
from genvsdisc.core.sample import Sample
from genvsdisc.methods.networks import ClassCovariances, class_covariances, scatter
from genvsdisc.methods.tuning import deal_folds, part_of

# In the folds, the residual allowed as a share of the penalty: far below what moves a held-out loss.
_FOLD_TOLERANCE = 0.01


def class_penalties(form: Any, sample: Sample, penalty: Penalty, moments: ClassCovariances, tol: float) -> Floats:
    """Return each class's penalty, for any ``class_penalty`` but ``auto`` and ``joint``."""
    if form == "likelihood":
        return _likeliest_penalties(sample, penalty, moments, tol)
    if form == "rate":
        return _rate_penalties(moments)
    return np.full(2, parse_penalty(form).resolved(sample.p, sample.n).value)


def _rate_penalties(moments: ClassCovariances) -> Floats:
    """Return ½·√(log p / n) for each class, in units of the median variance."""
    variance = np.median(np.einsum("yjj->yj", moments.matrices))
    return 0.5 * variance * np.sqrt(np.log(max(len(moments.unit), 2)) / moments.counts)


def candidate_penalties(moments: ClassCovariances, ratio: float, smallest: float) -> Floats:
    """Return (candidates, 2) penalties, from 4 down to ``smallest`` times the rate, or ⅛ for a singular covariance."""
    smallest = smallest if moments.counts.min() > len(moments.unit) else 1 / 8
    multiples = np.geomspace(4, smallest, round(np.log(smallest / 4) / np.log(ratio)) + 1)
    return np.outer(multiples, _rate_penalties(moments))


def _likeliest_penalties(sample: Sample, penalty: Penalty, whole: ClassCovariances, tol: float) -> Floats:
    """Return each class's penalty by its held-out likelihood, or the rate if no row can be held out."""
    moments_of = partial(class_covariances, standardize=whole.standardized, assume_centered=whole.centred)
    folds = [
        (moments_of(part_of(sample, train)), part_of(sample, held))
        for train, held in deal_folds(sample, penalty.folds, penalty.seed)
    ]
    chosen = _rate_penalties(whole)
    for label in (0, 1) if folds else ():
        best, rises = np.inf, 0
        for value in candidate_penalties(whole, 2**-0.5, 2**-12)[:, label]:
            loss = sum(_held_out_deviance(moments, held, label, value, tol) for moments, held in folds)
            if loss < best:
                best, rises, chosen[label] = loss, 0, value
            elif (rises := rises + 1) == 2:
                break
    return chosen


def _held_out_deviance(moments: ClassCovariances, held: Sample, label: int, penalty: float, tol: float) -> float:
    from genvsdisc.solvers.glasso import graphical_lasso

    S = moments.matrices[label]
    precision = moments.in_original_units(graphical_lasso(S, penalty, fold_tolerance(S, penalty, tol)).precision)
    count = held.counts[label] if label < held.classes else 0.0
    spread = scatter(held, label, moments.means[label] * moments.unit)
    return float(np.vdot(spread, precision) - count * np.linalg.slogdet(precision)[1])


def fold_tolerance(S: Floats, penalty: float, tol: float) -> float:
    return max(tol, _FOLD_TOLERANCE * penalty / min(S.diagonal().max(), 1.0))


def singular_covariance(moments: ClassCovariances, class_penalty: float) -> Fit:
    message = (
        f"a covariance is singular ({moments.sizes}), so there is no estimate at the class penalty "
        f"{class_penalty:g}. Choose a larger class_penalty, such as rate."
    )
    return Fit(None, status="singular", message=message)
