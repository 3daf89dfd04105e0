"""The final models of a table study: their scores and curves, and the choice of the one that is recommended.

A subject counts once in the intervals, however many rows and predictions it has, which errs on the safe side.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv, expit, gammaincinv, logit, ndtri
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from genvsdisc.analysis.verdict.calibration import Calibration, HeldOut, OperatingPoint, Predictions, calibrate
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.forecast import LearningCurve
from genvsdisc.analysis.verdict.record import BALANCED, LEVEL, Estimate, Recommended, TestScores
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.tables.table import Table

# Held-out rows also chose the estimator and calibrated it, and they scored other fits than the final one. On real
# tables, that makes their scores as uncertain as those of a test set with this many times fewer rows.
HELD_OUT_DESIGN_EFFECT = 1.5
# The loss of a row whose class was given a probability of about a third.
_LEAST_UNSEEN_LOSS = 1.0
_QUANTILES = (np.arange(200) + 0.5) / 200
_UNKNOWN = Estimate(estimate=None, low=None, high=None)
_RATES = np.linspace(0, 1, 101)
# The bins narrow towards 0 and 1, so that an extreme probability is never averaged with moderate ones.
_EDGES = logit([0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999])


@dataclass(frozen=True)
class Candidate:
    """An estimator that is calibrated, and scored as ``predict`` would apply it.

    Attributes
    ----------
    calibration : that of its fit to all rows; None if that fit gave no rule.
    """

    calibration: Calibration | None
    held_out: Predictions
    scores: dict[str, Estimate]
    training_auc: float


@dataclass(frozen=True)
class FinalModels:
    """A study's candidates. ``why_not`` says for each estimator why ``predict`` cannot apply it, if so."""

    point: OperatingPoint
    candidates: dict[str, Candidate]
    why_not: dict[str, str | None]

    def choose(self, contests: Contests) -> list[str]:
        """Return the usable estimators within one standard error of the best, with the one to use first.

        Among these the lowest calibrated log-loss decides. A fit to all rows that has kept no feature is a last resort.
        """
        usable = {label: own for label, own in self.candidates.items() if self.why_not[label] is None}
        varying = [label for label, own in usable.items() if own.calibration and own.calibration.slope]
        ranked = contests.ranked(varying or list(usable))
        tests = {label: contests.test(label, ranked[0]) for label in ranked}
        tied = [label for label, test in tests.items() if abs(test.mean[-1]) <= np.nan_to_num(test.se[-1])]
        return sorted(tied, key=lambda label: usable[label].scores["log_loss"]["estimate"] or 0.0)

    def recommend(self, contests: Contests, class_names: list[str]) -> Recommended | None:
        """Recommend the first choice, if the interval of its AUC shows that it beats guessing."""
        if not (choices := self.choose(contests)):
            return None
        own, point = self.candidates[choices[0]], self.point
        if not (own.calibration and own.calibration.slope and (own.scores["auc"]["low"] or 0) > 0.5):
            return None
        return Recommended(
            estimator=choices[0],
            positive=class_names[point.positive],
            threshold=point.threshold,
            prevalence=point.prevalence,
            ties=choices[1:],
            **own.scores,  # type: ignore[typeddict-item]
        )

    def learning_curve(self, label: str, rows: int, held_out_auc: float | None) -> LearningCurve | None:
        """Return what a forecast needs, or None if the fits lack it. ``held_out_auc`` is before calibration."""
        own, point = self.candidates[label], self.point
        if held_out_auc is None or np.isnan(own.training_auc) or own.scores["auc"]["estimate"] is None:
            return None
        two = [float(point.priors[point.positive]), point.threshold or 0.5] if len(point.shares) == 2 else []
        return LearningCurve(rows, own.scores, own.training_auc - held_out_auc, *two)

    def test_scores(self, label: str, decision: Floats, test: Table) -> TestScores:
        """Score a final model whose rule gave these decisions on a test set."""
        calibration, rows = self.candidates[label].calibration, np.arange(len(test.y))
        assert calibration is not None
        logits = self.point.or_shares(calibration.logits(decision), test.blank)
        found = score(Predictions(logits, rows, np.ones(len(rows))), test, self.point, test_set=True)
        return TestScores(
            **{name: own["estimate"] for name, own in found.items()},
            rows=len(rows),
            errors=int((self.point.classes(logits) != test.y).sum()),
            intervals={name: None if own["low"] is None else [own["low"], own["high"]] for name, own in found.items()},
        )


def operating_point(
    table: Table, positive: int, metric: str, prevalence: float | None = None, threshold: float | None = None
) -> OperatingPoint:
    return OperatingPoint(positive, np.bincount(table.y) / len(table.y), metric in BALANCED, prevalence, threshold)


def final_models(
    table: Table,
    point: OperatingPoint,
    held_out: Mapping[str, Iterable[HeldOut]],
    moments: Mapping[str, tuple[Floats, float]],
    why_not: Mapping[str, str | None],
) -> FinalModels:
    """Calibrate and score each estimator from its predictions at the largest size.

    ``moments`` has the centre and spread of the scores that each fit to all rows gave to those rows.
    """
    candidates, reasons = {}, dict(why_not)
    for label, predictions in held_out.items():
        if not (splits := list(predictions)):
            reasons[label] = reasons[label] or "None of its fits at the largest size gave a rule to calibrate it with."
            continue
        calibration, pooled = calibrate(splits, table.y)
        final = calibration.for_fit(*moments[label]) if label in moments else None
        training_auc = float(np.mean([split.training_auc for split in splits]))
        candidates[label] = Candidate(final, pooled, score(pooled, table, point), training_auc)
    return FinalModels(point, candidates, reasons)


def score(
    predictions: Predictions, table: Table, point: OperatingPoint, *, test_set: bool = False
) -> dict[str, Estimate]:
    """Return every score, with its 95% interval, of the one rule that ``point`` makes of the predictions.

    Held-out rows are weighted to the point's prevalence, if it has one. A test set is scored as it is.
    """
    logits, rows, weights = predictions
    y, logs, called = table.y[rows], point.log_probabilities(logits), point.classes(logits)
    subjects = rows if table.groups is None else np.unique(table.groups[rows], return_inverse=True)[1]
    design_effect = 1.0 if test_set else HELD_OUT_DESIGN_EFFECT

    def share(hits: Bools, among: Bools) -> _Share:
        value = np.average(hits[among], weights=predictions.weights[among]) if among.any() else np.nan
        count = np.minimum(np.bincount(subjects, predictions.weights * among), 1).sum()
        return _Share(float(value), float(count), design_effect)

    wrong, positive, alarm, present = called != y, y == point.positive, called == point.positive, np.unique(y)
    errors = [share(wrong, y == code) for code in present]
    sizes, balanced = np.array([own.count for own in errors]), np.mean([own.value for own in errors])
    sensitivity, specificity = share(alarm, positive), share(~alarm, ~positive)
    shares = {
        "error": share(wrong, np.ones(len(y), bool)),
        # A mean of the classes' shares varies as one share of this many rows would.
        "balanced_error": _Share(float(balanced), len(sizes) ** 2 / (1 / sizes).sum(), design_effect),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": share(positive, alarm),
        "npv": share(~positive, ~alarm),
    }
    found = {name: own.estimate() for name, own in shares.items()}
    if (prevalence := point.prevalence) is not None and not test_set:
        odds, right = prevalence / (1 - prevalence), share(~wrong, ~positive)
        found["ppv"] = _melded(lambda a, b: odds * a / (odds * a + 1 - b), sensitivity, specificity)
        found["npv"] = _melded(lambda a, b: b / (b + odds * (1 - a)), sensitivity, specificity)
        found["error"] = _melded(lambda a, b: 1 - prevalence * a - (1 - prevalence) * b, sensitivity, right)
        weights = weights * (point.priors / np.bincount(y, weights))[y]
    losses = -logs[np.arange(len(y)), y]
    found["log_loss"] = _mean_loss(losses, weights / weights.sum(), subjects, predictions.weights.sum(), design_effect)
    found["auc"] = _UNKNOWN
    if len(present) > 1:
        # Log-probabilities near zero round to ties, which their log-odds do not.
        areas = [
            roc_auc_score(y == code, log_odds(logits, code), sample_weight=predictions.weights)
            for code in (present[1:] if len(point.shares) == 2 else present)
        ]
        found["auc"] = _area(float(np.mean(areas)), sizes / design_effect)
    return found


def log_odds(logits: Floats, code: int) -> Floats:
    """Return the log-odds of one class against the rest."""
    return logits[:, code] - np.logaddexp.reduce(np.delete(logits, code, axis=1), axis=1)


@dataclass(frozen=True)
class _Share:
    """A proportion among ``count`` subjects, whose variance is ``design_effect`` times the binomial one."""

    value: float
    count: float
    design_effect: float

    def limits(self, tails: Floats | float, upper: bool) -> Floats:
        """Return Clopper and Pearson's lower or upper limits. A part of a subject is rounded outwards."""
        share = 1 - self.value if upper else self.value
        hits = np.floor(share * self.count + 1e-9)
        if hits == 0:
            return np.full(np.shape(tails), float(upper))
        lower = betaincinv(hits / self.design_effect, (self.count - hits) / self.design_effect + 1, tails)
        return 1 - lower if upper else lower

    def estimate(self) -> Estimate:
        if not self.count:
            return _UNKNOWN
        low, high = (float(self.limits(LEVEL / 2, upper)) for upper in (False, True))
        return Estimate(estimate=self.value, low=low, high=high)


def _melded(function: Callable[[Floats, Floats], Floats], first: _Share, second: _Share) -> Estimate:
    """Return the melded interval of a function that rises with two independent shares, or falls with both."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = function(np.array(first.value), np.array(second.value))
        draws = [function(first.limits(_QUANTILES, up)[:, None], second.limits(_QUANTILES, up)) for up in (False, True)]
    if np.isnan(value):
        return _UNKNOWN
    ends = np.quantile(np.reshape(draws, (2, -1)), [LEVEL / 2, 1 - LEVEL / 2], axis=1)
    return Estimate(estimate=float(value), low=float(np.nanmin(ends)), high=float(np.nanmax(ends)))


def _area(auc: float, sizes: Floats) -> Estimate:
    """Return Newcombe's score interval, with Hanley and McNeil's variance. It has a width even at an AUC of 1."""
    reach, others = ndtri(1 - LEVEL / 2), sizes.sum() - sizes

    def excess(area: float) -> float:
        shape = 1 + max(sizes.sum() / 2 - 1, 0) * ((1 - area) / (2 - area) + area / (1 + area))
        return float(abs(area - auc) - reach * np.sqrt(area * (1 - area) * shape / (sizes * others)).mean())

    inside = float(np.clip(auc, 1e-9, 1 - 1e-9))
    low, high = (float(brentq(excess, end, inside)) if excess(end) > 1e-9 else end for end in (0.0, 1.0))
    # Less than one row stands between such an AUC and a perfect one.
    return Estimate(estimate=auc, low=low, high=1.0 if auc > 1 - 1 / sizes.sum() else high)


def _mean_loss(losses: Floats, shares: Floats, subjects: Ints, rows: float, design_effect: float) -> Estimate:
    """Return Fay and Feuer's gamma interval, whose upper end allows for one more row as costly as the worst."""
    mean = float(shares @ losses)
    variance = (np.bincount(subjects, shares * (losses - mean)) ** 2).sum() * design_effect
    unseen = max(np.bincount(subjects, shares * losses).max(), _LEAST_UNSEEN_LOSS / rows)
    ends = ((mean, variance, LEVEL / 2), (mean + unseen, variance + unseen**2, 1 - LEVEL / 2))
    low, high = (float(v / m * gammaincinv(m**2 / v, tail)) if v > 0 else 0.0 for m, v, tail in ends)
    return Estimate(estimate=mean, low=low, high=high)


def diagnostic_curves(table: Table, positive: int, held_out: Mapping[str, Predictions]) -> dict[str, pd.DataFrame]:
    """Return the tables ``roc`` and ``calibration``. Beyond two classes, each class has curves against the rest."""
    roc, calibration = [], []
    for label, (logits, rows, weights) in held_out.items():
        per_row = len(np.unique(rows if table.groups is None else table.groups[rows])) / weights.sum()
        for code in [positive] if len(table.class_names) == 2 else range(len(table.class_names)):
            names, odds, member = (label, table.class_names[code]), log_odds(logits, code), table.y[rows] == code
            false, true, _ = roc_curve(member, odds, sample_weight=weights)
            roc += [(*names, rate, np.interp(rate, false, true)) for rate in _RATES]
            calibration += [(*names, *row) for row in _calibration_bins(odds, member, weights, per_row)]
    return {
        "roc": pd.DataFrame(roc, columns=["estimator", "class", "false_positive_rate", "sensitivity"]),
        "calibration": pd.DataFrame(
            calibration, columns=["estimator", "class", "predicted", "observed", "low", "high", "rows"]
        ),
    }


def _calibration_bins(odds: Floats, member: Bools, weights: Floats, per_row: float) -> Iterator[tuple[float, ...]]:
    """Yield each bin that holds a prediction. Wilson's interval counts a subject once, not once per split."""
    bins = np.searchsorted(_EDGES, odds)
    for inside in (bins == code for code in np.unique(bins)):
        predicted, observed = np.average([expit(odds[inside]), member[inside]], axis=1, weights=weights[inside])
        count = max(round(rows := per_row * weights[inside].sum()), 1)
        low, high = binomtest(round(observed * count), count).proportion_ci(1 - LEVEL, "wilson")
        yield predicted, observed, min(low, observed), max(high, observed), rows
