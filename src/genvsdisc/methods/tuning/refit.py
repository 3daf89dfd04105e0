"""The same refit of slope and intercept for every method, so that no comparison hangs on a choice of intercept."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, QuadraticRule, Rule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.quadratic_rules import CentredQuadraticRule, centred_rule
from genvsdisc.methods.tuning.folds import Fold
from genvsdisc.settings.errors import InputError

_MOST_STEPS, _ROUGH_STEPS = 100, 12
# Scores whose regressions stay in the cache together.
_AT_ONCE = 16_000


@dataclass(frozen=True)
class RescaledRule:
    """``slope`` times another rule's decision, plus ``intercept``."""

    rule: Rule
    slope: float
    intercept: float

    def decision(self, X: Floats) -> Floats:
        scores = self.rule.decision(X)
        return self.intercept + (self.slope * scores if self.slope else np.zeros_like(scores))


def refit(fit: Fit, sample: Sample) -> Fit:
    """The fit with its rule passed through a logistic regression on the training rows; ``difference`` is untouched.

    A sample that carries only means or scatter has no real rows to regress on, and its fit is returned as it is.
    """
    return refit_all([fit], sample)[0]


def refit_all(fits: list[Fit], sample: Sample) -> list[Fit]:
    """``refit`` of each, with the regressions solved side by side."""
    rules = {index: _without_intercept(fit.rule) for index, fit in enumerate(fits) if fit.rule is not None}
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


def refitted_scores(scores: Floats, sample: Sample, folds: list[Fold]) -> Floats:
    """[candidate, held-out row], fold after fold, from finite scores[fold, candidate, row] of all the sample's rows."""
    weights, flat = np.array([train.weighting(sample) for train, _ in folds]), scores.reshape(-1, len(sample.y))
    batches = np.array_split(np.arange(len(flat)), min(1 + flat.size // _AT_ONCE, len(flat)))
    lines = [_slopes_and_intercepts(flat[some], sample.y == 1, weights[some // scores.shape[1]]) for some in batches]
    slopes, intercepts = np.hstack(lines).reshape(2, len(folds), -1, 1)
    return np.hstack([intercepts[k] + slopes[k] * scores[k][:, held.rows] for k, (_, held) in enumerate(folds)])


def _slopes_and_intercepts(scores: Floats, y: Bools, weights: Floats) -> Floats:
    """The logistic regression of y on each row of scores, (2, candidates). A score without weight may be anything.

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
    problems = x[varies], targets[varies], shares[varies]
    # NumPy's exponential is several times faster in float32, which leaves about one step to take in float64.
    for precision, tol, steps in ((np.float32, 1e-6, _ROUGH_STEPS), (np.float64, 1e-12, _MOST_STEPS)):
        arrays: list[Floats] = [np.asarray(part, precision) for part in (lines[:, varies], *problems)]
        lines[:, varies] = _newton(*arrays, tol=tol, steps=steps)
    slopes = lines[0] / spread
    return np.stack([slopes, lines[1] - slopes * centre])


def _newton(lines: Floats, x: Floats, targets: Floats, shares: Floats, *, tol: float, steps: int) -> Floats:
    """For |x| ≤ 1. A candidate that has converged rests, so that it does not depend on the others.

    A step is halved until the loss still falls at its end, or no log odds change by over ½: either proves a descent.
    """
    moments = np.stack([shares * x * x, shares * x, shares])
    observed = np.vecdot(moments[1:], targets)
    step, moving = np.zeros_like(lines), np.ones(len(x), dtype=bool)
    with np.errstate(all="ignore"):
        for _ in range(steps):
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
            if (done := better & (gain < tol)).any():
                lines, moving = np.where(done, lines - step, lines), moving & ~done
            if not moving.any():
                break
    return lines


def _without_intercept(rule: Rule) -> Rule:
    """Left in, a large intercept would round away the scores. Other subclasses may use theirs in any way."""
    if type(rule) is LinearRule or type(rule) is QuadraticRule:
        return replace(rule, intercept=0.0)
    if type(rule) is CentredQuadraticRule:
        return centred_rule(rule.matrix, 0.0, rule.slope, rule.centre)
    return rule


def _rescaled(rule: Rule, slope: float, intercept: float) -> Rule:
    if type(rule) is LinearRule:
        return LinearRule(slope * rule.weights, intercept)
    if type(rule) is QuadraticRule:
        return QuadraticRule(slope * rule.matrix, intercept, None if rule.weights is None else slope * rule.weights)
    if type(rule) is CentredQuadraticRule:
        return centred_rule(slope * rule.matrix, intercept, slope * rule.slope, rule.centre)
    return RescaledRule(rule, slope, intercept)
