"""Figures of the theory: errors beside their bounds, how separable each loss is, and the map behind Theorem 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from genvsdisc.analysis.claims.premises import BEGUN, MET, is_reached, lemma1_begins, premises_begin
from genvsdisc.analysis.results import StudyResults
from genvsdisc.report.figures.grid import Grid, log_axis
from genvsdisc.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    INDIGO,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    VERMILLION,
    Plate,
    Style,
    literal,
)

MOST_PANELS = 12

_STATEMENTS = {
    "theorem1": ("Theorem 1", BLUE, "o"),
    "theorem2": ("Theorem 2 as printed", ORANGE, "s"),
    "theorem2_repaired": ("Theorem 2 repaired", VERMILLION, "^"),
    "certificate": ("certificate", GREEN, "D"),
    "lemma4": ("Lemma 4", PURPLE, "v"),
    "excess_risk": ("excess risk (conjectured)", INDIGO, "P"),
}
_LEMMA1 = Style(color=GREY, marker="s", markerfacecolor="white", markersize=6, linestyle="none")
_THEOREMS = ("theorem1", "theorem2", "theorem2_repaired", "certificate")
_MEASURES = {"lemma4": "ℓ2 error", "excess_risk": "excess error"}
_LOSSES: dict[tuple[str, str], tuple[str, Style]] = {
    ("isotropic", "support"): ("isotropic (exactly 0)", {"color": GREEN, "marker": "o"}),
    ("gmrf", "support"): ("GMRF, chain (d = 3)", {"color": BLUE, "marker": "s"}),
    ("gmrf", "all"): ("GMRF, every pair free (d = p)", {"color": SKY, "marker": "D"}),
    ("logistic", "support"): ("logistic", {"color": VERMILLION, "marker": "^"}),
}
# A logarithmic axis has no zero, so a loss without a remainder is drawn at this height and labelled 0.
_ZERO = 1e-3


def figures(results: StudyResults) -> Iterator[Plate]:
    """The plates that this study has something to show in."""
    return filter(None, (draw(results) for draw in (_bounds, _separability, _fixed_point)))


def _bounds(results: StudyResults) -> Plate | None:
    bounds = results.bounds
    if bounds is None or bounds.empty or bounds["n"].nunique() < 2:
        return None
    # A quick way out for the many studies that reach no premise worth waiting for; the full test is below.
    held = bounds["statement"][bounds["state"] == "held"]
    curved = pd.Series(bounds.get("beta", np.nan), bounds.index).lt(np.inf).any()
    if not (bounds["state"].eq("violated").any() or held.isin(_THEOREMS if curved else ["theorem2"]).any()):
        return None
    scenario = [name for name in ("p", "s", *results.swept) if name in bounds and bounds[name].nunique() > 1]
    measures = bounds["statement"].astype(str).map(lambda statement: _MEASURES.get(statement, "ℓ∞ error"))
    bounds = bounds.assign(measure=measures, beta=bounds.get("beta", np.nan))
    keys = list(dict.fromkeys([*scenario, "estimator", "measure"]))
    panels = [
        (dict(zip(keys, values, strict=True)), rows)
        for values, rows in bounds.groupby(keys, sort=False, dropna=False, observed=True)
        if (rows["observed"] > 0).any() and is_reached(rows)
    ]
    # The excess-risk bound has no premise to wait for, and Theorem 1 none on a quadratic loss: alone they say little.
    waited = [rows for _, rows in panels if (rows["measure"] == "ℓ∞ error").all() and rows["beta"].min() < np.inf]
    penalised = [rows for _, rows in panels if is_reached(rows[rows["statement"] == "theorem2"])]
    if not (waited or penalised or (bounds["state"] == "violated").any()):
        return None
    shown = sorted(panels, key=lambda panel: not (panel[1]["state"] == "violated").any())[:MOST_PANELS]
    present = {statement for _, rows in shown for statement in rows["statement"]}
    legend = {"observed": Style(color=INK)} | {
        label: Style(color=colour, marker=marker, markersize=5)
        for statement, (label, colour, marker) in _STATEMENTS.items()
        if statement in present
    }
    if lemma1 := any(any(lemma1_begins(rows).values()) for _, rows in shown):
        legend["with Lemma 1's constant"] = _LEMMA1
    titles = [
        ", ".join([literal(key["estimator"], 30), key["measure"], *(f"{k} = {literal(key[k], 16)}" for k in scenario)])
        for key, _ in shown
    ]
    figure, axes = Grid("n (rows per class)", "error", sharey=False).figure(titles, legend)
    for ax, (_, rows) in zip(axes, shown, strict=True):
        _draw_bounds(ax, rows)
    caption = (
        "Observed errors and their bounds, as medians over seeds. A bound is dotted where it is not promised, and "
        f"solid from the marker: the n from which its premises hold in at least {BEGUN:.0%} of seeds. Theorem 2 has "
        "one bound as printed and as repaired; only the start differs. "
        f"Of {bounds['state'].isin(MET).sum():,} checks whose premises held, "
        f"{(bounds['state'] == 'violated').sum():,} were violated."
    )
    if lemma1:
        caption += (
            " The logistic premises use the Gram constant. A hollow marker shows where they begin with the far larger "
            "constant of the paper's Lemma 1."
        )
    if len(panels) > len(shown):
        caption += f" {len(panels) - len(shown)} more panels are left out; bounds.csv has their numbers."
    return Plate("bounds", caption, figure)


def _draw_bounds(ax: Axes, rows: pd.DataFrame) -> None:
    observed, lemma1 = rows.groupby("n")["observed"].median(), lemma1_begins(rows)
    ax.plot(observed[observed > 0], color=INK)
    for statement, (_, colour, marker) in _STATEMENTS.items():
        own = rows[rows["statement"] == statement]
        bound = own.groupby("n")["bound"].median()
        bound = bound[(bound > 0) & (bound < np.inf)]
        ax.plot(bound, color=colour, linestyle=":", linewidth=0.9)
        if len(own) and (start := premises_begin(own)):
            size = 7 if statement == "theorem2" else 5
            ax.plot(bound[bound.index >= start], color=colour, marker=marker, markevery=[0], markersize=size)
        if start := lemma1.get(statement):
            ax.plot(bound[bound.index == start], **_LEMMA1 | Style(color=colour, marker=marker))
    broken = rows[rows["state"] == "violated"]
    if len(broken):
        ax.plot(broken["n"], broken["observed"], linestyle="none", marker="x", color="red", markersize=5)
        ax.text(0.97, 0.95, f"× {len(broken)} violated", color="red", transform=ax.transAxes, ha="right", va="top")
    ax.set(xscale="log", yscale="log")
    log_axis(ax, "x")
    log_axis(ax, "y")


def _separability(results: StudyResults) -> Plate | None:
    table = results.tables.get("separability")
    if table is None or table.empty:
        return None
    table = table[(table["design"] == "standard") & (table["s"] > 0)]
    table = table.assign(gram_inverse_beta=table.get("gram_inverse_beta", np.nan))
    # Each panel sweeps one size, at the value of the other that leaves it the longest sweep.
    views = []
    for size, other in (("p", "s"), ("s", "p")):
        lengths = table.groupby([other, size])["loss"].nunique().groupby(other).sum()
        longest = lengths.index[lengths == lengths.max()]
        if len(longest) and (rows := table[table[other] == longest[len(longest) // 2]])[size].nunique() > 1:
            views.append((size, f"against {size}, at {other} = {rows[other].iloc[0]}", rows))
    if not views:
        return None
    legend = dict(_LOSSES.values()) | {
        "proved: Lemmas 1 and 3": Style(color=GREY, linestyle=":"),
        "proved: Gram": Style(color=GREY, linestyle="--"),
    }
    titles = [title for _, title, _ in views]
    figure, axes = Grid("", "1/β (lower is more separable)", sharex=False, height=2.7).figure(titles, legend)
    for ax, (size, _, rows) in zip(axes, views, strict=True):
        for (loss, steps), (_, style) in _LOSSES.items():
            own = rows[(rows["loss"] == loss) & (rows["steps"] == steps)].groupby(size).first()
            ax.plot(own["attained_inverse_beta"].clip(lower=_ZERO), **style)
            for column, dashes in (("lemma_inverse_beta", ":"), ("gram_inverse_beta", "--")):
                ax.plot(own[column][own[column] > 0], color=style["color"], linestyle=dashes, linewidth=0.9)
        ax.set(xscale="log", yscale="log", xlabel={"p": "p, features", "s": "s, non-zero differences"}[size])
        ax.set_xticks(sizes := sorted(rows[size].unique()), [f"{value:g}" for value in sizes])
        ax.set_xticks([], minor=True)
    powers = 10.0 ** np.arange(-1, np.log10(axes[0].get_ylim()[1]))
    axes[0].set_yticks([_ZERO, *powers], ["0", *(f"{power:,.10g}" for power in powers)])
    axes[0].set_yticks([], minor=True)
    caption = (
        "How separable each loss is. Solid lines are the largest ‖R(Δ)‖∞/‖Δ‖∞² that a search found, a lower bound on "
        "1/β; broken lines are proved upper bounds. The isotropic and logistic losses use Figure 2's model, "
        "and the GMRF loss a chain, with steps on its edges or on every pair, as a dense graph needs. Rescaling a loss "
        "rescales 1/β, so compare slopes and not heights."
    )
    return Plate("separability", caption, figure)


def _fixed_point(results: StudyResults) -> Plate | None:
    table = results.tables.get("fixed_point")
    if table is None or table.empty or not table["premise_met"].any():
        return None
    table = table[(table["premise_met"] == 1) & (table["radius"] > 0)]
    # The largest square that still maps into itself is bent the most.
    rows = table[table["radius"] == table["radius"].max()].drop_duplicates(["curve", "ring", "point"])
    if rows.empty:
        return None
    curves = {name: part.sort_values("point")[["x", "y"]].to_numpy().T for name, part in rows.groupby("curve")}
    legend: dict[str, Style] = {
        "square of radius 2κg": {"color": GREY},
        "its image under F": {"color": BLUE, "linewidth": 0.6},
        "iterates": {"color": VERMILLION, "marker": "o", "linewidth": 0.7},
        "the estimate": {"color": INK, "marker": "*", "markersize": 7, "linestyle": "none"},
        "the truth": {"color": INK, "marker": "+", "markersize": 7, "linestyle": "none"},
    }
    titles = ["the whole square", "close up"]
    figure, axes = Grid("Δ₁", "Δ₂", sharex=False, sharey=False, height=2.8).figure(titles, legend)
    for ax in axes:
        for _, ring in rows[rows["curve"] == "image"].sort_values("point").groupby("ring"):
            ax.fill(ring["x"], ring["y"], facecolor=(BLUE, 0.12), edgecolor=BLUE, linewidth=0.6)
        points = [curves["boundary"], np.empty((2, 0)), curves["iterate"], curves["solution"], np.zeros((2, 1))]
        for (x, y), style in zip(points, legend.values(), strict=True):
            ax.plot(x, y, **style)
        ax.locator_params(nbins=4)
    low, high = curves["image"].min(axis=1), curves["image"].max(axis=1)
    middle, reach = (low + high) / 2, 0.6 * (high - low).max()
    if reach > 0:
        axes[1].set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] - reach, middle[1] + reach))
    first = rows.iloc[0]
    caption = (
        f"The map behind Theorem 1, F(Δ) = −H⁻¹(∇L(θ*) + R(Δ)), for two parameters of the {first['loss']} loss at "
        f"p = {first['p']}, s = {first['s']} and {first['rows_per_class']:,.0f} rows per class, with any others held "
        "at the truth. It sends the square into itself, so its fixed point, the estimate's error, lies inside. "
        "The image is drawn as those of nested squares."
    )
    return Plate("fixed_point", caption, figure)
