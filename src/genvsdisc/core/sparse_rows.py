"""Rows held as a SciPy sparse matrix. SciPy is slow to load, so only a caller that has such rows loads it."""

from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError

MOST_DENSE_ENTRIES = 50_000_000


def is_sparse(X: object) -> bool:
    return hasattr(X, "tocsr")


def as_rows(X: Any) -> Any:
    """Return any sparse matrix as a ``csr_array`` of float64 with sorted, distinct entries.

    The caller's is left alone.
    """
    from scipy.sparse import csr_array

    rows = csr_array(X, dtype=np.float64)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def stored(X: Any) -> Floats:
    """Return the entries that may be other than zero."""
    return X.data if is_sparse(X) else X


def with_stored(X: Any, values: Floats) -> Any:
    """Return a sparse matrix with other values in the same places."""
    return type(X)((values, X.indices, X.indptr), shape=X.shape)


def divide_columns(X: Any, units: Floats) -> Floats:
    return with_stored(X, X.data / units[X.indices]) if is_sparse(X) else X / units


def dense(X: Any, who: str) -> Floats:
    """Return X with its zeros written out, for something that cannot do without. ``who`` names it in the refusal."""
    if not is_sparse(X):
        return X
    rows, p = X.shape
    if rows * p > MOST_DENSE_ENTRIES:
        raise InputError(
            f"{who} cannot take sparse rows, and {rows:,} × {p:,} would fill {8e-9 * rows * p:.1f} GB with the zeros "
            "written out. Use naive Bayes, shrunken centroids or logistic regression, or keep fewer features."
        )
    return X.toarray()


def stacked(parts: list[Any]) -> Any:
    """Return the rows of all the parts, which are sparse if the first part is."""
    if not is_sparse(parts[0]):
        return np.vstack([dense(part, "rows beside dense ones") for part in parts])
    from scipy.sparse import csr_array, vstack

    return as_rows(vstack(list(map(csr_array, parts))))
