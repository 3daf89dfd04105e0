"""Changes to a training sample: flipped labels, outliers, and further rows without a class. Test rows stay clean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import dense, stacked
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import draw_rows

# A Sample or a Table.
Rows = TypeVar("Rows", bound=Any)
# Beside the streams of the training rows, the test rows and the fit.
_FLIPS, _OUTLIERS, _UNLABELLED = 7, 8, 9
# An outlier's features have this many times the sample's standard deviations.
OUTLIER_SCALE = 10


def corrupted(rows: Rows, changes: Mapping[str, float], stream: list[int]) -> Rows:
    """Return the rows with a share of outliers and of flipped labels. A larger share adds to a smaller one's rows."""
    X, y = rows.X, rows.y
    if share := changes.get("outliers"):
        chosen = _chosen(y, share, rng := np.random.default_rng([*stream, _OUTLIERS]))
        places = np.arange(len(y))
        places[chosen] = len(y) + np.arange(len(chosen))
        categorical = np.broadcast_to(np.asarray(rows.families) == "categorical", X.shape[1])
        X = stacked([X, _outliers(dense(X, "outliers"), categorical, rng)[: len(chosen)]])[places]
    if share := changes.get("flip"):
        chosen, y = _chosen(y, share, rng := np.random.default_rng([*stream, _FLIPS])), y.copy()
        classes = y.max() + 1
        y[chosen] = (y[chosen] + rng.integers(1, classes, len(y))[: len(chosen)]) % classes
    return replace(rows, X=X, y=y) if changes else rows


def _chosen(y: Ints, share: float, rng: np.random.Generator) -> Ints:
    """Choose rows at random, but spare one of each class. Their number is rounded at random, so its mean is exact."""
    order = rng.permutation(len(y))
    spared = np.unique(y[order], return_index=True)[1]
    return np.delete(order, spared)[: int(share * len(y) + rng.random())]


def _outliers(X: Floats, categorical: Any, rng: np.random.Generator) -> Floats:
    """Draw rows that tell nothing of their class, and that every method for such features can take.

    A feature is normal about its mean. A count is then rounded and reflected at zero. A category, or a feature with two
    values, takes each of its values with equal chance.
    """
    known = np.where(np.isnan(X).all(axis=0), 0.0, X)
    drawn = np.nanmean(known, axis=0) + OUTLIER_SCALE * np.nanstd(known, axis=0) * rng.standard_normal(X.shape)
    lowest, highest = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
    counts = (lowest >= 0) & ~(known % 1 > 0).any(axis=0)
    drawn = np.where(counts, np.abs(drawn).round(), drawn)
    for j in np.flatnonzero(categorical | ~((known > lowest) & (known < highest)).any(axis=0)):
        drawn[:, j] = rng.choice(np.unique(known[~np.isnan(known[:, j]), j]), len(X))
    return drawn


def unlabelled_rows(model: Model, rows: int, stream: list[int]) -> Floats:
    """Draw rows from the mixture of the classes, in random order."""
    shares, X = model.class_shares, np.empty((rows, model.p))
    labels = np.random.default_rng([*stream, _UNLABELLED]).choice(len(shares), rows, p=shares)
    for label in np.unique(labels).tolist():
        rng = np.random.default_rng([*stream, _UNLABELLED, 1 + label])
        X[labels == label] = draw_rows(model, label, int((labels == label).sum()), rng)
    return X
