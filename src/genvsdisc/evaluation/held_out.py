"""How well a rule does on rows that it has not seen.

Each metric gives one value for each row. Their mean is the metric, and a row's distance from that mean is its influence
on it, from which the analysis learns how much the metric would vary with other rows.
"""

from math import nan

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.lazy import load
from genvsdisc.core.metrics import METRICS
from genvsdisc.rules import log_probabilities, predicted_classes


def held_out_metrics(decision: Floats, y: Ints, calibrated: bool) -> dict[str, float]:
    """Return every metric of held-out rows. Those of probabilities need ``calibrated`` decisions: log-odds."""
    return {name: float(values.mean()) for name, values in row_values(decision, y, calibrated).items()}


def row_values(decision: Floats, y: Ints, calibrated: bool) -> dict[str, Floats]:
    """Return every metric's value for each row; NaN where the decisions cannot give that metric."""
    decision, values = np.clip(decision, -1e300, 1e300), {}
    for metric in METRICS.values():
        if metric.function:
            known = not np.isnan(decision).any() and (calibrated or metric.needs != "probabilities")
            values[metric.name] = load(metric.function)(decision, y, calibrated) if known else np.full(len(y), nan)
    return values


def error(decision: Floats, y: Ints, calibrated: bool) -> Floats:
    return np.asarray(predicted_classes(decision) != y, float)


def balanced_error(decision: Floats, y: Ints, calibrated: bool) -> Floats:
    losses = error(decision, y, calibrated)
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    means = np.bincount(codes, losses) / counts
    return means.mean() + (losses - means[codes]) * len(y) / (len(counts) * counts[codes])


def log_loss(decision: Floats, y: Ints, calibrated: bool) -> Floats:
    return -log_probabilities(decision)[np.arange(len(y)), y]


def brier(decision: Floats, y: Ints, calibrated: bool) -> Floats:
    """Return each row's squared error, summed over the classes, and halved for two classes as is the custom."""
    gaps = np.exp(log_probabilities(decision))
    gaps[np.arange(len(y)), y] -= 1
    return np.asarray((gaps**2).sum(axis=1) / (2 if gaps.shape[1] == 2 else 1))


def auc(decision: Floats, y: Ints, calibrated: bool) -> Floats:
    """Beyond two classes it is the mean over classes of one against the rest."""
    present = np.unique(y)
    if len(present) < 2:
        return np.full(len(y), nan)
    if decision.ndim == 1:
        return _auc(decision, y == 1)
    scores = log_probabilities(decision) if calibrated else decision
    return np.mean([_auc(scores[:, label], y == label) for label in present], axis=0)


def _auc(scores: Floats, positive: Bools) -> Floats:
    """Return DeLong's components, from the share of the other class that each row is rightly ordered with."""
    placement, order = np.empty(len(scores)), np.argsort(scores)
    ones, zeros = order[positive[order]], order[~positive[order]]
    placement[ones] = _share_below(scores[ones], scores[zeros])
    placement[zeros] = 1 - _share_below(scores[zeros], scores[ones])
    area = placement[positive].mean()
    return area + (placement - area) / np.where(positive, positive.mean(), 1 - positive.mean())


def _share_below(scores: Floats, others: Floats) -> Floats:
    """Both are sorted, which also makes the search quick. A tie counts half."""
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))
