"""Fit a table's training rows, and keep the decisions on the others."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.held_out import auc
from genvsdisc.rules import Rule, checked_decision, class_scores
from genvsdisc.study.stages.changes import corrupted
from genvsdisc.study.stages.fitting import DETAIL, run_method
from genvsdisc.tables.correction import Correction, corrected
from genvsdisc.tables.preparation import Preparation, prepare
from genvsdisc.tables.table import Table

Finish = Callable[[Fit, Correction, Preparation], dict[str, Any]]


def fit_rows(settings: dict[str, Any], train: Table, stream: list[int], finish: Finish) -> dict[str, Any]:
    """Return the record of one fit. All that is learnt comes from ``train``."""
    changes = settings.get("changes", {})
    further = train.unlabelled if "adapter" in settings or settings["options"].get("semi_supervised") else None
    correction, seen = corrected(corrupted(replace(train, unlabelled=further), changes, stream))
    wanted = settings["preparation"] | ({"raw": True} if _needs_counts(settings) else {})
    prepared = prepare(seen.sample(), moderate=train.moderated, **wanted)
    sample = prepared.sample
    if further:
        sample = replace(sample, unlabelled=prepared.transform(correction.apply(further.X, further.covariates)))
    record = run_method(settings, sample, stream, lambda fit: finish(fit, correction, prepared))
    if record["status"] == "failed" and "negative" in record["message"].lower() and prepared.centre.any():
        record["message"] += " The features were standardised: for their own values, set standardize: false in table."
    return record


def judged(fit: Fit, correction: Correction, prepared: Preparation, held_out: Table) -> dict[str, Any]:
    difference = correction.restored(prepared.feature_difference(fit.difference), len(held_out.feature_names))
    record = {"difference": difference, "calibrated": 0.0}
    if fit.rule is not None:
        X = prepared.transform(correction.apply(held_out.X, held_out.covariates))
        decision = checked_decision(fit.rule, X, prepared.sample.classes)
        record |= {"decision": decision, "calibrated": fit.details.get("calibrated", 1.0)}
        record |= score_moments(fit.rule, prepared.sample)
    return record | {DETAIL + name: value for name, value in fit.details.items() if isinstance(value, float)}


def score_moments(rule: Rule, train: Sample) -> dict[str, Any]:
    """Return the mean, deviation and AUC of a rule's scores on its training rows, for calibration and the forecast."""
    decision = np.clip(checked_decision(rule, train.X, train.classes), -1e300, 1e300)
    scores = class_scores(decision)
    spread = float(np.sqrt(2 * scores.var(axis=0).sum()))
    # Scores that differ only by rounding are those of a constant rule.
    spread = spread if spread > 1e-12 * np.abs(scores).max() else 0.0
    return {"centre": scores.mean(axis=0), "spread": spread, "training_auc": float(auc(decision, train.y, True).mean())}


def _needs_counts(settings: dict[str, Any]) -> bool:
    """Return whether a scikit-learn classifier's tags say that it takes no negative values."""
    if (
        "command" in settings
        or not isinstance(method := load(settings["path"]), type)
        or not hasattr(method, "__sklearn_tags__")
    ):
        return False
    try:
        return bool(method(**settings["options"]).__sklearn_tags__().input_tags.positive_only)
    except Exception:
        # The fit itself will fail in the same way, and say why.
        return False
