"""The fit stage of a simulation."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit, plain_rule
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.methods.refit import RescaledRule, refit
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.rules import predicted_classes
from genvsdisc.study.stages.draws import fresh_rows, model_of, samples, stream_of
from genvsdisc.study.stages.fit_record import fit_to_record
from genvsdisc.study.stages.fitting import run_method

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def fit_cells(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    data, settings = recipe.upstream["data"], recipe.settings
    stream, model = stream_of(data, seed), model_of(data, seed)
    fresh = fresh_rows(data, seed, settings.get("shift"))
    # Not even the oracle knows of a shift.
    judge = (
        load(settings["judge"])(settings["penalty"]["target"], fresh_rows(data, seed)) if "judge" in settings else None
    )
    for n, sample in samples(recipe, seed, sizes, reader):
        finish = partial(_finish, sample=sample, fresh=fresh, refitted=settings["penalty"]["refit"])
        yield n, [run_method(settings, sample, stream, finish, judge, model.difference)]


def _finish(fit: Fit, sample: Sample, fresh: FreshRows, refitted: bool) -> dict[str, Any]:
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
    """Half the size, and the same choice of class."""
    short = np.clip(decisions, -1e38, 1e38).astype(np.float32)
    chosen = predicted_classes(decisions)
    rows = np.flatnonzero(predicted_classes(short.astype(np.float64)) != chosen)
    places = rows if short.ndim == 1 else (rows, chosen[rows])
    short[places] = np.nextafter(short[places], np.float32(np.inf))
    return short
