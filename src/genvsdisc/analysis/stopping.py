"""Which estimators need more seeds at which sizes. inference.md says why looking repeatedly keeps the level."""

from itertools import combinations

import numpy as np

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.paired import FEWEST_IF_CONSTANT, mean_test
from genvsdisc.core.arrays import Bools


def unsettled(scenario: Scenario, metric: str, going: Bools, alpha: float, margin: float | None) -> Bools:
    """Of those still ``going``, (estimators, sizes), the ones in a comparison that is open."""
    still = np.zeros_like(going)
    for (i, a), (j, b) in combinations(enumerate(scenario.estimators), 2):
        test = mean_test(scenario, metric, a, b)
        low, high = test.interval(alpha)
        # Nothing is to be learnt from rules that always agree, or that never both have a value.
        settled = (low > 0) | (high < 0) | (test.count == 0) | (test.variance == 0) & (test.count >= FEWEST_IF_CONSTANT)
        if margin is not None:
            settled |= test.within(margin, alpha)
        still[[i, j]] |= going[i] & going[j] & ~settled
    return still


def imprecise(scenario: Scenario, metric: str, going: Bools, se: float) -> Bools:
    """Of those still ``going``, the ones whose mean has a larger standard error than ``se``."""
    tests = [mean_test(scenario, metric, label) for label in scenario.estimators]
    return going & np.array([(test.count > 0) & ~(test.se <= se) for test in tests])
