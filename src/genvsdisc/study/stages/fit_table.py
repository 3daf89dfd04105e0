"""The fit stage of a table: prepare and fit on the training rows, and keep the decisions on the others."""

from functools import partial
from typing import TYPE_CHECKING, Any

from genvsdisc.core.arrays import Floats
from genvsdisc.core.fit import Fit
from genvsdisc.core.rules import checked_decision
from genvsdisc.study.stages.fit_record import scalar_details
from genvsdisc.study.stages.fitting import run_method
from genvsdisc.study.stages.splits import splits, stream_of, table_of
from genvsdisc.tables.preparation import Preparation, prepare

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe


def fit_cells(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    data = recipe.upstream["data"]
    whole = table_of(data, reader).sample()
    for n, train, test in splits(data, seed, sizes, reader):
        prepared = prepare(whole.subset(train), **recipe.settings["preparation"])
        finish = partial(_finish, prepared=prepared, held_out=whole.X[test])
        yield n, [run_method(recipe.settings, prepared.sample, stream_of(data, seed), finish)]


def _finish(fit: Fit, prepared: Preparation, held_out: Floats) -> dict[str, Any]:
    record = {"difference": prepared.feature_difference(fit.difference), "calibrated": 0.0}
    if fit.rule is not None:
        decision = checked_decision(fit.rule, prepared.transform(held_out), prepared.sample.classes)
        record |= {"decision": decision, "calibrated": fit.details.get("calibrated", 1.0)}
    return record | scalar_details(fit)
