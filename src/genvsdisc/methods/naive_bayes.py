"""Naive Bayes for Gaussian, Bernoulli, Poisson and categorical features, mixed freely."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule
from genvsdisc.core.sample import Family, Sample
from genvsdisc.methods.moments.columns import class_weights
from genvsdisc.methods.moments.marginals import Evidence, bernoulli, categorical, gaussian, poisson
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.penalty import Penalty

_VARIANCES = ("unit", "pooled", "per_class")


@dataclass(frozen=True)
class NeutralLinearRule(LinearRule):
    """A linear rule that reads a missing value as the value which favours neither class."""

    neutral: Floats

    def decision(self, X: Floats) -> Floats:
        return super().decision(np.where(np.isnan(X), self.neutral, X))


@dataclass(frozen=True)
class NaiveBayesRule:
    """The log-priors plus each observed feature's log-likelihood.

    Attributes
    ----------
    numeric : the evidence of every column, with zeros for the categorical ones.
    levels : for each categorical column, (K, levels) log-probabilities; zeros for a level never seen.
    """

    log_priors: Floats
    numeric: Evidence
    levels: dict[int, Floats]

    def decision(self, X: Floats) -> Floats:
        observed = ~np.isnan(X)
        values = np.where(observed, X - self.numeric.centre, 0.0)
        scores = self.log_priors + observed @ self.numeric.constant.T + values @ self.numeric.slope.T
        if self.numeric.curvature.any():
            scores += values**2 @ self.numeric.curvature.T
        for column, table in self.levels.items():
            known = np.flatnonzero((X[:, column] >= 0) & (X[:, column] < table.shape[1]))
            scores[known] += table.T[X[known, column].astype(np.int64)]
        return scores[:, 1] - scores[:, 0] if len(self.log_priors) == 2 else scores


def fit(sample: Sample, penalty: Penalty, *, variances: Literal["unit", "pooled", "per_class"] = "pooled") -> Fit:
    """Fit each feature by its own likelihood, with ``penalty`` as the conjugate prior's pseudo-count.

    A missing value, or a level never seen in training, is no evidence. For a categorical column ``difference`` is the
    largest log odds ratio between two of its levels, positive if the later level favours the class.

    Parameters
    ----------
    variances : of Gaussian features. ``per_class`` ones are shrunk towards the pooled one by ``penalty`` rows.
    """
    check_options(variances=variances)
    if penalty.form != "number":
        raise InputError(f"naive Bayes takes a pseudo-count as its penalty, not {penalty.form}. Write a number.")
    families = _families(sample)
    if sample.carries == "scatter" or (sample.carries == "means" and "gaussian" in families and variances != "unit"):
        raise InputError("these statistics do not hold the variances. Use draw: rows, or variances: unit with means.")
    members, count = class_weights(sample), penalty.value
    numeric = Evidence.none(sample.classes, sample.p)
    for family in np.unique(families[families != "categorical"]):
        columns = np.flatnonzero(families == family)
        X = sample.X if len(columns) == sample.p else sample.X[:, columns]
        if family == "gaussian":
            numeric.place(columns, gaussian(X, members, count, variances))
        else:
            numeric.place(columns, (bernoulli if family == "bernoulli" else poisson)(X, members, count))
    levels, effects, infinite = {}, numeric.natural - numeric.natural[0], numeric.infinite
    for column in np.flatnonzero(families == "categorical").tolist():
        levels[column], infinite[column] = categorical(sample.X[:, column], members, count)
        effects[:, column] = _largest_log_odds_ratio(levels[column])
    rule = NaiveBayesRule(np.log(sample.counts / sample.counts.sum()), numeric, levels)
    details: dict[str, float | Floats] = {}
    if not numeric.curvature.any():
        details["weights"], details["intercepts"] = _implied_weights(rule)
    message = (
        f"{infinite.sum()} of the features take a value in one class and never in another, so their weights are "
        "infinite. Use a penalty above 0."
    )
    return Fit(
        _as_linear(rule) if sample.classes == 2 and details and not levels else rule,
        effects[1] - effects[0] if sample.classes == 2 else effects - effects.mean(axis=0),
        count,
        *(("separated", message) if infinite.any() else ("ok", "")),
        details=details,
    )


def check_options(*, variances: str = "pooled") -> None:
    if variances not in _VARIANCES:
        raise InputError(f"unknown variances {variances!r}. {suggest(variances, _VARIANCES)}")


def _families(sample: Sample) -> np.ndarray:
    for family in {sample.families} if isinstance(sample.families, str) else set(sample.families):
        if family not in get_args(Family):
            raise InputError(f"unknown family {family!r}. {suggest(family, get_args(Family))}")
    return np.broadcast_to(sample.families, sample.p)


def _largest_log_odds_ratio(table: Floats) -> Floats:
    """For each class against the average class; with two classes, each gets half of their contrast."""
    ratios = (table - table.mean(axis=0))[:, table.any(axis=0)]
    if not ratios.size:
        return np.zeros(len(table))
    return np.ptp(ratios, axis=1) * np.sign(ratios.argmax(axis=1) - ratios.argmin(axis=1))


def _implied_weights(rule: NaiveBayesRule) -> tuple[Floats, Floats]:
    """The logistic model with the same probabilities, shaped as in scikit-learn. A categorical column is one-hot."""
    numeric = rule.numeric
    weights = numeric.slope
    if rule.levels:
        weights = np.column_stack([rule.levels.get(column, slopes) for column, slopes in enumerate(weights.T)])
    intercepts = rule.log_priors + numeric.constant.sum(axis=1) - numeric.slope @ numeric.centre
    if len(intercepts) == 2:
        return np.diff(weights, axis=0), np.diff(intercepts)
    return weights - weights.mean(axis=0), intercepts - intercepts.mean()


def _as_linear(rule: NaiveBayesRule) -> NeutralLinearRule:
    (weights,), (intercept,) = _implied_weights(rule)
    at_centre = rule.numeric.constant[1] - rule.numeric.constant[0]
    shift = np.divide(at_centre, weights, out=np.zeros_like(weights), where=weights != 0)
    return NeutralLinearRule(weights, float(intercept), rule.numeric.centre - shift)
