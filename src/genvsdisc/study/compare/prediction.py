"""Apply a final fit of ``compare`` to new rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genvsdisc.core.rules import checked_decision, log_probabilities, predicted_classes
from genvsdisc.settings.errors import InputError, suggest
from genvsdisc.settings.table_options import TableOptions
from genvsdisc.study.compare.final_fits import About, read_about, read_fit
from genvsdisc.tables.new_rows import read_new_rows
from genvsdisc.tables.words import listing


def predict(
    folder: Path,
    table: str | Path,
    estimator: str | None = None,
    *,
    warn: Callable[[str], None] = warnings.warn,
    **reading: Any,
) -> pd.DataFrame:
    """The identifier, ``prediction`` and each ``probability_<class>`` of every row of the table, in its order.

    ``estimator`` is a label, by default the verdict's best. ``reading`` overrides the options that the training table
    was read with. The probabilities are empty for a rule that gives none.
    """
    about = read_about(folder)
    label = chosen_estimator(about, estimator)
    fit, classes = read_fit(folder, about, label), about.template.class_names
    given = {name: value for name, value in reading.items() if value is not None}
    rows = read_new_rows(TableOptions.model_validate(about.reading | given | {"path": str(table)}), about.template)
    X = fit.correction.apply(rows.X, rows.covariates)
    if not about.informed:
        warn("No estimator clearly beat guessing on the training table, so these predictions may be no better.")
    for warning in (*rows.warnings, *about.extent.warnings(X, rows.row_names)):
        warn(warning)
    decision = np.clip(checked_decision(fit.rule, fit.coding.transform(X), len(classes)), -1e300, 1e300)
    chances = np.exp(log_probabilities(decision)) if fit.calibrated else np.full((len(decision), len(classes)), np.nan)
    columns = {"prediction": np.array(classes, object)[predicted_classes(decision)]}
    columns |= {f"probability_{name}": chance for name, chance in zip(classes, chances.T, strict=True)}
    return pd.DataFrame({"identifier" if rows.title in columns else rows.title: rows.row_names} | columns)


def chosen_estimator(about: About, wanted: str | None) -> str:
    label, stored = wanted or about.best, [label for label, reason in about.why_not.items() if reason is None]
    if label is not None and label not in about.why_not:
        raise InputError(f"there is no estimator {label!r} for --estimator. {suggest(label, about.why_not)}")
    if label is None or about.why_not[label]:
        reason = f"{label!r} cannot predict. {about.why_not[label]}" if label else "no estimator is best."
        raise InputError(reason + (f" Or choose with --estimator among {listing(stored)}." if stored else ""))
    return label
