"""The same refit of slope and intercept for every method, so that no comparison hangs on a choice of intercept."""

from dataclasses import dataclass, replace

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, QuadraticRule, Rule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.quadratic_rules import CentredQuadraticRule, centred_rule
from genvsdisc.methods.tuning.calibration import slope_and_intercept
from genvsdisc.settings.errors import InputError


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
    if fit.rule is None or sample.carries in ("means", "scatter"):
        return fit
    if sample.classes != 2:
        raise InputError(f"the refit needs two classes, not {sample.classes}. Set refit: false.")
    rule = _without_intercept(fit.rule)
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    scores = rule.decision(sample.X)
    # A row that the rule is certain of stays so under any positive slope.
    used = np.isfinite(scores) & (weights > 0)
    if len(np.unique(sample.y[used])) < 2:
        return fit
    slope, intercept = slope_and_intercept(scores[used], sample.y[used], weights[used])
    details = {name: value for name, value in fit.details.items() if name != "calibrated"}
    return replace(fit, rule=_rescaled(rule, slope, intercept), details=details | {"refit_slope": slope})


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
