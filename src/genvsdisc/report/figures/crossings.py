"""The n at which one estimator overtakes another, against a swept setting."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from genvsdisc.analysis.contests import leading_pairs
from genvsdisc.analysis.study import Analysis
from genvsdisc.report.figures.chart import Chart, plates
from genvsdisc.report.figures.layout import arranged
from genvsdisc.report.figures.style import GUIDE, Plate, series_styles
from genvsdisc.settings.errors import InputError

_MOST_PAIRS = 4
# "Always" and "never" lie this factor beyond the sizes studied.
_BEYOND = 2.0
CAPTION = (
    "The sample size from which the first-named estimator stays ahead, with its 95% interval. “Always” and “never” "
    "speak of the sizes studied. A hollow marker is unresolved: on one side of it, or both, no gap is significant."
)


def crossing_chart(analysis: Analysis, x: str | None = None, col: str | None = None) -> Chart:
    """Chart where each discriminative estimator overtakes its generative rival; or else the second of a pair."""
    found, metric = analysis.found("crossing", metric=analysis.metric), analysis.metric
    if not (analysis.chosen and len(found)):
        raise InputError("a figure of crossings needs two estimators and a swept setting. Add them.")
    sizes = analysis.metrics["n"].agg(["min", "max"]).to_numpy(float)
    always, never, parts = sizes[0] / _BEYOND, sizes[1] * _BEYOND, []
    for a, b in leading_pairs(analysis, metric, _MOST_PAIRS):
        rows = found[found[["estimator", "versus"]].isin([a, b]).all(axis=1) & (found["outcome"] != "no paired fits")]
        rows = rows.drop_duplicates("scenario", keep="last")
        # A clear crossing the other way round is no "never", and gets a series of its own.
        reversed_ = (rows["estimator"] == a) & (rows["outcome"] == "measured")
        shown = (rows["estimator"] == b) | reversed_
        ends = {end: rows[end].clip(always, never).where(shown) for end in ("low", "high")}
        y = rows["estimate"].fillna(always).where(shown, never)
        series = np.where(reversed_, f"{a} overtakes {b}", f"{b} overtakes {a}")
        parts.append(rows.assign(y=y, **ends, hollow=rows["outcome"] == "unresolved", estimator=series))
    rows, grid = arranged(analysis, pd.concat(parts).assign(n=0), x or analysis.by_levels[-1], col=col)

    def finish(ax: Axes) -> None:
        ticks = np.unique(np.quantile(analysis.metrics["n"].unique(), np.linspace(0, 1, 4), method="nearest"))
        ax.set_yticks([always, *ticks, never], ["always", *(f"{n:,}" for n in ticks), "never"])
        ax.set_ylim(always / 1.3, never * 1.3)
        for edge in sizes * np.array([1 / _BEYOND, _BEYOND]) ** 0.5:
            ax.axhline(edge, linestyle=":", **GUIDE)

    grid = replace(grid, ylabel="Training rows at the crossing" if analysis.is_table else "n at the crossing")
    return Chart(rows, series_styles(rows["hue"].unique()), grid, log_y=True, dots=True, finish=finish)


def figures(analysis: Analysis) -> Iterator[Plate]:
    crossed = analysis.found("crossing", metric=analysis.metric)["estimate"].notna().any()
    if crossed and set(analysis.chosen) - {"table"} and leading_pairs(analysis, analysis.metric, 1):
        yield from plates(crossing_chart(analysis), "crossing", CAPTION)
