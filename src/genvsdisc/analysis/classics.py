"""The published results that a study can name as its ``known_answer``, and the check of a study against one.

Each result is a function that yields points, and only for the scenarios, sizes and estimators inside its premises. The
formulas are for two equally likely normal classes, a Mahalanobis distance Δ apart.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf, log, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from genvsdisc.analysis.claims import OUTSIDE, UNRESOLVED
from genvsdisc.analysis.curves import Scenario, interval, resampled_curves
from genvsdisc.analysis.evidence import balanced, is_raw
from genvsdisc.analysis.findings import grouped_apart_from, settling
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.analysis.wording import number, with_interval
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.words import counted

REPRODUCED, NOT_REPRODUCED = "reproduced", "not_reproduced"
_Z = np.linspace(-10, 10, 2001)
_TILTS = np.linspace(0, 4, 8001)


class Point(NamedTuple):
    """A measurement with its 95% interval, beside what the result expects.

    It is drawn if it has an ``x``, and checked if it has a range from ``least`` to ``most``. One without an
    ``estimate`` only traces the formula.
    """

    scenario: str
    series: str
    x: float
    expected: float
    estimate: float = nan
    low: float = nan
    high: float = nan
    least: float = nan
    most: float = nan


@dataclass(frozen=True)
class Classic:
    """A published result. ``checked`` says what is compared, and ``formula`` what the figure's dashed lines show."""

    name: str
    formula: str
    checked: str
    premises: str
    axes: tuple[str, str]
    points: Callable[[Analysis], Iterator[Point]]
    logarithmic: str = ""


class KnownAnswer(NamedTuple):
    """The check of a study against a published result. ``points`` are the rows of known_answer.csv."""

    classic: Classic
    points: pd.DataFrame
    verdict: str
    sentence: str


def known_answer(analysis: Analysis) -> KnownAnswer | None:
    """Check the study against the result that it names, if any.

    A check is met if its interval lies inside its range, and missed if it lies wholly outside. The result is
    reproduced if every check is met, and not if any is missed. So noise leaves it unresolved.
    """
    if (name := analysis.config.get("known_answer")) is None:
        return None
    classic = CLASSICS[name]
    points = pd.DataFrame(list(classic.points(analysis)), columns=list(Point._fields))
    met = (points["low"] >= points["least"]) & (points["high"] <= points["most"])
    missed = (points["high"] < points["least"]) | (points["low"] > points["most"])
    points["outcome"] = np.select([points["least"].isna(), met, missed], ["", REPRODUCED, NOT_REPRODUCED], UNRESOLVED)
    checks = points[points["outcome"] != ""]
    if checks.empty:
        return KnownAnswer(classic, points, OUTSIDE, f"{classic.name} is not tested here. It needs {classic.premises}.")
    verdict = next(word for word in (NOT_REPRODUCED, UNRESOLVED, REPRODUCED) if (checks["outcome"] == word).any())
    alike = checks[checks["outcome"] == verdict]
    worst = alike.iloc[(alike["estimate"] - alike["expected"]).abs().fillna(np.inf).argmax()]
    where = ", ".join(filter(None, worst[["series", "scenario"]])) + (
        "" if np.isnan(worst["x"]) else f", at {number(worst['x'])}"
    )
    sentence = (
        f"{classic.name} is {verdict.replace('_', ' ')}, in {len(alike)} of {counted(len(checks), 'check')}. We check "
        f"{classic.checked}. The farthest off is {where}: {with_interval(worst)} against {number(worst['expected'])}."
    )
    return KnownAnswer(classic, points, verdict, sentence)


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def efron_efficiency(distance: float) -> float:
    """Return (1 + Δ²/4) e^(−Δ²/8) E[1 / cosh(ΔZ/2)]: LDA's excess error over logistic regression's."""
    expectation = np.trapezoid(_density(_Z) / np.cosh(distance * _Z / 2), _Z)
    return float((1 + distance**2 / 4) * np.exp(-(distance**2) / 8) * expectation)


def raudys_error(distance: float, ratio: float, *, lda: bool) -> float:
    """Return Φ(−Δ² / (2√(Δ² + 4p/N))) at ``ratio`` = p/N. LDA multiplies the argument by √(1 − p/N)."""
    argument = distance**2 / (2 * np.sqrt(distance**2 + 4 * ratio))
    return float(ndtr(-argument * (np.sqrt(1 - ratio) if lda else 1)))


def candes_sur_boundary(distance: float) -> float:
    """Return min over t of E(Z − t(Z′ + Δ/2))₊², the p/N past which the classes can be separated."""
    # The bracket is normal, with variance 1 + t² and its mean this many standard deviations from zero.
    mean = -_TILTS * distance / (2 * np.sqrt(1 + _TILTS**2))
    return float(((1 + _TILTS**2) * ((1 + mean**2) * ndtr(mean) + mean * _density(mean))).min())


def _normal(analysis: Analysis, *models: str) -> Iterator[tuple[Scenario, float]]:
    """Yield the scenarios of these built-in models that have equally likely classes, each with its Δ."""
    # More classes, or test rows from another population, leave a study without a theory.
    if analysis.results.model in models and analysis.traits.theory and not analysis.config.get("refit"):
        for scenario in balanced(analysis).values():
            yield scenario, round(-2 * float(ndtri(analysis.bayes_errors.get(scenario.index, nan))), 9)


def _plain(analysis: Analysis, method: str) -> list[str]:
    """Return the labels of this method's linear, unpenalised fits."""
    linear = (info for info in analysis.results.estimators if info.options.get("features", "linear") == "linear")
    return [info.label for info in linear if info.method == method and info.unpenalised]


def _curves(scenario: Scenario, label: str, metric: str = "error", *, log: bool = False) -> Floats:
    return resampled_curves(scenario, scenario.of(metric, label), log=log)


def _traced(points: list[Point], formula: Callable[[float], float], start: float, end: float) -> Iterator[Point]:
    """Yield the points, and then further ones that trace the formula for each of their series."""
    yield from points
    for scenario, series in dict.fromkeys((point.scenario, point.series) for point in points):
        yield from (Point(scenario, series, x, formula(x)) for x in np.linspace(start, end, 41).tolist())


def _efron(analysis: Analysis) -> Iterator[Point]:
    points = []
    for scenario, distance in _normal(analysis, "isotropic", "correlated"):
        if 10 <= scenario.settings["p"] <= 2 * scenario.sizes[-1] / 500 and 0.5 <= distance <= 4:
            for lda, logistic in zip(_plain(analysis, "lda"), _plain(analysis, "logistic"), strict=False):
                first, second = (_curves(scenario, x, "excess_error", log=True)[:, -1] for x in (lda, logistic))
                expected, where = efron_efficiency(distance), analysis.describe(scenario.index, ("distance",))
                band = {"least": 0.9 * expected, "most": 1.1 * expected}
                measured = interval(np.exp(first - second)) | band
                points.append(Point(where, f"{lda} over {logistic}", distance, expected, **measured))
    yield from _traced(points, efron_efficiency, 0, 4.2)


def _raudys(analysis: Analysis) -> Iterator[Point]:
    nearest = [info.label for info in analysis.results.estimators if is_raw(info)]
    for scenario, distance in _normal(analysis, "isotropic", "correlated"):
        # Only LDA is indifferent to the covariance.
        labels = _plain(analysis, "lda") + (nearest if analysis.results.model == "isotropic" else [])
        if scenario.settings["p"] < 50 or not distance > 0:
            continue
        for label in labels:
            formula = partial(raudys_error, distance, lda=label not in nearest)
            ratios, where = scenario.settings["p"] / (2 * scenario.sizes), analysis.describe(scenario.index)
            points = [
                Point(where, label, x, formula(x), **interval(errors), least=formula(x) - 0.01, most=formula(x) + 0.01)
                for x, errors in zip(ratios.tolist(), _curves(scenario, label).T, strict=True)
                if label in nearest or x <= 0.8
            ]
            yield from _traced(points, formula, 0, ratios.max() if label in nearest else min(ratios.max(), 1))


def _candes_sur(analysis: Analysis) -> Iterator[Point]:
    points = []
    for scenario, distance in _normal(analysis, "isotropic", "correlated"):
        if not (scenario.settings["p"] >= 50 and distance <= 4 and len(scenario.sizes) > 1):
            continue
        for label in _plain(analysis, "logistic"):
            fits = having(analysis.metrics, scenario=scenario.index, estimator=label)
            fits = fits.assign(separated=fits["status"].astype(str).map({"separated": 1.0, "ok": 0.0}))
            separated = fits.pivot(index="n", columns="seed", values="separated").to_numpy(float)
            half = settling(scenario.sizes, resampled_curves(scenario, separated) - 0.5)
            with np.errstate(divide="ignore"):
                # The intercept is one more coefficient.
                rows = 2 * np.array([half["estimate"], half["high"], half["low"]])
                estimate, low, high = (scenario.settings["p"] + 1) / rows
            expected, where = candes_sur_boundary(distance), analysis.describe(scenario.index, ("distance",))
            points.append(Point(where, label, distance, expected, estimate, low, high, 0.9 * expected, 1.1 * expected))
    yield from _traced(points, candes_sur_boundary, 0, 4)


def _ng_jordan(analysis: Analysis) -> Iterator[Point]:
    """Check only where every feature repeats one signal, since the bound needs log-odds that grow with p."""
    scenarios = [
        scenario
        for scenario, _ in _normal(analysis, "correlated")
        if scenario.settings["s"] == scenario.settings["p"] > 1
        and _is_design(analysis, scenario, structure="equal", coefficients=None, mean_difference=None, truth_seed=None)
        and analysis.setting(scenario, "rho", 0.5) >= 0.2
    ]
    bayes = [
        info.label
        for info in analysis.results.estimators
        if info.method == "naive_bayes" and not info.options.keys() & {"families", "variances"}
    ]
    for group in grouped_apart_from(scenarios, "p", "s"):
        group.sort(key=lambda scenario: scenario.settings["p"])
        sizes = np.array([scenario.settings["p"] for scenario in group], float)
        if sizes[-1] < 16 * sizes[0]:
            continue
        for label in bayes + _plain(analysis, "logistic"):
            found = analysis.found("burn_in", estimator=label).set_index("scenario")
            rows = found.reindex([s.index for s in group])[["estimate", "low", "high"]].to_numpy(float)
            law, where = np.log(sizes) if label in bayes else sizes, analysis.describe(group[0].index, ("p", "s"))
            for p, expected, measured in zip(sizes, rows[0, 0] * law / law[0], rows.tolist(), strict=True):
                yield Point(where, label, p, expected, *measured)
            # The slope of least squares, and the least and the most that it can be if every interval holds.
            centred = np.log(sizes) - np.log(sizes).mean()
            with np.errstate(divide="ignore", invalid="ignore"):
                terms = np.log(rows) * (centred / (centred @ centred))[:, None]
            slopes = terms[:, 0].sum(), terms[:, 1:].min(axis=1).sum(), terms[:, 1:].max(axis=1).sum()
            power = log(law[-1] / law[0]) / log(sizes[-1] / sizes[0])
            band = (-inf, power + 0.1) if label in bayes else (0.8, 1.2)
            yield Point(where, f"the exponent of {label}", nan, power, *slopes, *band)


def _is_design(analysis: Analysis, scenario: Scenario, **settings: Any) -> bool:
    defaults = {"structure": "equal", "rho": 0.5}
    return all(analysis.setting(scenario, name, defaults.get(name)) == value for name, value in settings.items())


def _sparse_design(designs: list[tuple[float, dict[str, Any]]], n: int, analysis: Analysis) -> Iterator[Point]:
    """Check the ``designs``, each a Bayes error and its settings, at the published ``n`` rows per class."""
    tuned = [i.label for i in analysis.results.estimators if i.method == "sparse_lda" and i.form == "cv"]
    for scenario, _ in _normal(analysis, "correlated"):
        for bayes, settings in designs:
            if not (tuned and n in scenario.sizes and _is_design(analysis, scenario, **settings)):
                continue
            own, where = analysis.bayes_errors[scenario.index], analysis.describe(scenario.index)
            yield Point(where, "the Bayes error", nan, bayes, own, own, own, bayes - 5e-5, bayes + 5e-5)
            for label in analysis.labels:
                for size, errors in zip(scenario.sizes.tolist(), _curves(scenario, label).T, strict=True):
                    band = {"least": bayes, "most": bayes + (0.5 - bayes) / 10} if label in tuned and size == n else {}
                    yield Point(where, label, size, bayes, **interval(errors), **band)


_MAI = {"p": 400, "structure": "chain", "rho": 0.5, "coefficients": [1.668, 0.834, 0, 0, 1.112]}
_CAI = {"p": 100, "mean_difference": [1] * 10}
_CAI_DESIGNS = [
    (0.0169, _CAI | {"structure": "equal", "rho": 0.5}),
    (0.1656, _CAI | {"structure": "chain", "rho": 0.8}),
]
_NORMAL = "equally likely classes of the model isotropic or correlated"
_DISTANCE = "Δ, the Mahalanobis distance"
_NEAR_BAYES = (
    "the Bayes error to four decimals, and that sparse LDA at the published size comes nine tenths of the way from "
    "guessing to it"
)

CLASSICS = {
    "efron": Classic(
        "Efron's efficiency (1975)",
        "(1 + Δ²/4)·exp(−Δ²/8)·E[1/cosh(ΔZ/2)]",
        "the excess error of LDA over that of logistic regression, to within 10%",
        f"{_NORMAL}, unpenalised lda and logistic, p of 10 or more, 500 rows per feature, and Δ from 0.5 to 4",
        (_DISTANCE, "Ratio of excess errors"),
        _efron,
    ),
    "raudys": Classic(
        "Raudys's formula for the error",
        "Φ(−Δ²/(2√(Δ² + 4p/N))), with the argument times √(1 − p/N) for LDA",
        "the mean errors of the nearest mean and of LDA, to within 0.01",
        f"{_NORMAL}, p of 50 or more, and unpenalised lda with p/N up to 0.8 or thresholded_means on isotropic",
        ("p/N, features per row", "0-1 error"),
        _raudys,
    ),
    "candes_sur": Classic(
        "The boundary of Candès and Sur (2020)",
        "min over t of E(Z − t(Z′ + Δ/2))₊²",
        "the p/N at which half of the logistic fits are separated, to within 10%",
        f"{_NORMAL}, unpenalised logistic at several n, p of 50 or more, and Δ up to 4",
        (_DISTANCE, "p/N where half are separated"),
        _candes_sur,
    ),
    "ng_jordan": Classic(
        "Ng and Jordan's log p against p (2001)",
        "log p, the most that naive Bayes should need, or p for logistic regression, through the first point",
        "the exponent in p of the rows that reach the target: at most 0.1 above that of log p for naive Bayes, and "
        "0.8 to 1.2 for logistic regression",
        "equally likely classes of the model correlated, with equal correlations of 0.2 or more and s = p, a "
        "sixteenfold range of p, and naive_bayes or unpenalised logistic",
        ("p, features", "Rows per class to reach the target"),
        _ng_jordan,
        logarithmic="xy",
    ),
    "mai_zou_yuan": Classic(
        "The first design of Mai, Zou and Yuan (2012)",
        "the Bayes error, 0.1000",
        _NEAR_BAYES,
        "that design exactly, with n = 50 among its sizes, and sparse_lda with penalty cv",
        ("n (rows per class)", "0-1 error"),
        partial(_sparse_design, [(0.1, _MAI)], 50),
        logarithmic="x",
    ),
    "cai_liu": Classic(
        "The design of Cai and Liu (2011)",
        "the Bayes error: 0.0169 at equal correlations of 0.5, and 0.1656 on a chain of 0.8",
        _NEAR_BAYES,
        "one of those designs exactly, with n = 200 among its sizes, and sparse_lda with penalty cv",
        ("n (rows per class)", "0-1 error"),
        partial(_sparse_design, _CAI_DESIGNS, 200),
        logarithmic="x",
    ),
}
