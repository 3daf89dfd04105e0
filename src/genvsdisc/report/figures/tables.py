"""What differs between a table's classes: the leading features, and the network of differing edges."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from genvsdisc.analysis.results import StudyResults
from genvsdisc.report.figures.style import (
    BLUE,
    GREY,
    INK,
    VERMILLION,
    Plate,
    estimator_styles,
    facet_grid,
    literal,
    styled,
)

_FEATURES = 20
_EDGES = 40
_NODES = 30
_LEVEL = 0.05
_STEADY = 0.5


def figures(results: StudyResults) -> Iterator[Plate]:
    classes = list((results.verdict or {}).get("classes", ())) or ["the first class", "the second class"]
    features, edges = results.tables.get("features"), results.tables.get("edges")
    with styled():
        plates = [] if features is None or features.empty else [_features(results, features, classes)]
        plates += [] if edges is None or edges.empty else [_network(edges, classes)]
    yield from plates


def _features(results: StudyResults, features: pd.DataFrame, classes: list[str]) -> Plate:
    leading, names = _leading(features)
    labels = [literal(name, 28) for name in names]
    if "class" in leading:
        own_class = dict(zip(leading["feature"], leading["class"], strict=True))
        labels = [f"{literal(name, 20)} ({literal(own_class[name], 10)})" for name in names]
    styles: dict[str, dict[str, Any]] = {
        label: style | {"linestyle": "none"}
        for label, style in estimator_styles(results.estimators).items()
        if label in set(features["estimator"])
    }
    figure, (sizes, frequencies) = facet_grid(
        ["Size and direction", "How steadily it is selected"],
        legend=styles,
        sharex=False,
        height=max(1.2, (0.1 + 0.04 * len(styles)) * len(names)),
        left=0.3 + 0.066 * max(map(len, labels)),
    )
    offsets = (np.arange(len(styles)) - (len(styles) - 1) / 2) * 0.6 / max(len(styles), 2)
    for offset, (label, style) in zip(offsets, styles.items(), strict=True):
        own = leading[leading["estimator"] == label].set_index("feature").reindex(names)
        y = np.arange(len(names)) + offset
        sizes.errorbar(own["difference"], y, xerr=own["difference_sd"].fillna(0), elinewidth=0.7, **style)
        frequencies.plot(own["selection_frequency"], y, **style)
    sizes.axvline(0, color=GREY, linewidth=0.7)
    sizes.xaxis.set_major_locator(MaxNLocator(6))
    sizes.set_yticks(range(len(names)), labels)
    two = len(classes) == 2
    contrast = f"{literal(classes[1], 20)} − {literal(classes[0], 20)}" if two else "Named class − mean"
    sizes.set(ylim=(len(names) - 0.5, -0.5), xlabel=contrast)
    frequencies.set(xlim=(-0.04, 1.04), xlabel="Share of splits")
    caption = (
        f"The {len(names)} leading features at the largest training size: the mean coefficient, with its standard "
        "deviation between splits, and the share of splits in which it is not zero. A generative coefficient measures "
        "a feature alone, a discriminative one given the others. The splits overlap, so neither panel is a test, and "
        "an estimator that never selects has a share of 1."
    )
    return Plate("features", caption, figure)


def _leading(features: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The largest features' rows and names. Beyond two classes, each is shown by the class that it sets apart most."""
    size = features["difference"].abs()
    shares = (size / size.groupby(features["estimator"]).transform("max")).fillna(0)
    keys = ["feature", "class"] if "class" in features else ["feature"]
    ranked = (
        features[keys].assign(share=shares).groupby(keys)["share"].mean().sort_values(ascending=False, kind="stable")
    )
    chosen = ranked.reset_index()[keys].drop_duplicates("feature").head(_FEATURES)
    return features.merge(chosen), list(chosen["feature"])


def _network(edges: pd.DataFrame, classes: list[str]) -> Plate:
    estimators = list(edges["estimator"].unique())
    notable = edges[(edges["p_adjusted"] < _LEVEL) | (edges["selection_frequency"] >= _STEADY)]
    notable = notable[notable["difference"].abs() > 0].sort_values("p_adjusted", kind="stable")
    notable = notable.groupby("estimator").head(_EDGES)
    everyone = pd.unique(pd.concat([notable, edges])[["feature_a", "feature_b"]].to_numpy().ravel())
    nodes = sorted(everyone[:_NODES], key=str.casefold)
    drawn = notable[notable["feature_a"].isin(nodes) & notable["feature_b"].isin(nodes)]
    second = literal(classes[1], 20)
    legend = {
        f"More positively linked in {second}": {"color": VERMILLION},
        f"Less so in {second}": {"color": BLUE},
        f"Adjusted p ≥ {_LEVEL}": {"color": GREY, "linestyle": ":"},
    }
    figure, axes = facet_grid([literal(name) for name in estimators], legend=legend, height=3.25, left=0.15)
    for ax, estimator in zip(axes, estimators, strict=True):
        _draw_network(ax, nodes, drawn[drawn["estimator"] == estimator])
        status = edges.loc[edges["estimator"] == estimator, "status"].iloc[0]
        if not (drawn["estimator"] == estimator).any():
            message = "No edge stands out" if status == "ok" else f"No fit: {status.replace('_', ' ')}"
            ax.text(0, 0, message, ha="center", va="center", color=GREY)
    shown = f" The {len(nodes)} features with the surest edges are shown." if len(everyone) > _NODES else ""
    caption = (
        f"Edges that differ between {classes[0]} and {classes[1]}. Width follows the size of the difference in the "
        f"precision matrix. Solid edges have a permutation-adjusted p below {_LEVEL}; dotted ones do not, but are "
        f"selected in at least half of the half-samples. At most {_EDGES} are drawn; edges.csv has all.{shown}"
    )
    return Plate("network", caption, figure)


def _draw_network(ax: Axes, nodes: list[str], edges: pd.DataFrame) -> None:
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(nodes)) + 0.5) / len(nodes)
    places = dict(zip(nodes, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    largest = edges["difference"].abs().max()
    for edge in edges.iloc[::-1].itertuples():
        start, end = places[edge.feature_a], places[edge.feature_b]
        curve = Path(np.array([start, 0.25 * (start + end), end]), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        # A precision has the opposite sign to its partial correlation.
        colour = VERMILLION if edge.difference < 0 else BLUE
        width = 0.5 + 3.5 * np.sqrt(abs(edge.difference) / largest)
        style = "-" if edge.p_adjusted < _LEVEL else ":"
        ax.add_patch(PathPatch(curve, fill=False, edgecolor=colour, linewidth=width, linestyle=style, alpha=0.85))
    ax.plot(np.cos(angles), np.sin(angles), "o", color=INK, markersize=4)
    labels = [literal(name, 16) for name in nodes]
    for label, (x, y), angle in zip(labels, places.values(), np.degrees(angles), strict=True):
        side, rotation = ("left", angle) if x >= 0 else ("right", angle + 180)
        ax.text(1.07 * x, 1.07 * y, label, ha=side, va="center", rotation=rotation, rotation_mode="anchor", size=7)
    reach = 1.12 / (1 - 0.038 * max(map(len, labels)))
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    ax.set_axis_off()
