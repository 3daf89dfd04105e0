"""Filtering counts, and taking each sample's depth out of them."""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.sparse_rows import as_rows, dense, is_sparse

_PER = 1e6
# Features share a slope with at least this many of a like mean count, and the most extreme of them have no say in it.
_NEIGHBOURS, _MOST_BINS, _TRIMMED = 50, 40, 0.1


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
        """A sample without any count has the factor 1."""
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
    """From the counts, and the normalised ``logs`` of the ``kept`` ones. None if too few features share in it."""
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
    """How many rows have at least this count of each feature."""
    return np.asarray((count <= X).sum(axis=0))


def divided(X: Floats, factors: Floats, numeric: Bools) -> Floats:
    if is_sparse(X):
        return as_rows(X.multiply(1 / factors[:, None]))  # type: ignore[attr-defined]
    return np.where(numeric, X / factors[:, None], X)


def logarithms(X: Floats, offset: float, numeric: Bools, *, centred: bool = False) -> Floats:
    """log2(x + offset). ``centred`` takes each row's mean away, which gives the centred log-ratio."""
    if is_sparse(X) and offset == 1 and not centred:
        return as_rows(X.log1p() / np.log(2))  # type: ignore[attr-defined]
    X = dense(X, "--normalize clr" if centred else "a --log-offset other than 1")
    logs = np.log2(X + offset, out=X.copy(), where=numeric)
    if centred:
        observed = numeric & ~np.isnan(logs)
        logs -= numeric * (logs.sum(axis=1, where=observed) / np.maximum(observed.sum(axis=1), 1))[:, None]
    return logs
