"""The figure that leads a study of many tables: the mean gap against the size, with each table faint behind it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genvsdisc.analysis.across_tables import leading_rivals
from genvsdisc.analysis.study import Analysis, having
from genvsdisc.report.figures.chart import Chart, Grid, plates
from genvsdisc.report.figures.style import BLUE, GUIDE, INK, Plate, Style, series_styles

_FAINT = Style(color="#bbbbbb", linestyle="-", linewidth=0.5, zorder=1)


def figures(analysis: Analysis) -> Iterator[Plate]:
    results, metric, parts = analysis.results, analysis.metric, []
    if "across_tables" not in results.tables:
        return
    means = results.tables["table_means"]
    changes = [name for name in results.swept if name != "table"]
    for pair in leading_rivals(results.tables["across_tables"], results):
        a, b, where = pair.iloc[0][["estimator", "versus", "where"]]
        own, panel = having(means, **pair.iloc[0][changes]), f"{a} − {b}{where and f', {where}'}"
        wide = own.pivot(index=["table", "train_size", "n"], columns="estimator", values=metric)
        gaps = (wide[a] - wide[b]).dropna().rename("y").reset_index()
        x = pair["train_size"].map(np.exp(np.log(gaps["n"]).groupby(gaps["train_size"]).mean()).round())
        hue = [f"mean with {size:.0%} of each table" if size < 1 else "mean" for size in pair["train_size"]]
        lines = gaps[gaps.groupby("table")["n"].transform("nunique") > 1]
        parts += [
            lines.assign(x=lines["n"], hue="table " + lines["table"], panel=panel),
            pair.assign(x=x, y=pair["mean_difference"], hue=hue, hollow=pair["winner"].isna(), panel=panel),
        ]
    if not parts:
        return
    rows = pd.concat(parts, ignore_index=True)
    bold = series_styles(sorted({hue for hue in rows["hue"] if hue.startswith("mean")}), [INK, BLUE])
    # A few tables far out would flatten the means.
    reach = 1.1 * np.nanmax([rows["y"].abs().quantile(0.95), rows[["low", "high"]].abs().median().max(), 1e-3])
    chart = Chart(
        rows,
        dict.fromkeys(rows["hue"], _FAINT) | bold,
        Grid("Training rows", f"Difference in {analysis.name(metric)}", height=2.1),
        bold | {"one table": _FAINT},
        log_x=True,
        finish=lambda ax: (ax.axhline(0, **GUIDE), ax.set_ylim(-reach, reach)),
    )
    caption = (
        f"Differences in {analysis.name(metric)} across the tables; "
        f"{'above' if analysis.definitions[metric].better == 'higher' else 'below'} zero, the first-named is better. "
        "The band is the mean's 95% interval, in which each table counts once. A hollow marker is too close to call, "
        "allowing for all pairs and sizes. Small tables drop out at the larger sizes, and a few lines leave the figure."
    )
    yield from plates(chart, "across_tables", caption)
