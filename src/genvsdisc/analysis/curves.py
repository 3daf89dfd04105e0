"""A study's metrics as learning curves with one slot for each seed, and the two ways to measure their noise.

Summaries, comparisons and the verdict all use the t test ``mean_test``. Whatever is read off a whole curve uses the
bootstrap ``resampled_curves``, which resamples whole seeds because a seed's samples are nested across n.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.metrics import METRICS, Metric

# A difference that never varies has no t statistic. Six equal signs have a chance of 1 in 32.
FEWEST_IF_CONSTANT = 6
ALPHA = 0.05
RESAMPLES = 2000
FEWEST_SEEDS = 3


@dataclass(frozen=True)
class RowNoise:
    """The variance that a table's mean metrics have because its rows are a sample.

    Attributes
    ----------
    subjects : the table's independent units: its subjects, or its rows if it names none.
    covariance : for each metric, what they give to the estimators' means, (sizes, estimators, estimators).
    """

    subjects: float = np.inf
    covariance: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Splits:
    """The mean numbers of training and test rows at each size of a table study."""

    train_rows: Floats
    test_rows: Floats
    noise: RowNoise = RowNoise()


@dataclass(frozen=True, eq=False)
class Scenario:
    """One population: everything in a cell but n and the seed.

    Attributes
    ----------
    index : its place in the study, and the ``scenario`` column of the tables made from it.
    values : for each metric an array (estimators, sizes, seeds), NaN where a fit gave no finite value.
    splits : None where the seeds are independent draws, and not splits of one table.
    definitions : what each of the metrics is.
    """

    index: int
    settings: dict[str, Any]
    estimators: list[str]
    sizes: Ints
    values: dict[str, Floats]
    splits: Splits | None = None
    definitions: Mapping[str, Metric] = field(default_factory=lambda: METRICS)

    def of(self, metric: str, label: str) -> Floats:
        """Return one estimator's values, (sizes, seeds)."""
        return self.values[metric][self.estimators.index(label)]

    def row_variance(self, metric: str, a: str, b: str | None = None) -> Floats:
        """Return the variance that a table's rows give to a's mean, or to a's minus b's; NaN if unknown."""
        # A user's metric may have the name of one of ours.
        if self.splits is None or metric not in self.splits.noise.covariance or self.definitions[metric].path:
            return np.full(len(self.sizes), np.nan)
        i, covariance = self.estimators.index(a), self.splits.noise.covariance[metric]
        if b is None:
            # A row that is easy to classify is also good to learn from. In a difference that mostly cancels; in one
            # estimator's mean it does not, so the two effects get the largest covariance that they could have.
            share = self.splits.train_rows / (self.splits.train_rows + self.splits.test_rows)
            training = share * moments(self.values[metric][i])[1]
            return covariance[:, i, i] + 2 * np.sqrt(covariance[:, i, i] * training)
        j = self.estimators.index(b)
        return np.maximum(covariance[:, i, i] + covariance[:, j, j] - 2 * covariance[:, i, j], 0)

    def variance_factor(self, count: Any, variance: Any, row_variance: Any) -> Floats:
        """Return the factor from the ``variance`` between ``count`` seeds to the variance of their mean.

        Splits of one table are not independent, and the plain ``1 / count`` would name winners on noise. Two
        allowances each err on the safe side, so the smaller is used. Nadeau and Bengio's, test rows / training rows,
        takes all variance to come from the test rows, and is far too large when few rows train. The other is
        Hoeffding's bound for the training rows, of which two splits share only a part, plus the ``row_variance``.
        """
        independent = 1 / np.maximum(count, 1)
        if self.splits is None:
            return independent
        train, test = self.splits.train_rows, self.splits.test_rows
        hoeffding = train / (train + test) + row_variance / np.where(variance > 0, variance, np.nan)
        return independent + np.fmin(test / train, hoeffding)


def split_scenarios(
    metrics: pd.DataFrame,
    keys: Sequence[str],
    estimators: Sequence[str],
    names: Sequence[str],
    noises: Sequence[RowNoise] = (),
    definitions: Mapping[str, Metric] = METRICS,
) -> list[Scenario]:
    """Return the metrics ``names`` of each numbered scenario. A seed has the same slot in all of them.

    In a table study each scenario is a table, and ``noises`` has an entry for each where that is known.
    """
    seeds = np.unique(metrics["seed"])
    scenarios: list[Scenario] = []
    for index, rows in metrics.groupby("scenario"):
        sizes, size_slot = np.unique(rows["n"].to_numpy(np.int64), return_inverse=True)
        slots = pd.Index(estimators).get_indexer(rows["estimator"]), size_slot, np.searchsorted(seeds, rows["seed"])
        values = {}
        for name in names:
            column = rows[name].to_numpy(float, na_value=np.nan)
            values[name] = np.full((len(estimators), len(sizes), len(seeds)), np.nan)
            values[name][slots] = np.where(np.isfinite(column), column, np.nan)
        splits = None
        if "test_rows" in rows and rows["test_rows"].notna().any():
            train, test = rows.groupby("n")[["train_rows", "test_rows"]].mean().to_numpy(float, na_value=np.nan).T
            splits = Splits(train, test, noises[index] if index < len(noises) else RowNoise())
        settings = {key: rows[key].iloc[0] for key in keys}
        scenarios.append(Scenario(int(index), settings, list(estimators), sizes, values, splits, definitions))
    return scenarios


def moments(values: Floats) -> tuple[Floats, Floats, Ints]:
    """Return the mean, variance and count over the last axis, leaving out NaN. Too few values give NaN."""
    count = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)
    variance = np.nansum((values - mean[..., None]) ** 2, axis=-1) / np.where(count > 1, count - 1, np.nan)
    return mean, variance, count


@dataclass(frozen=True)
class MeanTest:
    """The t test of a mean at each size.

    Attributes
    ----------
    variance, count : between the seeds, and how many have a value.
    df : the degrees of freedom, or NaN where there is too little to go on.
    standardised : each seed's distance from the mean in standard deviations, (sizes, seeds); 0 where it has no value.
    skewness : that of the mean.
    """

    mean: Floats
    se: Floats
    variance: Floats
    count: Ints
    df: Floats
    standardised: Floats
    skewness: Floats

    def interval(self, alpha: float | Floats) -> tuple[Floats, Floats]:
        """Return the ends of the confidence interval at the level ``alpha``."""
        critical = -stdtrit(self.df, alpha / 2)
        below, above = (_stretched(critical, side * self.skewness) * self.se for side in (-1, 1))
        return self.mean - below, self.mean + above

    def p_value(self) -> Floats:
        """Return the two-sided p-value, with no correction for skewness."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(self.mean == 0, 0.0, np.abs(self.mean) / self.se)
        return 2 * stdtr(self.df, -t)

    def within(self, margin: float, alpha: float | Floats) -> Bools:
        """Test equivalence within ± ``margin``, by two one-sided tests at the level ``alpha``."""
        low, high = self.interval(2 * alpha)
        return (low > -margin) & (high < margin)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def paired_difference(scenario: Scenario, metric: str, a: str, b: str) -> Floats:
    """Return a minus b, (sizes, seeds). Rounding error counts as zero, so equal rules have no winner."""
    first, second = scenario.of(metric, a), scenario.of(metric, b)
    return np.where(np.abs(first - second) <= 1e-12 * np.abs(first), 0.0, first - second)


def mean_test(scenario: Scenario, metric: str, a: str, b: str | None = None) -> MeanTest:
    """Test a's mean metric, or a's minus b's, paired by seed."""
    values = scenario.of(metric, a) if b is None else paired_difference(scenario, metric, a, b)
    return mean_of(scenario, values, scenario.row_variance(metric, a, b), scenario.definitions[metric].scale == "share")


def mean_of(scenario: Scenario, values: Floats, row_variance: Floats | float = np.nan, share: bool = False) -> MeanTest:
    """Test the mean of any ``values``, (sizes, seeds)."""
    mean, variance, count = moments(values)
    variance[variance <= (1e-12 * mean) ** 2] = 0
    standardised = np.nan_to_num((values - mean[:, None]) / np.sqrt(np.where(variance > 0, variance, np.nan))[:, None])
    se = np.sqrt(variance * scenario.variance_factor(count, variance, row_variance))
    if scenario.splits is None:
        df = np.where(np.where(variance > 0, count > 1, count >= FEWEST_IF_CONSTANT), count - 1, np.nan)
        skewness = (standardised**3).sum(axis=1) * np.sqrt(count) / np.maximum((count - 1) * (count - 2), 1)
        return MeanTest(mean, se, variance, count, df, standardised, skewness)
    if share:
        # One row changing sides moves a share by this much, so splits that all agree cannot claim certainty.
        se = np.maximum(se, 1 / (scenario.splits.train_rows + scenario.splits.test_rows))
    df = np.where(count > 1, np.minimum(count, scenario.splits.noise.subjects) - 1, np.nan)
    # The skewness between splits says nothing of that between tables.
    return MeanTest(mean, se, variance, count, df, standardised, np.zeros(len(mean)))


def _stretched(critical: Floats, skewness: Floats) -> Floats:
    """Return the critical value on the side of a long tail, by Hall's cubic transformation.

    A sample that misses the tail has both a wrong mean and a small variance, so plain t names false winners there.
    The short side keeps t's value.
    """
    skewness = np.maximum(skewness, 0)
    shifted = critical + skewness / 6
    root = np.cbrt(1 - skewness * shifted)
    return np.maximum(critical, 3 * shifted / (1 + root + root**2))


@lru_cache(maxsize=1)
def _bootstrap_counts(seeds: int) -> Floats:
    return np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES).astype(float)


def resampled_curves(
    scenario: Scenario, values: Floats, *, log: bool = False, row_variance: Floats | float = np.nan
) -> Floats:
    """Return the mean curve of ``values`` (sizes, seeds) in row 0, and bootstrap replicates below it.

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
    df = np.where(count >= FEWEST_SEEDS, count - 1, np.nan)
    factor = scenario.variance_factor(count, variance, row_variance)
    spread = count * np.sqrt(factor / df) * stdtrit(df, ALPHA / 2) / ndtri(ALPHA / 2)
    return np.vstack([mean, mean + spread * (replicates - mean)])


def interval(statistic: Floats) -> dict[str, float]:
    """Return the ``estimate``, ``low`` and ``high`` of a statistic of each row of ``resampled_curves``."""
    low, high = np.quantile(statistic[1:], [ALPHA / 2, 1 - ALPHA / 2], method="nearest")
    return {"estimate": float(statistic[0]), "low": float(low), "high": float(high)}
