"""Who wins a simulation, in words: the finding first, then one number."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, listed, number, percent, rounded
from genvsdisc.report.grid_of_settings import chosen, has_curves
from genvsdisc.tables.words import counted

_PERCENT = ("error", "balanced_error")
_SIDES = ("generative", "discriminative")


class _Win(NamedTuple):
    """At one point, ``side`` wins, with its estimator ``best`` and against the other side's ``rival``."""

    scenario: int
    n: int
    side: str
    best: str
    rival: str


def values(metric: str, *means: float) -> list[str]:
    """With enough digits to tell them apart."""
    for more in range(4):
        texts = [percent(mean, 1 + more) if metric in _PERCENT else number(mean, 3 + more) for mean in means]
        if len(set(texts)) == len(set(means)):
            break
    return texts


def plain_name(analysis: Analysis, metric: str) -> str:
    return analysis.name(metric).removeprefix("0-1 ")


def place(analysis: Analysis, scenario: int, n: int | None = None) -> str:
    settings = analysis.scenarios[scenario].settings
    parts = [f"{key} = {rounded(settings[key])}" for key in chosen(analysis) if settings[key] is not None]
    sized = n is not None and (not parts or has_curves(analysis))
    return listed([*parts, *([f"n = {n:,}"] if sized else [])], 99)


def has_sides(analysis: Analysis) -> bool:
    """Whether it is a contest of the two approaches, and one of them has several estimators."""
    return len(analysis.labels) > 2 and {info.approach for info in analysis.results.estimators} == set(_SIDES)


def between_approaches(analysis: Analysis, metric: str) -> str:
    """An approach wins at a point if one of its estimators beats every estimator of the other."""
    approach = {info.label: info.approach for info in analysis.results.estimators}
    means, sign = _means(analysis, metric), analysis.definitions[metric].sign
    duels = analysis.comparisons[analysis.comparisons["metric"] == metric].dropna(subset="winner").itertuples()
    beaten = {(r.scenario, r.n, r.winner, r.estimator_b if r.winner == r.estimator_a else r.estimator_a) for r in duels}
    points: dict[tuple[int, int], list[str]] = {}
    for index, n, label in sorted((key for key in means if np.isfinite(means[key])), key=lambda key: sign * means[key]):
        points.setdefault((index, n), []).append(label)
    wins = []
    for (index, n), ranked in sorted(points.items()):
        for label in ranked:
            rivals = [other for other in ranked if approach[other] != approach[label]]
            if rivals and all((index, n, label, rival) in beaten for rival in rivals):
                wins.append(_Win(index, n, f"the {approach[label]} approach", label, rivals[0]))
                break
    names = [f"the {side} approach" for side in _SIDES]
    scope = ["Each approach stands for the best of its methods in this study."] * (metric == analysis.metric)
    return capitalised(" ".join([*_outcome(analysis, metric, names, wins, len(points)), *scope]))


def between(analysis: Analysis, a: str, b: str, metric: str) -> str:
    """Empty if the two have no fits to pair."""
    rows = analysis.contest(a, b, metric)
    if (rows := rows[rows["count"] > 0]).empty:
        return ""
    won = rows[rows["winner"].notna()].itertuples()
    wins = [_Win(row.scenario, row.n, row.winner, row.winner, b if row.winner == a else a) for row in won]
    parts = list(_outcome(analysis, metric, [a, b], wins, len(rows)))
    if equivalent := int(rows["equivalent"].fillna(False).sum()):
        parts.append(f"They are equivalent, to within {analysis.results.margin:g}, at {counted(equivalent, 'point')}.")
    for first, second in ((a, b), (b, a)):
        if len(found := analysis.found("crossing", metric=metric, outcome="measured", estimator=first, versus=second)):
            parts.append(f"As the sample grows, {first} overtakes {second} near {sizes_by_scenario(analysis, found)}.")
    return " ".join(parts)


def among_many(analysis: Analysis, metric: str) -> str:
    """Which estimator most often has the best mean. That is no test: the sentence after it gives one."""
    rows = analysis.means(metric).dropna(subset="mean")
    best = rows.sort_values("mean", ascending=analysis.definitions[metric].sign > 0, kind="stable")
    counts = best.drop_duplicates(["scenario", "n"])["estimator"].value_counts()
    return (
        f"{counts.index[0]} has the best mean {plain_name(analysis, metric)} of the {len(analysis.labels)} methods at "
        f"{_some(counts.iloc[0], counts.sum())} studied."
    )


def sizes_by_scenario(analysis: Analysis, rows: pd.DataFrame) -> str:
    """The n that findings estimate; the tables have their intervals."""

    def size(row: Any) -> str:
        outside = {"below_range": f"n ≤ {number(row.n_from)}", "above_range": f"n > {number(row.n_to)}"}
        return outside.get(row.outcome) or f"n = {float(f'{row.estimate:.2g}'):,.0f}"

    where = [f" when {place(analysis, index)}" if analysis.varying else "" for index in rows["scenario"]]
    return listed([size(row) + text for row, text in zip(rows.itertuples(), where, strict=True)], 4)


def seeds_to_settle(analysis: Analysis, a: str, b: str) -> Iterator[str]:
    more = analysis.contest(a, b, analysis.metric)["more_seeds"].dropna()
    if len(more) and np.isfinite(half := more.quantile(0.5, "higher")):
        seeds = "One more seed" if half == 1 else f"About {float(f'{half:.2g}'):,.0f} more seeds"
        which = "the open point" if len(more) == 1 else f"{(more <= half).sum()} of the open points"
        which = "the open points" if len(more) > 1 and (more <= half).all() else which
        yield f"{seeds} would probably settle {which}."


def _some(count: int, points: int) -> str:
    every = {1: "the one point", 2: "both points"}.get(points, f"all {points:,} points")
    return every if count == points else f"{count:,} of the {points:,} points"


def _means(analysis: Analysis, metric: str) -> dict[tuple[int, int, str], float]:
    rows = analysis.means(metric)
    return dict(zip(zip(rows["scenario"], rows["n"], rows["estimator"], strict=True), rows["mean"], strict=True))


def _outcome(analysis: Analysis, metric: str, sides: list[str], wins: list[_Win], points: int) -> Iterator[str]:
    leader, other = sorted(sides, key=lambda side: -sum(win.side == side for win in wins))
    most, fewer = (sum(win.side == side for win in wins) for side in (leader, other))
    opening = "" if metric == "error" else f"In {analysis.name(metric)}, "
    better = "classifies better" if metric == "error" else "does better"
    every = _some(points, points)
    if not wins:
        yield capitalised(f"{opening}between {leader} and {other} it is too close to call, at {every} studied.")
        return
    close = points - most - fewer
    rest = f" the other {close:,} are too close to call" if close > 1 else " the other is too close to call"
    if most == points:
        yield f"{opening}{leader} {better} than {other}, at {every} studied."
    elif not fewer:
        yield f"{opening}{leader} {better} than {other} at {most:,} of the {points:,} points studied;{rest}."
    else:
        yield (
            f"{capitalised(opening + 'neither is always better')}: {leader} wins at {most:,} of the {points:,} points "
            f"studied, and {other} at {fewer:,}{f';{rest}' if close else ''}."
        )
        yield from _who_leads_where(analysis, (leader, other), wins)
    means = _means(analysis, metric)
    pairs = {win: (means[win.scenario, win.n, win.best], means[win.scenario, win.n, win.rival]) for win in wins}
    widest = max(wins, key=lambda win: abs(pairs[win][0] - pairs[win][1]))
    own, rival = values(metric, *pairs[widest])
    scope = (
        "At"
        if len(wins) == 1
        else "The gap is widest at"
        if not close
        else "Among the points with a winner, the gap is widest at"
    )
    yield (
        f"{scope} {place(analysis, widest.scenario, widest.n)}{',' if len(wins) == 1 else ', where'} the "
        f"{plain_name(analysis, metric)} is {own} for {widest.best} and {rival} for {widest.rival}."
    )


def _who_leads_where(analysis: Analysis, sides: tuple[str, str], wins: list[_Win]) -> Iterator[str]:
    """By the one setting that tells the two sides' wins apart, if there is one."""
    for key in [*chosen(analysis), "n"]:
        sets = [
            sorted(
                {w.n if key == "n" else analysis.scenarios[w.scenario].settings[key] for w in wins if w.side == side},
                key=_order,
            )
            for side in sides
        ]
        if key == "n" and (sets[0][-1] < sets[1][0] or sets[1][-1] < sets[0][0]):
            (small, early), (large, late) = sorted(zip(sets, sides, strict=True))
            yield f"Up to n = {small[-1]:,} the wins are all for {early}, and from n = {large[0]:,} all for {late}."
        elif key != "n" and not set(sets[0]) & set(sets[1]):
            first, second = (listed(list(map(rounded, own)), 4, "or") for own in sets)
            yield (
                f"Where {key} is {first} the wins are all for {sides[0]}, and where it is {second} all for {sides[1]}."
            )
            return


def _order(level: Any) -> tuple[bool, Any]:
    numeric = isinstance(level, int | float | np.number)
    return numeric, level if numeric else str(level)
