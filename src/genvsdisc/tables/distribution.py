"""The training rows' distribution, which tells when new rows lie elsewhere and fills in their missing values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, is_sparse, stored
from genvsdisc.tables.preparation import moments, subjects_of
from genvsdisc.tables.table import Table
from genvsdisc.tables.words import counted, listing

_FOLDS = 10
# One row is far at this multiple of the farthest training row's distance.
_FAR = 1.5
# A set of rows is far if its median is beyond nearly all training rows, and this multiple of theirs.
_SHIFTED = 1.15
_FEWEST_NEW, _FEWEST_OLD = 5, 20
# A wide table's covariance is kept as this many principal components, so that its cost is linear in the features.
_MOST_COMPONENTS = 50
_MOST_ENTRIES = 20_000_000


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
                f"{counted(len(far), 'new row')} of {len(distances):,} {'lies' if len(far) == 1 else 'lie'} far "
                f"from all the training rows: {listing(row_names[i] for i in far.tolist())}. {advice}"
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
    """Return the extent of a table as the estimators saw it, after any correction."""
    folds = subjects_of(table.sample())[0] % _FOLDS
    distances = np.concatenate(
        [_distances(table.X[folds == fold], *_scale(table, np.flatnonzero(folds != fold))) for fold in np.unique(folds)]
    )
    centre, gain = _scale(table, np.arange(len(table.y)))
    low, high = np.full(len(gain), -np.inf), np.full(len(gain), np.inf)
    if not table.sparse:
        known = (gain > 0) & ((~np.isnan(table.X)).sum(axis=0) >= _FEWEST_OLD)
        filled = np.where(np.isnan(table.X), centre, table.X)[:, known]
        # New rows may all be of one class, and a few zeros often stand for missing values.
        ends = np.vstack([np.quantile(filled[table.y == code], [0.025, 0.975], axis=0) for code in np.unique(table.y)])
        low[known], high[known] = ends.min(axis=0) - 1 / gain[known], ends.max(axis=0) + 1 / gain[known]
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


@dataclass(frozen=True)
class Imputer:
    """Probabilistic PCA: the standardised ``columns`` have the covariance ``loadings @ loadings.T + noise * I``."""

    columns: Ints
    mean: Floats
    deviation: Floats
    loadings: Floats
    noise: float

    def fill(self, X: Floats) -> Floats:
        """Return X without missing values in ``columns``. Whole rows stay as they are."""
        if not np.isnan(stored(X)).any():
            return X
        X = np.array(dense(X, "a table with missing values"))
        values = (X[:, self.columns] - self.mean) / self.deviation
        absent = np.isnan(values)
        projected = np.where(absent, 0, values) @ self.loadings
        whole = self.loadings.T @ self.loadings + self.noise * np.eye(self.loadings.shape[1])
        patterns: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(absent.any(axis=1)):
            patterns.setdefault(absent[row].tobytes(), []).append(int(row))
        for rows in patterns.values():
            lacking = self.loadings[gaps := absent[rows[0]]]
            factors = np.linalg.solve(whole - lacking.T @ lacking, projected[rows].T)
            X[np.ix_(rows, self.columns[gaps])] = self.mean[gaps] + self.deviation[gaps] * (lacking @ factors).T
        return X


def learn_imputer(table: Table) -> Imputer | None:
    """Return the normal model of a corrected table's numeric features; None for documents, or with no such feature."""
    from sklearn.utils.extmath import randomized_svd

    if table.design.text is not None:
        return None
    rows = np.random.default_rng(0).permutation(len(table.y))[: max(_MOST_ENTRIES // table.X.shape[1], 2)]
    X = table.X[rows].toarray() if is_sparse(table.X) else table.X[rows]
    mean, deviation = moments(Sample(X, table.y[rows]))
    if not len(columns := np.flatnonzero(table.numeric & (deviation > 0))):
        return None
    values = np.nan_to_num((X[:, columns] - mean[columns]) / deviation[columns]) / np.sqrt(len(rows))
    rank = min(*values.shape, _MOST_COMPONENTS)
    _, singular, directions = randomized_svd(values, rank, n_iter=3, random_state=0)
    left_over = max((values**2).sum() - (singular**2).sum(), 0) / len(columns)
    # Shrinking towards independence keeps the regressions on the observed features from overfitting.
    shrinkage = rank / (rank + 4 * len(rows))
    loadings = directions.T * singular * np.sqrt(1 - shrinkage)
    return Imputer(columns, mean[columns], deviation[columns], loadings, shrinkage + (1 - shrinkage) * left_over)
