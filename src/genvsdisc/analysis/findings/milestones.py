"""The sample sizes at which a learning curve reaches a target, or passes another. Curves are linear in log n."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.comparisons import paired_difference
from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.resampling import interval, resampled_curves
from genvsdisc.core.arrays import Floats


def default_target(best: float, worst: float) -> float:
    """A quarter of the way from the best error to the worst, rounded up to two digits unless that moves it far."""
    target = best + (worst - best) / 4
    if not target > 0:
        return target
    step = 10.0 ** (np.floor(np.log10(target)) - 1)
    rounded = round(float(np.ceil(target / step) * step), 12)
    return rounded if rounded <= best + (worst - best) / 3 else target


def burn_ins(scenario: Scenario, target: float) -> Iterator[dict[str, Any]]:
    """For each estimator, the n from which its mean error stays at or below ``target``."""
    for label, values in zip(scenario.estimators, scenario.values["error"], strict=True):
        known = np.isfinite(values).any(axis=1)
        sizes = scenario.sizes[known]
        if len(sizes) < 2 or np.isnan(target):
            continue
        found = interval(_last_descent(np.log(sizes), resampled_curves(scenario, values)[:, known] - target))
        outcome = {0.0: "below_range", np.inf: "above_range"}.get(found["estimate"], "measured")
        yield {
            "finding": "burn_in",
            "metric": "error",
            "estimator": label,
            "outcome": outcome,
            "estimate": found["estimate"] if outcome == "measured" else np.nan,
            "low": np.minimum(found["low"], sizes[-1]),
            "high": np.maximum(found["high"], sizes[0]),
            "target": target,
            "n_from": sizes[0],
            "n_to": sizes[-1],
        }


def _last_descent(log_n: Floats, gaps: Floats) -> Floats:
    """Where each row falls to zero for good: 0 if it is never above, and infinity if it ends above."""
    above = gaps > 0
    last = np.minimum(len(log_n) - 1 - above[:, ::-1].argmax(axis=1), len(log_n) - 2)
    rows = np.arange(len(gaps))
    before, after = gaps[rows, last], gaps[rows, last + 1]
    part = np.clip(before / np.where(before > after, before - after, 1), 0, 1)
    n = np.exp(log_n[last] + part * np.diff(log_n)[last])
    return np.select([np.isnan(gaps).any(axis=1), above[:, -1], ~above.any(axis=1)], [np.nan, np.inf, 0], n)


def crossings(scenario: Scenario, comparisons: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Where ``estimator`` overtakes ``versus`` in error.

    A crossing is ``measured`` between two sizes with opposite winners. Without those, curves that end in the other
    order than they began give one that is ``unresolved``.
    """
    rows = comparisons[(comparisons["scenario"] == scenario.index) & (comparisons["metric"] == "error")]
    for (a, b), pair in rows.groupby(["estimator_a", "estimator_b"], sort=False):
        difference = paired_difference(scenario, "error", a, b)
        sign = np.sign(moments(difference)[0])
        settled = np.flatnonzero(pair["winner"].notna())
        spans = [(i, j, "measured") for i, j in pairwise(settled) if sign[i] != sign[j]]
        apart = np.flatnonzero(np.abs(sign) == 1)
        if not spans and len(apart) and sign[apart[0]] != sign[apart[-1]]:
            spans = [(apart[0], apart[-1], "unresolved")]
        for first, last, outcome in spans:
            inside = first + np.flatnonzero(np.isfinite(sign[first : last + 1]))
            lead = sign[first] * resampled_curves(scenario, difference)[:, inside]
            found = interval(_end_of_lead(np.log(scenario.sizes[inside]), lead))
            if outcome == "unresolved" and not np.isnan(found["low"]):
                # An end that has no winner leaves the crossing free to lie beyond it.
                found["low"] = found["low"] if (sign[settled] == sign[first]).any() else 0.0
                found["high"] = found["high"] if (sign[settled] == sign[last]).any() else np.inf
            overtakes, overtaken = (a, b) if sign[first] > 0 else (b, a)
            yield found | {
                "finding": "crossing",
                "metric": "error",
                "estimator": overtakes,
                "versus": overtaken,
                "outcome": outcome,
                "n_from": scenario.sizes[first],
                "n_to": scenario.sizes[last],
            }


def _end_of_lead(log_n: Floats, lead: Floats) -> Floats:
    """The first n, moved on by the stretch of log n in which a row is positive: its root, if it has just one."""
    left, right = lead[:, :-1], lead[:, 1:]
    positive = (np.maximum(left, 0) + np.maximum(right, 0)) / np.maximum(np.abs(left) + np.abs(right), 1e-300)
    return np.exp(log_n[0] + positive @ np.diff(log_n))
