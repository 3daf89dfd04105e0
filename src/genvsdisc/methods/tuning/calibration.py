"""Turning scores into log-odds."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints

_NEWTON_STEPS = 60


def slope_and_intercept(scores: Floats, y: Ints, weights: Floats) -> tuple[float, float]:
    """The logistic regression of two classes on one score.

    Where the score separates them there is no maximum, and the labels are softened as in Platt (1999).
    """
    shares = weights / weights.sum()
    base_rate = shares @ y
    coefficients = np.array([0.0, np.log(base_rate / (1 - base_rate))])
    if np.ptp(scores) <= 1e-13 * np.abs(scores).max():
        return 0.0, float(coefficients[1])
    zeros, ones = scores[y == 0], scores[y == 1]
    separated = zeros.max() <= ones.min() or ones.max() <= zeros.min()
    targets = _softened_labels(y, weights, 2)[1] if separated else y
    centre = shares @ scores
    spread = np.abs(scores - centre).max()
    design = np.stack([(scores - centre) / spread, np.ones(len(y))])

    def loss(candidate: Floats) -> float:
        odds = candidate @ design
        return float(shares @ (np.logaddexp(0.0, odds) - targets * odds))

    current = loss(coefficients)
    for _ in range(_NEWTON_STEPS):
        chance = 0.5 + 0.5 * np.tanh(0.5 * (coefficients @ design))
        gradient = design @ (shares * (chance - targets))
        hessian = (design * (shares * (chance * (1 - chance) + 1e-15))) @ design.T
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-14:
            coefficients = coefficients - step
            break
        while (trial := loss(coefficients - step)) > current:
            step = step / 2
        coefficients, current = coefficients - step, trial
    slope = coefficients[0] / spread
    return float(slope), float(coefficients[1] - slope * centre)


def rescaled_log_loss(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    """Each candidate's mean log-loss once its decisions, (K, candidates, rows), are multiplied by the best t ≥ 0.

    No such factor changes a prediction, so this is a smooth measure of how well a rule classifies, however over- or
    underconfident it is. Softened labels keep t finite.
    """
    shares = weights / weights.sum()
    below_top = decisions - decisions.max(axis=0)
    observed = np.einsum("kcr,kr->c", below_top, _softened_labels(y, weights, len(decisions)) * shares)
    factor, low, high = np.zeros(len(observed)), np.zeros(len(observed)), np.full(len(observed), np.inf)
    for _ in range(_NEWTON_STEPS):
        odds = np.exp(factor[:, None] * below_top)
        total = odds.sum(axis=0)
        losses = np.log(total) @ shares - factor * observed
        odds *= below_top
        mean = odds.sum(axis=0) / total
        gradient = mean @ shares - observed
        curvature = ((odds * below_top).sum(axis=0) / total - mean**2) @ shares
        low, high = np.where(gradient < 0, factor, low), np.where(gradient < 0, high, factor)
        step = np.where(high > low, gradient / np.maximum(curvature, 1e-300), 0.0)
        if (step * gradient).max() < 1e-6:
            break
        factor = factor - step
        factor = np.where((factor >= low) & (factor <= high), factor, (low + high) / 2)
    return losses


def _softened_labels(y: Ints, weights: Floats, classes: int) -> Floats:
    """(K, rows): a row of a class of n observations belongs to it with chance (n + 1) / (n + 2)."""
    doubt = 1 / (np.bincount(y, weights)[y] + 2)
    return np.where(np.arange(classes)[:, None] == y, 1 - doubt, doubt / (classes - 1))
