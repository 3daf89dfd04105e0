"""A growing pool of candidate features, which the folds of a cross-validation share.

Candidate 0 is the constant. Observations are padded to whole vectors with rows of zeros, which have no weight.
"""

from math import sqrt
from typing import Any

import numpy as np

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.sparse_rows import with_stored
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import aligned, padded
from genvsdisc.solvers.linalg.thin_products import in_threads, thin_product
from genvsdisc.solvers.logistic.features import DenseFeatures, Features, SparseFeatures, check_magnitude, read_only

MARGIN = 0.75
"""The share of the tolerance given to centred columns. The rest covers mean·(the intercept's gradient)."""
AT_ONCE = 65_536
"""Entries that are formed, centred and rounded while they stay in the cache."""


@bare_kernel
def centre(columns: Floats, weights: Floats, intercept: bool, rounded: np.ndarray, moments: Floats) -> None:
    """Subtract each mean, if an intercept can absorb it. ``moments`` gets it and the root mean square of the rest.

    Going by way of the first entry makes a constant column exactly zero.
    """
    for j in range(len(columns)):
        first, offset, square = columns[j, 0] if intercept else 0.0, 0.0, 0.0
        for i in range(len(weights) if intercept else 0):
            columns[j, i] -= first
            offset += weights[i] * columns[j, i]
        for i in range(len(weights)):
            rounded[j, i] = columns[j, i] = value = columns[j, i] - offset
            square += weights[i] * value * value
        for i in range(len(weights), columns.shape[1]):
            rounded[j, i] = columns[j, i] = 0.0
        moments[j, 0], moments[j, 1] = first + offset, sqrt(square)


class Candidates:
    """What dense and sparse pools share. Solutions are arrays [..., score, candidate] for columns less ``means``."""

    def __init__(self, features: Features, weights: Floats, intercept: bool, certified: bool) -> None:
        self.features, self.weights, self.intercept, self.certified = features, weights, intercept, certified
        self.length = padded(features.rows)
        self.chosen, self.means, self.unit = np.empty(0, np.int64), np.zeros(1), np.ones(1)
        self.smallest = self.largest = 1.0

    def add(self, chosen: Ints) -> None:
        """Make features candidates."""
        if not len(chosen):
            return
        means, spreads = self.form(chosen)
        farthest = float(np.abs(means).max())
        check_magnitude(self.features, largest := float(spreads.max(initial=farthest)) + 0 * farthest)
        # A column in small units has a small gradient wherever it stands, so it is held to a tighter tolerance.
        unit = np.minimum(spreads, 1.0) + (spreads == 0)
        self.chosen = np.concatenate((self.chosen, chosen))
        self.means, self.unit = np.concatenate((self.means, means)), np.concatenate((self.unit, unit))
        if self.certified and farthest:
            self.unit[0] = min(self.unit[0], (1 - MARGIN) / farthest)
        self.smallest, self.largest = min(self.smallest, unit.min()), max(self.largest, largest)

    def form(self, chosen: Ints) -> tuple[Floats, Floats]:
        """Store more columns. Returns what was subtracted from each, and its spread."""
        raise NotImplementedError

    def columns(self, precision: type) -> Any:
        """[candidate, observation]."""
        raise NotImplementedError

    def product(self, vectors: Floats, transposed: bool) -> Floats:
        raise NotImplementedError

    def scores(self, solutions: Floats) -> Floats:
        return self.product(solutions.reshape(-1, len(self.unit)), False).reshape(*solutions.shape[:-1], -1)

    def gradients(self, residuals: Floats) -> Floats:
        return self.product(residuals.reshape(-1, self.length), True).reshape(*residuals.shape[:-1], -1)


class DenseCandidates(Candidates):
    """Centred columns in float32, and in float64 too if a certificate or a solver needs them."""

    features: DenseFeatures

    def __init__(self, features: DenseFeatures, weights: Floats, intercept: bool, certified: bool) -> None:
        super().__init__(features, weights, intercept, certified)
        kinds = (np.float32, np.float64) if certified else (np.float32,)
        self.stores: dict[type, np.ndarray] = {kind: np.zeros((1, self.length), kind) for kind in kinds}
        for store in self.stores.values():
            store[0, : features.rows] = intercept

    def form(self, chosen: Ints) -> tuple[Floats, Floats]:
        old = len(self.unit)
        new = old + len(chosen)
        for kind, store in self.stores.items():
            if new > len(store):
                self.stores[kind] = aligned(min(4 * new + 256, self.features.count + 1), self.length, kind)
                self.stores[kind][:old] = store[:old]
        means, spreads = self.fill(chosen, old).T
        return means, spreads

    def fill(self, chosen: Ints, first: int) -> Floats:
        exact, rounded = self.stores.get(np.float64), self.stores[np.float32]
        moments, step = np.empty((len(chosen), 2)), max(8, AT_ONCE // self.length)

        def work(start: int, stop: int) -> None:
            spare = np.empty((0 if exact is not None else min(step, stop - start), self.length))
            for a in range(start, stop, step):
                b = min(a + step, stop)
                block = spare[: b - a] if exact is None else exact[first + a : first + b]
                self.features.form(chosen[a:b], block)
                centre(block, self.weights, self.intercept, rounded[first + a : first + b], moments[a:b])

        in_threads(work, len(chosen), 8 * len(chosen) * self.length)
        return moments

    def columns(self, precision: type) -> Any:
        if precision not in self.stores:
            rows, length = self.stores[np.float32].shape
            self.stores[np.float64] = aligned(rows, length, np.float64)
            self.stores[np.float64][0] = self.stores[np.float32][0]
            self.fill(self.chosen, 1)
        return self.stores[precision][: len(self.unit)]

    def product(self, vectors: Floats, transposed: bool) -> Floats:
        if np.float64 in self.stores:
            columns = read_only(self.columns(np.float64))
            return thin_product(vectors, columns.T if transposed else columns)
        columns = self.columns(np.float32)
        return (vectors.astype(np.float32) @ (columns.T if transposed else columns)).astype(np.float64)


class SparseCandidates(Candidates):
    """Columns as they are: centring would fill them in, so the solver allows for their means as it goes."""

    def __init__(self, features: SparseFeatures, weights: Floats, intercept: bool, certified: bool) -> None:
        from scipy.sparse import csr_array

        super().__init__(features, weights, intercept, certified)
        self.store = csr_array((np.arange(self.length) < features.rows)[None] * float(intercept))

    def form(self, chosen: Ints) -> tuple[Floats, Floats]:
        from scipy.sparse import vstack

        X: Any = self.features.X
        part = X[:, chosen].T.tocsr()
        with np.errstate(all="ignore"):
            squares = with_stored(part, part.data**2) @ self.weights
            variances = squares - self.intercept * (part @ self.weights) ** 2
            spreads = np.sqrt(np.where(variances <= 1e-12 * squares, 0 * squares, variances))
        part.resize(len(chosen), self.length)
        self.store = vstack([self.store, part], format="csr")
        return np.zeros(len(chosen)), spreads

    def columns(self, precision: type) -> Any:
        return self.store

    def product(self, vectors: Floats, transposed: bool) -> Floats:
        return np.ascontiguousarray(vectors @ (self.store.T if transposed else self.store))


def candidates_for(features: Features, weights: Floats, intercept: bool, certified: bool) -> Candidates:
    if isinstance(features, SparseFeatures):
        return SparseCandidates(features, weights, intercept, certified)
    return DenseCandidates(features, weights, intercept, certified)
