"""Apply a final model of ``compare`` to new rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.study.compare.final_fits import FinalModel
from genvsdisc.tables.new_rows import new_row_options, read_new_rows


def predict(
    model: FinalModel,
    table: str | Path,
    *,
    frame: pd.DataFrame | None = None,
    warn: Callable[[str], None] = warnings.warn,
    **reading: Any,
) -> pd.DataFrame:
    """The identifier, ``prediction`` and each ``probability_<class>`` of every row of the table, in its order.

    ``reading`` adds to the options that the training table was read with. If a ``frame`` is given, it is the table.
    """
    about, classes = model.about, model.about.template.class_names
    options = new_row_options(about.reading, reading | {"path": str(table)}, about.template)
    rows = read_new_rows(options, about.template, frame)
    X = model.fit.correction.apply(rows.X, rows.covariates)
    if not about.informed:
        warn("No estimator clearly beat guessing on the training table, so these predictions may be no better.")
    for warning in (*rows.warnings, *about.extent.warnings(X, rows.row_names)):
        warn(warning)
    codes, chances = model.classify(X, rows.blank)
    columns = {"prediction": np.array(classes, object)[codes]}
    columns |= {f"probability_{name}": chance for name, chance in zip(classes, chances.T, strict=True)}
    return pd.DataFrame({"identifier" if rows.title in columns else rows.title: rows.row_names} | columns)
