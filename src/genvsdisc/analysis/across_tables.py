"""The rows of across_tables.csv: paired comparisons in which each table, or family of related tables, counts once."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from genvsdisc.analysis.comparisons import turned
from genvsdisc.analysis.curves import ALPHA, Scenario, holm, mean_of
from genvsdisc.analysis.results import StudyResults
from genvsdisc.core.metrics import CALIBRATED, Metric

COLUMNS = [
    *("train_size", "metric", "estimator", "versus", "tables", "wins", "mean_difference", "low", "high", "p_value"),
    *("losses", "p_adjusted", "winner"),
]


def table_means(results: StudyResults) -> pd.DataFrame:
    """Return each table's mean scores. ``train_size`` is as the config writes it, and ``n`` is in rows."""
    names = [name for name, own in results.definitions.items() if own.can_decide]
    each = []
    for part in results.parts.values():
        scores = part.metrics.reindex(columns=names).astype(float).replace([np.inf, -np.inf], np.nan)
        means = scores.groupby([part.metrics["n"], part.metrics["estimator"].astype(str)]).mean().reset_index()
        if part.calibrated is not None:
            means = means.merge(part.calibrated, "left")
        sizes = pd.DataFrame({**part.setting, "family": part.family, "train_size": list(part.sizes)})
        each.append(sizes.assign(n=list(part.sizes.values())).merge(means))
    return pd.concat(each, ignore_index=True)


def across_tables(means: pd.DataFrame, labels: list[str], definitions: dict[str, Metric]) -> pd.DataFrame:
    """Compare each pair at each size by a paired t test.

    Each interval is for its own row. A ``winner`` passes Holm's correction over all rows of its metric.
    """
    found = []
    for metric in (name for name in (*definitions, *CALIBRATED) if name in means and means[name].notna().any()):
        sign = definitions[CALIBRATED.get(metric, metric)].sign
        wide = means.pivot(index=["train_size", "family", "table"], columns="estimator", values=metric)
        rows = [
            _tested(gaps.groupby(level=[0, 1]).mean().unstack(), sign).assign(metric=metric, estimator=a, versus=b)
            for a, b in combinations([label for label in labels if label in wide], 2)
            if len(gaps := (wide[a] - wide[b]).dropna())
        ]
        if rows:
            own = pd.concat(rows, ignore_index=True)
            tested = own["p_value"].dropna()
            own["p_adjusted"] = pd.Series(holm(tested.to_numpy()), tested.index)
            ahead = own["estimator"].where(sign * own["mean_difference"] < 0, own["versus"])
            found.append(own.assign(winner=ahead.where(own["p_adjusted"] < ALPHA)))
    table = pd.concat(found, ignore_index=True)[COLUMNS] if found else pd.DataFrame(columns=COLUMNS)
    # Shares come after the numbers of rows.
    return table.sort_values("train_size", key=lambda size: size.where(size >= 1, 1e18 * size), kind="stable")


def _tested(gaps: pd.DataFrame, sign: float) -> pd.DataFrame:
    """Test the mean of each row of (sizes, families)."""
    values = gaps.to_numpy(float).round(12)
    test = replace(mean_of(Scenario(0, {}, [], gaps.index.to_numpy(), {}), values), skewness=np.zeros(len(values)))
    low, high = test.interval(ALPHA)
    return pd.DataFrame(
        {
            "train_size": gaps.index,
            "tables": test.count,
            "wins": (sign * values < 0).sum(axis=1),
            "losses": (sign * values > 0).sum(axis=1),
            "mean_difference": test.mean,
            "low": low,
            "high": high,
            "p_value": test.p_value(),
        }
    )


def leading_rivals(rows: pd.DataFrame, results: StudyResults) -> list[pd.DataFrame]:
    """Return the rows of the pairs to report, each with its generative estimator first, and ``where`` in words.

    They are the best discriminative estimator against the others, or without one the best of all. Those fitted on
    most tables come first, and among them the best.
    """
    other_way = turned(
        rows, {"estimator": "versus", "wins": "losses", "low": "high"}, ["mean_difference", "low", "high"]
    )
    both = pd.concat([rows, other_way]).loc[lambda own: own["metric"] == results.metric]
    merits = both.groupby("estimator").agg({"tables": "max", "wins": "sum", "losses": "sum"})
    merits["share"] = merits["wins"] / (merits["wins"] + merits["losses"])
    order = list(merits.sort_values(["tables", "share"], ascending=False, kind="stable").index)
    approach = {info.label: info.approach for info in results.estimators}
    rival = next((label for label in order if approach[label] == "discriminative"), next(iter(order), ""))
    others = [label for label in order if approach[label] != approach[rival]] or order[1:]
    pairs = (both[(both["estimator"] == label) & (both["versus"] == rival)] for label in others)
    chosen, changes = [pair for pair in pairs if len(pair)], [name for name in results.swept if name != "table"]
    if not changes:
        return [pair.assign(where="") for pair in chosen[:4]]
    return [
        own.assign(where=", ".join(f"{name} = {value:g}" for name, value in zip(changes, key, strict=True)))
        for pair in chosen[:2]
        for key, own in pair.groupby(changes)
    ]
