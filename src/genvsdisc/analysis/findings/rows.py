"""The rows of findings.csv."""

from collections.abc import Iterable, Sequence

import pandas as pd

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.findings.milestones import burn_ins, crossings
from genvsdisc.analysis.findings.scaling import collapses, has_axes, rates
from genvsdisc.analysis.findings.targets import Target

TOO_CLOSE = "too close to call"
COLUMNS = (
    *("scenario", "n", "finding", "metric", "estimator", "versus", "outcome", "estimate", "low", "high"),
    *("more_seeds", "target", "n_from", "n_to", "axis"),
)
_TYPES = dict.fromkeys(("estimate", "low", "high", "more_seeds", "target"), "float64") | dict.fromkeys(
    ("scenario", "n", "n_from", "n_to"), "Int64"
)


def grouped_apart_from(scenarios: Iterable[Scenario], *free: str) -> list[list[Scenario]]:
    """The scenarios, in groups that agree on every setting but those named."""
    groups: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        rest = [value for key, value in scenario.settings.items() if key not in free]
        groups.setdefault(repr(rest), []).append(scenario)
    return list(groups.values())


def find(
    scenarios: Sequence[Scenario], comparisons: pd.DataFrame, target: Target, metrics: Sequence[str]
) -> pd.DataFrame:
    """Winners and crossings go by ``metrics``. A collapse is filed under the first scenario that it spans."""
    winners = comparisons[comparisons["metric"].isin(metrics)].rename(
        columns={"estimator_a": "estimator", "estimator_b": "versus", "difference": "estimate"}
    )
    outcome = winners["winner"].fillna(TOO_CLOSE).where(winners["count"] > 0, "no paired fits")
    rows = winners.assign(finding="winner", outcome=outcome).to_dict("records")
    for scenario in scenarios:
        found = [*burn_ins(scenario, target.value, target.metric)]
        found += [row for metric in metrics for row in crossings(scenario, comparisons, metric)]
        rows += [{**row, "scenario": scenario.index} for row in [*found, *rates(scenario)]]
    with_truth = [scenario for scenario in scenarios if "l2_error" in scenario.values and has_axes(scenario)]
    for group in grouped_apart_from(with_truth, "p", "s"):
        rows += [{**row, "scenario": group[0].index} for row in collapses(group)]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(_TYPES)
