"""The errors of a simulation's fits."""

from math import nan
from typing import TYPE_CHECKING

import numpy as np

from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.estimation import estimation_errors
from genvsdisc.evaluation.own_metric import own_value
from genvsdisc.evaluation.risk.limit_error import limit_error
from genvsdisc.evaluation.risk.rule_error import rule_error, sampled_error
from genvsdisc.evaluation.scores import scores
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.study.stages.draws import fresh_rows, model_of
from genvsdisc.study.stages.fit_record import fit_from_record
from genvsdisc.study.stages.outcome import outcome

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def measure(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    fits = recipe.upstream["fits"]
    model, fresh, settings = model_of(fits.upstream["data"], seed), _test_rows(fits, seed), fits.settings
    bayes_error = nan if fresh.model.bayes_rule is None else rule_error(fresh.model.bayes_rule, fresh)[0]
    limit = None
    if "shift" not in settings:
        limit = limit_error(model, settings["path"], Penalty(**settings["penalty"]), settings["options"])
    for n in sizes:
        record = reader.record(fits, n, seed)
        fit = fit_from_record(record)
        if "decision" in record:
            error, se = sampled_error(record["decision"], fresh)
        else:
            error, se = (nan, nan) if fit.rule is None else rule_error(fit.rule, fresh)
        row: dict[str, object] = {
            "error": error,
            "error_se": se,
            "bayes_error": bayes_error,
            "excess_error": error - bayes_error,
        }
        estimate, truth = fit.difference, np.asarray(model.difference)
        if estimate is not None and estimate.shape == truth.shape and fit.status != "separated":
            row |= estimation_errors(estimate, truth, len(fresh.shares))
        elif estimate is not None and truth.ndim and estimate.shape != truth.shape and not fit.message:
            row |= {"message": f"no errors of estimation: the difference is {estimate.shape}, the truth {truth.shape}"}
        yield n, [outcome(record) | row | ({} if limit is None else {"limit_error": limit})]


def measure_scores(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    fits = recipe.upstream["fits"]
    fresh = _test_rows(fits, seed)
    for n in sizes:
        record = reader.record(fits, n, seed)
        fit, decisions = fit_from_record(record), record.get("decision")
        calibrated = bool(fit.details.get("calibrated", True))
        yield n, [{} if fit.rule is None and decisions is None else scores(fit.rule, decisions, calibrated, fresh)]


def measure_own(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    fits = recipe.upstream["fits"]
    fresh = _test_rows(fits, seed)
    test, places = fresh.sample
    for n in sizes:
        record = reader.record(fits, n, seed)
        decisions = record["decision"][places] if "decision" in record else None
        where = f"p = {test.p}, n = {n} and seed {seed}"
        yield n, [own_value(recipe.settings["path"], fit_from_record(record), decisions, test, fresh.model, where)]


def _test_rows(fits: "Recipe", seed: int) -> FreshRows:
    return fresh_rows(fits.upstream["data"], seed, fits.settings.get("shift"))
