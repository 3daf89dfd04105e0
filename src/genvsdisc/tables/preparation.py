"""Imputing, coding, scaling and filtering, all learnt from the training rows alone."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Family, Sample
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.methods.moments.columns import class_means, overall_sd

_NUMERIC = -2
_MISSING = -1


@dataclass(frozen=True)
class Coding:
    """A map from a table's features to the columns that a method sees.

    Attributes
    ----------
    source : the feature behind each column, in rising order.
    level : the level that a column indicates; ``_MISSING`` for the missing level, ``_NUMERIC`` for no indicator.
    fill : what replaces a missing value; NaN leaves it missing.
    centre, gain : a column becomes ``(x − centre) · gain``. The gain is 0 where the training rows are constant.
    sparse : whether sparse rows stay sparse, and so are not centred.
    """

    source: Ints
    level: Ints
    fill: Floats
    centre: Floats
    gain: Floats
    sparse: bool

    @property
    def indicators(self) -> Bools:
        """Which columns indicate a level."""
        return self.level != _NUMERIC

    def transform(self, X: Floats) -> Floats:
        if is_sparse(X) and self.sparse:
            rows = as_rows(X[:, self.source])
            rows.data *= self.gain[rows.indices]
            return as_rows(rows)
        columns = dense(X[:, self.source], "this estimator") if is_sparse(X) else X.take(self.source, axis=1)
        if (indicators := self.indicators).any():
            columns[:, indicators] = np.nan_to_num(columns[:, indicators], nan=_MISSING) == self.level[indicators]
        np.copyto(columns, self.fill, where=np.isnan(columns))
        columns -= self.centre
        columns *= self.gain
        return columns


@dataclass(frozen=True)
class Preparation(Coding):
    """A coding, with the rows that it was learnt from.

    Attributes
    ----------
    unit : what puts a column's coefficient on the scale of the other estimators'; 1 unless the columns stay raw.
    """

    train: Sample
    families: Family | tuple[Family, ...]
    unit: Floats | float = 1.0

    @cached_property
    def sample(self) -> Sample:
        return replace(self.train, X=self.transform(self.train.X), families=self.families)

    @property
    def coding(self) -> Coding:
        return Coding(*(getattr(self, field.name) for field in fields(Coding)))

    def feature_difference(self, difference: Floats | None) -> Floats | None:
        """One value per feature of the table, on the prepared scale; 0 for a feature that was filtered out.

        A categorical feature gets the widest gap between two of its levels, the later level minus the earlier.
        """
        shape = (len(self.source),) if self.train.classes == 2 else (self.train.classes, len(self.source))
        if difference is None or difference.shape != shape:
            return None
        rows = np.atleast_2d(difference * self.unit)
        features = np.zeros((len(rows), self.train.p))
        features[:, self.source] = rows
        for feature in np.unique(self.source[self.indicators]):
            columns = slice(*np.searchsorted(self.source, [feature, feature + 1]))
            features[:, feature] = [_widest_gap(row[columns], self.level[columns] != _MISSING) for row in rows]
        return features[0] if difference.ndim == 1 else features


def prepare(
    train: Sample,
    *,
    mixed: bool,
    raw: bool = False,
    sparse: bool = False,
    moderate: bool = False,
    standardize: bool = True,
    top_features: int | None = None,
    top_features_by: str = "f_test",
) -> Preparation:
    """Learn the preparation. A ``mixed`` method keeps level codes and missing values; others get numbers only.

    A ``raw`` method, such as a model of counts, gets numeric features as they are, even those that look constant.
    A ``sparse`` one takes sparse rows. To ``moderate`` is to scale by the mean of a feature's own deviation and the
    median one, so that a gene with a few reads or a rare word does not come to look as sure as any other.
    """
    categorical = np.broadcast_to(np.asarray(train.families) == "categorical", train.p)
    features = np.arange(train.p)
    if top_features is not None and top_features < train.p:
        coded = _learn(train, features, categorical, mixed=False, standardize=False, sparse=True)
        scores = np.zeros(train.p)
        np.maximum.at(scores, coded.source, _column_scores(coded.sample, top_features_by))
        features = np.sort(np.argsort(-scores, kind="stable")[:top_features])
    learnt = _learn(
        train, features, categorical, mixed=mixed, standardize=standardize, sparse=sparse, moderate=moderate
    )
    if not raw:
        return learnt
    unit = np.divide(1, learnt.gain, out=np.zeros_like(learnt.gain), where=learnt.gain > 0)
    return replace(learnt, centre=np.zeros_like(unit), gain=np.ones_like(unit), unit=unit)


def _learn(
    train: Sample,
    features: Ints,
    categorical: Bools,
    *,
    mixed: bool,
    standardize: bool,
    sparse: bool,
    moderate: bool = False,
) -> Preparation:
    source, level = (features, np.full(len(features), _NUMERIC)) if mixed else _one_hot(train, features, categorical)
    numeric = ~categorical[source]
    mean, deviation = (moment[source] for moment in moments(train))
    varies, sparse = deviation > 0, sparse and is_sparse(train.X)
    if moderate and (varies & numeric).any():
        deviation = (deviation + np.median(deviation[varies & numeric])) / 2
    fill = np.where(mixed & (varies | ~numeric), np.nan, mean)
    centre = np.where(numeric & (standardize and not sparse), mean, 0.0)
    gain = np.where(numeric, varies / np.where(varies & standardize, deviation, 1.0), 1.0)
    coded: Family = "categorical" if mixed else "bernoulli"
    families: Family | tuple[Family, ...] = "gaussian"
    if not numeric.all():
        families = tuple("gaussian" if is_numeric else coded for is_numeric in numeric) if numeric.any() else coded
    return Preparation(source, level, fill, centre, gain, sparse, train, families)


def _one_hot(train: Sample, features: Ints, categorical: Bools) -> tuple[Ints, Ints]:
    seen = {j: np.unique(np.nan_to_num(train.X[:, j], nan=_MISSING)) for j in features[categorical[features]]}
    widths = np.ones(train.p, dtype=np.int64)
    widths[list(seen)] = [len(levels) for levels in seen.values()]
    source = np.repeat(features, widths[features])
    level = np.full(len(source), _NUMERIC)
    if seen:
        level[categorical[source]] = np.concatenate(list(seen.values()))
    return source, level


def moments(sample: Sample) -> tuple[Floats, Floats]:
    """The mean and deviation of each column's observed values. A constant's deviation is exactly 0."""
    if is_sparse(X := sample.X):
        return X.mean(axis=0), overall_sd(sample)
    absent = np.isnan(X)
    counts = np.maximum(len(X) - absent.sum(axis=0), 1)
    lowest = np.nan_to_num(np.fmin.reduce(X, axis=0))
    residuals = X - lowest
    residuals[absent] = 0
    shift = residuals.sum(axis=0) / counts
    residuals -= shift
    residuals[absent] = 0
    return lowest + shift, np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / counts)


def _column_scores(sample: Sample, by: str) -> Floats:
    """The variance, or the share of it that lies between classes, which ranks columns as the F statistic does."""
    variance = overall_sd(sample) ** 2
    if by == "variance":
        return variance
    means, shares = class_means(sample), sample.counts / len(sample.y)
    return shares @ (means - shares @ means) ** 2 / np.where(variance > 0, variance, np.inf)


def _widest_gap(values: Floats, observed: Bools) -> float:
    if observed.any() and np.ptp(values[observed]) > 0:
        values = values[observed]
    return float(np.ptp(values) * np.sign(values.argmax() - values.argmin()))
