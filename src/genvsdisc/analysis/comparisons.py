"""The rows of summary.csv, comparisons.csv and ratios.csv, and the rules for when to stop adding seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from genvsdisc.analysis.curves import (
    ALPHA,
    FEWEST_IF_CONSTANT,
    RESAMPLES,
    MeanTest,
    Scenario,
    mean_of,
    mean_test,
    moments,
)
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.core.metrics import METRICS, Metric

# The statuses of fits whose predictions count.
USABLE = ("ok", "separated", "not_converged", "not_a_minimiser")
_POINT = ["scenario", "n", "estimator"]
_PAIR = ["scenario", "n", "metric", "estimator_a", "estimator_b"]
COMPARISON_COLUMNS = [*_PAIR, "difference", "se", "count", "low", "high", "alpha", "winner", "more_seeds", "equivalent"]
POWER = 0.8
_FEWEST_TO_WEIGHT = 15


def measured(metrics: pd.DataFrame, definitions: Mapping[str, Metric] = METRICS) -> list[str]:
    """Return the summarised metrics that some fit has a value for, and ``error`` in any case."""
    names = [metric.name for metric in definitions.values() if metric.summarised]
    return [name for name in names if name == "error" or (name in metrics and metrics[name].notna().any())]


def summarise(metrics: pd.DataFrame, scenarios: Sequence[Scenario] = ()) -> pd.DataFrame:
    """Return a row for each scenario, n, estimator and metric, with the fits counted by their status.

    ``se`` is between the seeds. For a table's ``scenarios``, that says only how well the splits have measured this
    table; ``corrected_se`` also allows for which rows it holds, and so speaks of new ones. In a simulation they agree.
    """
    names, status = measured(metrics, scenarios[0].definitions if scenarios else METRICS), metrics["status"]
    trouble = {
        "fits": 1,
        "failed": ~status.isin(USABLE),
        "separated": status == "separated",
        "not_converged": status == "not_converged",
    }
    numbers = {name: metrics[name].to_numpy(float, na_value=np.nan) for name in names}
    cells = metrics[_POINT].assign(**numbers, **trouble).groupby(_POINT, sort=False, observed=True)
    counts = cells[list(trouble)].sum()
    parts = [
        pd.DataFrame({"metric": name, "mean": cells[name].mean(), "se": cells[name].sem()})
        .assign(count=cells[name].count(), **counts)
        .reset_index()
        for name in names
    ]
    summary = pd.concat(parts, ignore_index=True)
    corrected = {
        (scenario.index, n, label, name): se
        for scenario in scenarios
        if scenario.splits
        for label in scenario.estimators
        for name in scenario.values
        for n, se in zip(scenario.sizes, mean_test(scenario, name, label).se, strict=True)
    }
    points = summary[[*_POINT, "metric"]].itertuples(index=False, name=None)
    summary["corrected_se"] = [corrected.get(point, se) for point, se in zip(points, summary["se"], strict=True)]
    return summary.sort_values(["scenario", "n"], kind="stable", ignore_index=True)


def compare(
    scenarios: Sequence[Scenario], margins: Mapping[str, float | None] | None = None, looks: int = 1
) -> pd.DataFrame:
    """Return a row for each scenario, n, metric and pair, with simultaneous intervals within each metric.

    ``margins`` gives, by metric, the gap within which two estimators are ``equivalent``. Where seeds were added
    after several ``looks``, each look gets an equal share of the level.
    """
    if not scenarios or len(scenarios[0].estimators) < 2:
        return pd.DataFrame(columns=COMPARISON_COLUMNS)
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
    table = pd.DataFrame(labels, columns=_PAIR)
    table = table.assign(difference=test.mean, se=test.se, count=test.count, low=low, high=high, alpha=alpha)
    settled = (low > 0) | (high < 0)
    more = np.maximum(_seeds_to_settle(test.mean, test.variance, np.concatenate(floors), alpha) - test.count, 1)
    return table.assign(
        winner=table["estimator_a"].where(metric.sign * test.mean < 0, table["estimator_b"]).where(settled),
        more_seeds=np.where(settled, np.nan, more),
        equivalent=pd.array([None] * len(table) if margin is None else test.within(margin, alpha), dtype="boolean"),
    )


def turned(rows: pd.DataFrame, exchanged: dict[str, str], negated: list[str]) -> pd.DataFrame:
    """Return comparisons the other way round: pairs of columns change places, and differences change sign."""
    swapped = rows.rename(columns=exchanged | {b: a for a, b in exchanged.items()})[rows.columns]
    return swapped.assign(**{name: 0.0 - swapped[name] for name in negated})  # A plain minus would make −0.


def look_alpha(comparisons: int, looks: int) -> float:
    """Return Bonferroni's level. It is known beforehand, so what is settled at one look stays settled."""
    return ALPHA / (comparisons * looks)


def _per_comparison_alpha(standardised: Floats, count: Ints) -> Floats:
    """Return the level of each interval at which all of them cover together with chance 1 − ALPHA.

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
    """Return the total of seeds that would name a winner with chance POWER, at the measured difference.

    ``floor`` is the variance factor that no number of seeds removes. NaN is an exact tie or too little to go on.
    """
    z = -ndtri(alpha / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        room = mean**2 / variance / (z + ndtri(POWER)) ** 2 - floor
        # z²/2 is the usual allowance for estimating the variance.
        seeds = np.where(room > 0, np.ceil(1 / room + z**2 / 2), np.inf)
    return np.where(np.isnan(room), np.nan, np.where(variance == 0, FEWEST_IF_CONSTANT, seeds))


def ratios(scenarios: Sequence[Scenario], looks: int = 1) -> pd.DataFrame:
    """Return the mean of a over that of b, on the seeds that both have, wherever both means are positive.

    Each interval covers with chance 95% by itself. It is the jackknife's t interval of the ratio's logarithm.
    """
    rows = [
        (scenario.index, n, metric, a, b, *found)
        for scenario in scenarios
        for metric in scenario.values
        if scenario.definitions[metric].compared or metric == "excess_error"
        for a, b in combinations(scenario.estimators, 2)
        for n, *found in zip(scenario.sizes, *_ratio(scenario, metric, a, b, ALPHA / looks), strict=True)
    ]
    columns = [*_PAIR, "ratio", "low", "high", "count"]
    table = pd.DataFrame(rows or np.empty((0, len(columns))), columns=columns).dropna(subset="ratio")
    return table.sort_values(["scenario", "n"], kind="stable", ignore_index=True)


def _ratio(scenario: Scenario, metric: str, a: str, b: str, alpha: float) -> list[np.ndarray]:
    pair = np.array([scenario.of(metric, a), scenario.of(metric, b)])
    pair += 0 * pair[::-1]  # A seed that one lacks is dropped from both.
    means, _, count = moments(pair)
    means[:, (means <= 0).any(axis=0)] = np.nan
    # The jackknife: how far leaving out each seed moves the logarithm of each mean.
    others = np.maximum(count[..., None] - 1, 1)
    moves = -others * np.log(np.maximum(1 - (pair / means[..., None] - 1) / others, 1e-12))
    test = mean_of(scenario, moves[0] - moves[1])
    with np.errstate(over="ignore"):
        return [*(means[0] / means[1] * np.exp([test.mean, *test.interval(alpha)] - test.mean)), test.count]


def unsettled(scenario: Scenario, metric: str, going: Bools, alpha: float, margin: float | None) -> Bools:
    """Return which of the cells still ``going``, (estimators, sizes), are in a comparison that is open."""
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
    """Return which of the cells still ``going`` have a mean whose standard error is above ``se``."""
    tests = [mean_test(scenario, metric, label) for label in scenario.estimators]
    return going & np.array([(test.count > 0) & ~(test.se <= se) for test in tests])
