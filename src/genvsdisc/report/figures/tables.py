"""A table's own figures: ROC and calibration curves, the leading features, and the network of differing edges."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from genvsdisc.analysis.leaders import leading_features
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.analysis.wording import listed
from genvsdisc.report.figures.chart import Chart, draw, plates
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import (
    BLUE,
    GREY,
    INK,
    VERMILLION,
    Plate,
    Style,
    estimator_styles,
    level_styles,
    literal,
)

_EDGES = 40
_NODES = 30
_STEADY = 0.5


def figures(analysis: Analysis) -> Iterator[Plate]:
    drawers = {"roc": _roc, "calibration": _calibration, "features": _features, "edges": _network}
    for name, drawer in drawers.items():
        if (rows := analysis.results.tables.get(name)) is not None and len(rows):
            yield from drawer(analysis, rows)


def _styles(analysis: Analysis, rows: pd.DataFrame) -> dict[str, Style]:
    present = set(rows["estimator"])
    return {label: style for label, style in estimator_styles(analysis.results.estimators).items() if label in present}


def _classes(analysis: Analysis) -> list[str]:
    verdict = analysis.results.verdict
    return list(verdict["classes"]) if verdict else ["the first class", "the second class"]


def _against_diagonal(chart: Chart, name: str, caption: str) -> Iterator[Plate]:
    chart = replace(chart, log_x=False, bars=True, limits=(-0.03, 1.03))
    for plate in plates(chart, name, caption):
        for ax in plate.figure.axes:
            ax.axline((0, 0), slope=1, color=GREY, linewidth=0.7, zorder=1)
            ax.set_xlim(-0.03, 1.03)
        yield plate


def _roc(analysis: Analysis, rows: pd.DataFrame) -> Iterator[Plate]:
    caption = (
        "ROC curves on the held-out rows at the largest training size, averaged over the splits. As the threshold "
        "falls, a curve shows the share of the class that is found against the share of other rows that are mistaken "
        "for it. Higher is better, and the diagonal is guessing."
    )
    panels = rows["class"].astype(str) + " against the rest"
    rows = rows.assign(x=rows["false_positive_rate"], y=rows["sensitivity"], hue=rows["estimator"], panel=panels)
    grid = Grid("1 − specificity", "Sensitivity", height=3.2 if panels.nunique() == 1 else 2.2)
    return _against_diagonal(Chart(rows, _styles(analysis, rows), grid), "roc", caption)


def _calibration(analysis: Analysis, rows: pd.DataFrame) -> Iterator[Plate]:
    caption = (
        "Calibration on the held-out rows at the largest training size: rows are grouped by the probability that they "
        "were given, and each dot is the share of a group that belongs to the class. On the diagonal, "
        "probabilities can be taken at their word."
    )
    if rows["class"].nunique() > 2:
        rows, caption = rows.drop(columns=["low", "high"]), f"{caption} calibration.csv has 95% intervals."
    else:
        caption += " Bars are 95% intervals."
    if absent := [label for label in analysis.labels if label not in set(rows["estimator"])]:
        caption += f" No probabilities come from {listed(absent, len(absent))}."
    rows = rows.assign(x=rows["predicted"], y=rows["observed"], hue=rows["class"], panel=rows["estimator"])
    grid = Grid("Predicted probability", "Observed share", height=1.5)
    return _against_diagonal(Chart(rows, level_styles(list(rows["class"].unique())), grid), "calibration", caption)


def _features(analysis: Analysis, features: pd.DataFrame) -> Iterator[Plate]:
    styles, classes = _styles(analysis, features), _classes(analysis)
    rows = leading_features(features, 20 if len(styles) <= 4 else 15)
    names = rows["feature"] + (" (" + rows["class"] + ")" if "class" in rows else "")
    rows = rows.assign(x=names.mask(rows["q_value"] < LEVEL, names + " *"), hue=rows["estimator"])
    size, spread, count = rows["difference"], rows["difference_sd"], names.nunique()
    sizes = rows.assign(panel="Size and direction", y=size, low=size - spread, high=size + spread)
    shares = rows.assign(panel="How steadily it is selected", y=rows["selection_frequency"])
    left = 0.3 + 0.066 * min(rows["x"].str.len().max(), 34)
    grid = Grid(sharex=False, height=max(1.2, (0.1 + 0.04 * len(styles)) * count), left=left)
    figure = draw(Chart(pd.concat([sizes, shares]), styles, grid, sideways=True))
    first, second = figure.axes
    first.axvline(0, color=GREY, linewidth=0.7)
    first.xaxis.set_major_locator(MaxNLocator(6))
    two = len(classes) == 2
    first.set_xlabel(f"{literal(classes[1], 20)} − {literal(classes[0], 20)}" if two else "Named class − mean")
    second.set(xlim=(-0.04, 1.04), xlabel="Share of splits")
    caption = (
        f"The {count} leading features at the largest training size: the mean coefficient, with its standard "
        "deviation between splits, and the share of splits in which it is not zero. An estimator that never selects "
        "has a share of 1. Naive Bayes, means and centroids measure a feature alone, the other estimators given the "
        f"rest. Neither panel is a test; a star marks a feature that, taken alone, has a q-value below {LEVEL}."
    )
    yield Plate("features", caption, figure)


def _network(analysis: Analysis, edges: pd.DataFrame) -> Iterator[Plate]:
    estimators, classes = list(edges["estimator"].unique()), _classes(analysis)
    # An edge that the test finds is drawn even where the penalty has dropped it.
    edges = edges.assign(size=edges["difference"].mask(edges["difference"] == 0, edges["unpenalised_difference"]))
    steady = (edges["selection_frequency"] >= _STEADY) & (edges["difference"].abs() > 0)
    notable = edges[((edges["p_adjusted"] < LEVEL) & (edges["size"].abs() > 0)) | steady]
    notable = notable.sort_values("p_value", kind="stable").groupby("estimator").head(_EDGES)
    everyone = pd.unique(pd.concat([notable, edges])[["feature_a", "feature_b"]].to_numpy().ravel())
    nodes = sorted(everyone[:_NODES], key=str.casefold)
    drawn = notable[notable["feature_a"].isin(nodes) & notable["feature_b"].isin(nodes)]
    second, tested = literal(classes[1], 20), edges["p_adjusted"].notna().any()
    legend = {
        f"More positively linked in {second}": Style(color=VERMILLION),
        f"Less so in {second}": Style(color=BLUE),
        "Could be chance" if tested else "Not tested": Style(color=GREY, linestyle=":"),
    }
    figure, axes = Grid(height=3.25, left=0.15).figure(estimators, legend)
    for ax, estimator in zip(axes, estimators, strict=True):
        _draw_network(ax, nodes, drawn[drawn["estimator"] == estimator])
        status = edges.loc[edges["estimator"] == estimator, "status"].iloc[0]
        if not (drawn["estimator"] == estimator).any():
            message = "No edge stands out" if status == "ok" else f"No fit: {status.replace('_', ' ')}"
            ax.text(0, 0, message, ha="center", va="center", color=GREY)
    test = (
        f"Solid edges differ beyond chance (Holm-adjusted p below {LEVEL}); dotted ones do not, but are"
        if tested
        else f"No edge has a test ({edges['untested'].iloc[0].rstrip('.')}); those drawn are"
    )
    shown = f" The {len(nodes)} features with the surest edges are shown." if len(everyone) > _NODES else ""
    caption = (
        f"Edges that differ between {classes[0]} and {classes[1]}. Width follows the size of the difference in the "
        f"precision matrix. {test} selected in at least half of the half-samples. At most {_EDGES} are drawn; "
        f"edges.csv has all.{shown}"
    )
    yield Plate("network", caption, figure)


def _draw_network(ax: Axes, nodes: list[str], edges: pd.DataFrame) -> None:
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(nodes)) + 0.5) / len(nodes)
    places = dict(zip(nodes, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    largest = edges["size"].abs().max()
    for edge in edges.iloc[::-1].itertuples():
        start, end = places[edge.feature_a], places[edge.feature_b]
        curve = Path(np.array([start, 0.25 * (start + end), end]), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        # A precision has the opposite sign to its partial correlation.
        colour = VERMILLION if edge.size < 0 else BLUE
        width = 0.5 + 3.5 * np.sqrt(abs(edge.size) / largest)
        style = "-" if edge.p_adjusted < LEVEL else ":"
        ax.add_patch(PathPatch(curve, fill=False, edgecolor=colour, linewidth=width, linestyle=style, alpha=0.85))
    ax.plot(np.cos(angles), np.sin(angles), "o", color=INK, markersize=4)
    labels = [literal(name, 16) for name in nodes]
    for label, (x, y), angle in zip(labels, places.values(), np.degrees(angles), strict=True):
        side, rotation = ("left", angle) if x >= 0 else ("right", angle + 180)
        ax.text(1.07 * x, 1.07 * y, label, ha=side, va="center", rotation=rotation, rotation_mode="anchor", size=7)
    reach = 1.12 / (1 - 0.038 * max(map(len, labels)))
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    ax.set_axis_off()
