"""The tables of a study's page, as text: the numbers behind its figures, and a table's verdict in detail."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from genvsdisc.analysis.contests import ranking
from genvsdisc.analysis.findings import TOO_CLOSE
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import APPROACHES, BALANCED, Lead, Verdict
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import (
    capitalised,
    number,
    percent,
    span,
    with_error,
    with_interval,
    with_levels,
    written,
)
from genvsdisc.core.metrics import METRICS

# Beyond this a page would be slow to open, and leaves the rest to the file.
_MOST_ROWS, _MOST_FEATURES = 5000, 60_000
_SHORT_FORMULA = 25
_SCORES = ("error", "balanced_error", "auc", "log_loss", "sensitivity", "specificity")
_GRID = "The 95% intervals allow for the curve's bend between the sizes studied, so a finer grid of n narrows them."
_FALSE_RATE = "Of those with a q-value below 0.05, about 5% or fewer are expected to be false."
# For each kind of finding: its title, the heading of its estimate, and a note.
_FINDINGS = {
    "burn_in": ("Rows to reach the target", "n", f"The n from which the mean stays at the target or better. {_GRID}"),
    "crossing": (
        "Crossings",
        "overtakes it at n",
        f"A crossing is measured if each estimator has a win on its side of it. “Always” is never behind, with a win. "
        f"Any other pair is unresolved. {_GRID}",
    ),
    "exponent": ("Rates", "exponent", "The slope of log error on log n, with its 95% interval."),
    "constant": ("Constants", "constant", "The error times the root of the axis. The paper leaves its constants open."),
    "collapse": (
        "Collapse",
        "spread",
        "The standard deviation between the curves of different p and s, of the logarithm for errors. 0 is one curve.",
    ),
}
# For each file of differences: its title, the columns to show where it has them, and a note.
_DIFFERENCES = {
    "signature": (
        "The features that differ most clearly",
        ["feature", "higher_in", "lower_in", "mean_difference", "fold_change", "p_value", "q_value", "stability"],
        f"Each feature taken alone, by its p-value. {_FALSE_RATE} Stability is the share of splits in which the "
        "methods that select features chose it.",
    ),
    "features": (
        "Each method's leading features",
        ["estimator", "rank", "feature", "class", "difference", "selection_frequency", "q_value"],
        "The difference is the method's coefficient. The q-value is that of the feature taken alone, and does not test "
        "the coefficient.",
    ),
    "edges": (
        "Leading edges",
        [
            *("estimator", "feature_a", "feature_b", "difference", "p_value", "p_adjusted", "q_value"),
            *("selection_frequency", "correlation_first", "correlation_second"),
        ],
        "The difference is the penalised estimate for the precision matrix; the tests use no penalty. The correlations "
        "are within the first class and the second. An adjusted p below 0.05 keeps the chance of any false edge under "
        f"5%. {_FALSE_RATE}",
    ),
}


class PageTable(NamedTuple):
    """A table on a page. ``total`` is the number of rows that there would be without a limit; ``file`` has them all."""

    title: str
    note: str
    file: str
    header: list[str]
    rows: list[list[str]]
    total: int


def _table(title: str, note: str, file: str, rows: pd.DataFrame, most: int = _MOST_ROWS) -> PageTable:
    def text(value: Any) -> str:
        if isinstance(value, Integral):
            return f"{value:,}"
        return "–" if pd.isna(value) else number(value) if isinstance(value, float) else str(value)

    body = [list(map(text, row)) for row in rows.head(most).itertuples(index=False, name=None)]
    return PageTable(title, note, file, list(rows), body, len(rows))


def _shown(rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return those of the columns that have a value, under plain headings."""
    return (
        rows.filter(columns)
        .dropna(axis=1, how="all")
        .rename(columns=lambda name: name.replace("_value", "-value").replace("_", " "))
    )


def _with_settings(analysis: Analysis, rows: pd.DataFrame, *without: str) -> pd.DataFrame:
    """Put the settings that vary before rows that are indexed by scenario."""
    settings = analysis.settings[[key for key in analysis.varying if key not in without]].map(written)
    return pd.concat([settings.loc[rows.index].set_axis(rows.index), rows], axis=1)


def numbers(analysis: Analysis) -> list[PageTable]:
    """Return the tables of the numbers behind the figures and sentences."""
    tables = [
        *_across(analysis),
        *(_means(analysis, metric) for metric in analysis.measures),
        _winners(analysis),
        *_findings(analysis),
    ]
    if (bounds := analysis.results.bounds) is not None and len(bounds):
        states = bounds.groupby(["statement", "estimator", "state"], observed=True, dropna=False).size()
        rows = states.unstack(fill_value=0).reset_index()
        tables.append(_table("Bounds", "Fits by the state of each statement.", "bounds.csv", _shown(rows, list(rows))))
    return [table for table in tables if table.rows]


def _across(analysis: Analysis) -> Iterator[PageTable]:
    if (rows := analysis.results.tables.get("across_tables")) is not None:
        rows = rows.assign(
            train_size=[f"{size:,.0f}" if size >= 1 else f"{size:.0%}" for size in rows["train_size"]],
            interval=list(map(span, rows["low"], rows["high"])),
            winner=rows["winner"].fillna(TOO_CLOSE),
        )
        columns = ["train_size", "metric", "estimator", "versus", "tables", "wins", "mean_difference", "interval"]
        note = (
            "The difference is the estimator minus its rival, with a 95% interval. A winner allows for all pairs and "
            "sizes. A calibrated score learns its two parameters from the held-out rows, however few rows trained."
        )
        changes = [name for name in analysis.results.swept if name != "table"]
        yield _table("Across the tables", note, "across_tables.csv", _shown(rows, [*changes, *columns, "winner"]))


def _means(analysis: Analysis, metric: str) -> PageTable:
    rows, own = analysis.means(metric), analysis.definitions[metric]
    texts = [
        (with_error(mean, se).replace("-", "−") or "–") + (f", {count} of {fits} fits" if count < fits else "")
        for mean, se, count, fits in rows[["mean", "corrected_se", "count", "fits"]].itertuples(index=False)
    ]
    points = rows.assign(text=texts).pivot(index=["scenario", "n"], columns="estimator", values="text")
    points = _with_settings(analysis, points.filter(analysis.labels).reset_index("n", allow_duplicates=True))
    note = f"Mean (standard error); {own.better} is better. {own.meaning}"
    return _table(capitalised(analysis.name(metric)), note, "summary.csv", points)


def _winners(analysis: Analysis) -> PageTable:
    rows = analysis.found("winner", metric=analysis.metric).set_index("scenario")
    columns = {
        "n": rows["n"],
        "first": rows["estimator"],
        "second": rows["versus"],
        f"difference in {analysis.name(analysis.metric)}": rows["estimate"],
        "interval": list(map(span, rows["low"], rows["high"])),
        "winner": rows["outcome"],
        "more repeats to settle it": rows["more_seeds"],
    }
    note = (
        "The difference is the first minus the second. The 95% intervals hold for all rows at once, so this is "
        "stricter than one test. The last column is a rough guide."
    )
    return _table("Paired winners", note, "findings.csv", _with_settings(analysis, pd.DataFrame(columns)))


def _findings(analysis: Analysis) -> Iterator[PageTable]:
    for finding, (title, heading, note) in _FINDINGS.items():
        rows = analysis.found(finding).set_index("scenario")
        rows = rows.assign(
            metric=rows["metric"].map(analysis.name), **{heading: list(map(with_interval, rows.to_dict("records")))}
        )
        columns = ["estimator", "versus", "metric", "target", "axis", heading, "predicted", "statement", "outcome"]
        rows = _with_settings(analysis, _shown(rows, columns), *("ps" if finding == "collapse" else ""))
        yield _table(title, note, "findings.csv", rows)


def trouble(analysis: Analysis) -> PageTable:
    """Return the fits that were not ok, grouped by their message."""
    groups = analysis.metrics.query("status != 'ok'").groupby(
        ["estimator", "status", "message"], dropna=False, observed=True
    )
    rows = [
        (
            label,
            status,
            len(own),
            f"{analysis.describe(first.scenario, n=first.n)}, seed = {first.seed}",
            written(message)[:600],
        )
        for (label, status, message), own in groups
        for first in own.head(1).itertuples()
    ]
    table = pd.DataFrame(rows, columns=["estimator", "status", "fits", "first at", "message"])
    table = table.sort_values("fits", ascending=False, kind="stable")
    return _table("Fits that were not ok", "No sample was drawn again to replace them.", "metrics.csv", table)


def verdict_tables(analysis: Analysis, found: Verdict) -> list[PageTable]:
    """Return the tables of a verdict. The first has every method's scores, as ``predict`` would apply it."""
    chosen, methods = found["recommended"] and found["recommended"]["estimator"], []
    for label in sorted(ranking(analysis, analysis.metric), key=lambda label: label != chosen):
        own, name = found["estimators"][label], f"{label} (recommended)" if label == chosen else label
        methods.append({"method": name, "approach": own["approach"], "rule": own["rule"], **_scores(own["calibrated"])})
    note = (
        "Each method as predict would apply it, with calibrated probabilities, scored on held-out rows after training "
        f"on {found['train_size']:,}. The learning curves show the methods before calibration, so their errors differ."
    )
    if threshold := found["threshold"]:
        rule = decision_rule(threshold["positive"], threshold["probability"], found["metric"] in BALANCED)
        note += f" {rule} Sensitivity is that for {threshold['positive']!r}."
    tested = [
        {"method": label, "mistakes": f"{own['errors']:,} of {own['rows']:,}", **_scores(own)}
        for label, own in (found["test"] or {}).items()
    ]
    tables = {
        "All the methods": (methods, note),
        "On the test set": (
            tested,
            "Each method was calibrated on the other samples, and scored once. The test set had no part in the choice.",
        ),
        "Matched pairs": (
            [{"rule": pair["rule"], **_lead(analysis, pair)} for pair in found["pairs"]],
            "The approaches within each kind of boundary between the classes. The gap is generative minus "
            "discriminative, and its 95% interval allows for the choice of each side's best estimator.",
        ),
        "Who leads at which size": (
            [{"training rows": lead["train_size"], **_lead(analysis, lead)} for lead in found["leads"]],
            "The same contest among all estimators, at each size. The last row is the verdict; the intervals of the "
            "others hold together with chance 95%.",
        ),
    }
    return [_table(title, note, "verdict.json", pd.DataFrame(rows)) for title, (rows, note) in tables.items() if rows]


def _scores(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {
        METRICS[name].label.removeprefix("0-1 ") if name in METRICS else name: (
            scores[name] if name in ("auc", "log_loss") else percent(scores[name])
        )
        for name in _SCORES
        if scores.get(name) is not None
    }


def _lead(analysis: Analysis, lead: Lead) -> dict[str, Any]:
    return {
        "winner": lead["winner"] or TOO_CLOSE,
        "equivalent": "yes" if lead["equivalent"] else "not shown",
        **{side: lead[side] for side in APPROACHES},
        f"gap in {analysis.name(analysis.metric)}": lead["difference"],
        "interval": lead["interval"] and span(lead["interval"][0], lead["interval"][1]),
    }


def differences(results: StudyResults) -> Iterator[PageTable]:
    """Yield the leading rows of a table's signature, features and edges."""
    for name, (title, columns, note) in _DIFFERENCES.items():
        if (rows := results.tables.get(name)) is not None and len(rows):
            rows = rows.sort_values("rank" if "rank" in rows else "p_value", kind="stable")
            if name == "signature" and (verdict := results.verdict) and verdict["threshold"]:
                rows, classes = rows.assign(feature=with_levels(rows)), list(verdict["classes"])
                if len(classes) == 2:
                    classes.remove(positive := verdict["threshold"]["positive"])
                    note += f" A difference is {positive} minus {classes[0]}"
                    note += f", and a fold change {positive} over {classes[0]}." if "fold_change" in rows else "."
                else:
                    note += (
                        " The class named is the one farthest from the rest. A difference is its mean minus that of all"
                    )
                    note += " rows, and a fold change is over the other classes." if "fold_change" in rows else " rows."
            most = _MOST_FEATURES if name == "signature" else _MOST_ROWS
            yield _table(title, note, f"{name}.csv", _shown(rows, columns), most)


def formula(terms: pd.DataFrame) -> str:
    """Write model.csv as sums to work out by hand, or nothing if they would be too long."""
    if len(terms) > _SHORT_FORMULA:
        return ""
    lines = []
    for name, own in terms.groupby("class", sort=False):
        lines.append(f"{'log-odds' if len(own) == len(terms) else 'score'} of {name} =")
        lines += [f"  {x.coefficient:+.5g} × {x.term}".removesuffix(" × (intercept)") for x in own.itertuples()]
    return "\n".join(lines)
