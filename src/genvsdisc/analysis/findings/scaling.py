"""How errors scale: exponents in n, the constants of the predicted rates, and the collapse of curves on one axis."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.findings.record import Finding, Kind
from genvsdisc.analysis.resampling import interval, resampled_curves
from genvsdisc.core.arrays import Floats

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


def has_axes(scenario: Scenario) -> bool:
    """Whether s log p is positive."""
    return bool(scenario.settings["p"] > 1 and scenario.settings["s"] > 0)


def rescaled_sizes(scenario: Scenario, axis: str) -> Floats:
    return scenario.sizes / AXES[axis](scenario.settings["p"], scenario.settings["s"])


def rates(scenario: Scenario) -> Iterator[Finding]:
    """The slope of log mean error on log n, and the mean error over its predicted rate.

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
            yield _measured("exponent", metric, label, curves @ x / (x @ x)) | {"n_from": first, "n_to": last}
            if metric in PREDICTED_AXIS and has_axes(scenario):
                axis = PREDICTED_AXIS[metric]
                constant = np.exp((curves + np.log(rescaled_sizes(scenario, axis)[used]) / 2).mean(axis=1))
                yield _measured("constant", metric, label, constant) | {"n_from": first, "n_to": last, "axis": axis}


def collapses(scenarios: Sequence[Scenario]) -> Iterator[Finding]:
    """How far apart the curves of scenarios that differ in p and s lie on each axis. Zero is one curve.

    It is the root mean square, over the range where curves overlap, of the standard deviation between them: of the
    logarithm for errors, and of the share itself for support recovery.
    """
    for metric in (*PREDICTED_AXIS, "recall", "exact_support"):
        if len(scenarios) < 2 or metric not in scenarios[0].values:
            continue
        for slot, label in enumerate(scenarios[0].estimators):
            curves = [resampled_curves(s, s.values[metric][slot], log=metric in PREDICTED_AXIS) for s in scenarios]
            for axis in AXES:
                spread = _spread([np.log(rescaled_sizes(s, axis)) for s in scenarios], curves)
                if spread is not None:
                    yield _measured("collapse", metric, label, spread) | {"axis": axis}


def _measured(kind: Kind, metric: str, label: str, statistic: Floats) -> Finding:
    estimate, low, high = interval(statistic).values()
    return Finding(
        finding=kind, metric=metric, estimator=label, outcome="measured", estimate=estimate, low=low, high=high
    )


def _spread(positions: list[Floats], curves: list[Floats]) -> Floats | None:
    grid = np.linspace(min(x[0] for x in positions), max(x[-1] for x in positions), 40)
    total, squares, count = np.zeros((len(curves[0]), 40)), np.zeros((len(curves[0]), 40)), np.zeros(40)
    for x, curve in zip(positions, curves, strict=True):
        known = np.isfinite(curve[0])
        if known.sum() > 1:
            weights = np.array([np.interp(grid, x[known], unit, left=0, right=0) for unit in np.eye(known.sum())])
            heights = curve[:, known] @ weights
            total += heights
            squares += np.square(heights, out=heights)
            count += weights.any(axis=0)
    shared = count > 1
    if not shared.any():
        return None
    variance = (squares[:, shared] - total[:, shared] ** 2 / count[shared]) / (count[shared] - 1)
    return np.sqrt(np.maximum(variance, 0).mean(axis=1))
