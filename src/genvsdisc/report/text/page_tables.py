"""The tables of a study's page, as text. The page shows the top of each; the files have the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.findings.rows import TOO_CLOSE
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, metric_name, number, span, with_error, with_interval, written

MOST_ROWS = 150
_LEADING = 15


@dataclass(frozen=True)
class PageTable:
    """``total`` is the number of rows that there would be without a limit; ``file`` has them all."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    total: int
    file: str


def _table(title: str, note: str, file: str, rows: pd.DataFrame, cells: dict[str, Callable[[Any], str]]) -> PageTable:
    body = [[cell(row) for cell in cells.values()] for row in rows.head(MOST_ROWS).itertuples()]
    return PageTable(title, note, list(cells), body, len(rows), file)


def _plain(title: str, note: str, file: str, rows: pd.DataFrame, most: int = MOST_ROWS) -> PageTable:
    body = [
        [number(value) if isinstance(value, float) else written(value) for value in row]
        for row in rows.head(most).itertuples(index=False)
    ]
    return PageTable(title, note, [str(name).replace("_", " ") for name in rows.columns], body, len(rows), file)


def _setting(analysis: Analysis, *without: str) -> dict[str, Callable[[Any], str]]:
    shown = set(analysis.varying) - set(without)
    return {"setting": lambda row: analysis.describe(row.scenario, without)} if shown else {}


def numbers(analysis: Analysis) -> list[PageTable]:
    """The numbers behind the figures and sentences."""
    tables = [*_means(analysis), _winners(analysis), *_findings(analysis), *_bounds(analysis), _estimators(analysis)]
    return [table for table in tables if table.rows]


def _means(analysis: Analysis) -> Iterator[PageTable]:
    wanted = ("error", "balanced_error", "log_loss", "auc", "l2_error", "linf_error")
    summary = analysis.summary[analysis.summary["metric"].isin(wanted)]
    for metric, rows in summary.groupby("metric", sort=False):
        cells: dict[tuple[int, int], dict[str, str]] = {}
        for row in rows.to_dict("records"):
            partial = f", {row['count']} of {row['fits']} fits" if row["count"] < row["fits"] else ""
            entry = with_error(row["mean"], row["se"]) + partial
            cells.setdefault((row["scenario"], row["n"]), {})[row["estimator"]] = entry
        body = [
            [*filter(None, [analysis.describe(scenario)]), f"{n:,}", *(entries.get(x, "–") for x in analysis.labels)]
            for (scenario, n), entries in list(cells.items())[:MOST_ROWS]
        ]
        title = capitalised(metric_name(metric, analysis.results.model))
        header = [*_setting(analysis), "n", *analysis.labels]
        yield PageTable(title, "Mean (standard error).", header, body, len(cells), "summary.csv")


def _winners(analysis: Analysis) -> PageTable:
    def outcome(row: Any) -> str:
        if row.outcome != TOO_CLOSE or np.isnan(row.more_seeds):
            return str(row.outcome)
        more = "no number of seeds would settle it" if np.isinf(row.more_seeds) else ""
        return f"{TOO_CLOSE}; {more or f'about {number(row.more_seeds, 2)} more seeds'}"

    cells = _setting(analysis) | {
        "n": lambda row: f"{row.n:,}",
        "difference in error": lambda row: f"{row.estimator} − {row.versus}",
        "estimate": lambda row: number(row.estimate),
        "interval": lambda row: span(row.low, row.high),
        "winner": outcome,
    }
    note = "The 95% intervals hold for all rows at once, so this is stricter than one test."
    return _table("Paired winners", note, "findings.csv", analysis.found("winner"), cells)


def _findings(analysis: Analysis) -> Iterator[PageTable]:
    def measure(row: Any) -> str:
        return metric_name(row.metric, analysis.results.model)

    who = _setting(analysis) | {"estimator": lambda row: row.estimator}
    cells = who | {"target": lambda row: number(row.target), "n": with_interval}
    note = "The n from which the mean error stays at or below the target, with a 95% interval."
    yield _table("Burn-in", note, "findings.csv", analysis.found("burn_in"), cells)

    cells = who | {"overtakes": lambda row: row.versus, "at n": with_interval, "outcome": lambda row: row.outcome}
    note = "A crossing is unresolved unless each estimator has a win on its side of it, among the paired winners."
    yield _table("Crossings", note, "findings.csv", analysis.found("crossing"), cells)

    constants = {(r.scenario, r.estimator, r.metric): with_interval(r) for r in analysis.found("constant").itertuples()}
    cells = who | {
        "metric": measure,
        "n": lambda row: span(row.n_from, row.n_to),
        "exponent": with_interval,
        "constant": lambda row: constants.get((row.scenario, row.estimator, row.metric), "–"),
        "predicted": lambda row: (
            "–" if pd.isna(row.statement) else f"{row.rate} once n ≳ {row.sample_size} ({row.statement})"
        ),
    }
    note = (
        "The slope of log error on log n, and the error over √(log p / n) for ℓ∞ or √(s log p / n) for ℓ2, with 95% "
        "intervals. The paper leaves its constants open."
    )
    yield _table("Rates", note, "findings.csv", analysis.found("exponent"), cells)

    cells = _setting(analysis, "p", "s") | {
        "estimator": lambda row: row.estimator,
        "metric": measure,
        "axis": lambda row: row.axis,
        "spread": with_interval,
    }
    note = (
        "The standard deviation between the curves of different p and s, of the logarithm for errors. 0 is one curve."
    )
    yield _table("Collapse", note, "findings.csv", analysis.found("collapse"), cells)


def _bounds(analysis: Analysis) -> Iterator[PageTable]:
    bounds = analysis.results.bounds
    if bounds is not None and len(bounds):
        counts = bounds.groupby(["statement", "estimator", "state"], observed=True, dropna=False).size()
        states = counts.unstack(fill_value=0).reindex(columns=["premise_unmet", "held", "violated"], fill_value=0)
        yield _plain("Bounds", "Fits by the state of each statement.", "bounds.csv", states.reset_index())


def _estimators(analysis: Analysis) -> PageTable:
    seconds = analysis.metrics["fit_seconds"].astype(float).groupby(analysis.metrics["estimator"]).median()
    rows = [
        [
            *(info.label, info.method, info.approach or "–", str(info.penalty).replace("'", "")),
            ", ".join(f"{key} = {value}" for key, value in info.options.items()) or "–",
            number(seconds.get(info.label, np.nan), 2),
        ]
        for info in analysis.results.estimators
    ]
    header = ["label", "method", "approach", "penalty", "options", "median seconds per fit"]
    return PageTable("Estimators", "", header, rows, len(rows), "metrics.csv")


def differences(analysis: Analysis) -> Iterator[PageTable]:
    """A table's leading features and edges, for each estimator."""
    for name in ("features", "edges"):
        table = analysis.results.tables.get(name)
        for label, rows in [] if table is None else table.groupby("estimator", sort=False):
            rows = rows.sort_values("difference", key=np.abs, ascending=False, kind="stable")
            if name == "edges":
                rows = rows.sort_values("p_adjusted", kind="stable")
            yield _plain(f"Leading {name}: {label}", "", f"{name}.csv", rows.drop(columns="estimator"), _LEADING)


def trouble(analysis: Analysis) -> PageTable:
    """The fits that were not ok, grouped by their message."""
    rows = analysis.metrics[analysis.metrics["status"] != "ok"]
    rows = rows.assign(message=rows["message"].astype(object).fillna("") if "message" in rows else "")
    groups = rows.groupby(["estimator", "status", "message"], sort=False, observed=True).agg(
        fits=("n", "size"), scenario=("scenario", "first"), n=("n", "first"), seed=("seed", "first")
    )
    cells: dict[str, Callable[[Any], str]] = {
        "estimator": lambda row: row.estimator,
        "status": lambda row: row.status,
        "fits": lambda row: f"{row.fits:,}",
        "first at": lambda row: f"{analysis.describe(row.scenario)}, n = {row.n}, seed = {row.seed}".lstrip(", "),
        "message": lambda row: row.message[:600],
    }
    ranked = groups.reset_index().sort_values("fits", ascending=False, kind="stable")
    return _table("Fits that were not ok", "None was redrawn.", "metrics.csv", ranked, cells)
