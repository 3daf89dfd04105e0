"""Figures that span scenarios: the collapse of curves on a rescaled axis, heat maps, and who wins where."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_rgba
from matplotlib.figure import Figure

from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.findings.rows import TOO_CLOSE, grouped_apart_from
from genvsdisc.analysis.findings.scaling import AXES, PREDICTED_AXIS, ROUNDING, has_axes
from genvsdisc.analysis.leaders import leads
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, number, rounded, written
from genvsdisc.report.figures.chart import Chart, draw
from genvsdisc.report.figures.grid import Grid, log_axis
from genvsdisc.report.figures.layout import arranged, axis_label
from genvsdisc.report.figures.style import GREY, Plate, Style, estimator_styles, level_styles, literal
from genvsdisc.report.grid_of_settings import by_levels, chosen, has_curves

_CLOSE = "#d9d9d9"
_MOST_GROUPS, _MOST_MAPS = 3, 12


def figures(analysis: Analysis) -> Iterator[Plate]:
    if {"p", "s"} <= set(analysis.varying):
        groups = grouped_apart_from(filter(has_axes, analysis.scenarios), "p", "s")[:_MOST_GROUPS]
        for (page, group), metric in product(
            enumerate(groups, 1), ("l2_error", "linf_error", "recall", "exact_support")
        ):
            yield from _collapse(analysis, group, metric, f"collapse_{metric}" + (f"_{page}" if page > 1 else ""))
    if len(chosen(analysis)) > 1:
        yield from _who_wins(analysis, analysis.metric, "who_wins")
        if analysis.is_network:
            yield from _who_wins(analysis, "relative_l2_error", "who_wins_frobenius")


def squares(analysis: Analysis, metric: str, x: str | None, y: str, col: str | None) -> Chart:
    """The rows of a heat map: a metric's mean at each x and y."""
    rows, grid = arranged(analysis, analysis.means(metric), x, y, col)
    measure, grid = analysis.definitions[metric], replace(grid, ylabel=axis_label(analysis, y), right=0.95, height=2.0)
    rows = rows.assign(hue=rows[y], y=rows["mean"])
    log = (
        measure.scale == "log"
        and bool((rows["y"].dropna() > ROUNDING).all())
        and rows["y"].max() > 10 * rows["y"].min()
    )
    limits = (0, 1) if measure.scale == "share" and measure.needs == "truth" else (rows["y"].min(), rows["y"].max())
    return Chart(rows, {}, grid, log_y=log, limits=limits, scale=capitalised(analysis.name(metric)))


def heat_map(chart: Chart) -> Figure:
    """The levels of each setting are evenly spaced, and all panels have one scale."""
    rows = chart.rows
    figure, axes = chart.grid.figure(list(rows["panel"].unique()), {})
    across, up = _levels(rows["x"]), _levels(rows["hue"])
    colours = ScalarMappable((LogNorm if chart.log_y else Normalize)(*np.nan_to_num(chart.limits or (0, 1))), "viridis")
    for ax, (_, own) in zip(axes, rows.groupby("panel", sort=False), strict=True):
        values = np.full((len(up), len(across)), np.nan)
        values[[up.index(written(y)) for y in own["hue"]], [across.index(written(x)) for x in own["x"]]] = own["y"]
        _draw_map(ax, colours.to_rgba(np.ma.masked_invalid(values)), across, up)
    box, width = axes[0].get_position(), figure.get_figwidth()
    bar = figure.add_axes((1 - 0.85 / width, box.y0, 0.1 / width, box.height))
    figure.colorbar(colours, bar, label=literal(chart.scale, 30))
    if chart.log_y:
        log_axis(bar, "y")
    return figure


def _collapse(analysis: Analysis, group: list[Scenario], metric: str, name: str) -> Iterator[Plate]:
    found = analysis.found("collapse", scenario=group[0].index, metric=metric)
    spreads = {(row.estimator, row.axis): row.estimate for row in found.itertuples()}
    labels = list(dict.fromkeys(label for (label, _), spread in spreads.items() if spread > 1e-6))
    if not labels:
        return
    ps, ss = (sorted({scenario.settings[key] for scenario in group}) for key in "ps")
    by_p, by_s = level_styles([f"p = {p}" for p in ps]), level_styles([f"s = {s}" for s in ss])
    legend = {name: Style(color=style["color"]) for name, style in by_s.items()}
    legend |= {name: Style(color=GREY, marker=style["marker"], linestyle="none") for name, style in by_p.items()}
    series = {scenario.index: [f"{key} = {scenario.settings[key]}" for key in "ps"] for scenario in group}
    styles = {str(index): by_p[p] | legend[s] for index, (p, s) in series.items()}
    rows = analysis.means(metric).join(analysis.settings, on="scenario")
    rows = rows[rows["scenario"].isin(series)].assign(y=rows["mean"], hue=rows["scenario"].astype(str))
    parts = []
    for panel, (label, axis) in enumerate(product(labels, AXES)):
        own = rows[rows["estimator"] == label]
        parts.append(own.assign(x=own["n"] / AXES[axis](own["p"], own["s"]), panel=str(panel)))
    measure = capitalised(analysis.name(metric))
    grid = Grid("", measure, len(AXES), sharex=False, height=1.4)
    figure = draw(
        Chart(pd.concat(parts), styles, grid, legend, log_x=True, log_y=analysis.definitions[metric].scale == "log")
    )
    for ax, (label, axis) in zip(figure.axes, product(labels, AXES), strict=True):
        ax.set(xlabel=axis, title=f"{literal(label, 20)}: spread {number(spreads.get((label, axis), np.nan), 2)}")
    where = analysis.describe(group[0].index, without=("p", "s"))
    caption = (
        f"{measure} on three axes{f' at {where}' if where else ''}. The spread is the standard deviation between the "
        f"curves{' of log error' if metric in PREDICTED_AXIS else ''} where they overlap: 0 is a full collapse. "
        f"For a sparse estimator the theory predicts one on {PREDICTED_AXIS.get(metric, 'n / (s log p)')}."
    )
    yield Plate(name, caption, figure)


def _who_wins(analysis: Analysis, metric: str, name: str) -> Iterator[Plate]:
    if not analysis.comparisons.loc[analysis.comparisons["metric"] == metric, "winner"].notna().any():
        return
    y, x = by_levels(analysis)[-2:]
    free = (x, y, *(key for key in analysis.varying if key not in chosen(analysis)))
    groups = grouped_apart_from(analysis.scenarios, *free)[:_MOST_MAPS]
    sizes = np.unique(analysis.metrics["n"])
    sizes = sizes[np.unique(np.linspace(len(sizes) - 1, 0, min(3, _MOST_MAPS // len(groups))).round().astype(int))]
    leaders = leads(analysis, metric)
    if not has_curves(analysis) and len(sizes) > 1:
        # Each scenario has an n of its own, and one map shows them all.
        sizes, leaders = np.array([0]), {(index, 0): lead for (index, _), lead in leaders.items()}
    panels = [(group, n) for group, n in product(groups, sizes) if any((s.index, n) in leaders for s in group)]
    if not panels:
        return
    styles = estimator_styles(analysis.results.estimators)
    fills = {label: to_rgba(style["color"], 0.5) for label, style in styles.items()} | {None: to_rgba(_CLOSE)}
    shown = {leaders[s.index, n].winner for group, n in panels for s in group if (s.index, n) in leaders}
    legend = {
        TOO_CLOSE if label is None else label: Style(color=fill, marker="s", markersize=8, linestyle="none")
        for label, fill in fills.items()
        if label in shown
    }
    titles = [analysis.describe(g[0].index, free, n or None) for g, n in panels]
    figure, axes = Grid(literal(x), literal(y), max(len(sizes), 2)).figure(titles, legend)
    across, up = (_levels(analysis.settings[key]) for key in (x, y))
    for ax, (group, n) in zip(axes, panels, strict=True):
        image = np.zeros((len(up), len(across), 4))
        for scenario in (scenario for scenario in group if (scenario.index, n) in leaders):
            winner, lead = leaders[scenario.index, n]
            row, column = up.index(written(scenario.settings[y])), across.index(written(scenario.settings[x]))
            image[row, column] = fills[winner]
            if len(across) <= 6:
                ax.text(column, row, number(lead, 2 if lead >= 1e-3 else 1), ha="center", va="center", size=6.5)
        _draw_map(ax, image, across, up)
    caption = (
        f"Who wins where, in {analysis.name(metric)}. A square has the colour of the best "
        "estimator if that beats every estimator of the other approach, and shows its lead over the nearest."
    )
    yield Plate(name, caption, figure)


def _levels(column: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(written, column.sort_values() if column.dtype.kind in "iuf" else column)))


def _draw_map(ax: Axes, image: np.ndarray, across: list[str], up: list[str]) -> None:
    ax.pcolormesh(np.arange(len(across) + 1) - 0.5, np.arange(len(up) + 1) - 0.5, image, edgecolors="white")
    for axis, names in ((ax.xaxis, across), (ax.yaxis, up)):
        names = [rounded(float(name)) if re.fullmatch(r"-?\d+\.\d{5,}", name) else name for name in names]
        inches = ax.bbox.width / ax.figure.dpi
        room = 10 if axis is ax.yaxis else inches / (0.08 + 0.068 * min(8, max(map(len, names))))
        step = math.ceil(len(names) / room)
        axis.set_ticks(range(0, len(names), step), [literal(name, 8) for name in names[::step]])
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
