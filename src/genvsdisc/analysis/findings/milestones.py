"""The sample sizes at which a learning curve reaches a target, or passes another."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.findings.interpolation import located
from genvsdisc.analysis.findings.record import Finding
from genvsdisc.analysis.paired import paired_difference
from genvsdisc.analysis.resampling import resampled_curves
from genvsdisc.core.arrays import Floats, Ints


def burn_ins(scenario: Scenario, target: float, metric: str = "error") -> Iterator[Finding]:
    """For each estimator, the n from which its mean stays at least as good as ``target``."""
    for label, values in zip(scenario.estimators, scenario.values.get(metric, ()), strict=False):
        known = np.isfinite(values).any(axis=1)
        sizes = scenario.sizes[known]
        if len(sizes) < 2 or np.isnan(target):
            continue
        curves = resampled_curves(scenario, values, row_variance=scenario.row_variance(metric, label))[:, known]
        gaps = scenario.definitions[metric].sign * (curves - target)
        yield settling(sizes, gaps, metric, label) | {"target": target}


def settling(sizes: Ints, gaps: Floats, metric: str, label: str) -> Finding:
    """The n from which a curve stays at zero or below, given the rows of ``resampled_curves`` less some level."""
    estimate, low, high = located(_last_descent, np.log(sizes), gaps)
    outcome = {0.0: "below_range", np.inf: "above_range"}.get(estimate, "measured")
    return Finding(
        finding="burn_in",
        metric=metric,
        estimator=label,
        outcome=outcome,
        estimate=estimate if outcome == "measured" else np.nan,
        low=np.minimum(low, sizes[-1]),
        high=np.maximum(high, sizes[0]),
        n_from=sizes[0],
        n_to=sizes[-1],
    )


def _last_descent(log_n: Floats, gaps: Floats) -> Floats:
    """Where each row falls to zero for good: 0 if it is never above, and infinity if it ends above."""
    above = gaps > 0
    last = np.minimum((above * np.arange(len(log_n), dtype=np.int32)).max(axis=1), len(log_n) - 2)
    rows = np.arange(len(gaps))
    before, after = gaps[rows, last], gaps[rows, last + 1]
    part = np.clip(before / np.where(before > after, before - after, 1), 0, 1)
    n = np.exp(log_n[last] + part * np.diff(log_n)[last])
    return np.select([np.isnan(gaps).any(axis=1), above[:, -1], ~above.any(axis=1)], [np.nan, np.inf, 0], n)


def crossings(scenario: Scenario, comparisons: pd.DataFrame, metric: str = "error") -> Iterator[Finding]:
    """Where ``estimator`` overtakes ``versus``.

    A crossing is ``measured`` between two sizes with opposite winners. Without those, curves that end in the other
    order than they began give one that is ``unresolved``.
    """
    rows = comparisons[(comparisons["scenario"] == scenario.index) & (comparisons["metric"] == metric)]
    for (a, b), pair in rows.groupby(["estimator_a", "estimator_b"], sort=False):
        difference = scenario.definitions[metric].sign * paired_difference(scenario, metric, a, b)
        known = np.isfinite(difference).any(axis=1)
        sizes, sign = scenario.sizes[known], np.sign(moments(difference)[0][known])
        settled = np.flatnonzero(pair["winner"].notna().to_numpy()[known])
        spans = [(i, j, "measured") for i, j in pairwise(settled) if sign[i] != sign[j]]
        apart = np.flatnonzero(sign)
        if not spans and len(apart) and sign[apart[0]] != sign[apart[-1]]:
            spans = [(apart[0], apart[-1], "unresolved")]
        for first, last, outcome in spans:
            curves = resampled_curves(scenario, difference, row_variance=scenario.row_variance(metric, a, b))
            lead = sign[first] * curves[:, known]
            estimate, low, high = located(_end_of_lead, np.log(sizes), lead, slice(first, last + 1))
            if outcome == "unresolved" and not np.isnan(low):
                # An end that has no winner leaves the crossing free to lie beyond it.
                low = low if (sign[settled] == sign[first]).any() else 0.0
                high = high if (sign[settled] == sign[last]).any() else np.inf
            overtakes, overtaken = (a, b) if sign[first] > 0 else (b, a)
            yield Finding(
                finding="crossing",
                metric=metric,
                estimator=overtakes,
                versus=overtaken,
                outcome=outcome,
                estimate=estimate,
                low=low,
                high=high,
                n_from=sizes[first],
                n_to=sizes[last],
            )


def _end_of_lead(log_n: Floats, lead: Floats) -> Floats:
    """The first n, moved on by the stretch of log n in which a row is positive: its root, if it has just one."""
    root = np.full(len(lead), log_n[0])
    for (left, right), width in zip(pairwise(lead.T), np.diff(log_n), strict=True):
        root += width * (np.maximum(left, 0) + np.maximum(right, 0)) / np.maximum(np.abs(left) + np.abs(right), 1e-300)
    return np.exp(root)
