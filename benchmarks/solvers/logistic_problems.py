"""The logistic workloads' data, and the benchmark's own KKT residual."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.solvers.measure import Skipped
from genvsdisc.solvers.logistic.solver import LogisticPath, largest_penalty, logistic_path


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    penalties: np.ndarray
    features: str = "linear"

    def solve(self) -> LogisticPath:
        return logistic_path(self.X, self.y, self.penalties, tol=1e-6, features=self.features)

    def materialised(self) -> "Problem":
        if self.features == "linear":
            return self
        first, second = np.triu_indices(self.X.shape[1])
        return replace(self, X=np.asfortranarray(self.X[:, first] * self.X[:, second]), features="linear")

    def folds(self, count: int = 5) -> list["Problem"]:
        fold = np.arange(len(self.y)) // 2 % count
        return [replace(self, X=np.asfortranarray(self.X[fold != k]), y=self.y[fold != k]) for k in range(count)]

    def residual(self, coefs: np.ndarray, intercepts: np.ndarray) -> float:
        """The largest KKT violation along a path, from coefs[penalty, (class,) feature]."""
        if len(coefs) != len(self.penalties):
            return np.inf
        if self.features == "quadratic":
            return max(map(self.quadratic_residual, coefs, intercepts, self.penalties))
        count, (rows, p) = len(coefs), self.X.shape
        scores = (coefs.reshape(-1, p) @ self.X.T + intercepts.reshape(-1, 1)).reshape(count, -1, rows)
        if scores.shape[1] == 1:
            errors = (expit(scores) - self.y) / rows
        else:
            errors = (softmax(scores, axis=1) - np.eye(scores.shape[1])[:, self.y]) / rows
        gradient = (errors.reshape(-1, rows) @ self.X).reshape(count, -1)
        worst = violation(gradient, coefs.reshape(count, -1), self.penalties[:, None])
        return float(np.maximum(worst, np.abs(errors.sum(axis=2)).max()))

    def quadratic_residual(self, coef: np.ndarray, intercept: float, penalty: float) -> float:
        upper, used = np.triu_indices(self.X.shape[1]), coef.nonzero()[0]
        scores = (self.X[:, upper[0][used]] * self.X[:, upper[1][used]]) @ coef[used] + intercept
        errors = (expit(scores) - self.y) / len(self.y)
        return max(violation(((self.X.T * errors) @ self.X)[upper], coef, penalty), abs(errors.sum()))


def violation(gradient: np.ndarray, coefs: np.ndarray, penalty: np.ndarray | float) -> float:
    return float(np.where(coefs != 0, np.abs(gradient + penalty * np.sign(coefs)), np.abs(gradient) - penalty).max())


def with_penalties(X: np.ndarray, y: np.ndarray, end: float | None, features: str = "linear") -> Problem:
    """50 geometric penalties from the largest down to ``end`` of it, or without ``end`` one, at half the rate."""
    X, p = X if sparse.issparse(X) else np.asfortranarray(X), X.shape[1]
    if end is None:
        count = p if features == "linear" else p * (p + 1) // 2
        return Problem(X, y, np.array([0.5 * np.sqrt(np.log(count) / len(X))]), features)
    return Problem(X, y, largest_penalty(X, y, features=features) * np.geomspace(1, end, 50), features)


def shifted(rows: int, p: int, end: float | None = None) -> Problem:
    """Balanced classes of N(1, 1) features, the first 16 shifted by ±1/4."""
    y = np.arange(rows) % 2
    X = np.random.default_rng(0).normal(1, 1, (p, rows)).T
    X[:, :16] += (y[:, None] - 0.5) / 2
    return with_penalties(X, y, end)


def word_counts(rows: int, p: int, density: float, end: float) -> Problem:
    """Sparse counts of 1 or more, whose labels follow a logistic model in the first 200."""
    rng = np.random.default_rng(0)
    counts = lambda size: 1.0 + rng.poisson(0.5, size)  # noqa: E731
    X = sparse.random_array((rows, p), density=density, format="csc", rng=rng, data_sampler=counts)
    scores = X[:, :200] @ rng.normal(0, 0.5, 200)
    return with_penalties(X, (rng.random(rows) < expit(scores - scores.mean())).astype(int), end)


def chains(p: int, end: float | None = None, rows: int = 2000) -> Problem:
    """Two Gaussian chains, whose precisions have off-diagonal 0.4, but for 16 edges that are −0.1 in class 1."""
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    X, changed = np.empty((rows, p)), rng.choice(p - 1, 16, replace=False)
    for label in (0, 1):
        edges = np.full(p - 1, 0.4)
        edges[changed] = -0.1 if label else 0.4
        root = np.linalg.cholesky(np.eye(p) + np.diag(edges, 1) + np.diag(edges, -1))
        X[y == label] = np.linalg.solve(root.T, rng.normal(size=(p, rows // 2))).T
    return with_penalties(X, y, end, "quadratic")


def public_table(name: str, take_logs: bool = False, polynomial: bool = False) -> Problem:
    """A standardised table, perhaps with its features' products, and a path down to 0.01 of the largest penalty."""
    file = Path(os.environ.get("GENVSDISC_DATA", Path(__file__).parents[3] / "shared" / "data"), name)
    if not file.exists():
        raise Skipped(f"{name} is absent: set GENVSDISC_DATA to its folder")
    frame = pd.read_csv(file)
    X = frame.drop(columns=["sample", "label", "split"], errors="ignore").to_numpy(float)
    X = np.log(X) if take_logs else X
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X = PolynomialFeatures(include_bias=False).fit_transform(X) if polynomial else X
    return with_penalties(X, np.unique(frame["label"], return_inverse=True)[1], 0.01)
