"""Boosted trees beside the study's best estimator: a line for reference, outside the verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.paired import mean_of
from genvsdisc.analysis.verdict.evidence import known
from genvsdisc.analysis.verdict.record import LEVEL, Reference
from genvsdisc.core.metrics import deciding_metrics


def reference(records: Sequence[Mapping[str, Any]], scenario: Scenario, metric: str, label: str | None) -> Reference:
    """Summarise the trees' metrics on the first splits at the largest size, and test them against ``label``'s."""
    means: Any = {name: known(np.mean([own[name] for own in records])) for name in deciding_metrics("table")}
    found: Reference = means | {"splits": len(records), "features": int(records[0]["features"]), "comparison": None}
    metric = metric if means.get(metric) is not None else "error"
    if label is None:
        return found
    theirs = scenario.values[metric][scenario.estimators.index(label), :, : len(records)]
    test = mean_of(scenario, np.array([own[metric] for own in records]) - theirs)
    if np.isfinite(theirs[-1]).all():
        ahead = "reference" if scenario.definitions[metric].sign * test.mean[-1] < 0 else "estimator"
        found["comparison"] = {
            "metric": metric,
            "estimator": label,
            "mean": float(theirs[-1].mean()),
            "p_value": known(test.p_value()[-1]),
            "winner": ahead if test.p_value()[-1] < LEVEL else None,
        }
    return found
