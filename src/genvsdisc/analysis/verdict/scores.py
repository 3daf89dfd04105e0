"""A final model's scores with 95% intervals, from held-out predictions or from a test set.

A subject counts once in the intervals, however many rows and predictions it has, which errs on the safe side.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, gammaincinv, ndtri
from sklearn.metrics import roc_auc_score

from genvsdisc.analysis.verdict.calibration import OperatingPoint, Predictions
from genvsdisc.analysis.verdict.record import LEVEL, Estimate
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.tables.table import Table

# Held-out rows also chose the estimator and calibrated it, and they scored other fits than the final one. On real
# tables, that makes their scores as uncertain as those of a test set with this many times fewer rows.
HELD_OUT_DESIGN_EFFECT = 1.5
# The loss of a row whose class was given a probability of about a third.
_LEAST_UNSEEN_LOSS = 1.0
_QUANTILES = (np.arange(200) + 0.5) / 200
_UNKNOWN = Estimate(estimate=None, low=None, high=None)


def score(
    predictions: Predictions, table: Table, point: OperatingPoint, *, test_set: bool = False
) -> dict[str, Estimate]:
    """Every score of the one rule that ``point`` makes of the predictions.

    Held-out rows are weighted to the point's prevalence, if it has one. A test set is scored as it is.
    """
    logits, rows, weights = predictions
    y, logs, called = table.y[rows], point.log_probabilities(logits), point.classes(logits)
    subjects = rows if table.groups is None else np.unique(table.groups[rows], return_inverse=True)[1]
    counts = _Counts(subjects, weights, 1.0 if test_set else HELD_OUT_DESIGN_EFFECT)
    wrong, positive, alarm, present = called != y, y == point.positive, called == point.positive, np.unique(y)
    sizes = np.array([counts.subjects(y == code) for code in present])
    balanced = np.mean([counts.share(wrong, y == code).value for code in present])
    sensitivity, specificity = counts.share(alarm, positive), counts.share(~alarm, ~positive)
    shares = {
        "error": counts.share(wrong, np.ones(len(y), bool)),
        # A mean of the classes' shares varies as one share of this many rows would.
        "balanced_error": _Share(float(balanced), len(sizes) ** 2 / (1 / sizes).sum(), counts.design_effect),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": counts.share(positive, alarm),
        "npv": counts.share(~positive, ~alarm),
    }
    found = {name: share.estimate() for name, share in shares.items()}
    if (prevalence := point.prevalence) is not None and not test_set:
        odds, right = prevalence / (1 - prevalence), counts.share(~wrong, ~positive)
        found["ppv"] = _melded(lambda a, b: odds * a / (odds * a + 1 - b), sensitivity, specificity)
        found["npv"] = _melded(lambda a, b: b / (b + odds * (1 - a)), sensitivity, specificity)
        found["error"] = _melded(lambda a, b: 1 - prevalence * a - (1 - prevalence) * b, sensitivity, right)
        weights = weights * (point.priors / np.bincount(y, weights))[y]
    found["log_loss"] = _mean_loss(-logs[np.arange(len(y)), y], weights / weights.sum(), counts)
    found["auc"] = _UNKNOWN
    if len(present) > 1:
        # Log-probabilities near zero round to ties, which their log-odds do not.
        areas = [
            roc_auc_score(y == code, log_odds(logits, code), sample_weight=predictions.weights)
            for code in (present[1:] if len(point.shares) == 2 else present)
        ]
        found["auc"] = _area(float(np.mean(areas)), sizes / counts.design_effect)
    return found


def log_odds(logits: Floats, code: int) -> Floats:
    """The log-odds of one class against the rest."""
    return logits[:, code] - np.logaddexp.reduce(np.delete(logits, code, axis=1), axis=1)


@dataclass(frozen=True)
class _Share:
    """A proportion among ``count`` subjects, whose variance is ``design_effect`` times the binomial one."""

    value: float
    count: float
    design_effect: float

    def limits(self, tails: Floats | float, upper: bool) -> Floats:
        """Clopper and Pearson's lower or upper limits. A part of a subject is rounded outwards."""
        share = 1 - self.value if upper else self.value
        hits = np.floor(share * self.count + 1e-9)
        if hits == 0:
            return np.full(np.shape(tails), float(upper))
        lower = betaincinv(hits / self.design_effect, (self.count - hits) / self.design_effect + 1, tails)
        return np.asarray(1 - lower if upper else lower)

    def estimate(self) -> Estimate:
        if not self.count:
            return _UNKNOWN
        low, high = (float(self.limits(LEVEL / 2, upper)) for upper in (False, True))
        return Estimate(estimate=self.value, low=low, high=high)


@dataclass(frozen=True)
class _Counts:
    """Each prediction's subject and weight."""

    codes: Ints
    weights: Floats
    design_effect: float

    def subjects(self, among: Bools) -> float:
        return float(np.minimum(np.bincount(self.codes, self.weights * among), 1).sum())

    def share(self, hits: Bools, among: Bools) -> _Share:
        value = np.average(hits[among], weights=self.weights[among]) if among.any() else np.nan
        return _Share(float(value), self.subjects(among), self.design_effect)


def _melded(function: Callable[[Floats, Floats], Floats], first: _Share, second: _Share) -> Estimate:
    """The melded interval of a function that rises with two independent shares, or falls with both."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = function(np.array(first.value), np.array(second.value))
        draws = [function(first.limits(_QUANTILES, up)[:, None], second.limits(_QUANTILES, up)) for up in (False, True)]
    if np.isnan(value):
        return _UNKNOWN
    ends = np.quantile(np.reshape(draws, (2, -1)), [LEVEL / 2, 1 - LEVEL / 2], axis=1)
    return Estimate(estimate=float(value), low=float(np.nanmin(ends)), high=float(np.nanmax(ends)))


def _area(auc: float, sizes: Floats) -> Estimate:
    """Newcombe's score interval, with Hanley and McNeil's variance. It has a width also where the AUC is 1."""
    reach, others = ndtri(1 - LEVEL / 2), sizes.sum() - sizes

    def excess(area: float) -> float:
        shape = 1 + max(sizes.sum() / 2 - 1, 0) * ((1 - area) / (2 - area) + area / (1 + area))
        return float(abs(area - auc) - reach * np.sqrt(area * (1 - area) * shape / (sizes * others)).mean())

    inside = float(np.clip(auc, 1e-9, 1 - 1e-9))
    low, high = (float(brentq(excess, end, inside)) if excess(end) > 1e-9 else end for end in (0.0, 1.0))
    # Less than one row stands between such an AUC and a perfect one.
    return Estimate(estimate=auc, low=low, high=1.0 if auc > 1 - 1 / sizes.sum() else high)


def _mean_loss(losses: Floats, shares: Floats, counts: _Counts) -> Estimate:
    """Fay and Feuer's gamma interval. A few rows carry most of a loss, so its upper end allows for one more of them."""
    mean = float(shares @ losses)
    variance = (np.bincount(counts.codes, shares * (losses - mean)) ** 2).sum() * counts.design_effect
    unseen = max(np.bincount(counts.codes, shares * losses).max(), _LEAST_UNSEEN_LOSS / counts.weights.sum())
    ends = ((mean, variance, LEVEL / 2), (mean + unseen, variance + unseen**2, 1 - LEVEL / 2))
    low, high = (float(v / m * gammaincinv(m**2 / v, tail)) if v > 0 else 0.0 for m, v, tail in ends)
    return Estimate(estimate=mean, low=low, high=high)
