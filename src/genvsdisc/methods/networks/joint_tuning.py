"""Tuning two penalties together: one on each class's network, and one on their difference."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.methods.tuning.refit import refit
from genvsdisc.settings.penalty import Penalty

TUNED = ("cv", "oracle")

Candidate = TypeVar("Candidate")


def class_penalty_form(class_penalty: Any, penalty: Penalty) -> Any:
    """The option as written, with ``auto`` worked out."""
    if class_penalty != "auto":
        return class_penalty
    return "joint" if penalty.form in TUNED else 0.0 if penalty.form == "number" and penalty.value == 0 else "rate"


def best_of_class_penalties(
    sample: Sample, penalty: Penalty, candidates: Iterable[Candidate], tuned: Callable[[Candidate], Fit]
) -> Fit:
    """Lower the class penalty, tuning the other at each. Cross-validation stops after two that do not help."""
    fits, losses = [], []
    for candidate in candidates:
        fits.append(tuned(candidate))
        losses.append(tuning_loss(fits[-1], sample, penalty))
        if penalty.form != "oracle" and np.argmin(losses) < len(losses) - 2 and losses[-1] > 1.02 * min(losses):
            break
    return fits[int(np.argmin(losses))]


def until_turned_up(fits: Iterable[Fit], sample: Sample, penalty: Penalty) -> list[Fit]:
    """The dense end of a path is slow, so an oracle stops three past the best, once its loss is a quarter higher."""
    taken, losses = [], []
    for fit in fits:
        taken.append(fit)
        if penalty.form == "oracle" and penalty.judge is not None:
            losses.append(tuning_loss(fit, sample, penalty))
            if np.argmin(losses) < len(losses) - 3 and losses[-1] > 1.25 * min(losses):
                break
    return taken


def tuning_loss(fit: Fit, sample: Sample, penalty: Penalty) -> float:
    """The true loss under ``oracle``, and else the held-out loss that the fit was chosen by."""
    if fit.rule is None:
        return np.inf
    if penalty.form == "oracle" and penalty.judge is not None:
        return penalty.judge(refit(fit, sample) if penalty.refit and penalty.target == "error" else fit)
    return float(fit.details["cv_loss"])
