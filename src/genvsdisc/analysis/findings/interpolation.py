"""Where a learning curve may run between the sizes that were studied."""

from collections.abc import Callable

import numpy as np

from genvsdisc.analysis.resampling import interval
from genvsdisc.core.arrays import Floats

_PARTS = 8
# A grid is coarse from this factor between sizes, and a step is this much steeper than its neighbours.
_COARSE, _STEP = 4, 3
# A curve bends most at its first sizes, and an end has a neighbour on one side only.
_AT_THE_ENDS = 2.5


def located(
    locate: Callable[[Floats, Floats], Floats], log_n: Floats, curves: Floats, span: slice = slice(None)
) -> tuple[float, float, float]:
    """A size read off the mean curve, joined by straight lines, and an interval that allows for noise and for bends.

    Parameters
    ----------
    locate : given log n and curves in rows, the size that each shows. It never falls when a curve rises.
    curves : the rows of ``resampled_curves``.
    span : the sizes to search. Those outside still show how the curve bends.
    """
    first, stop, _ = span.indices(len(log_n))
    searched, x = curves[:, span], log_n[span]
    least, most = (bend[first : stop - 1] for bend in _bends(log_n, curves[0]))
    (fine, lowest), (_, highest) = _bent(x, searched, most), _bent(x, searched, least)
    estimate = float(locate(x, searched[:1])[0])
    return estimate, interval(locate(fine, lowest))["low"], interval(locate(fine, highest))["high"]


def _bends(log_n: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """The least and the most second derivative to allow for between each two neighbouring sizes.

    That is the mean of the second differences at the two sizes, give or take the sum of their magnitudes; less on a
    finer grid, which measures the bend better, but never less than their distance. A straight line is always allowed.
    A coarse gap can also hide a bend that its neighbours do not show, as where logistic regression stops separating.
    So it is allowed one more, which would flatten the line at one end; that fades quickly as the grid gets finer.
    A stretch far steeper than those beside it is a step, which the grid cannot place: there any bend is allowed.
    """
    if len(log_n) == 2:
        return np.array([-np.inf]), np.array([np.inf])
    slopes, coarseness = np.diff(mean) / np.diff(log_n), np.diff(log_n) / np.log(_COARSE)
    second = 2 * np.diff(slopes) / (log_n[2:] - log_n[:-2])
    start, end = (_AT_THE_ENDS * np.abs(near).max() for near in (second[:2], second[-2:]))
    middle = np.r_[0, (second[1:] + second[:-1]) / 2, 0]
    doubt = (np.abs(second[1:]) + np.abs(second[:-1])) * np.minimum(coarseness[1:-1], 1)
    reach = np.r_[start, np.maximum(doubt, np.abs(np.diff(second))), end]
    reach += 2 * np.abs(slopes) / np.diff(log_n) * coarseness**4
    beside = np.pad(np.abs(slopes), 1)
    reach[np.abs(slopes) > _STEP * np.maximum(beside[:-2], beside[2:])] = np.inf
    return np.minimum(middle - reach, 0), np.maximum(middle + reach, 0)


def _bent(log_n: Floats, curves: Floats, bends: Floats) -> tuple[Floats, Floats]:
    """The curves on a finer grid, as parabolas with these second derivatives that stay between their two ends."""
    # The outermost points lie next to the sizes, so that an unbounded bend spans the whole gap.
    t = np.r_[1e-9, np.arange(1, _PARTS) / _PARTS, 1 - 1e-9]
    widths = np.diff(log_n)[:, None]
    sags = bends[:, None] * widths**2 * t * (1 - t) / 2
    # A size to a row, and a gap at a time: the many replicates then lie side by side in the processor's cache.
    ends, heights = np.ascontiguousarray(curves.T), np.empty((sags.size + 2, len(curves)))
    heights[0], heights[-1] = ends[0], ends[-1]
    for left, right, sag, between in zip(ends, ends[1:], sags, np.split(heights[1:-1], len(sags)), strict=False):
        parabolas = left + t[:, None] * (right - left) - sag[:, None]
        np.minimum(np.maximum(parabolas, np.minimum(left, right)), np.maximum(left, right), out=between)
    return np.r_[log_n[0], (log_n[:-1, None] + t * widths).ravel(), log_n[-1]], heights.T
