"""Means over seeds."""

import numpy as np
import pandas as pd

# fit_seconds is left out, so that the summary depends on the config and the code alone.
SUMMARISED = (
    *("error", "excess_error", "balanced_error", "log_loss", "auc", "linf_error", "l2_error", "relative_l2_error"),
    *("true_positives", "false_positives", "precision", "recall", "exact_support", "selected", "penalty"),
)
_CELL = ["scenario", "n", "estimator"]


def measured(metrics: pd.DataFrame) -> list[str]:
    """The metrics that some fit has a value for, and ``error`` in any case."""
    return [name for name in SUMMARISED if name == "error" or (name in metrics and metrics[name].notna().any())]


def summarise(metrics: pd.DataFrame) -> pd.DataFrame:
    """One row per scenario, n, estimator and metric, with the fits behind it counted by their status."""
    names, status = measured(metrics), metrics["status"]
    trouble = {
        "fits": 1,
        "failed": ~status.isin(["ok", "separated", "not_converged"]),
        "separated": status == "separated",
        "not_converged": status == "not_converged",
    }
    numbers = {name: metrics[name].to_numpy(float, na_value=np.nan) for name in names}
    cells = metrics[_CELL].assign(**numbers, **trouble).groupby(_CELL, sort=False, observed=True)
    counts = cells[list(trouble)].sum()
    parts = [
        pd.DataFrame({"metric": name, "mean": cells[name].mean(), "se": cells[name].sem()})
        .assign(count=cells[name].count(), **counts)
        .reset_index()
        for name in names
    ]
    summary = pd.concat(parts, ignore_index=True)
    return summary.sort_values(["scenario", "n"], kind="stable", ignore_index=True)
