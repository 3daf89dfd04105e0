"""Burn-in, in the paper's two senses: the flat start of a curve in Figure 2, and the n from which a rate holds.

Neither is the n that reaches a target error, which findings.csv files under ``burn_in``.
"""

from collections.abc import Iterator
from functools import partial
from math import isclose, log, sqrt
from types import SimpleNamespace

import numpy as np

from genvsdisc.analysis.claims.duels import FIGURE2_PENALTY, balanced, is_lasso, is_raw, is_thresholded
from genvsdisc.analysis.claims.verdicts import Pieces, outside, verdict_on_all
from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.findings.milestones import settling
from genvsdisc.analysis.findings.record import Finding
from genvsdisc.analysis.findings.rows import grouped_apart_from
from genvsdisc.analysis.resampling import resampled_curves
from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import listed, number, with_interval
from genvsdisc.core.arrays import Floats

# A burn-in depends on s if it grows faster than this power of it: a factor 2 over Figure 2's range of s.
GROWTH = 0.25
# That there is no burn-in counts only in a study that starts this early.
EARLY = 100
# A fit with this error is guessing.
GUESSING = 0.499
# An error follows its rate while it stays within this factor of it, and must do so over this range of n at least.
BAND, STRETCH = 1.5, 16
# The corollaries need a penalty that keeps false entries out.
PRECISION = 0.5
# Two constants within this factor count as the same.
SAME = 1.25

Ends = tuple[Scenario, Scenario]
# A sweep's ends, and the burn-in at each.
Case = tuple[Ends, Finding, Finding]


def _sweeps(analysis: Analysis, *, fixed_coefficients: bool) -> Iterator[Ends]:
    """The sparsest and densest of each sweep of s, at one distance between the means or at one size of coefficient."""

    def size(scenario: Scenario) -> float:
        distance = float(analysis.setting(scenario, "distance", 2.0))
        return distance / sqrt(scenario.settings["s"]) if fixed_coefficients else distance

    even = balanced(analysis)
    scenarios = [s for s in analysis.scenarios if s.index in even and s.settings["s"] > 0 and len(s.sizes) > 1]
    for group in grouped_apart_from(scenarios, "s", "distance"):
        group.sort(key=lambda scenario: scenario.settings["s"])
        while group:
            alike = [scenario for scenario in group if isclose(size(scenario), size(group[0]), rel_tol=1e-3)]
            group = [scenario for scenario in group if scenario.index not in {s.index for s in alike}]
            if alike[-1].settings["s"] > alike[0].settings["s"]:
                yield alike[0], alike[-1]


def _values(scenario: Scenario, label: str, metric: str) -> Floats:
    return scenario.values[metric][scenario.estimators.index(label)]


def _end_of_plateau(scenario: Scenario, label: str) -> Finding:
    """The n from which most fits do better than guessing."""
    errors = _values(scenario, label, "error")
    guesses = np.where(np.isnan(errors), np.nan, errors >= GUESSING)
    return settling(scenario.sizes, resampled_curves(scenario, guesses) - 0.5, "error", label)


def _onset_of_rate(scenario: Scenario, label: str, metric: str, *, either_side: bool) -> Finding:
    """The n from which the error times √n stays near its value at the largest n, or else only not above it."""
    sizes = scenario.sizes
    scaled = resampled_curves(scenario, _values(scenario, label, metric), log=True) + np.log(sizes) / 2
    gaps = scaled - scaled[:, -1:]
    found = settling(sizes, (np.abs(gaps) if either_side else gaps) - log(BAND), metric, label)
    if found["estimate"] > (latest := sizes[-1] // STRETCH):
        found.update({"outcome": "above_range", "low": min(found["low"], latest), "high": np.inf, "n_to": latest})
    return found


def _onsets(sweeps: list[Ends], label: str, metric: str, *, either_side: bool) -> list[Case]:
    onset = partial(_onset_of_rate, label=label, metric=metric, either_side=either_side)
    return [((a, b), onset(a), onset(b)) for a, b in sweeps]


def _growth(ends: Ends, sparse: Finding, dense: Finding) -> tuple[bool, bool]:
    """Whether a burn-in surely grows with s, and whether it surely does not, if both intervals hold."""
    limit = (ends[1].settings["s"] / ends[0].settings["s"]) ** GROWTH
    return bool(dense["low"] > limit * sparse["high"]), bool(dense["high"] < limit * sparse["low"])


def _is_absent(found: Finding) -> bool:
    return bool(found["high"] <= found["n_from"] <= EARLY)


def _at_both(analysis: Analysis, cases: list[Case]) -> str:
    def at(scenario: Scenario, found: Finding) -> str:
        return f"{with_interval(SimpleNamespace(**found))} at {analysis.describe(scenario.index)}"

    return listed([f"{at(ends[0], sparse)}, and {at(ends[1], dense)}" for ends, sparse, dense in cases], 2)


def _verdict(info: EstimatorInfo, cases: list[Case], late: list[bool]) -> str:
    """``late`` says in which cases a growth would count against the generative estimator."""
    grows, level = zip(*(_growth(*case) for case in cases), strict=True)
    if is_lasso(info):
        return verdict_on_all(grows, level)
    return verdict_on_all([flat or _is_absent(case[2]) for flat, case in zip(level, cases, strict=True)], late)


def plateaus(analysis: Analysis) -> Pieces:
    sweeps = list(_sweeps(analysis, fixed_coefficients=False))
    for info in analysis.results.estimators if sweeps else ():
        if not (is_thresholded(info) or is_lasso(info)):
            continue
        cases = [((a, b), _end_of_plateau(a, info.label), _end_of_plateau(b, info.label)) for a, b in sweeps]
        if all(found["outcome"] == "below_range" for case in cases for found in case[1:]):
            starts = [moments(_values(end, info.label, "error"))[0][0] for end in sweeps[0]]
            text = (
                f"The curves of {info.label} have no flat start at any s: at n = {sweeps[0][0].sizes[0]:,}, most fits "
                f"beat guessing. The error there is {number(starts[0], 2)} at {analysis.describe(sweeps[0][0].index)}, "
                f"and {number(starts[1], 2)} at {analysis.describe(sweeps[0][1].index)}."
            )
        else:
            text = f"Most fits of {info.label} only guess until an n of {_at_both(analysis, cases)}."
        claim = "discriminative_burn_in" if is_lasso(info) else "generative_burn_in"
        if info.penalty == FIGURE2_PENALTY:
            yield claim, _verdict(info, cases, [_growth(*case)[0] for case in cases]), text
        else:
            yield claim, *outside(text, "Figure 2's penalty is √(log p / n)")


def onsets(analysis: Analysis) -> Pieces:
    """Coefficients that shrink with s take longer to pass any threshold, so they are judged only at a fixed size."""
    for info in analysis.results.estimators:
        if not (is_raw(info) or is_thresholded(info) or is_lasso(info)) or not (promised := analysis.corollaries(info)):
            continue
        metric, claim = promised[-1].metric, f"{'discriminative' if is_lasso(info) else 'generative'}_rate_onset"
        for fixed in (True, False):
            sweeps = [ends for ends in _sweeps(analysis, fixed_coefficients=fixed) if metric in ends[0].values]
            if not (sweeps := [ends for ends in sweeps if ends[0].sizes[-1] > STRETCH * ends[0].sizes[0]]):
                continue
            cases, bounded = (_onsets(sweeps, info.label, metric, either_side=side) for side in (True, False))
            text = (
                f"The {analysis.name(metric)} of {info.label} falls like 1/√n from an n of {_at_both(analysis, cases)}."
            )
            early = all(found["outcome"] == "below_range" for case in bounded for found in case[1:])
            if early and any(found["outcome"] != "below_range" for case in cases for found in case[1:]):
                text += " Before that it is below the rate, which as an upper bound holds at every n studied."
            if not (fixed or is_raw(info)):
                yield claim, *outside(text, "the coefficients shrink as s grows, which mixes sparsity with weak signal")
            elif not (is_raw(info) or all(_is_selective(end, info.label) for ends in sweeps for end in ends)):
                yield claim, *outside(text, "the penalty is too small to keep false entries out")
            else:
                yield claim, _verdict(info, cases, [_growth(*case)[0] for case in bounded]), text


def _is_selective(scenario: Scenario, label: str) -> bool:
    return "precision" in scenario.values and bool(moments(_values(scenario, label, "precision"))[0][-1] >= PRECISION)


def linf_constants(analysis: Analysis) -> Pieces:
    sweeps = [ends for fixed in (True, False) for ends in _sweeps(analysis, fixed_coefficients=fixed)]
    for info in filter(is_raw, analysis.results.estimators):
        rows = {
            r.scenario: r for r in analysis.found("constant", estimator=info.label, metric="linf_error").itertuples()
        }
        if not (cases := [(rows[a.index], rows[b.index]) for a, b in sweeps if a.index in rows and b.index in rows]):
            continue
        # The ratio of the densest to the sparsest lies between these if both intervals hold.
        low, high = np.array([np.divide([b.low, b.high], [a.high, a.low]) for a, b in cases]).T
        verdict = verdict_on_all(list((low > 1 / SAME) & (high < SAME)), list((low > SAME) | (high < 1 / SAME)))
        changes = [
            " against ".join(f"{with_interval(row)} at {analysis.describe(row.scenario)}" for row in case)
            for case in cases
        ]
        yield "generative_linf_sparsity", verdict, f"The ℓ∞ constant of {info.label} is {listed(changes, 2)}."
