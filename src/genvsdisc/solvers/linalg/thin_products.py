"""A few vectors times a large matrix, in one pass over the matrix.

BLAS first repacks the matrix, which for a few vectors takes twice as long as the product. These loops read it in place,
in either memory order, and share the columns among the threads that the environment allows.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.solvers.compilation import kernel
from genvsdisc.solvers.linalg.row_products import cross_rows

STRIP = 4096
"""Columns of a C-ordered matrix whose sums stay in the cache together."""
PER_THREAD = 2_000_000
"""The fewest entries that repay a thread."""


@kernel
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


def thin_product(vectors: Floats, X: Floats) -> Floats:
    """vectors @ X."""
    count, (rows, p) = len(vectors), X.shape
    if not 1 < count <= 64 or X.size < 30_000 or p < 64:
        return vectors @ X
    padded = np.zeros((count + -count % 3, rows + -rows % 4))
    padded[:count, :rows] = vectors
    out = np.zeros((len(padded), p))

    def fill(span: tuple[int, int]) -> None:
        if X.flags.f_contiguous:
            cross_rows(vectors, X.T, np.arange(*span), out)
        else:
            for start in range(*span, STRIP):
                accumulate(padded, X, start, min(start + STRIP, span[1]), out)

    threads = min(allowed_threads(), X.size // PER_THREAD) if X.size > PER_THREAD else 1
    if threads <= 1:
        fill((0, p))
    else:
        with ThreadPoolExecutor(threads) as pool:
            # Split at multiples of 64, so that the sums do not depend on the number of threads.
            edges = [p * part // threads // 64 * 64 for part in range(threads)]
            list(pool.map(fill, pairwise([*edges, p])))
    return out[:count]
