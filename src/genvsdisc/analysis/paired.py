"""The t test of a mean over seeds or splits. Summaries, comparisons and the verdict all use this one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.core.arrays import Bools, Floats, Ints

# A difference that never varies has no t statistic. Six equal signs have a chance of 1 in 32.
FEWEST_IF_CONSTANT = 6


@dataclass(frozen=True)
class MeanTest:
    """A mean at each size, and how sure it is.

    Attributes
    ----------
    variance, count : between the seeds, and how many have a value.
    freedom : the degrees of freedom; NaN where there is too little to go on.
    standardised : each seed's distance from the mean in standard deviations, (sizes, seeds); 0 where it has no value.
    lean : the skewness of the mean.
    """

    mean: Floats
    se: Floats
    variance: Floats
    count: Ints
    freedom: Floats
    standardised: Floats
    lean: Floats

    def interval(self, alpha: float | Floats) -> tuple[Floats, Floats]:
        """The ends of the interval that misses with chance ``alpha``."""
        critical = -stdtrit(self.freedom, alpha / 2)
        below, above = (_stretched(critical, side * self.lean) * self.se for side in (-1, 1))
        return self.mean - below, self.mean + above

    def p_value(self, null: float = 0.0) -> Floats:
        """Two-sided, with no allowance for ``lean``."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(self.mean == null, 0.0, np.abs(self.mean - null) / self.se)
        return np.asarray(2 * stdtr(self.freedom, -t))

    def within(self, margin: float, alpha: float | Floats) -> Bools:
        """Equivalence, by two one-sided tests: the interval that misses with twice that chance is inside ± margin."""
        low, high = self.interval(2 * alpha)
        return (low > -margin) & (high < margin)


def paired_difference(scenario: Scenario, metric: str, a: str, b: str) -> Floats:
    """a minus b, (sizes, seeds). Rounding error counts as zero, lest it name a winner between two equal rules."""
    first, second = (scenario.values[metric][scenario.estimators.index(label)] for label in (a, b))
    return np.where(np.abs(first - second) <= 1e-12 * np.abs(first), 0.0, first - second)


def mean_test(scenario: Scenario, metric: str, a: str, b: str | None = None) -> MeanTest:
    """The test of a's mean metric, or of a's minus b's, paired by seed."""
    own = scenario.values[metric][scenario.estimators.index(a)]
    values = own if b is None else paired_difference(scenario, metric, a, b)
    return mean_of(scenario, values, scenario.row_variance(metric, a, b), scenario.definitions[metric].scale == "share")


def mean_of(scenario: Scenario, values: Floats, row_variance: Floats | float = np.nan, share: bool = False) -> MeanTest:
    """The test of the mean of any ``values``, (sizes, seeds)."""
    mean, variance, count = moments(values)
    variance[variance <= (1e-12 * mean) ** 2] = 0
    standardised = np.nan_to_num((values - mean[:, None]) / np.sqrt(np.where(variance > 0, variance, np.nan))[:, None])
    se = np.sqrt(variance * scenario.variance_factor(count, variance, row_variance))
    if scenario.splits is None:
        freedom = np.where(np.where(variance > 0, count > 1, count >= FEWEST_IF_CONSTANT), count - 1, np.nan)
        lean = (standardised**3).sum(axis=1) * np.sqrt(count) / np.maximum((count - 1) * (count - 2), 1)
        return MeanTest(mean, se, variance, count, freedom, standardised, lean)
    if share:
        # One row changing sides moves a share by this much, so splits that all agree cannot claim certainty.
        se = np.maximum(se, 1 / (scenario.splits.train_rows + scenario.splits.test_rows))
    freedom = np.where(count > 1, np.minimum(count, scenario.splits.subjects) - 1, np.nan)
    # The skewness between splits says nothing of that between tables.
    return MeanTest(mean, se, variance, count, freedom, standardised, np.zeros(len(mean)))


def _stretched(critical: Floats, lean: Floats) -> Floats:
    """The critical value on the side of a long tail, by Hall's cubic transformation; ``lean`` is skewness / √seeds.

    A sample that misses the tail has both a wrong mean and a small variance, so plain t names false winners there.
    The short side keeps t's value.
    """
    lean = np.maximum(lean, 0)
    shifted = critical + lean / 6
    root = np.cbrt(1 - lean * shifted)
    return np.maximum(critical, 3 * shifted / (1 + root + root**2))
