"""Rows that are copies of one another, as opposed to alike by chance."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.words import counted

# A row's chance goes by this many of its rarest values: over many correlated features the product would be too small.
_TELLING_VALUES = 16
_MARGIN = 4


def group_copies(X: Any, y: Ints, subjects: Ints | None, notes: list[str]) -> Ints | None:
    """Groups that hold each subject's rows and each row's copies.

    In a discrete table a new sample may well equal an old one, and to keep such rows together would overstate the
    error. So rows are copies only if chance explains neither them nor the number of repeats in the table.
    """
    first: dict[tuple[int, int], int] = {}
    original = np.array([first.setdefault((y[i], hash(row)), i) for i, row in enumerate(rows_as_bytes(X))])
    sizes = np.bincount(original, minlength=len(y))
    if len(first) == len(y):
        return subjects
    chance = _chance_of_a_twin(X, y)
    copies = (original != np.arange(len(y))) & (chance < 1 / 2)
    # Unlike copying, chance also makes twins of different classes, however the features depend on one another.
    across_classes = len(first) - len({row for _, row in first})
    if (sizes > 1).sum() <= _MARGIN * (chance[sizes > 0].sum() + across_classes) or not copies.any():
        repeats = counted(len(y) - len(first), "row")
        notes.append(f"{repeats} equalled an earlier row, as happens by chance with so few values, and stayed in.")
        return subjects
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    notes.append(f"{counted(int(copies.sum()), 'row')} copied an earlier row. Copies stay together in every split.")
    groups = np.arange(len(y)) if subjects is None else subjects
    links = coo_array((copies[copies], (groups[copies], groups[original[copies]])), shape=(len(y), len(y)))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def rows_as_bytes(X: Any) -> Iterator[bytes]:
    if isinstance(X, np.ndarray):
        return (row.tobytes() for row in X)
    return (X.indices[start:end].tobytes() + X.data[start:end].tobytes() for start, end in pairwise(X.indptr))


def _chance_of_a_twin(X: Any, y: Ints) -> Floats:
    """The chance that another row of the class equals each row, were the features independent."""
    chance = np.empty(len(y))
    for label in np.unique(y):
        rows = X[y == label]
        each = _dense_chance(rows) if isinstance(rows, np.ndarray) else _sparse_chance(rows)
        chance[y == label] = -np.expm1(-len(each) * each)
    return chance


def _dense_chance(rows: Floats) -> Floats:
    shares = rows.T.copy()
    for column in shares:
        _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
        column[:] = counts[value] / len(column)
    shares.sort(axis=0)
    return shares[:_TELLING_VALUES].prod(axis=0)


def _sparse_chance(rows: Any) -> Floats:
    """A sparse row's zeros are its commonest values, and are left out."""
    _, entry, counts = np.unique(rows.indices + 1j * rows.data, return_inverse=True, return_counts=True)
    shares = counts[entry] / rows.shape[0]
    return np.array([np.sort(shares[start:end])[:_TELLING_VALUES].prod() for start, end in pairwise(rows.indptr)])
