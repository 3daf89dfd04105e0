"""A table's own figures: ROC and calibration curves, the leading features, and the network of differing edges."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from scipy.special import logit

from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.analysis.verdict.record import LEVEL, Verdict
from genvsdisc.analysis.wording import with_levels
from genvsdisc.report.figures.chart import Chart, Grid, draw, plates
from genvsdisc.report.figures.style import (
    BLUE,
    DIVERGING,
    GREY,
    GUIDE,
    INK,
    PAGE_WIDTH,
    PALETTE,
    VERMILLION,
    Plate,
    Style,
    estimator_styles,
    literal,
    series_styles,
)

_EDGES, _NODES = 40, 30
_STEADY = 0.5
_SIGNATURE = 20
_NAMED_SAMPLES = 40
_PROBABILITIES = (0.001, 0.05, 0.5, 0.95, 0.999)
_NONE = f"None has a q-value below {LEVEL}: all of this could be chance."


def figures(analysis: Analysis) -> Iterator[Plate]:
    drawers = {"roc": _roc, "calibration": _calibration, "signature": _signature, "heat_map": _heat_map}
    for name, drawer in (drawers | {"features": _features, "edges": _network}).items():
        if (rows := analysis.results.tables.get(name)) is not None and len(rows) and analysis.results.verdict:
            yield from drawer(analysis.results, analysis.results.verdict, rows)


def _styles(results: StudyResults, rows: pd.DataFrame) -> dict[str, Style]:
    return {label: style for label, style in estimator_styles(results.estimators).items() if label in rows["hue"].array}


def _classes(verdict: Verdict) -> list[str]:
    """Return the classes. Of two, the reference comes first."""
    classes, threshold = list(verdict["classes"]), verdict["threshold"]
    return classes[::-1] if len(classes) == 2 and threshold and threshold["positive"] == classes[0] else classes


def _diagonal(ax: Axes, limits: tuple[float, float], **ticks: Any) -> None:
    ax.axline((0, 0), slope=1, **GUIDE)
    ax.set(**ticks, xlim=limits, ylim=limits)


def _roc(results: StudyResults, verdict: Verdict, rows: pd.DataFrame) -> Iterator[Plate]:
    caption = (
        "ROC curves on the held-out rows at the largest training size, pooled over the splits. As the threshold "
        "falls, a curve shows the share of the class that is found against the share of other rows that are mistaken "
        "for it. Higher is better, and the diagonal is guessing."
    )
    rows = rows.rename(columns={"false_positive_rate": "x", "sensitivity": "y", "estimator": "hue"})
    rows["panel"] = rows["class"] + " against the rest"
    grid = Grid("1 − specificity", "Sensitivity", height=3.2 if len(verdict["classes"]) == 2 else 2.2)
    chart = Chart(rows, _styles(results, rows), grid, log_x=False, finish=partial(_diagonal, limits=(-0.03, 1.03)))
    return plates(chart, "roc", caption)


def _calibration(results: StudyResults, verdict: Verdict, rows: pd.DataFrame) -> Iterator[Plate]:
    if not (chosen := verdict["recommended"]):
        return
    caption = (
        f"Calibration of the recommended model, {chosen['estimator']}, on held-out rows with the table's own class "
        "shares. Rows are grouped by the probability that they were given, and each dot is the share of a group that "
        "belongs to the class, with its 95% interval. On the diagonal, probabilities can be taken at their word. The "
        "axes stretch towards 0 and 1, where overconfidence would show; a dot at an edge may lie beyond it. A hollow "
        "dot stands for fewer than five rows."
    )
    rows = having(rows, estimator=chosen["estimator"]).rename(columns={"predicted": "x", "observed": "y"})
    places = logit(rows[["x", "y", "low", "high"]].clip(_PROBABILITIES[0], _PROBABILITIES[-1]))
    places = places.assign(hue="model", panel=rows["class"], hollow=rows["rows"] < 5)
    grid = Grid("Predicted probability", "Observed share", height=2.6 if len(verdict["classes"]) == 2 else 1.7)
    ticks, labels = logit(_PROBABILITIES), [f"{100 * share:g}%" for share in _PROBABILITIES]
    finish = partial(_diagonal, limits=(-7.3, 7.3), xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels)
    chart = Chart(places, series_styles(["model"]), grid, {}, log_x=False, dots=True, finish=finish)
    yield from plates(chart, "calibration", caption)


def _signature(results: StudyResults, verdict: Verdict, signature: pd.DataFrame) -> Iterator[Plate]:
    if (rows := signature.dropna(subset="p_value").head(_SIGNATURE)).empty:
        return
    classes, logs, found = _classes(verdict), "log2_fold_change" in rows, rows["q_value"] < LEVEL
    first, second = (
        [literal(x, 14) for x in classes[::-1]] if len(classes) == 2 else ("class", "others" if logs else "all")
    )
    # By title, each panel's values and the label of its axis.
    panels = {
        "Fold change" if logs else "Difference of means": (
            (rows["log2_fold_change"], f"log2({first} / {second})")
            if logs
            else (rows["standardised_difference"], f"{first} − {second}, in SDs")
        ),
        "Evidence": (-np.log10(rows["q_value"].clip(lower=1e-300)), "−log10(q-value)"),
    }
    if rows["stability"].notna().any():
        panels["Stability"] = rows["stability"], "Share of fits that choose it"
    colours = dict(zip(classes, cycle(PALETTE)))
    whose, words = rows["higher_in"] + rows.get("lower_in", ""), "Higher in" if len(classes) == 2 else "Stands out in"
    legend = {f"{words} {x}": Style(color=colours[x], linewidth=5) for x in classes if x in whose.array}
    shades = list(map(to_rgba, whose.map(colours).fillna(GREY), np.where(found, 1, 0.3)))
    figure, axes = Grid(sharex=False, height=max(0.9, 0.15 * len(rows))).figure(list(panels), legend)
    for ax, (values, label) in zip(axes, panels.values(), strict=True):
        ax.barh(
            range(len(rows)),
            values.fillna(0),
            0.7,
            color=shades,
            tick_label=[literal(x, 30) for x in with_levels(rows)],
        )
        ax.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
        ax.locator_params("x", nbins=4)
        ax.grid(axis="y", visible=False)
    axes[-1].set_xlim(right=1 if "Stability" in panels else None)
    axes[1].axvline(-np.log10(LEVEL), color=INK, linewidth=0.7, linestyle="--")
    caption = (
        f"The {len(rows)} features with the smallest p-values, each taken alone on the whole table. "
        + (f"Past the dashed line the q-value is below {LEVEL}; pale bars could be chance." if found.any() else _NONE)
        + " Stability is how often the estimators that select features choose this one: it is low for a feature that "
        "others can stand in for. signature.csv has every feature."
    )
    yield Plate("signature", caption, figure)


def _heat_map(results: StudyResults, verdict: Verdict, rows: pd.DataFrame) -> Iterator[Plate]:
    features = rows["feature"].unique()
    samples = rows.head(len(rows) // len(features))
    values = pd.DataFrame(rows["deviations"].to_numpy().reshape(len(features), -1).T, samples["sample"], features)
    classes = values.groupby(samples["class"].to_numpy(), sort=False)
    # Features that are highest in one class go together.
    order = features[np.argsort(classes.mean().fillna(0).to_numpy().argmax(axis=0), kind="stable")]
    figure = Figure((PAGE_WIDTH, 1.3 + 0.13 * max(len(features), 6)), layout="constrained")
    axes = figure.subplots(1, len(classes), sharey=True, width_ratios=classes.size())
    shades = colormaps[DIVERGING].with_extremes(bad="#bbbbbb")
    for ax, (name, own) in zip(axes, classes, strict=True):
        image = ax.imshow(own[order].T, cmap=shades, vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest")
        labels = [literal(sample, 16) for sample in own.index if len(samples) <= _NAMED_SAMPLES]
        ax.set_xticks(range(len(labels)), labels, rotation=90, size=6.5)
        ax.set_title(literal(name, max(4, 70 * len(own) // len(samples))))
        ax.grid(visible=False)
    axes[0].set_yticks(range(len(order)), [literal(name, 30) for name in order], size=7)
    figure.colorbar(image, ax=axes, label="SDs from the mean", ticks=[-2, 0, 2], extend="both")
    caption = (
        f"The {len(order)} leading features in {len(samples)} samples, after any adjustment and less each pair's mean; "
        "grey is missing. They were chosen for differing in these very samples, so even noise would show a pattern "
        "here. " + ("Judge by the q-values." if (results.tables["signature"]["q_value"] < LEVEL).any() else _NONE)
    )
    yield Plate("heat_map", caption, figure)


def _features(results: StudyResults, verdict: Verdict, features: pd.DataFrame) -> Iterator[Plate]:
    # The largest features, as shares of each estimator's largest, and each in the class that it sets apart most.
    size, keys = features["difference"].abs(), list(features.filter(["feature", "class"]))
    shares = features.assign(share=size / size.groupby(features["estimator"]).transform("max"))
    ranked = shares.fillna({"share": 0}).groupby(keys)["share"].mean().sort_values(ascending=False, kind="stable")
    rows = ranked.reset_index()[keys].drop_duplicates("feature").head(15).merge(features)
    names = rows["feature"] + (" (" + rows["class"] + ")" if "class" in rows else "")
    rows = rows.assign(x=names.mask(rows["q_value"] < LEVEL, names + " *"), hue=rows["estimator"])
    size, spread, styles = rows["difference"], rows["difference_sd"], _styles(results, rows)
    sizes = rows.assign(panel="Coefficient (not a fold change)", y=size, low=size - spread, high=size + spread)
    shares = rows.assign(panel="How steadily it is selected", y=rows["selection_frequency"])
    grid = Grid(sharex=False, height=max(1.2, (0.1 + 0.04 * len(styles)) * names.nunique()))
    figure = draw(
        Chart(pd.concat([sizes, shares]), styles, grid, sideways=True, finish=lambda ax: ax.axvline(0, **GUIDE))
    )
    towards = "the named class" if "class" in rows else literal(_classes(verdict)[1], 20)
    figure.axes[0].set_xlabel(f"Weight towards {towards}, per SD")
    figure.axes[1].set(xlim=(-0.04, 1.04), xlabel="Share of splits")
    caption = (
        "What the estimators rely on, at the largest training size: the mean coefficients of the leading scaled "
        "features, with their standard deviation between splits, and the share of splits in which they are not zero. "
        "One that never selects has a share of 1. Naive Bayes, means and centroids measure a feature alone, the other "
        "estimators given the rest. Neither panel is a test; a star marks a feature that, taken alone, has a q-value "
        f"below {LEVEL}."
    )
    yield Plate("features", caption, figure)


def _network(results: StudyResults, verdict: Verdict, edges: pd.DataFrame) -> Iterator[Plate]:
    (first, second), ends = _classes(verdict), ["feature_a", "feature_b"]
    # An edge that the test finds is drawn even where the penalty has dropped it.
    edges = edges.assign(weight=edges["difference"].mask(edges["difference"] == 0, edges["unpenalised_difference"]))
    steady = (edges["selection_frequency"] >= _STEADY) & (edges["difference"].abs() > 0)
    notable = edges[((edges["p_adjusted"] < LEVEL) & (edges["weight"].abs() > 0)) | steady]
    notable = notable.sort_values("p_value", kind="stable").groupby("estimator").head(_EDGES)
    nodes = sorted(pd.unique(pd.concat([notable, edges])[ends].to_numpy().ravel())[:_NODES], key=str.casefold)
    drawn, untested = notable[notable[ends].isin(nodes).all(axis=1)], edges["untested"].iloc[0]
    legend = {
        f"More positively linked in {literal(second, 20)}": Style(color=VERMILLION),
        f"Less so in {literal(second, 20)}": Style(color=BLUE),
        "Not tested" if untested else "Could be chance": Style(color=GREY, linestyle=":"),
    }
    statuses = edges.groupby("estimator", sort=False)["status"].first()
    titles = [label if status == "ok" else f"{label}: no fit ({status})" for label, status in statuses.items()]
    figure, axes = Grid(height=3).figure(titles, legend)
    for ax, label in zip(axes, statuses.index, strict=True):
        _draw_network(ax, nodes, having(drawn, estimator=label))
    test = (
        f"No edge has a test ({untested}); those drawn are"
        if untested
        else f"Solid edges differ significantly (Holm-adjusted p below {LEVEL}); dotted ones do not, but are"
    )
    caption = (
        f"Edges that differ between {first} and {second}. Width follows the size of the difference in the precision "
        f"matrix. {test} selected in at least half of the half-samples. At most {_EDGES} edges and {_NODES} features "
        "are drawn; edges.csv has all."
    )
    yield Plate("network", caption, figure)


def _draw_network(ax: Axes, nodes: list[str], edges: pd.DataFrame) -> None:
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(nodes)) + 0.5) / len(nodes)
    places = pd.DataFrame({"x": np.cos(angles), "y": np.sin(angles), "degrees": np.degrees(angles)}, nodes)
    for edge in edges.iloc[::-1].itertuples():
        ax.plot(
            *places.loc[[edge.feature_a, edge.feature_b], ["x", "y"]].to_numpy().T,
            "-" if edge.p_adjusted < LEVEL else ":",
            # A precision has the opposite sign to its partial correlation.
            color=VERMILLION if edge.weight < 0 else BLUE,
            linewidth=0.5 + 3.5 * np.sqrt(abs(edge.weight) / edges["weight"].abs().max()),
        )
    ax.plot(places["x"], places["y"], "o", color=INK, markersize=4)
    for name, x, y, angle in places.itertuples():
        side, rotation = ("left", angle) if x >= 0 else ("right", angle + 180)
        ax.text(
            1.07 * x,
            1.07 * y,
            literal(name, 16),
            ha=side,
            va="center",
            rotation=rotation,
            rotation_mode="anchor",
            size=7,
        )
    reach = 1.12 / (1 - 0.038 * min(16, max(map(len, nodes))))
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
    ax.set_axis_off()
