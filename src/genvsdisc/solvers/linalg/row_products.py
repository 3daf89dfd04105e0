"""Products with chosen rows of a matrix, in its own precision, without gathering the rows.

Each loop works on several rows at once, so that a load serves several multiplications. A last group that is short
repeats its final row.
"""

from ctypes import addressof, c_char

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.solvers.compilation import bare_kernel

LANES = 16
"""Rows padded to a multiple of this length leave nothing to a loop's scalar remainder."""


def padded(length: int) -> int:
    return length + -length % LANES


def aligned(rows: int, length: int, precision: type) -> np.ndarray:
    """An empty matrix that starts on a cache line, so that no vector's load straddles two."""
    flat: np.ndarray = np.empty(rows * length + LANES, precision)
    start = -addressof(c_char.from_buffer(flat.data)) % 64 // flat.itemsize
    return flat[start : start + rows * length].reshape(rows, length)


@bare_kernel
def four_after(start: int, stop: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Unsigned, which spares each use the test for an index from the end."""
    b, c, d = start + (start + 1 < stop), start + 2 if start + 2 < stop else stop - 1, start + 3
    return np.uint64(start), np.uint64(b), np.uint64(c), np.uint64(d if d < stop else stop - 1)


@bare_kernel
def four_from(chosen: Ints, start: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    a, b, c, d = four_after(start, len(chosen))
    return np.uint64(chosen[a]), np.uint64(chosen[b]), np.uint64(chosen[c]), np.uint64(chosen[d])


@bare_kernel
def dot_rows(rows: np.ndarray, chosen: Ints, vector: np.ndarray, out: np.ndarray) -> None:
    """out[chosen] = rows[chosen] @ vector, from the last rows back: ``combine_rows`` has left those in the cache."""
    for start in range((len(chosen) - 1) & -4, -1, -4):
        a, b, c, d = four_from(chosen, start)
        sum_a = sum_b = sum_c = sum_d = rows.dtype.type(0)
        for i in range(len(vector)):
            sum_a += rows[a, i] * vector[i]
            sum_b += rows[b, i] * vector[i]
            sum_c += rows[c, i] * vector[i]
            sum_d += rows[d, i] * vector[i]
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


@bare_kernel
def combine_rows(rows: np.ndarray, chosen: Ints, amounts: np.ndarray, out: np.ndarray) -> None:
    """out = amounts[chosen] @ rows[chosen]."""
    for i in range(len(out)):
        out[i] = 0
    for start in range(0, len(chosen), 4):
        a, b, c, d = four_from(chosen, start)
        of_a = rows.dtype.type(amounts[a])
        of_b = rows.dtype.type(amounts[b] * (b != a))
        of_c = rows.dtype.type(amounts[c] * (c != b))
        of_d = rows.dtype.type(amounts[d] * (d != c))
        for i in range(len(out)):
            out[i] += of_a * rows[a, i] + of_b * rows[b, i] + of_c * rows[c, i] + of_d * rows[d, i]


@bare_kernel
def cross_rows(left: np.ndarray, rows: np.ndarray, chosen: Ints, out: np.ndarray, places: Ints) -> None:
    """out[:, places] = left @ rows[chosen].T, in tiles of three by four: twelve sums fill the vector registers."""
    for start in range(0, len(chosen), 4):
        a, b, c, d = four_from(chosen, start)
        e, f, g, h = four_from(places, start)
        for u in range(0, len(left), 3):
            _, v, w, _ = four_after(u, len(left))
            ua = ub = uc = ud = va = vb = vc = vd = wa = wb = wc = wd = rows.dtype.type(0)
            for i in range(rows.shape[1]):
                x, y, z = left[u, i], left[v, i], left[w, i]
                ua, va, wa = ua + x * rows[a, i], va + y * rows[a, i], wa + z * rows[a, i]
                ub, vb, wb = ub + x * rows[b, i], vb + y * rows[b, i], wb + z * rows[b, i]
                uc, vc, wc = uc + x * rows[c, i], vc + y * rows[c, i], wc + z * rows[c, i]
                ud, vd, wd = ud + x * rows[d, i], vd + y * rows[d, i], wd + z * rows[d, i]
            out[u, e], out[u, f], out[u, g], out[u, h] = ua, ub, uc, ud
            out[v, e], out[v, f], out[v, g], out[v, h] = va, vb, vc, vd
            out[w, e], out[w, f], out[w, g], out[w, h] = wa, wb, wc, wd


@bare_kernel
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """target[:] = source, which Numba would take seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@bare_kernel
def add_multiple(target: np.ndarray, amount: float, source: np.ndarray) -> None:
    factor = source.dtype.type(amount)
    for i in range(len(target)):
        target[i] += factor * source[i]
