"""What one study says about each of the paper's claims, from its tables and from what its estimators are."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims.verdicts import CONTRADICTED, SUPPORTED, UNRESOLVED, Evidence, verdict_on_all
from genvsdisc.analysis.findings.rows import grouped_apart_from
from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import extent, listed, tally, with_interval
from genvsdisc.core.arrays import Floats

# Two quantities within this factor count as the same.
SAME = 1.25
# How far a rate's exponent may lie above the predicted one, and by what factor its constant may vary.
EXPONENT_SLACK, CONSTANT = 0.1, 2.0
# A rate is judged once this share of the true coordinates is found. The corollaries are local, so a slow rate counts
# against them only where the error is at most NEAR times the truth's size, and higher-order terms are within the slack.
FOUND, NEAR = 0.9, 0.1

Pieces = Iterator[tuple[str, str, str]]


def evidence(analysis: Analysis) -> list[Evidence]:
    by_theory = {
        "means": (_always_better, _sparsity, _thresholding),
        "networks": (_networks,),
        "misspecified": (_overtaken,),
    }
    return [
        Evidence(claim=claim, verdict=verdict, evidence=text)
        for source in (*by_theory.get(analysis.traits.theory or "", ()), _rates)
        for claim, verdict, text in source(analysis)
    ]


def _is_raw(info: EstimatorInfo) -> bool:
    return info.method == "thresholded_means" and info.penalty in (0, {"rate": 0}, {"per_row": 0})


def _is_thresholded(info: EstimatorInfo) -> bool:
    return info.method == "thresholded_means" and not _is_raw(info)


def _is_lasso(info: EstimatorInfo) -> bool:
    plain = info.options.get("l1_ratio", 1) == 1 and info.options.get("features") != "polynomial"
    return info.method == "logistic" and info.penalty != 0 and plain


def _duel(analysis: Analysis, a: str, b: str, metric: str = "error") -> pd.DataFrame:
    rows = analysis.contest(a, b, metric)
    return rows[rows["count"] > 0]


def _wins_all(rows: pd.DataFrame, favoured: str, other: str) -> str:
    return verdict_on_all(list(rows["winner"] == favoured), list(rows["winner"] == other))


def _at_largest_n(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("scenario").tail(1)


def _opposed(analysis: Analysis) -> list[tuple[str, str]]:
    approach = {info.label: info.approach for info in analysis.results.estimators}
    return [(a, b) for a, b in analysis.pairs if (approach[a], approach[b]) == ("generative", "discriminative")]


def _always_better(analysis: Analysis) -> Pieces:
    infos = analysis.results.estimators
    for a, b in product(filter(_is_thresholded, infos), filter(_is_lasso, infos)):
        # Estimators tuned in different ways say little about the approaches.
        if a.form == b.form and len(rows := _duel(analysis, a.label, b.label)):
            text = tally(rows, a.label, b.label)
            lost = rows.loc[rows["winner"] == b.label, "scenario"].unique()
            if len(lost) and analysis.varying:
                text += f"; {b.label} has its wins at {listed([analysis.describe(index) for index in lost])}"
            yield "generative_always_better", _wins_all(rows, a.label, b.label), f"{text}."


def _sparsity(analysis: Analysis) -> Pieces:
    groups = [sorted(group, key=lambda s: s.settings["s"]) for group in grouped_apart_from(analysis.scenarios, "s")]
    ends = [(group[0].index, group[-1].index) for group in groups if len(group) > 1]
    for info in analysis.results.estimators:
        if _is_raw(info):
            claim, what = "generative_linf_sparsity", "ℓ∞ constant"
            rows = analysis.found("constant", estimator=info.label, metric="linf_error")
        elif _is_thresholded(info) or _is_lasso(info):
            claim, what = "discriminative_burn_in" if _is_lasso(info) else "generative_burn_in", "burn-in n"
            rows = analysis.found("burn_in", estimator=info.label)
        else:
            continue
        by_scenario = {row.scenario: row for row in rows.itertuples()}
        cases = [(by_scenario[i], by_scenario[j]) for i, j in ends if i in by_scenario and j in by_scenario]
        if not cases:
            continue
        # The ratio of the densest to the sparsest lies between these if both intervals hold.
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = np.array([np.divide([b.low, b.high], [a.high, a.low]) for a, b in cases]).T
        if claim == "discriminative_burn_in":
            verdict = verdict_on_all(list(low > SAME), list(high < SAME))
        else:
            verdict = verdict_on_all(list((low > 1 / SAME) & (high < SAME)), list((low > SAME) | (high < 1 / SAME)))
        changes = [
            " against ".join(f"{with_interval(row)} at {analysis.describe(row.scenario)}" for row in case)
            for case in cases
        ]
        yield claim, verdict, f"The {what} of {info.label} is {listed(changes, 2)}."


def _rates(analysis: Analysis) -> Pieces:
    means = analysis.summary.set_index(["metric", "scenario", "estimator", "n"])["mean"].to_dict()

    def at_start(rows: pd.DataFrame, metric: str) -> Floats:
        return np.array([means.get((metric, r.scenario, r.estimator, r.n_from), np.nan) for r in rows.itertuples()])

    for info in analysis.results.estimators:
        for corollary in analysis.corollaries(info):
            every = analysis.found("exponent", estimator=info.label, metric=corollary.metric)
            if not len(rows := every[at_start(every, "recall") >= FOUND]):
                continue
            constants = analysis.found("constant", estimator=info.label, metric=corollary.metric)
            constants = constants.loc[constants["scenario"].isin(rows["scenario"]), "estimate"]
            steady = not constants.max() > CONSTANT * constants.min()
            limit, distance = corollary.exponent + EXPONENT_SLACK, at_start(rows, "relative_l2_error")
            slow = (rows["low"] > limit).to_numpy()
            verdict = verdict_on_all([*(rows["high"] <= limit), steady], list(slow & (distance <= NEAR)))
            text = f"{info.label} has exponent {extent(rows['estimate'])} and constant {extent(constants)}"
            if len(rows) < len(every):
                text += f", in {len(rows)} of {len(every)} scenarios; the rest are in burn-in"
            if verdict == UNRESOLVED and slow.any():
                text += f". That is slower than predicted, but its relative error starts at {extent(distance[slow])}"
                text += ", too far from the truth for the theory to apply"
            side = "discriminative" if info.method == "logistic" else "generative"
            yield f"{side}_{corollary.metric.replace('error', 'rate')}", verdict, f"{text}."


def _thresholding(analysis: Analysis) -> Pieces:
    infos = analysis.results.estimators
    for a, b in product(filter(_is_thresholded, infos), filter(_is_raw, infos)):
        if a.form in ("number", "per_row"):
            continue
        # Squared errors are 2p/n raw, and about c² s log p / n, thresholded at rate c. The plug-in's c is near 2.
        factor = max(4, a.penalty["rate"] ** 2 if a.form == "rate" else 0)
        sizes = analysis.settings[["p", "s"]].astype(float)
        rows = _at_largest_n(_duel(analysis, a.label, b.label, "l2_error"))
        inside = rows["scenario"].isin(sizes.index[factor * sizes["s"] * np.log(sizes["p"]) <= sizes["p"]])
        if inside.any():
            outcome = tally(rows[inside], a.label, b.label)
            text = f"In ℓ2 error at the largest n, where s log p ≤ p/{factor:g}, {outcome}."
            if not inside.all():
                text += f" Elsewhere {tally(rows[~inside], a.label, b.label)}."
            yield "thresholding_repairs_l2", _wins_all(rows[inside], a.label, b.label), text


def _networks(analysis: Analysis) -> Pieces:
    dense = [
        scenario.index
        for scenario in analysis.scenarios
        if analysis.setting(scenario, "dense_rank", 0) and analysis.setting(scenario, "dense_strength") != 0
    ]
    # The paper's discriminative fit is the logistic one. Others stand in only where a study has none.
    logistic = [info.label for info in analysis.results.estimators if info.method == "logistic"]
    # A fixed penalty means something else to each loss, so it would decide the contest by itself.
    tuned = {info.label for info in analysis.results.estimators if info.form in ("cv", "oracle", "plugin")}
    fair = [pair for pair in _opposed(analysis) if tuned.issuperset(pair)]
    pairs = [(a, b) for a, b in fair if b in logistic] or fair
    for (a, b), metric in product(pairs, ("error", "l2_error")):
        points = _duel(analysis, a, b, metric)
        is_dense = points["scenario"].isin(dense)
        sides = (("dense_networks", points[is_dense], b, a), ("sparse_networks", points[~is_dense], a, b))
        for claim, rows, favoured, other in sides:
            if len(rows):
                winners = frozenset(rows["winner"].dropna())
                verdict = {frozenset([favoured]): SUPPORTED, frozenset([other]): CONTRADICTED}.get(winners, UNRESOLVED)
                yield claim, verdict, f"In {analysis.name(metric)}, {tally(rows, a, b)}."


def _overtaken(analysis: Analysis) -> Pieces:
    limits = analysis.level("limit_error", "estimator")
    # Discriminant analysis models the correlations, so it is not the wrong model that the claim is about.
    wrong = {info.label for info in analysis.results.estimators if info.method not in ("lda", "qda")}
    for a, b in (pair for pair in _opposed(analysis) if pair[0] in wrong):
        # Where the generative limit is the Bayes error, the wrong model costs nothing and the claim is silent.
        harmful = [
            index
            for index in range(len(analysis.scenarios))
            if not limits.get((index, a), np.inf) <= analysis.bayes_errors.get(index, np.nan) + 1e-9
        ]
        rows = _at_largest_n(_duel(analysis, a, b))
        if len(rows := rows[rows["scenario"].isin(harmful)]):
            text = f"At the largest n, {tally(rows, a, b)}."
            crossings = analysis.found("crossing", outcome="measured", estimator=b, versus=a)
            if len(crossings):
                text += f" The curves cross at n = {listed([with_interval(row) for row in crossings.itertuples()])}."
            yield "wrong_model_overtaken", _wins_all(rows, b, a), text
