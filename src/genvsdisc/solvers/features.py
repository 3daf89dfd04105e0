"""The two kinds of design: the columns of X, and their products, which are never all formed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genvsdisc.arrays import Floats, Ints
from genvsdisc.errors import InputError
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.thin_products import thin_product


@kernel
def gather_columns(X: Floats, chosen: Ints, out: Floats) -> None:
    """out = X[:, chosen].T for a C-ordered X, a cache line of the output at a time."""
    whole = len(X) - len(X) % 8
    for start in range(0, whole, 8):
        for a in range(len(chosen)):
            for i in range(8):
                out[a, start + i] = X[start + i, chosen[a]]
    for i in range(whole, len(X)):
        for a in range(len(chosen)):
            out[a, i] = X[i, chosen[a]]


@kernel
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
        self.count = X.shape[1]

    def form(self, chosen: Ints, out: Floats) -> None:
        """Write the chosen features into the rows of ``out``."""
        if self.X.flags.f_contiguous:
            self.X.T.take(chosen, axis=0, out=out, mode="clip")
        else:
            gather_columns(self.X, chosen, out)

    def correlate(self, residuals: Floats) -> Floats:
        """The inner product of each row of ``residuals`` with each feature."""
        return thin_product(residuals, self.X)

    def combine(self, coefs: Floats) -> Floats:
        """The scores of each row of ``coefs``."""
        return coefs @ self.X.T

    def row_space(self, weights: Floats | None) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The rows in an orthonormal basis of their span, and the map from its coefficients to the features'.

        With weights, the rows are taken about their weighted mean to find the span.
        """
        centred = self.X if weights is None else self.X - weights @ self.X
        basis, _ = np.linalg.qr(centred.T)
        return self.X @ basis, lambda coefs: coefs @ basis.T


class QuadraticFeatures:
    """x_j·x_k for j ≤ k, in the order of ``np.triu_indices``."""

    def __init__(self, X: Floats) -> None:
        self.columns = read_only(np.require(X.T, requirements="CA"))
        self.X = self.columns.T
        self.p = X.shape[1]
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

    def row_space(self, weights: Floats | None) -> tuple[Floats, Callable[[Floats], Floats]]:
        squares = self.X**2
        values, vectors = np.linalg.eigh(((self.X @ self.X.T) ** 2 + squares @ squares.T) / 2)
        kept = values > 1e-15 * values[-1]
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        return vectors * roots, lambda coefs: self.correlate((coefs / roots) @ vectors.T)


Features = LinearFeatures | QuadraticFeatures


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
        if np.isfinite(features.X).all():
            raise InputError("X has values too large to square. Rescale its columns.")
        row, column = np.argwhere(~np.isfinite(features.X))[0]
        raise InputError(f"X has {features.X[row, column]} in column {column}. Impute or remove such values.")


def pairs_of(products: Ints, p: int) -> tuple[Ints, Ints]:
    """The j and k of the given positions in ``np.triu_indices(p)``."""
    rows = np.arange(p)
    starts = rows * p - rows * (rows - 1) // 2
    first = np.searchsorted(starts, products, side="right") - 1
    return first, products - starts[first] + first
