"""How a simulation's fit is stored."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit, plain_rule
from genvsdisc.core.sample import Sample
from genvsdisc.methods.refit import RescaledRule, refit
from genvsdisc.models.sampling import FreshRows
from genvsdisc.rules import predicted_classes
from genvsdisc.study.stages.fitting import fit_to_record


def stored_rule(fit: Fit, sample: Sample, fresh: FreshRows, refitted: bool) -> dict[str, Any]:
    """Return the fit as a record, with its rule refitted if that was asked for."""
    if (plain := plain_rule(fit.rule, sample)) is not None:
        fit = replace(
            fit, rule=plain, details=fit.details | ({"unrefitted_intercept": plain.intercept} if refitted else {})
        )
    elif fit.rule is not None:
        # Wrapped, so that nothing takes a subclass for the coefficients that it inherits.
        fit = replace(fit, rule=RescaledRule(fit.rule, 1.0, 0.0))
    if refitted:
        fit = refit(fit, sample)
    record = fit_to_record(fit)
    if fit.rule is not None and "rule_intercept" not in record:
        # Any other rule could only be stored as a pickle, so its answers are stored instead.
        record["decision"] = _single_precision(fresh.decisions(fit.rule))
    return record


def _single_precision(decisions: Floats) -> NDArray[np.float32]:
    """Return the decisions in float32, which halves their size, with the same choice of class."""
    short = np.clip(decisions, -1e38, 1e38).astype(np.float32)
    chosen = predicted_classes(decisions)
    rows = np.flatnonzero(predicted_classes(short.astype(np.float64)) != chosen)
    places = rows if short.ndim == 1 else (rows, chosen[rows])
    short[places] = np.nextafter(short[places], np.float32(np.inf))
    return short
