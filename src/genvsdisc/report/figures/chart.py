"""Every statistical figure is a ``Chart`` of tidy rows, and ``draw`` is the one function that draws it, with seaborn.

Intervals come with the rows: seaborn's own bootstrap would take nested samples and overlapping splits for independent.
"""

import math
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from genvsdisc.analysis.findings import ROUNDING
from genvsdisc.analysis.wording import rounded, written
from genvsdisc.report.figures.style import GREY, INK, PAGE_WIDTH, Plate, Style, literal

_MOST_PANELS = 16
# In inches. A phone shows a figure this many pixels wide, and its text must keep this height.
_ONE_PANEL, _NARROW, _LEGEND_LINE = 4.1, 3.5, 0.17
_PHONE_PIXELS, _SMALLEST_PIXELS = 358, 9
# More bands than this would add up to mud.
_MOST_BANDS = 4


@dataclass(frozen=True)
class Grid:
    """Panels under a legend. ``height`` is a panel's, in inches."""

    xlabel: str = ""
    ylabel: str = ""
    columns: int | None = None
    sharex: bool = True
    sharey: bool = True
    height: float = 1.75

    def figure(self, titles: Sequence[str], legend: Mapping[str, Style]) -> tuple[Figure, list[Axes]]:
        """Make an empty panel for each title, row by row."""
        count = len(titles)
        columns = min(count, self.columns or (2 if count == 4 else 4 if count > 9 or count in (7, 8) else 3))
        rows, width = math.ceil(count / columns), max(PAGE_WIDTH if columns > 1 else _ONE_PANEL, 1.5 * columns)
        figure = Figure((width, rows * (self.height + 0.3) + 0.5), layout="constrained")
        axes = list(figure.subplots(rows, columns, sharex=self.sharex, sharey=self.sharey, squeeze=False).flat)
        for ax in axes[count:]:
            ax.remove()
        for index, (ax, title) in enumerate(zip(axes, titles, strict=False)):
            # A title breaks between settings, and not inside one.
            glued = literal(title, 120).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
            title = textwrap.fill(glued, int(13 * width / columns), max_lines=4, placeholder="…")
            # seaborn would name an axis that has no label.
            ax.set(title=title.replace("\N{NO-BREAK SPACE}", " "), xlabel=self.xlabel or " ", ylabel=self.ylabel or " ")
            ax.xaxis.label.set_visible(lowest := index + columns >= count or not self.sharex)
            ax.yaxis.label.set_visible(index % columns == 0)
            ax.tick_params(labelbottom=lowest)
        _add_legend(figure, [Line2D([], [], **style, label=literal(name)) for name, style in legend.items()])
        return figure, axes[:count]


def _add_legend(figure: Figure, handles: list[Any]) -> None:
    """Put a legend above the panels, in a figure made taller for it. Each approach gets a column, if that fits."""
    if not handles:
        return
    # Bytes stand in for widths, since Chinese and Japanese letters are wide.
    columns = max(
        1, int(figure.get_figwidth() / (0.45 + 0.062 * max(len(own.get_label().encode()) for own in handles)))
    )
    shown, groups = handles, dict[str, list[Any]]()
    for handle in sorted(handles, key=lambda own: own.get_gid() != "generative"):
        groups.setdefault(handle.get_gid() or "", []).append(handle)
    if headings := groups.keys() - {""}:
        others, blank = groups.pop("", []), partial(Line2D, [], [], linestyle="none")
        lists = [[blank(label=name), *own] for name, own in groups.items()]
        if columns < len(lists):
            lists = [[handle for own in lists for handle in own]]
        if others and columns > len(lists):
            lists.append([blank(label=" "), *others])
        elif others:
            min(lists, key=len).extend([blank(label="other"), *others])
        columns, depth = len(lists), max(map(len, lists))
        shown = [handle for own in lists for handle in (*own, *[blank(label=" ")] * (depth - len(own)))]
    legend = figure.legend(
        shown,
        [own.get_label() for own in shown],
        loc="outside upper center",
        ncols=columns,
        columnspacing=1,
        labelspacing=0.35,
    )
    for text, handle in zip(legend.get_texts(), shown, strict=True):
        text.set_color(GREY if headings and handle not in handles else INK)
    figure.set_figheight(figure.get_figheight() + _LEGEND_LINE * math.ceil(len(shown) / columns))
    vars(figure)["legend_handles"] = handles


def too_small_for_a_phone(figure: Figure) -> bool:
    smallest = min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text() and text.get_visible())
    return float(smallest) / 72 * _PHONE_PIXELS / figure.get_figwidth() < _SMALLEST_PIXELS


def stack_panels(figure: Figure) -> None:
    """Lay a finished figure out again for a narrow screen, with one panel below the other, each with its own labels."""
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    heights = [ax.get_position().height * figure.get_figheight() for ax in panels]
    grid = GridSpec(len(panels), 1, figure)
    for index, ax in enumerate(panels):
        ax.set_subplotspec(grid[index])
        ax.tick_params(labelbottom=True, labelleft=True)
        ax.xaxis.label.set_visible(True)
        ax.yaxis.label.set_visible(True)
        ax.set_title(textwrap.fill(ax.get_title(), 40))
    figure.set_size_inches(_NARROW, sum(heights) + 0.75 * len(panels))
    figure.legends.clear()
    _add_legend(figure, vars(figure).get("legend_handles", []))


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
    dots : do not join the values, and draw their intervals as bars.
    sideways : x runs down the page, as for a list of features.
    finish : a last step for each panel, such as setting its limits.
    colours : these make it a heat map of y, whose ``hue`` runs upwards. A column ``text`` is written in the squares.
    scale : the label of a heat map's colour bar, if it has one.
    """

    rows: pd.DataFrame
    styles: Mapping[str, Style]
    grid: Grid
    legend: Mapping[str, Style] | None = None
    log_x: bool | None = None
    log_y: bool = False
    dots: bool = False
    sideways: bool = False
    finish: Callable[[Axes], object] = id
    colours: ScalarMappable | None = None
    scale: str = ""


def plates(chart: Chart, name: str, caption: str) -> Iterator[Plate]:
    """Draw a chart as it is published: a large sweep goes on as ``name_2`` and so on."""
    size = _MOST_PANELS - _MOST_PANELS % (chart.grid.columns or 4)
    for page, rows in chart.rows.groupby(pd.factorize(chart.rows["panel"])[0] // size + 1):
        yield Plate(name if page == 1 else f"{name}_{page}", caption, draw(replace(chart, rows=rows)))


def draw(chart: Chart) -> Figure:
    legend = chart.styles if chart.legend is None else chart.legend
    figure, axes = chart.grid.figure(chart.rows["panel"].unique(), legend)
    if chart.colours:
        _draw_maps(axes, chart.rows, chart.colours)
        if chart.scale:
            bar = figure.colorbar(chart.colours, ax=axes, label=literal(chart.scale, 30))
            if chart.log_y:
                log_axis(bar.ax, "y")
        return figure
    rows, categories = _placed(chart)
    panels = [points.sort_values("x", kind="stable") for _, points in rows.groupby("panel", sort=False)]
    for ax, points in zip(axes, panels, strict=True):
        _draw_curves(ax, points, chart, chart.dots or bool(categories))
    for ax, points in zip(axes, panels, strict=True):
        _scale_x(ax, chart, np.unique((rows if chart.grid.sharex else points)["x"].dropna()), categories)
        if chart.log_y and (rows["y"] > 0).any():
            log_axis(ax, "y")
        chart.finish(ax)
    return figure


def _placed(chart: Chart) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows with a number for x, and the names of its categories if it had none."""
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


def _draw_curves(ax: Axes, points: pd.DataFrame, chart: Chart, dots: bool) -> None:
    styles = {hue: style for hue, style in chart.styles.items() if "linestyle" not in style}
    # A missing value starts a new stretch of its curve.
    curves = points.assign(stretch=points["y"].isna().groupby(points["hue"]).cumsum())[points["hue"].isin(styles)]
    sns.lineplot(
        curves,
        **({"x": "y", "y": "x", "orient": "y"} if chart.sideways else {"x": "x", "y": "y"}),
        hue="hue",
        style="hue",
        units="stretch",
        estimator=None,
        hue_order=list(styles),
        palette={hue: style["color"] for hue, style in styles.items()},
        markers={hue: style["marker"] for hue, style in styles.items()},
        dashes={hue: style.get("dashes", ()) for hue, style in styles.items()},
        legend=False,
        linewidth=0 if dots else None,
        markeredgewidth=1,
        markeredgecolor="auto",
        markevery=1 if dots or points["x"].nunique() <= 30 else 10,
        ax=ax,
    )
    # What seaborn does not draw: reference lines, given intervals and hollow markers.
    for hue, curve in points.groupby("hue", sort=False):
        style, (x, y, low, high) = chart.styles[hue], curve[["x", "y", "low", "high"]].to_numpy().T
        if hue not in styles and (y == y[0]).all():
            ax.axhline(y[0], **style)
            ax.autoscale_view()
        elif hue not in styles:
            ax.plot(x, y, **style)
        elif dots or np.isfinite(y).sum() == 1 or len(styles) > _MOST_BANDS:
            (ax.hlines if chart.sideways else ax.vlines)(x, low, high, color=style["color"], linewidth=0.8)
        else:
            ax.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)
        if (hollow := curve["hollow"]).any():
            ax.plot(x[hollow], y[hollow], style["marker"], color=style["color"], markerfacecolor="white", markersize=4)


def _draw_maps(axes: list[Axes], rows: pd.DataFrame, colours: ScalarMappable) -> None:
    """Draw heat maps in which the levels of each setting are evenly spaced."""
    (column, across), (row, up) = (
        pd.factorize(rows[name], sort=rows[name].dtype.kind in "iuf", use_na_sentinel=False) for name in ("x", "hue")
    )
    for ax, (_, own) in zip(axes, rows.assign(x=column, hue=row).groupby("panel", sort=False), strict=True):
        values = np.full((len(up), len(across)), np.nan)
        values[own["hue"], own["x"]] = own["y"]
        ax.pcolormesh(range(len(across)), range(len(up)), colours.to_rgba(values), edgecolors="white")
        if "text" in own and len(across) <= 6:
            for x, y, text in own[["x", "hue", "text"]].to_numpy():
                ax.text(x, y, text, ha="center", va="center", size=6.5)
        for axis, levels, most in ((ax.xaxis, across, 5), (ax.yaxis, up, 10)):
            places = range(0, len(levels), math.ceil(len(levels) / most))
            axis.set_ticks(places, [literal(rounded(levels[place]), 8) for place in places])
        ax.grid(False)


def _scale_x(ax: Axes, chart: Chart, values: np.ndarray, categories: list[str]) -> None:
    axis, steps = ax.yaxis if chart.sideways else ax.xaxis, np.diff(values)
    uneven = len(steps) > 1 and values[0] > 0 and steps.max() > 1.9 * steps.min()
    if categories:
        axis.set_ticks(range(len(categories)), [literal(name, 34 if chart.sideways else 12) for name in categories])
        ax.set(**{"ylim": (len(categories) - 0.5, -0.5)} if chart.sideways else {"xlim": (-0.5, len(categories) - 0.5)})
    elif len(values) <= (1 if chart.log_x else 2):
        axis.set_ticks(values, [f"{value:,.12g}" for value in values])
    elif uneven if chart.log_x is None else chart.log_x:
        log_axis(ax, "x")
        # The sizes themselves mark the axis, where they are few and far enough apart.
        if values[-1] < 1e4 and (gaps := np.diff(np.log(values))).min() > gaps.sum() / 5.5:
            axis.set_ticks(values)
    else:
        axis.set_major_locator(MaxNLocator(5, integer=(values % 1 == 0).all(), steps=[1, 2, 5, 10]))


def log_axis(ax: Axes, which: str) -> None:
    """Make axis ``x`` or ``y`` logarithmic, with plain labels. Call it after plotting: ticks follow the data's span."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    ax.set(**{f"{which}scale": "log"})
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low) if low > 0 else 3
    subs = (1,) if decades > 2.4 else (1, 3) if decades > 1.6 else (1, 2, 5) if decades > 0.7 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=subs, numticks=6 if decades > 2.4 else 12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, powers=low < 2e-4 or high > 5e4)))
    axis.set_minor_locator(NullLocator())


def _tick(value: float, powers: bool) -> str:
    if not powers or value <= 0:
        return f"{value:g}"
    mantissa, exponent = f"{value:e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"
