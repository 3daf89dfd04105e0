"""How far a precision matrix Θ is from the graphical lasso's optimality conditions.

With Σ = Θ⁻¹, they ask that Σ − S be zero on the diagonal, penalty·sign(Θ) on the edges, and at most the penalty in
size elsewhere. Residuals are multiplied by ``scales[j] * scales[k]``.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.glasso.sweep import combine_rows

DOMINANCE_STEPS = 30


def invert(matrix: Floats) -> Floats | None:
    """The inverse of a symmetric matrix, or None unless it is positive definite."""
    factor, failed = dpotrf(matrix.T, lower=True)
    if failed:
        return None
    triangle = dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(triangle, triangle.T, order="C")
    np.fill_diagonal(inverse, triangle.diagonal())
    return inverse


@bare_kernel
def kkt_residual(S: Floats, covariance: Floats, precision: Floats, penalty: float, scales: Floats) -> float:
    """The largest violation, taking ``covariance`` for Σ."""
    # Non-negative floats are ordered as their bits are, and a maximum of integers vectorises.
    worst = np.int64(0)
    for j in range(len(S)):
        worst = max(worst, np.float64(abs(covariance[j, j] - S[j, j]) * scales[j] ** 2).view(np.int64))
        for k in range(np.uint64(j)):
            gap, entry = covariance[j, k] - S[j, k], precision[j, k]
            violation = abs(gap) - penalty if entry == 0 else abs(gap - np.copysign(penalty, entry))
            worst = max(worst, np.float64(violation * scales[j] * scales[k]).view(np.int64))
    return np.int64(worst).view(np.float64)


def inverse_error_bound(precision: Floats, W: Floats, scales: Floats, most_entries: int) -> float:
    """A bound on every entry of Θ⁻¹ − W that needs no factorisation, and is finite only if Θ is positive definite.

    With E = ΘW − I, Θ⁻¹ − W = −Θ⁻¹E. An entry is at most the length of a row of Θ⁻¹ times that of a column of E,
    and no row of Θ⁻¹ is longer than W's divided by 1 − ‖E‖.
    """
    starts, columns, entries = np.zeros(len(W) + 1, np.int64), np.empty(most_entries, np.int64), np.empty(most_entries)
    _compress(precision, starts, columns, entries)
    if not _is_dominant(starts, columns, entries, scales, 1 / scales):
        return np.inf
    error_squares = np.zeros(len(W))
    row_squares = _measure_product(starts, columns, entries, W, scales, error_squares, np.empty(len(W)))
    whole = np.sqrt(error_squares.sum())
    return float(np.sqrt(row_squares * error_squares.max()) / (1 - whole)) if whole < 1 else np.inf


@bare_kernel
def _compress(matrix: Floats, starts: Ints, columns: Ints, entries: Floats) -> None:
    count = 0
    for j in range(len(matrix)):
        for k in range(len(matrix)):
            if matrix[j, k] != 0:
                columns[count], entries[count] = k, matrix[j, k]
                count += 1
        starts[j + 1] = count


@bare_kernel
def _is_dominant(starts: Ints, columns: Ints, entries: Floats, scales: Floats, weights: Floats) -> bool:
    """Whether Gauss-Seidel finds positive weights under which the diagonal dominates, which proves definiteness."""
    for _ in range(DOMINANCE_STEPS):
        for updating in (True, False):
            dominant = True
            for j in range(len(scales)):
                diagonal, others = 0.0, 0.0
                for a in range(starts[j], starts[j + 1]):
                    if columns[a] == j:
                        diagonal = entries[a]
                    else:
                        others += abs(entries[a]) * weights[columns[a]]
                if updating:
                    weights[j] = (others + scales[j]) / diagonal
                dominant &= weights[j] > 0 and diagonal * weights[j] > others * (1 + 1e-9)
        if dominant:
            return True
    return False


@bare_kernel
def _measure_product(
    starts: Ints, columns: Ints, entries: Floats, W: Floats, scales: Floats, error_squares: Floats, row: Floats
) -> float:
    """Add the squared length of each column of ΘW − I to ``error_squares``; return that of W's longest row."""
    longest = 0.0
    for j in range(len(W)):
        combine_rows(W, columns[starts[j] :], entries[starts[j] :], starts[j + 1] - starts[j], row)
        row[j] -= 1
        squares, deviation = 0.0, 1 / scales[j]
        for k in range(len(W)):
            error_squares[k] += (row[k] * scales[k] * deviation) ** 2
            squares += (W[j, k] * scales[k]) ** 2
        longest = max(longest, squares * scales[j] ** 2)
    return longest
