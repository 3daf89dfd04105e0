"""How well a rule does on rows that it has not seen."""

from math import nan

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.rules import log_probabilities, predicted_classes


def held_out_metrics(decision: Floats, y: Ints, calibrated: bool) -> dict[str, float]:
    """Error, balanced error, log-loss and AUC. Log-loss needs ``calibrated`` decisions, that is, log-odds.

    Beyond two classes the AUC is the mean over classes of one against the rest.
    """
    if np.isnan(decision).any():
        return dict.fromkeys(("error", "balanced_error", "log_loss", "auc"), nan)
    decision = np.clip(decision, -1e300, 1e300)
    wrong = predicted_classes(decision) != y
    present = np.unique(y)
    logs = log_probabilities(decision)
    if len(present) < 2:
        auc = nan
    elif decision.ndim == 1:
        auc = _auc(decision, y == 1)
    else:
        scores = logs if calibrated else decision
        auc = float(np.mean([_auc(scores[:, label], y == label) for label in present]))
    return {
        "error": float(wrong.mean()),
        "balanced_error": float(np.mean([wrong[y == label].mean() for label in present])),
        "log_loss": float(-logs[np.arange(len(y)), y].mean()) if calibrated else nan,
        "auc": auc,
    }


def _auc(scores: Floats, positive: Bools) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], "left")
    up_to = np.searchsorted(negatives, scores[positive], "right")
    return float((below + up_to).mean() / (2 * len(negatives)))
