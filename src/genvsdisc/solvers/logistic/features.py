"""The kinds of design: the columns of X, dense or sparse, and their products, which are never all formed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse, stored, with_stored
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import four_after
from genvsdisc.solvers.linalg.thin_products import thin_product

RANK_TOLERANCE = 1e-14
Span = tuple[Floats, Callable[[Floats], Floats]]
"""The rows in an orthonormal basis of their span, and the map from coefficients in that basis to the features'."""


@bare_kernel
def gather_columns(X: Floats, chosen: Ints, out: Floats) -> None:
    """out = X[:, chosen].T for a C-ordered X, four rows at a time."""
    for start in range(0, len(X), 4):
        a, b, c, d = four_after(start, len(X))
        for k in range(len(chosen)):
            j = np.uint64(chosen[k])
            out[k, a], out[k, b], out[k, c], out[k, d] = X[a, j], X[b, j], X[c, j], X[d, j]


@bare_kernel
def multiply_pairs(columns: Floats, first: Ints, second: Ints, out: Floats) -> None:
    for a in range(len(first)):
        j, k = first[a], second[a]
        for i in range(columns.shape[1]):
            out[a, i] = columns[j, i] * columns[k, i]


def read_only(array: Floats) -> Floats:
    """A view that Numba sees as one type, whether or not the caller's array can be written."""
    view = array.view()
    view.flags.writeable = False
    return view


class LinearFeatures:
    def __init__(self, X: Floats) -> None:
        self.X = read_only(X if X.flags.forc and X.flags.aligned else X.copy())
        self.rows, self.count = X.shape

    def form(self, chosen: Ints, out: Floats) -> None:
        """Write the chosen features into the rows of ``out``, which may be longer."""
        if self.X.flags.f_contiguous:
            self.X.T.take(chosen, axis=0, out=out[:, : self.rows], mode="clip")
        else:
            gather_columns(self.X, chosen, out)

    def correlate(self, residuals: Floats) -> Floats:
        """The inner product of each row of ``residuals`` with each feature."""
        return thin_product(residuals, self.X)

    def combine(self, coefs: Floats) -> Floats:
        """The scores of each row of ``coefs``."""
        return coefs @ self.X.T

    def inner_products(self, about_first: bool) -> Floats:
        inner = np.zeros((self.rows, self.rows))
        for start in range(0, self.count, 2048):
            part = self.X[:, start : start + 2048] - about_first * self.X[0, start : start + 2048]
            inner += part @ part.T
        return inner

    def row_space(self, about_first: bool) -> Span:
        """Of the rows, or their differences from the first.

        Directions that are only rounding are left out, or an unpenalised fit would use them.
        """
        basis, triangle = np.linalg.qr((self.X - self.X[0] if about_first else self.X).T)
        try:
            left, values, right = np.linalg.svd(triangle, full_matrices=False)
        except np.linalg.LinAlgError:
            # Divide and conquer now and then fails on repeated rows. QR iteration is slower, and does not.
            from scipy.linalg import svd

            left, values, right = svd(triangle, full_matrices=False, lapack_driver="gesvd")
        kept = values > RANK_TOLERANCE * values[0]
        return right[kept].T * values[kept], lambda coefs: (coefs @ left[:, kept].T) @ basis.T


class SparseFeatures:
    """The columns of a SciPy sparse matrix, which are never written out."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.rows, self.count = X.shape

    def correlate(self, residuals: Floats) -> Floats:
        return np.ascontiguousarray(residuals @ self.X)


class QuadraticFeatures:
    """x_j·x_k for j ≤ k, in the order of ``np.triu_indices``."""

    def __init__(self, X: Floats) -> None:
        self.columns = read_only(np.require(X.T, requirements=["C", "A"]))
        self.X = self.columns.T
        self.rows, self.p = X.shape
        self.count = self.p * (self.p + 1) // 2

    @cached_property
    def upper(self) -> Ints:
        return np.flatnonzero(~np.tri(self.p, k=-1, dtype=bool))

    def form(self, chosen: Ints, out: Floats) -> None:
        multiply_pairs(self.columns, *pairs_of(chosen, self.p), out)

    def correlate(self, residuals: Floats) -> Floats:
        rows = np.ascontiguousarray(self.X)
        return np.array([weighted_scatter(rows, residual).take(self.upper) for residual in residuals])

    def combine(self, coefs: Floats) -> Floats:
        out, triangle = np.empty((len(coefs), len(self.X))), np.zeros((self.p, self.p))
        for coef, row in zip(coefs, out, strict=True):
            triangle.put(self.upper, coef)
            np.einsum("ij,ij->i", self.X @ triangle, self.X, out=row)
        return out

    def inner_products(self, about_first: bool) -> Floats:
        """Of the rows as they are: the products cannot be shifted without forming them."""
        squares = self.X**2
        return ((self.X @ self.X.T) ** 2 + squares @ squares.T) / 2

    def row_space(self, about_first: bool) -> Span:
        """As for linear features, and as accurately if the products are few enough to form."""
        if self.count * self.rows <= 5_000_000:
            return LinearFeatures(all_features(self)).row_space(about_first)
        return rough_row_space(self, about_first)


DenseFeatures = LinearFeatures | QuadraticFeatures
Features = DenseFeatures | SparseFeatures


def rough_row_space(features: DenseFeatures, about_first: bool) -> Span:
    """``row_space`` from the rows' inner products: quicker, with no copy of X, and with half the digits."""
    inner = features.inner_products(about_first)
    floor = RANK_TOLERANCE * np.trace(inner)
    for axis in (0, 1) if about_first else ():
        inner -= inner.mean(axis=axis, keepdims=True)
    values, vectors = np.linalg.eigh(inner)
    roots, vectors = np.sqrt(values[values > floor]), vectors[:, values > floor]

    def expand(coefs: Floats) -> Floats:
        amounts = (coefs / roots) @ vectors.T
        return features.correlate(amounts - about_first * amounts.mean(axis=1, keepdims=True))

    return (vectors - about_first * vectors[0]) * roots, expand


def all_features(features: DenseFeatures) -> Floats:
    columns = np.empty((features.count, len(features.X)))
    features.form(np.arange(features.count), columns)
    return columns.T


def weighted_scatter(rows: np.ndarray, weights: Floats) -> np.ndarray:
    """X'diag(weights)X in the precision of X, as the difference of two symmetric products, which halves the work."""
    order, negatives = np.argsort(weights >= 0, kind="stable"), np.count_nonzero(weights < 0)
    scaled = rows.take(order, axis=0)
    scaled *= np.sqrt(np.abs(weights[order])).astype(rows.dtype)[:, None]
    minus, plus = scaled[:negatives], scaled[negatives:]
    scatter = plus.T @ plus
    scatter -= minus.T @ minus
    return scatter


def check_magnitude(features: Features, magnitude: float) -> None:
    """Refuse X if a sum over it is not finite, which saves a pass that would only look for such values."""
    if not magnitude < 1e140:
        X: Any = features.X
        if np.isfinite(stored(X)).all():
            raise InputError("X has values too large to square. Rescale its columns.")
        wrong = ~np.isfinite(stored(X))
        row, column = np.transpose((with_stored(X, wrong) if is_sparse(X) else wrong).nonzero())[0]
        raise InputError(f"X has {X[row, column]} in column {column}. Impute or remove such values.")


def pairs_of(products: Ints, p: int) -> tuple[Ints, Ints]:
    """The j and k of the given positions in ``np.triu_indices(p)``."""
    rows = np.arange(p)
    starts = rows * p - rows * (rows - 1) // 2
    first = np.searchsorted(starts, products, side="right") - 1
    return first, products - starts[first] + first
