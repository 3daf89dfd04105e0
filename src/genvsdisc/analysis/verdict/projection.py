"""How large a table would settle a contest that is too close to call."""

import numpy as np
from scipy.special import ndtri

from genvsdisc.analysis.comparisons import POWER
from genvsdisc.analysis.paired import MeanTest
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.core.arrays import Ints

FURTHEST = 30
_FITTED_SIZES = 3


def rows_to_settle(test: MeanTest, sizes: Ints, rows: int, margin: float) -> int | None:
    """The rows from which a winner or equivalence would be found with chance POWER, if the curves go on as they do.

    The difference is carried on as a + b/n through the largest sizes, since a smooth estimator nears its limit at that
    rate, and its standard error falls with the root of the rows. None is too few sizes, or more than FURTHEST times
    the table's rows, where the curves cannot tell.
    """
    last, differences = sizes[-_FITTED_SIZES:], test.mean[-_FITTED_SIZES:]
    if len(last) < _FITTED_SIZES or not np.isfinite([*differences, test.se[-1]]).all():
        return None
    growth = np.geomspace(1.25, FURTHEST, 200)
    slope = np.polyfit(1 / last, differences, 1)[0]
    gap = np.abs(differences[-1] + slope * (1 / growth - 1) / last[-1])
    se = test.se[-1] / np.sqrt(growth)
    winner = gap >= (ndtri(1 - LEVEL / 2) + ndtri(POWER)) * se
    equivalent = margin - gap >= (ndtri(1 - LEVEL) + ndtri(POWER)) * se
    for_good = np.logical_and.accumulate((winner | equivalent)[::-1])[::-1]
    return int(float(f"{rows * growth[for_good][0]:.2g}")) if for_good.any() else None
