"""Means over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.paired import mean_test
from genvsdisc.core.metrics import METRICS, Metric

# The statuses of fits whose predictions count.
USABLE = ("ok", "separated", "not_converged", "not_a_minimiser")
_POINT = ["scenario", "n", "estimator"]


def measured(metrics: pd.DataFrame, definitions: Mapping[str, Metric] = METRICS) -> list[str]:
    """The summarised metrics that some fit has a value for, and ``error`` in any case."""
    names = [metric.name for metric in definitions.values() if metric.summarised]
    return [name for name in names if name == "error" or (name in metrics and metrics[name].notna().any())]


def summarise(metrics: pd.DataFrame, scenarios: Sequence[Scenario] = ()) -> pd.DataFrame:
    """One row per scenario, n, estimator and metric, with the fits behind it counted by their status.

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
