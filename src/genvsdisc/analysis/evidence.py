"""What one study says about each of the paper's claims, from its tables and from what its estimators are.

Burn-in has the paper's two senses here: the flat start of a curve in Figure 2, and the n from which a rate holds.
Neither is the n that reaches a target error, which findings.csv files under ``burn_in``.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from inspect import signature
from itertools import product
from math import isclose, log, sqrt

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims import Evidence, weigh
from genvsdisc.analysis.contests import tally
from genvsdisc.analysis.curves import Scenario, interval, moments, resampled_curves
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.findings import Finding, grouped_apart_from, settling
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import APPROACHES
from genvsdisc.analysis.wording import extent, listed, with_interval
from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.models.gmrf import GMRF
from genvsdisc.models.graphs import graph_edges
from genvsdisc.tables.words import counted

FIGURE2_PENALTY = {"rate": 1}
FEWEST_SIZES = 3
# Logistic regression has an excess error of the order of p / rows, which this many times over must fit under the gap
# between the two limits before a generative lead can count against "eventually".
ROOM_TO_OVERTAKE = 20
# A burn-in depends on s if it grows faster than this power of it: a factor 2 over Figure 2's range of s.
GROWTH = 0.25
# That there is no burn-in counts only in a study that starts this early.
EARLY = 100
# A fit with this error is guessing.
GUESSING = 0.499
# An error follows its rate while it stays within this factor of it, and must do so over this range of n at least.
BAND, STRETCH = 1.5, 16
# The corollaries need a penalty that keeps false entries out.
PRECISION = 0.5
# Two constants, or two ratios of errors, within these factors count as the same.
SAME_CONSTANT, SAME_RATIO = 1.25, 1.1
# How far a rate's exponent may lie above the predicted one, and by what factor its constant may vary.
EXPONENT_SLACK, CONSTANT_SLACK = 0.1, 2.0
# A rate is judged once this share of the true coordinates is found. The corollaries are local, so a slow rate counts
# against them only where the error is at most NEAR times the truth's size, and higher-order terms are within the slack.
FOUND, NEAR = 0.9, 0.1
# A network is sparse up to the degree of a grid, and dense from this share of p.
SPARSE_DEGREE, DENSE_SHARE = 5, 0.5
_NOT_THE_PAPERS = {
    "dtrace": "the paper's discriminative fit is logistic regression, and D-trace fits the two covariances instead",
    "fused_precisions": "the paper's generative fit estimates each network alone, and the fused fit ties them together",
}

# The sparsest and the densest scenario of a sweep of s.
Ends = tuple[Scenario, Scenario]


def evidence(analysis: Analysis) -> list[Evidence]:
    """Return the study's evidence on every claim that its model's theory speaks of."""
    sources = {
        "means": (always_better, plateaus, onsets, linf_constants, thresholding),
        "networks": (density, degrees),
        "misspecified": (overtaken,),
    }.get(analysis.traits.theory or "", ())
    return [piece for source in (*sources, predicted_rates) for piece in source(analysis)]


def _is_means(info: EstimatorInfo) -> bool:
    return info.method == "thresholded_means" and not info.options.get("standardize")


def is_raw(info: EstimatorInfo) -> bool:
    return _is_means(info) and info.unpenalised


def _is_thresholded(info: EstimatorInfo) -> bool:
    return _is_means(info) and not info.unpenalised


def _is_lasso(info: EstimatorInfo, features: str = "linear") -> bool:
    plain = {"l1_ratio": 1, "standardize": False, "features": features}
    return (
        info.method == "logistic"
        and not info.unpenalised
        and all(info.options.get(k, v) == v for k, v in plain.items())
    )


def _side(info: EstimatorInfo) -> str:
    return "discriminative" if info.method == "logistic" else "generative"


def _opposed(analysis: Analysis) -> Iterator[tuple[EstimatorInfo, EstimatorInfo]]:
    return ((a, b) for a, b in product(analysis.results.estimators, repeat=2) if (a.approach, b.approach) == APPROACHES)


def balanced(analysis: Analysis) -> dict[int, Scenario]:
    """Return by index the scenarios with equally likely classes, which the paper assumes throughout."""
    return {s.index: s for s in analysis.scenarios if analysis.setting(s, "prior", 0.5) == 0.5}


def _wins_everywhere(claim: str, where: str, winners: pd.Series, pair: list[str], objection: str | None) -> Evidence:
    """Judge the claim that the first of a pair wins at all of these points."""
    return weigh(claim, f"{where}, {tally(winners, pair)}.", winners == pair[0], winners == pair[1], objection)


def always_better(analysis: Analysis) -> Iterator[Evidence]:
    infos = analysis.results.estimators
    for a, b in product(filter(_is_thresholded, infos), filter(_is_lasso, infos)):
        # Estimators tuned in different ways say little about the approaches.
        if a.form != b.form:
            continue
        alike = a.penalty == b.penalty and (a.penalty == FIGURE2_PENALTY or a.form in ("cv", "oracle"))
        objection = None if alike else "the paper gives both √(log p / n), or tunes both"
        points = analysis.duel(a.label, b.label)
        for even, rows in points.groupby(points["scenario"].isin(balanced(analysis))):
            why_not = objection if even else "the paper's classes are equally likely"
            if rows["n"].nunique() < FEWEST_SIZES and not (rows["winner"] == b.label).any():
                why_not = why_not or f"a claim about every size needs at least {FEWEST_SIZES} sizes"
            yield _wins_everywhere("generative_always_better", "In error", rows["winner"], [a.label, b.label], why_not)


def thresholding(analysis: Analysis) -> Iterator[Evidence]:
    infos, (p, s) = analysis.results.estimators, analysis.settings[["p", "s"]].to_numpy(float).T
    for a, b in product(filter(_is_thresholded, infos), filter(is_raw, infos)):
        if a.form in ("number", "per_row"):
            continue
        # Squared errors are 2p/n raw, and about c² s log p / n, thresholded at rate c. The plug-in's c is near 2.
        factor = max(4, a.penalty["rate"] ** 2 if a.form == "rate" else 0)
        points = analysis.duel(a.label, b.label, "l2_error").drop_duplicates("scenario", keep="last")
        for sparse, rows in points.groupby(points["scenario"].isin(np.flatnonzero(factor * s * np.log(p) <= p))):
            where = f"In ℓ2 error at the largest n, where s log p {'≤' if sparse else '>'} p/{factor:g}"
            objection = None if sparse else "√(s log p / n) is then no gain over the raw error"
            yield _wins_everywhere("thresholding_repairs_l2", where, rows["winner"], [a.label, b.label], objection)


def overtaken(analysis: Analysis) -> Iterator[Evidence]:
    """Set a wrong model against a consistent fit at the largest n. Their limiting errors say which is which."""
    excess = analysis.per_scenario("limit_error", "estimator").sub(analysis.bayes_errors, level="scenario").to_dict()
    for a, b in ((a.label, b.label) for a, b in _opposed(analysis)):
        rows = analysis.duel(a, b).drop_duplicates("scenario", keep="last")
        gap, own = (np.array([excess.get((index, x), np.nan) for index in rows["scenario"]]) for x in (a, b))
        late = 2 * rows["n"] * gap >= ROOM_TO_OVERTAKE * rows["scenario"].map(analysis.settings["p"])
        wrong = (gap > 1e-9) & (own <= 1e-9)
        for inside, part in rows[wrong].groupby((late | (rows["winner"] == b))[wrong]):
            objection = None if inside else "the wrong model costs too little for these sizes to show it"
            yield _wins_everywhere("wrong_model_overtaken", "At the largest n", part["winner"], [b, a], objection)


def _sweeps(analysis: Analysis, *, fixed_coefficients: bool) -> Iterator[Ends]:
    """Yield the ends of each sweep of s, at one distance between the means or at one size of coefficient."""

    def size(scenario: Scenario) -> float:
        distance = analysis.setting(scenario, "distance", 2.0)
        return distance / sqrt(scenario.settings["s"]) if fixed_coefficients else distance

    scenarios = [s for s in balanced(analysis).values() if s.settings["s"] > 0 and len(s.sizes) > 1]
    for group in grouped_apart_from(scenarios, "s", "distance"):
        group.sort(key=lambda scenario: scenario.settings["s"])
        while group:
            alike = [scenario for scenario in group if isclose(size(scenario), size(group[0]), rel_tol=1e-3)]
            group = [scenario for scenario in group if scenario not in alike]
            if alike[-1].settings["s"] > alike[0].settings["s"]:
                yield alike[0], alike[-1]


def _at_both(analysis: Analysis, sweeps: list[Ends], find: Callable[[Scenario], Finding]) -> str:
    """Write a finding at both ends of the first sweeps."""
    cases = [
        " against ".join(f"{with_interval(find(s))} at {analysis.describe(s.index)}" for s in ends) for ends in sweeps
    ]
    return listed(cases, 2)


def _growth(info: EstimatorInfo, ends: Ends, burn_in: Callable[[Scenario], Finding]) -> tuple[bool, bool]:
    """Return whether a burn-in significantly does as the paper says, and whether it significantly does not.

    That of logistic regression is to grow with s, and the generative one is to stay level or be absent.
    """
    sparse, dense = map(burn_in, ends)
    limit = (ends[1].settings["s"] / ends[0].settings["s"]) ** GROWTH
    grows, level = dense["low"] > limit * sparse["high"], dense["high"] < limit * sparse["low"]
    return (grows, level) if _is_lasso(info) else (level or dense["high"] <= dense["n_from"] <= EARLY, grows)


def _end_of_plateau(label: str, scenario: Scenario) -> Finding:
    """Find the n from which most fits do better than guessing."""
    errors = scenario.of("error", label)
    guesses = np.where(np.isnan(errors), np.nan, errors >= GUESSING)
    return settling(scenario.sizes, resampled_curves(scenario, guesses) - 0.5)


def plateaus(analysis: Analysis) -> Iterator[Evidence]:
    sweeps = list(_sweeps(analysis, fixed_coefficients=False))
    for info in analysis.results.estimators:
        if sweeps and (_is_thresholded(info) or _is_lasso(info)):
            plateau = cache(partial(_end_of_plateau, info.label))
            text = f"Most fits of {info.label} beat guessing from an n of {_at_both(analysis, sweeps, plateau)}."
            holds, fails = zip(*(_growth(info, ends, plateau) for ends in sweeps), strict=True)
            objection = None if info.penalty == FIGURE2_PENALTY else "Figure 2's penalty is √(log p / n)"
            yield weigh(f"{_side(info)}_burn_in", text, holds, fails, objection)


def _onset_of_rate(label: str, metric: str, distance: Callable[[Floats], Floats], scenario: Scenario) -> Finding:
    """Find the n from which the log of the error times √n stays within a ``distance`` of its value at the largest n."""
    sizes = scenario.sizes
    scaled = resampled_curves(scenario, scenario.of(metric, label), log=True) + np.log(sizes) / 2
    found = settling(sizes, distance(scaled - scaled[:, -1:]) - log(BAND))
    if found["estimate"] > (latest := sizes[-1] // STRETCH):
        found.update(outcome="above_range", low=min(found["low"], latest), high=np.inf, n_to=latest)
    return found


def onsets(analysis: Analysis) -> Iterator[Evidence]:
    """Judge only at coefficients of one size, since those that shrink with s take longer to pass any threshold."""
    for info, fixed in product(analysis.results.estimators, (True, False)):
        if not (_is_means(info) or _is_lasso(info)) or not (promised := analysis.corollaries(info)):
            continue
        metric = promised[-1].metric
        sweeps = [
            (a, b)
            for a, b in _sweeps(analysis, fixed_coefficients=fixed)
            if metric in a.values and a.sizes[-1] > STRETCH * a.sizes[0]
        ]
        if not sweeps:
            continue
        onset = cache(partial(_onset_of_rate, info.label, metric, np.abs))
        # The generative rate is an upper bound, so only an error above it counts against the claim.
        bounded = onset if _is_lasso(info) else partial(_onset_of_rate, info.label, metric, np.positive)
        objection = None
        if not (fixed or is_raw(info)):
            objection = "the coefficients shrink as s grows, which mixes sparsity with weak signal"
        elif not (is_raw(info) or all(_is_selective(end, info.label) for ends in sweeps for end in ends)):
            objection = "the penalty is too small to keep false entries out"
        sizes = _at_both(analysis, sweeps, onset)
        text = f"The {analysis.name(metric)} of {info.label} falls like 1/√n from an n of {sizes}."
        holds = [_growth(info, ends, onset)[0] for ends in sweeps]
        fails = [_growth(info, ends, bounded)[1] for ends in sweeps]
        yield weigh(f"{_side(info)}_rate_onset", text, holds, fails, objection)


def _is_selective(scenario: Scenario, label: str) -> bool:
    return "precision" in scenario.values and moments(scenario.of("precision", label))[0][-1] >= PRECISION


def linf_constants(analysis: Analysis) -> Iterator[Evidence]:
    sweeps = [*_sweeps(analysis, fixed_coefficients=True), *_sweeps(analysis, fixed_coefficients=False)]
    for info in filter(is_raw, analysis.results.estimators):
        rows = analysis.found("constant", estimator=info.label, metric="linf_error").to_dict("records")
        at = {analysis.scenarios[row["scenario"]]: row for row in rows}
        if cases := [(a, b) for a, b in sweeps if a in at and b in at]:
            # The ratio of the densest to the sparsest lies between these if both intervals hold.
            low, high = np.log(
                [np.divide([at[b]["low"], at[b]["high"]], [at[a]["high"], at[a]["low"]]) for a, b in cases]
            ).T
            text = f"The ℓ∞ constant of {info.label} is {_at_both(analysis, cases, at.__getitem__)}."
            same = log(SAME_CONSTANT)
            yield weigh("generative_linf_sparsity", text, np.maximum(-low, high) < same, np.maximum(low, -high) > same)


def predicted_rates(analysis: Analysis) -> Iterator[Evidence]:
    """Set the rates of the corollaries against the measured exponents and constants."""
    means = analysis.summary.set_index(["metric", "scenario", "estimator", "n"])["mean"].to_dict()

    def at_start(rows: pd.DataFrame, metric: str) -> Floats:
        return np.array([means.get((metric, r.scenario, r.estimator, r.n_from), np.nan) for r in rows.itertuples()])

    for info in analysis.results.estimators:
        for corollary in analysis.corollaries(info):
            rows = analysis.found("exponent", estimator=info.label, metric=corollary.metric)
            if (rows := rows[at_start(rows, "recall") >= FOUND]).empty:
                continue
            constants = analysis.found("constant", estimator=info.label, metric=corollary.metric)
            constants = constants.loc[constants["scenario"].isin(rows["scenario"]), "estimate"]
            steady = not constants.max() > CONSTANT_SLACK * constants.min()
            # One setting says how the error falls with n, and nothing of p and s.
            settings = len(analysis.settings.loc[rows["scenario"], ["p", "s"]].drop_duplicates())
            limit, distance = corollary.exponent + EXPONENT_SLACK, at_start(rows, "relative_l2_error")
            text = (
                f"The {analysis.name(corollary.metric)} of {info.label} has exponent {extent(rows['estimate'])} and "
                f"constant {extent(constants)}, at the {counted(settings, 'setting')} of p and s where it finds the "
                "true entries."
            )
            if (far := (rows["low"] > limit) & (distance > NEAR)).any():
                text += f" That is slower than predicted, but its relative error starts at {extent(distance[far])}, too"
                text += " far from the truth for the theory to apply."
            claim = f"{_side(info)}_{corollary.metric.replace('error', 'rate')}"
            holds = [*(rows["high"] <= limit), steady, settings > 1]
            yield weigh(claim, text, holds, (rows["low"] > limit) & (distance <= NEAR))


def _degree(analysis: Analysis, scenario: Scenario) -> int:
    """Return d, the most non-zeros in a row of a precision matrix, the diagonal included."""
    p, defaults = int(scenario.settings["p"]), signature(GMRF).parameters
    rank, strength, graph, hub_size, mean_degree, seed = (
        analysis.setting(scenario, name, defaults[name].default)
        for name in ("dense_rank", "dense_strength", "graph", "hub_size", "mean_degree", "graph_seed")
    )
    if rank and strength:
        return p
    edges = graph_edges(graph, p, hub_size=int(hub_size), mean_degree=mean_degree, seed=int(seed))
    return 1 + np.bincount(edges.ravel(), minlength=1).max()


def _network_pairs(analysis: Analysis) -> Iterator[tuple[str, str, str]]:
    """Yield the pairs that are tuned alike, each with the reason, if any, why it is not the paper's."""
    for a, b in _opposed(analysis):
        # A fixed penalty means something else to each loss, so it would decide the contest by itself.
        if a.penalty == b.penalty and a.form in ("cv", "oracle"):
            objections = [
                _NOT_THE_PAPERS.get(info.method, f"{info.label} is not one of the paper's estimators")
                for info in (a, b)
                if not (info.method == "thresholded_precisions" or _is_lasso(info, "quadratic"))
            ]
            yield a.label, b.label, "; ".join(objections)


def density(analysis: Analysis) -> Iterator[Evidence]:
    degree = {index: _degree(analysis, s) for index, s in balanced(analysis).items() if s.settings["s"] > 0}
    dense = [index for index, d in degree.items() if d >= DENSE_SHARE * analysis.settings["p"][index]]
    sparse = [index for index, d in degree.items() if d <= SPARSE_DEGREE and index not in dense]
    by_oracle = [info.label for info in analysis.results.estimators if info.form == "oracle"]
    for a, b, objection in _network_pairs(analysis):
        for kind, scenarios, favoured, other in (("dense", dense, b, a), ("sparse", sparse, a, b)):
            rows = pd.concat([analysis.duel(a, b), analysis.duel(a, b, "l2_error")])
            if len(rows := rows[rows["scenario"].isin(scenarios)]):
                winners = set(rows["winner"].dropna())
                tuning = "at the best penalties, which only a simulation knows" if a in by_oracle else "cross-validated"
                decided = rows.dropna(subset="winner")["metric"].unique()
                only = f"This holds only in the {analysis.name(decided[0])}. " if len(decided) == 1 else ""
                text = f"{only}The networks are {kind}, and both fits are {tuning}." + "".join(
                    f" In {analysis.name(metric)}, {tally(own, [a, b])}."
                    for metric, own in rows.groupby("metric")["winner"]
                )
                yield weigh(f"{kind}_networks", text, [winners == {favoured}], [winners == {other}], objection)


def degrees(analysis: Analysis) -> Iterator[Evidence]:
    """Judge by sweeps of the graph's degree at one ``rho``, so that the difference keeps its size."""
    degree = partial(_degree, analysis)
    fixed = [
        s for s in balanced(analysis).values() if analysis.setting(s, "rho") is not None and "l2_error" in s.values
    ]
    groups = [sorted(group, key=degree) for group in grouped_apart_from(fixed, "mean_degree", "hub_size")]
    sweeps = [
        (g[0], g[-1]) for g in groups if degree(g[-1]) >= 2 * degree(g[0]) and np.isin(g[0].sizes, g[-1].sizes).any()
    ]
    if not sweeps:
        return
    for a, b, objection in _network_pairs(analysis):
        changes = [
            interval(np.exp(_log_ratio(dense, a, b, sparse.sizes) - _log_ratio(sparse, a, b, dense.sizes)))
            for sparse, dense in sweeps
        ]
        factors = [
            f"{with_interval(change)} from d = {degree(sparse)} to {degree(dense)}"
            for change, (sparse, dense) in zip(changes, sweeps, strict=True)
        ]
        text = f"The Frobenius error of {a} over that of {b} changes by a factor of {listed(factors, 2)}."
        # The paper says only that a high degree may hurt, so no change leaves that open.
        holds, fails = [c["low"] > SAME_RATIO for c in changes], [c["high"] < 1 / SAME_RATIO for c in changes]
        yield weigh("degree_networks", text, holds, fails, objection)


def _log_ratio(scenario: Scenario, a: str, b: str, sizes: Ints) -> Floats:
    """Return the log of a's mean Frobenius error over b's, averaged over these sizes, and its replicates."""
    first, second = (resampled_curves(scenario, scenario.of("l2_error", label), log=True) for label in (a, b))
    return (first - second)[:, np.isin(scenario.sizes, sizes)].mean(axis=1)
