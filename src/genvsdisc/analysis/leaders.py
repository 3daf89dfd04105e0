"""Which estimators and features lead, so that a page that cannot show them all shows the right ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from genvsdisc.analysis.study import Analysis


class Lead(NamedTuple):
    """``winner`` is the best estimator at a point if it beats all its rivals, and ``gap`` its lead over the nearest."""

    winner: str | None
    gap: float


def _best_first(analysis: Analysis, metric: str) -> pd.DataFrame:
    rows = analysis.means(metric).dropna(subset="mean")
    return rows.sort_values("mean", ascending=analysis.definitions[metric].better != "higher", kind="stable")


def ranking(analysis: Analysis, metric: str) -> list[str]:
    """Every estimator, best first: by its mean place at the scenarios' largest n, and then at all points."""
    rows = _best_first(analysis, metric)
    rows["place"] = rows.groupby(["scenario", "n"]).cumcount()
    rows["final"] = rows["place"].where(rows["n"] == rows.groupby("scenario")["n"].transform("max"))
    places = rows.groupby("estimator")[["final", "place"]].mean().reindex(analysis.labels)
    return list(places.sort_values(["final", "place"]).index)


def rivals(analysis: Analysis, label: str) -> list[str]:
    """The estimators of another approach, or all others if there are none."""
    approach = {info.label: info.approach for info in analysis.results.estimators}
    others = [other for other in approach if other != label]
    return [other for other in others if approach[other] != approach[label]] or others


def leads(analysis: Analysis, metric: str) -> dict[tuple[int, int], Lead]:
    """By scenario and n."""
    rows = analysis.comparisons[analysis.comparisons["metric"] == metric]
    duels = {(r.scenario, r.n, frozenset((r.estimator_a, r.estimator_b))): r for r in rows.itertuples()}
    found = {}
    for best in _best_first(analysis, metric).drop_duplicates(["scenario", "n"]).itertuples():
        own = [duels[best.scenario, best.n, frozenset((best.estimator, x))] for x in rivals(analysis, best.estimator)]
        winner = best.estimator if all(duel.winner == best.estimator for duel in own) else None
        found[best.scenario, best.n] = Lead(winner, float(np.min([abs(duel.difference) for duel in own])))
    return found


def contests(analysis: Analysis, metric: str, most: int) -> list[tuple[str, str]]:
    """The ``most`` pairs with the best estimators, or more, to hold a verdict's own and all that win anywhere."""
    if len(analysis.labels) < 2 or not (analysis.comparisons["metric"] == metric).any():
        return []
    order = ranking(analysis, metric)
    pairs = sorted(analysis.pairs, key=lambda pair: sorted(map(order.index, pair)))
    winners = {order[0], *(lead.winner for lead in leads(analysis, metric).values())}
    needed: list[tuple[str, str]] = []
    if verdict := analysis.results.verdict:
        needed = [(lead["generative"], lead["discriminative"]) for lead in (*verdict["leads"][-1:], *verdict["pairs"])]
    for label in filter(winners.__contains__, order):
        if not any(label in pair for pair in needed):
            strongest = min(rivals(analysis, label), key=order.index)
            needed.append(next((pair for pair in pairs if label in pair), (label, strongest)))
    return list(dict.fromkeys([*needed, *pairs]))[: max(most, len(set(needed)))]


def leading_features(features: pd.DataFrame, most: int) -> pd.DataFrame:
    """The rows of features.csv for the largest features, largest first, each in the class that it sets apart most."""
    size = features["difference"].abs()
    shares = (size / size.groupby(features["estimator"]).transform("max")).fillna(0)
    keys = ["feature", "class"] if "class" in features else ["feature"]
    ranked = shares.groupby([features[key] for key in keys]).mean().sort_values(ascending=False, kind="stable")
    return ranked.reset_index()[keys].drop_duplicates("feature").head(most).merge(features)
