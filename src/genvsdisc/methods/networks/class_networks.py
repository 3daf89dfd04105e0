"""A graphical lasso for each class, and the ways to choose its penalty from that class alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Sample
from genvsdisc.methods.networks.covariances import ClassCovariances, scatter
from genvsdisc.methods.tuning.folds import split_folds
from genvsdisc.methods.tuning.penalty_forms import parse_penalty
from genvsdisc.settings.errors import InputError
from genvsdisc.settings.penalty import Penalty
from genvsdisc.solvers.glasso import Ascent, GraphicalLassoFit, graphical_lasso

# In the folds, the residual allowed as a share of the penalty: far below what moves a held-out loss.
_FOLD_TOLERANCE = 0.01


@dataclass(frozen=True)
class ClassNetworks:
    """Both classes' fits, in the units of ``moments``; none if ``trouble`` says why there are none."""

    moments: ClassCovariances
    fits: tuple[GraphicalLassoFit, ...]
    trouble: str = ""


class NetworkPath:
    """Both classes' graphical lassos for penalties that go on falling, each started from the last."""

    def __init__(self, moments: ClassCovariances, tol: float, in_fold: bool = False) -> None:
        self.moments, self.tol, self.in_fold = moments, tol, in_fold
        self._ascents: dict[int, Ascent] = {}

    def at(self, penalties: Floats) -> ClassNetworks:
        moments, fits = self.moments, []
        for label, (S, penalty) in enumerate(zip(moments.matrices, penalties.tolist(), strict=True)):
            try:
                ascent = self._ascents.get(label) or self._ascents.setdefault(label, Ascent(S))
                fits.append(ascent.solve(penalty, _fold_tol(S, penalty, self.tol) if self.in_fold else self.tol))
            except InputError:
                trouble = (
                    f"the covariance of class {label} is singular (n = {moments.counts[label]:g}, p = {len(S)}), "
                    f"so there is no estimate at the class penalty {penalty:g}. "
                    "Choose a larger class_penalty, such as rate."
                )
                return ClassNetworks(moments, (), trouble)
        return ClassNetworks(moments, tuple(fits))


def class_penalties(
    form: Any, sample: Sample, penalty: Penalty, moments_of: Callable[[Sample], ClassCovariances], tol: float
) -> Floats:
    """Each class's penalty, for any ``class_penalty`` but ``auto`` and ``joint``."""
    if form == "likelihood":
        return likeliest_penalties(sample, penalty, moments_of, tol)
    if form == "rate":
        return rate_penalties(moments_of(sample))
    return np.full(2, parse_penalty(form).resolved(sample.p, sample.n).value)


def rate_penalties(moments: ClassCovariances) -> Floats:
    """½·√(log p / n) for each class, in units of the median variance."""
    variance = np.median(np.einsum("yjj->yj", moments.matrices))
    return 0.5 * variance * np.sqrt(np.log(max(len(moments.unit), 2)) / moments.counts)


def candidate_penalties(moments: ClassCovariances, ratio: float, smallest: float) -> Floats:
    """(candidates, 2), falling from 4 to ``smallest`` times the rate, or to ⅛ where a covariance is singular."""
    smallest = smallest if moments.counts.min() > len(moments.unit) else 1 / 8
    multiples = np.geomspace(4, smallest, round(np.log(smallest / 4) / np.log(ratio)) + 1)
    return np.outer(multiples, rate_penalties(moments))


def likeliest_penalties(
    sample: Sample, penalty: Penalty, moments_of: Callable[[Sample], ClassCovariances], tol: float
) -> Floats:
    """Each class's penalty by its own held-out likelihood; the rate if there are too few rows to hold any out."""
    whole = moments_of(sample)
    folds = [(moments_of(train), held) for train, held in split_folds(sample, penalty.folds, penalty.seed)]
    chosen = rate_penalties(whole)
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
    S = moments.matrices[label]
    precision = moments.in_original_units(graphical_lasso(S, penalty, _fold_tol(S, penalty, tol)).precision)
    count = held.counts[label] if label < held.classes else 0.0
    spread = scatter(held, label, moments.means[label] * moments.unit)
    return float(np.vdot(spread, precision) - count * np.linalg.slogdet(precision)[1])


def _fold_tol(S: Floats, penalty: float, tol: float) -> float:
    return max(tol, _FOLD_TOLERANCE * penalty / min(S.diagonal().max(), 1.0))
