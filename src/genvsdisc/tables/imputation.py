"""Filling a new row's missing values with their conditional means, given its other values, under a normal model."""

from dataclasses import dataclass

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sample import Sample
from genvsdisc.core.sparse_rows import dense, is_sparse, stored
from genvsdisc.tables.preparation import moments
from genvsdisc.tables.table import Table

# A wide table's covariance is kept as this many principal components, so that its cost is linear in the features.
_MOST_COMPONENTS = 50
_MOST_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Imputer:
    """Probabilistic PCA: the standardised ``columns`` have the covariance ``loadings @ loadings.T + noise * I``."""

    columns: Ints
    mean: Floats
    deviation: Floats
    loadings: Floats
    noise: float

    def fill(self, X: Floats) -> Floats:
        """X without missing values in ``columns``. Whole rows stay as they are."""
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
    """The normal model of a corrected table's numeric features; None for documents, or with no such feature."""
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
