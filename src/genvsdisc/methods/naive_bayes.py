"""Naive Bayes for Gaussian, Bernoulli, Poisson, multinomial and categorical features, mixed freely."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Literal, cast, get_args

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Family, Sample
from genvsdisc.core.sparse_rows import dense, is_sparse, stored, with_stored
from genvsdisc.methods.declaration import (
    Options,
    Traits,
    method,
)
from genvsdisc.methods.em import with_unlabelled
from genvsdisc.methods.moments import ROUNDING, class_variances, class_weights, sparse_squares
from genvsdisc.rules import LinearRule, Rule
from genvsdisc.settings.errors import InputError, require

# Maximum likelihood can give a chance of zero. It is taken as the limit of a vanishing pseudo-count.
_VANISHING_COUNT = 1e-10
# The smallest standard deviation given to a feature that is constant in one class, as a share of the pooled one.
_NARROWEST = 0.01
_NOT_SPARSE = "naive Bayes with categorical features or missing values"


@dataclass(frozen=True)
class Evidence:
    """Log-likelihoods ``constant + slope·z + curvature·z²`` with z = x − centre, up to a term that all classes share.

    Attributes
    ----------
    centre : (p,); the other arrays of floats are (K, p).
    natural : the natural parameter that goes with x, up to a term that all classes share.
    infinite : (p,), where maximum likelihood has no finite answer.
    """

    centre: Floats
    constant: Floats
    slope: Floats
    curvature: Floats
    natural: Floats
    infinite: Bools

    @classmethod
    def none(cls, classes: int, p: int) -> "Evidence":
        constant, slope, curvature, natural = np.zeros((4, classes, p))
        return cls(np.zeros(p), constant, slope, curvature, natural, np.zeros(p, dtype=bool))

    def place(self, columns: Ints, part: "Evidence") -> None:
        for field in fields(self):
            getattr(self, field.name)[..., columns] = getattr(part, field.name)


# Each family's estimates are made from columns X, which are sparse or have NaN for what is missing; from `members`,
# each row's weight under each class, (K, rows); and from the prior's pseudo-count.


def _gaussian(X: Floats, members: Floats, count: float, variances: str) -> Evidence:
    """Estimate normal distributions.

    A variance that comes out as zero is replaced: a class's by a share of the pooled one, that by the overall one.

    Being constant in one class is evidence, so the share falls with the rows that show it. It stops at a floor, lest a
    slight departure from the constant overrule every other feature.
    """
    totals, sizes = _totals(X, members)
    observed = np.maximum(sizes.sum(axis=0), 1e-300)
    centre = totals.sum(axis=0) / observed
    shifts = _ratio(totals, sizes, centre) - centre
    shifts[:, (np.abs(shifts) <= ROUNDING * np.abs(centre)).all(axis=0)] = 0.0
    pooled, own = np.ones(X.shape[1]), None
    if variances != "unit":
        if is_sparse(X):
            squares = sparse_squares(X, members, centre + shifts)
        else:
            squares = _totals((X - centre - shifts[members.argmax(axis=0)]) ** 2, members)[0]
        within, between = class_variances(_ratio(squares, sizes, np.zeros(1)), centre + shifts, sizes)
        squares[within == 0] = 0.0
        pooled = squares.sum(axis=0) / observed
        pooled = np.where(pooled > 0, pooled, between)
        pooled[pooled == 0] = 1.0
        if variances == "per_class":
            own = _ratio(squares + count * pooled, sizes + count, pooled)
            narrowing = np.maximum(1 / (1 + sizes / max(count, 1.0)), _NARROWEST)
            own = np.where(squares > 0, own, pooled * np.where(squares.any(axis=0), narrowing**2, 1.0))
    variance = np.broadcast_to(pooled, shifts.shape) if own is None else own
    constant = -(shifts**2 / variance + np.log(variance / pooled)) / 2
    curvature = (1 / pooled - 1 / variance) / 2
    return Evidence(centre, constant, shifts / variance, curvature, shifts / pooled, np.zeros(len(centre), dtype=bool))


def _bernoulli(X: Floats, members: Floats, count: float) -> Evidence:
    """Estimate the chance of a one as q = (ones + count) / (rows + 2·count)."""
    if ((stored(X) < 0) | (stored(X) > 1)).any():
        raise InputError("a Bernoulli feature has a value other than 0 or 1. Recode it, or make it categorical.")
    ones, sizes = _totals(X, members)
    zeros = np.where(sizes - ones > ROUNDING * sizes, sizes - ones, 0.0) if is_sparse(X) else _totals(1 - X, members)[0]
    logs, infinite = _log_chances(np.stack([zeros, ones], axis=1), count)
    return _linear(logs[:, 0], logs[:, 1] - logs[:, 0], infinite)


def _poisson(X: Floats, members: Floats, count: float) -> Evidence:
    """Estimate the mean count as μ = (total + count) / rows."""
    if (stored(X) < 0).any():
        raise InputError("a Poisson feature has a negative value. Give counts, or make it Gaussian.")
    totals, sizes = _totals(X, members)
    seen = totals.any(axis=0)
    smoothed = np.maximum(totals + count, _VANISHING_COUNT)
    overall = (totals.sum(axis=0) + max(count, _VANISHING_COUNT)) / np.maximum(sizes.sum(axis=0), 1.0)
    means = np.where(seen, _ratio(smoothed, sizes, overall), 1.0)
    return _linear(-means, np.log(means), seen & ((totals + count == 0) & (sizes > 0)).any(axis=0))


def _multinomial(X: Floats, members: Floats, count: float) -> Evidence:
    """Estimate the chances in one draw of all the columns as q = (total + count) / (all totals + count·columns)."""
    if (stored(X) < 0).any():
        raise InputError("Negative values in data for the multinomial family. Give counts that are not standardised.")
    cells = _totals(X, members)[0] + count
    seen = cells.any(axis=0)
    smoothed = np.maximum(cells, _VANISHING_COUNT)
    logs = np.log(smoothed / smoothed.sum(axis=1, keepdims=True)) * seen
    return _linear(np.zeros_like(logs), logs, seen & (cells == 0).any(axis=0))


def _categorical(codes: Floats, members: Floats, count: float) -> tuple[Floats, bool]:
    """Return (K, levels) logs of (rows at the level + count) / (rows + count·levels seen), and if any is infinite."""
    observed = ~np.isnan(codes)
    if (codes[observed] < 0).any() or (codes[observed] % 1).any():
        raise InputError("a categorical feature must hold level codes 0, 1, 2 and so on. Recode it.")
    levels = codes[observed].astype(np.int64)
    cells = np.array([np.bincount(levels, weights[observed]) for weights in members], dtype=np.float64)
    table, seen = np.zeros(cells.shape), cells.any(axis=0)
    if not seen.any():
        return table, False
    logs, infinite = _log_chances(cells[:, seen, None], count)
    table[:, seen] = logs[:, :, 0]
    return table, bool(infinite[0])


def _log_chances(cells: Floats, count: float) -> tuple[Floats, Bools]:
    """Return the log-probabilities of (K, levels, p) counts, and which are infinite.

    A class in which the feature was never observed takes everyone's counts.
    """
    cells = np.where(cells.any(axis=1, keepdims=True), cells, cells.sum(axis=0)) + count
    seen = cells.any(axis=0)
    infinite = ((cells == 0) & seen).any(axis=(0, 1))
    cells = np.maximum(cells, _VANISHING_COUNT)
    return np.log(cells / cells.sum(axis=1, keepdims=True)) * seen.all(axis=0), infinite


def _linear(constant: Floats, slope: Floats, infinite: Bools) -> Evidence:
    return Evidence(np.zeros(len(infinite)), constant, slope, np.zeros_like(slope), slope, infinite)


def _totals(X: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Return each class's weighted sum and number of observed values, both (K, p)."""
    missing = np.isnan(stored(X))
    if missing.any():
        return members @ np.where(missing, 0.0, X), members @ ~missing
    return members @ X, np.repeat(members.sum(axis=1, keepdims=True), X.shape[1], axis=1)


def _ratio(totals: Floats, sizes: Floats, fallback: Floats) -> Floats:
    return np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1.0), fallback)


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
        """Return the scores from the same polynomial about zero, where only the stored entries count."""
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


def _traits(options: Options) -> Traits:
    family = options["families"]
    if family in ("auto", "gaussian"):
        return Traits("quadratic" if options["variances"] == "per_class" else "linear", "normal", sparse_rows=True)
    return Traits(
        "linear", family.title() if family in ("bernoulli", "poisson") else family, raw=True, sparse_rows=True
    )


@method(
    label="naive Bayes",
    meaning="It fits each feature's distribution in each class, as if the features were independent.",
    citation="",
    approach="generative",
    kind=_traits,
    penalties=("number",),
    default_penalty=1.0,
    statistics=("means", "counts"),
    mixed=True,
)
def fit(
    sample: Sample,
    penalty: Penalty,
    *,
    variances: Literal["unit", "pooled", "per_class"] = "pooled",
    families: Literal["auto", "gaussian", "bernoulli", "poisson", "multinomial"] = "auto",
    semi_supervised: bool = False,
) -> Fit:
    """Fit each feature by its own likelihood, with ``penalty`` as the conjugate prior's pseudo-count.

    A missing value, or a level never seen in training, is no evidence. For a categorical column ``difference`` is the
    largest log odds ratio between two of its levels, positive if the later level favours the class.

    Parameters
    ----------
    variances : of Gaussian features. ``per_class`` ones are shrunk towards the pooled one by ``penalty`` rows.
    families : of every column that is not categorical; ``auto`` takes the sample's. ``bernoulli`` reads a count as
        present or absent, and ``multinomial`` reads a row as the counts of one draw, such as a document's words.
    semi_supervised : go on by EM with the unlabelled rows.
    """
    if semi_supervised:
        supervised = partial(fit, penalty=penalty, variances=variances, families=families)
        return with_unlabelled(supervised(sample), supervised, sample)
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
    if sample.carries == "means" and "gaussian" in families and variances != "unit":
        raise InputError("these statistics do not hold the variances. Use draw: rows, or variances: unit with means.")
    members = class_weights(sample)
    numeric = Evidence.none(sample.classes, sample.p)
    estimates = {"bernoulli": _bernoulli, "poisson": _poisson, "multinomial": _multinomial}
    estimates["gaussian"] = partial(_gaussian, variances=variances)
    for family in np.unique(families[families != "categorical"]):
        columns = np.flatnonzero(families == family)
        X = sample.X if len(columns) == sample.p else sample.X[:, columns]
        numeric.place(columns, estimates[family](X, members, count))
    levels, effects, infinite = {}, numeric.natural - numeric.natural[0], numeric.infinite
    for column in np.flatnonzero(families == "categorical").tolist():
        levels[column], infinite[column] = _categorical(sample.X[:, column], members, count)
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
        "separated" if infinite.any() else "ok",
        message if infinite.any() else "",
        details,
    )


def _families(sample: Sample, chosen: str) -> np.ndarray:
    named = {sample.families} if isinstance(sample.families, str) else set(sample.families)
    require(named, get_args(Family), "unknown family")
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
    """Return it for each class against the average class. With two classes, each gets half of their contrast."""
    ratios = (table - table.mean(axis=0))[:, table.any(axis=0)]
    if not ratios.size:
        return np.zeros(len(table))
    return np.ptp(ratios, axis=1) * np.sign(ratios.argmax(axis=1) - ratios.argmin(axis=1))


def _implied_weights(rule: NaiveBayesRule) -> tuple[Floats, Floats]:
    """Return the logistic model with the same probabilities, shaped as in scikit-learn.

    A categorical column is one-hot.
    """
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
