"""The tables of a study's page, as text."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.findings.rows import TOO_CLOSE
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, number, span, with_error, with_interval, written

# Beyond this a page would be slow to open, and leaves the rest to the file.
MOST_ROWS = 2000
# A heading, and the column that it shows or a function of the row.
Columns = Mapping[str, str | Callable[[Any], object]]


@dataclass(frozen=True)
class PageTable:
    """``total`` is the number of rows that there would be without a limit; ``file`` has them all."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    total: int
    file: str


def page_table(
    title: str, note: str, file: str, rows: pd.DataFrame, columns: Columns, most: int = MOST_ROWS
) -> PageTable:
    def text(value: object) -> str:
        return "–" if value is None else number(value) if isinstance(value, float) else written(value)

    body = [
        [text(getattr(row, column) if isinstance(column, str) else column(row)) for column in columns.values()]
        for row in rows.head(most).itertuples()
    ]
    return PageTable(title, note, list(columns), body, len(rows), file)


def _scenario(analysis: Analysis, *without: str) -> Columns:
    """A column for each setting that varies."""

    def column(key: str) -> Callable[[Any], str]:
        return lambda row: written(analysis.scenarios[row.scenario].settings[key])

    return {key: column(key) for key in analysis.varying if key not in without}


def numbers(analysis: Analysis) -> list[PageTable]:
    """The numbers behind the figures and sentences."""
    means = [_means(analysis, metric) for metric in analysis.measures]
    tables = [
        *means,
        _winners(analysis),
        _ratios(analysis),
        *_findings(analysis),
        *_bounds(analysis),
        _estimators(analysis),
    ]
    return [table for table in tables if table.rows]


def _means(analysis: Analysis, metric: str) -> PageTable:
    def entry(row: Any) -> str:
        partial = f", {row['count']} of {row['fits']} fits" if row["count"] < row["fits"] else ""
        return with_error(row["mean"], row["corrected_se"]) + partial

    points = by_point(analysis, metric, entry)
    settings = [[written(scenario.settings[key]) for key in analysis.varying] for scenario in analysis.scenarios]
    rows = [[*settings[index], f"{n:,}", *texts] for (index, n), texts in points.items()]
    note = (
        f"Mean (standard error); {analysis.definitions[metric].better} is better. "
        f"{analysis.definitions[metric].meaning}"
    )
    header = [*_scenario(analysis), "n", *analysis.labels]
    return PageTable(capitalised(analysis.name(metric)), note, header, rows[:MOST_ROWS], len(rows), "summary.csv")


def by_point(analysis: Analysis, metric: str, entry: Callable[[Any], str]) -> dict[tuple[int, int], list[str]]:
    """For each scenario and n, the ``entry`` of each estimator's row of the summary."""
    points: dict[tuple[int, int], list[str]] = {}
    for row in analysis.means(metric).to_dict("records"):
        texts = points.setdefault((row["scenario"], row["n"]), ["–"] * len(analysis.labels))
        texts[analysis.labels.index(row["estimator"])] = entry(row)
    return points


def _winners(analysis: Analysis) -> PageTable:
    def more(row: Any) -> str | None:
        if row.outcome != TOO_CLOSE or np.isnan(row.more_seeds):
            return None
        return "no number would do" if np.isinf(row.more_seeds) else f"{float(f'{row.more_seeds:.2g}'):,.0f}"

    columns: Columns = {
        **_scenario(analysis),
        "n": lambda row: f"{row.n:,}",
        "first": "estimator",
        "second": "versus",
        f"difference in {analysis.name(analysis.metric)}": "estimate",
        "interval": lambda row: span(row.low, row.high),
        "winner": "outcome",
        f"more {analysis.repeat}s to settle it": more,
    }
    note = (
        "The difference is the first minus the second. The 95% intervals hold for all rows at once, so this is "
        "stricter than one test. The last column is a rough guide."
    )
    rows = analysis.found("winner")
    # A table's verdict is about its largest size, so that comes first.
    rows = rows.sort_values("n", ascending=False, kind="stable") if analysis.is_table else rows
    return page_table("Paired winners", note, "findings.csv", rows, columns)


def _ratios(analysis: Analysis) -> PageTable:
    rows = analysis.ratios
    metric = (
        "excess_error" if analysis.metric == "error" and (rows["metric"] == "excess_error").any() else analysis.metric
    )
    columns: Columns = {
        **_scenario(analysis),
        "n": lambda row: f"{row.n:,}",
        "first": "estimator_a",
        "second": "estimator_b",
        "ratio": "ratio",
        "interval": lambda row: span(row.low, row.high),
    }
    note = "The first's mean over the second's. Each 95% interval holds by itself, and not with the others."
    return page_table(f"Ratios of {analysis.name(metric)}", note, "ratios.csv", rows[rows["metric"] == metric], columns)


def _findings(analysis: Analysis) -> Iterator[PageTable]:
    def table(title: str, note: str, finding: str, columns: Columns, *without: str) -> PageTable:
        leading: Columns = {"estimator": "estimator", "metric": lambda row: analysis.name(row.metric)}
        columns = {**_scenario(analysis, *without), **leading, **columns}
        return page_table(title, note, "findings.csv", analysis.found(finding), columns)

    grid = "The 95% intervals allow for the curve's bend between the sizes studied, so a finer grid of n narrows them."
    note = f"The n from which the mean stays at that level or better. {grid}"
    yield table(f"Rows to reach {number(analysis.target.value)}", note, "burn_in", {"n": with_interval})

    note = f"A crossing is unresolved unless each estimator has a win on its side of it. {grid}"
    yield table("Crossings", note, "crossing", {"overtakes": "versus", "at n": with_interval, "outcome": "outcome"})

    constants = {(r.scenario, r.estimator, r.metric): with_interval(r) for r in analysis.found("constant").itertuples()}
    columns: Columns = {
        "n": lambda row: span(row.n_from, row.n_to),
        "exponent": with_interval,
        "constant": lambda row: constants.get((row.scenario, row.estimator, row.metric)),
        "predicted": lambda row: (
            None if pd.isna(row.statement) else f"{row.rate} once n ≳ {row.sample_size} ({row.statement})"
        ),
    }
    note = (
        "The slope of log error on log n, and the error over √(log p / n) for ℓ∞ or √(s log p / n) for ℓ2, with 95% "
        "intervals. The paper leaves its constants open."
    )
    yield table("Rates", note, "exponent", columns)

    note = (
        "The standard deviation between the curves of different p and s, of the logarithm for errors. 0 is one curve."
    )
    yield table("Collapse", note, "collapse", {"axis": "axis", "spread": with_interval}, "p", "s")


def _bounds(analysis: Analysis) -> Iterator[PageTable]:
    bounds = analysis.results.bounds
    if bounds is not None and len(bounds):
        counts = bounds.groupby(["statement", "estimator", "state"], observed=True, dropna=False).size()
        names = ["premise_unmet", "held", "violated", "not_a_minimiser"]
        states = counts.unstack(fill_value=0).reindex(columns=names, fill_value=0)
        rows = states.reset_index()
        yield page_table("Bounds", "Fits by the state of each statement.", "bounds.csv", rows, as_they_are(*rows))


def as_they_are(*names: str) -> Columns:
    return {name.replace("_", " "): name for name in names}


def _estimators(analysis: Analysis) -> PageTable:
    seconds = analysis.metrics["fit_seconds"].astype(float).groupby(analysis.metrics["estimator"]).median()
    columns: Columns = {
        **as_they_are("label", "method", "approach"),
        "family": lambda row: analysis.family(row.info) or row.info.family,
        "penalty": lambda row: str(row.info.penalty).replace("'", ""),
        "options": lambda row: ", ".join(f"{key} = {value}" for key, value in row.options.items()) or None,
        "median seconds per fit": lambda row: number(seconds.get(row.label, np.nan), 2),
    }
    rows = pd.DataFrame([vars(info) | {"info": info} for info in analysis.results.estimators], dtype=object)
    return page_table("Estimators", "", "metrics.csv", rows, columns)


def trouble(analysis: Analysis) -> PageTable:
    """The fits that were not ok, grouped by their message."""
    rows = analysis.metrics[analysis.metrics["status"] != "ok"]
    rows = rows.assign(message=rows["message"].astype(object).fillna("") if "message" in rows else "")
    groups = rows.groupby(["estimator", "status", "message"], sort=False, observed=True).agg(
        fits=("n", "size"), scenario=("scenario", "first"), n=("n", "first"), seed=("seed", "first")
    )
    columns: Columns = {
        **as_they_are("estimator", "status", "fits"),
        "first at": lambda row: f"{analysis.describe(row.scenario, n=row.n)}, seed = {row.seed}",
        "message": lambda row: row.message[:600],
    }
    ranked = groups.reset_index().sort_values("fits", ascending=False, kind="stable")
    return page_table(
        "Fits that were not ok", "No sample was drawn again to replace them.", "metrics.csv", ranked, columns
    )
