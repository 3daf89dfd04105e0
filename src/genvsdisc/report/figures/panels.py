"""Laying a sweep out as panels, and drawing one curve in one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import written
from genvsdisc.report.figures.style import literal, log_axis

_MOST_PANELS = 16


@dataclass(frozen=True)
class Layout:
    """What runs along the x axis, and the scenarios in each panel.

    Attributes
    ----------
    x : n, or a swept setting.
    position : each scenario's place along a swept setting; empty where x is n.
    categories : the tick labels, where that setting is not a number.
    ticks : the values of x, where they are few and far enough apart to mark a logarithmic axis.
    """

    x: str
    xlabel: str
    titles: list[str]
    members: list[list[int]]
    columns: int | None
    position: dict[int, float]
    categories: list[str]
    log: bool
    ticks: list[float]

    def points(self, rows: pd.DataFrame, panel: int) -> pd.DataFrame:
        """The rows of one panel, in order of a new column ``x``."""
        rows = rows[rows["scenario"].isin(self.members[panel])]
        return rows.assign(x=rows["scenario"].map(self.position) if self.position else rows["n"]).sort_values("x")

    def pages(self, name: str) -> Iterator[tuple[str, range]]:
        """File names and their panels: a large sweep goes on as ``name_2`` and so on."""
        size = _MOST_PANELS - _MOST_PANELS % (self.columns or 4)
        for page, start in enumerate(range(0, len(self.titles), size), 1):
            yield name if page == 1 else f"{name}_{page}", range(start, min(start + size, len(self.titles)))

    def finish(self, ax: Axes, log: bool = False) -> None:
        if self.categories:
            ax.set_xticks(range(len(self.categories)), self.categories)
            ax.set_xlim(-0.5, len(self.categories) - 0.5)
        elif len(self.ticks) == 1:
            ax.set_xticks(self.ticks, [f"{self.ticks[0]:,.12g}"])
        elif self.log or (log and not self.position):
            log_axis(ax, "x")
            if self.ticks:
                ax.set_xticks(self.ticks)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=self.x in ("n", "p", "s"), steps=[1, 2, 5, 10]))


def most_swept(analysis: Analysis) -> str:
    return max(analysis.varying, key=lambda key: analysis.settings[key].nunique(dropna=False))


def lay_out(analysis: Analysis, x: str | None = None) -> Layout:
    """Against n, unless the study has one n and sweeps something else."""
    sizes = np.unique(analysis.metrics["n"])
    x = x or ("n" if len(sizes) > 1 or not analysis.varying else most_swept(analysis))
    panels: dict[str, list[int]] = {}
    for scenario in analysis.scenarios:
        panels.setdefault(analysis.describe(scenario.index, without=(x,)), []).append(scenario.index)
    facets = [key for key in analysis.varying if key != x]
    levels = analysis.settings[facets[-1]].nunique(dropna=False) if len(facets) > 1 else 0
    position, categories, values = {}, [], sizes
    if x != "n":
        column = analysis.settings[x]
        if column.dtype.kind not in "iuf" or column.isna().any():
            codes, names = pd.factorize(column.map(written))
            column, categories = pd.Series(codes, column.index), [literal(name, 12) for name in names]
        position, values = column.astype(float).to_dict(), np.unique(column)
    steps = np.diff(values.astype(float))
    gaps = np.diff(np.log(values)) if 0 < values[0] < values[-1] < 1e4 else np.zeros(1)
    return Layout(
        x=x,
        xlabel=literal(x) if x != "n" else "Training rows" if analysis.is_table else "n (rows per class)",
        titles=[literal(title, 90) for title in panels],
        members=list(panels.values()),
        columns=levels if 2 <= levels <= 4 and len(panels) <= 4 * levels else None,
        position=position,
        categories=categories,
        log=bool(values[0] > 0 and len(steps) > 1 and steps.max() > 1.9 * steps.min()),
        ticks=values.tolist() if len(values) == 1 or gaps.min() > gaps.sum() / 5.5 else [],
    )


def draw_curve(
    ax: Axes, points: Sequence[Any], style: dict[str, Any], *, log: bool = False, bars: bool = False
) -> None:
    """``points`` are x, y, and the low and high ends of a band. A lone point gets a bar in the band's place."""
    x, y, low, high = (np.array(values, dtype=float) for values in points)
    if log:
        y[~(y > ROUNDING)] = np.nan
        low = np.maximum(low, y / 10)
    if bars or np.isfinite(y).sum() == 1:
        ax.vlines(x, low, high, color=style["color"], linewidth=0.9)
    else:
        ax.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)
    ax.plot(x, y, **style, markevery=1 + len(x) // 30)


def mean_points(x: Any, rows: pd.DataFrame) -> tuple[Any, ...]:
    """Rows of the summary, with a band of one standard error."""
    return x, rows["mean"], rows["mean"] - rows["se"], rows["mean"] + rows["se"]


def log_y(axes: Sequence[Axes]) -> None:
    """Make the y axis that these panels share logarithmic, if anything positive is drawn on it."""
    if any((np.asarray(line.get_ydata(), dtype=float) > 0).any() for ax in axes for line in ax.lines):
        log_axis(axes[0], "y")
