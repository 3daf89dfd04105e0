"""Figures of the theory: errors beside their bounds, how separable each loss is, and the map behind Theorem 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from genvsdisc.analysis.claims import BEGUN, LOSSES, MET, STATEMENTS, premises_begin
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.analysis.wording import written
from genvsdisc.report.figures.chart import Grid, log_axis
from genvsdisc.report.figures.style import BLUE, GREY, INK, VERMILLION, Plate, Style, series_styles

_MOST_PANELS = 12
_MEASURES = {"lemma4": "ℓ2 error", "excess_risk": "excess error"}
_STYLES = series_styles(STATEMENTS)
_LEMMA1 = Style(marker="s", markerfacecolor="white", markersize=6, linestyle="none")
# A logarithmic axis has no zero, so a loss without a remainder is drawn at this height and labelled 0.
_ZERO = 1e-3


def figures(analysis: Analysis) -> Iterator[Plate]:
    results = analysis.results
    if results.bounds is not None and len(results.bounds) and results.bounds["n"].nunique() > 1:
        yield from _bounds(results.bounds, results.swept)
    if "separability" in results.tables:
        yield from _separability(results.tables["separability"].query("design == 'standard' and s > 0"))
    if "fixed_point" in results.tables and (rows := results.tables["fixed_point"])["premise_met"].any():
        yield from _fixed_point(rows.query("premise_met == 1 and radius > 0"))


def _is_reached(rows: pd.DataFrame) -> bool:
    """Return whether some statement among these checks is violated, or has premises that begin to hold."""
    begun = (premises_begin(own) for _, own in rows.groupby("statement"))
    return (rows["state"] == "violated").any() or any(begun)


def _bounds(bounds: pd.DataFrame, swept: list[str]) -> Iterator[Plate]:
    scenario = [name for name in dict.fromkeys(("p", "s", *swept)) if name in bounds and bounds[name].nunique() > 1]
    statements, violated = bounds["statement"].astype(str), bounds["state"] == "violated"
    bounds = bounds.assign(statement=statements, measure=statements.map(_MEASURES).fillna("ℓ∞ error"))
    keys = ["estimator", "measure", *scenario]
    # The excess-risk bound has no premise to wait for, and Theorem 1 none on a quadratic loss: alone they say little.
    waiting = (statements == "theorem2") | (bounds["measure"] == "ℓ∞ error") & (bounds.get("beta", np.nan) < np.inf)
    if not (
        violated.any()
        or any(_is_reached(rows) for _, rows in bounds[waiting].groupby(keys, dropna=False, observed=True))
    ):
        return
    panels = [
        (", ".join([label, measure, *(f"{k} = {written(v)}" for k, v in zip(scenario, values, strict=True))]), rows)
        for (label, measure, *values), rows in bounds.groupby(keys, sort=False, dropna=False, observed=True)
        if (rows["observed"] > 0).any() and _is_reached(rows)
    ]
    shown = dict(sorted(panels, key=lambda panel: not violated[panel[1].index].any())[:_MOST_PANELS])
    legend = {"observed": Style(color=INK)} | {STATEMENTS[x]: _STYLES[x] for x in _STYLES if x in set(statements)}
    caption = (
        "Observed errors and their bounds, as medians over seeds. A bound is dotted where it is not promised, and "
        f"solid from the marker: the n from which its premises hold in at least {BEGUN:.0%} of seeds. Theorem 2 has "
        f"one bound as printed and as repaired; only the start differs. Crosses mark the {violated.sum():,} violations."
        f" bounds.csv has the numbers of all {len(panels)} panels."
    )
    if "lemma1_state" in bounds and bounds["lemma1_state"].isin(MET).any():
        caption += (
            " The logistic premises use the Gram constant. A hollow square shows where they begin with the far larger "
            "constant of the paper's Lemma 1."
        )
    figure, axes = Grid("n (rows per class)", "error", sharey=False).figure(list(shown), legend)
    for ax, rows in zip(axes, shown.values(), strict=True):
        _draw_bounds(ax, rows)
    yield Plate("bounds", caption, figure)


def _draw_bounds(ax: Axes, rows: pd.DataFrame) -> None:
    observed = rows.groupby("n")["observed"].median()
    ax.plot(observed[observed > 0], color=INK)
    for statement, own in rows.groupby("statement"):
        style, bound = _STYLES[statement], own.groupby("n")["bound"].median()
        bound = bound[(bound > 0) & (bound < np.inf)]
        ax.plot(bound, color=style["color"], linestyle=":", linewidth=0.9)
        if start := premises_begin(own):
            ax.plot(bound.loc[start:], **style, markevery=[0], markersize=7 if statement == "theorem2" else 5)
        if statement in ("theorem1", "theorem2") and "lemma1_state" in own:
            ax.plot(bound[bound.index == premises_begin(own, "lemma1_state")], **style | _LEMMA1)
    broken = having(rows, state="violated")
    ax.plot(broken["n"], broken["observed"], "rx", markersize=5)
    log_axis(ax, "x")
    log_axis(ax, "y")


def _separability(table: pd.DataFrame) -> Iterator[Plate]:
    # Each panel sweeps one size, at the value of the other that leaves it the longest sweep.
    views = {}
    for size, other in (("p", "s"), ("s", "p")):
        lengths = table.groupby(other)[size].nunique()
        if lengths.max() > 1:
            longest = lengths.index[lengths == lengths.max()]
            fixed = longest[len(longest) // 2]
            views[f"against {size}, at {other} = {fixed}"] = size, table[table[other] == fixed]
    if not views:
        return
    styles = series_styles(LOSSES.values())
    proved = {"lemma_inverse_beta": ("proved: Lemmas 1 and 3", ":"), "gram_inverse_beta": ("proved: Gram", "--")}
    legend = styles | {name: Style(color=GREY, linestyle=dashes) for name, dashes in proved.values()}
    figure, axes = Grid("", "1/β (lower is more separable)", sharex=False, height=2.7).figure(list(views), legend)
    for ax, (size, rows) in zip(axes, views.values(), strict=True):
        for key, own in rows.groupby(["loss", "steps"]):
            own, style = own.groupby(size).first(), styles[LOSSES[key]]
            ax.plot(own["attained_inverse_beta"].clip(lower=_ZERO), **style)
            for column, bound in own.filter(proved).items():
                ax.plot(bound[bound > 0], color=style["color"], linestyle=proved[column][1], linewidth=0.9)
        ax.set_xlabel({"p": "p, features", "s": "s, non-zero differences"}[size])
        log_axis(ax, "x")
        ax.set_xticks(rows[size].unique())
    log_axis(axes[0], "y")
    axes[0].yaxis.set_major_formatter(lambda value, _: "0" if np.isclose(value, _ZERO) else f"{value:g}")
    caption = (
        "How separable each loss is. Solid lines are the largest ‖R(Δ)‖∞/‖Δ‖∞² that a search found, a lower bound on "
        "1/β; broken lines are proved upper bounds. The isotropic and logistic losses use Figure 2's model, and the "
        "networks a chain, with steps on its edges or on every pair, as a dense graph needs. Rescaling a loss rescales "
        "1/β, so compare slopes and not heights."
    )
    yield Plate("separability", caption, figure)


def _fixed_point(table: pd.DataFrame) -> Iterator[Plate]:
    # The largest square that still maps into itself is bent the most.
    rows = having(table, radius=table["radius"].max()).drop_duplicates(["curve", "ring", "point"]).sort_values("point")
    if rows.empty:
        return
    curves: dict[str, tuple[str, Style]] = {
        "boundary": ("square of radius 2κg", {"color": GREY}),
        "image": ("its image under F", {"color": BLUE, "linewidth": 0.6}),
        "iterate": ("iterates", {"color": VERMILLION, "marker": "o", "linewidth": 0.7}),
        "solution": ("the estimate", {"color": INK, "marker": "*", "markersize": 7, "linestyle": "none"}),
    }
    grid = Grid("Δ₁", "Δ₂", sharex=False, sharey=False, height=2.8)
    figure, axes = grid.figure(["the whole square", "close up"], dict(curves.values()))
    for ax in axes:
        for (curve, _), points in rows.groupby(["curve", "ring"], dropna=False):
            if curve == "image":
                ax.fill(points["x"], points["y"], facecolor=(BLUE, 0.12), edgecolor=BLUE, linewidth=0.6)
            else:
                ax.plot(points["x"], points["y"], **curves[curve][1])
        ax.locator_params(nbins=4)
    image = having(rows, curve="image")[["x", "y"]]
    middle, reach = (image.min() + image.max()) / 2, 0.6 * (image.max() - image.min()).max()
    if reach > 0:
        axes[1].set(**{f"{name}lim": (centre - reach, centre + reach) for name, centre in middle.items()})
    caption = (
        "The map behind Theorem 1, F(Δ) = −H⁻¹(∇L(θ*) + R(Δ)), for two parameters of the {loss} loss at p = {p}, "
        "s = {s} and {rows_per_class:,.0f} rows per class, with any others held at the truth, Δ = 0. It sends the "
        "square into itself, so its fixed point, the estimate's error, lies inside. The image is drawn as those of "
        "nested squares."
    )
    yield Plate("fixed_point", caption.format_map(rows.iloc[0]), figure)
