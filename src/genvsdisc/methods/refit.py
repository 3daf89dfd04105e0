"""The same refit of slope and intercept for every method, so that no comparison hangs on a choice of intercept."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.sample import Sample
from genvsdisc.rules import CentredQuadraticRule, LinearRule, QuadraticRule, Rule, centred_rule
from genvsdisc.settings.errors import InputError

_MOST_STEPS = 100


@dataclass(frozen=True)
class RescaledRule:
    """The rule that is ``slope`` times another rule's decision, plus ``intercept``."""

    rule: Rule
    slope: float
    intercept: float

    def decision(self, X: Floats) -> Floats:
        scores = self.rule.decision(X)
        return self.intercept + (self.slope * scores if self.slope else np.zeros_like(scores))


def refit(fit: Fit, sample: Sample) -> Fit:
    """Return the fit with its rule passed through a logistic regression on the training rows.

    A sample that carries only means or scatter has no real rows to regress on, and its fit is returned as it is.
    """
    return refit_all([fit], sample)[0]


def refit_all(fits: list[Fit], sample: Sample) -> list[Fit]:
    """Return the ``refit`` of each, with the regressions solved side by side."""
    # Left in, a large intercept would round away the scores.
    rules = {index: _rescaled(fit.rule, 1.0, 0.0) for index, fit in enumerate(fits) if fit.rule is not None}
    if not rules or sample.carries in ("means", "scatter"):
        return fits
    if sample.classes != 2:
        raise InputError(f"the refit needs two classes, not {sample.classes}. Set refit: false.")
    scores = np.array([rule.decision(sample.X) for rule in rules.values()], dtype=np.float64)
    # A row that the rule is certain of stays so under any positive slope.
    weights = np.isfinite(scores) * (1.0 if sample.weights is None else sample.weights)
    both = (weights @ sample.y > 0) & (weights @ (1 - sample.y) > 0)
    lines = _slopes_and_intercepts(scores[both], sample.y == 1, weights[both])
    fits = list(fits)
    for index, slope, intercept in zip(compress(rules, both), *lines.tolist(), strict=True):
        details = {name: value for name, value in fits[index].details.items() if name != "calibrated"}
        rule = _rescaled(rules[index], slope, intercept)
        fits[index] = replace(fits[index], rule=rule, details=details | {"refit_slope": slope})
    return fits


def _slopes_and_intercepts(scores: Floats, y: Bools, weights: Floats) -> Floats:
    """Return the logistic regression of y on each row of scores, (2, candidates), ignoring scores without weight.

    Where a score separates the classes there is no maximum, and the labels are softened as in Platt (1999).
    """
    members = np.stack([~y, y])
    counts, counted = weights @ members.T, (weights > 0) & members[:, None]
    lows, highs = np.where(counted, scores, np.inf).min(axis=2), np.where(counted, scores, -np.inf).max(axis=2)
    low, high = lows.min(axis=0), highs.max(axis=0)
    varies = high - low > 1e-13 * np.maximum(high, -low)
    separated = (highs[0] <= lows[1]) | (highs[1] <= lows[0])
    targets = y + (separated[:, None] / (counts + 2) * [1, -1]) @ members
    shares = weights / counts.sum(axis=1, keepdims=True)
    scores = np.where(weights > 0, scores, low[:, None])
    centre = np.vecdot(shares, scores)
    spread = np.where(varies, np.maximum(high - centre, centre - low), 1.0)
    x = (scores - centre[:, None]) / spread[:, None]
    lines = np.stack([np.zeros(len(x)), np.log(counts[:, 1] / counts[:, 0])])
    lines[:, varies] = _newton(lines[:, varies], x[varies], targets[varies], shares[varies])
    slopes = lines[0] / spread
    return np.stack([slopes, lines[1] - slopes * centre])


def _newton(lines: Floats, x: Floats, targets: Floats, shares: Floats) -> Floats:
    """Solve the regressions for |x| ≤ 1. One that has converged rests, so that it does not depend on the others.

    A step is halved until the loss still falls at its end, or no log odds change by over ½: either proves a descent.
    """
    moments = np.stack([shares * x * x, shares * x, shares])
    observed = np.vecdot(moments[1:], targets)
    step, moving = np.zeros_like(lines), np.ones(len(x), dtype=bool)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS):
            trial = lines - step
            chance = 1 / (1 + np.exp(-trial[0, :, None] * x - trial[1, :, None]))
            gradient = np.vecdot(moments[1:], chance) - observed
            square, mixed, flat = np.vecdot(moments, chance * (1 - chance) + 1e-15)
            newton = np.array([flat * gradient[0] - mixed * gradient[1], square * gradient[1] - mixed * gradient[0]])
            newton /= square * flat - mixed * mixed
            gain = np.vecdot(newton.T, gradient.T)
            lower = (np.vecdot(step.T, gradient.T) >= 0) | (np.abs(step).sum(axis=0) <= 0.5)
            better = moving & lower & np.isfinite(gain)
            lines, step = np.where(better, (trial, newton), (lines, step / 2))
            if (done := better & (gain < 1e-12)).any():
                lines, moving = np.where(done, lines - step, lines), moving & ~done
            if not moving.any():
                break
    return lines


def _rescaled(rule: Rule, slope: float, intercept: float) -> Rule:
    """Return the rule times ``slope``, with ``intercept`` in place of its own. A subclass is wrapped whole."""
    if type(rule) is LinearRule:
        return LinearRule(slope * rule.weights, intercept)
    if type(rule) is QuadraticRule:
        return QuadraticRule(slope * rule.matrix, intercept, None if rule.weights is None else slope * rule.weights)
    if type(rule) is CentredQuadraticRule:
        return centred_rule(slope * rule.matrix, intercept, slope * rule.slope, rule.centre)
    return RescaledRule(rule, slope, intercept)
