"""The small tables that scikit-learn ships, named as ``sklearn:breast_cancer``."""

import numpy as np
from numpy.dtypes import StringDType

from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.tables.io.grid import Grid

NAMES = ("breast_cancer", "wine", "iris", "digits")


def bundled_grid(name: str, label: str, notes: list[str]) -> Grid:
    """The table, with its classes in a last column that is called ``label``."""
    if name not in NAMES:
        raise InputError(f"scikit-learn ships no table of classes called {name!r}. {suggest(name, NAMES)}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    columns = [bunch.data, np.asarray(bunch.target_names)[bunch.target, None]]
    cells = np.hstack([part.astype(StringDType()) for part in columns])
    notes.append(f"The table is scikit-learn's {name} data set.")
    rows, width = np.arange(len(cells)), cells.shape[1]
    return Grid([*map(str, bunch.feature_names), label], cells, rows, rows + 2, np.arange(1, width + 1))
