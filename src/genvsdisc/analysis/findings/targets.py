"""The level that burn-in is measured at. A study has one, so that any two of its burn-in values can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genvsdisc.analysis.curves import Scenario, moments


class Target(NamedTuple):
    """``value`` is NaN where nothing does better than guessing."""

    metric: str
    value: float


class Levels(NamedTuple):
    """What is known of a scenario before any fit: its classes' shares, and its Bayes error."""

    shares: Sequence[float]
    bayes_error: float = np.nan


def guessing(metric: str, shares: Sequence[float]) -> float:
    """The best score of a rule that ignores the features; NaN for a metric in which that is not known."""
    return {
        "error": 1 - max(shares),
        "balanced_error": 1 - 1 / len(shares),
        "auc": 0.5,
        "brier": (1 - float(np.dot(shares, shares))) / (2 if len(shares) == 2 else 1),
        "log_loss": -float(np.dot(shares, np.log(shares))),
    }.get(metric, np.nan)


def shared_target(
    scenarios: Sequence[Scenario], metric: str, levels: Sequence[Levels], target_error: float | None = None
) -> Target:
    """The user's ``target_error``, or else a level that beats guessing in every scenario.

    The hardest scenario sets it, among those that can reach such a level. A scenario's best is its Bayes error, or
    without one the best mean of any estimator at any size; the worst mean then stands in for guessing, if it is better.
    """
    if target_error is not None:
        return Target("error", target_error)
    sign = scenarios[0].definitions[metric].sign
    bests, worsts, guesses = [], [], []
    for scenario, (shares, bayes_error) in zip(scenarios, levels, strict=True):
        guesses.append(np.nan if scenario.definitions[metric].path else sign * guessing(metric, shares))
        if metric == "error" and np.isfinite(bayes_error):
            bests.append(bayes_error)
            worsts.append(guesses[-1])
        elif metric in scenario.values:
            losses = sign * moments(scenario.values[metric])[0]
            bests.append(np.fmin.reduce(losses, axis=None))
            worsts.append(np.fmax.reduce(losses, axis=None))
    worst = np.fmin.reduce([*guesses, np.fmax.reduce([np.nan, *worsts])])
    reachable = [best for best in bests if best < worst - 1e-9]
    return Target(metric, sign * default_target(max(reachable), worst) if reachable else np.nan)


def default_target(best: float, worst: float) -> float:
    """A quarter of the way from the best loss to the worst, rounded up to two digits unless that moves it far."""
    target = float(best + (worst - best) / 4)
    if not abs(target) > 0:
        return target
    step = 10.0 ** (np.floor(np.log10(abs(target))) - 1)
    rounded = round(float(np.ceil(target / step) * step), 12)
    return rounded if rounded <= best + (worst - best) / 3 else target
