"""The errors of a simulation's fits."""

from math import nan
from typing import TYPE_CHECKING

import numpy as np

from genvsdisc.evaluation.estimation import estimation_errors
from genvsdisc.evaluation.risk.limit_error import limit_error
from genvsdisc.evaluation.risk.rule_error import rule_error, sampled_error
from genvsdisc.models.fresh_rows import FreshRows
from genvsdisc.settings.penalty import Penalty
from genvsdisc.study.stages.draws import model_of, stream_of
from genvsdisc.study.stages.fit_record import fit_from_record
from genvsdisc.study.stages.outcome import outcome

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def measure(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    fits = recipe.upstream["fits"]
    model = model_of(fits.upstream["data"])
    fresh = FreshRows(model, stream_of(fits.upstream["data"], seed))
    bayes_error = nan if model.bayes_rule is None else rule_error(model.bayes_rule, fresh)[0]
    limit = limit_error(model, fits.settings["path"], Penalty(**fits.settings["penalty"]), fits.settings["options"])
    for n in sizes:
        record = reader.record(fits, n, seed)
        fit = fit_from_record(record)
        if "mistakes" in record:
            error, se = sampled_error(np.unpackbits(record["mistakes"], axis=1).astype(bool), model.prior)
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
            row |= estimation_errors(estimate, truth)
        elif estimate is not None and truth.ndim and estimate.shape != truth.shape and not fit.message:
            row |= {"message": f"no errors of estimation: the difference is {estimate.shape}, the truth {truth.shape}"}
        yield n, [outcome(record) | row | ({} if limit is None else {"limit_error": limit})]
