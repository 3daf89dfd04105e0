"""Proving that the D-trace objective has no minimum.

It has none exactly when some symmetric N has S₀NS₁ = 0, so that the loss is linear along N, and
tr(N(S₀ − S₁)) > penalty·‖N‖₁, so that it falls faster than the penalty rises.
"""

import numpy as np

from genvsdisc.core.arrays import Floats


class FlatDirections:
    """The symmetric matrices N with S₀NS₁ = 0, described by the principal vectors of the two column spaces."""

    def __init__(self, S0: Floats, S1: Floats) -> None:
        first, second = _column_space(S0), _column_space(S1)
        self.exist = min(first.shape[1], second.shape[1]) < len(S0)
        left, cosines, right = np.linalg.svd(first.T @ second)
        size = max(first.shape[1], second.shape[1])
        self.first = np.pad(first @ left, [(0, 0), (0, size - first.shape[1])])
        self.second = np.pad(second @ right.T, [(0, 0), (0, size - second.shape[1])])
        cosines = np.pad(cosines, (0, size - len(cosines)))
        self.overlap = np.outer(cosines, cosines)

    def project(self, N: Floats) -> Floats:
        """The nearest flat direction. In principal vectors, the normal equations couple only entries (i, j), (j, i)."""
        M = self.first.T @ N @ self.second
        apart = 1 - self.overlap
        multipliers = (M + M.T) / (1 + self.overlap) + (M - M.T) / np.where(apart > 1e-12, apart, np.inf)
        removed = self.first @ multipliers @ self.second.T
        return N - (removed + removed.T) / 2

    def unbounded_below(self, guess: Floats, gap: Floats, weights: Floats) -> float:
        """Every penalty under this one is unbounded, as shown by the flat direction nearest to ``guess``."""
        if not self.exist:
            return 0.0
        N = self.project(self.project(guess))
        size = np.linalg.norm(N)
        if size <= 1e-8 * np.linalg.norm(guess) or np.linalg.norm(self.first.T @ N @ self.second) > 1e-9 * size:
            return 0.0
        fall = np.vdot(N, gap) - 1e-9 * size * np.linalg.norm(gap)
        return float(max(fall, 0.0) / np.vdot(np.abs(N), weights))


def _column_space(S: Floats) -> Floats:
    values, vectors = np.linalg.eigh(S)
    return vectors[:, values > 1e-15 * (len(S) + 10) * values[-1]]
