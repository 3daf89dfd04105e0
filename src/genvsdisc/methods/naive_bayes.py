"""Naive Bayes for Gaussian, Bernoulli, Poisson, multinomial and categorical features, mixed freely."""

from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np

from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import LinearRule, Rule
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, is_sparse, stored, with_stored
from genvsdisc.methods.moments.columns import class_weights
from genvsdisc.methods.moments.marginals import Evidence, bernoulli, categorical, gaussian, multinomial, poisson
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.method_options import FAMILIES, check_options
from genvsdisc.settings.penalty import Penalty

_OF_COUNTS = {"bernoulli": bernoulli, "poisson": poisson, "multinomial": multinomial}
_NOT_SPARSE = "naive Bayes with categorical features or missing values"


@dataclass(frozen=True)
class NeutralLinearRule(LinearRule):
    """A linear rule that reads a missing value as the value which favours neither class."""

    neutral: Floats

    def decision(self, X: Floats) -> Floats:
        if _stays_sparse(X):
            return super().decision(X)
        X = dense(X, _NOT_SPARSE)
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
        scores = self._of_sparse(X) if _stays_sparse(X) and not self.levels else self._of_dense(dense(X, _NOT_SPARSE))
        return scores[:, 1] - scores[:, 0] if len(self.log_priors) == 2 else scores

    def _of_sparse(self, X: Floats) -> Floats:
        """The same polynomial about zero, where only the stored entries count."""
        centre, slope, curvature = self.numeric.centre, self.numeric.slope, self.numeric.curvature
        at_zero = self.log_priors + self.numeric.constant.sum(axis=1) - slope @ centre + curvature @ centre**2
        return at_zero + X @ (slope - 2 * centre * curvature).T + with_stored(X, stored(X) ** 2) @ curvature.T

    def _of_dense(self, X: Floats) -> Floats:
        observed = ~np.isnan(X)
        values = np.where(observed, X - self.numeric.centre, 0.0)
        scores = self.log_priors + observed @ self.numeric.constant.T + values @ self.numeric.slope.T
        if self.numeric.curvature.any():
            scores += values**2 @ self.numeric.curvature.T
        for column, table in self.levels.items():
            known = np.flatnonzero((X[:, column] >= 0) & (X[:, column] < table.shape[1]))
            scores[known] += table.T[X[known, column].astype(np.int64)]
        return scores


@dataclass(frozen=True)
class PresenceRule:
    """Another rule, which sees of ``columns`` only whether they are above zero."""

    rule: Rule
    columns: Bools

    def decision(self, X: Floats) -> Floats:
        return self.rule.decision(_presence(X, self.columns))


def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    variances: Literal["unit", "pooled", "per_class"] = "pooled",
    families: Literal["auto", "gaussian", "bernoulli", "poisson", "multinomial"] = "auto",
) -> Fit:
    """Fit each feature by its own likelihood, with ``penalty`` as the conjugate prior's pseudo-count.

    A missing value, or a level never seen in training, is no evidence. For a categorical column ``difference`` is the
    largest log odds ratio between two of its levels, positive if the later level favours the class.

    Parameters
    ----------
    variances : of Gaussian features. ``per_class`` ones are shrunk towards the pooled one by ``penalty`` rows.
    families : of every column that is not categorical; ``auto`` takes the sample's. ``bernoulli`` reads a count as
        present or absent, and ``multinomial`` reads a row as the counts of one draw, such as a document's words.
    """
    check_options(variances=variances, families=families)
    if penalty.form != "number":
        raise InputError(f"naive Bayes takes a pseudo-count as its penalty, not {penalty.form}. Write a number.")
    by_column = _families(sample, families)
    if is_sparse(sample.X) and ("categorical" in by_column or not _stays_sparse(sample.X)):
        sample = replace(sample, X=dense(sample.X, _NOT_SPARSE))
    if families != "bernoulli" or sample.families == "bernoulli":
        return _fit(sample, by_column, penalty.value, variances)
    if sample.carries == "means":
        raise InputError("means do not say how often a count is above zero. Use draw: rows.")
    counted = by_column == "bernoulli"
    fitted = _fit(replace(sample, X=_presence(sample.X, counted)), by_column, penalty.value, variances)
    return replace(fitted, rule=PresenceRule(cast(Rule, fitted.rule), counted))


def _fit(sample: Sample, families: np.ndarray, count: float, variances: str) -> Fit:
    if sample.carries == "scatter" or (sample.carries == "means" and "gaussian" in families and variances != "unit"):
        raise InputError("these statistics do not hold the variances. Use draw: rows, or variances: unit with means.")
    members = class_weights(sample)
    numeric = Evidence.none(sample.classes, sample.p)
    for family in np.unique(families[families != "categorical"]):
        columns = np.flatnonzero(families == family)
        X = sample.X if len(columns) == sample.p else sample.X[:, columns]
        if family == "gaussian":
            numeric.place(columns, gaussian(X, members, count, variances))
        else:
            numeric.place(columns, _OF_COUNTS[family](X, members, count))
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


def _families(sample: Sample, chosen: str) -> np.ndarray:
    for family in {sample.families} if isinstance(sample.families, str) else set(sample.families):
        if family not in FAMILIES:
            raise InputError(f"unknown family {family!r}. {suggest(family, FAMILIES)}")
    own = np.broadcast_to(sample.families, sample.p)
    return own if chosen == "auto" else np.where(own == "categorical", own, chosen)


def _stays_sparse(X: Floats) -> bool:
    return is_sparse(X) and not np.isnan(stored(X)).any()


def _presence(X: Any, columns: Bools) -> Floats:
    if is_sparse(X):
        return with_stored(X, _presence(X.data, columns[X.indices]))
    if ((X < 0) & columns).any():
        raise InputError("a Bernoulli feature has a negative value. Give counts, or 0 and 1, or make it Gaussian.")
    return np.where(columns, np.sign(X), X)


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
