"""Every statistical figure is a ``Chart``, and ``draw`` is the one function that draws it, with seaborn.

Intervals come with the rows: seaborn's own bootstrap would take nested samples and overlapping splits for independent.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.wording import written
from genvsdisc.report.figures.grid import Grid, log_axis
from genvsdisc.report.figures.style import GREY, Plate, Style, literal

_MOST_PANELS = 16


@dataclass(frozen=True)
class Chart:
    """Values against x, with a curve for each ``hue`` and a panel for each ``panel``.

    Attributes
    ----------
    rows : the columns ``x``, ``y``, ``hue`` and ``panel``; optionally an interval ``low`` to ``high``, and ``hollow``
        for values to mark as doubtful. An x that is not a number gives dots, side by side for each category.
    styles : of each hue. One with a ``linestyle`` is no curve of results but a reference, such as the Bayes error.
    legend : what the legend shows, if not ``styles``.
    log_x : None leaves it to the spacing of x.
    bars : draw intervals as bars, not as a band.
    sideways : x runs down the page, as for a list of features.
    limits : of y.
    zero : draw a line at y = 0.
    scale : what a heat map's colours show. Its ``hue`` runs upwards, and has no styles.
    """

    rows: pd.DataFrame
    styles: Mapping[str, Style]
    grid: Grid
    legend: Mapping[str, Style] | None = None
    log_x: bool | None = None
    log_y: bool = False
    bars: bool = False
    sideways: bool = False
    limits: tuple[float, float] | None = None
    zero: bool = False
    scale: str = ""


def plates(chart: Chart, name: str, caption: str, drawer: Callable[[Chart], Figure] | None = None) -> Iterator[Plate]:
    """The chart as published: a large sweep goes on as ``name_2`` and so on."""
    panels, size = chart.rows["panel"].unique(), _MOST_PANELS - _MOST_PANELS % (chart.grid.columns or 4)
    for page, start in enumerate(range(0, len(panels), size), 1):
        rows = chart.rows[chart.rows["panel"].isin(panels[start : start + size])]
        yield Plate(
            name if page == 1 else f"{name}_{page}", caption, partial(drawer or draw, replace(chart, rows=rows))
        )


def draw(chart: Chart) -> Figure:
    rows, categories = _placed(chart)
    titles = rows["panel"].unique()
    figure, axes = chart.grid.figure(titles, chart.styles if chart.legend is None else chart.legend)
    records = rows.sort_values("x", kind="stable").to_records()
    panels = {title: records[records["panel"] == title] for title in titles}
    for ax, points in zip(axes, panels.values(), strict=True):
        _draw_curves(ax, points, chart, joined=not categories)
        for hue in dict.fromkeys(points["hue"]):
            _annotate(ax, points[points["hue"] == hue], chart.styles[hue], chart, bool(categories))
        if chart.zero:
            ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    for ax, title in zip(axes[:1] if chart.grid.sharex else axes, titles, strict=False):
        places = np.unique((records if chart.grid.sharex else panels[title])["x"])
        _scale_x(ax, chart, places[~np.isnan(places)], categories)
    if chart.log_y and (rows["y"] > 0).any():
        for ax in axes[:1] if chart.grid.sharey else axes:
            log_axis(ax, "y")
    if chart.limits:
        axes[0].set_ylim(chart.limits)
    return figure


def _draw_curves(ax: Axes, points: np.recarray, chart: Chart, joined: bool) -> None:
    """Each unbroken stretch of a curve is one of seaborn's ``units``, which are cheaper than its ``hue``."""
    stretches = []
    for hue, style in chart.styles.items():
        if "linestyle" not in style:
            curve = points[points["hue"] == hue]
            parts = np.split(curve, np.flatnonzero(np.isnan(curve["y"])))
            known = (part[~np.isnan(part["y"])] for part in parts)
            stretches += [(style, part, len(curve)) for part in known if len(part)]
    if not stretches:
        return
    styles, parts, lengths = zip(*stretches, strict=True)
    along, across = (np.concatenate([part[name] for part in parts]) for name in "xy")
    sns.lineplot(
        **({"x": across, "y": along, "orient": "y"} if chart.sideways else {"x": along, "y": across}),
        units=np.repeat(range(len(parts)), list(map(len, parts))),
        estimator=None,
        sort=False,
        legend=False,
        color=GREY,
        linewidth=None if joined else 0,
        markeredgewidth=1,
        markeredgecolor="auto",
        markevery=1 if max(lengths) <= 30 else max(lengths) // 10,
        ax=ax,
    )
    for line, style in zip(ax.lines, styles, strict=True):
        line.set(color=style["color"], marker=style["marker"], dashes=style.get("dashes", ()))


def _placed(chart: Chart) -> tuple[pd.DataFrame, list[str]]:
    """The rows with a number for x, and the names of its categories if it had none."""
    rows = chart.rows.reset_index(drop=True).reindex(columns=["x", "y", "low", "high", "hue", "panel", "hollow"])
    rows = rows.astype(dict.fromkeys(("y", "low", "high"), float)).assign(hollow=rows["hollow"].eq(True))
    categories: list[str] = []
    if rows["x"].dtype.kind not in "iuf" or rows["x"].isna().any():
        places, names = pd.factorize(rows["x"].map(written))
        hues = [hue for hue, style in chart.styles.items() if "linestyle" not in style]
        offsets = {hue: (slot - (len(hues) - 1) / 2) * 0.6 / max(len(hues), 2) for slot, hue in enumerate(hues)}
        rows["x"], categories = places + rows["hue"].map(offsets).fillna(0), list(names)
    if chart.log_y:
        rows["y"] = rows["y"].where(rows["y"] > ROUNDING)
        rows["low"] = np.maximum(rows["low"], rows["y"] / 10)
    return rows.astype({"x": float}), categories


def _annotate(ax: Axes, curve: np.recarray, style: Style, chart: Chart, categorical: bool) -> None:
    """What seaborn does not draw: reference lines, given intervals and hollow markers."""
    x, y, low, high = (curve[column] for column in ("x", "y", "low", "high"))
    if "marker" not in style and (y == y[0]).all():
        ax.axhline(y[0], **style)
        ax.autoscale_view()
    elif "linestyle" in style:
        ax.plot(x, y, **style)
    elif np.isfinite(low).any() and (chart.bars or categorical or np.isfinite(y).sum() == 1):
        (ax.hlines if chart.sideways else ax.vlines)(x, low, high, color=style["color"], linewidth=0.8)
    elif np.isfinite(low).any():
        # Many bands would add up to mud.
        ax.fill_between(x, low, high, color=style["color"], alpha=0.2 if len(chart.styles) < 6 else 0.07, linewidth=0)
    if (hollow := curve["hollow"]).any():
        ax.plot(x[hollow], y[hollow], style["marker"], color=style["color"], markerfacecolor="white", markersize=4)


def _scale_x(ax: Axes, chart: Chart, values: np.ndarray, categories: list[str]) -> None:
    axis = ax.yaxis if chart.sideways else ax.xaxis
    steps = np.diff(values)
    uneven = len(steps) > 1 and values[0] > 0 and steps.max() > 1.9 * steps.min()
    if categories:
        axis.set_ticks(range(len(categories)), [literal(name, 34 if chart.sideways else 12) for name in categories])
        ax.set(**{"ylim": (len(categories) - 0.5, -0.5)} if chart.sideways else {"xlim": (-0.5, len(categories) - 0.5)})
    elif len(values) == 1 or (len(values) == 2 and not chart.log_x):
        axis.set_ticks(values, [f"{value:,.12g}" for value in values])
    elif len(values) and (uneven if chart.log_x is None else chart.log_x):
        log_axis(ax, "x")
        # The sizes themselves mark the axis, where they are few and far enough apart.
        if values[-1] < 1e4 and (gaps := np.diff(np.log(values))).min() > gaps.sum() / 5.5:
            axis.set_ticks(values)
    else:
        axis.set_major_locator(MaxNLocator(5, integer=bool((values % 1 == 0).all()), steps=[1, 2, 5, 10]))
