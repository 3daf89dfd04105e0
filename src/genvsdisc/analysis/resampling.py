"""Resampling whole seeds. A seed's samples are nested across n, so its cells have to move together."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.core.arrays import Floats

ALPHA = 0.05
RESAMPLES = 2000
FEWEST_SEEDS = 3


@lru_cache(maxsize=1)
def _bootstrap_counts(seeds: int) -> Floats:
    return np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES).astype(float)


def resampled_curves(
    scenario: Scenario, values: Floats, *, log: bool = False, row_variance: Floats | float = np.nan
) -> Floats:
    """The mean curve of ``values`` (sizes, seeds) in row 0, and bootstrap replicates of it below.

    Plain replicates vary too little when seeds are few, and far too little for splits of one table. So they are
    spread about the mean until their middle 95% is as wide as the t interval with the right standard error.
    A size with too few seeds has NaN replicates. With ``log``, all this is done to the logarithm of the mean.
    ``row_variance`` is ``Scenario.row_variance`` of the same values; without it a table's small sizes spread too far.
    """
    mean, variance, count = moments(values)
    weights = _bootstrap_counts(values.shape[-1])
    drawn = weights @ np.isfinite(values).T
    replicates = np.where(drawn > 0, weights @ np.nan_to_num(values).T / np.maximum(drawn, 1), mean)
    if log:
        mean, replicates = (np.log(np.where(x > 0, x, np.nan)) for x in (mean, replicates))
    freedom = np.where(count >= FEWEST_SEEDS, count - 1, np.nan)
    factor = scenario.variance_factor(count, variance, row_variance)
    spread = count * np.sqrt(factor / freedom) * stdtrit(freedom, ALPHA / 2) / ndtri(ALPHA / 2)
    return np.vstack([mean, mean + spread * (replicates - mean)])


def interval(statistic: Floats) -> dict[str, float]:
    """``estimate``, ``low`` and ``high``, from a statistic of each row of ``resampled_curves``."""
    low, high = np.nan, np.nan
    if not np.isnan(statistic).any():
        low, high = np.quantile(statistic[1:], [ALPHA / 2, 1 - ALPHA / 2], method="nearest")
    return {"estimate": float(statistic[0]), "low": float(low), "high": float(high)}
