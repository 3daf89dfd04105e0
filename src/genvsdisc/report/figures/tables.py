"""A table's own figures: ROC and calibration curves, the leading features, and the network of differing edges."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from genvsdisc.analysis.leaders import leading_features
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import LEVEL
from genvsdisc.report.figures.chart import Chart, draw, plates
from genvsdisc.report.figures.grid import Grid
from genvsdisc.report.figures.style import (
    BLUE,
    DIVERGING,
    GREY,
    INK,
    PAGE_WIDTH,
    PALETTE,
    VERMILLION,
    Plate,
    Style,
    estimator_styles,
    literal,
)

_EDGES = 40
_NODES = 30
_STEADY = 0.5
_SIGNATURE = 20
_NAMED_SAMPLES = 40
_PROBABILITIES = (0.001, 0.05, 0.5, 0.95, 0.999)
_NONE = f"None has a q-value below {LEVEL}: all of this could be chance."


def figures(analysis: Analysis) -> Iterator[Plate]:
    drawers = {"roc": _roc, "calibration": _calibration, "signature": _signature, "heat_map": _heat_map}
    drawers |= {"features": _features, "edges": _network}
    for name, drawer in drawers.items():
        if (rows := analysis.results.tables.get(name)) is not None and len(rows):
            yield from drawer(analysis, rows)


def _styles(analysis: Analysis, rows: pd.DataFrame) -> dict[str, Style]:
    present = set(rows["estimator"])
    return {label: style for label, style in estimator_styles(analysis.results.estimators).items() if label in present}


def _classes(analysis: Analysis) -> list[str]:
    """Of two classes, the reference comes first."""
    if not (verdict := analysis.results.verdict):
        return ["the first class", "the second class"]
    classes, threshold = list(verdict["classes"]), verdict["threshold"]
    return classes[::-1] if len(classes) == 2 and threshold and threshold["positive"] == classes[0] else classes


def _against_diagonal(chart: Chart, name: str, caption: str, ticks: dict[float, str] | None = None) -> Iterator[Plate]:
    low, high = (min(ticks) - 0.4, max(ticks) + 0.4) if ticks else (-0.03, 1.03)
    for plate in plates(replace(chart, log_x=False, bars=True, limits=(low, high)), name, caption):
        for ax in plate.figure.axes:
            for line in ax.lines if ticks else ():
                line.set_linestyle("none")
            ax.axline((0, 0), slope=1, color=GREY, linewidth=0.7, zorder=1)
            for axis in (ax.xaxis, ax.yaxis) if ticks else ():
                axis.set_ticks(list(ticks or ()), list((ticks or {}).values()))
            ax.set_xlim(low, high)
        yield plate


def _roc(analysis: Analysis, rows: pd.DataFrame) -> Iterator[Plate]:
    caption = (
        "ROC curves on the held-out rows at the largest training size, pooled over the splits. As the threshold "
        "falls, a curve shows the share of the class that is found against the share of other rows that are mistaken "
        "for it. Higher is better, and the diagonal is guessing."
    )
    panels = rows["class"].astype(str) + " against the rest"
    rows = rows.assign(x=rows["false_positive_rate"], y=rows["sensitivity"], hue=rows["estimator"], panel=panels)
    grid = Grid("1 − specificity", "Sensitivity", height=3.2 if panels.nunique() == 1 else 2.2)
    return _against_diagonal(Chart(rows, _styles(analysis, rows), grid), "roc", caption)


def _calibration(analysis: Analysis, rows: pd.DataFrame) -> Iterator[Plate]:
    if not (chosen := analysis.results.verdict and analysis.results.verdict["recommended"]):
        return iter(())
    caption = (
        f"Calibration of the recommended model, {chosen['estimator']}, on held-out rows with the table's own class "
        "shares. Rows are grouped by the probability that they were given, and each dot is the share of a group that "
        "belongs to the class, with its 95% interval. On the diagonal, probabilities can be taken at their word. The "
        "axes stretch towards 0 and 1, where overconfidence would show; a dot at an edge may lie beyond it."
        " A hollow dot stands for fewer than five rows."
    )
    rows = rows[rows["estimator"] == chosen["estimator"]]
    places = logit(rows[["predicted", "observed", "low", "high"]].clip(_PROBABILITIES[0], _PROBABILITIES[-1]))
    panels = rows["class"].astype(str)
    rows = places.assign(
        x=places["predicted"], y=places["observed"], hue="model", panel=panels, hollow=rows["rows"] < 5
    )
    grid = Grid("Predicted probability", "Observed share", height=2.6 if rows["panel"].nunique() == 1 else 1.7)
    ticks = {float(logit(share)): f"{100 * share:g}%" for share in _PROBABILITIES}
    return _against_diagonal(
        Chart(rows, {"model": Style(color=BLUE, marker="o")}, grid, {}), "calibration", caption, ticks
    )


def _signature(analysis: Analysis, signature: pd.DataFrame) -> Iterator[Plate]:
    rows, classes = signature.dropna(subset="p_value").head(_SIGNATURE), _classes(analysis)
    if not len(rows):
        return
    logs, two, found = "log2_fold_change" in rows, len(classes) == 2, rows["q_value"] < LEVEL
    sizes, places = rows["log2_fold_change" if logs else "mean_difference"], np.arange(len(rows))
    names, colours = [literal(name, 30) for name in rows["feature"]], _class_colours(classes)
    legend = {
        f"Higher in {name}": Style(color=colours[name], linewidth=5)
        for name in classes
        if name in set(rows["higher_in"])
    }
    titles = ["Fold change" if logs else "Difference of means", "Evidence", "Stability"][
        : 2 + rows["stability"].notna().any()
    ]
    grid = Grid(sharex=False, height=max(0.9, 0.15 * len(rows)), left=0.3 + 0.066 * max(map(len, names)))
    figure, axes = grid.figure(titles, legend)
    shades = [
        to_rgba(colours.get(name, GREY), 1 if sure else 0.3)
        for name, sure in zip(rows["higher_in"], found, strict=True)
    ]
    evidence = -np.log10(rows["q_value"].clip(lower=1e-300))
    for ax, values in zip(axes, (sizes, evidence, rows["stability"]), strict=False):
        ax.barh(places, values.fillna(0), height=0.7, color=shades)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.grid(axis="y", visible=False)
    first, second = (
        (literal(classes[1], 14), literal(classes[0], 14)) if two else ("class", "others" if logs else "all")
    )
    axes[0].set(xlabel=f"log2({first} / {second})" if logs else f"{first} − {second}", ylim=(len(rows) - 0.5, -0.5))
    axes[0].set_yticks(places, names)
    axes[0].axvline(0, color=INK, linewidth=0.7)
    axes[1].axvline(-np.log10(LEVEL), color=INK, linewidth=0.7, linestyle="--")
    axes[1].set(xlabel="−log10(q-value)", xlim=(0, 1.05 * max(evidence.max(), 2)))
    for ax in axes[2:]:
        ax.set(xlabel="Share of fits that choose it", xlim=(0, 1), xticks=[0.25, 0.5, 0.75, 1])
    units = "" if logs else " Differences are in each feature's own units."
    caption = (
        f"The {len(rows)} features with the smallest p-values, each taken alone on the whole table. "
        + (f"Past the dashed line the q-value is below {LEVEL}; pale bars could be chance." if found.any() else _NONE)
        + f"{units} Stability is how often the estimators that select features choose this one: it is low for a "
        "feature that others can stand in for. signature.csv has every feature."
    )
    yield Plate("signature", caption, figure)


def _class_colours(classes: list[str]) -> dict[str, str]:
    return dict(zip(classes, cycle(PALETTE)))


def _heat_map(analysis: Analysis, rows: pd.DataFrame) -> Iterator[Plate]:
    features, colours = rows["feature"].unique(), _class_colours(_classes(analysis))
    values = rows["deviations"].to_numpy(float).reshape(len(features), -1)
    samples = rows.head(values.shape[1])
    # Features that are highest in one class go together.
    order = np.argsort(
        pd.DataFrame(values.T)
        .groupby(samples["class"].to_numpy(), sort=False)
        .mean()
        .fillna(0)
        .to_numpy()
        .argmax(axis=0),
        kind="stable",
    )
    names, across = [literal(name, 30) for name in features[order]], len(samples)
    left, height, named = 0.3 + 0.066 * max(map(len, names)), 0.13 * (len(names) + 1.5), across <= _NAMED_SAMPLES
    labels = [literal(name, 16) for name in samples["sample"]] if named else []
    below = 0.3 + 0.055 * max(map(len, labels), default=0)
    figure = Figure(figsize=(PAGE_WIDTH, total := below + max(height, 1) + 0.3))
    ax = figure.add_axes((left / PAGE_WIDTH, below / total, 0.87 - left / PAGE_WIDTH, max(height, 1) / total))
    shades = colormaps[DIVERGING].with_extremes(bad="#bbbbbb")
    image = ax.imshow(values[order], cmap=shades, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest")
    start = -0.5
    for name, count in samples["class"].value_counts(sort=False).items():
        ax.barh(-1.2, count, height=0.9, left=start, color=colours[str(name)], edgecolor="white")
        ax.text(start + count / 2, -1.8, literal(name, max(4, 70 * count // across)), ha="center", va="bottom")
        ax.axvline(start := start + count, color="white", linewidth=1.5)
    ax.set(xlim=(-0.5, across - 0.5), ylim=(len(names) - 0.5, -1.7), xlabel="" if named else f"{across} samples")
    ax.set_xticks(range(len(labels)), labels, rotation=90, size=6.5)
    ax.set_yticks(range(len(names)), names, size=7)
    ax.grid(visible=False)
    ax.spines[:].set_visible(False)
    scale = figure.add_axes((0.89, below / total, 0.015, min(max(height, 1), 1.6) / total))
    figure.colorbar(image, scale, label="SDs from the mean", ticks=[-2, 0, 2], extend="both")
    sure = (analysis.results.tables["signature"]["q_value"] < LEVEL).any()
    caption = (
        f"The {len(names)} leading features in each sample, after any adjustment and less each pair's mean; grey is "
        "missing. They were chosen for differing in these very samples, so even noise would show a pattern here. "
        + ("Judge by the q-values." if sure else _NONE)
    )
    yield Plate("heat_map", caption, figure)


def _features(analysis: Analysis, features: pd.DataFrame) -> Iterator[Plate]:
    styles, classes = _styles(analysis, features), _classes(analysis)
    rows = leading_features(features, 20 if len(styles) <= 4 else 15)
    names = rows["feature"] + (" (" + rows["class"] + ")" if "class" in rows else "")
    rows = rows.assign(x=names.mask(rows["q_value"] < LEVEL, names + " *"), hue=rows["estimator"])
    size, spread, count = rows["difference"], rows["difference_sd"], names.nunique()
    sizes = rows.assign(panel="Coefficient (not a fold change)", y=size, low=size - spread, high=size + spread)
    shares = rows.assign(panel="How steadily it is selected", y=rows["selection_frequency"])
    left = 0.3 + 0.066 * min(rows["x"].str.len().max(), 34)
    grid = Grid(sharex=False, height=max(1.2, (0.1 + 0.04 * len(styles)) * count), left=left)
    figure = draw(Chart(pd.concat([sizes, shares]), styles, grid, sideways=True))
    first, second = figure.axes
    first.axvline(0, color=GREY, linewidth=0.7)
    first.xaxis.set_major_locator(MaxNLocator(6))
    two = len(classes) == 2
    towards = literal(classes[1], 20) if two else "the named class"
    first.set_xlabel(f"Weight towards {towards}, per SD")
    second.set(xlim=(-0.04, 1.04), xlabel="Share of splits")
    caption = (
        f"What the estimators lean on, at the largest training size: the mean coefficient of {count} scaled features, "
        "with its deviation between splits, and the share of splits in which it is not zero. One that never selects "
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
