"""The tables on the page of a user's table: the verdict in detail, and what differs between the classes."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from genvsdisc.analysis.findings.rows import TOO_CLOSE
from genvsdisc.analysis.leaders import ranking
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import BALANCED, Verdict
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import percent, span
from genvsdisc.report.text.contests import plain_name
from genvsdisc.report.text.page_tables import Columns, PageTable, as_they_are, page_table

_LEADING = 200
_RATES = ("sensitivity", "specificity")
_SCORES = ("error", "balanced_error", "auc", "log_loss", *_RATES)
_SHORT_FORMULA = 25
_PERCENT = ("error", "balanced_error", *_RATES)
_NOTES = {
    "features": "The difference is the estimator's coefficient, and the mean difference is not standardised. "
    "The p-value tests whether the feature, taken alone, differs between the classes; it does not test the "
    "coefficient. Of the features with a q-value below 0.05, about 5% or fewer are expected to be false.",
    "edges": "The difference is the penalised estimate for the precision matrix; the tests use no penalty. "
    "The correlations are within the first class and the second. "
    "An adjusted p below 0.05 keeps the chance of any false edge under 5%; a q-value below 0.05 keeps their "
    "expected share under 5%.",
}
_SHOWN = (
    *("feature", "in_class", "feature_a", "feature_b", "difference", "p_value", "p_adjusted", "q_value"),
    *("selection_frequency", "higher_in", "mean_difference", "correlation_first", "correlation_second"),
)


def verdict(analysis: Analysis) -> list[PageTable]:
    found = analysis.results.verdict
    tables = [_field(analysis, found), _test_set(analysis, found), *_contests(analysis, found)] if found else []
    return [table for table in tables if table.rows]


class Formula(NamedTuple):
    """``text`` is empty where the formula is too long to show."""

    note: str
    text: str


def formula(analysis: Analysis) -> Formula | None:
    """The recommended model as one can work it out by hand."""
    if (rows := analysis.results.tables.get("model")) is None:
        return None
    first = f"First {rows['first'].iloc[0]}. Then add" if "first" in rows else "To use it by hand, add"
    several = rows["class"].nunique() > 1
    note = (
        f"{first} up each coefficient times its term, where a term such as sex=F is 1 or 0. "
        + (
            "Each class's probability is in proportion to e raised to its score."
            if several
            else "The probability is 1 / (1 + exp(−log-odds))."
        )
        + " This holds for samples with no missing value."
    )
    lines = []
    for name, own in rows.groupby("class", sort=False) if len(rows) <= _SHORT_FORMULA else ():
        lines.append(f"{'score' if several else 'log-odds'} of {name} =")
        for term, value in zip(own["term"], own["coefficient"], strict=True):
            lines.append(
                f"  {'−' if value < 0 else '+'} {abs(value):.5g}{'' if term == '(intercept)' else f' × {term}'}"
            )
    return Formula(note, "\n".join(lines))


def _field(analysis: Analysis, found: Verdict) -> PageTable:
    """Each row's scores are those of one rule: the estimator as ``predict`` would apply it."""
    chosen = found["recommended"] and found["recommended"]["estimator"]
    order = sorted(ranking(analysis, analysis.metric), key=lambda label: label != chosen)
    summaries: list[dict[str, Any]] = [found["estimators"][label] | {"label": label} for label in order]
    names = [name for name in _SCORES if any(own["calibrated"].get(name) is not None for own in summaries)]
    # As objects, so that None stays None.
    rows = pd.DataFrame(
        [own | {name: own["calibrated"].get(name) for name in names} for own in summaries], dtype=object
    )
    columns: Columns = {
        "method": lambda row: f"{row.label} (recommended)" if row.label == chosen else row.label,
        **as_they_are("approach", "rule"),
        **_scores(analysis, names),
    }
    note = (
        f"Each method as predict would apply it, with calibrated probabilities, scored on held-out rows after training "
        f"on {found['train_size']:,}. The learning curves show the methods before calibration, so their errors differ."
    )
    if threshold := found["threshold"]:
        rule = decision_rule(threshold["positive"], threshold["probability"], found["metric"] in BALANCED)
        note += f" {rule} Sensitivity is that for {threshold['positive']!r}."
    return page_table("All the methods", note, "verdict.json", rows, columns)


def _scores(analysis: Analysis, names: list[str]) -> Columns:
    def column(name: str) -> Callable[[Any], str | None]:
        return lambda row: None if getattr(row, name) is None else percent(getattr(row, name))

    return {
        name if name in _RATES else plain_name(analysis, name): column(name) if name in _PERCENT else name
        for name in names
    }


def _test_set(analysis: Analysis, found: Verdict) -> PageTable:
    scores = found.get("test") or {}
    rows = pd.DataFrame([{**own, "label": label} for label, own in scores.items()], dtype=object)
    names = [name for name in _SCORES if name in rows]
    columns: Columns = {"method": "label", "mistakes": lambda row: f"{row.errors:,} of {row.rows:,}"}
    note = "Each method was calibrated on the other samples, and scored once. These rows played no part in the choice."
    return page_table("On the test set", note, "verdict.json", rows, {**columns, **_scores(analysis, names)})


def _signature(rows: pd.DataFrame) -> PageTable:
    columns: Columns = {
        **as_they_are("feature", "higher_in"),
        **as_they_are(
            "fold_change" if "fold_change" in rows and rows["fold_change"].notna().any() else "mean_difference"
        ),
        "p-value": "p_value",
        "q-value": "q_value",
    }
    selected = bool(rows["stability"].notna().any())
    columns = {**columns, "stability": lambda row: percent(row.stability, 0)} if selected else columns
    note = (
        "Each feature taken alone, the surest first. Of those with a q-value below 0.05, about 5% or fewer are "
        "expected to be false."
    )
    note += " Stability is the share of splits in which the methods that select features chose it." * selected
    return page_table("The features that differ most clearly", note, "signature.csv", rows, columns, _LEADING)


def _contests(analysis: Analysis, found: Verdict) -> Iterator[PageTable]:
    def outcome(row: Any) -> str:
        if row.winner:
            return f"{row.winner}, by less than {found['margin']:g}" if row.equivalent else str(row.winner)
        return f"equivalent within {found['margin']:g}" if row.equivalent else TOO_CLOSE

    columns: Columns = {
        "winner": outcome,
        **as_they_are("generative", "discriminative"),
        f"gap in {analysis.name(analysis.metric)}": "difference",
        "interval": lambda row: row.interval and span(*row.interval),
    }
    note = (
        "The approaches within each kind of boundary between the classes. The gap is generative minus discriminative, "
        "and its 95% interval says how large it could be, allowing for the choice of each side's best estimator."
    )
    rows = pd.DataFrame(found["pairs"], dtype=object)
    yield page_table("Matched pairs", note, "verdict.json", rows, {"rule": "rule", **columns})
    note = (
        "The same contest among all estimators, at each size. The last row is the verdict; the intervals of the "
        "others hold together with chance 95%."
    )
    rows = pd.DataFrame(found["leads"], dtype=object)
    yield page_table("Who leads at which size", note, "verdict.json", rows, {"training rows": "train_size", **columns})


def differences(analysis: Analysis) -> Iterator[PageTable]:
    """The signature, and then the leading features and edges of each estimator, the best estimator first."""
    if (signature := analysis.results.tables.get("signature")) is not None:
        yield _signature(signature)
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
            columns = as_they_are(*(column for column in _SHOWN if column in rows))
            yield page_table(f"Leading {name}: {label}", note, f"{name}.csv", rows, columns, _LEADING // 4)
