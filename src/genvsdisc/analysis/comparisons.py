"""Paired differences between estimators, with intervals that hold for all of a metric's comparisons at once."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.paired import FEWEST_IF_CONSTANT, MeanTest, mean_test
from genvsdisc.analysis.resampling import ALPHA, RESAMPLES
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.metrics import Metric

COLUMNS = (
    *("scenario", "n", "metric", "estimator_a", "estimator_b", "difference", "se", "count"),
    *("low", "high", "alpha", "winner", "more_seeds", "equivalent"),
)
POWER = 0.8
_FEWEST_TO_WEIGHT = 15


def compare(
    scenarios: Sequence[Scenario], margins: Mapping[str, float | None] | None = None, looks: int = 1
) -> pd.DataFrame:
    """One row per scenario, n, metric and pair of estimators.

    ``margins`` gives, by metric, the gap within which two estimators are ``equivalent``. Where seeds were added
    after several ``looks``, each look gets an equal share of the level.
    """
    if not scenarios or len(scenarios[0].estimators) < 2:
        return pd.DataFrame(columns=list(COLUMNS))
    families = [
        _compare_metric(scenarios, metric, (margins or {}).get(metric.name), looks)
        for metric in scenarios[0].definitions.values()
        if metric.compared and metric.name in scenarios[0].values
    ]
    return pd.concat(families).sort_values(["scenario", "n"], kind="stable", ignore_index=True)


def _compare_metric(scenarios: Sequence[Scenario], metric: Metric, margin: float | None, looks: int) -> pd.DataFrame:
    labels, tests, floors = [], [], []
    for scenario in scenarios:
        for a, b in combinations(scenario.estimators, 2):
            labels += [(scenario.index, n, metric.name, a, b) for n in scenario.sizes]
            tests.append(mean_test(scenario, metric.name, a, b))
            endless = np.full(len(scenario.sizes), np.inf)
            floors.append(
                scenario.variance_factor(endless, tests[-1].variance, scenario.row_variance(metric.name, a, b))
            )
    test = MeanTest(*(np.concatenate([getattr(each, part.name) for each in tests]) for part in fields(MeanTest)))
    fixed = np.full(len(labels), look_alpha(len(labels), looks))
    alpha = _per_comparison_alpha(test.standardised, test.count) if looks == 1 else fixed
    low, high = test.interval(alpha)
    table = pd.DataFrame(labels, columns=list(COLUMNS[:5]))
    table = table.assign(difference=test.mean, se=test.se, count=test.count, low=low, high=high, alpha=alpha)
    settled = (low > 0) | (high < 0)
    more = np.maximum(_seeds_to_settle(test.mean, test.variance, np.concatenate(floors), alpha) - test.count, 1)
    return table.assign(
        winner=table["estimator_a"].where(metric.sign * test.mean < 0, table["estimator_b"]).where(settled),
        more_seeds=np.where(settled, np.nan, more),
        equivalent=pd.array([None] * len(table) if margin is None else test.within(margin, alpha), dtype="boolean"),
    )


def look_alpha(comparisons: int, looks: int) -> float:
    """Bonferroni's level, which is known beforehand, so that what is settled at one look stays so as others go on."""
    return ALPHA / (comparisons * looks)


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


def _seeds_to_settle(mean: Floats, variance: Floats, floor: Floats, alpha: Floats) -> Floats:
    """The seeds in all that would name a winner with chance POWER, if the difference is as measured.

    ``floor`` is the variance factor that no number of seeds removes. NaN is an exact tie or too little to go on.
    """
    z = -ndtri(alpha / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        room = mean**2 / variance / (z + ndtri(POWER)) ** 2 - floor
        # z²/2 is the usual allowance for estimating the variance.
        seeds = np.where(room > 0, np.ceil(1 / room + z**2 / 2), np.inf)
    return np.where(np.isnan(room), np.nan, np.where(variance == 0, FEWEST_IF_CONSTANT, seeds))
