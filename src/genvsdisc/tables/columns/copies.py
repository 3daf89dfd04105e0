"""Rows that are copies of one another, as opposed to alike by chance."""

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.words import counted

# A row's chance goes by this many of its rarest values: over many correlated features the product would be too small.
_TELLING_VALUES = 16
_MARGIN = 4


def group_copies(X: Floats, y: Ints, subjects: Ints | None, notes: list[str]) -> Ints | None:
    """Groups that hold each subject's rows and each row's copies.

    In a discrete table a new sample may well equal an old one, and to keep such rows together would overstate the
    error. So rows are copies only if chance explains neither them nor the number of repeats in the table.
    """
    first: dict[tuple[int, int], int] = {}
    original = np.array([first.setdefault((y[i], hash(row.tobytes())), i) for i, row in enumerate(X)])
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


def _chance_of_a_twin(X: Floats, y: Ints) -> Floats:
    """The chance that another row of the class equals each row, were the features independent."""
    chance = np.empty(len(y))
    for label in np.unique(y):
        shares = X[y == label].T.copy()
        for column in shares:
            _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
            column[:] = counts[value] / len(column)
        shares.sort(axis=0)
        chance[y == label] = -np.expm1(-shares.shape[1] * shares[:_TELLING_VALUES].prod(axis=0))
    return chance
