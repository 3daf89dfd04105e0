"""Sensitivity, specificity, and ROC and calibration curves, all from held-out rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from genvsdisc.analysis.verdict.predictions import HeldOut
from genvsdisc.analysis.verdict.record import LEVEL, Threshold
from genvsdisc.core.arrays import Bools, Floats
from genvsdisc.core.rules import log_probabilities
from genvsdisc.tables.table import Table

ROC_COLUMNS = ["estimator", "class", "false_positive_rate", "sensitivity"]
CALIBRATION_COLUMNS = ["estimator", "class", "predicted", "observed", "low", "high", "rows"]
_RATES = np.linspace(0, 1, 101)
_MOST_BINS = 10
_ROWS_PER_BIN = 20


@dataclass(frozen=True)
class Diagnostics:
    """``rates`` has the sensitivity and specificity at ``threshold`` of each estimator that gives probabilities."""

    threshold: Threshold
    rates: dict[str, tuple[float, float]]
    roc: pd.DataFrame
    calibration: pd.DataFrame


def diagnose(table: Table, positive: int, estimators: Mapping[str, Iterable[HeldOut]]) -> Diagnostics:
    """From the predictions at one training size. Beyond two classes, each class has curves against the rest.

    The threshold is the positive class's share: a row passes it when its features speak for that class, however rare
    the class is. For true probabilities, that makes sensitivity plus specificity as large as it can be.
    """
    share = float(np.mean(table.y == positive))
    codes = [positive] if len(table.class_names) == 2 else range(len(table.class_names))
    rates, roc, calibration = {}, [], []
    for label, predictions in estimators.items():
        if not (splits := list(predictions)):
            continue
        calibrated = all(split.calibrated for split in splits)
        scores = [_scores(split, calibrated) for split in splits]
        rows = np.concatenate([split.rows for split in splits])
        for code in codes:
            names = {"estimator": label, "class": table.class_names[code]}
            own = [(score[:, code], table.y[split.rows] == code) for score, split in zip(scores, splits, strict=True)]
            if curves := [_roc(score, member) for score, member in own if 0 < member.sum() < len(member)]:
                roc.append(pd.DataFrame(names | {"false_positive_rate": _RATES, "sensitivity": np.mean(curves, 0)}))
            if calibrated:
                chances, member = np.exp(np.concatenate([score for score, _ in own])), table.y[rows] == code
                units = len(np.unique(rows if table.groups is None else table.groups[rows]))
                calibration.append(_calibration(chances, member, units).assign(**names))
                if code == positive and 0 < member.sum() < len(member):
                    called = chances >= share
                    rates[label] = float(called[member].mean()), float(1 - called[~member].mean())
    threshold = Threshold(positive=table.class_names[positive], probability=share)
    return Diagnostics(threshold, rates, _stacked(roc, ROC_COLUMNS), _stacked(calibration, CALIBRATION_COLUMNS))


def _scores(split: HeldOut, calibrated: bool) -> Floats:
    """(rows, classes), higher where the class is likelier: log-probabilities if the decisions are ``calibrated``."""
    decision = np.clip(split.decision, -1e300, 1e300)
    if calibrated:
        return log_probabilities(decision)
    return np.column_stack([-decision, decision]) if decision.ndim == 1 else decision


def _roc(scores: Floats, member: Bools) -> Floats:
    """The sensitivity at each of the false positive rates. Tied rows make a straight stretch."""
    _, rank = np.unique(-scores, return_inverse=True)
    false, true = (np.append(0, np.bincount(rank, rows).cumsum() / rows.sum()) for rows in (~member, member))
    return np.interp(_RATES, false, true)


def _calibration(chances: Floats, member: Bools, units: int) -> pd.DataFrame:
    """Bins with equally many predictions. Wilson's interval counts each of the ``units`` once, not once per split."""
    bins = int(np.clip(units // _ROWS_PER_BIN, 2, _MOST_BINS))
    edges = np.quantile(chances, np.arange(1, bins) / bins)
    binned = pd.DataFrame({"predicted": chances, "observed": member}).groupby(np.searchsorted(edges, chances))
    curve, rows, z = binned.mean(), binned.size() * units / len(chances), ndtri(1 - LEVEL / 2)
    centre = (curve["observed"] * rows + z**2 / 2) / (rows + z**2)
    reach = z * np.sqrt(curve["observed"] * (1 - curve["observed"]) * rows + z**2 / 4) / (rows + z**2)
    return curve.assign(
        low=(centre - reach).clip(0, curve["observed"]), high=(centre + reach).clip(curve["observed"], 1), rows=rows
    )


def _stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)
