"""Which estimators are the paper's, and what their contests say of the claims about normal means."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims.verdicts import SUPPORTED, Pieces, outside, verdict_on_all
from genvsdisc.analysis.paired import mean_test
from genvsdisc.analysis.resampling import ALPHA
from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import extent, listed, tally, with_interval

FIGURE2_PENALTY = {"rate": 1}
# Logistic regression has an excess error of the order of p / rows, which this many times over must fit under the gap
# between the two limits before a generative lead can count against "eventually".
ROOM_TO_OVERTAKE = 20


def is_unpenalised(info: EstimatorInfo) -> bool:
    return info.penalty in (0, {"rate": 0}, {"per_row": 0})


def is_raw(info: EstimatorInfo) -> bool:
    return info.method == "thresholded_means" and is_unpenalised(info) and not info.options.get("standardize")


def is_thresholded(info: EstimatorInfo) -> bool:
    return info.method == "thresholded_means" and not is_unpenalised(info) and not info.options.get("standardize")


def is_lasso(info: EstimatorInfo, features: str = "linear") -> bool:
    plain = info.options.get("l1_ratio", 1) == 1 and not info.options.get("standardize")
    plain &= info.options.get("features", features) == features
    return info.method == "logistic" and not is_unpenalised(info) and plain


def duel(analysis: Analysis, a: str, b: str, metric: str = "error") -> pd.DataFrame:
    rows = analysis.contest(a, b, metric)
    return rows[rows["count"] > 0]


def opposed(analysis: Analysis) -> Iterator[tuple[EstimatorInfo, EstimatorInfo]]:
    for a, b in product(analysis.results.estimators, repeat=2):
        if (a.approach, b.approach) == ("generative", "discriminative"):
            yield a, b


def balanced(analysis: Analysis) -> list[int]:
    """The scenarios with equally likely classes, which the paper assumes throughout."""
    return [scenario.index for scenario in analysis.scenarios if analysis.setting(scenario, "prior", 0.5) == 0.5]


def _wins_all(rows: pd.DataFrame, favoured: str, other: str) -> str:
    return verdict_on_all(list(rows["winner"] == favoured), list(rows["winner"] == other))


def _at_largest_n(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("scenario").tail(1)


def always_better(analysis: Analysis) -> Pieces:
    infos = analysis.results.estimators
    for a, b in product(filter(is_thresholded, infos), filter(is_lasso, infos)):
        # Estimators tuned in different ways say little about the approaches.
        if a.form != b.form:
            continue
        alike = a.penalty == b.penalty and (a.penalty == FIGURE2_PENALTY or a.form in ("cv", "oracle"))
        points = duel(analysis, a.label, b.label)
        for even, rows in points.groupby(points["scenario"].isin(balanced(analysis))):
            text = _leads(analysis, rows, a.label, b.label)
            if not even:
                yield "generative_always_better", *outside(text, "the paper's classes are equally likely")
            elif not alike:
                yield "generative_always_better", *outside(text, "the paper gives both √(log p / n), or tunes both")
            else:
                ahead = _surely_ahead(analysis, rows, a.label, b.label)
                text += f" Taken one at a time, the lead of {a.label} is sure in {sum(ahead)}." * any(
                    rows["winner"].isna()
                )
                verdict = verdict_on_all(ahead, list(rows["winner"] == b.label))
                plain = _plainly(analysis, rows, a.label, b.label, sum(ahead)) if a.form == "cv" else ""
                yield "generative_always_better", verdict, text, plain


def _plainly(analysis: Analysis, rows: pd.DataFrame, a: str, b: str, sure: int) -> str:
    text = (
        "With both tuned by cross-validation, the generative method has the lower mean error at "
        f"{(rows['difference'] < 0).sum()} of {len(rows)} points, and surely so at {sure}."
    )
    times = _times_the_excess(analysis, rows, a, b)
    return f"{text} Logistic regression has {times} times its error beyond the least possible." if times else text


def _times_the_excess(analysis: Analysis, rows: pd.DataFrame, a: str, b: str) -> str:
    """The range over the scenarios of b's mean excess error over a's, as a geometric mean over n."""
    excess = analysis.means("excess_error").merge(rows[["scenario", "n"]])
    excess = excess[excess["estimator"].isin([a, b])]
    if excess.empty or not (excess["mean"] > 0).all():
        return ""
    logs = np.log(excess["mean"]).groupby([excess["estimator"], excess["scenario"]]).mean()
    return extent(np.exp(logs[b] - logs[a]))


def _surely_ahead(analysis: Analysis, rows: pd.DataFrame, a: str, b: str) -> list[bool]:
    """By each point's own one-sided test. A claim that needs all of them takes no allowance for their number."""
    alpha = 2 * ALPHA / analysis.results.looks
    scenarios = [analysis.scenarios[index] for index in rows["scenario"].unique()]
    ends = [
        mean_test(s, "error", a, b).interval(alpha)[1][np.isin(s.sizes, rows["n"][rows["scenario"] == s.index])]
        for s in scenarios
    ]
    return list(np.concatenate(ends) < 0)


def _leads(analysis: Analysis, rows: pd.DataFrame, a: str, b: str) -> str:
    text = f"The mean error of {a} is below that of {b} in {(rows['difference'] < 0).sum()} of {len(rows)} points."
    if times := _times_the_excess(analysis, rows, a, b):
        text += f" Averaged over n, {b} has {times} times the excess error."
    text += f" With intervals that hold for all points at once, {tally(rows, a, b)}"
    lost = rows.loc[rows["winner"] == b, "scenario"].unique()
    if len(lost) and analysis.varying:
        text += f"; {b} has its wins at {listed([analysis.describe(index) for index in lost])}"
    return f"{text}."


def thresholding(analysis: Analysis) -> Pieces:
    infos = analysis.results.estimators
    for a, b in product(filter(is_thresholded, infos), filter(is_raw, infos)):
        if a.form in ("number", "per_row"):
            continue
        # Squared errors are 2p/n raw, and about c² s log p / n, thresholded at rate c. The plug-in's c is near 2.
        factor = max(4, a.penalty["rate"] ** 2 if a.form == "rate" else 0)
        sizes = analysis.settings[["p", "s"]].astype(float)
        points = _at_largest_n(duel(analysis, a.label, b.label, "l2_error"))
        sparse = points["scenario"].isin(sizes.index[factor * sizes["s"] * np.log(sizes["p"]) <= sizes["p"]])
        for inside, rows in points.groupby(sparse):
            text = f"In ℓ2 error at the largest n, where s log p {'≤' if inside else '>'} p/{factor:g}, "
            text += f"{tally(rows, a.label, b.label)}."
            if inside:
                yield "thresholding_repairs_l2", _wins_all(rows, a.label, b.label), text
            else:
                yield "thresholding_repairs_l2", *outside(text, "√(s log p / n) is then no gain over the raw error")


def overtaken(analysis: Analysis) -> Pieces:
    """The claim is about a wrong model against a consistent fit, in the end. The limits say which is which."""
    excess = analysis.level("limit_error", "estimator").sub(analysis.bayes_errors, level="scenario").to_dict()
    for a, b in ((a.label, b.label) for a, b in opposed(analysis)):
        rows = _at_largest_n(duel(analysis, a, b))
        gap, own = (np.array([excess.get((index, x), np.nan) for index in rows["scenario"]]) for x in (a, b))
        late = 2 * rows["n"] * gap >= ROOM_TO_OVERTAKE * analysis.settings["p"][rows["scenario"]].to_numpy()
        wrong = (gap > 1e-9) & (own <= 1e-9)
        for inside, part in rows[wrong].groupby((late | (rows["winner"] == b))[wrong]):
            text = f"At the largest n, {tally(part, a, b)}."
            if not inside:
                where = listed([analysis.describe(index) or "this design" for index in part["scenario"]])
                why = f"for {where}, the wrong model costs too little for these sizes to show it"
                yield "wrong_model_overtaken", *outside(text, why)
                continue
            found = analysis.found("crossing", outcome="measured", estimator=b, versus=a)
            if len(found := found[found["scenario"].isin(part["scenario"])]):
                text += f" The curves cross at n = {listed([with_interval(row) for row in found.itertuples()])}."
            verdict, plain = _wins_all(part, b, a), ""
            if verdict == SUPPORTED and len(found):
                plain = (
                    "A generative method that ignores the features' correlations leads at first, and logistic "
                    f"regression passes it at {extent(found['estimate'].round())} rows per class."
                )
            yield "wrong_model_overtaken", verdict, text, plain
