"""The log-loss of scores, as they are and at their best scale."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints

_NEWTON_STEPS = 60


def log_loss(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    """Each candidate's mean log-loss, from decisions of shape (K, candidates, rows)."""
    below_top, rivals = _below_top(decisions)
    losses = np.log(1 + _over_classes(np.exp(rivals))) - below_top[y, :, np.arange(len(y))].T
    return losses @ weights / weights.sum()


def rescaled_log_loss(decisions: Floats, y: Ints, weights: Floats) -> Floats:
    """Each candidate's mean log-loss once its decisions are multiplied by the best t ≥ 0.

    No such factor changes a prediction, so this is a smooth measure of how well a rule classifies, however over- or
    underconfident it is. Softened labels keep t finite.
    """
    shares, (below_top, rivals) = weights / weights.sum(), _below_top(decisions)
    observed = -(below_top @ (_softened_labels(y, weights, len(decisions)) * shares)[..., None]).sum(axis=(0, 2))
    # In units of the observed shortfall. Near the best t the loss is flat, so float32 finds it well enough.
    rivals /= np.where(observed > 0, observed, 1.0)[:, None]
    factor = _best_factor(np.maximum(rivals, -1e15).astype(np.float32), shares.astype(np.float32))
    return np.log(1 + _over_classes(np.exp(factor[:, None] * rivals))) @ shares + factor


def _below_top(decisions: Floats) -> tuple[Floats, Floats]:
    """The decisions less their largest, with and without that of the likeliest class, whose odds are 1 at any scale."""
    if len(decisions) == 2:
        below_top = decisions - np.maximum(*decisions)
        return below_top, np.add(*below_top)[None]
    below_top = decisions - decisions.max(axis=0)
    return below_top, np.sort(below_top, axis=0)[:-1]


def _best_factor(rivals: np.ndarray, shares: np.ndarray) -> Floats:
    """The t at which a class drawn with odds exp(t·rivals) falls short of the top by 1 on average, or else 0.

    The shortfall decays about exponentially, so Newton's method is applied to its logarithm. A candidate that has
    converged rests, so that it does not depend on the others.
    """
    count = rivals.shape[1]
    (factor, low), high, done = np.zeros((2, count)), np.full(count, np.inf), np.zeros(count, bool)
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            odds = np.exp(factor.astype(np.float32)[:, None] * rivals)
            share = 1 / (1 + _over_classes(odds))
            odds *= rivals
            mean = _over_classes(odds) * share
            shortfall, slope = -(mean @ shares), (_over_classes(odds * rivals) * share - mean * mean) @ shares
            low, high = np.where(shortfall > 1, (factor, high), (low, factor))
            aim = factor + (miss := np.log(shortfall)) * shortfall / slope
            # From far beyond the root, a step can return to where the last one began.
            trusted = (aim >= low) & (aim <= high) & (miss > -2)
            factor = np.where(done, factor, np.where(trusted, aim, (low + high) / 2))
            if (done := done | (trusted & (np.abs(miss) < 3e-3)) | (high == 0)).all():
                break
    return factor


def _over_classes(values: np.ndarray) -> np.ndarray:
    return values[0] if len(values) == 1 else values.sum(axis=0)


def _softened_labels(y: Ints, weights: Floats, classes: int) -> Floats:
    """(K, rows): a row of a class of n observations belongs to it with chance (n + 1) / (n + 2)."""
    doubt = 1 / (np.bincount(y, weights)[y] + 2)
    return np.where(np.arange(classes)[:, None] == y, 1 - doubt, doubt / (classes - 1))
