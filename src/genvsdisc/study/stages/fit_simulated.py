"""The fit stage of a simulation."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.fit_check import plain_rule
from genvsdisc.core.lazy import load
from genvsdisc.core.sample import Sample
from genvsdisc.methods.tuning.refit import RescaledRule, refit
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.study.stages.draws import model_of, samples, stream_of
from genvsdisc.study.stages.fit_record import fit_to_record
from genvsdisc.study.stages.fitting import run_method

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def fit_cells(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    data, settings = recipe.upstream["data"], recipe.settings
    stream = stream_of(data, seed)
    fresh = FreshRows(model_of(data), stream)
    judge = load(settings["judge"])(settings["penalty"]["target"], fresh) if "judge" in settings else None
    for n, sample in samples(recipe, seed, sizes, reader):
        finish = partial(_finish, sample=sample, fresh=fresh, refitted=settings["penalty"]["refit"])
        yield n, [run_method(settings, sample, stream, finish, judge, fresh.model.difference)]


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
        record["mistakes"] = np.packbits(fresh.mistakes(fit.rule), axis=1)
    return record
