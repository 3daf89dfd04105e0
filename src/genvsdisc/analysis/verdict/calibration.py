"""A table's held-out predictions: their calibration, and the variance that the table's rows give to the metrics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from genvsdisc.analysis.curves import RowNoise
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.lazy import load
from genvsdisc.core.metrics import CALIBRATED, METRICS
from genvsdisc.evaluation.held_out import row_values
from genvsdisc.rules import class_scores, log_probabilities
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Table

# Further splits would add time, and nothing to the precision of one slope.
_MOST_PREDICTIONS, _ENOUGH_PREDICTIONS = 100_000, 2_000
# Decisions that tell nothing get almost the class shares. A slope above zero keeps the order of the rows.
_LEAST_SLOPE = 0.01


class HeldOut(NamedTuple):
    """One fit's decisions on the ``rows`` that it left out. They are ``calibrated`` if they are log-odds.

    ``centre`` and ``spread`` are the mean and the deviation of the class scores that it gave to its training rows.
    """

    train_size: int
    rows: Ints
    decision: Floats
    calibrated: bool
    centre: Floats
    spread: float
    training_auc: float = np.nan


def row_noise(table: Table, sizes: Sequence[int], estimators: Iterable[Iterable[HeldOut]]) -> RowNoise:
    """Estimate a table's ``RowNoise`` from each estimator's predictions, in the study's order and with rising sizes.

    A row's influence on a metric is averaged over the splits that test it, and summed within its subject. The
    covariance of those sums between subjects, over the number of subjects, is that of a mean of independent terms.
    """
    names = [metric.name for metric in METRICS.values() if metric.function]
    subjects, holds = subjects_of(table.sample())
    each, tested = [], np.zeros((len(sizes), len(table.y)), bool)
    # Decisions can be so sure and so wrong that a log-loss overflows; its covariance is then unknown.
    with np.errstate(over="ignore", invalid="ignore"):
        for predictions in estimators:
            by_row, times = _mean_influence(table, sizes, names, predictions)
            each.append(np.apply_along_axis(partial(np.bincount, subjects), -1, by_row))
            tested |= times > 0
        seen = np.array([len(np.unique(subjects[rows])) for rows in tested])
        scale = len(holds) / len(table.y) ** 2 / np.where(seen > 1, seen - 1, np.nan)
        # One metric at a time, which halves the memory for a tall table.
        by_metric = (np.stack(own, axis=1) for own in zip(*each, strict=True))
        covariance = np.array([influences @ influences.mT for influences in by_metric]) * scale[:, None, None]
    return RowNoise(len(holds), dict(zip(names, np.where(np.isfinite(covariance), covariance, np.nan), strict=True)))


def _mean_influence(
    table: Table, sizes: Sequence[int], names: list[str], predictions: Iterable[HeldOut]
) -> tuple[Floats, Floats]:
    """Return the influences, (metrics, sizes, rows), and how often each row was tested at each size."""
    sums, times = np.zeros((len(names), len(sizes), len(table.y))), np.zeros((len(sizes), len(table.y)))
    for size, rows, decision, calibrated, *_ in predictions:
        at, values = sizes.index(size), row_values(decision, table.y[rows], calibrated)
        times[at, rows] += 1
        for total, name in zip(sums, names, strict=True):
            total[at, rows] += values[name] - values[name].mean()
    return sums / np.maximum(times, 1), times


@dataclass(frozen=True)
class Calibration:
    """The classes' log-probabilities are ``slope * class_scores(decision) + intercepts``, up to a constant."""

    slope: float
    intercepts: Floats

    def logits(self, decision: Floats) -> Floats:
        return self.slope * class_scores(decision) + self.intercepts

    def for_fit(self, centre: Floats, spread: float) -> "Calibration":
        """Turn a calibration of standardised scores into that of a fit whose training scores have these moments."""
        slope = self.slope / spread if spread > 0 else 0.0
        return Calibration(slope, self.intercepts - slope * centre)


class Predictions(NamedTuple):
    """Calibrated held-out ``logits`` (predictions, classes) of some ``rows``. Each row's ``weights`` add up to one."""

    logits: Floats
    rows: Ints
    weights: Floats


@dataclass(frozen=True)
class OperatingPoint:
    """Where a model is used, and how its probabilities become classes.

    Attributes
    ----------
    positive : the code of the class of interest.
    shares : the classes' shares of the training table.
    balanced : whether the classes count alike, as in AUC and the balanced error, or the rows do, as in the error.
    prevalence, chosen_threshold : what the user set, if anything.
    """

    positive: int
    shares: Floats
    balanced: bool
    prevalence: float | None = None
    chosen_threshold: float | None = None

    @property
    def priors(self) -> Floats:
        """The classes' shares where the model is used. The other classes keep their proportions."""
        if self.prevalence is None:
            return self.shares
        priors = self.shares * (1 - self.prevalence) / (1 - self.shares[self.positive])
        priors[self.positive] = self.prevalence
        return priors

    @property
    def shift(self) -> Floats:
        """What the change of priors adds to the logits, by Bayes' rule."""
        return np.log(self.priors / self.shares)

    @property
    def threshold(self) -> float | None:
        """The probability from which a row is called positive; None where several classes simply compete."""
        if self.chosen_threshold is not None or len(self.shares) > 2:
            return self.chosen_threshold
        return float(self.priors[self.positive]) if self.balanced else 0.5

    def or_shares(self, logits: Floats, blank: Bools) -> Floats:
        """Give the ``blank`` rows the class shares, tilted just enough to settle a tie for the largest class."""
        return np.where(blank[:, None], np.log(self.shares) * (1 + 1e-12), logits)

    def log_probabilities(self, logits: Floats) -> Floats:
        return log_probabilities(logits + self.shift)

    def classes(self, logits: Floats) -> Ints:
        logs = self.log_probabilities(logits)
        merits = logs - self.balanced * np.log(self.priors)
        if self.threshold is not None:
            merits[:, self.positive] = np.where(np.exp(logs[:, self.positive]) >= self.threshold, np.inf, -np.inf)
        return merits.argmax(axis=1)


def calibrate(splits: Sequence[HeldOut], y: Ints) -> tuple[Calibration, Predictions]:
    """Calibrate one estimator by Platt scaling: a logistic regression of the classes on its held-out decisions.

    Tuning gives each fit a scale of its own, so each fit's scores are first standardised on its training rows. The
    slope is fitted to Platt's softened labels, and multiplied by the heuristic shrinkage factor (χ² − 1) / χ², which
    matters where events are few. The intercepts are then refitted, so that the probabilities average to the shares.
    """
    enough = int(np.searchsorted(np.cumsum([len(split.rows) for split in splits]), _MOST_PREDICTIONS)) + 1
    rows = np.concatenate([split.rows for split in splits[:enough]])
    unit = Calibration(1.0, np.zeros(y.max() + 1))
    scores = np.vstack([unit.for_fit(split.centre, split.spread).logits(split.decision) for split in splits[:enough]])
    weights, members = 1 / np.bincount(rows)[rows], np.eye(y.max() + 1)[y[rows]]
    tested, shares = weights @ members, np.bincount(y) / len(y)
    # A few splits may test the classes in other shares than the table has.
    balanced = weights * (shares * tested.sum() / tested)[y[rows]]
    softening = 1 / (tested[y[rows], None] + 2)
    targets = members * (1 - softening) + (1 - members) * softening / (len(shares) - 1)
    start = np.log(shares)
    (fitted, loss), (_, flat) = (_regress(scores, targets, balanced, (0, top), start) for top in (None, 0))
    chi_squared = 2 * (flat - loss)
    slope = max(fitted.slope * (1 - 1 / max(chi_squared, 1)), _LEAST_SLOPE)
    start = start + (fitted.intercepts - start) * slope / max(fitted.slope, slope)
    calibration, _ = _regress(scores, members, balanced, (slope, slope), start)
    return calibration, Predictions(calibration.slope * scores + calibration.intercepts, rows, weights)


def calibrated_means(splits: Sequence[HeldOut], y: Ints) -> dict[str, float]:
    """Return the metrics of an estimator whose calibration is learnt from its held-out rows, however few trained it.

    So they tell how good its scores are apart from their calibration. A sample of the rows is enough to learn that.
    """
    step, thinned = max(1, sum(len(split.rows) for split in splits) // _ENOUGH_PREDICTIONS), []
    for index, split in enumerate(splits):
        kept = np.union1d(
            np.arange(index % step, len(split.rows), step), np.unique(y[split.rows], return_index=True)[1]
        )
        thinned.append(split._replace(rows=split.rows[kept], decision=split.decision[kept]))
    calibration, _ = calibrate(thinned, y)
    each = [(calibration.for_fit(own.centre, own.spread).logits(own.decision), y[own.rows]) for own in splits]
    return {
        name: float(np.mean([load(str(METRICS[metric].function))(*own, True).mean() for own in each]))
        for name, metric in CALIBRATED.items()
    }


def _regress(
    scores: Floats, targets: Floats, weights: Floats, slopes: tuple[float, float | None], start: Floats
) -> tuple[Calibration, float]:
    """Fit the multinomial logistic regression with one slope, bounded by ``slopes``; also return its log-loss."""

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_probabilities(parameters[0] * scores + parameters[1:])
        residuals = weights[:, None] * (np.exp(logs) - targets)
        return -weights @ (targets * logs).sum(axis=1), np.append((residuals * scores).sum(), residuals.sum(axis=0))

    bounds = [slopes, *[(None, None)] * len(start)]
    found = minimize(loss, np.append(slopes[0], start), jac=True, method="L-BFGS-B", bounds=bounds)
    return Calibration(float(found.x[0]), found.x[1:]), float(found.fun)
