"""Paired differences between estimators, with intervals that hold for all of a metric's comparisons at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.resampling import ALPHA, RESAMPLES
from genvsdisc.core.arrays import Floats, Ints

COMPARED = ("error", "balanced_error", "log_loss", "auc", "linf_error", "l2_error", "relative_l2_error")
COLUMNS = (
    *("scenario", "n", "metric", "estimator_a", "estimator_b", "difference", "se", "count"),
    *("low", "high", "alpha", "winner", "more_seeds"),
)
POWER = 0.8
_FEWEST_TO_WEIGHT = 15
# A difference that never varies has no t statistic. Six equal signs have a chance of 1 in 32.
_FEWEST_IF_CONSTANT = 6


def paired_difference(scenario: Scenario, metric: str, a: str, b: str) -> Floats:
    """a minus b, (sizes, seeds). Rounding error counts as zero, lest it name a winner between two equal rules."""
    first, second = (scenario.values[metric][scenario.estimators.index(label)] for label in (a, b))
    return np.where(np.abs(first - second) <= 1e-12 * np.abs(first), 0.0, first - second)


def compare(scenarios: Sequence[Scenario], resolution: float = 0.0) -> pd.DataFrame:
    """One row per scenario, n, metric and pair of estimators.

    ``resolution`` is one row's share of a table: no standard error of a share of its rows is put below that.
    """
    if not scenarios or len(scenarios[0].estimators) < 2:
        return pd.DataFrame(columns=list(COLUMNS))
    families = [
        _compare_metric(scenarios, metric, 0.0 if metric == "log_loss" else resolution)
        for metric in COMPARED
        if metric in scenarios[0].values
    ]
    return pd.concat(families).sort_values(["scenario", "n"], kind="stable", ignore_index=True)


def _compare_metric(scenarios: Sequence[Scenario], metric: str, resolution: float) -> pd.DataFrame:
    labels, blocks, factors, floors = [], [], [], []
    for scenario in scenarios:
        for a, b in combinations(scenario.estimators, 2):
            labels += [(scenario.index, n, metric, a, b) for n in scenario.sizes]
            blocks.append(paired_difference(scenario, metric, a, b))
            factors.append(scenario.variance_factor(np.isfinite(blocks[-1]).sum(axis=1)))
            floors.append(scenario.variance_factor(np.full(len(scenario.sizes), np.inf)))
    differences = np.concatenate(blocks)
    mean, variance, count = moments(differences)
    variance[variance <= (1e-12 * mean) ** 2] = 0
    se = np.maximum(np.sqrt(variance * np.concatenate(factors)), resolution)
    standardised = np.nan_to_num(
        (differences - mean[:, None]) / np.sqrt(np.where(variance > 0, variance, np.nan))[:, None]
    )
    alpha = _per_comparison_alpha(standardised, count)
    usable = np.where(variance > 0, count > 1, count >= _FEWEST_IF_CONSTANT)
    critical = -stdtrit(np.where(usable, count - 1, np.nan), alpha / 2)
    lean = (standardised**3).sum(axis=1) * np.sqrt(count) / np.maximum((count - 1) * (count - 2), 1)
    low, high = mean - _stretched(critical, -lean) * se, mean + _stretched(critical, lean) * se
    table = pd.DataFrame(labels, columns=list(COLUMNS[:5]))
    table = table.assign(difference=mean, se=se, count=count, low=low, high=high, alpha=alpha)
    settled = (low > 0) | (high < 0)
    a_leads = mean > 0 if metric == "auc" else mean < 0
    more = np.maximum(_seeds_to_settle(mean, variance, np.concatenate(floors), alpha) - count, 1)
    return table.assign(
        winner=table["estimator_a"].where(a_leads, table["estimator_b"]).where(settled),
        more_seeds=np.where(settled, np.nan, more),
    )


def _per_comparison_alpha(standardised: Floats, count: Ints) -> Floats:
    """The level of each interval at which all of them cover together with chance 1 − ALPHA.

    It is the ALPHA quantile of the smallest p-value when whole seeds get random normal weights, which credits the
    dependence between cells. Comparisons with too few seeds to show that dependence get Bonferroni's level.
    """
    varies = standardised.any(axis=1)
    alpha = np.full(len(count), ALPHA / max(varies.sum(), 1))
    weighted = varies & (count >= _FEWEST_TO_WEIGHT)
    if weighted.any():
        weights = np.random.default_rng(0).standard_normal((RESAMPLES, standardised.shape[1]))
        rows = standardised[weighted] / np.sqrt(count[weighted, None] - 1)
        largest = np.max(
            [np.abs(weights @ rows[i : i + 1000].T).max(axis=1) for i in range(0, len(rows), 1000)], axis=0
        )
        share = ALPHA * weighted.sum() / varies.sum()
        alpha[weighted] = np.clip(2 * ndtr(-np.quantile(largest, 1 - share)), alpha[0], share)
    return alpha


def _stretched(critical: Floats, lean: Floats) -> Floats:
    """The critical value on the side of a long tail, by Hall's cubic transformation; ``lean`` is skewness / √seeds.

    A sample that misses the tail has both a wrong mean and a small variance, so plain t names false winners there.
    The short side keeps t's value.
    """
    lean = np.maximum(lean, 0)
    shifted = critical + lean / 6
    root = np.cbrt(1 - lean * shifted)
    return np.maximum(critical, 3 * shifted / (1 + root + root**2))


def _seeds_to_settle(mean: Floats, variance: Floats, floor: Floats, alpha: Floats) -> Floats:
    """The seeds in all that would name a winner with chance POWER, if the difference is as measured.

    ``floor`` is the variance factor that no number of seeds removes. NaN is an exact tie or too little to go on.
    """
    z = -ndtri(alpha / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        room = mean**2 / variance / (z + ndtri(POWER)) ** 2 - floor
        # z²/2 is the usual allowance for estimating the variance.
        seeds = np.where(room > 0, np.ceil(1 / room + z**2 / 2), np.inf)
    return np.where(np.isnan(room), np.nan, np.where(variance == 0, _FEWEST_IF_CONSTANT, seeds))
