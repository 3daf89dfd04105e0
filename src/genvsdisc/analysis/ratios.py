"""Ratios of two estimators' means, such as their relative efficiency."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.paired import mean_of
from genvsdisc.analysis.resampling import ALPHA

COLUMNS = ("scenario", "n", "metric", "estimator_a", "estimator_b", "ratio", "low", "high", "count")


def ratios(scenarios: Sequence[Scenario], looks: int = 1) -> pd.DataFrame:
    """The mean of a over that of b, on the seeds that both have, for each metric in which both are positive.

    Each interval covers with chance 95% by itself. It is the jackknife's t interval of the ratio's logarithm.
    """
    parts = [part for scenario in scenarios for part in _ratios(scenario, ALPHA / looks)]
    table = pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [np.empty(0)]) for name in COLUMNS})
    return table.dropna(subset="ratio").sort_values(["scenario", "n"], kind="stable", ignore_index=True)


def _ratios(scenario: Scenario, alpha: float) -> Iterator[dict[str, np.ndarray]]:
    for metric, values in scenario.values.items():
        if not (scenario.definitions[metric].compared or metric == "excess_error"):
            continue
        for (i, a), (j, b) in combinations(enumerate(scenario.estimators), 2):
            pair = values[[i, j]] + 0 * values[[j, i]]
            means, _, count = moments(pair)
            means[:, (means <= 0).any(axis=0)] = np.nan
            # The jackknife: how far leaving out each seed moves the logarithm of each mean.
            others = np.maximum(count[..., None] - 1, 1)
            moves = -others * np.log(np.maximum(1 - (pair / means[..., None] - 1) / others, 1e-12))
            test = mean_of(scenario, moves[0] - moves[1])
            ends = (test.mean, *test.interval(alpha))
            with np.errstate(over="ignore"):
                ratio, low, high = (means[0] / means[1] * np.exp(end - test.mean) for end in ends)
            named = (np.full(len(ratio), name) for name in (scenario.index, metric, a, b))
            index, *names = named
            yield dict(zip(COLUMNS, (index, scenario.sizes, *names, ratio, low, high, test.count), strict=True))
