"""The two kinds of design: the columns of X, and their products, which are never all formed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genvsdisc.arrays import Floats, Ints
from genvsdisc.solvers.compilation import kernel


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


class LinearFeatures:
    def __init__(self, X: Floats) -> None:
        self.X = X if X.flags.forc else np.ascontiguousarray(X)
        self.count = X.shape[1]

    def form(self, chosen: Ints, out: Floats) -> None:
        """Write the chosen features into the rows of ``out``."""
        if self.X.flags.f_contiguous:
            self.X.T.take(chosen, axis=0, out=out, mode="clip")
        else:
            read_only = self.X.view()  # Numba would otherwise compile for writeable and read-only input in turn.
            read_only.flags.writeable = False
            gather_columns(read_only, chosen, out)

    def correlate(self, residuals: Floats) -> Floats:
        """The inner product of each row of ``residuals`` with each feature."""
        return residuals @ self.X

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
        self.X = np.ascontiguousarray(X)
        self.p = X.shape[1]
        self.count = self.p * (self.p + 1) // 2

    @cached_property
    def columns(self) -> Floats:
        return np.ascontiguousarray(self.X.T)

    @cached_property
    def upper(self) -> Ints:
        return np.flatnonzero(~np.tri(self.p, k=-1, dtype=bool))

    def form(self, chosen: Ints, out: Floats) -> None:
        first, second = pairs_of(chosen, self.p)
        np.multiply(self.columns[first], self.columns[second], out=out)

    def correlate(self, residuals: Floats) -> Floats:
        """The upper triangle of X'diag(r)X, as the difference of two symmetric products, which halves the work."""
        out = np.empty((len(residuals), self.count))
        for residual, row in zip(residuals, out, strict=True):
            scaled = self.X * np.sqrt(np.abs(residual))[:, None]
            plus, minus = scaled[residual > 0], scaled[residual <= 0]
            (plus.T @ plus - minus.T @ minus).take(self.upper, out=row)
        return out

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


def pairs_of(products: Ints, p: int) -> tuple[Ints, Ints]:
    """The j and k of the given positions in ``np.triu_indices(p)``."""
    rows = np.arange(p)
    starts = rows * p - rows * (rows - 1) // 2
    first = np.searchsorted(starts, products, side="right") - 1
    return first, products - starts[first] + first
