"""Figures that span scenarios: the collapse of curves on a rescaled axis, who wins where, and maps of networks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba

from genvsdisc.analysis.contests import leads
from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.findings import AXES, PREDICTED_AXIS, TOO_CLOSE, grouped_apart_from, has_axes
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.analysis.wording import capitalised, number, written
from genvsdisc.core.arrays import Floats
from genvsdisc.report.figures.chart import Chart, Grid, draw, plates
from genvsdisc.report.figures.layout import arranged
from genvsdisc.report.figures.style import DIVERGING, GREY, Plate, Style, estimator_styles, level_styles, literal

_CLOSE = "#d9d9d9"
_MOST_GROUPS = 3
_MOST_PIXELS = 200


def figures(analysis: Analysis) -> Iterator[Plate]:
    if {"p", "s"} <= set(analysis.varying):
        groups = grouped_apart_from(filter(has_axes, analysis.scenarios), "p", "s")[:_MOST_GROUPS]
        for (page, group), metric in product(
            enumerate(groups, 1), ("l2_error", "linf_error", "recall", "exact_support")
        ):
            yield from _collapse(analysis, group, metric, f"collapse_{metric}" + (f"_{page}" if page > 1 else ""))
    if len(analysis.chosen) > 1:
        for metric, name in zip(analysis.leading_metrics, ("who_wins", "who_wins_frobenius"), strict=False):
            yield from _who_wins(analysis, metric, name)
    if analysis.results.networks:
        yield _difference_maps(analysis)


def _collapse(analysis: Analysis, group: list[Scenario], metric: str, name: str) -> Iterator[Plate]:
    found = analysis.found("collapse", scenario=group[0].index, metric=metric)
    found = found[found.groupby("estimator")["estimate"].transform("max") > 1e-6]
    if found.empty:
        return
    rows = analysis.means(metric).join(analysis.settings, on="scenario").sort_values(["s", "p"])
    rows = rows[rows["scenario"].isin([scenario.index for scenario in group])]
    rows = rows.assign(y=rows["mean"], hue="p = " + rows["p"].astype(str) + ", s = " + rows["s"].astype(str))
    panels = [
        having(rows, estimator=panel.estimator).assign(
            x=rows["n"] / AXES[panel.axis](rows["p"], rows["s"]),
            panel=panel.Index,
        )
        for panel in found.itertuples()
    ]
    measure, log = capitalised(analysis.name(metric)), metric in PREDICTED_AXIS
    grid = Grid("", measure, len(AXES), sharex=False, height=1.6)
    figure = draw(Chart(pd.concat(panels), level_styles(rows["hue"].unique()), grid, log_x=True, log_y=log))
    for ax, panel in zip(figure.axes, found.itertuples(), strict=True):
        ax.set(xlabel=panel.axis, title=f"{literal(panel.estimator, 20)}: spread {number(panel.estimate, 2)}")
    where = analysis.describe(group[0].index, without=("p", "s"))
    caption = (
        f"{measure} on three axes{where and f' at {where}'}. The spread is the standard deviation between the "
        f"curves{' of log error' if log else ''} where they overlap: 0 is a full collapse. "
        f"For a sparse estimator the theory predicts one on {PREDICTED_AXIS.get(metric, 'n / (s log p)')}."
    )
    yield Plate(name, caption, figure)


def _who_wins(analysis: Analysis, metric: str, name: str) -> Iterator[Plate]:
    rows = leads(analysis, metric)[["scenario", "n", "winner", "difference"]]
    if rows["winner"].isna().all():
        return
    if analysis.has_curves:
        rows = rows[rows["n"].isin(np.quantile(rows["n"].unique(), [0, 0.5, 1], method="nearest"))]
    y, x = analysis.by_levels[-2:]
    rows, grid = arranged(analysis, rows, x, y)
    codes, winners = pd.factorize(rows["winner"].fillna(TOO_CLOSE))
    styles = estimator_styles(analysis.results.estimators)
    fills = [to_rgba(styles[label]["color"], 0.5) if label in styles else to_rgba(_CLOSE) for label in winners]
    legend = {label: Style(color=fill, linewidth=6) for label, fill in zip(winners, fills, strict=True)}
    rows = rows.assign(y=codes, text=[number(gap, 2 if gap >= 1e-3 else 1) for gap in rows["difference"].abs()])
    colours = ScalarMappable(Normalize(-0.5, len(fills) - 0.5), ListedColormap(fills))
    caption = (
        f"Who wins where, in {analysis.name(metric)}. A square has the colour of the best estimator that beats every "
        "estimator of the other approach, and shows the leader's gap to its strongest rival."
    )
    yield from plates(Chart(rows, legend, replace(grid, ylabel=literal(y)), colours=colours), name, caption)


def _difference_maps(analysis: Analysis) -> Plate:
    """Draw a row for each network, on one colour scale."""
    networks, panels = analysis.results.networks, []
    labels = [label for label in analysis.labels if any(label in network.estimates for network in networks)]
    for network in networks:
        setting = [f"{key} = {written(network.cell[key])}" for key in analysis.varying if key in network.cell]
        panels += [(", ".join(["Truth", *setting]), network.truth), *((x, network.estimates.get(x)) for x in labels)]
    columns, alike = 1 + len(labels), len({len(network.truth) for network in networks}) == 1
    grid = Grid("Node", "Node", columns, alike, alike, height=max(1.1, min(2.4, 5.8 / columns)))
    figure, axes = grid.figure([title for title, _ in panels], {})
    limit = max(np.abs(network.truth).max() for network in networks) or 1
    for ax, (_, matrix) in zip(axes, panels, strict=True):
        if matrix is None:
            ax.text(0.5, 0.5, "No estimate", ha="center", color=GREY, transform=ax.transAxes)
        else:
            extent = (-0.5, len(matrix) - 0.5, len(matrix) - 0.5, -0.5)
            image = ax.imshow(_pooled(matrix), DIVERGING, vmin=-limit, vmax=limit, interpolation="none", extent=extent)
        ax.grid(False)
    figure.colorbar(image, ax=axes, extend="both")
    caption = "The true difference Θ₁ − Θ₀, and its estimates from the first seed's sample at the largest n."
    return Plate("difference_maps", caption, figure)


def _pooled(matrix: Floats) -> Floats:
    """Return the largest entry of each block, so that no lone edge of a large network falls between pixels."""
    block = -(-len(matrix) // _MOST_PIXELS)
    count = -(-len(matrix) // block)
    blocks = np.pad(matrix, (0, count * block - len(matrix))).reshape(count, block, count, block)
    high, low = blocks.max(axis=(1, 3)), blocks.min(axis=(1, 3))
    return np.where(high >= -low, high, low)
