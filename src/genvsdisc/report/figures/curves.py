"""Any metric against any setting, paired differences, and burn-in."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.leaders import contests
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import Lead
from genvsdisc.analysis.wording import capitalised, listed, number, written
from genvsdisc.core.metrics import METRICS
from genvsdisc.report.figures.chart import Chart, draw, plates
from genvsdisc.report.figures.grid import Grid, log_axis
from genvsdisc.report.figures.style import DASHES, INK, Plate, Style, estimator_styles, level_styles, literal
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.tables.words import counted

_BAYES = Style(color=INK, linestyle="--", linewidth=0.8)
_MOST_PAIRS = 6


def plot(
    analysis: Analysis, metric: str, x: str | None = None, hue: str = "estimator", col: str | None = None
) -> Figure:
    """The means of a metric against a setting, with their standard errors. Call it inside ``styled()``.

    ``x``, ``hue`` and ``col`` are each ``n``, ``estimator`` or a setting of the model. Whatever else varies gets
    panels too, so that nothing is averaged but seeds. ``x`` is n, unless the study has one n and sweeps something else.
    """
    settings = ["n", "estimator", *analysis.keys]
    asked = [("metric", metric, analysis.summary["metric"].unique())]
    asked += [("setting", name, settings) for name in (x, hue, col) if name is not None]
    for kind, name, known in asked:
        if name not in known:
            raise InputError(f"the study has no {kind} {name!r} to plot. {suggest(name, known)}")
    return draw(_means(analysis, metric, x, hue, col))


def figures(analysis: Analysis) -> Iterator[Plate]:
    """The study's own metric comes first."""
    apart = [analysis.metric, "error"] if analysis.is_table else _worth_drawing(analysis)
    for metric in dict.fromkeys(apart):
        caption = f"{capitalised(analysis.name(metric))}. {METRICS[metric].meaning} {_bands(analysis, metric)}"
        yield from plates(_means(analysis, metric), metric, caption)
        if metric in ("error", *analysis.leading_metrics):
            yield from _differences(analysis, metric)
    if analysis.is_table:
        yield from _side_by_side(analysis, [metric for metric in analysis.measures if metric not in apart])
    else:
        yield from _burn_in(analysis)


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
    return [analysis.metric, "error", *(metric for metric in drawn if metric not in dull)]


def _default_x(analysis: Analysis) -> str:
    return "n" if analysis.metrics["n"].nunique() > 1 or not analysis.varying else analysis.by_levels[-1]


def _arranged(
    analysis: Analysis, rows: pd.DataFrame, x: str | None, hue: str = "estimator", col: str | None = None
) -> tuple[pd.DataFrame, Grid]:
    """Rows of one of the study's tables with the columns ``x`` and ``panel``, and the grid that holds them."""
    x = x or _default_x(analysis)
    rows = rows.join(analysis.settings, on="scenario")
    spare = ["estimator", *analysis.varying, *(["n"] if rows["n"].nunique() > 1 else [])]
    facets = [key for key in spare if key not in (x, hue, col)] + ([col] if col else [])
    titles = [rows[key] if key == "estimator" else f"{key} = " + rows[key].map(written) for key in facets]
    rows = rows.assign(x=rows[x], panel=[", ".join(parts) for parts in zip(*titles, strict=True)] or "")
    levels = rows[facets[-1]].nunique(dropna=False) if len(facets) > 1 else 0
    xlabel = literal(x) if x != "n" else "Training rows" if analysis.is_table else "n (rows per class)"
    return rows, Grid(xlabel, columns=levels if 2 <= levels <= 4 and rows["panel"].nunique() <= 4 * levels else None)


def _one_scale(analysis: Analysis, metric: str) -> bool:
    """Panels share their y axis, unless their errors start from floors so far apart that the curves would be flat."""
    return metric != "error" or not analysis.bayes_errors.max() - analysis.bayes_errors.min() > 0.05


def _means(
    analysis: Analysis, metric: str, x: str | None = None, hue: str = "estimator", col: str | None = None
) -> Chart:
    rows, grid = _arranged(analysis, analysis.means(metric), x, hue, col)
    mean, se = rows["mean"], rows["corrected_se"]
    ends = (0, 1) if METRICS[metric].scale == "share" else (None, None)
    rows = rows.assign(
        y=mean, low=(mean - se).clip(*ends), high=(mean + se).clip(*ends), hollow=rows["count"] < rows["fits"]
    )
    if hue == "estimator":
        rows, styles = rows.assign(hue=rows[hue]), estimator_styles(analysis.results.estimators)
        points = rows.drop_duplicates(["panel", "x"])[["scenario", "panel", "x"]]
        for name, (level, style) in _floors(analysis, metric, styles).items():
            rows = pd.concat([rows, points.assign(hue=name, y=points["scenario"].map(level))], ignore_index=True)
            styles[name] = style
    else:
        rows = rows.assign(hue=f"{hue} = " + rows[hue].map(written))
        styles = level_styles(list(rows["hue"].unique()))
    grid = replace(grid, ylabel=capitalised(analysis.name(metric)), sharey=_one_scale(analysis, metric))
    if len(styles) > 4 and rows["panel"].nunique() == 1:
        grid = replace(grid, height=2.6)
    log, whole = METRICS[metric].scale == "log", METRICS[metric].scale == "share" and METRICS[metric].needs == "truth"
    # Rates are straight lines when both axes are logarithmic.
    log_x = True if log and (x or _default_x(analysis)) == "n" else None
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
        if len(excess := excess[excess > 1e-9]):
            style = Style(color=styles[label]["color"], linestyle=":", linewidth=1.1)
            floors[f"limit of {label}"] = excess + bayes if metric == "error" else excess, style
    return floors


def _bands(analysis: Analysis, metric: str) -> str:
    rows = analysis.means(metric)
    seeds = int(rows["fits"].max())
    over = f"Each marker is the mean over {counted(seeds, analysis.repeat)}"
    text = f"{over}, with a band of one standard error." if seeds > 1 else f"{over}."
    if analysis.is_table and seeds > 1:
        text += " The band allows for which rows the table happens to hold, and so speaks of new ones."
    if ((rows["count"] < rows["fits"]) & (rows["count"] > 0)).any():
        text += " A hollow marker is a mean that leaves out some fits."
    if METRICS[metric].scale == "log" and (rows["mean"] <= ROUNDING).any():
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
        if METRICS[metric].scale != "share" and 0 < 20 * ax.dataLim.ymin < ax.dataLim.ymax:
            log_axis(ax, "y")
    higher = [analysis.name(metric) for metric in metrics if METRICS[metric].better == "higher"]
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
    rows, grid = _arranged(analysis, pd.concat(duels), None)
    rows = rows.assign(y=rows["difference"], hollow=rows["winner"].isna())
    grid = replace(grid, ylabel=f"Difference in {name}", sharey=_one_scale(analysis, metric), left=0.8)
    chart = Chart(rows.assign(panel=rows["hue"]), styles, grid, {}) if analysis.is_table else Chart(rows, styles, grid)
    caption = (
        f"Paired differences in {name}; {'above' if METRICS[metric].better == 'higher' else 'below'} zero, the "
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
    if not analysis.varying or min(measured, analysis.settings[analysis.by_levels[-1]].nunique(dropna=False)) < 3:
        return
    rows, grid = _arranged(analysis, found, analysis.by_levels[-1])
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
    goal = f"{analysis.name(metric)} {number(target)}"
    caption = (
        f"Burn-in: the n from which the mean stays at {goal} or better, with 95% intervals. A hollow triangle marks a "
        "burn-in beyond the sizes studied, in the direction that it points."
    )
    chart = Chart(pd.concat(parts), styles, replace(grid, ylabel=f"n for {goal}"), legend, log_y=True, bars=True)
    yield from plates(chart, "burn_in", caption)
