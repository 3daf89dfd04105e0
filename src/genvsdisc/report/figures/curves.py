"""Any metric against any setting, paired differences, crossings, rows that reach a target, and published results."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from genvsdisc.analysis.classics import KnownAnswer
from genvsdisc.analysis.contests import leading_pairs
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.findings import ROUNDING
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, listed, number, written
from genvsdisc.report.figures.chart import Chart, Grid, draw, log_axis, plates
from genvsdisc.report.figures.layout import arranged, axis_label, default_x, swept
from genvsdisc.report.figures.style import (
    DASHES,
    GUIDE,
    INK,
    Plate,
    Style,
    estimator_styles,
    level_styles,
    series_styles,
)
from genvsdisc.settings.errors import InputError, require

_REFERENCE = Style(color=INK, linestyle="--", linewidth=0.8)
_MOST_PAIRS = 6
_MOST_CROSSINGS = 4
# "Always" and "never" lie this factor beyond the sizes studied.
_BEYOND = 2.0


def means_chart(
    analysis: Analysis,
    metric: str,
    x: str | None = None,
    hue: str = "estimator",
    col: str | None = None,
    y: str | None = None,
) -> Chart:
    """Chart the means of a metric against a setting, with their standard errors; or with ``y``, as a heat map over two.

    ``x``, ``y``, ``hue`` and ``col`` are each ``n``, ``estimator``, a setting of the model, what the estimators sweep,
    or arithmetic such as ``n / p``. Whatever else varies gets panels too, so that nothing is averaged but seeds. ``x``
    is n, unless each scenario has one n and something else is swept.
    """
    if metric == "crossing":
        return _crossing_chart(analysis, x, col)
    require([metric], analysis.summary["metric"].unique(), "the study has no metric")
    own, name, x = analysis.definitions[metric], capitalised(analysis.name(metric)), x or default_x(analysis)
    rows, grid = arranged(analysis, analysis.means(metric), x, y or hue, col)
    mean, se = rows["mean"], rows["corrected_se"]
    log = own.scale == "log"
    whole = (own.scale, own.needs) == ("share", "truth")
    ends = (0, 1) if own.scale == "share" else (None, None)
    rows = rows.assign(
        y=mean, low=(mean - se).clip(*ends), high=(mean + se).clip(*ends), hollow=rows["count"] < rows["fits"]
    )
    if y:
        log = log and mean.min() > ROUNDING and mean.max() > 10 * mean.min()
        norm = (LogNorm if log else Normalize)(*((0, 1) if whole else np.nan_to_num([mean.min(), mean.max()])))
        grid = replace(grid, ylabel=axis_label(analysis, y))
        return Chart(rows, {}, grid, log_y=log, colours=ScalarMappable(norm, "viridis"), scale=name)
    if hue == "estimator":
        # Where a swept value is an axis, a sweep goes by its key and looks like its first member.
        shown, infos = set(rows["hue"]), dict[str, EstimatorInfo]()
        for info in analysis.results.estimators:
            infos.setdefault(info.label if info.label in shown else info.key, info)
        styles = estimator_styles([replace(info, label=label) for label, info in infos.items() if label in shown])
        points = rows.drop_duplicates(["panel", "x"])[["scenario", "panel", "x"]]
        for label, level, style in list(_floors(analysis, metric, styles)):
            rows, styles[label] = pd.concat([rows, points.assign(hue=label, y=points["scenario"].map(level))]), style
    else:
        rows["hue"] = f"{hue} = " + rows[hue].map(written)
        styles = level_styles((rows.sort_values(hue) if rows[hue].dtype.kind in "iuf" else rows)["hue"].unique())
    grid = replace(grid, ylabel=name, sharey=_one_scale(analysis, metric))
    # Rates are straight lines when both axes are logarithmic.
    chart = Chart(rows, styles, grid, log_x=True if log and x == "n" else None, log_y=log)
    return replace(chart, finish=lambda ax: ax.set_ylim(-0.04, 1.04)) if whole else chart


def _crossing_chart(analysis: Analysis, x: str | None, col: str | None) -> Chart:
    """Chart where each discriminative estimator overtakes its generative rival; or else the second of a pair."""
    found, metric = analysis.found("crossing", metric=analysis.metric), analysis.metric
    if not (analysis.chosen and len(found)):
        raise InputError("a figure of crossings needs two estimators and a swept setting. Add them.")
    sizes = analysis.metrics["n"].agg(["min", "max"]).to_numpy(float)
    always, never, parts = sizes[0] / _BEYOND, sizes[1] * _BEYOND, []
    for a, b in leading_pairs(analysis, metric, _MOST_CROSSINGS):
        rows = found[found[["estimator", "versus"]].isin([a, b]).all(axis=1) & (found["outcome"] != "no paired fits")]
        rows = rows.drop_duplicates("scenario", keep="last")
        # A clear crossing the other way round is no "never", and gets a series of its own.
        reversed_ = (rows["estimator"] == a) & (rows["outcome"] == "measured")
        shown = (rows["estimator"] == b) | reversed_
        ends = {end: rows[end].clip(always, never).where(shown) for end in ("low", "high")}
        y = rows["estimate"].fillna(always).where(shown, never)
        series = np.where(reversed_, f"{a} overtakes {b}", f"{b} overtakes {a}")
        parts.append(rows.assign(y=y, **ends, hollow=rows["outcome"] == "unresolved", estimator=series))
    rows, grid = arranged(analysis, pd.concat(parts).assign(n=0), x or analysis.by_levels[-1], col=col)

    def finish(ax: Axes) -> None:
        ticks = np.unique(np.quantile(analysis.metrics["n"].unique(), np.linspace(0, 1, 4), method="nearest"))
        ax.set_yticks([always, *ticks, never], ["always", *(f"{n:,}" for n in ticks), "never"])
        ax.set_ylim(always / 1.3, never * 1.3)
        for edge in sizes * np.array([1 / _BEYOND, _BEYOND]) ** 0.5:
            ax.axhline(edge, linestyle=":", **GUIDE)

    grid = replace(grid, ylabel="Training rows at the crossing" if analysis.is_table else "n at the crossing")
    return Chart(rows, series_styles(rows["hue"].unique()), grid, log_y=True, dots=True, finish=finish)


def _floors(analysis: Analysis, metric: str, styles: dict[str, Style]) -> Iterator[tuple[str, pd.Series, Style]]:
    """Yield by scenario the Bayes error and each estimator's limit above it, or a near error of guessing."""
    bayes, verdict = analysis.bayes_errors, analysis.results.verdict
    if metric == "error" and verdict and verdict["majority_error"] < 1.5 * analysis.means(metric)["mean"].max():
        yield "always the largest class", pd.Series([verdict["majority_error"]]), _REFERENCE
    if metric not in ("error", "excess_error") or bayes.empty:
        return
    if metric == "error":
        yield "Bayes error", bayes, _REFERENCE
    for label, limit in analysis.per_scenario("limit_error", "estimator").groupby(level="estimator"):
        excess = limit.droplevel("estimator") - bayes
        if label in styles and len(excess := excess[excess > 1e-9]):
            style = Style(color=styles[label]["color"], linestyle=":", linewidth=1.1)
            yield f"limit of {label}", excess + bayes if metric == "error" else excess, style


def _one_scale(analysis: Analysis, metric: str) -> bool:
    """Panels share their y axis, unless their errors start from floors so far apart that the curves would be flat."""
    apart = metric == "error" and analysis.bayes_errors.max() - analysis.bayes_errors.min() > 0.05
    return not (apart or analysis.results.parts)


def _means(analysis: Analysis, name: str, metric: str, **axes: Any) -> Iterator[Plate]:
    chart = means_chart(analysis, metric, **axes)
    if metric == "crossing":
        caption = (
            "The sample size from which the first-named estimator stays ahead, with its 95% interval. “Always” and "
            "“never” speak of the sizes studied. A hollow marker is unresolved: on one side of it, or both, no gap is "
            "significant."
        )
        return plates(chart, name, caption)
    own = analysis.definitions[metric]
    caption = f"{capitalised(analysis.name(metric))}. {own.meaning} Each value is the mean over {analysis.repeats}"
    if chart.colours:
        return plates(chart, name, f"{caption}; a blank square was not studied, or has no value.")
    caption += f", with one standard error either side{' for new rows' if analysis.is_table else ''}."
    if moving := [key for key in analysis.varying if key not in analysis.chosen and not analysis.is_table]:
        caption += f" Here {listed(analysis.chosen)} also sets {listed(moving)}."
    if chart.rows["hollow"].any():
        caption += " A hollow marker is a mean that leaves out some fits."
    if chart.log_y and (chart.rows["y"] <= ROUNDING).any():
        caption += " A mean of zero or less has no place on this logarithmic axis, and is left out."
    return plates(chart, name, caption)


def requested(analysis: Analysis) -> Iterator[Plate]:
    """Draw what the study asks for under ``figures``. The prefix ``plot_`` keeps them apart from the usual figures."""
    # One of several tables has no column `table` to draw by.
    if analysis.results.family:
        return
    taken = set[str]()
    for asked in analysis.config.get("figures", ()):
        axes = {key: asked[key] for key in ("x", "y", "hue", "col") if asked[key]}
        metric = asked["metric"] or analysis.metric
        words = " by ".join(filter(None, (metric, asked["x"], asked["y"])))
        name = "plot_" + (asked["name"] or re.sub(r"[^A-Za-z0-9]+", "_", words).strip("_"))
        while name.lower() in taken:
            name += "+"
        taken.add(name.lower())
        yield from _means(analysis, name, metric, **axes)


def figures(analysis: Analysis) -> Iterator[Plate]:
    """Draw the study's own metric first: against the swept value, if the estimators are all one sweep."""
    one_sweep = len({info.key or info.label for info in analysis.results.estimators}) == 1
    if one_sweep:
        yield from _against_swept_values(analysis)
    few = analysis.results.verdict or analysis.results.many_tables
    apart = [analysis.metric, "error", *([] if few else _worth_drawing(analysis))]
    for metric in dict.fromkeys(apart):
        yield from _means(analysis, metric, metric)
        if metric in ("error", *analysis.leading_metrics):
            yield from _differences(analysis, metric)
    if not one_sweep:
        yield from _against_swept_values(analysis)
    if analysis.results.verdict and (others := [metric for metric in analysis.measures if metric not in apart]):
        yield _side_by_side(analysis, others)
    if not analysis.is_table:
        yield from _burn_in(analysis)


def _against_swept_values(analysis: Analysis) -> Iterator[Plate]:
    """Draw the study's metric against each swept option. The sizes are the colours where one estimator is swept."""
    keys = {info.label: info.key for info in analysis.results.estimators}
    for option, values in swept(analysis).items():
        if option not in analysis.keys and len(set(values.values())) > 1:
            alone = len({keys[label] for label in values}) == 1 and 1 < analysis.metrics["n"].nunique() <= 10
            name = "sweep_" + re.sub(r"\W", "_", option)
            yield from _means(analysis, name, analysis.metric, x=option, hue="n" if alone else "estimator")


def _worth_drawing(analysis: Analysis) -> list[str]:
    """Return every measure that is not all zero, less those of estimation that say little in this kind of study."""
    drawn = [metric for metric in analysis.measures if (analysis.means(metric)["mean"].abs() > ROUNDING).any()]
    dull = {"true_positives", "false_positives"}
    if not analysis.is_network:
        dull |= {"relative_l2_error", "precision", "recall"}
    elif "relative_l2_error" in drawn:
        dull.add("l2_error")
    if not {"p", "s"} <= set(analysis.varying):
        dull.add("exact_support")
    dull -= {metric.name for metric in analysis.results.added}
    return [metric for metric in drawn if metric not in dull]


def _side_by_side(analysis: Analysis, metrics: list[str]) -> Plate:
    charts = [means_chart(analysis, metric) for metric in metrics]
    rows = [
        chart.rows.assign(panel=f"{chart.grid.ylabel}: {analysis.definitions[metric].better} is better")
        for metric, chart in zip(metrics, charts, strict=True)
    ]
    figure = draw(Chart(pd.concat(rows), charts[0].styles, replace(charts[0].grid, ylabel="", sharey=False)))
    for ax in figure.axes:
        if 0 < 20 * ax.dataLim.ymin < ax.dataLim.ymax > 1:
            log_axis(ax, "y")
    caption = (
        f"Other measures on the held-out rows: means over {analysis.repeats}, with one standard error either side."
    )
    return Plate("other_metrics", caption, figure)


def _differences(analysis: Analysis, metric: str) -> Iterator[Plate]:
    verdict, name = analysis.results.verdict, analysis.name(metric)
    if verdict and verdict["leads"] and metric == verdict["metric"]:
        # The gaps of comparisons.csv are stricter than the verdict's own, and would seem to contradict it.
        rows = pd.DataFrame(verdict["leads"]).rename(columns={"train_size": "n"})
        rows[["low", "high"]] = [ends or [np.nan] * 2 for ends in rows["interval"]]
        duels = [rows.assign(scenario=0, estimator="generative − discriminative")]
        styles = series_styles(["generative − discriminative"], [INK])
        scope = "for the best estimator of each approach at each size, as in the verdict"
    else:
        pairs = leading_pairs(analysis, metric, 3 if analysis.is_table else _MOST_PAIRS)
        own, firsts = estimator_styles(analysis.results.estimators), list(dict.fromkeys(a for a, _ in pairs))
        styles = {f"{a} − {b}": Style(own[b], gid=None, dashes=DASHES[firsts.index(a) % len(DASHES)]) for a, b in pairs}
        duels = [analysis.duel(a, b, metric).assign(estimator=f"{a} − {b}") for a, b in pairs]
        scope = "that hold for all pairs and points at once. comparisons.csv has every pair"
    if not any(rows["low"].notna().any() for rows in duels):
        return
    rows, grid = arranged(analysis, pd.concat(duels), default_x(analysis))
    rows = rows.assign(y=rows["difference"], hollow=rows["winner"].isna(), panel=rows["hue" if verdict else "panel"])
    grid = replace(grid, ylabel=f"Difference in {name}", sharey=_one_scale(analysis, metric))
    caption = (
        f"Paired differences in {name}; {'above' if analysis.definitions[metric].better == 'higher' else 'below'} "
        f"zero, the first-named is better. A hollow marker is too close to call. The 95% intervals are those {scope}."
    )
    chart = Chart(rows, styles, grid, {} if verdict else None, finish=lambda ax: ax.axhline(0, **GUIDE))
    yield from plates(chart, f"paired_{metric}", caption)


def _burn_in(analysis: Analysis) -> Iterator[Plate]:
    rows = analysis.found("burn_in").astype({"n_from": float, "n_to": float})
    if (
        not analysis.varying
        or min(rows["estimate"].count(), analysis.settings[analysis.by_levels[-1]].nunique(False)) < 3
    ):
        return
    rows, grid = arranged(analysis, rows.assign(n=0), analysis.by_levels[-1])
    low, high = (rows[end].clip(rows["n_from"], rows["n_to"]) for end in ("low", "high"))
    edge = rows["n_from"].where(rows["outcome"] == "below_range", rows["n_to"])
    rows = rows.assign(y=rows["estimate"].fillna(edge), low=low, high=high, hollow=rows["estimate"].isna())
    target = number(analysis.target.value)
    caption = (
        f"Rows to reach {target}: the n from which the mean {analysis.name(analysis.target.metric)} stays at that "
        "level or better, with 95% intervals. A hollow marker is at the smallest or largest n studied, and the answer "
        "lies beyond it."
    )
    grid = replace(grid, ylabel=f"Rows per class to reach {target}")
    chart = Chart(rows, estimator_styles(analysis.results.estimators), grid, log_y=True, dots=True)
    yield from plates(chart, "burn_in", caption)


def crossings(analysis: Analysis) -> Iterator[Plate]:
    """Draw the n at which one estimator overtakes another, against a swept setting."""
    crossed = analysis.found("crossing", metric=analysis.metric)["estimate"].notna().any()
    if crossed and set(analysis.chosen) - {"table"} and leading_pairs(analysis, analysis.metric, 1):
        yield from _means(analysis, "crossing", "crossing")


def of_known_answer(answer: KnownAnswer) -> Iterator[Plate]:
    """Draw a study's measurements on the formula of the published result that it names."""
    points, classic = answer.points.dropna(subset="x").rename(columns={"scenario": "panel"}), answer.classic
    measured = points.assign(y=points["estimate"], hue=points["series"])
    formulas = points.assign(y=points["expected"], hue="formula for " + points["series"].astype(str))
    styles = series_styles(points["series"].unique())
    chart = Chart(
        pd.concat([formulas, measured.dropna(subset="y")]),
        styles | dict.fromkeys(formulas["hue"], _REFERENCE),
        Grid(*classic.axes, sharey=False, height=2.6),
        styles | {"known answer": _REFERENCE},
        log_x="x" in classic.logarithmic,
        log_y="y" in classic.logarithmic,
        dots=True,
    )
    caption = f"{answer.sentence} Dashed: {classic.formula}. Bars are 95% intervals; known_answer.csv has the numbers."
    return plates(chart, "known_answer", caption)
