"""From an estimator's decisions to probabilities that can be taken at their word, and from those to classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from genvsdisc.analysis.verdict.predictions import HeldOut
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.rules import class_scores, log_probabilities

# Further splits would add time, and nothing to the precision of one slope.
_MOST_PREDICTIONS = 100_000
# Decisions that tell nothing get almost the class shares. A slope above zero keeps the order of the rows.
_LEAST_SLOPE = 0.01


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
    """Platt scaling of one estimator: a logistic regression of the classes ``y`` on its held-out decisions.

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


def _regress(
    scores: Floats, targets: Floats, weights: Floats, slopes: tuple[float, float | None], start: Floats
) -> tuple[Calibration, float]:
    """The multinomial logistic regression with one slope, between the bounds ``slopes``, and its total log-loss."""

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_probabilities(parameters[0] * scores + parameters[1:])
        residuals = weights[:, None] * (np.exp(logs) - targets)
        return -weights @ (targets * logs).sum(axis=1), np.append((residuals * scores).sum(), residuals.sum(axis=0))

    bounds = [slopes, *[(None, None)] * len(start)]
    found = minimize(loss, np.append(slopes[0], start), jac=True, method="L-BFGS-B", bounds=bounds)
    return Calibration(float(found.x[0]), found.x[1:]), float(found.fun)
