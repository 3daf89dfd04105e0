"""An estimator's fit to all rows of a table: kept as plain data, with its decisions on any test set."""

from typing import Any

import numpy as np

from genvsdisc.core.fit import Fit, plain_rule
from genvsdisc.core.sparse_rows import stored
from genvsdisc.rules import checked_decision
from genvsdisc.study.compare.plain_data import NotPlainError, flatten
from genvsdisc.study.stages.table_fits import fit_rows, score_moments
from genvsdisc.tables.correction import Correction, corrected
from genvsdisc.tables.distribution import learn_imputer
from genvsdisc.tables.preparation import Preparation
from genvsdisc.tables.table import Table

# A split's stream has two numbers.
_STREAM = [0, 1]


def final_record(settings: dict[str, Any], table: Table, test: Table | None = None) -> dict[str, Any]:
    """Fit to all of ``table``. The test set is scored here, since a user's rule may not outlive this process."""

    def finish(fit: Fit, correction: Correction, prepared: Preparation) -> dict[str, Any]:
        if fit.rule is None:
            return {}
        record = score_moments(fit.rule, prepared.sample) | _as_plain_data(fit, correction, prepared)
        if test is not None:
            X = correction.apply(test.X, test.covariates)
            if np.isnan(stored(X)).any() and (imputer := learn_imputer(corrected(table)[1])):
                X = imputer.fill(X)
            record["decision"] = checked_decision(fit.rule, prepared.transform(X), prepared.sample.classes)
        return record

    return fit_rows(settings, table, [settings["seed"], *_STREAM], finish)


def _as_plain_data(fit: Fit, correction: Correction, prepared: Preparation) -> dict[str, Any]:
    assert fit.rule is not None
    calibrated = bool(fit.details.get("calibrated", 1.0))
    try:
        return flatten([correction, prepared.coding, fit.rule, calibrated])
    except NotPlainError as error:
        if (rule := plain_rule(fit.rule, prepared.sample)) is None:
            return {"not_plain": str(error)}
        return flatten([correction, prepared.coding, rule, calibrated])
