"""The tables on the page of a user's table: the verdict in detail, and what differs between the classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.analysis.leaders import ranking
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import number, span
from genvsdisc.report.text.page_tables import Columns, PageTable, as_they_are, page_table

_LEADING = 15
_CAUSES = {
    "correlation": "correlation between features",
    "curvature": "a curved boundary",
    "sparsity": "selecting a few features",
    "counts": "treating counts as counts",
    "fitting": "the way of fitting",
}


def verdict(analysis: Analysis) -> list[PageTable]:
    if analysis.results.verdict is None:
        return []
    return [table for table in (_field(analysis), *_contests(analysis), _reasons(analysis)) if table.rows]


def _records(analysis: Analysis, key: str) -> pd.DataFrame:
    """As objects, so that None stays None."""
    return pd.DataFrame((analysis.results.verdict or {}).get(key, []), dtype=object)


def _interval(row: Any) -> str | None:
    return span(*row.interval) if row.interval else None


def _field(analysis: Analysis) -> PageTable:
    content = analysis.results.verdict or {}
    entries = content.get("estimators", {})
    order = sorted(ranking(analysis, analysis.metric), key=lambda label: label != content.get("best"))
    rows = pd.DataFrame([entries[label] | {"label": label} for label in order if label in entries], dtype=object)
    measures = {analysis.name(metric): metric for metric in analysis.measures}
    measures |= {name: name for name in ("sensitivity", "specificity")}
    columns: Columns = {
        "estimator": lambda row: f"{row.label} (best)" if row.label == content["best"] else row.label,
        **as_they_are("approach", "rule"),
        **{heading: name for heading, name in measures.items() if name in rows and rows[name].notna().any()},
    }
    note = (
        f"Means on held-out rows, with {content['train_size']:,} training rows; best first, by {next(iter(measures))}."
    )
    if threshold := content.get("threshold"):
        note += (
            f" A row is called {threshold['positive']} when its probability is at least "
            f"{number(threshold['probability'])}, that class's share of the table. Sensitivity is the share of "
            f"{threshold['positive']} rows that are so called, and specificity the share of the others that are not."
        )
    return page_table("The estimators", note, "verdict.json", rows, columns)


def _contests(analysis: Analysis) -> Iterator[PageTable]:
    margin = (analysis.results.verdict or {}).get("margin", np.nan)

    def outcome(row: Any) -> str:
        if row.winner:
            return f"{row.winner}, by less than {number(margin)}" if row.equivalent else str(row.winner)
        return f"equivalent within {number(margin)}" if row.equivalent else "too close to call"

    columns: Columns = {
        "winner": outcome,
        **as_they_are("generative", "discriminative"),
        f"gap in {analysis.name(analysis.metric)}": "difference",
        "95% interval": _interval,
    }
    gap = (
        "The gap is generative minus discriminative, and its interval says how large it could be. A winner must also "
        "allow for the choice of the two estimators, so an interval can exclude 0 without one."
    )
    note = f"The approaches compared within each kind of boundary, so that only the way of fitting differs. {gap}"
    yield page_table("Matched pairs", note, "verdict.json", _records(analysis, "pairs"), {"rule": "rule", **columns})
    note = "The same contest among all estimators, at each size. The last row is the verdict."
    columns = {"training rows": "train_size", **columns}
    yield page_table("Who leads at which size", note, "verdict.json", _records(analysis, "leads"), columns)


def _reasons(analysis: Analysis) -> PageTable:
    columns: Columns = {
        "cause": lambda row: _CAUSES[row.cause],
        "matters": lambda row: "yes" if row.matters else "not shown",
        "with it": "estimator",
        "without it": "versus",
        f"gain in {analysis.name(analysis.metric)}": "gain",
        "95% interval": _interval,
    }
    note = (
        "The best estimator that allows for each cause, against the best like it that does not. A gain above 0 helps."
    )
    return page_table("What makes the difference", note, "verdict.json", _records(analysis, "reasons"), columns)


_NOTES = {
    "features": "The p-value tests whether the feature, taken alone, differs between the classes; it does not test the "
    "coefficient. Of the features with a q-value below 0.05, about 5% or fewer are expected to be false.",
    "edges": "An adjusted p below 0.05 keeps the chance of any false edge under 5%; a q-value below 0.05 keeps their "
    "expected share under 5%.",
}
_HIDDEN = {"estimator", "p_permutation", "unpenalised_se", "rows_first", "rows_second", "untested"}


def differences(analysis: Analysis) -> Iterator[PageTable]:
    """The leading features and edges of each estimator, the best estimator first."""
    order = {label: place for place, label in enumerate(ranking(analysis, analysis.metric))}
    for name, note in _NOTES.items():
        table = analysis.results.tables.get(name)
        groups = [] if table is None else list(table.groupby("estimator", sort=False))
        for label, rows in sorted(groups, key=lambda group: order.get(group[0], len(order))):
            rows = rows.sort_values("difference", key=np.abs, ascending=False, kind="stable")
            if name == "edges":
                rows = rows.sort_values("p_value", kind="stable")
            # A column named "class" cannot be an attribute of a row.
            rows = rows.rename(columns={"class": "in_class"})
            columns = as_they_are(*(column for column in rows if column not in _HIDDEN))
            yield page_table(f"Leading {name}: {label}", note, f"{name}.csv", rows, columns, _LEADING)
