"""Who wins at each point of a study. The page's answer, the map of winners and the paired figures all go by ``leads``.

A *side* is an approach, or each estimator by itself where there are only two or all have one approach. An estimator
wins at a point if it is significantly better than every estimator of the other sides, as in comparisons.csv.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from genvsdisc.analysis.study import Analysis, follows, having
from genvsdisc.analysis.wording import listed


@dataclass(frozen=True)
class Contest:
    """The outcome of a simulation in one metric. Its answer is written from this record alone.

    Attributes
    ----------
    metric : the metric's name in a sentence.
    winners : the side that wins at each point; missing where none does.
    widest : the row of ``leads`` with the widest gap among those with a winner, if any, with its ``place`` in words.
    divide : a setting whose values tell the sides' wins apart, with each side's values; None if there is none.
    crossings : the measured crossings between estimators of different sides, as in findings.csv, with their ``place``.
    """

    metric: str
    sides: list[str]
    winners: pd.Series
    widest: dict[str, Any] | None
    divide: tuple[str, dict[str, list[Any]]] | None
    crossings: pd.DataFrame


def sides_of(analysis: Analysis) -> dict[str, str]:
    """Return the name of each estimator's side, by label and with the generative ones first."""
    infos = sorted(analysis.results.estimators, key=lambda info: info.approach != "generative")
    approaches = {info.label: info.approach for info in infos}
    if len(approaches) <= 2 or len(set(approaches.values())) == 1:
        return {label: label for label in approaches}
    return {label: f"the {approach} approach" if approach else label for label, approach in approaches.items()}


def leads(analysis: Analysis, metric: str) -> pd.DataFrame:
    """Return for each point the comparison of the leading estimator, ``estimator_a``, with its strongest rival.

    The leader is the best estimator that wins there, or else the best. ``winner`` is missing where none wins.
    ``mean_a`` and ``mean_b`` are the two estimators' means.
    """
    sides, point, rows = sides_of(analysis), ["scenario", "n"], having(analysis.duels, metric=metric)
    rows = rows[rows["estimator_a"].map(sides) != rows["estimator_b"].map(sides)]
    rows = rows.assign(
        lost=rows["winner"] != rows["estimator_a"], loss=analysis.definitions[metric].sign * rows["difference"]
    )
    rows["lost"] = rows.groupby([*point, "estimator_a"])["lost"].transform("any")
    rows = rows.sort_values("loss").drop_duplicates([*point, "estimator_a"], keep="last")
    rows = rows.sort_values([*point, "lost", "loss"]).drop_duplicates(point)
    means = analysis.means(metric).set_index([*point, "estimator"])["mean"]
    for end in "ab":
        rows = rows.join(means.rename(f"mean_{end}"), [*point, f"estimator_{end}"])
    return rows.assign(winner=rows["estimator_a"].mask(rows["lost"]))


def contest(analysis: Analysis, metric: str) -> Contest:
    """Gather the outcome of a simulation in one metric."""
    sides, points = sides_of(analysis), leads(analysis, metric)
    winners, won = points["winner"].map(sides), points.dropna(subset="winner")
    widest = min(won.to_dict("records"), key=lambda row: row["loss"], default=None)
    if widest:
        widest["place"] = analysis.describe(widest["scenario"], n=widest["n"])
    won = won[["scenario", "n"]].join(analysis.settings, "scenario").assign(winner=winners)
    divides = (
        (key, {side: own.tolist() for side, own in won.groupby("winner", sort=False)[key]})
        for key in [*analysis.chosen, "n"]
        if winners.nunique() > 1 and follows(won, "winner", [key])
    )
    crossed = analysis.found("crossing", metric=metric, outcome="measured")
    crossed = crossed[crossed["estimator"].map(sides) != crossed["versus"].map(sides)]
    crossed = crossed.assign(place=list(map(analysis.describe, crossed["scenario"])))
    names = list(dict.fromkeys(sides.values()))
    return Contest(analysis.plain_name(metric), names, winners, widest, next(divides, None), crossed)


def tally(winners: pd.Series, sides: Sequence[str]) -> str:
    """Write a clause on who wins how often, from the winner at each point. It is missing where there is none."""
    counts, total = winners.value_counts(), len(winners)
    every = {1: "the one point", 2: "both points"}.get(total, f"all {total:,} points")
    if counts.empty:
        if len(sides) > 2:
            return f"none of {listed(sides, 4)} clearly beats all the others, at {every} studied"
        return f"between {listed(sides, 4)} it is too close to call, at {every} studied"
    (leader, most), *others = counts.items()
    where = f"{every if most == total else f'{most:,} of the {total:,} points'} studied"
    close = f"; it is too close to call at {total - counts.sum():,}" if counts.sum() < total else ""
    if others:
        rest = listed(f"{side} at {count:,}" for side, count in others)
        return f"neither is always better: {leader} wins at {where}, and {rest}{close}"
    return f"{leader} does better than {listed([side for side in sides if side != leader], 4)} at {where}{close}"


def ranking(analysis: Analysis, metric: str) -> list[str]:
    """Return every estimator, best first by its mean rank at the scenarios' largest n."""
    rows = analysis.means(metric)
    rows = rows[rows["n"] == rows.groupby("scenario")["n"].transform("max")]
    ranks = (analysis.definitions[metric].sign * rows["mean"]).groupby(rows["scenario"]).rank()
    return list(ranks.groupby(rows["estimator"]).mean().reindex(analysis.labels).sort_values(kind="stable").index)


def leading_pairs(analysis: Analysis, metric: str, most: int) -> list[tuple[str, str]]:
    """Return the ``most`` pairs of rivals with the best estimators, or more where that would leave out a winner."""
    sides, order = sides_of(analysis), ranking(analysis, metric)
    pairs = [(a, b) for a, b in combinations(sides, 2) if sides[a] != sides[b]]
    pairs.sort(key=lambda pair: sorted(map(order.index, pair)))
    winners = leads(analysis, metric)["winner"].dropna()
    needed = {next(pair for pair in pairs if label in pair) for label in winners}
    return [pair for place, pair in enumerate(pairs) if place < most or pair in needed]
