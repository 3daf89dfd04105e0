"""Any metric against any setting, paired differences, and the rows that reach a target."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.leaders import contests
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import Lead
from genvsdisc.analysis.wording import capitalised, listed, number, written
from genvsdisc.report.figures import sweeps
from genvsdisc.report.figures.chart import Chart, draw, plates
from genvsdisc.report.figures.fonts import borrow_fonts
from genvsdisc.report.figures.grid import log_axis
from genvsdisc.report.figures.layout import arranged, default_x, swept
from genvsdisc.report.figures.style import DASHES, INK, Plate, Style, estimator_styles, level_styles, styled
from genvsdisc.report.grid_of_settings import by_levels, chosen, has_curves
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.tables.words import counted

_BAYES = Style(color=INK, linestyle="--", linewidth=0.8)
_MOST_PAIRS = 6


def plot(
    analysis: Analysis,
    metric: str,
    x: str | None = None,
    hue: str = "estimator",
    col: str | None = None,
    y: str | None = None,
) -> Figure:
    """The means of a metric against a setting, with their standard errors; or with ``y``, a heat map over two.

    ``x``, ``y``, ``hue`` and ``col`` are each ``n``, ``estimator``, a setting of the model, what the estimators sweep,
    or arithmetic such as ``n / p``. Whatever else varies gets panels too, so that nothing is averaged but seeds. ``x``
    is n, unless each scenario has one n and something else is swept.
    """
    chart = _asked_for(analysis, metric, x, hue, col, y)
    with styled():
        figure = sweeps.heat_map(chart) if y else draw(chart)
        borrow_fonts(figure)
    return figure


def requested(analysis: Analysis, name: str, metric: str, **axes: Any) -> Iterator[Plate]:
    """The figure of ``plot`` as it is published."""
    chart = _asked_for(analysis, metric, **axes)
    caption = f"{capitalised(analysis.name(metric))}. {analysis.definitions[metric].meaning}"
    if axes.get("y"):
        caption += f" Each square is a mean over the {analysis.repeat}s; a blank one was not studied, or has no value."
        return plates(chart, name, caption, sweeps.heat_map)
    return plates(chart, name, f"{caption} {_bands(analysis, metric)}")


def _asked_for(
    analysis: Analysis,
    metric: str,
    x: str | None = None,
    hue: str = "estimator",
    col: str | None = None,
    y: str | None = None,
) -> Chart:
    if metric not in (known := list(analysis.summary["metric"].unique())):
        raise InputError(f"the study has no metric {metric!r} to plot. {suggest(metric, known)}")
    return sweeps.squares(analysis, metric, x, y, col) if y else _means(analysis, metric, x, hue, col)


def figures(analysis: Analysis) -> Iterator[Plate]:
    """The study's own metric comes first: against the swept value, if the estimators are all one sweep."""
    one_sweep = len({info.key or info.label for info in analysis.results.estimators}) == 1
    yield from _against_swept_values(analysis) if one_sweep else ()
    apart = [analysis.metric, "error"] if analysis.results.verdict else _worth_drawing(analysis)
    for metric in dict.fromkeys(apart):
        caption = (
            f"{capitalised(analysis.name(metric))}. {analysis.definitions[metric].meaning} {_bands(analysis, metric)}"
        )
        yield from plates(_means(analysis, metric), metric, caption)
        if metric in ("error", *analysis.leading_metrics):
            yield from _differences(analysis, metric)
    yield from () if one_sweep else _against_swept_values(analysis)
    if analysis.results.verdict:
        yield from _side_by_side(analysis, [metric for metric in analysis.measures if metric not in apart])
    elif not analysis.is_table:
        yield from _burn_in(analysis)


def _against_swept_values(analysis: Analysis) -> Iterator[Plate]:
    """In the study's metric. Its sizes are the colours where one estimator is swept."""
    keys = {info.label: info.key for info in analysis.results.estimators}
    for option, values in swept(analysis).items():
        if option not in analysis.keys and len(set(values.values())) > 1:
            alone = len({keys[label] for label in values}) == 1 and 1 < analysis.metrics["n"].nunique() <= 10
            name = "sweep_" + re.sub(r"\W", "_", option)
            yield from requested(analysis, name, analysis.metric, x=option, hue="n" if alone else "estimator")


def _worth_drawing(analysis: Analysis) -> list[str]:
    """Every measure that is not all zero, but those of estimation that say little in this kind of study."""
    drawn = [metric for metric in analysis.measures if (analysis.means(metric)["mean"].abs() > ROUNDING).any()]
    dull = {"true_positives", "false_positives"}
    if not analysis.is_network:
        dull |= {"relative_l2_error", "precision", "recall"}
    elif "relative_l2_error" in drawn:
        dull.add("l2_error")
    if not {"p", "s"} <= set(analysis.varying):
        dull.add("exact_support")
    dull -= {metric.name for metric in analysis.results.added}
    return [analysis.metric, "error", *(metric for metric in drawn if metric not in dull)]


def _one_scale(analysis: Analysis, metric: str) -> bool:
    """Panels share their y axis, unless their errors start from floors so far apart that the curves would be flat."""
    if analysis.results.parts:
        return False
    return metric != "error" or not analysis.bayes_errors.max() - analysis.bayes_errors.min() > 0.05


def _means(
    analysis: Analysis, metric: str, x: str | None = None, hue: str = "estimator", col: str | None = None
) -> Chart:
    rows, grid = arranged(analysis, analysis.means(metric), x, hue, col)
    mean, se = rows["mean"], rows["corrected_se"]
    ends = (0, 1) if analysis.definitions[metric].scale == "share" else (None, None)
    rows = rows.assign(
        y=mean, low=(mean - se).clip(*ends), high=(mean + se).clip(*ends), hollow=rows["count"] < rows["fits"]
    )
    if hue == "estimator":
        rows, shown = rows.assign(hue=rows[hue]), set(rows[hue])
        # Where a swept value is an axis, a sweep goes by its key and looks like its first member.
        infos = {info.label if info.label in shown else info.key: info for info in analysis.results.estimators[::-1]}
        styles = estimator_styles(
            [replace(info, label=name) for name, info in reversed(infos.items()) if name in shown]
        )
        points = rows.drop_duplicates(["panel", "x"])[["scenario", "panel", "x"]]
        for name, (level, style) in _floors(analysis, metric, styles).items():
            rows = pd.concat([rows, points.assign(hue=name, y=points["scenario"].map(level))], ignore_index=True)
            styles[name] = style
    else:
        rows = rows.assign(hue=f"{hue} = " + rows[hue].map(written))
        ordered = rows.sort_values(hue) if rows[hue].dtype.kind in "iuf" else rows
        styles = level_styles(list(ordered["hue"].unique()))
    grid = replace(grid, ylabel=capitalised(analysis.name(metric)), sharey=_one_scale(analysis, metric))
    if len(styles) > 4 and rows["panel"].nunique() == 1:
        grid = replace(grid, height=2.6)
    log, whole = (
        analysis.definitions[metric].scale == "log",
        analysis.definitions[metric].scale == "share" and analysis.definitions[metric].needs == "truth",
    )
    # Rates are straight lines when both axes are logarithmic.
    log_x = True if log and (x or default_x(analysis)) == "n" else None
    return Chart(rows, styles, grid, log_x=log_x, log_y=log, limits=(-0.04, 1.04) if whole else None)


def _floors(analysis: Analysis, metric: str, styles: dict[str, Style]) -> dict[str, tuple[pd.Series, Style]]:
    """By scenario: the Bayes error and each estimator's limit above it, or the error of guessing where it is near."""
    bayes, verdict = analysis.bayes_errors, analysis.results.verdict
    if metric == "error" and verdict and verdict["majority_error"] < 1.5 * analysis.means(metric)["mean"].max():
        return {"always the largest class": (pd.Series([verdict["majority_error"]]), _BAYES)}
    if metric not in ("error", "excess_error") or bayes.empty:
        return {}
    floors = {"Bayes error": (bayes, _BAYES)} if metric == "error" else {}
    for label, limit in analysis.level("limit_error", "estimator").groupby(level="estimator"):
        excess = limit.droplevel("estimator") - bayes
        if label in styles and len(excess := excess[excess > 1e-9]):
            style = Style(color=styles[label]["color"], linestyle=":", linewidth=1.1)
            floors[f"limit of {label}"] = excess + bayes if metric == "error" else excess, style
    return floors


def _bands(analysis: Analysis, metric: str) -> str:
    rows = analysis.means(metric)
    seeds = int(rows["fits"].max())
    fewest = f"{rows['fits'].min():,} to " if rows["fits"].min() < seeds else ""
    over = f"Each marker is the mean over {fewest}{counted(seeds, analysis.repeat)}"
    text = f"{over}, with a band of one standard error." if seeds > 1 else f"{over}."
    moving = [key for key in analysis.varying if key not in chosen(analysis)]
    moving += ["n"] * (not has_curves(analysis) and rows["n"].nunique() > 1)
    if moving and not analysis.is_table:
        text += (
            f" In this study {listed(moving, 6)} change{'s' * (len(moving) == 1)} with {listed(chosen(analysis), 6)}."
        )
    if analysis.is_table and seeds > 1:
        text += " The band allows for which rows the table happens to hold, and so speaks of new ones."
    if ((rows["count"] < rows["fits"]) & (rows["count"] > 0)).any():
        text += " A hollow marker is a mean that leaves out some fits."
    if analysis.definitions[metric].scale == "log" and (rows["mean"] <= ROUNDING).any():
        text += " A mean of zero or less has no place on this logarithmic axis, and is left out."
    return text


def _side_by_side(analysis: Analysis, metrics: list[str]) -> Iterator[Plate]:
    if not metrics:
        return
    charts = {capitalised(analysis.name(metric)): _means(analysis, metric) for metric in metrics}
    first = next(iter(charts.values()))
    rows = pd.concat([chart.rows.assign(panel=title) for title, chart in charts.items()])
    figure = draw(Chart(rows, first.styles, replace(first.grid, ylabel="", sharey=False, left=0.55)))
    for ax, metric in zip(figure.axes, metrics, strict=True):
        if analysis.definitions[metric].scale != "share" and 0 < 20 * ax.dataLim.ymin < ax.dataLim.ymax:
            log_axis(ax, "y")
    higher = [analysis.name(metric) for metric in metrics if analysis.definitions[metric].better == "higher"]
    direction = f"Lower is better, except for {listed(higher, 8)}." if higher else "Lower is better."
    caption = f"Other measures on the held-out rows. {direction} {_bands(analysis, metrics[0])}"
    yield Plate("other_metrics", caption, figure)


def _differences(analysis: Analysis, metric: str) -> Iterator[Plate]:
    verdict, name = analysis.results.verdict, analysis.name(metric)
    if verdict and verdict["leads"] and metric == verdict["metric"]:
        duels, styles = _approaches(verdict["leads"])
        scope = "for the best estimator of each approach at each size, as in the verdict"
    else:
        pairs = contests(analysis, metric, 3 if analysis.is_table else _MOST_PAIRS)
        own, firsts = estimator_styles(analysis.results.estimators), list(dict.fromkeys(a for a, _ in pairs))
        styles = {f"{a} − {b}": own[b] | Style(dashes=DASHES[firsts.index(a) % len(DASHES)]) for a, b in pairs}
        duels = [analysis.contest(a, b, metric).assign(hue=f"{a} − {b}") for a, b in pairs]
        scope = "that hold for all pairs and points at once"
        if set(analysis.pairs) - set(pairs):
            scope += ". These are the pairs with the best estimators; comparisons.csv has all"
    if not (duels := [rows for rows in duels if rows["low"].notna().any()]):
        return
    rows, grid = arranged(analysis, pd.concat(duels).assign(estimator=lambda rows: rows["hue"]), None)
    rows = rows.assign(y=rows["difference"], hollow=rows["winner"].isna())
    grid = replace(grid, ylabel=f"Difference in {name}", sharey=_one_scale(analysis, metric), left=0.8)
    chart = Chart(rows.assign(panel=rows["hue"]), styles, grid, {}) if verdict else Chart(rows, styles, grid)
    caption = (
        f"Paired differences in {name}; "
        f"{'above' if analysis.definitions[metric].better == 'higher' else 'below'} zero, the "
        f"first-named is better. A hollow marker is too close to call. The bands are 95% intervals {scope}."
    )
    yield from plates(replace(chart, zero=True), f"paired_{metric}", caption)


def _approaches(leads: list[Lead]) -> tuple[list[pd.DataFrame], dict[str, Style]]:
    """The verdict's own gaps. Those of comparisons.csv are stricter, and would seem to contradict it."""
    rows = pd.DataFrame(leads).rename(columns={"train_size": "n"})
    rows[["low", "high"]] = [lead["interval"] or [math.nan] * 2 for lead in leads]
    hue = "Generative − discriminative; at {train_size:,} rows, {generative} − {discriminative}".format(**leads[-1])
    return [rows.assign(scenario=0, hue=hue)], {hue: Style(color=INK, marker="o")}


def _burn_in(analysis: Analysis) -> Iterator[Plate]:
    found = analysis.found("burn_in").astype({"n_from": float, "n_to": float})
    measured = (found["outcome"] == "measured").sum()
    if not analysis.varying or min(measured, analysis.settings[by_levels(analysis)[-1]].nunique(dropna=False)) < 3:
        return
    rows, grid = arranged(analysis, found.assign(n=0), by_levels(analysis)[-1])
    ends = {end: rows[end].clip(rows["n_from"], rows["n_to"]) for end in ("low", "high")}
    parts = [rows.assign(hue=rows["estimator"], y=rows["estimate"], **ends)]
    legend = estimator_styles(analysis.results.estimators)
    styles = dict(legend)
    for slot, (label, style) in enumerate(legend.items()):
        for outcome, edge, marker in (("below_range", "n_from", "v"), ("above_range", "n_to", "^")):
            off = rows[(rows["estimator"] == label) & (rows["outcome"] == outcome)]
            parts.append(off.assign(hue=f"{label} {outcome}", y=off[edge]))
            arrow = Style(marker=marker, linestyle="none", markerfacecolor="none", markersize=5 + 3 * slot)
            styles[f"{label} {outcome}"] = arrow | Style(color=style["color"])
    metric, target = found.iloc[0][["metric", "target"]]
    caption = (
        f"Rows to reach {number(target)}: the n from which the mean {analysis.name(metric)} stays at that level or "
        "better, with 95% intervals. A hollow triangle marks an n beyond the sizes studied, in "
        "the direction that it points."
    )
    grid = replace(grid, ylabel=f"Rows per class to reach {number(target)}")
    chart = Chart(pd.concat(parts), styles, grid, legend, log_y=True, bars=True)
    yield from plates(chart, "burn_in", caption)
