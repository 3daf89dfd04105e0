"""The rates of the corollaries, against the measured exponents and constants."""

import numpy as np
import pandas as pd

from genvsdisc.analysis.claims.verdicts import UNRESOLVED, Pieces, verdict_on_all
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import extent
from genvsdisc.core.arrays import Floats
from genvsdisc.tables.words import counted

# How far a rate's exponent may lie above the predicted one, and by what factor its constant may vary.
EXPONENT_SLACK, CONSTANT = 0.1, 2.0
# A rate is judged once this share of the true coordinates is found. The corollaries are local, so a slow rate counts
# against them only where the error is at most NEAR times the truth's size, and higher-order terms are within the slack.
FOUND, NEAR = 0.9, 0.1


def rates(analysis: Analysis) -> Pieces:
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
            # One setting says how the error falls with n, and nothing of p and s.
            settings = len(analysis.settings.loc[rows["scenario"], ["p", "s"]].drop_duplicates())
            limit, distance = corollary.exponent + EXPONENT_SLACK, at_start(rows, "relative_l2_error")
            slow = (rows["low"] > limit).to_numpy()
            verdict = verdict_on_all([*(rows["high"] <= limit), steady, settings > 1], list(slow & (distance <= NEAR)))
            text = (
                f"The {analysis.name(corollary.metric)} of {info.label} has exponent {extent(rows['estimate'])} and "
                f"constant {extent(constants)}, at {counted(settings, 'setting')} of p and s"
            )
            if len(rows) < len(every):
                text += f"; in {counted(len(every) - len(rows), 'more scenario')} it has yet to find the true entries"
            if verdict == UNRESOLVED and slow.any():
                text += f". That is slower than predicted, but its relative error starts at {extent(distance[slow])}"
                text += ", too far from the truth for the theory to apply"
            side = "discriminative" if info.method == "logistic" else "generative"
            yield f"{side}_{corollary.metric.replace('error', 'rate')}", verdict, f"{text}."
