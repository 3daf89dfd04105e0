"""Apply a final model of ``compare`` to new rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.settings.table_options import TableOptions
from genvsdisc.study.compare.final_fits import FinalModel
from genvsdisc.tables.new_rows import read_new_rows


def predict(
    model: FinalModel, table: str | Path, *, warn: Callable[[str], None] = warnings.warn, **reading: Any
) -> pd.DataFrame:
    """The identifier, ``prediction`` and each ``probability_<class>`` of every row of the table, in its order.

    ``reading`` overrides the options that the training table was read with.
    """
    about, classes = model.about, model.about.template.class_names
    given = {name: value for name, value in reading.items() if value is not None}
    rows = read_new_rows(TableOptions.model_validate(about.reading | given | {"path": str(table)}), about.template)
    X = model.fit.correction.apply(rows.X, rows.covariates)
    if not about.informed:
        warn("No estimator clearly beat guessing on the training table, so these predictions may be no better.")
    for warning in (*rows.warnings, *about.extent.warnings(X, rows.row_names)):
        warn(warning)
    codes, chances = model.classify(X)
    columns = {"prediction": np.array(classes, object)[codes]}
    columns |= {f"probability_{name}": chance for name, chance in zip(classes, chances.T, strict=True)}
    return pd.DataFrame({"identifier" if rows.title in columns else rows.title: rows.row_names} | columns)
