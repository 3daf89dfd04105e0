"""The 0-1 error of a rule under a model, without a test set."""

from math import erfc, isfinite, sqrt

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import plain_rule
from genvsdisc.evaluation.risk.discrete_error import chances_of_class_one
from genvsdisc.evaluation.risk.ising_error import ising_error
from genvsdisc.models.ising import Ising
from genvsdisc.models.model import GaussianModel, Model
from genvsdisc.models.sampling import CHUNK_ROWS, draw_samples
from genvsdisc.rules import LinearRule, QuadraticRule, Rule


def exact_error(model: Model, rule: Rule) -> float | None:
    """The chance that the rule mislabels a fresh row, or None where there is no formula. A tie goes to class 0."""
    if isinstance(rule, LinearRule | QuadraticRule) and type(rule) not in (LinearRule, QuadraticRule):
        # A subclass need not decide as its coefficients say.
        if (plain := plain_rule(rule, next(draw_samples(model, [CHUNK_ROWS], [0])))) is None:
            return None
        rule = plain
    if (own := getattr(model, "error", None)) is not None and (error := own(rule)) is not None:
        return float(error)
    if len(model.class_shares) > 2:
        return None
    if isinstance(rule, LinearRule | QuadraticRule) and isinstance(model, Ising):
        return ising_error(model, rule)
    if isinstance(rule, QuadraticRule) and isinstance(model, GaussianModel):
        from genvsdisc.evaluation.risk.quadratic_error import quadratic_rule_error

        return quadratic_rule_error(model, rule)
    if not isinstance(rule, LinearRule) or np.shape(rule.weights) != (model.p,):
        return None
    weights, intercept = np.asarray(rule.weights, dtype=np.float64), np.asarray(rule.intercept, np.float64).item()
    if not (isfinite(largest := float(np.abs(weights).max())) and isfinite(intercept)):
        return None
    if not largest:
        return 1 - model.prior if intercept > 0 else model.prior
    weights, intercept = weights / largest, intercept / largest
    if isinstance(model, GaussianModel):
        return _gaussian_error(model, weights, intercept)
    if (chances := chances_of_class_one(model, weights, intercept)) is None:
        return None
    return float((1 - model.prior) * chances[0] + model.prior * (1 - chances[1]))


def _gaussian_error(model: GaussianModel, weights: Floats, intercept: float) -> float:
    """π₀ Φ(m₀ / s₀) + π₁ Φ(−m₁ / s₁), where the decision has mean m_y and standard deviation s_y in class y."""
    error, means, spreads = 0.0, np.dot(model.means, weights).tolist(), model.covariances
    variances = [weights @ weights] * 2 if spreads is None else [weights @ (spread @ weights) for spread in spreads]
    for label, (share, sign) in enumerate([(1 - model.prior, -1), (model.prior, 1)]):
        mean, variance = means[label] + intercept, float(variances[label])
        error += share * (erfc(sign * mean / sqrt(2 * variance)) / 2 if variance > 0 else (mean > 0) != label)
    return float(error)
