"""A few vectors times a large matrix, in one pass over the matrix.

BLAS first repacks the matrix, which for a few vectors takes twice as long as the product. These loops read it in place,
in either memory order, and share the columns among the threads that the environment allows.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.compilation import bare_kernel
from genvsdisc.solvers.linalg.row_products import aligned, cross_rows, four_after

STRIP = 4096
"""Columns of a C-ordered matrix whose sums stay in the cache together."""
PER_THREAD = 1_000_000
"""The fewest entries that repay a thread."""


@bare_kernel
def accumulate(vectors: Floats, X: Floats, start: int, stop: int, out: Floats) -> None:
    """out[:, start:stop] += vectors @ X[:, start:stop] for a C-ordered X, four rows and three vectors at a time.

    ``vectors`` is padded with zeros to whole groups.
    """
    last = len(X) - 1
    for i in range(0, len(X), 4):
        a, b = X[i, start:stop], X[min(i + 1, last), start:stop]
        c, d = X[min(i + 2, last), start:stop], X[min(i + 3, last), start:stop]
        for t in range(0, len(vectors), 3):
            u, v, w = out[t, start:stop], out[t + 1, start:stop], out[t + 2, start:stop]
            ua, ub, uc, ud = vectors[t, i], vectors[t, i + 1], vectors[t, i + 2], vectors[t, i + 3]
            va, vb, vc, vd = vectors[t + 1, i], vectors[t + 1, i + 1], vectors[t + 1, i + 2], vectors[t + 1, i + 3]
            wa, wb, wc, wd = vectors[t + 2, i], vectors[t + 2, i + 1], vectors[t + 2, i + 2], vectors[t + 2, i + 3]
            if not (ua or ub or uc or ud or va or vb or vc or vd or wa or wb or wc or wd):
                continue
            for j in range(len(u)):
                x, y, z, s = a[j], b[j], c[j], d[j]
                u[j] += ua * x + ub * y + uc * z + ud * s
                v[j] += va * x + vb * y + vc * z + vd * s
                w[j] += wa * x + wb * y + wc * z + wd * s


def allowed_threads() -> int:
    """The smallest of the usual thread limits that are set, or else the cores available."""
    limits = [os.environ.get(f"{name}_NUM_THREADS", "") for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([cores, *(int(limit) for limit in limits if limit.isdecimal())]))


def in_threads(work: Callable[[int, int], None], count: int, entries: int) -> None:
    """Call ``work(start, stop)`` on spans that cover ``count`` items, in as many threads as so many entries repay."""
    threads = min(allowed_threads(), entries // PER_THREAD) if entries >= 2 * PER_THREAD else 1
    if threads <= 1:
        return work(0, count)
    # Split at multiples of 64, so that the sums do not depend on the number of threads.
    edges = [*(count * part // threads // 64 * 64 for part in range(threads)), count]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(work, edges[1:-1], edges[2:])
        work(0, edges[1])
        list(others)


def thin_product(vectors: Floats, X: Floats) -> Floats:
    """vectors @ X."""
    count, (rows, p) = len(vectors), X.shape
    if not 1 < count <= 32 or X.size < 30_000 or p < 64:
        return vectors @ X
    by_columns = X.flags.f_contiguous
    left = aligned(count, rows, np.float64) if by_columns else np.zeros((count + -count % 3, rows + -rows % 4))
    left[:count, :rows] = vectors
    out = np.zeros((len(left), p))

    def fill(start: int, stop: int) -> None:
        if by_columns:
            chosen = np.arange(start, stop)
            cross_rows(left, X.T, chosen, out, chosen)
        else:
            for first in range(start, stop, STRIP):
                accumulate(left, X, first, min(first + STRIP, stop), out)

    in_threads(fill, p, X.size * (1 + count // 3))
    return out[:count]


@bare_kernel
def add_up(rows: Floats, vector: Floats, start: int, stop: int, out: Floats) -> None:
    """out[:, j] gets the sum of row j, that of its squares, and its product with the vector."""
    for first in range(start, stop, 4):
        a, b, c, d = four_after(first, stop)
        sa = sb = sc = sd = aa = bb = cc = dd = av = bv = cv = dv = 0.0
        for i in range(len(vector)):
            w, x, y, z, v = rows[a, i], rows[b, i], rows[c, i], rows[d, i], vector[i]
            sa, sb, sc, sd = sa + w, sb + x, sc + y, sd + z
            aa, bb, cc, dd = aa + w * w, bb + x * x, cc + y * y, dd + z * z
            av, bv, cv, dv = av + w * v, bv + x * v, cv + y * v, dv + z * v
        out[0, a], out[0, b], out[0, c], out[0, d] = sa, sb, sc, sd
        out[1, a], out[1, b], out[1, c], out[1, d] = aa, bb, cc, dd
        out[2, a], out[2, b], out[2, c], out[2, d] = av, bv, cv, dv


def column_sums(vector: Floats, X: Floats) -> Floats:
    """The sums of the columns, of their squares and of their products with a vector: in one pass for a Fortran X."""
    out = np.empty((3, X.shape[1]))
    if X.flags.f_contiguous:
        in_threads(lambda start, stop: add_up(X.T, vector, start, stop, out), X.shape[1], X.size)
        return out
    with np.errstate(all="ignore"):
        out[::2], out[1] = thin_product(np.array([np.ones(len(X)), vector]), X), np.einsum("ij,ij->j", X, X)
    return out
