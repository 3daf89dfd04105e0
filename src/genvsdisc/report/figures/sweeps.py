"""Figures that span scenarios: the collapse of curves on a rescaled axis, and who wins where."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from genvsdisc.analysis.curves import Scenario, moments
from genvsdisc.analysis.findings.rows import TOO_CLOSE, grouped_apart_from
from genvsdisc.analysis.findings.scaling import AXES, PREDICTED_AXIS, has_axes, rescaled_sizes
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, metric_name, number, written
from genvsdisc.report.figures.panels import log_y
from genvsdisc.report.figures.style import GREY, MARKERS, Plate, estimator_styles, facet_grid, literal, log_axis, ramp

_CLOSE = "#d9d9d9"
_MOST_GROUPS, _MOST_MAPS = 3, 12


def figures(analysis: Analysis) -> Iterator[Plate]:
    if {"p", "s"} <= set(analysis.varying):
        groups = grouped_apart_from(filter(has_axes, analysis.scenarios), "p", "s")[:_MOST_GROUPS]
        for (page, group), metric in product(
            enumerate(groups, 1), ("l2_error", "linf_error", "recall", "exact_support")
        ):
            yield from _collapse(analysis, group, metric, f"collapse_{metric}" + (f"_{page}" if page > 1 else ""))
    if len(analysis.varying) > 1:
        yield from _who_wins(analysis, "error", "who_wins")
        if analysis.results.model == "gmrf":
            yield from _who_wins(analysis, "relative_l2_error", "who_wins_frobenius")


def _collapse(analysis: Analysis, group: list[Scenario], metric: str, name: str) -> Iterator[Plate]:
    found = analysis.found("collapse", scenario=group[0].index, metric=metric)
    spreads = {(row.estimator, row.axis): row.estimate for row in found.itertuples()}
    labels = list(dict.fromkeys(label for (label, _), spread in spreads.items() if spread > 1e-6))
    if not labels:
        return
    ps, ss = (sorted({scenario.settings[key] for scenario in group}) for key in "ps")
    colours = dict(zip(ss, ramp(len(ss)), strict=True))
    markers = {p: MARKERS[index % len(MARKERS)] for index, p in enumerate(ps)}
    legend: dict[str, dict[str, Any]] = {f"s = {s}": {"color": colours[s]} for s in ss}
    legend |= {f"p = {p}": {"color": GREY, "marker": markers[p], "linestyle": "none"} for p in ps}
    panels = list(product(labels, AXES))
    titles = [f"{literal(label, 20)}: spread {number(spreads.get((label, axis), np.nan), 2)}" for label, axis in panels]
    measure = capitalised(metric_name(metric, analysis.results.model))
    figure, axes = facet_grid(titles, "", measure, columns=len(AXES), legend=legend, sharex=False, height=1.4)
    for ax, (label, axis) in zip(axes, panels, strict=True):
        for scenario in group:
            mean = moments(scenario.values[metric][scenario.estimators.index(label)])[0]
            style = {"color": colours[scenario.settings["s"]], "marker": markers[scenario.settings["p"]]}
            ax.plot(rescaled_sizes(scenario, axis), mean, linewidth=0.9, markersize=2.6, **style)
        ax.set_xlabel(axis)
        if np.isfinite(ax.dataLim.xmax):
            log_axis(ax, "x")
    if metric in PREDICTED_AXIS:
        log_y(axes)
    where = analysis.describe(group[0].index, without=("p", "s"))
    caption = (
        f"{measure} on three axes{f' at {where}' if where else ''}. The spread is the standard deviation between the "
        f"curves{' of log error' if metric in PREDICTED_AXIS else ''} where they overlap: 0 is a full collapse. "
        f"For a sparse estimator the theory predicts one on {PREDICTED_AXIS.get(metric, 'n / (s log p)')}."
    )
    yield Plate(name, caption, figure)


def _leaders(analysis: Analysis, metric: str) -> dict[tuple[int, int], tuple[str | None, float]]:
    """Per scenario and n: the best estimator if it beats all its rivals, and its lead over the nearest of them."""
    approach = {info.label: info.approach for info in analysis.results.estimators}
    rows = analysis.comparisons[analysis.comparisons["metric"] == metric]
    contests = {(r.scenario, r.n, frozenset((r.estimator_a, r.estimator_b))): r for r in rows.itertuples()}
    means = analysis.summary[analysis.summary["metric"] == metric].dropna(subset="mean")
    leaders = {}
    for row in means.sort_values("mean", kind="stable").drop_duplicates(["scenario", "n"]).itertuples():
        others = [label for label in analysis.labels if label != row.estimator]
        rivals = [label for label in others if approach[label] != approach[row.estimator]] or others
        duels = [contests[row.scenario, row.n, frozenset((row.estimator, rival))] for rival in rivals]
        winner = row.estimator if all(duel.winner == row.estimator for duel in duels) else None
        leaders[row.scenario, row.n] = winner, float(np.min([abs(duel.difference) for duel in duels]))
    return leaders


def _who_wins(analysis: Analysis, metric: str, name: str) -> Iterator[Plate]:
    if not analysis.comparisons.loc[analysis.comparisons["metric"] == metric, "winner"].notna().any():
        return
    y, x = sorted(analysis.varying, key=lambda key: analysis.settings[key].nunique(dropna=False))[-2:]
    groups = grouped_apart_from(analysis.scenarios, x, y)[:_MOST_MAPS]
    sizes = np.unique(analysis.metrics["n"])
    sizes = sizes[np.unique(np.linspace(len(sizes) - 1, 0, min(3, _MOST_MAPS // len(groups))).round().astype(int))]
    panels, leaders = list(product(groups, sizes)), _leaders(analysis, metric)
    styles = estimator_styles(analysis.results.estimators)
    fills = {label: to_rgba(style["color"], 0.5) for label, style in styles.items()} | {None: to_rgba(_CLOSE)}
    shown = {leaders[s.index, n][0] for group, n in panels for s in group if (s.index, n) in leaders}
    legend = {
        TOO_CLOSE if label is None else label: {"color": fill, "marker": "s", "markersize": 8, "linestyle": "none"}
        for label, fill in fills.items()
        if label in shown
    }
    titles = [", ".join(filter(None, [analysis.describe(g[0].index, (x, y)), f"n = {n:,}"])) for g, n in panels]
    figure, axes = facet_grid(titles, literal(x), literal(y), columns=max(len(sizes), 2), legend=legend)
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
        f"Who wins where, in {metric_name(metric, analysis.results.model)}. A cell has the colour of the best "
        "estimator if that beats every estimator of the other approach, and shows its lead over the nearest."
    )
    yield Plate(name, caption, figure)


def _levels(column: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(written, column.sort_values() if column.dtype.kind in "iuf" else column)))


def _draw_map(ax: Axes, image: np.ndarray, across: list[str], up: list[str]) -> None:
    ax.pcolormesh(np.arange(len(across) + 1) - 0.5, np.arange(len(up) + 1) - 0.5, image, edgecolors="white")
    for axis, names in ((ax.xaxis, across), (ax.yaxis, up)):
        step = 1 + len(names) // 8
        axis.set_ticks(range(0, len(names), step), [literal(name, 8) for name in names[::step]])
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
