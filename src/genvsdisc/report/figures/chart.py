"""Every statistical figure is a ``Chart``, and ``draw`` is the one function that draws it, with seaborn.

Intervals come with the rows: seaborn's own bootstrap would take nested samples and overlapping splits for independent.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.wording import written
from genvsdisc.report.figures.grid import Grid, log_axis
from genvsdisc.report.figures.style import Plate, Style, literal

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


def plates(chart: Chart, name: str, caption: str) -> Iterator[Plate]:
    """The chart as published: a large sweep goes on as ``name_2`` and so on."""
    panels, size = chart.rows["panel"].unique(), _MOST_PANELS - _MOST_PANELS % (chart.grid.columns or 4)
    for page, start in enumerate(range(0, len(panels), size), 1):
        rows = chart.rows[chart.rows["panel"].isin(panels[start : start + size])]
        yield Plate(name if page == 1 else f"{name}_{page}", caption, draw(replace(chart, rows=rows)))


def draw(chart: Chart) -> Figure:
    rows, categories = _placed(chart)
    titles = rows["panel"].unique()
    figure, axes = chart.grid.figure(titles, chart.styles if chart.legend is None else chart.legend)
    panels = dict(list(rows.sort_values("x", kind="stable").groupby("panel")))
    for ax, title in zip(axes, titles, strict=True):
        _draw_curves(ax, panels[title], chart, joined=not categories)
        points = panels[title].to_records()
        for hue in dict.fromkeys(points["hue"]):
            _annotate(ax, points[points["hue"] == hue], chart.styles[hue], chart, bool(categories))
    for ax, title in zip(axes[:1] if chart.grid.sharex else axes, titles, strict=False):
        _scale_x(ax, chart, np.unique((rows if chart.grid.sharex else panels[title])["x"].dropna()), categories)
    if chart.log_y and (rows["y"] > 0).any():
        for ax in axes[:1] if chart.grid.sharey else axes:
            log_axis(ax, "y")
    if chart.limits:
        axes[0].set_ylim(chart.limits)
    return figure


def _draw_curves(ax: Axes, rows: pd.DataFrame, chart: Chart, joined: bool) -> None:
    curves = {hue: style for hue, style in chart.styles.items() if "linestyle" not in style}
    rows = rows[rows["hue"].isin(curves)]
    if (missing := rows["y"].isna()).all():
        return
    longest = rows["hue"].value_counts().max()
    sns.lineplot(
        rows,
        **({"x": "y", "y": "x", "orient": "y"} if chart.sideways else {"x": "x", "y": "y"}),
        hue="hue",
        style="hue",
        # Without units, seaborn would join the two sides of a missing value.
        units=missing.groupby(rows["hue"]).cumsum() if missing.any() else None,
        palette={hue: style["color"] for hue, style in curves.items()},
        markers={hue: style["marker"] for hue, style in curves.items()},
        dashes={hue: style.get("dashes", ()) for hue, style in curves.items()},
        estimator=None,
        sort=False,
        legend=False,
        linewidth=None if joined else 0,
        markeredgewidth=1,
        markeredgecolor="auto",
        markevery=1 if longest <= 30 else longest // 10,
        ax=ax,
    )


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
    elif len(values) == 1:
        axis.set_ticks(values, [f"{values[0]:,.12g}"])
    elif len(values) and (uneven if chart.log_x is None else chart.log_x):
        log_axis(ax, "x")
        # The sizes themselves mark the axis, where they are few and far enough apart.
        if values[-1] < 1e4 and (gaps := np.diff(np.log(values))).min() > gaps.sum() / 5.5:
            axis.set_ticks(values)
    else:
        axis.set_major_locator(MaxNLocator(5, integer=bool((values % 1 == 0).all()), steps=[1, 2, 5, 10]))
