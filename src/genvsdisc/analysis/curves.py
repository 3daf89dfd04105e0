"""A study's metrics as learning curves, with one slot per seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.metrics import METRICS, Metric


@dataclass(frozen=True)
class RowNoise:
    """How much a table's mean metrics owe to which rows it happens to hold.

    Attributes
    ----------
    subjects : the table's independent units: its subjects, or its rows if it names none.
    covariance : for each metric, what they give to the estimators' means, (sizes, estimators, estimators).
    """

    subjects: int
    covariance: Mapping[str, Floats]


@dataclass(frozen=True)
class Splits:
    """The mean training and test rows at each size of a table study, and what ``RowNoise`` holds if that is known."""

    train_rows: Floats
    test_rows: Floats
    subjects: float = np.inf
    covariance: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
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

    def row_variance(self, metric: str, a: str, b: str | None = None) -> Floats:
        """The variance that a table's rows give to a's mean, or to a's minus b's, at each size; NaN if unknown."""
        if self.splits is None or metric not in self.splits.covariance:
            return np.full(len(self.sizes), np.nan)
        i, covariance = self.estimators.index(a), self.splits.covariance[metric]
        if b is None:
            # A row that is easy to classify is also good to learn from. In a difference that mostly cancels; in one
            # estimator's mean it does not, so the two effects get the largest covariance that they could have.
            share = self.splits.train_rows / (self.splits.train_rows + self.splits.test_rows)
            training = share * moments(self.values[metric][i])[1]
            return np.asarray(covariance[:, i, i] + 2 * np.sqrt(covariance[:, i, i] * training))
        j = self.estimators.index(b)
        return np.maximum(covariance[:, i, i] + covariance[:, j, j] - 2 * covariance[:, i, j], 0)

    def variance_factor(self, count: Any, variance: Any = np.nan, row_variance: Any = np.nan) -> Floats:
        """What turns the ``variance`` between ``count`` seeds, (..., sizes), into the variance of their mean.

        Splits of one table are not independent, and the plain ``1 / count`` would name winners on noise. Two
        allowances each err on the safe side, so the smaller is used. Nadeau and Bengio's, test rows / training rows,
        takes all variance to come from the test rows, and is far too large when few rows train. The other is
        Hoeffding's bound for the training rows, of which two splits share only a part, plus the ``row_variance``.
        """
        independent = 1 / np.maximum(count, 1)
        if self.splits is None:
            return np.asarray(independent)
        train, test = self.splits.train_rows, self.splits.test_rows
        hoeffding = train / (train + test) + row_variance / np.where(variance > 0, variance, np.nan)
        return np.asarray(independent + np.fmin(test / train, hoeffding))


def number_scenarios(metrics: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """``metrics`` with a column ``scenario`` that numbers the combinations of ``keys`` in order of appearance."""
    return metrics.assign(scenario=metrics.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup())


def split_scenarios(
    metrics: pd.DataFrame,
    keys: Sequence[str],
    estimators: Sequence[str],
    names: Sequence[str],
    row_noise: RowNoise | Sequence[RowNoise | None] | None = None,
    definitions: Mapping[str, Metric] = METRICS,
) -> list[Scenario]:
    """The metrics ``names`` of each numbered scenario. A seed has the same slot in all of them.

    Where the scenarios are several tables, each has its own ``row_noise``.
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
            splits = Splits(train, test)
            if noise := row_noise[len(scenarios)] if isinstance(row_noise, Sequence) else row_noise:
                # A user's metric may have the name of one of ours.
                known = {
                    name: c for name, c in noise.covariance.items() if name in names and not definitions[name].path
                }
                splits = Splits(train, test, noise.subjects, known)
        settings = {key: rows[key].iloc[0] for key in keys}
        scenarios.append(Scenario(int(index), settings, list(estimators), sizes, values, splits, definitions))
    return scenarios


def moments(values: Floats) -> tuple[Floats, Floats, Ints]:
    """Mean, variance and count over the last axis, leaving out NaN. Too few values give NaN, with no warning."""
    count = np.isfinite(values).sum(axis=-1)
    mean = np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)
    variance = np.nansum((values - mean[..., None]) ** 2, axis=-1) / np.where(count > 1, count - 1, np.nan)
    return mean, variance, count
