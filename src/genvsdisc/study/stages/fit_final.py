"""An estimator's fit to all rows of a table: kept as plain data, and with its decisions on any rows kept apart."""

from functools import partial
from typing import TYPE_CHECKING, Any

from genvsdisc.core.fit import Fit
from genvsdisc.core.fit_check import plain_rule
from genvsdisc.study.compare.plain_data import NotPlainError, flatten
from genvsdisc.study.stages.fit_table import fit_rows, judged
from genvsdisc.study.stages.splits import table_of
from genvsdisc.tables.design.correction import Correction
from genvsdisc.tables.preparation import Preparation
from genvsdisc.tables.table import Table

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe

# A split's stream has two numbers.
_STREAM = [0, 1]


def fit_all_rows(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    test = Table.from_record(reader.record(recipe.upstream["test"], 0, 0)) if "test" in recipe.upstream else None
    stream = [recipe.settings["seed"], *_STREAM]
    yield sizes[0], [fit_rows(recipe.settings, table_of(recipe, reader), stream, partial(stored, test=test))]


def stored(fit: Fit, correction: Correction, prepared: Preparation, test: Table | None = None) -> dict[str, Any]:
    record = {} if test is None else judged(fit, correction, prepared, test)
    if fit.rule is None:
        return record
    calibrated = bool(fit.details.get("calibrated", 1.0))
    try:
        return record | flatten([correction, prepared.coding, fit.rule, calibrated])
    except NotPlainError as error:
        if (rule := plain_rule(fit.rule, prepared.sample)) is None:
            return record | {"not_plain": str(error)}
        return record | flatten([correction, prepared.coding, rule, calibrated])
