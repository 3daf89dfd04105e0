"""The rows of findings.csv: winners, rows to reach a target, crossings, rates, and the collapse of curves."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from genvsdisc.analysis.curves import Scenario, interval, moments, paired_difference, resampled_curves
from genvsdisc.core.arrays import Floats, Ints

TOO_CLOSE = "too close to call"
FINDING_COLUMNS = {
    **dict.fromkeys(("scenario", "n"), "Int64"),
    **dict.fromkeys(("finding", "metric", "estimator", "versus", "outcome"), object),
    **dict.fromkeys(("estimate", "low", "high", "more_seeds", "target"), float),
    **dict.fromkeys(("n_from", "n_to"), "Int64"),
    "axis": object,
}
# A row of findings.csv: an estimate with its 95% interval, measured over the sizes ``n_from`` to ``n_to``.
Finding = dict[str, Any]
_PARTS = 8
# A grid is coarse from this factor between sizes, and a step is this much steeper than its neighbours.
_COARSE, _STEP = 4, 3
# A curve bends most at its first sizes, and an end has a neighbour on one side only.
_AT_THE_ENDS = 2.5
# A mean error below this is a zero that went through floating point.
ROUNDING = 1e-14
# What divides n on each axis, given p and s.
AXES: dict[str, Callable[[float, float], float]] = {
    "n": lambda p, s: 1.0,
    "n / log p": lambda p, s: np.log(p),
    "n / (s log p)": lambda p, s: s * np.log(p),
}
# The theory has each error fall like 1/√x on its axis.
PREDICTED_AXIS = {"linf_error": "n / log p", "l2_error": "n / (s log p)"}


class Target(NamedTuple):
    """The level at which a study's burn-in is measured. It is NaN where nothing does better than guessing."""

    metric: str
    value: float


def grouped_apart_from(scenarios: Iterable[Scenario], *free: str) -> list[list[Scenario]]:
    """Group the scenarios that agree on every setting but those named."""
    groups: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        rest = [value for key, value in scenario.settings.items() if key not in free]
        groups.setdefault(repr(rest), []).append(scenario)
    return list(groups.values())


def find(
    scenarios: Sequence[Scenario], comparisons: pd.DataFrame, target: Target, metrics: Sequence[str]
) -> pd.DataFrame:
    """Return findings.csv. Winners and crossings go by ``metrics``; a collapse is filed under its first scenario."""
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
    return pd.DataFrame(rows, columns=list(FINDING_COLUMNS)).astype(FINDING_COLUMNS).infer_objects()


def guessing(metric: str, shares: Sequence[float]) -> float:
    """Return the best score of a rule that ignores the features, or NaN where that is not known."""
    return {
        "error": 1 - max(shares),
        "balanced_error": 1 - 1 / len(shares),
        "auc": 0.5,
        "brier": (1 - float(np.dot(shares, shares))) / (2 if len(shares) == 2 else 1),
        "log_loss": -float(np.dot(shares, np.log(shares))),
    }.get(metric, np.nan)


def shared_target(
    scenarios: Sequence[Scenario],
    metric: str,
    levels: Sequence[tuple[list[float], float]],
    target_error: float | None = None,
) -> Target:
    """Return the user's ``target_error``, or else a level that beats guessing in every scenario.

    ``levels`` has each scenario's class shares, and its Bayes error or NaN.

    The hardest scenario sets it, among those that can reach such a level. A scenario's best is its Bayes error, or
    without one the best mean of any estimator at any size; the worst mean then stands in for guessing, if it is better.
    """
    if target_error is not None:
        return Target("error", target_error)
    sign = scenarios[0].definitions[metric].sign
    bests, worsts, guesses = [], [], []
    for scenario, (shares, bayes_error) in zip(scenarios, levels, strict=True):
        guesses.append(np.nan if scenario.definitions[metric].path else sign * guessing(metric, shares))
        if metric == "error" and np.isfinite(bayes_error):
            bests.append(bayes_error)
            worsts.append(guesses[-1])
        elif metric in scenario.values:
            losses = sign * moments(scenario.values[metric])[0]
            bests.append(np.fmin.reduce(losses, axis=None))
            worsts.append(np.fmax.reduce(losses, axis=None))
    worst = np.fmin.reduce([*guesses, np.fmax.reduce([np.nan, *worsts])])
    reachable = [best for best in bests if best < worst - 1e-9]
    return Target(metric, sign * default_target(max(reachable), worst) if reachable else np.nan)


def default_target(best: float, worst: float) -> float:
    """Go a quarter of the way from the best loss to the worst, and round up unless that moves it far."""
    target = float(best + (worst - best) / 4)
    if not abs(target) > 0:
        return target
    step = 10.0 ** (np.floor(np.log10(abs(target))) - 1)
    rounded = round(float(np.ceil(target / step) * step), 12)
    return rounded if rounded <= best + (worst - best) / 3 else target


def burn_ins(scenario: Scenario, target: float, metric: str = "error") -> Iterator[Finding]:
    """Yield for each estimator the n from which its mean stays at least as good as ``target``."""
    for label, values in zip(scenario.estimators, scenario.values.get(metric, ()), strict=False):
        known = np.isfinite(values).any(axis=1)
        sizes = scenario.sizes[known]
        if len(sizes) < 2 or np.isnan(target):
            continue
        curves = resampled_curves(scenario, values, row_variance=scenario.row_variance(metric, label))[:, known]
        gaps = scenario.definitions[metric].sign * (curves - target)
        yield Finding(settling(sizes, gaps), finding="burn_in", metric=metric, estimator=label, target=target)


def settling(sizes: Ints, gaps: Floats) -> Finding:
    """Find the n from which a curve stays at zero or below, from the rows of ``resampled_curves`` less a level."""
    estimate, low, high = located(_last_descent, np.log(sizes), gaps)
    outcome = {0.0: "below_range", np.inf: "above_range"}.get(estimate, "measured")
    return Finding(
        outcome=outcome,
        estimate=estimate if outcome == "measured" else np.nan,
        low=np.minimum(low, sizes[-1]),
        high=np.maximum(high, sizes[0]),
        n_from=sizes[0],
        n_to=sizes[-1],
    )


def _last_descent(log_n: Floats, gaps: Floats) -> Floats:
    """Return where each row falls to zero for good: 0 if it is never above, infinity if it ends above."""
    above = gaps > 0
    last = np.minimum((above * np.arange(len(log_n))).max(axis=1), len(log_n) - 2)
    rows = np.arange(len(gaps))
    before, after = gaps[rows, last], gaps[rows, last + 1]
    part = np.clip(before / np.where(before > after, before - after, 1), 0, 1)
    n = np.exp(log_n[last] + part * np.diff(log_n)[last])
    return np.select([np.isnan(gaps).any(axis=1), above[:, -1], ~above.any(axis=1)], [np.nan, np.inf, 0], n)


def crossings(scenario: Scenario, comparisons: pd.DataFrame, metric: str = "error") -> Iterator[Finding]:
    """Yield the sizes at which ``estimator`` overtakes ``versus``, and at least one row for each pair.

    A crossing is ``measured`` between two sizes with opposite winners. An estimator is ``always`` ahead if its mean is
    never behind, and it wins somewhere. Any other pair is ``unresolved``, with an estimate if the means change order.
    """
    rows = comparisons[(comparisons["scenario"] == scenario.index) & (comparisons["metric"] == metric)]
    for (a, b), pair in rows.groupby(["estimator_a", "estimator_b"], sort=False):
        difference = scenario.definitions[metric].sign * paired_difference(scenario, metric, a, b)
        known = np.isfinite(difference).any(axis=1)
        sizes, sign = scenario.sizes[known], np.sign(moments(difference)[0][known])
        settled = np.flatnonzero(pair["winner"].notna().to_numpy()[known])
        spans = [(i, j, "measured") for i, j in pairwise(settled) if sign[i] != sign[j]]
        apart = np.flatnonzero(sign)
        if not spans and len(behind := apart[sign[apart] != sign[apart[-1:]]]):
            spans = [(behind[0], apart[-1], "unresolved")]
        if not spans:
            ahead, other = (b, a) if len(apart) and sign[apart[0]] > 0 else (a, b)
            outcome = "always" if len(settled) else "unresolved" if len(sizes) else "no paired fits"
            studied = {"n_from": sizes[0], "n_to": sizes[-1]} if len(sizes) else {}
            yield Finding(finding="crossing", metric=metric, estimator=ahead, versus=other, outcome=outcome, **studied)
        for first, last, outcome in spans:
            curves = resampled_curves(scenario, difference, row_variance=scenario.row_variance(metric, a, b))
            lead = sign[first] * curves[:, known]
            estimate, low, high = located(_end_of_lead, np.log(sizes), lead, slice(first, last + 1))
            if outcome == "unresolved" and not np.isnan(low):
                # An end that has no winner leaves the crossing free to lie beyond it.
                low = low if (sign[settled] == sign[first]).any() else 0.0
                high = high if (sign[settled[settled > first]] == sign[last]).any() else np.inf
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
    """Return the first n, moved on by the stretch of log n in which a row is positive: its root, if it has just one."""
    ahead, size = (part[:, :-1] + part[:, 1:] for part in (np.maximum(lead, 0), np.abs(lead)))
    return np.exp(log_n[0] + ahead / np.maximum(size, 1e-300) @ np.diff(log_n))


def located(
    locate: Callable[[Floats, Floats], Floats], log_n: Floats, curves: Floats, span: slice = slice(None)
) -> tuple[float, float, float]:
    """Read a size off the mean curve, joined by straight lines, with an interval that allows for noise and bends.

    Parameters
    ----------
    locate : given log n and curves in rows, the size that each shows. It never falls when a curve rises.
    curves : the rows of ``resampled_curves``.
    span : the sizes to search. Those outside still show how the curve bends.
    """
    first, stop, _ = span.indices(len(log_n))
    searched, x = curves[:, span], log_n[span]
    least, most = (bend[first : stop - 1] for bend in _bends(log_n, curves[0]))
    (fine, lowest), (_, highest) = _bent(x, searched, most), _bent(x, searched, least)
    estimate = float(locate(x, searched[:1])[0])
    return estimate, interval(locate(fine, lowest))["low"], interval(locate(fine, highest))["high"]


def _bends(log_n: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Return the least and the greatest second derivative to allow for between each two neighbouring sizes.

    That is the mean of the second differences at the two sizes, give or take the sum of their magnitudes; less on a
    finer grid, which measures the bend better, but never less than their distance. A straight line is always allowed.
    A coarse gap can also hide a bend that its neighbours do not show, as where logistic regression stops separating.
    So it is allowed one more, which would flatten the line at one end; that fades quickly as the grid gets finer.
    A stretch far steeper than those beside it is a step, which the grid cannot place: there any bend is allowed.
    """
    if len(log_n) == 2:
        return np.array([-np.inf]), np.array([np.inf])
    slopes, coarseness = np.diff(mean) / np.diff(log_n), np.diff(log_n) / np.log(_COARSE)
    second = 2 * np.diff(slopes) / (log_n[2:] - log_n[:-2])
    start, end = (_AT_THE_ENDS * np.abs(near).max() for near in (second[:2], second[-2:]))
    middle = np.r_[0, (second[1:] + second[:-1]) / 2, 0]
    uncertainty = (np.abs(second[1:]) + np.abs(second[:-1])) * np.minimum(coarseness[1:-1], 1)
    reach = np.r_[start, np.maximum(uncertainty, np.abs(np.diff(second))), end]
    reach += 2 * np.abs(slopes) / np.diff(log_n) * coarseness**4
    beside = np.pad(np.abs(slopes), 1)
    reach[np.abs(slopes) > _STEP * np.maximum(beside[:-2], beside[2:])] = np.inf
    return np.minimum(middle - reach, 0), np.maximum(middle + reach, 0)


def _bent(log_n: Floats, curves: Floats, bends: Floats) -> tuple[Floats, Floats]:
    """Return a finer grid, and the curves on it as parabolas with these second derivatives, kept between their ends."""
    # The outermost points lie next to the sizes, so that an unbounded bend spans the whole gap.
    t = np.r_[1e-9, np.arange(1, _PARTS) / _PARTS, 1 - 1e-9]
    widths, left, right = np.diff(log_n)[:, None], curves[:, :-1, None], curves[:, 1:, None]
    parabolas = left + t * (right - left) - bends[:, None] * widths**2 * t * (1 - t) / 2
    heights = parabolas.clip(np.minimum(left, right), np.maximum(left, right)).reshape(len(curves), -1)
    grid = np.r_[log_n[0], (log_n[:-1, None] + t * widths).ravel(), log_n[-1]]
    return grid, np.c_[curves[:, 0], heights, curves[:, -1]]


def has_axes(scenario: Scenario) -> bool:
    """Return whether s log p is positive."""
    return bool(scenario.settings["p"] > 1 and scenario.settings["s"] > 0)


def rescaled_sizes(scenario: Scenario, axis: str) -> Floats:
    return scenario.sizes / AXES[axis](scenario.settings["p"], scenario.settings["s"])


def rates(scenario: Scenario) -> Iterator[Finding]:
    """Yield the slope of log mean error on log n, and the mean error over its predicted rate.

    Both use the upper half of the range of log n, and at least three sizes, since a rate describes large samples.
    """
    log_n = np.log(scenario.sizes)
    upper = log_n >= min((log_n[0] + log_n[-1]) / 2 - 1e-9, log_n[-3:][0])
    for metric in ("excess_error", *PREDICTED_AXIS):
        for label, values in zip(scenario.estimators, scenario.values.get(metric, ()), strict=False):
            used = upper & (moments(values)[0] > ROUNDING)
            if used.sum() < 2:
                continue
            curves, x = resampled_curves(scenario, values, log=True)[:, used], log_n[used] - log_n[used].mean()
            first, last = scenario.sizes[used][[0, -1]]
            row = Finding(metric=metric, estimator=label, outcome="measured", n_from=first, n_to=last)
            yield Finding(row, finding="exponent", **interval(curves @ x / (x @ x)))
            if metric in PREDICTED_AXIS and has_axes(scenario):
                axis = PREDICTED_AXIS[metric]
                constant = np.exp((curves + np.log(rescaled_sizes(scenario, axis)[used]) / 2).mean(axis=1))
                yield Finding(row, finding="constant", axis=axis, **interval(constant))


def collapses(scenarios: Sequence[Scenario]) -> Iterator[Finding]:
    """Yield how far apart the curves of scenarios that differ in p and s lie on each axis. Zero is one curve.

    It is the root mean square, over the range where curves overlap, of the standard deviation between them: of the
    logarithm for errors, and of the share itself for support recovery.
    """
    for metric in (*PREDICTED_AXIS, "recall", "exact_support"):
        if len(scenarios) < 2 or metric not in scenarios[0].values:
            continue
        for label in scenarios[0].estimators:
            curves = [resampled_curves(s, s.of(metric, label), log=metric in PREDICTED_AXIS) for s in scenarios]
            for axis in AXES:
                spread = _spread([np.log(rescaled_sizes(s, axis)) for s in scenarios], curves)
                if spread is not None:
                    yield Finding(
                        finding="collapse",
                        metric=metric,
                        estimator=label,
                        outcome="measured",
                        axis=axis,
                        **interval(spread),
                    )


def _spread(positions: list[Floats], curves: list[Floats]) -> Floats | None:
    grid = np.linspace(min(x[0] for x in positions), max(x[-1] for x in positions), 40)
    heights = []
    for x, curve in zip(positions, curves, strict=True):
        if (known := np.isfinite(curve[0])).sum() > 1:
            weights = [np.interp(grid, x[known], unit, left=np.nan, right=np.nan) for unit in np.eye(known.sum())]
            heights.append(curve[:, known] @ weights)
    inside = np.isfinite([own[:1] for own in heights])
    if not (shared := inside.sum(axis=0).ravel() > 1).any():
        return None
    return np.sqrt(np.var(np.array(heights)[..., shared], axis=0, ddof=1, where=inside[..., shared]).mean(axis=1))
