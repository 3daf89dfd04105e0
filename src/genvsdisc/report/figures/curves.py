"""Learning curves, paired differences and burn-in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from genvsdisc.analysis.findings.scaling import ROUNDING
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, metric_name
from genvsdisc.report.figures.panels import Layout, draw_curve, lay_out, log_y, mean_points, most_swept
from genvsdisc.report.figures.style import DASHES, GREY, INK, Plate, estimator_styles, facet_grid
from genvsdisc.tables.words import counted

_BAYES: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.8}
_LIMIT: dict[str, Any] = {"linestyle": ":", "linewidth": 1.1}
_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "white", "markersize": 4}
_LOGARITHMIC = ("excess_error", "linf_error", "l2_error", "relative_l2_error")
_MEANING = {
    "excess_error": " It is the error less the Bayes error.",
    "linf_error": " It is the largest error in any entry of the estimated difference.",
    "l2_error": " It is the distance between the estimated difference and the true one.",
    "relative_l2_error": " It is the distance from the true difference over that difference's size, so zero scores 1.",
    "precision": " It is the share of selected entries that truly differ, among fits that select any.",
    "recall": " It is the share of the entries that truly differ that are selected.",
    "exact_support": " It is the share of fits that select the entries that truly differ, and no others.",
}
_MOST_PAIRS = 6


def figures(analysis: Analysis) -> Iterator[Plate]:
    layout = lay_out(analysis)
    yield from _metric(analysis, layout, "error")
    yield from _differences(analysis, layout, "error", "paired_error")
    if analysis.is_table:
        yield from _table_metrics(analysis, layout)
        return
    network = analysis.results.model == "gmrf"
    l2 = "relative_l2_error" if network and _informative(analysis, "relative_l2_error") else "l2_error"
    for metric in ("excess_error", l2, "linf_error", "recall", "precision", "exact_support"):
        if _informative(analysis, metric):
            yield from _metric(analysis, layout, metric)
        if network and metric == l2:
            yield from _differences(analysis, layout, l2, f"paired_{l2}")
    yield from _burn_in(analysis)


def _informative(analysis: Analysis, metric: str) -> bool:
    """Support recovery is drawn where the study is about it: on networks, or across p and s."""
    means = analysis.summary.loc[analysis.summary["metric"] == metric, "mean"]
    if metric == "exact_support":
        wanted = {"p", "s"} <= set(analysis.varying)
    else:
        wanted = metric in _LOGARITHMIC or analysis.results.model == "gmrf"
    return wanted and bool((means > ROUNDING).any())


def _one_scale(analysis: Analysis, metric: str) -> bool:
    """Panels share their y axis, unless their errors start from floors so far apart that the curves would be flat."""
    return metric != "error" or not analysis.bayes_errors.max() - analysis.bayes_errors.min() > 0.05


def _bands(analysis: Analysis, metric: str) -> str:
    rows = analysis.summary[analysis.summary["metric"] == metric]
    seeds = int(rows["fits"].max())
    over = f"mean over {counted(seeds, 'split' if analysis.is_table else 'seed')}"
    text = f"{over}, with a band of one standard error." if seeds > 1 else f"{over}."
    if analysis.is_table and seeds > 1:
        text += " The splits share rows, so the bands show only the noise of splitting this table."
    if ((rows["count"] < rows["fits"]) & (rows["count"] > 0)).any():
        text += " A hollow marker is a mean that leaves out some fits."
    if metric in _LOGARITHMIC and (rows["mean"] <= ROUNDING).any():
        text += " A mean of zero or less has no place on this logarithmic axis, and is left out."
    return text


def _draw_means(ax: Axes, analysis: Analysis, layout: Layout, panel: int, metric: str) -> None:
    points = layout.points(analysis.summary[analysis.summary["metric"] == metric], panel)
    log = metric in _LOGARITHMIC
    for label, style in estimator_styles(analysis.results.estimators).items():
        rows = points[points["estimator"] == label]
        if layout.categories:
            style |= {"linestyle": "none"}
        draw_curve(ax, mean_points(rows["x"], rows), style, log=log, bars=bool(layout.categories))
        partial = rows[(rows["count"] < rows["fits"]) & (rows["mean"] > (ROUNDING if log else -np.inf))]
        if len(partial):
            ax.plot(partial["x"], partial["mean"], **(style | _HOLLOW))


def _metric(analysis: Analysis, layout: Layout, metric: str) -> Iterator[Plate]:
    styles = estimator_styles(analysis.results.estimators)
    levels, legend = [], dict(styles)
    if metric in ("error", "excess_error"):
        bayes, limits = analysis.bayes_errors, analysis.level("limit_error", "estimator")
        if metric == "error" and len(bayes):
            levels.append((bayes, _BAYES))
            legend["Bayes error"] = _BAYES
        for label, own in limits.groupby(level="estimator"):
            excess = own.droplevel("estimator") - bayes
            if (excess > 1e-9).any():
                level = (excess + bayes if metric == "error" else excess).where(excess > 1e-9)
                levels.append((level, _LIMIT | {"color": styles[label]["color"]}))
                legend[f"limit of {label}"] = levels[-1][1]
    name = capitalised(metric_name(metric, analysis.results.model))
    for file, panels in layout.pages(metric):
        titles = [layout.titles[panel] for panel in panels]
        figure, axes = facet_grid(
            titles, layout.xlabel, name, columns=layout.columns, legend=legend, sharey=_one_scale(analysis, metric)
        )
        for ax, panel in zip(axes, panels, strict=True):
            _draw_means(ax, analysis, layout, panel, metric)
            for level, style in levels:
                known = level.reindex(layout.members[panel]).dropna()
                if layout.position:
                    known = known.rename(layout.position).sort_index()
                    ax.plot(known.index, known, **style)
                elif len(known):
                    ax.axhline(known.iloc[0], **style)
                    ax.autoscale_view()
        layout.finish(axes[0], log=metric in _LOGARITHMIC)
        if metric in _LOGARITHMIC:
            log_y(axes)
        elif metric != "error":
            axes[0].set_ylim(-0.04, 1.04)
        yield Plate(file, f"{name}: {_bands(analysis, metric)}{_MEANING.get(metric, '')}", figure)


def _table_metrics(analysis: Analysis, layout: Layout) -> Iterator[Plate]:
    metrics = [name for name in ("balanced_error", "log_loss", "auc") if name in analysis.scenarios[0].values]
    if metrics:
        titles = [capitalised(metric_name(metric, "table")) for metric in metrics]
        legend = estimator_styles(analysis.results.estimators)
        figure, axes = facet_grid(titles, layout.xlabel, legend=legend, sharey=False, left=0.5)
        for ax, metric in zip(axes, metrics, strict=True):
            _draw_means(ax, analysis, layout, 0, metric)
            if metric == "log_loss" and 0 < 20 * ax.dataLim.ymin < ax.dataLim.ymax:
                log_y([ax])
        layout.finish(axes[0])
        caption = (
            f"Other measures on the held-out rows: {_bands(analysis, metrics[0])} For AUC alone, higher is better."
        )
        yield Plate("other_metrics", caption, figure)


def _differences(analysis: Analysis, layout: Layout, metric: str, name: str) -> Iterator[Plate]:
    contests = {pair: analysis.contest(*pair, metric) for pair in analysis.pairs[:_MOST_PAIRS]}
    contests = {pair: rows for pair, rows in contests.items() if rows["low"].notna().any()}
    if not contests:
        return
    styles = estimator_styles(analysis.results.estimators)
    firsts = list(dict.fromkeys(a for a, _ in contests))
    legend: dict[str, dict[str, Any]] = {
        f"{a} − {b}": styles[b] | {"linestyle": DASHES[firsts.index(a) % len(DASHES)]} for a, b in contests
    }
    measure = metric_name(metric, analysis.results.model)
    caption = (
        f"Paired differences in {measure}; below zero, the first-named estimator is better. The bands are 95% "
        "intervals that hold for all cells at once, and a hollow marker is too close to call."
    )
    if analysis.is_table:
        caption += (
            " They allow for the overlap of splits, which at small sizes may take them off the scale. The point that "
            "the verdict rests on has its own interval."
        )
    for file, panels in layout.pages(name):
        titles = [layout.titles[panel] for panel in panels]
        ylabel = f"Difference in {measure}".replace("relative Frobenius", "relative")
        figure, axes = facet_grid(
            titles,
            layout.xlabel,
            ylabel,
            columns=layout.columns,
            legend=legend,
            sharey=_one_scale(analysis, metric),
            left=0.8,
        )
        for ax, panel in zip(axes, panels, strict=True):
            ax.axhline(0, color=GREY, linewidth=0.8)
            for contest, style in zip(contests.values(), legend.values(), strict=False):
                rows = layout.points(contest, panel)
                points = [rows[column] for column in ("x", "difference", "low", "high")]
                draw_curve(ax, points, style, bars=bool(layout.categories))
                close = rows[rows["winner"].isna()]
                ax.plot(close["x"], close["difference"], **(style | _HOLLOW))
        layout.finish(axes[0])
        if analysis.is_table:
            last = [rows[["low", "high"]].dropna().iloc[-1].abs().max() for rows in contests.values()]
            reach = 1.5 * max(*last, *(rows["difference"].abs().max() for rows in contests.values()))
            axes[0].set_ylim(-reach, reach)
        yield Plate(file, caption, figure)


def _burn_in(analysis: Analysis) -> Iterator[Plate]:
    found = analysis.found("burn_in")
    if not analysis.varying or (found["outcome"] == "measured").sum() < 3:
        return
    layout, styles = lay_out(analysis, most_swept(analysis)), estimator_styles(analysis.results.estimators)
    if len(set(layout.position.values())) < 3:
        return
    targets = found["target"].unique()
    goal = f"error {targets[0]:.3g}" if len(targets) == 1 else "the target error"
    caption = (
        f"Burn-in: the n from which the mean stays at or below {goal}, with 95% intervals. A hollow triangle marks a "
        "burn-in beyond the sizes studied, in the direction that it points."
    )
    for file, panels in layout.pages("burn_in"):
        titles = [layout.titles[panel] for panel in panels]
        figure, axes = facet_grid(titles, layout.xlabel, f"n for {goal}", columns=layout.columns, legend=styles)
        for ax, panel in zip(axes, panels, strict=True):
            for slot, (label, style) in enumerate(styles.items()):
                rows = layout.points(found[found["estimator"] == label], panel)
                edges = rows[["n_from", "n_to"]].astype(float)
                ends = [rows[end].clip(edges["n_from"], edges["n_to"]) for end in ("low", "high")]
                draw_curve(ax, (rows["x"], rows["estimate"], *ends), style, bars=True)
                for outcome, edge, marker in (("below_range", "n_from", "v"), ("above_range", "n_to", "^")):
                    off = rows["outcome"] == outcome
                    ax.plot(rows["x"][off], edges[edge][off], marker, color=style["color"], mfc="none", ms=5 + 3 * slot)
        layout.finish(axes[0])
        log_y(axes)
        yield Plate(file, caption, figure)
