"""A study's metrics as learning curves, with one slot per seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.verdict.corrected import corrected_variance_factor
from genvsdisc.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Scenario:
    """One population: everything in a cell but n and the seed.

    Attributes
    ----------
    index : its place in the study, and the ``scenario`` column of the tables made from it.
    values : for each metric an array (estimators, sizes, seeds), NaN where a fit gave no finite value.
    split_rows : for a table, the mean training and test rows at each size, (2, sizes).
    """

    index: int
    settings: dict[str, Any]
    estimators: list[str]
    sizes: Ints
    values: dict[str, Floats]
    split_rows: Floats | None = None

    def variance_factor(self, count: Any) -> Floats:
        """What turns the variance between ``count`` seeds, (..., sizes), into the variance of their mean."""
        count = np.maximum(count, 1)
        if self.split_rows is None:
            return 1 / count
        return np.asarray(corrected_variance_factor(count, *self.split_rows))


def number_scenarios(metrics: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """``metrics`` with a column ``scenario`` that numbers the combinations of ``keys`` in order of appearance."""
    return metrics.assign(scenario=metrics.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup())


def split_scenarios(
    metrics: pd.DataFrame, keys: Sequence[str], estimators: Sequence[str], names: Sequence[str]
) -> list[Scenario]:
    """The metrics ``names`` of each numbered scenario. A seed has the same slot in all of them."""
    seeds = np.unique(metrics["seed"])
    scenarios = []
    for index, rows in metrics.groupby("scenario"):
        sizes, size_slot = np.unique(rows["n"].to_numpy(np.int64), return_inverse=True)
        slots = pd.Index(estimators).get_indexer(rows["estimator"]), size_slot, np.searchsorted(seeds, rows["seed"])
        values = {}
        for name in names:
            column = rows[name].to_numpy(float, na_value=np.nan)
            values[name] = np.full((len(estimators), len(sizes), len(seeds)), np.nan)
            values[name][slots] = np.where(np.isfinite(column), column, np.nan)
        split_rows = None
        if "test_rows" in rows and rows["test_rows"].notna().any():
            split_rows = rows.groupby("n")[["train_rows", "test_rows"]].mean().to_numpy(float, na_value=np.nan).T
        settings = {key: rows[key].iloc[0] for key in keys}
        scenarios.append(Scenario(int(index), settings, list(estimators), sizes, values, split_rows))
    return scenarios


def moments(values: Floats) -> tuple[Floats, Floats, Ints]:
    """Mean, variance and count over the last axis, leaving out NaN. Too few values give NaN, with no warning."""
    count = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)
    variance = np.nansum((values - mean[..., None]) ** 2, axis=-1) / np.where(count > 1, count - 1, np.nan)
    return mean, variance, count
