"""Splitting a table, and the imputing, coding, scaling and filtering that are learnt from a split's training rows."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sample import Family, Sample
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.methods.moments import class_means, overall_sd
from genvsdisc.settings.errors import InputError
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted

# Subjects of each class that every training set holds. One more is kept for testing.
TRAINING_SUBJECTS = 2
_NUMERIC = -2
_MISSING = -1


def subjects_of(sample: Sample) -> tuple[Ints, Bools]:
    """Return each row's subject, and which classes each subject has rows of.

    Without groups a row is its own subject.
    """
    subjects = np.arange(len(sample.y)) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    holds = np.zeros((subjects.max() + 1, sample.classes), dtype=bool)
    holds[subjects, sample.y] = True
    return subjects, holds


def train_size_range(table: Table) -> tuple[int, int]:
    """Return the fewest and the most training rows that a split of this table can have."""
    _, holds = subjects_of(table.sample())
    for name, count in zip(table.class_names, holds.sum(axis=0), strict=True):
        if count <= TRAINING_SUBJECTS:
            raise InputError(
                f"the class {name!r} has only {counted(int(count), table.unit)}, too few to split: each class needs "
                f"at least {TRAINING_SUBJECTS + 1}, {TRAINING_SUBJECTS} to train on and 1 to test. Correct the label "
                "if it is a slip, or name the classes to keep with --classes."
            )
    classes = len(table.class_names)
    return TRAINING_SUBJECTS * classes, len(table.y) - classes


def check_train_sizes(table: Table, sizes: Iterable[int]) -> None:
    fewest, most = train_size_range(table)
    for size in sizes:
        if not fewest <= size <= most:
            raise InputError(
                f"train_size {size} does not fit a table of {len(table.y)} rows in {len(table.class_names)} classes: "
                f"each class needs {TRAINING_SUBJECTS} training rows and a test row. Choose from {fewest} to {most}."
            )


def split(sample: Sample, train_size: int, stream: list[int]) -> tuple[Ints, Ints]:
    """Return training and test rows: the subjects in random order, cut where the rows come nearest to ``train_size``.

    The order depends on the stream alone, so smaller training sets lie inside larger ones. The first two subjects of
    each class always train and the last always tests; otherwise class shares vary as they would in a new study.
    """
    subjects, holds = subjects_of(sample)
    order = np.random.default_rng(stream).permutation(len(holds))
    holds = holds[order]
    tests = _always_test(holds)
    available = holds & ~tests[:, None]
    trains = (available & (available.cumsum(axis=0) <= TRAINING_SUBJECTS)).any(axis=1)
    order = np.concatenate([order[trains], order[~trains & ~tests]])
    rows = np.bincount(subjects)[order].cumsum()
    taken = max(int(np.abs(rows - train_size).argmin()) + 1, int(trains.sum()))
    training = np.isin(subjects, order[:taken])
    return np.flatnonzero(training), np.flatnonzero(~training)


def _always_test(holds: Bools) -> Bools:
    """Return the last subject of each class, passing over any that another of its classes cannot spare."""
    tests = np.zeros(len(holds), dtype=bool)
    for label in np.argsort(holds.sum(axis=0), kind="stable"):
        scarce = holds[~tests].sum(axis=0) <= TRAINING_SUBJECTS
        spare = np.flatnonzero(holds[:, label] & ~holds[:, scarce].any(axis=1))
        if len(spare) and not holds[tests, label].any():
            tests[spare[-1]] = True
    return tests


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
            return rows
        columns = dense(X[:, self.source], "this estimator") if is_sparse(X) else X.take(self.source, axis=1)
        indicators = self.indicators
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
        """Return one value per feature of the table, on the prepared scale; 0 for a feature that was filtered out.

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
        coded = prepare(train, mixed=False, standardize=False, sparse=True)
        scores = np.zeros(train.p)
        np.maximum.at(scores, coded.source, _column_scores(coded.sample, top_features_by))
        features = np.sort(np.argsort(-scores, kind="stable")[:top_features])
    source, level = features, np.full(len(features), _NUMERIC)
    if categorical.any() and not mixed:
        seen = [
            np.unique(np.nan_to_num(train.X[:, j], nan=_MISSING)) if categorical[j] else [_NUMERIC] for j in features
        ]
        source, level = np.repeat(features, list(map(len, seen))), np.concatenate(seen).astype(np.int64)
    numeric = ~categorical[source]
    mean, deviation = (moment[source] for moment in moments(train))
    varies, sparse = deviation > 0, sparse and is_sparse(train.X)
    if moderate and (varies & numeric).any():
        deviation = (deviation + np.median(deviation[varies & numeric])) / 2
    fill = np.where(mixed & (varies | ~numeric), np.nan, mean)
    centre = np.where(numeric & (standardize and not sparse and not raw), mean, 0.0)
    gain = np.where(numeric, varies / np.where(varies & standardize, deviation, 1.0), 1.0)
    each = np.where(numeric, "gaussian", "categorical" if mixed else "bernoulli").tolist()
    families = each[0] if len(set(each)) == 1 else tuple(each)
    if not raw:
        return Preparation(source, level, fill, centre, gain, sparse, train, families)
    unit = np.divide(1, gain, out=np.zeros_like(gain), where=gain > 0)
    return Preparation(source, level, fill, centre, np.ones_like(gain), sparse, train, families, unit)


def moments(sample: Sample) -> tuple[Floats, Floats]:
    """Return the mean and deviation of each column's observed values. A constant's deviation is exactly 0."""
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
    """Return each column's variance, or its share between classes, which ranks columns as the F statistic does."""
    variance = overall_sd(sample) ** 2
    if by == "variance":
        return variance
    means, shares = class_means(sample), sample.counts / len(sample.y)
    return shares @ (means - shares @ means) ** 2 / np.where(variance > 0, variance, np.inf)


def _widest_gap(values: Floats, observed: Bools) -> float:
    if observed.any() and np.ptp(values[observed]) > 0:
        values = values[observed]
    return float(np.ptp(values) * np.sign(values.argmax() - values.argmin()))
