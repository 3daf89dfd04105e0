"""Where the training rows lie, so as to tell when new rows lie elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import is_sparse
from genvsdisc.tables.preparation import moments
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted, listing

_FOLDS = 10
# One row is far at this multiple of the farthest training row's distance.
_FAR = 1.5
# A set of rows is far if its median is beyond nearly all training rows, and this multiple of theirs.
_SHIFTED = 1.15
_FEWEST_NEW, _FEWEST_OLD = 5, 20


@dataclass(frozen=True)
class Extent:
    """A row's distance is the root mean square of its numeric features' deviations from ``centre``, times ``gain``.

    Attributes
    ----------
    distances : the median, 95th percentile and largest of the training rows', each measured as a new row would be.
    low, high : what the median of a feature in a set of new rows should lie between.
    """

    names: list[str]
    centre: Floats
    gain: Floats
    distances: Floats
    low: Floats
    high: Floats

    def warnings(self, X: Floats, row_names: Sequence[str]) -> Iterator[str]:
        (usual, high, farthest), distances = self.distances, _distances(X, self.centre, self.gain)
        advice = "Check the units, the batch and the platform: predictions so far out are not to be trusted."
        if len(distances) >= _FEWEST_NEW and np.median(distances) > max(high, _SHIFTED * usual):
            yield (
                f"The new rows lie far from the training rows: typically {np.median(distances):.2g} standard "
                f"deviations from their mean, where those lay {usual:.2g}. {advice}"
            )
        elif len(far := np.flatnonzero(distances > _FAR * farthest)):
            yield (
                f"{counted(len(far), 'new row')} of {len(distances):,} lie{'s' * (len(far) == 1)} far from all the "
                f"training rows: {listing(row_names[i] for i in far.tolist())}. {advice}"
            )
        if is_sparse(X):
            return
        absent = np.isnan(X)
        # The reader names the rows and the features that have no value at all.
        if len(blank := np.flatnonzero((absent.mean(axis=1) > 0.5) & ~absent.all(axis=1))):
            yield (
                f"Most values are missing in {counted(len(blank), 'new row')}: "
                f"{listing(row_names[i] or f'row {i + 1}' for i in blank.tolist())}. Such a prediction says little."
            )
        enough = np.flatnonzero((~absent).sum(axis=0) >= _FEWEST_NEW)
        medians = np.nanmedian(X[:, enough], axis=0) if len(enough) else np.empty(0)
        if len(moved := enough[(medians < self.low[enough]) | (medians > self.high[enough])]):
            yield (
                f"Most new values of {listing(self.names[j] for j in moved)} lie far outside the range of the training "
                "rows. Check the units."
            )


def extent_of(table: Table) -> Extent:
    """``table`` is as the estimators saw it, after any correction."""
    subjects = np.arange(len(table.y)) if table.groups is None else table.groups
    folds = np.unique(subjects, return_inverse=True)[1] % _FOLDS
    distances = np.concatenate(
        [_distances(table.X[folds == fold], *_scale(table, np.flatnonzero(folds != fold))) for fold in np.unique(folds)]
    )
    centre, gain = _scale(table, np.arange(len(table.y)))
    low, high = np.full(len(gain), -np.inf), np.full(len(gain), np.inf)
    if not table.sparse:
        known = np.flatnonzero((gain > 0) & ((~np.isnan(table.X)).sum(axis=0) >= _FEWEST_OLD))
        # New rows may all be of one class, and a few zeros often stand for missing values.
        for rows in (table.X[table.y == code][:, known] for code in range(len(table.class_names))):
            ends = np.quantile(np.where(np.isnan(rows), centre[known], rows), [0.025, 0.975], axis=0)
            low[known] = np.fmin(np.nan_to_num(low[known], neginf=np.nan), ends[0] - 1 / gain[known])
            high[known] = np.fmax(np.nan_to_num(high[known], posinf=np.nan), ends[1] + 1 / gain[known])
    return Extent(table.feature_names, centre, gain, np.quantile(distances, [0.5, 0.95, 1]), low, high)


def _scale(table: Table, rows: Ints) -> tuple[Floats, Floats]:
    centre, deviation = moments(Sample(table.X[rows], np.zeros(len(rows), np.int64)))
    varies = table.numeric & (deviation > 0)
    return centre, varies / np.where(varies, deviation, 1)


def _distances(X: Floats, centre: Floats, gain: Floats) -> Floats:
    if is_sparse(X):
        squares = (X * X) @ gain**2 - 2 * (X @ (centre * gain**2)) + ((centre * gain) ** 2).sum()
        return np.sqrt(np.maximum(squares, 0) / max(np.count_nonzero(gain), 1))
    counts = (~np.isnan(X) & (gain > 0)).sum(axis=1)
    return np.sqrt(np.nansum(((X - centre) * gain) ** 2, axis=1) / np.maximum(counts, 1))
