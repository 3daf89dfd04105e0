"""ROC and calibration curves of the calibrated estimators, from held-out rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from genvsdisc.analysis.verdict.calibration import Predictions
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.analysis.verdict.scores import log_odds
from genvsdisc.core.arrays import Bools, Floats, Ints
from genvsdisc.tables.table import Table

_COLUMNS = {
    "roc": ["estimator", "class", "false_positive_rate", "sensitivity"],
    "calibration": ["estimator", "class", "predicted", "observed", "low", "high", "rows"],
}
_RATES = np.linspace(0, 1, 101)
# The bins narrow towards 0 and 1, so that an extreme probability is never averaged with moderate ones.
_EDGES = logit([0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999])


def diagnostic_curves(table: Table, positive: int, estimators: Mapping[str, Predictions]) -> dict[str, pd.DataFrame]:
    """The tables ``roc`` and ``calibration``. Beyond two classes, each class has curves against the rest."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for label, (logits, rows, weights) in estimators.items():
        subjects = rows if table.groups is None else table.groups[rows]
        for code in [positive] if len(table.class_names) == 2 else range(len(table.class_names)):
            names = {"estimator": label, "class": table.class_names[code]}
            odds, member = log_odds(logits, code), table.y[rows] == code
            false, true, _ = roc_curve(member, odds, sample_weight=weights)
            curve = {"false_positive_rate": _RATES, "sensitivity": np.interp(_RATES, false, true)}
            parts["roc"].append(pd.DataFrame(names | curve))
            parts["calibration"].append(_calibration(odds, member, weights, subjects).assign(**names))
    return {
        name: pd.concat(parts[name] or [pd.DataFrame()], ignore_index=True).reindex(columns=columns)
        for name, columns in _COLUMNS.items()
    }


def _calibration(odds: Floats, member: Bools, weights: Floats, subjects: Ints) -> pd.DataFrame:
    """A row for each bin that holds a prediction. Wilson's interval counts a subject once, not once per split."""
    bins, curve, per_row = np.searchsorted(_EDGES, odds), [], len(np.unique(subjects)) / weights.sum()
    for inside in (bins == code for code in np.unique(bins)):
        predicted, observed = np.average([expit(odds[inside]), member[inside]], axis=1, weights=weights[inside])
        count = max(round(rows := per_row * weights[inside].sum()), 1)
        low, high = binomtest(round(observed * count), count).proportion_ci(1 - LEVEL, "wilson")
        curve.append((predicted, observed, min(low, observed), max(high, observed), rows))
    return pd.DataFrame(curve, columns=_COLUMNS["calibration"][2:])
