"""The fit stage of a simulation."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.fit import Fit
from genvsdisc.lazy import load
from genvsdisc.methods.refit import refit
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.rules import LinearRule, QuadraticRule
from genvsdisc.sample import Sample
from genvsdisc.study.stages.draws import model_of, samples, stream_of
from genvsdisc.study.stages.fit_record import fit_to_record
from genvsdisc.study.stages.fitting import run_method

if TYPE_CHECKING:
    from genvsdisc.study.reading import CellReader, Computed
    from genvsdisc.study.recipe import Recipe


def fit_cells(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    data, settings = recipe.upstream["data"], recipe.settings
    stream = stream_of(data, seed)
    fresh = FreshRows(model_of(data), stream)
    judge = load(settings["judge"])(settings["penalty"]["target"], fresh) if "judge" in settings else None
    for n, sample in samples(recipe, seed, sizes, reader):
        finish = partial(_finish, sample=sample, fresh=fresh, refitted=settings["penalty"]["refit"])
        yield n, [run_method(settings, sample, stream, finish, judge)]


def _finish(fit: Fit, sample: Sample, fresh: FreshRows, refitted: bool) -> dict[str, Any]:
    if isinstance(fit.rule, LinearRule | QuadraticRule):
        if np.shape(fit.rule.decision(sample.X[:1])) != (1,):
            raise ValueError("for two classes a rule gives one number per row; its weights have shape (p,)")
        if refitted:
            fit = replace(fit, details=fit.details | {"unrefitted_intercept": fit.rule.intercept})
    if refitted:
        fit = refit(fit, sample)
    record = fit_to_record(fit)
    if fit.rule is not None and "rule_intercept" not in record:
        # Any other rule could only be stored as a pickle, so its answers are stored instead.
        record["mistakes"] = np.packbits(fresh.mistakes(fit.rule), axis=1)
    return record
