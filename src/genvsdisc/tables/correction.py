"""Filtering counts, and taking each sample's depth out of them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse
from genvsdisc.tables.adjustment import Adjustment, learn_adjustment
from genvsdisc.tables.table import FEWEST_DOCUMENTS, Table

_PER = 1e6
# Features share a slope with at least this many of a like mean count, and the most extreme of them have no say in it.
_NEIGHBOURS, _MOST_BINS, _TRIMMED = 50, 40, 0.1
# A feature that varies less than this share of its size after adjustment held nothing but the covariates.
_ROUNDING = 1e-10

Step = Literal["logarithm", "trend", "adjustment"]


@dataclass(frozen=True)
class SizeFactors:
    """What a sample's counts are divided by.

    Attributes
    ----------
    columns : the features that tell a sample's depth.
    log_means : for the median of ratios, their mean logarithms in the training rows; None for counts per million.
    """

    columns: Ints
    log_means: Floats | None

    def of(self, X: Floats) -> Floats:
        """Return each sample's factor. A sample without any count has the factor 1."""
        counts = X[:, self.columns]
        if self.log_means is None:
            totals = counts.sum(axis=1) if is_sparse(X) else np.nansum(counts, axis=1)
            return np.where(totals > 0, totals / _PER, 1.0)
        counts = dense(counts, "the median of ratios")
        ratios = np.log(counts, out=np.full(counts.shape, np.nan), where=counts > 0) - self.log_means
        ratios[np.isnan(ratios).all(axis=1)] = 0
        return np.exp(np.nanmedian(ratios, axis=1))


@dataclass(frozen=True)
class DepthTrend:
    """The trace of depth that is left in the logarithms of normalised counts.

    A shallow sample has more zeros, so the logarithms of its small counts are lower on average. That is slight in one
    feature, but has one sign in thousands, and a classifier adds it up.

    Attributes
    ----------
    slopes : of each feature on the logarithm of the depth; ``depths`` has the lowest, mean and highest in training.
    """

    factors: SizeFactors
    depths: Floats
    slopes: Floats

    def of(self, X: Floats) -> Floats:
        low, mean, high = self.depths
        return np.outer(np.log(self.factors.of(X)).clip(low, high) - mean, self.slopes)


def depth_trend(X: Floats, factors: SizeFactors, kept: Ints, logs: Floats, numeric: Bools) -> DepthTrend | None:
    """Return the trend in the normalised ``logs`` of the ``kept`` counts, or None if too few features share in it."""
    depths, means = np.log(factors.of(X)), (X.sum(axis=0) if is_sparse(X) else np.nansum(X, axis=0))[kept]
    columns = np.flatnonzero(numeric & (means > 0))
    if len(columns) < _NEIGHBOURS or np.ptp(depths) < 1e-9:
        return None
    values, centred = logs[:, columns], depths - depths.mean()
    own, slopes = np.zeros((2, len(kept)))
    own[columns] = centred @ np.nan_to_num(values - np.nanmean(values, axis=0)) / (centred @ centred)
    order = columns[np.argsort(means[columns], kind="stable")]
    for alike in np.array_split(order, min(len(order) // _NEIGHBOURS, _MOST_BINS)):
        cut = int(_TRIMMED * len(alike))
        slopes[alike] = np.sort(own[alike])[cut:-cut].mean()
    return DepthTrend(factors, np.array([depths.min(), depths.mean(), depths.max()]), slopes)


def size_factors(X: Floats, numeric: Bools, normalize: str) -> SizeFactors:
    if normalize != "median_ratio":
        return SizeFactors(np.flatnonzero(numeric), None)
    columns = np.flatnonzero(never_zero(X) & numeric)
    return SizeFactors(columns, np.log(dense(X[:, columns], "the median of ratios")).mean(axis=0))


def never_zero(X: Floats) -> Bools:
    return np.asarray((X > 0).sum(axis=0) == X.shape[0])


def rows_reaching(X: Floats, count: int) -> Ints:
    """Return how many rows have at least this count of each feature."""
    return np.asarray((count <= X).sum(axis=0))


def divided(X: Floats, factors: Floats, numeric: Bools) -> Floats:
    if is_sparse(X):
        return as_rows(X.multiply(1 / factors[:, None]))  # type: ignore[attr-defined]
    return np.where(numeric, X / factors[:, None], X)


def logarithms(X: Floats, offset: float, numeric: Bools, *, centred: bool = False) -> Floats:
    """Return log2(x + offset). ``centred`` takes each row's mean away, which gives the centred log-ratio."""
    if is_sparse(X) and offset == 1 and not centred:
        return as_rows(X.log1p() / np.log(2))  # type: ignore[attr-defined]
    X = dense(X, "--normalize clr" if centred else "a --log-offset other than 1")
    logs = np.log2(X + offset, out=X.copy(), where=numeric)
    if centred:
        observed = numeric & ~np.isnan(logs)
        logs -= numeric * (logs.sum(axis=1, where=observed) / np.maximum(observed.sum(axis=1), 1))[:, None]
    return logs


@dataclass(frozen=True)
class Correction:
    """The filter, normalisation and adjustment that training rows gave. They need only a row's own values.

    Attributes
    ----------
    kept : the features that pass the filter; ``numeric`` says which of those are no categories.
    log_offset : None if the logarithm is not this step's to take.
    centred : whether the logarithms are centred in each row.
    emptied : which of the kept features the covariates explain wholly.
    """

    kept: Ints
    numeric: Bools
    factors: SizeFactors | None = None
    log_offset: float | None = None
    centred: bool = False
    trend: DepthTrend | None = None
    adjustment: Adjustment | None = None
    emptied: Bools | None = None

    def apply(self, X: Floats, covariates: Floats | None = None) -> Floats:
        values = X if len(self.kept) == X.shape[1] else X[:, self.kept]
        if self.factors is not None:
            values = divided(values, self.factors.of(X), self.numeric)
        if self.log_offset is not None:
            values = logarithms(values, self.log_offset, self.numeric, centred=self.centred)
        if self.trend is not None:
            values = dense(values, "a fit to a dense table of counts") - self.trend.of(X)
        if self.adjustment is not None:
            assert covariates is not None
            values = self.adjustment.apply(dense(values, "--adjust"), covariates)
            values[:, self.emptied] = 0
        return values

    def restored(self, values: Floats | None, features: int) -> Floats | None:
        """Return the values of the kept features among all of the table's, with 0 for the others."""
        if values is None or len(self.kept) == features:
            return values
        spread = np.zeros((*values.shape[:-1], features))
        spread[..., self.kept] = values
        return spread


def corrected(table: Table, last: Step = "adjustment") -> tuple[Correction, Table]:
    """Learn the correction from all rows, up to its ``last`` step, and return it with the corrected table."""
    design, X, numeric = table.design, table.X, table.numeric
    kept = np.flatnonzero(passing(table))
    factors = size_factors(X, numeric, design.normalize) if design.normalize in ("cpm", "median_ratio") else None
    offset = design.log_offset if design.of_counts else None
    correction = Correction(kept, numeric[kept], factors, offset, centred=design.normalize == "clr")
    table = replace(
        table,
        X=correction.apply(X),
        feature_names=[table.feature_names[j] for j in kept.tolist()],
        levels={int(np.searchsorted(kept, j)): levels for j, levels in table.levels.items()},
        positions=kept + 1 if table.positions is None else table.positions[kept],
    )
    if design.normalize and design.logged and last != "logarithm" and not table.sparse:
        factors = factors or size_factors(X, numeric, design.normalize)
        if trend := depth_trend(X, factors, kept, table.X, correction.numeric):
            correction, table = replace(correction, trend=trend), replace(table, X=table.X - trend.of(X))
    if table.covariates is None or last != "adjustment":
        return correction, table
    before = dense(table.X, "--adjust")
    adjustment = learn_adjustment(replace(table, X=before), table.covariates)
    after = adjustment.apply(before, table.covariates)
    spread = np.fmax.reduce(after, axis=0) - np.fmin.reduce(after, axis=0)
    emptied = correction.numeric & (spread <= _ROUNDING * np.fmax.reduce(np.abs(before), axis=0))
    after[:, emptied] = 0
    return replace(correction, adjustment=adjustment, emptied=emptied), replace(table, X=after)


def passing(table: Table) -> Bools:
    """Return the features that pass the filter, or those that come nearest where none does."""
    if table.design.min_count is not None:
        reached, needed = rows_reaching(table.X, table.design.min_count), np.bincount(table.y).min()
    elif table.design.text is not None:
        reached, needed = (
            np.sum([(own.X > 0).sum(axis=0) for own in (table, table.unlabelled) if own], axis=0),
            FEWEST_DOCUMENTS,
        )
    else:
        return np.ones(table.X.shape[1], bool)
    return ~table.numeric | (reached >= min(needed, reached[table.numeric].max()))
