"""The metrics of a simulation's fits."""

from collections.abc import Callable
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np

from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.evaluation.error import exact_error, limit_error, rule_error, sampled_error
from genvsdisc.evaluation.scores import estimation_errors, scores
from genvsdisc.models.model import GaussianModel, Model
from genvsdisc.rules import LinearRule
from genvsdisc.study.stages.draws import fresh_rows, model_of
from genvsdisc.study.stages.fitting import fit_from_record, outcome

if TYPE_CHECKING:
    from genvsdisc.study.cache.key import Recipe


def simulated_metrics(fits: "Recipe", seed: int) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Return the function that turns one of this seed's stored fits into its row of metrics.csv."""
    model, fresh, settings = model_of(fits.upstream["data"], seed), fresh_rows(fits, seed), fits.settings
    shared = {"bayes_error": nan if fresh.model.bayes_rule is None else rule_error(fresh.model.bayes_rule, fresh)[0]}
    if not {"shift", "changes"} & settings.keys():
        limit = limit_error(model, settings["path"], Penalty(**settings["penalty"]), settings["options"])
        shared |= {} if limit is None else {"limit_error": limit}

    def measure(record: dict[str, Any]) -> dict[str, Any]:
        fit = fit_from_record(record)
        if "decision" in record:
            error, se = sampled_error(record["decision"], fresh)
        else:
            error, se = (nan, nan) if fit.rule is None else rule_error(fit.rule, fresh)
        row = outcome(record) | shared | {"error": error, "error_se": se, "excess_error": error - shared["bayes_error"]}
        estimate, truth = fit.difference, np.asarray(model.difference)
        if estimate is not None and estimate.shape == truth.shape and fit.status != "separated":
            row |= estimation_errors(estimate, truth, len(fresh.shares))
        elif estimate is not None and truth.ndim and estimate.shape != truth.shape and not fit.message:
            row |= {"message": f"no errors of estimation: the difference is {estimate.shape}, the truth {truth.shape}"}
        return row

    return measure


def simulated_scores(fits: "Recipe", seed: int, record: dict[str, Any]) -> dict[str, float]:
    fit, decisions = fit_from_record(record), record.get("decision")
    if fit.rule is None and decisions is None:
        return {}
    return scores(fit.rule, decisions, bool(fit.details.get("calibrated", True)), fresh_rows(fits, seed))


def excess_error(model: Model, fit: Fit) -> float | None:
    """Return it for a linear rule on normal classes, which alone has a bound on it."""
    if not (isinstance(model, GaussianModel) and model.bayes_rule and isinstance(fit.rule, LinearRule)):
        return None
    error, least = exact_error(model, fit.rule), exact_error(model, model.bayes_rule)
    return None if error is None or least is None else error - least
