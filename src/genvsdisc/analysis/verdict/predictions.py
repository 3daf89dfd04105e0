"""A table's held-out predictions, and how much the mean metrics owe to which rows the table holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from genvsdisc.analysis.curves import RowNoise
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.core.metrics import METRICS
from genvsdisc.evaluation.held_out import row_values
from genvsdisc.tables.preparation import subjects_of
from genvsdisc.tables.table import Table


class HeldOut(NamedTuple):
    """One fit's decisions on the ``rows`` that it left out. They are ``calibrated`` if they are log-odds.

    ``centre`` and ``spread`` are the mean and the deviation of the class scores that it gave to its training rows.
    """

    train_size: int
    rows: Ints
    decision: Floats
    calibrated: bool
    centre: Floats
    spread: float


def row_noise(table: Table, sizes: Sequence[int], estimators: Iterable[Iterable[HeldOut]]) -> RowNoise:
    """From each estimator's predictions, in the study's order of estimators and with ``sizes`` rising.

    A row's influence on a metric is averaged over the splits that test it, and summed within its subject. The
    covariance of those sums between subjects, over the number of subjects, is that of a mean of independent terms.
    """
    names = [metric.name for metric in METRICS.values() if metric.function]
    subjects, holds = subjects_of(table.sample())
    influences = np.zeros((len(names), len(sizes), 0, len(holds)))
    tested = np.zeros((len(sizes), len(table.y)), bool)
    # Decisions can be so sure and so wrong that a log-loss overflows; its covariance is then unknown.
    with np.errstate(over="ignore", invalid="ignore"):
        for predictions in estimators:
            by_row, times = _mean_influence(table, sizes, names, predictions)
            by_subject = np.apply_along_axis(lambda rows: np.bincount(subjects, rows), -1, by_row)
            influences = np.concatenate([influences, by_subject[:, :, None]], axis=2)
            tested |= times > 0
        seen = np.array([len(np.unique(subjects[rows])) for rows in tested])
        scale = len(holds) / len(table.y) ** 2 / np.where(seen > 1, seen - 1, np.nan)
        covariance = influences @ influences.swapaxes(-1, -2) * scale[:, None, None]
    return RowNoise(len(holds), dict(zip(names, np.where(np.isfinite(covariance), covariance, np.nan), strict=True)))


def _mean_influence(
    table: Table, sizes: Sequence[int], names: list[str], predictions: Iterable[HeldOut]
) -> tuple[Floats, Floats]:
    """(metrics, sizes, rows), and how often each row was tested at each size."""
    sums, times = np.zeros((len(names), len(sizes), len(table.y))), np.zeros((len(sizes), len(table.y)))
    for size, rows, decision, calibrated, _, _ in predictions:
        at, values = sizes.index(size), row_values(decision, table.y[rows], calibrated)
        times[at, rows] += 1
        for total, name in zip(sums, names, strict=True):
            total[at, rows] += values[name] - values[name].mean()
    return sums / np.maximum(times, 1), times
