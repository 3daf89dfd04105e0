"""The logistic solver's features, and the pool of those that are candidates for a non-zero coefficient.

The features are the columns of X, dense or sparse, or their products, which are formed only as candidates.
"""

from collections.abc import Callable
from ctypes import addressof, c_char
from functools import cache
from math import sqrt
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import is_sparse, stored, with_stored
from genvsdisc.settings.errors import InputError
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.lasso import multiply_rows

RANK_TOLERANCE = 1e-14
# The share of the tolerance given to centred columns. The rest covers mean·(the intercept's gradient).
MARGIN = 0.75
# Columns padded to a multiple of this length leave nothing to a loop's scalar remainder.
LANES = 16
# The products of so few columns are quicker to check in full than by a bound.
FEW_FACTORS = 64
# From this many entries, reading X is slow enough for a bound to pay on a long path.
BEYOND_CACHE = 4_000_000
# The rows in an orthonormal basis of their span, and the map from coefficients in that basis to the features'.
Span = tuple[Floats, Callable[[Floats], Floats]]


class Features:
    """The columns of X, which may be a SciPy sparse matrix. ``at_once`` gradients cost little more than one."""

    at_once = 3

    def __init__(self, X: Any) -> None:
        self.X, self.sparse = X, is_sparse(X)
        self.rows, self.count = X.shape
        self.directions: Floats | None = None

    def form(self, chosen: Ints) -> Any:
        """Return the chosen features as rows."""
        return (self.X[:, chosen] if self.sparse or self.X.flags.f_contiguous else self.X.take(chosen, axis=1)).T

    def correlate(self, residuals: Floats) -> Floats:
        """Return the inner product of each row of ``residuals`` with each feature."""
        return _times(residuals, self.X)

    def repays_a_bound(self, long: bool) -> bool:
        """``long`` says that many penalties will follow, with one residual each."""
        return long and not self.sparse and self.rows >= 500 and self.X.size >= BEYOND_CACHE

    def start_bound(self, residuals: Floats) -> Floats:
        """Take the first directions for ``screen`` from these residuals, and return ``largest_gradients``."""
        self.directions = np.linalg.qr(np.vstack([np.ones(self.rows), residuals]).T)[0].T
        with np.errstate(all="ignore"):
            gradients, squares = self.correlate(self.directions), np.einsum("ij,ij->j", self.X, self.X)
            # A column's norm about its mean will do, since what the directions miss is orthogonal to the constant.
            self.norms = np.sqrt(squares - (1 - 1e-6) * gradients[0] ** 2 + 1e-300)
        self.check_magnitude(self.norms.max())
        self.gradients = gradients / self.norms
        return np.abs(residuals @ self.directions.T @ gradients).max(axis=0)

    def over_norms(self, directions: Floats) -> np.ndarray:
        return self.correlate(directions) / self.norms

    def screen(self, residuals: Floats, chosen: Ints) -> tuple[Floats, Floats]:
        """Return the largest absolute gradient of each residual and of each feature, with zero for the ``chosen``.

        A gradient that is proved to be under 1 may be an estimate. The residuals of a path lie close to a few
        orthonormal directions q, whose gradients are kept. If r = Σ c·q + e, a feature f has
        |fᵀr| ≤ |Σ c·fᵀq| + ‖f‖‖e‖. The features that this bound does not clear are formed and checked. While they are
        too many, the main directions of e are added.
        """
        if self.directions is None:
            gradients = np.abs(self.correlate(residuals))
            gradients[:, chosen] = 0.0
            return gradients.max(axis=1), gradients.max(axis=0)
        norms = self.norms.copy()
        norms[chosen] = 0.0
        while True:
            shares = residuals @ self.directions.T
            missed = residuals - shares @ self.directions
            estimates = shares.astype(self.gradients.dtype) @ self.gradients
            sizes = np.abs(estimates, out=estimates).max(axis=0) * norms
            rounding = (self.rows + 50) * np.finfo(estimates.dtype).eps * np.abs(shares).sum(axis=1)
            lengths = np.linalg.norm(missed, axis=1)
            suspects = np.flatnonzero(sizes + (lengths + rounding).max() * norms > 1)
            # Features that pass 1 by their estimate stay suspects whatever is added.
            few = np.count_nonzero(sizes[suspects] < 1) * (len(residuals) + 12) <= self.count
            if few or len(self.directions) >= 32 or (lengths <= rounding).all():
                break
            values, vectors = np.linalg.eigh(missed @ missed.T)
            added = vectors[:, values > 1e-8 * values[-1]][:, -self.at_once :].T @ missed
            added /= np.linalg.norm(added, axis=1, keepdims=True)
            self.directions = np.vstack((self.directions, added))
            self.gradients = np.vstack((self.gradients, self.over_norms(added)))
        largest = np.zeros(len(residuals))
        for part in np.array_split(suspects, 1 + len(suspects) * self.rows // 100_000):
            exact = np.abs(_times(residuals, self.form(part).T))
            largest, sizes[part] = np.maximum(largest, exact.max(axis=1, initial=0.0)), exact.max(axis=0)
        return largest, sizes

    def combine(self, coefs: Floats) -> Floats:
        """Return the scores of each row of ``coefs``."""
        return coefs @ self.X.T

    def inner_products(self, about_first: bool) -> Floats:
        parts = (self.X[:, start : start + 2048] for start in range(0, self.count, 2048))
        return np.asarray(sum((shifted := part - about_first * part[0]) @ shifted.T for part in parts))

    def row_space(self, about_first: bool) -> Span:
        """Return the span of the rows, or of their differences from the first.

        Directions that are only rounding are left out, or an unpenalised fit would use them.
        """
        basis, triangle = np.linalg.qr((self.X - about_first * self.X[0]).T)
        try:
            left, values, right = np.linalg.svd(triangle, full_matrices=False)
        except np.linalg.LinAlgError:
            # Divide and conquer now and then fails on repeated rows. QR iteration is slower, and does not.
            from scipy.linalg import svd

            left, values, right = svd(triangle, full_matrices=False, lapack_driver="gesvd")
        kept = values > RANK_TOLERANCE * values[0]
        return right[kept].T * values[kept], lambda coefs: (coefs @ left[:, kept].T) @ basis.T

    def rough_row_space(self, about_first: bool) -> Span:
        """Return ``row_space`` from the rows' inner products: quicker, with no copy of X, and with half the digits."""
        inner = self.inner_products(about_first)
        floor = RANK_TOLERANCE * np.trace(inner)
        if about_first:
            inner -= inner.mean(axis=0)
            inner -= inner.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(inner)
        roots, vectors = np.sqrt(values[values > floor]), vectors[:, values > floor]

        def expand(coefs: Floats) -> Floats:
            amounts = (coefs / roots) @ vectors.T
            return self.correlate(amounts - about_first * amounts.mean(axis=1, keepdims=True))

        return (vectors - about_first * vectors[0]) * roots, expand

    def largest_gradients(self, residuals: Floats) -> Floats:
        """Return each feature's largest absolute gradient. This first pass also checks that X is finite."""
        with np.errstate(all="ignore"):
            sizes = np.abs(self.correlate(residuals)).max(axis=0)
        self.check_magnitude(sizes.max())
        return sizes

    def check_magnitude(self, magnitude: float) -> None:
        """Refuse X if a sum over it is not finite, which saves a pass that would only look for such values."""
        if not magnitude < 1e140:
            wrong = ~np.isfinite(stored(self.X))
            if not wrong.any():
                raise InputError("X has values too large to square. Rescale its columns.")
            row, column = np.transpose((with_stored(self.X, wrong) if self.sparse else wrong).nonzero())[0]
            raise InputError(f"X has {self.X[row, column]} in column {column}. Impute or remove such values.")


class Products(Features):
    """The products x_j·x_k for j ≤ k, in the order of ``np.triu_indices``."""

    at_once = 1

    def __init__(self, X: Floats) -> None:
        super().__init__(np.ascontiguousarray(X))
        self.columns, self.p = np.ascontiguousarray(X.T), self.count
        self.upper = np.flatnonzero(~np.tri(self.p, k=-1, dtype=bool))
        self.count = len(self.upper)

    def repays_a_bound(self, long: bool) -> bool:
        return self.p > FEW_FACTORS

    def start_bound(self, residuals: Floats) -> Floats:
        """A product's norm is at most ‖x_j‖₄‖x_k‖₄. With those norms divided out, float32 cannot overflow."""
        with np.errstate(all="ignore"):
            fourth = np.vecdot(squares := self.columns**2, squares) ** 0.25 + 1e-75
        self.check_magnitude(fourth.max() ** 2)
        self.norms = np.outer(fourth, fourth).take(self.upper)
        self.scaled = np.multiply(self.X, 1 / fourth, out=np.empty_like(self.X, "f" if self.rows <= 20_000 else "d"))
        self.directions = np.linalg.qr(residuals.T)[0].T
        self.gradients = self.over_norms(self.directions)
        return np.abs(residuals @ self.directions.T @ self.gradients).max(axis=0) * self.norms

    def over_norms(self, directions: Floats) -> np.ndarray:
        return self._scatters(directions, self.scaled)

    def form(self, chosen: Ints) -> Floats:
        first, second = np.divmod(self.upper[chosen], self.p)
        return np.multiply(formed := self.columns[first], self.columns[second], out=formed)

    def correlate(self, residuals: Floats) -> Floats:
        return self._scatters(residuals, self.X)

    def _scatters(self, residuals: Floats, X: np.ndarray) -> np.ndarray:
        """Xᵀdiag(r)X is the difference of two symmetric products, split by the sign of r, which halves the work."""
        out = np.empty((len(residuals), self.count), X.dtype)
        for residual, row in zip(residuals, out, strict=True):
            order, negatives = np.argsort(residual >= 0, kind="stable"), np.count_nonzero(residual < 0)
            scaled = X.take(order, axis=0)
            scaled *= np.sqrt(np.abs(residual[order, None]), dtype=X.dtype)
            minus, plus = scaled[:negatives], scaled[negatives:]
            (plus.T @ plus - minus.T @ minus).take(self.upper, out=row)
        return out

    def combine(self, coefs: Floats) -> Floats:
        triangle, scores = np.zeros((self.p, self.p)), []
        for coef in coefs:
            triangle.put(self.upper, coef)
            scores.append(np.einsum("ij,ij->i", self.X @ triangle, self.X))
        return np.array(scores)

    def inner_products(self, about_first: bool) -> Floats:
        """These are of the rows as they are, since the products cannot be shifted without forming them."""
        squares = self.X**2
        return ((self.X @ self.X.T) ** 2 + squares @ squares.T) / 2

    def row_space(self, about_first: bool) -> Span:
        """The span is as accurate as for linear features if the products are few enough to form."""
        if self.count * self.rows <= 5_000_000:
            return Features(self.form(np.arange(self.count)).T).row_space(about_first)
        return self.rough_row_space(about_first)


def product_matrix(chosen: Ints | slice, coefs: Floats, p: int) -> Floats:
    """Return the symmetric D for which −xᵀDx/2 is the sum of the chosen products, weighted by ``coefs``."""
    upper, (first, second) = np.zeros((*coefs.shape[:-1], p, p)), np.triu_indices(p)
    upper[..., first[chosen], second[chosen]] = coefs
    return 0.0 - upper - upper.mT


class Pool:
    """A growing set of candidate features, which the folds of a cross-validation share. Candidate 0 is the constant.

    Dense columns are centred by ``means``, and kept in float64 and in float32. Sparse ones stay as they are, since
    centring would fill them in. Columns are padded to ``length`` with observations that have no weight.
    A column in small units has a small gradient wherever it stands, so its ``unit`` tightens its tolerance.
    """

    def __init__(self, features: Features, weights: Floats, intercept: bool, certified: bool) -> None:
        self.features, self.weights, self.intercept, self.certified = features, weights, intercept, certified
        self.length = features.rows + -features.rows % LANES
        self.chosen, self.means, self.unit = np.empty(0, np.int64), np.zeros(1), np.ones(1)
        self.smallest = self.largest = 1.0
        self.constant = intercept * (np.arange(self.length) < features.rows)[None] * 1.0
        # Rows to work in, which the folds share.
        self.panel = cache(lambda rows, precision, length=self.length: aligned(rows, length, precision))
        self.stores: dict[type, Any] = {np.float32: self.constant.astype(np.float32)}
        if certified or features.sparse:
            self.stores[np.float64] = self.constant

    def add(self, chosen: Ints) -> None:
        if not len(chosen):
            return
        with np.errstate(all="ignore"):
            means, spreads = (
                self._add_sparse(chosen) if self.features.sparse else self._add_dense(chosen, len(self.unit))
            )
        farthest = np.abs(means).max()
        self.features.check_magnitude(largest := spreads.max(initial=farthest))
        unit = np.minimum(spreads, 1.0) + (spreads == 0)
        self.chosen = np.concatenate((self.chosen, chosen))
        self.means, self.unit = np.concatenate((self.means, means)), np.concatenate((self.unit, unit))
        if self.certified and farthest:
            self.unit[0] = min(self.unit[0], (1 - MARGIN) / farthest)
        self.smallest, self.largest = min(self.smallest, unit.min()), max(self.largest, largest)

    def _add_dense(self, chosen: Ints, first: int) -> Any:
        """Store the columns from place ``first`` on, a cacheful at a time. Return their means and spreads."""
        total, step, moments = first + len(chosen), 8 + 50_000 // self.length, np.empty((len(chosen), 2))
        for kind, store in self.stores.items():
            if total > len(store):
                self.stores[kind] = aligned(min(4 * total + 256, self.features.count + 1), self.length, kind)
                self.stores[kind][:first] = store[:first]
        for start in range(0, len(chosen), step):
            formed = np.ascontiguousarray(self.features.form(chosen[start : start + step]))
            exact = self.stores[np.float64][first + start :] if np.float64 in self.stores else formed
            rounded = self.stores[np.float32][first + start :]
            _centre(formed, self.weights, self.intercept, exact, rounded, moments[start:])
        return moments.T

    def _add_sparse(self, chosen: Ints) -> Any:
        from scipy.sparse import csr_array, vstack

        part = self.features.form(chosen).tocsr()
        squares = with_stored(part, part.data**2) @ self.weights
        variances = squares - self.intercept * (part @ self.weights) ** 2
        part.resize(len(squares), self.length)
        self.stores[np.float64] = vstack([csr_array(self.stores[np.float64]), part], format="csr")
        return np.zeros(len(squares)), np.sqrt(np.where(variances <= 1e-12 * squares, 0 * squares, variances))

    def columns(self, precision: type = np.float64) -> Any:
        """Return the matrix [candidate, observation]."""
        if precision not in self.stores:
            self.stores[precision] = self.constant
            self._add_dense(self.chosen, 1)
        store = self.stores[precision]
        return store if is_sparse(store) else store[: len(self.unit)]

    def scores(self, coefs: Floats) -> Floats:
        return _times(coefs, self.columns())

    def gradients(self, residuals: Floats) -> Floats:
        return _times(residuals, self.columns().T)

    def suits_float32(self, tol: float, penalty: float) -> bool:
        """Return whether float32 can resolve the tolerance on these columns. Longer sums lose more."""
        return penalty > 10 * tol and self.largest * max(1.0, self.length / 2e4) < 1e7 * tol and self.smallest > 1e-6


def _times(vectors: Floats, matrix: Any) -> Floats:
    """Return vectors @ matrix. For a few vectors and long columns, BLAS would spend longer on repacking the matrix."""
    rows, count = np.ascontiguousarray(vectors.reshape(-1, vectors.shape[-1])), matrix.shape[1]
    if 1 < len(rows) <= 18 and not is_sparse(matrix) and matrix.flags.f_contiguous and len(matrix) >= 64:
        left = aligned(len(rows), len(matrix), np.float64)
        left[:] = rows
        multiply_rows(left, matrix.T, every := np.arange(count), out := np.empty((len(rows), count)), every)
    else:
        out = np.ascontiguousarray(rows @ matrix)
    return out.reshape(*vectors.shape[:-1], count)


def aligned(rows: int, length: int, precision: type) -> np.ndarray:
    """Return an empty matrix that starts on a cache line, so that no vector's load straddles two."""
    flat: np.ndarray = np.empty(rows * length + LANES, precision)
    start = -addressof(c_char.from_buffer(flat.data)) % 64 // flat.itemsize
    return flat[start : start + rows * length].reshape(rows, length)


@kernel
def _centre(
    columns: Floats, weights: Floats, intercept: bool, out: Floats, rounded: np.ndarray, moments: Floats
) -> None:
    """Write out each column less its mean, if an intercept can absorb that. ``moments`` gets the mean and the spread.

    Going by way of the first entry makes a constant column exactly zero.
    """
    for j in range(len(columns)):
        first, offset, square = columns[j, 0] if intercept else 0.0, 0.0, 0.0
        for i in range(len(weights) if intercept else 0):
            offset += weights[i] * (columns[j, i] - first)
        mean = first + offset
        for i in range(len(weights)):
            out[j, i] = rounded[j, i] = value = columns[j, i] - mean
            square += weights[i] * value * value
        for i in range(len(weights), rounded.shape[1]):
            rounded[j, i] = 0.0
        for i in range(len(weights), out.shape[1]):
            out[j, i] = 0.0
        moments[j, 0], moments[j, 1] = mean, sqrt(square)
