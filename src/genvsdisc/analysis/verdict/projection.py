"""How large a table would settle a contest that is too close to call."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from genvsdisc.analysis.comparisons import POWER
from genvsdisc.analysis.verdict.contests import Contests
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.core.arrays import Floats

_FITTED_SIZES = 3
# The larger tables that are considered, as multiples of this one.
_GROWTH = np.geomspace(1.25, 30, 200)


def rows_to_settle(
    contests: Contests, first: Sequence[str], second: Sequence[str], rows: int, margin: float
) -> int | None:
    """The rows from which the verdict's own tests would find a winner or equivalence, with a chance of about POWER.

    Standard errors fall with the root of the rows. The differences must settle it both if they stay as they are, and
    if they go on as a + b/n through the largest sizes, the rate at which a smooth estimator nears its limit.
    None is too few sizes, or a table too far beyond this one for the curves to tell.
    """
    if len(contests.scenario.sizes) < _FITTED_SIZES:
        return None
    winner, equivalent = (
        np.array([_bounds(contests, first, second, alpha), _bounds(contests, second, first, alpha)])
        for alpha in (LEVEL / 2, LEVEL)
    )
    settled = np.asarray(((winner < 0).any(axis=0) | (equivalent < margin).all(axis=0)).all(axis=0))
    for_good = np.logical_and.accumulate(settled[::-1])[::-1]
    return int(float(f"{rows * _GROWTH[for_good][0]:.2g}")) if for_good.any() else None


def _bounds(contests: Contests, own: Sequence[str], rivals: Sequence[str], alpha: float) -> Floats:
    """A side's upper bound in ``Contests.gap``, (2, growth): if the differences stay, and if they go on."""
    tries, sizes = contests.contenders(own), contests.scenario.sizes[-_FITTED_SIZES:]
    reach = (ndtri(1 - alpha / len(tries)) + ndtri(POWER)) / np.sqrt(_GROWTH)

    def bound(a: str, b: str) -> Floats:
        test = contests.test(a, b)
        excess = contests.metric.sign * test.mean[-_FITTED_SIZES:]
        slope = np.cov(1 / sizes, excess)[0, 1] / np.var(1 / sizes, ddof=1)
        return np.asarray(excess[-1] + np.outer([0, slope], (1 / _GROWTH - 1) / sizes[-1]) + reach * test.se[-1])

    return np.asarray(np.min([np.max([bound(a, b) for b in contests.ranked(rivals)], axis=0) for a in tries], axis=0))
