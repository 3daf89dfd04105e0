"""The log-loss of scores at their best scale."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints

_NEWTON_STEPS = 60


def rescaled_log_loss(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    """Each candidate's mean log-loss once its decisions, (K, candidates, rows), are multiplied by the best t ≥ 0.

    No such factor changes a prediction, so this is a smooth measure of how well a rule classifies, however over- or
    underconfident it is. Softened labels keep t finite.
    """
    shares = weights / weights.sum()
    below_top = decisions - decisions.max(axis=0)
    observed = np.einsum("kcr,kr->c", below_top, _softened_labels(y, weights, len(decisions)) * shares)
    # The likeliest class has odds of 1 at every scale.
    rivals = below_top.min(axis=0, keepdims=True) if len(decisions) == 2 else np.sort(below_top, axis=0)[:-1]
    factor, low, high = np.zeros(len(observed)), np.zeros(len(observed)), np.full(len(observed), np.inf)
    for _ in range(_NEWTON_STEPS):
        odds = np.exp(factor[:, None] * rivals)
        total = 1 + _over_classes(odds)
        odds *= rivals
        mean = _over_classes(odds) / total
        gradient = mean @ shares - observed
        curvature = (_over_classes(odds * rivals) / total - mean * mean) @ shares
        low, high = np.where(gradient < 0, factor, low), np.where(gradient < 0, high, factor)
        step = (high > low) * gradient / np.maximum(curvature, 1e-300)
        if (step * gradient).max() < 1e-6:
            break
        factor = factor - step
        factor = np.where((factor >= low) & (factor <= high), factor, (low + high) / 2)
    return np.log(1 + _over_classes(np.exp(factor[:, None] * rivals))) @ shares - factor * observed


def _over_classes(values: Floats) -> Floats:
    return values[0] if len(values) == 1 else values.sum(axis=0)


def _softened_labels(y: Ints, weights: Floats, classes: int) -> Floats:
    """(K, rows): a row of a class of n observations belongs to it with chance (n + 1) / (n + 2)."""
    doubt = 1 / (np.bincount(y, weights)[y] + 2)
    return np.where(np.arange(classes)[:, None] == y, 1 - doubt, doubt / (classes - 1))
