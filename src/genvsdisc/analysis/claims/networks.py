"""The paper's claims about two Gaussian networks, which turn on the degree d."""

from collections.abc import Iterator
from inspect import signature
from itertools import product

import numpy as np

from genvsdisc.analysis.claims.duels import balanced, duel, is_lasso, opposed
from genvsdisc.analysis.claims.verdicts import CONTRADICTED, SUPPORTED, UNRESOLVED, Pieces, outside, verdict_on_all
from genvsdisc.analysis.curves import Scenario
from genvsdisc.analysis.findings.rows import grouped_apart_from
from genvsdisc.analysis.resampling import interval, resampled_curves
from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import listed, number, span, tally
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.graphs import graph_edges

# A network is sparse up to the degree of a grid, and dense from this share of p.
SPARSE_DEGREE, DENSE_SHARE = 5, 0.5
# A ratio of errors that changes by less than this factor has not changed.
SAME = 1.1
_OTHERS = {
    "dtrace": "the paper's discriminative fit is logistic regression, and D-trace fits the two covariances instead",
    "fused_precisions": "the paper's generative fit estimates each network alone, and the fused fit ties them together",
}


def degree(analysis: Analysis, scenario: Scenario) -> int:
    """d: the most non-zeros in a row of a precision matrix, the diagonal included."""
    p, defaults = int(scenario.settings["p"]), signature(GMRF).parameters
    rank, strength, graph, hub_size, mean_degree, seed = (
        analysis.setting(scenario, name, defaults[name].default)
        for name in ("dense_rank", "dense_strength", "graph", "hub_size", "mean_degree", "graph_seed")
    )
    if rank and strength:
        return p
    edges = graph_edges(graph, p, hub_size=int(hub_size), mean_degree=mean_degree, seed=int(seed))
    return 1 + int(np.bincount(edges.ravel(), minlength=1).max())


def _contests(analysis: Analysis) -> Iterator[tuple[str, str, str]]:
    """The pairs that are tuned alike, each with the reason, if any, why it is not the paper's."""

    def objection(info: EstimatorInfo) -> str:
        own = info.method == "thresholded_precisions" or is_lasso(info, "quadratic")
        return "" if own else _OTHERS.get(info.method, f"{info.label} is not one of the paper's estimators")

    # A fixed penalty means something else to each loss, so it would decide the contest by itself.
    for a, b in opposed(analysis):
        if a.penalty == b.penalty and a.form in ("cv", "oracle"):
            yield a.label, b.label, "; ".join(filter(None, map(objection, (a, b))))


def density(analysis: Analysis) -> Pieces:
    even = [s for s in analysis.scenarios if s.index in balanced(analysis) and s.settings["s"] > 0]
    dense = [s.index for s in even if degree(analysis, s) >= DENSE_SHARE * s.settings["p"]]
    sparse = [s.index for s in even if degree(analysis, s) <= SPARSE_DEGREE and s.index not in dense]
    contests = list(_contests(analysis))
    fused = [info.label for info in analysis.results.estimators if info.method == "fused_precisions"]
    by_oracle = [info.label for info in analysis.results.estimators if info.form == "oracle"]
    for (a, b, objection), (kind, chosen) in product(contests, (("dense", dense), ("sparse", sparse))):
        tallies, winners = _outcome(analysis, a, b, chosen)
        if not tallies:
            continue
        text, (favoured, other) = f"On {kind} networks, {tallies}.", (b, a) if kind == "dense" else (a, b)
        if objection:
            yield f"{kind}_networks", *outside(text, objection)
            continue
        verdict = SUPPORTED if winners == {favoured} else CONTRADICTED if winners == {other} else UNRESOLVED
        tuning = "At the best penalties, which only a simulation knows" if a in by_oracle else "With cross-validation"
        plain = f"{tuning}, fitting two {kind} networks separately {_against(winners, a, b)} logistic regression."
        for tied in [x for x, y, _ in contests if x in fused and y == b][:1]:
            outcome = _against(_outcome(analysis, tied, b, chosen)[1], tied, b)
            plain += f" A generative fit that ties the two together {outcome} it."
        yield f"{kind}_networks", verdict, text, "" if verdict == UNRESOLVED else plain


def _outcome(analysis: Analysis, a: str, b: str, scenarios: list[int]) -> tuple[str, set[str]]:
    """A contest in 0-1 and Frobenius error, in words, and who has a win in it."""
    texts, winners = [], set()
    for metric in ("error", "l2_error"):
        points = duel(analysis, a, b, metric)
        if len(rows := points[points["scenario"].isin(scenarios)]):
            texts.append(f"in {analysis.name(metric)}, {tally(rows, a, b)}")
            winners |= set(rows["winner"].dropna())
    return "; ".join(texts), winners


def _against(winners: set[str], a: str, b: str) -> str:
    return "does better than" if winners == {a} else "does worse than" if winners == {b} else "is about level with"


def degrees(analysis: Analysis) -> Pieces:
    """Sweeps of the graph's degree at one ``rho``, so that the difference keeps its size."""
    fixed = [s for s in analysis.scenarios if analysis.setting(s, "rho") is not None and "l2_error" in s.values]
    groups = [
        sorted(group, key=lambda scenario: degree(analysis, scenario))
        for group in grouped_apart_from((s for s in fixed if s.index in balanced(analysis)), "mean_degree", "hub_size")
    ]
    sweeps = [(g[0], g[-1]) for g in groups if degree(analysis, g[-1]) >= 2 * degree(analysis, g[0])]
    sweeps = [ends for ends in sweeps if np.isin(ends[0].sizes, ends[1].sizes).any()]
    for a, b, objection in _contests(analysis) if sweeps else ():
        texts, holds, fails = [], [], []
        for ends in sweeps:
            sizes = np.intersect1d(ends[0].sizes, ends[1].sizes)
            low, high = (_log_errors(ends[k], a, sizes) - _log_errors(ends[k], b, sizes) for k in (0, 1))
            change = interval(np.exp(high - low))
            holds.append(change["low"] > SAME)
            # The paper says only that a high degree may hurt, so no change leaves that open.
            fails.append(change["high"] < 1 / SAME)
            texts.append(
                f"from {number(np.exp(low[0]))} at d = {degree(analysis, ends[0])} to {number(np.exp(high[0]))} at "
                f"d = {degree(analysis, ends[1])}, a factor of {number(change['estimate'])} "
                f"({span(change['low'], change['high'])})"
            )
        text = f"The Frobenius error of {a} over that of {b} goes {listed(texts, 2)}."
        yield "degree_networks", *(outside(text, objection) if objection else (verdict_on_all(holds, fails), text))


def _log_errors(scenario: Scenario, label: str, sizes: Ints) -> Floats:
    """The logarithm of the mean Frobenius error, averaged over these sizes, and its replicates."""
    values = scenario.values["l2_error"][scenario.estimators.index(label)]
    return np.asarray(resampled_curves(scenario, values, log=True)[:, np.isin(scenario.sizes, sizes)].mean(axis=1))
