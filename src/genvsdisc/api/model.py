"""A study's final model as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from genvsdisc.api.inputs import as_file
from genvsdisc.core.arrays import Floats
from genvsdisc.settings.errors import InputError
from genvsdisc.study.compare.final_fits import FinalModel, predict
from genvsdisc.tables.options import PATHS


class FinalClassifier(ClassifierMixin, BaseEstimator):
    """A fitted classifier that takes raw columns, and does what ``genvsdisc predict`` does. It can be pickled.

    Parameters
    ----------
    model : FinalModel
        ``Answer.model`` supplies it.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. Those that are all whole numbers or truth values come back as such.
    feature_names_in_ : ndarray
        The training table's features, which are found by name in a DataFrame.
    threshold_ : float or None
        The probability of the positive class from which ``predict`` names it.

    Examples
    --------
    >>> import genvsdisc
    >>> genvsdisc.load("iris").model().classes_.tolist()
    [0, 1, 2]
    """

    def __init__(self, model: FinalModel) -> None:
        self.model = model

    @property
    def classes_(self) -> np.ndarray:
        return np.array(sorted(_typed(self.model.about.template.class_names).values()))

    @property
    def feature_names_in_(self) -> np.ndarray:
        template = self.model.about.template
        return np.array([template.design.text] if template.design.text else template.feature_names, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def threshold_(self) -> float | None:
        return self.model.point.threshold if self.model.point else None

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Refuse: the model has seen its table, so cross-validating it there would give a false score."""
        raise InputError("this model is fitted already. To fit other rows, run genvsdisc.compare on them.")

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row of a DataFrame or an AnnData, by the report's threshold."""
        return np.array(self._predictions(X)["prediction"].tolist())

    def predict_proba(self, X: Any) -> Floats:
        """Return the calibrated probabilities, (rows, classes), in the order of ``classes_``."""
        typed = _typed(self.model.about.template.class_names)
        return np.asarray(
            self._predictions(X)[[f"probability_{name}" for name in sorted(typed, key=typed.__getitem__)]]
        )

    def _predictions(self, X: Any) -> pd.DataFrame:
        if isinstance(X, np.ndarray | list):
            if np.shape(X)[1:] != (self.n_features_in_,):
                raise InputError(f"an array needs the {self.n_features_in_} columns of feature_names_in_, in order.")
            X = pd.DataFrame(X, columns=self.feature_names_in_)
        if not isinstance(X, pd.DataFrame):
            return predictions(self.model, X, {})
        return _with_typed_classes(predict(self.model, "X", frame=X), self.model)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"FinalClassifier({self.model.label!r})"


def predictions(model: FinalModel, table: Any, reading: dict[str, Any]) -> pd.DataFrame:
    """Apply a model to a file or to a table in memory, whose index the result keeps."""
    with TemporaryDirectory() as scratch:
        path = as_file(table, Path(scratch), "table", reading.get("layer", model.about.reading.get("layer")))
        reading = reading | {name: as_file(reading[name], Path(scratch), name) for name in PATHS if name in reading}
        try:
            rows = predict(model, path, warn=partial(warnings.warn, stacklevel=4), **reading)
        except InputError as error:
            raise InputError(str(error).replace(f"{path}: ", "") if scratch in path else str(error)) from None
    # Unless the features are in rows.
    if isinstance(table, pd.DataFrame) and len(table) == len(rows) and set(rows.iloc[:, 0]) != set(table.columns):
        rows.index = table.index
    return _with_typed_classes(rows, model)


def _with_typed_classes(rows: pd.DataFrame, model: FinalModel) -> pd.DataFrame:
    return rows.assign(prediction=rows["prediction"].map(_typed(model.about.template.class_names)))


def _typed(names: Sequence[str]) -> dict[str, Any]:
    """Map each class to a whole number or a truth value, if all of them are such, and otherwise to its name."""
    if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
        return {name: int(name) for name in names}
    truths = {name.lower() for name in names} == {"true", "false"}
    return {name: name.lower() == "true" if truths else name for name in names}
